"""The tables that reports read: `calls`, a row per event, and `totals`, their running sums by day.

Two columns of a call depend on other calls. Each is defined by event time alone, and set again when a late event
lands before it, so the tables come out the same in whatever order the events arrive.
"""

from collections.abc import Sequence
from typing import NamedTuple

from tokenless.events.envelope import safe_id, trace_ids
from tokenless.events.journal import Entry
from tokenless.events.sql import Sql
from tokenless.stats import task_index
from tokenless.stats.figures import RECORDS, SAVING_DISPOSITIONS, series
from tokenless.v1.events_pb2 import OutputCompressed

RETRIEVE = "retrieve"
DAY_NS = 86_400 * 10**9
FACETS = ("agent_id", "tool", "kind")
"""The columns that `totals` keeps apart, besides the day in UTC."""
UNSHRUNK = f"disposition NOT IN {SAVING_DISPOSITIONS} AND before_tokens >= 500"
"""The sizable outputs that got no view. A query must spell this out to use their index."""


class Call(NamedTuple):
    """A row of `calls`. A retrieval has its outcome as `disposition`, and what it returned as `emitted_tokens`."""

    seq: int
    record_id: int | None
    event_id: str
    time_ns: int
    agent_id: str
    session_id: str
    """Empty if there is none, so that the stages of a tool use still match."""
    tool_use_id: str | None
    trace_id: str | None
    source_pid: int | None
    operation: str
    disposition: str
    emitted_tokens: int
    before_link: str | None
    tool: str = RETRIEVE
    kind: str = RETRIEVE
    emitted_link: str | None = None
    dry_run: int = 0
    cut: int = 0
    """Whether the view left something out."""
    avoidable: int = 0
    """Whether an earlier cut of the same input could be why this call was made."""
    before_bytes: int = 0
    after_bytes: int = 0
    before_tokens: int = 0
    after_tokens: int = 0
    before_key: str | None = None
    after_key: str | None = None
    before_exact: int | None = None
    after_exact: int | None = None
    truncations: int = 0
    stash_writes: int | None = None
    stash_errors: int | None = None
    stash_size: int | None = None
    follows: int = 0
    """The `seq` of the stage whose output this call took in, or 0."""
    repeats: int = 0
    """Whether the same input was cut earlier in the session."""


class Totals(NamedTuple):
    """The sums over the calls that share its first three fields."""

    operation: str
    disposition: str
    dry_run: int
    calls: int
    before_bytes: int
    after_bytes: int
    before_tokens: int
    after_tokens: int
    outputs: int
    input_tokens: int
    emitted_tokens: int
    reruns: int
    rerun_tokens: int
    counted_exactly: int
    before_exact: int
    after_exact: int
    truncated: int
    truncations: int
    cuts: int


_GROUP = "operation, disposition, dry_run"
_KEY = f"day, {', '.join(FACETS)}, {_GROUP}"
_ALL_DAYS = -1  # its rows, whose facets are empty, hold the sums of all the others
_STARTS = "stage IS NULL"
_RERUN = "repeats = 1 AND follows = 0"
_EXACT = "before_exact IS NOT NULL AND after_exact IS NOT NULL"
_MEASURES = {
    "calls": "1",
    "before_bytes": "before_bytes",
    "after_bytes": "after_bytes",
    "before_tokens": "before_tokens",
    "after_tokens": "after_tokens",
    # A chain counts once: by what its first stage took in, and what its last one gave out.
    "outputs": f"CASE WHEN {_STARTS} THEN 1 END",
    "input_tokens": f"CASE WHEN {_STARTS} THEN before_tokens END",
    "emitted_tokens": "emitted_tokens - COALESCE(handed_on, 0)",
    "reruns": f"CASE WHEN {_RERUN} THEN 1 END",
    "rerun_tokens": f"CASE WHEN {_RERUN} THEN before_tokens END",
    "counted_exactly": f"CASE WHEN {_EXACT} THEN 1 END",
    "before_exact": f"CASE WHEN {_EXACT} THEN before_exact END",
    "after_exact": f"CASE WHEN {_EXACT} THEN after_exact END",
    "truncated": "CASE WHEN truncations > 0 THEN 1 END",
    "truncations": "truncations",
    "cuts": "cut",
}

_SAME_TOOL_USE = "other.session_id = calls.session_id AND other.tool_use_id = calls.tool_use_id"
_EARLIER = "(other.time_ns, other.event_id) < (calls.time_ns, calls.event_id)"
_FOLLOWS = f"""COALESCE((
    SELECT CASE WHEN other.emitted_link = calls.before_link AND other.dry_run = calls.dry_run THEN other.seq END
    FROM calls AS other WHERE {_SAME_TOOL_USE} AND {_EARLIER} ORDER BY other.time_ns DESC, other.event_id DESC LIMIT 1
), 0)"""
_REPEATS = f"""CASE WHEN avoidable = 1 AND EXISTS (
    SELECT 1 FROM calls AS other
    WHERE other.session_id = calls.session_id AND other.before_link = calls.before_link AND other.cut = 1 AND {_EARLIER}
) THEN 1 ELSE 0 END"""
# `cut IN (0, 1)` is always true, and lets the index be searched by time.
_OVERTAKEN = f"""
SELECT (
    SELECT other.seq FROM calls AS other
    WHERE {_SAME_TOOL_USE} AND (other.time_ns, other.event_id) > (calls.time_ns, calls.event_id)
    ORDER BY other.time_ns, other.event_id LIMIT 1
) FROM calls WHERE seq BETWEEN ? AND ?
UNION
SELECT other.seq FROM (
    SELECT session_id, before_link, min(time_ns) AS time_ns FROM calls WHERE seq BETWEEN ? AND ? AND cut = 1
    GROUP BY session_id, before_link
) AS new
CROSS JOIN calls AS other
WHERE new.session_id <> '' AND other.session_id = new.session_id AND other.before_link = new.before_link
AND other.cut IN (0, 1) AND other.time_ns >= new.time_ns AND other.seq < ? AND other.repeats < other.avoidable"""

_INDEXES = {
    "tool_use": "(session_id, tool_use_id, time_ns)",
    "input": "(session_id, before_link, cut, time_ns)",
    "time": "(time_ns)",
    "record": "(record_id) WHERE record_id IS NOT NULL",
    "trace": "(trace_id) WHERE trace_id IS NOT NULL",
    "unshrunk": f"(before_tokens, time_ns, {', '.join(FACETS)}) WHERE {UNSHRUNK}",
}


def reset(sql: Sql) -> None:
    """Leave the tables there and empty."""
    types = {int: "BIGINT NOT NULL", int | None: "BIGINT", str: f"{sql.text_type} NOT NULL", str | None: sql.text_type}
    calls, totals = ([f"{name} {types[kind]}" for name, kind in row.__annotations__.items()] for row in (Call, Totals))
    sql.run(f"CREATE TABLE IF NOT EXISTS calls (seq {sql.key_type} PRIMARY KEY, {', '.join(calls[1:])})")
    facets = ["day BIGINT NOT NULL", *(f"{name} {types[str]}" for name in FACETS)]
    sql.run(f"CREATE TABLE IF NOT EXISTS totals ({', '.join(facets + totals)}, PRIMARY KEY ({_KEY}))")
    sql.run("DELETE FROM calls")
    sql.run("DELETE FROM totals")
    for name, definition in _INDEXES.items():
        sql.run(f"CREATE INDEX IF NOT EXISTS calls_by_{name} ON calls {definition}")
    task_index.reset(sql)


def project(sql: Sql, entries: Sequence[Entry]) -> None:
    """Take in the journal's next entries, of which there is at least one."""
    task_index.project(sql, entries)
    first, last = entries[0].seq, entries[-1].seq
    [(newest,)] = sql.run("SELECT max(time_ns) FROM calls")
    late = newest is not None and any(entry.event.time_unix_nano <= newest for entry in entries)
    sql.insert("calls", Call._fields, filter(None, map(_call, entries)))
    found = sql.run(_OVERTAKEN, (first, last, first, last, first)) if late else []
    if overtaken := ",".join(str(seq) for (seq,) in found if seq and seq < first):
        _add_to_totals(sql, f"seq IN ({overtaken})", (), sign="-")
        _relate(sql, f"seq IN ({overtaken})", ())
    _relate(sql, "seq BETWEEN ? AND ?", (first, last))


def overall(sql: Sql) -> list[Totals]:
    """The `Totals` of every call."""
    return list(map(Totals._make, sql.run(f"SELECT {', '.join(Totals._fields)} FROM totals WHERE day = {_ALL_DAYS}")))


def sums(chosen: str, stages: str, sign: str = "", group: str = _GROUP) -> str:
    """The query for the `Totals` of the calls that meet `chosen`. Only those that meet `stages` lead into a chain."""
    measures = ", ".join(f"CAST({sign}COALESCE(SUM({_MEASURES[name]}), 0) AS BIGINT)" for name in Totals._fields[3:])
    return (
        f"SELECT {group}, {measures} FROM calls"
        f" LEFT JOIN (SELECT seq AS stage, emitted_tokens AS handed_on FROM calls WHERE {stages}) AS earlier"
        f" ON stage = follows WHERE {chosen} GROUP BY {group}"
    )


def _relate(sql: Sql, chosen: str, parameters: Sequence[int]) -> None:
    sql.run(
        f"UPDATE calls SET follows = {_FOLLOWS}, repeats = {_REPEATS}"
        f" WHERE {chosen} AND (follows <> {_FOLLOWS} OR repeats <> {_REPEATS})",
        parameters,
    )
    _add_to_totals(sql, chosen, parameters)


def _add_to_totals(sql: Sql, chosen: str, parameters: Sequence[int], sign: str = "") -> None:
    additions = ", ".join(f"{name} = totals.{name} + excluded.{name}" for name in _MEASURES)
    rows = sums(chosen, "TRUE", sign, _KEY.replace("day", f"time_ns / {DAY_NS}", 1))
    measures = Totals._fields[3:]
    rolled_up = ", ".join([str(_ALL_DAYS), *["''"] * len(FACETS), _GROUP, *(f"SUM({name})" for name in measures)])
    sql.run(
        f"WITH added ({_KEY}, {', '.join(measures)}) AS ({rows})"
        f" INSERT INTO totals SELECT * FROM added UNION ALL SELECT {rolled_up} FROM added GROUP BY {_GROUP}"
        f" ON CONFLICT ({_KEY}) DO UPDATE SET {additions}",
        parameters,
    )


def _call(entry: Entry) -> Call | None:
    seq, number, event = entry
    trace = trace_ids(event.traceparent)
    retrieval = event.HasField("original_retrieved")
    envelope = (
        seq,
        number if series(event) == RECORDS else None,
        event.id,
        event.time_unix_nano,
        event.agent_id,
        event.session_id,
        None if retrieval else event.tool_use_id or None,
        trace[0] if trace else None,
        event.source_pid or None,
    )
    if retrieval:
        asked = event.original_retrieved
        return Call(*envelope, RETRIEVE, asked.outcome, asked.payload_tokens, asked.key)
    if not event.HasField("output_compressed"):
        return None
    fact = event.output_compressed
    before, after, applied = fact.before, fact.after, fact.disposition == "applied"
    emitted = after if applied else before
    return Call(
        *envelope,
        operation=fact.operation,
        disposition=fact.disposition,
        emitted_tokens=emitted.estimated_tokens,
        before_link=before.link or None,
        tool=safe_id(fact.tool_name),
        kind=safe_id(fact.content_type),
        emitted_link=emitted.link or None,
        dry_run=int(fact.dry_run),
        cut=int(applied and _is_lossy(fact)),
        # Schemas go out with every model request, whatever we did to them.
        avoidable=int(bool(event.session_id) and not fact.dry_run and fact.operation != "compress-schema"),
        before_bytes=before.bytes,
        after_bytes=after.bytes,
        before_tokens=before.estimated_tokens,
        after_tokens=after.estimated_tokens,
        before_key=before.key or None,
        after_key=after.key or None,
        before_exact=before.exact_tokens if before.HasField("exact_tokens") else None,
        after_exact=after.exact_tokens if after.HasField("exact_tokens") else None,
        truncations=fact.unrecoverable_truncations,
        stash_writes=fact.stash_writes if fact.HasField("stash_writes") else None,
        stash_errors=fact.stash_errors if fact.HasField("stash_errors") else None,
        stash_size=fact.stash_size if fact.HasField("stash_size") else None,
    )


def _is_lossy(fact: OutputCompressed) -> bool:
    if fact.recoverability:
        return fact.recoverability != "lossless"
    return bool(fact.stash_writes or fact.unrecoverable_truncations)  # Tokenless stashes only what it cuts
