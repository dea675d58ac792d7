"""The `diff` report: the stages that each output went through, counted from its first input to its last view."""

from collections.abc import Callable
from typing import Literal

from tokenless.errors import StatsNotFoundError
from tokenless.events.sql import Sql
from tokenless.stats.figures import mode, percent, timestamp
from tokenless.stats.projection import Call
from tokenless.stats.reports import Filter, Report, find, history, quote

Content = Callable[[Call, Call], Report]
"""Compares the first stage's input with the last one's output. A store that holds no text has none to offer."""


def of_record(sql: Sql, record_id: int, content: Content | None = None) -> Report:
    """One record, apart from any chain that it is in."""
    call = find(sql, record_id)
    scope = {"kind": "record", "record_id": record_id, **_ids(call)}
    return _report(scope, [_chain([call], content)], split=False)


def of_session(
    sql: Sql,
    chosen: Filter,
    content: Content | None = None,
    limit: int = 20,
    sort: Literal["saved", "time"] = "saved",
) -> Report:
    """The best or newest chains of a session, without content; or all those of one tool use, oldest first."""
    chains = _link(history(sql, chosen))
    if not chains:
        tool_use = f"tool use {quote(chosen.tool_use_id)} in " if chosen.tool_use_id else ""
        raise StatsNotFoundError(f"No records found for {tool_use}session {quote(chosen.session_id or '')}")
    tool_uses = [stages[0].tool_use_id for stages in chains if stages[0].tool_use_id]
    split = len(set(tool_uses)) < len(tool_uses)
    if chosen.tool_use_id:
        return _report({"kind": "tool-use", **_ids(chains[0][0])}, [_chain(each, content) for each in chains], split)
    chains.reverse()
    if sort == "saved":
        chains.sort(key=lambda stages: stages[-1].after_tokens - stages[0].before_tokens)
    scope = {"kind": "session", "session_id": chains[0][0].session_id}
    return _report(scope, [_chain(stages, None) for stages in chains[:limit]], split)


def _link(calls: list[Call]) -> list[list[Call]]:
    """A stage that saved nothing is not shown, and does not break its chain. Dry runs stand alone."""
    chains: list[list[Call]] = []
    by_stage: dict[int, list[Call]] = {}
    for call in calls:
        stages = by_stage[call.seq] = [] if call.dry_run else by_stage.get(call.follows, [])
        if call.record_id is not None:
            if not stages:
                chains.append(stages)
            stages.append(call)
    return chains


def _report(scope: Report, chains: list[Report], split: bool) -> Report:
    return {
        "schema_version": "1.0",
        "scope": scope,
        "saving_records_only": True,
        "split_chains": split,
        "chains": chains,
    }


def _chain(stages: list[Call], content: Content | None) -> Report:
    first, last = stages[0], stages[-1]
    return {
        "status": "linked" if len(stages) > 1 else "standalone",
        "mode": mode(first.dry_run),
        "agent_id": first.agent_id,
        **_ids(first),
        "started_at": timestamp(first.time_ns),
        **_metrics(first, last),
        "stages": list(map(_stage, stages)),
        **({"diff": content(first, last)} if content else {}),
    }


def _stage(call: Call) -> Report:
    stash = _given(writes=call.stash_writes, errors=call.stash_errors, size=call.stash_size)
    return {
        "record_id": call.record_id,
        "timestamp": timestamp(call.time_ns),
        "operation": call.operation,
        "agent_id": call.agent_id,
        "mode": mode(call.dry_run),
        **_metrics(call, call),
        **_given(stash=stash or None),
    }


def _metrics(first: Call, last: Call) -> Report:
    saved = first.before_tokens - last.after_tokens
    return {
        "before_bytes": first.before_bytes,
        "after_bytes": last.after_bytes,
        "before_tokens": first.before_tokens,
        "after_tokens": last.after_tokens,
        "emitted_tokens": last.emitted_tokens,
        "saved_tokens": saved,
        "saved_percent": percent(saved, first.before_tokens),
    }


def _ids(call: Call) -> Report:
    return _given(session_id=call.session_id or None, tool_use_id=call.tool_use_id)


def _given(**values: object) -> Report:
    return {key: value for key, value in values.items() if value is not None}
