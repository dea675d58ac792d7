"""The reports, as the plain data that `--json` prints. They hold figures and ids, never text."""

import json
from collections.abc import Iterable
from typing import Any, NamedTuple

from tokenless.errors import StatsNotFoundError
from tokenless.events.envelope import safe_id
from tokenless.events.sql import Sql
from tokenless.stats.figures import SAVING_DISPOSITIONS, mode, percent, savings, timestamp
from tokenless.stats.projection import RETRIEVE, Call, Totals, overall, sums

Report = dict[str, Any]

_RECORDS = f"disposition IN {SAVING_DISPOSITIONS}"  # a test of `record_id` would lure SQLite off the index by time
_NEWEST_FIRST = "ORDER BY time_ns DESC, event_id DESC"
_OUTCOMES = ("hit", "miss", "error")
_MAX_INTEGER = 2**63 - 1


class Filter(NamedTuple):
    """Which calls a report covers. Times are Unix nanoseconds, from `since_ns` up to but not including `until_ns`."""

    since_ns: int | None = None
    until_ns: int | None = None
    agent_id: str | None = None
    session_id: str | None = None
    tool_use_id: str | None = None
    trace_id: str | None = None


EVERYTHING = Filter()


def summary(sql: Sql, chosen: Filter = EVERYTHING, limit: int | None = None) -> Report:
    """Tokenless's per-record figures and, under `net`, the true ones. `limit` starts at the newest so many records."""
    totals = _totals(sql, chosen, limit)
    records = [row for row in totals if row.disposition == "applied"]
    # Tokenless charges every retrieval, whatever the limit.
    retrievals = [row for row in (_totals(sql, chosen, None) if limit else totals) if row.operation == RETRIEVE]
    outcomes = {name: _add(row for row in retrievals if row.disposition == name).calls for name in _OUTCOMES}
    total, summed, retrieved = _savings(records), _add(records), _add(retrievals).emitted_tokens
    return {
        "schema_version": "1.1",
        "dry_run_records_excluded": _add(row for row in totals if row.disposition == "dry_run").calls,
        "attribution": {
            "gross_savings_tokens": total["tokens_saved"],
            "compressions_with_unrecoverable_truncations": summed.truncated,
            "unrecoverable_truncation_events": summed.truncations,
            "retrieved_tokens": retrieved,
            "net_savings_tokens": total["tokens_saved"] - retrieved,
            "retrieve_hits": outcomes["hit"],
            "retrieve_misses": outcomes["miss"],
            "retrieve_errors": outcomes["error"],
        },
        "total": total,
        "by_operation": {name: _savings(rows) for name, rows in _by_operation(records).items()},
        "net": _net([row for row in totals if not row.dry_run]),
        "exact": {
            "records": summed.counted_exactly,
            "before_tokens": summed.before_exact,
            "after_tokens": summed.after_exact,
        },
    }


def compare(
    sql: Sql, baseline_id: str, tokenless_id: str, chosen: Filter = EVERYTHING, limit: int | None = None
) -> Report:
    """A session without compression beside one with it: Tokenless's clamped figures and, under `net`, the true ones."""
    baseline, active = (_totals(sql, chosen._replace(session_id=name), limit) for name in (baseline_id, tokenless_id))
    sides = (("baseline", baseline_id, baseline), ("tokenless", tokenless_id, active))
    if missing := [f"{side} session {quote(name)}" for side, name, totals in sides if not _saving(totals)]:
        raise StatsNotFoundError(f"No records found for {' and '.join(missing)}")
    before = {name: _add(rows).before_tokens for name, rows in _by_operation(_saving(baseline)).items()}
    after = {name: _add(rows).after_tokens for name, rows in _by_operation(_saving(active)).items()}
    saved = max(sum(before.values()) - sum(after.values()), 0)
    without, with_ = _net(baseline), _net(active)
    paid = with_["emitted_tokens"] + with_["retrieved_tokens"]
    return {
        "schema_version": "1.0",
        "baseline_tokens": sum(before.values()),
        "tokenless_tokens": sum(after.values()),
        "saved_tokens": saved,
        "saved_percent": percent(saved, sum(before.values())),
        "baseline_by_operation": before,
        "tokenless_by_operation": after,
        "baseline_active_records": _add(row for row in baseline if row.disposition == "applied").calls,
        "tokenless_dry_run_records": _add(row for row in active if row.disposition == "dry_run").calls,
        "net": {
            "baseline_tokens": without["input_tokens"],
            "tokenless_tokens": paid,
            "saved_tokens": without["input_tokens"] - paid,
            "saved_percent": percent(without["input_tokens"] - paid, without["input_tokens"]),
            "same_workload": all(without[key] == with_[key] for key in ("outputs", "input_tokens")),
            "baseline_outputs": without["outputs"],
            "tokenless_session": with_,
        },
    }


def newest(sql: Sql, chosen: Filter = EVERYTHING, limit: int = 20) -> list[Report]:
    """The newest records, dry runs included."""
    condition, parameters = _where(chosen)
    found = _calls(sql, f"{condition} AND {_RECORDS} {_NEWEST_FIRST} LIMIT ?", [*parameters, min(limit, _MAX_INTEGER)])
    return list(map(record, found))


def record(call: Call) -> Report:
    """One record, under the names of the `stats` table."""
    return {
        "id": call.record_id,
        "event_id": call.event_id,
        "timestamp": timestamp(call.time_ns),
        "operation": call.operation,
        "agent_id": call.agent_id,
        "source_pid": call.source_pid,
        "session_id": call.session_id or None,
        "tool_use_id": call.tool_use_id,
        "trace_id": call.trace_id,
        "mode": mode(call.dry_run),
        **savings(call.before_bytes, call.after_bytes, call.before_tokens, call.after_tokens),
        "before_exact_tokens": call.before_exact,
        "after_exact_tokens": call.after_exact,
        "stash_writes": call.stash_writes,
        "stash_errors": call.stash_errors,
        "stash_size": call.stash_size,
    }


def find(sql: Sql, record_id: int) -> Call:
    """The call that has this record id."""
    found = _calls(sql, "record_id = ?", [record_id]) if abs(record_id) <= _MAX_INTEGER else []
    if not found:
        raise StatsNotFoundError(f"Record not found: {record_id}")
    return found[0]


def history(sql: Sql, chosen: Filter) -> list[Call]:
    """The chosen calls, whether or not they saved anything, oldest first."""
    condition, parameters = _where(chosen)
    return _calls(sql, f"{condition} ORDER BY time_ns, event_id", parameters)


def net_of(sql: Sql, seqs: Iterable[int]) -> Report:
    """What `summary` has under `net`, for just the calls with these `seq` numbers."""
    chosen = f"seq IN ({','.join(map(str, seqs)) or 'NULL'})"
    return _net(list(map(Totals._make, sql.run(sums(chosen, chosen)))))


def quote(name: str) -> str:
    """An id as a message may show it."""
    return json.dumps(safe_id(name), ensure_ascii=not name.isprintable())


def _calls(sql: Sql, clauses: str, parameters: list[Any]) -> list[Call]:
    return list(map(Call._make, sql.run(f"SELECT {', '.join(Call._fields)} FROM calls WHERE {clauses}", parameters)))


def _where(chosen: Filter) -> tuple[str, list[Any]]:
    tests = {"since_ns": "time_ns >= ?", "until_ns": "time_ns < ?"}
    given = {name: value for name, value in chosen._asdict().items() if value is not None}
    return (
        " AND ".join(tests.get(name, f"{name} = ?") for name in given) or "TRUE",
        [safe_id(value) if isinstance(value, str) else min(max(value, 0), _MAX_INTEGER) for value in given.values()],
    )


def _totals(sql: Sql, chosen: Filter, limit: int | None) -> list[Totals]:
    condition, parameters = _where(chosen)
    window, start = "TRUE", []
    if limit:
        query = f"SELECT time_ns, event_id FROM calls WHERE {condition} AND {_RECORDS} {_NEWEST_FIRST} LIMIT 2 OFFSET ?"
        edge = sql.run(query, [*parameters, min(limit - 1, _MAX_INTEGER)])
        if len(edge) == 2:  # an older record is left out
            window, start = "(time_ns, event_id) >= (?, ?)", list(edge[0])
    if not parameters and not start:
        return overall(sql)
    rows = sql.run(sums(f"{condition} AND {window}", f"{condition} AND {window}"), [*parameters, *start] * 2)
    if chosen.agent_id or chosen.session_id or chosen.trace_id:
        # `tokenless retrieve` in an agent's shell knows no ids. It is charged to whoever had that text cut.
        period, times = _where(Filter(chosen.since_ns, chosen.until_ns))
        anonymous = (
            f"session_id = '' AND before_link IN (SELECT before_key FROM calls WHERE {condition} AND cut = 1)"
            f" AND operation = '{RETRIEVE}' AND ({condition}) IS NOT TRUE AND {period} AND {window}"
        )
        rows += sql.run(sums(anonymous, "TRUE"), [*parameters, *parameters, *times, *start])
    return list(map(Totals._make, rows))


def _net(totals: list[Totals]) -> Report:
    """Over all traffic. A rerun would not have happened without us, so its input is no part of the baseline."""
    calls = _add(row for row in totals if row.operation != RETRIEVE)
    retrieved = _add(row for row in totals if row.operation == RETRIEVE).emitted_tokens
    baseline = calls.input_tokens - calls.rerun_tokens
    saved = baseline - calls.emitted_tokens - retrieved
    return {
        "outputs": calls.outputs,
        "input_tokens": calls.input_tokens,
        "emitted_tokens": calls.emitted_tokens,
        "retrieved_tokens": retrieved,
        "reruns": calls.reruns,
        "rerun_tokens": calls.rerun_tokens,
        "saved_tokens": saved,
        "saved_percent": percent(saved, baseline),
    }


def _savings(rows: list[Totals]) -> Report:
    total = _add(rows)
    return {"records": total.calls} | savings(
        total.before_bytes, total.after_bytes, total.before_tokens, total.after_tokens
    )


def _saving(totals: list[Totals]) -> list[Totals]:
    return [row for row in totals if row.disposition in SAVING_DISPOSITIONS]


def _by_operation(totals: list[Totals]) -> dict[str, list[Totals]]:
    names = sorted({row.operation for row in totals})
    return {name: [row for row in totals if row.operation == name] for name in names}


def _add(totals: Iterable[Totals]) -> Totals:
    rows = list(totals)
    return Totals("", "", *(sum(getattr(row, name) for row in rows) for name in Totals._fields[2:]))
