"""Savings by day, agent, tool and kind. Each query reads running totals, or a bounded number of calls."""

from typing import Any, NamedTuple

from tokenless.events.envelope import safe_id
from tokenless.events.sql import Sql
from tokenless.stats.figures import percent
from tokenless.stats.projection import DAY_NS, FACETS, RETRIEVE, UNSHRUNK, Call

_WINDOW = 20_000
_MOST_CALLS = 5_000
_DAY = f"time_ns / {DAY_NS}"
_SUMS = {
    "outputs": f"dry_run = 0 AND operation <> '{RETRIEVE}' THEN outputs",
    "baseline": "dry_run = 0 THEN input_tokens - rerun_tokens",
    "paid": "dry_run = 0 THEN emitted_tokens",
    "cuts": "dry_run = 0 THEN cuts",
    "retrievals": "disposition = 'hit' THEN calls",
    "reruns": "dry_run = 0 THEN reruns",
    "predicted": "disposition = 'dry_run' THEN before_tokens - after_tokens",
}


class Slice(NamedTuple):
    """Which calls to cover. Days count from 1970 in UTC, and both ends are included."""

    first_day: int = 0
    last_day: int = (2**63 - 1) // DAY_NS - 1
    agent_id: str | None = None
    tool: str | None = None
    kind: str | None = None


class Figures(NamedTuple):
    """Real calls as the summary's `net` counts them, and apart from those what dry runs `predicted`."""

    outputs: int = 0
    baseline: int = 0
    paid: int = 0
    cuts: int = 0
    retrievals: int = 0
    reruns: int = 0
    predicted: int = 0

    @property
    def saved(self) -> int:
        """Tokens, net of retrievals and reruns."""
        return self.baseline - self.paid

    @property
    def saved_percent(self) -> float:
        """Of what would have been paid without us."""
        return percent(self.saved, self.baseline)


def by(sql: Sql, column: str, chosen: Slice) -> dict[Any, Figures]:
    """The figures for each value of `day`, or of one of `FACETS`."""
    sums = ", ".join(f"CAST(SUM(CASE WHEN {_SUMS[name]} ELSE 0 END) AS BIGINT)" for name in Figures._fields)
    condition, parameters = _where(chosen, "day")
    rows = sql.run(f"SELECT {column}, {sums} FROM totals WHERE {condition} GROUP BY 1 ORDER BY 1", parameters)
    return {value: Figures(*figures) for value, *figures in rows}


def total(parts: dict[Any, Figures]) -> Figures:
    """The sum of what `by` gave."""
    return Figures(*map(sum, zip(*parts.values(), strict=True)))


def unshrunk(sql: Sql, chosen: Slice, limit: int) -> list[Call]:
    """The largest outputs that got no view."""
    condition, parameters = _where(chosen, _DAY)
    query = f"SELECT {', '.join(Call._fields)} FROM calls WHERE {UNSHRUNK} AND {condition}"
    return list(map(Call._make, sql.run(f"{query} ORDER BY before_tokens DESC LIMIT ?", [*parameters, limit])))


def recent(sql: Sql, chosen: Slice, before_ns: int | None) -> tuple[list[Call], int | None]:
    """The chosen calls among a window of the newest, newest first, and where the next window ends if there is one.

    The window starts on the last day that has a chosen call, so that a rare filter costs no search of every call.
    """
    if before_ns is not None:
        chosen = chosen._replace(last_day=min(chosen.last_day, (before_ns - 1) // DAY_NS))
    condition, parameters = _where(chosen, "day")
    [(first, last)] = sql.run(f"SELECT min(day), max(day) FROM totals WHERE {condition}", parameters)
    if first is None:
        return [], None
    start, end = first * DAY_NS, min((last + 1) * DAY_NS, before_ns or 2**63)
    period = "FROM calls WHERE time_ns >= ? AND time_ns < ?"
    edge = sql.run(f"SELECT time_ns {period} ORDER BY time_ns DESC LIMIT 1 OFFSET ?", (start, end, _WINDOW))
    older = edge[0][0] if edge else None
    condition, parameters = _where(chosen, _DAY)
    query = f"SELECT {', '.join(Call._fields)} {period} AND {condition} ORDER BY time_ns DESC LIMIT ?"
    calls = list(map(Call._make, sql.run(query, [older or start, end, *parameters, _MOST_CALLS])))
    return calls, calls[-1].time_ns if len(calls) == _MOST_CALLS else older


def _where(chosen: Slice, day: str) -> tuple[str, list[Any]]:
    given = {name: safe_id(value) for name in FACETS if (value := getattr(chosen, name)) is not None}
    tests = [f"{day} BETWEEN ? AND ?", *(f"{name} = ?" for name in given)]
    return " AND ".join(tests), [chosen.first_day, chosen.last_day, *given.values()]
