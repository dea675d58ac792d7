"""The report's figures on requests, tools and context. None of them bears on a cost or a verdict."""

from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from operator import attrgetter

from msgspec import UNSET

from tokenless.efficiency.attempts import Attempt
from tokenless.efficiency.records import Json, Request, Sizes, Tool, ToolSchema, is_count


def fraction(part: int, whole: int) -> float | None:
    """`part` of `whole`, which is unknown if there is no whole."""
    return part / whole if whole else None


def pooled(attempts: Collection[Attempt]) -> Json:
    """The keys at the top of the report."""
    requests = [request for attempt in attempts for request in attempt.requests]
    sources = _sources(requests)
    calls = defaultdict(list)
    for attempt in attempts:
        for call in attempt.tools:
            calls[call.tool_name].append(call)
    return {
        "request_records": len(requests),
        "source_bytes_before_provider_encoding": sources,
        "mean_system_and_schema_bytes_per_request": fraction(sources["system"] + sources["tool_schema"], len(requests)),
        "tools": {name: _tool(calls[name], len(attempts)) for name in sorted(calls)},
    }


def of_cohort(attempts: Collection[Attempt]) -> Json:
    """The keys of one cohort."""
    requests = [request for attempt in attempts for request in attempt.requests]
    contexts = [context for attempt in attempts for context in attempt.contexts]
    schemas = [request.tool_schema for request in requests if isinstance(request.tool_schema, ToolSchema)]
    identities = {name for schema in schemas if isinstance(name := schema.identity, str) and name}
    compared = [same for schema in schemas if isinstance(same := schema.same_as_previous_request, bool)]
    return {
        "request_records": len(requests),
        "source_bytes_before_provider_encoding": _sources(requests),
        "tool_repetition": _repetition([call for attempt in attempts for call in attempt.tools]),
        "tool_schema_diagnostics": {
            "records": len(schemas),
            "distinct_observed_identities": len(identities),
            "comparable_to_previous": len(compared),
            "observed_changes": compared.count(False),
            "basis": "Identities of the tool schemas alone. They show drift, and prove no cache hit.",
        },
        "experimental_context": {
            "records": len(contexts),
            "decisions": dict(Counter(context.decision for context in contexts)),
            "reasons": dict(Counter(context.reason for context in contexts)),
            "original_estimated_tokens": sum(context.original_estimated_tokens for context in contexts),
            "sent_estimated_tokens": sum(context.sent_estimated_tokens for context in contexts),
            "basis": "Estimated sizes, which are neither billed tokens nor savings.",
        },
    }


def _sources(requests: Sequence[Request]) -> dict[str, int]:
    sizes = [request.sizes for request in requests]
    return {name: sum(filter(None, map(attrgetter(name), sizes))) for name in Sizes.__struct_fields__}


def _tool(calls: Sequence[Tool], attempts: int) -> Json:
    outcomes = Counter(call.outcome for call in calls)
    return {
        "calls": len(calls),
        "observed_attempt_share": len({call.task_id for call in calls}) / attempts,
        "outcomes": dict(outcomes),
        "repetition": _repetition(calls),
        "returned_error_fraction": outcomes["error"] / len(calls),
        "unclassified_fraction": outcomes["returned_unclassified"] / len(calls),
    }


def _repetition(calls: Sequence[Tool]) -> Json:
    statuses = [repetition_status(call.repetition) for call in calls]
    runs = [
        call.repetition["consecutive_same_call_count"]
        for call, status in zip(calls, statuses, strict=True)
        if status in ("first_call", "compared")
    ]
    measured = [
        (failed, call.repetition.get("consecutive_returned_error_count"))
        for call in calls
        if isinstance(call.repetition, dict) and isinstance(failed := call.repetition.get("returned_error"), bool)
    ]
    streaks = [streak for failed, streak in measured if is_count(streak) and failed == (streak > 0)]
    comparable, repeated = statuses.count("compared"), len(runs) - runs.count(1)
    errors = sum(failed for failed, _ in measured)
    return {
        "tool_records": len(calls),
        "comparison_status_counts": dict(Counter(statuses)),
        "comparable_calls": comparable,
        "observed_repeated_calls": repeated if comparable else None,
        "repeated_fraction_of_comparable_calls": fraction(repeated, comparable),
        "max_observed_same_call_streak": max(runs, default=None),
        "returned_error_records": len(measured),
        "observed_returned_errors": errors if measured else None,
        "returned_error_fraction_of_measured_calls": fraction(errors, len(measured)),
        "error_streak_records": len(streaks),
        "max_observed_task_error_streak_at_these_calls": max(streaks, default=None),
        "basis": "Streaks as recorded, so observed maxima. A repeated call need not be a stall.",
    }


def repetition_status(repetition: object) -> str:
    """The status that a tool record claims if its values bear that out, or else missing or invalid."""
    match repetition:
        case {"comparison_status": status, "same_as_previous_call": same, "consecutive_same_call_count": run}:
            counted = is_count(run) and run >= 1
            if status == "compared" and counted and same is (run > 1):
                return "compared"
            if status == "first_call" and same is None and counted and run == 1:
                return "first_call"
            if status == "unavailable" and same is None and run is None:
                return "unavailable"
    return "missing" if repetition is UNSET else "invalid"
