"""Joins the two ledgers: what compression saved in measured tasks, beside what those tasks sent and cost."""

from collections.abc import Sequence
from typing import Any

from tokenless.compress.tokens import estimate_bytes
from tokenless.efficiency import tasks
from tokenless.efficiency.cost import Cost
from tokenless.efficiency.tasks import Task
from tokenless.errors import InvalidInputError, StatsNotFoundError
from tokenless.events.envelope import trace_ids
from tokenless.events.sql import Sql
from tokenless.stats import reports, task_index
from tokenless.stats.figures import OFFERED
from tokenless.stats.projection import RETRIEVE, Call
from tokenless.stats.reports import Filter, Report
from tokenless.v1.efficiency_pb2 import Bill

_LEAD_NS = 60 * 10**9


def joined(sql: Sql, *, task: str | None = None, session: str | None = None, trace: str | None = None) -> Report:
    """The figures of one task, or of all the tasks of a session or a trace. One that is not known is None."""
    given = {kind: name for kind, name in (("task", task), ("session", session), ("trace", trace)) if name}
    if len(given) != 1:
        raise InvalidInputError("name one task, one session or one trace")
    [(kind, name)] = given.items()
    found = [tasks.read(sql, name)] if task else tasks.find(sql, session_id=session or None, trace_id=trace or None)
    if not (measured := [each for each in found if each.parts]):
        raise StatsNotFoundError(f"nothing was measured for the {kind} {reports.quote(name)}")
    calls = {call.seq: call for each in measured for call in _calls_of(sql, each)}
    retrievals = sum(call.operation == RETRIEVE and call.disposition != OFFERED for call in calls.values())
    net = reports.net_of(sql, calls) | {"retrievals": retrievals}
    sent = _input(measured)
    bill = sum((each.cost for each in measured), Cost()).to_bill()
    return {
        "task_ids": [each.id for each in measured],
        "compression": net if calls else None,
        "input": sent,
        "estimate": _estimate(net, sent, _tool_tokens_held(measured)) if calls and sent["bytes"] else None,
        "bill": {"amounts": dict(bill.amounts), "gaps": list(bill.gaps)},
    }


def text(report: Report) -> str:
    """`joined`, for people."""
    net, sent, estimate = report["compression"], report["input"], report["estimate"]
    rows = {"Measured": f"{len(report['task_ids']):,} task(s), {sent['requests']:,} request(s)"}
    if net:
        rows["Compression"] = (
            f"{net['outputs']:,} output(s), {net['input_tokens']:,} -> {net['emitted_tokens']:,} tokens"
        )
        rows["Retrievals"] = f"{net['retrievals']:,}, {net['retrieved_tokens']:,} tokens"
        rows["Reruns"] = f"{net['reruns']:,}, {net['rerun_tokens']:,} tokens"
        rows["Net saving"] = f"{net['saved_tokens']:,} tokens, {net['saved_percent']:.1f}% of those outputs"
    else:
        rows["Compression"] = "none is recorded"
    rows["Tool share"] = f"{sent['tool_percent']:.1f}% of {sent['bytes']:,} bytes sent" if sent["bytes"] else "unknown"
    if estimate:
        rows["Overall"] = (
            "about {saved_percent:.1f}% of all input = {compression_percent:.1f}% of tool payload"
            " x its {tool_percent:.1f}% share without compression"
        ).format_map(estimate)
    rows["Billed cost"] = str(Cost.from_bill(Bill(**report["bill"])))
    return "".join(f"{label + ':':<13}{value}\n" for label, value in rows.items())


def _calls_of(sql: Sql, task: Task) -> list[Call]:
    """A call that names no task is matched by tool call where both sides know it, or else by session."""
    events = [event for part in task.parts for event in part.events]
    uses = {event.tool_use_id for event in events if event.tool_use_id}
    sessions = {event.session_id for event in events if event.session_id}
    traces = {ids[0] for event in events if (ids := trace_ids(event.traceparent))}
    times = [event.time_unix_nano for event in events]
    # A task that opens with a tool's result is first seen after that result was compressed.
    lead = _LEAD_NS if uses and not all(tool.HasField("elapsed_ms") for tool in task.tools) else 0
    start = min(times)
    period = min(start - lead, task.events[0].time_unix_nano), max(times) + 1
    owners = task_index.owners(sql, *period)
    during = [call for call in reports.history(sql, Filter(*period)) if owners.get(call.seq, task.id) == task.id]

    def is_own(call: Call) -> bool:
        if call.seq in owners:
            return True
        if uses and call.tool_use_id:
            return call.tool_use_id in uses
        return call.time_ns >= start and (call.session_id in sessions if sessions else call.trace_id in traces)

    own = {call for call in during if not call.dry_run and is_own(call)}
    cut = {call.before_key for call in own if call.cut}
    return [*own, *(call for call in during if call.operation == RETRIEVE and call.before_link in cut)]


def _input(measured: Sequence[Task]) -> dict[str, Any]:
    """A request with no sizes has no part in the share, and one with no usage leaves the tokens unknown."""
    requests = [request for task in measured for request in task.requests if not request.refused]
    whole = sum(request.sizes.total_bucket_bytes - request.sizes.image_base64_bytes for request in requests)
    tool = sum(request.sizes.tool_bytes for request in requests)
    counted = requests and all(request.usage.HasField("prompt_tokens") for request in requests)
    return {
        "requests": len(requests),
        "prompt_tokens": sum(request.usage.prompt_tokens for request in requests) if counted else None,
        "bytes": whole or None,
        "tool_bytes": tool if whole else None,
        "tool_percent": tool / whole * 100 if whole else None,
    }


def _tool_tokens_held(measured: Sequence[Task]) -> int:
    """The tool payload of each agent's fullest request. It includes what never came to us, such as file reads."""
    peaks: dict[tuple[str, str], int] = {}
    for task in measured:
        for event in task.events:
            agent = event.session_id or task.id, event.model_requested.tool_schema.identity
            peaks[agent] = max(peaks.get(agent, 0), event.model_requested.sizes.tool_bytes)
    return estimate_bytes(sum(peaks.values()))


def _estimate(net: Report, sent: Report, held: int) -> dict[str, float] | None:
    """Compression rate x tool-payload share, both of the payload as it would have been without compression."""
    after = max(held, net["emitted_tokens"] + net["retrieved_tokens"])
    before = after + net["saved_tokens"]
    if min(before, after) <= 0 or not sent["tool_bytes"]:
        return None
    tool = sent["tool_bytes"] * before / after
    rate, share = net["saved_tokens"] / before, tool / (sent["bytes"] - sent["tool_bytes"] + tool)
    return {"compression_percent": rate * 100, "tool_percent": share * 100, "saved_percent": rate * share * 100}
