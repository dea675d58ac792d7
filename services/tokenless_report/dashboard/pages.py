"""What each page shows. Its `rows` are its main table, which is also its CSV."""

import time
from datetime import date, timedelta
from decimal import Decimal
from typing import Any, Literal

from pydantic import BaseModel, Field, model_validator

from tokenless.efficiency import cost, report, tasks, verdicts
from tokenless.efficiency.cost import Cost
from tokenless.efficiency.report_text import REASONS
from tokenless.efficiency.tasks import Task
from tokenless.errors import StatsNotFoundError
from tokenless.events import outbox
from tokenless.events.envelope import trace_ids
from tokenless.events.sql import Sql
from tokenless.stats import chains, content_diff, reports, task_index, trends
from tokenless.stats.figures import percent
from tokenless.stats.local import LocalStats
from tokenless.stats.projection import DAY_NS, FACETS, Call
from tokenless.stats.reports import Filter
from tokenless.stats.trends import Figures, Slice
from tokenless_report.dashboard.formats import moment

Page = dict[str, Any]

_EPOCH = date(1970, 1, 1)
_ROWS = 25
_CHAINS = 200
_CHARTED_DAYS = 3660


class Options(BaseModel, extra="forbid"):
    """The URL's parameters. An unknown one is refused: a misspelt filter would otherwise report on everything."""

    since: date | None = Field(None, ge=_EPOCH, le=date(2200, 1, 1))
    until: date | None = Field(None, ge=_EPOCH, le=date(2200, 1, 1))
    agent: str | None = None
    tool: str | None = None
    kind: str | None = None
    price: float = Field(3, ge=0, le=10**6)
    before: int | None = Field(None, gt=0, lt=2**63)
    id: str = ""
    margin: float = verdicts.DEFAULT.margin
    format: Literal["html", "csv"] = "html"

    @model_validator(mode="before")
    @classmethod
    def _without_blanks(cls, given: dict[str, Any]) -> dict[str, Any]:
        """A form sends its empty fields too."""
        return {name: value for name, value in given.items() if value != ""}

    @property
    def chosen(self) -> Slice:
        """The calls that the filters cover."""
        ends = {"first_day": self.since, "last_day": self.until}
        days = {name: (day - _EPOCH).days for name, day in ends.items() if day}
        return Slice(**days, agent_id=self.agent, tool=self.tool, kind=self.kind)


def overview(sql: Sql, options: Options) -> Page:
    """Savings over time and by each facet, and what was left unshrunk."""
    days = trends.by(sql, "day", options.chosen)
    charted = range(max(min(days), max(days) - _CHARTED_DAYS), max(days) + 1) if days else ()
    series = [days.get(day, Figures()) for day in charted]
    return {
        "total": trends.total(days),
        "facets": {
            name.removesuffix("_id"): sorted(
                trends.by(sql, name, options.chosen).items(), key=lambda row: -row[1].saved
            )
            for name in FACETS
        },
        "unshrunk": trends.unshrunk(sql, options.chosen, 8) if days else [],
        "chart": [[day * 86_400 for day in charted], [day.saved for day in series], [day.predicted for day in series]],
        "rows": [
            {"day": _EPOCH + timedelta(day), **figures._asdict(), "saved": figures.saved}
            | {"saved_usd": figures.saved * options.price / 10**6}
            for day, figures in days.items()
        ],
    }


def sessions(sql: Sql, options: Options) -> Page:
    """The latest sessions, each with its whole saving, and the latest records."""
    calls, older = trends.recent(sql, options.chosen, options.before)
    latest: dict[str, Call] = {}
    for call in calls:
        if call.session_id and call.session_id not in latest:
            if len(latest) == _ROWS:
                older = call.time_ns + 1
                break
            latest[call.session_id] = call
    rows = [
        {"session": name, "agent": call.agent_id, "last_call": moment(call.time_ns), **_net(sql, name)}
        for name, call in latest.items()
    ]
    return {"rows": rows, "older": older, "records": [call for call in calls if call.record_id][:10]}


def session(sql: Sql, options: Options) -> Page:
    """A session's chains and measured tasks."""
    chosen = Filter(session_id=options.id)
    calls = reports.history(sql, chosen) if options.id else []
    # A study's name is the session of its judgments, which do not make their tasks a session's.
    measured = [
        each
        for each in tasks.find(sql, session_id=options.id)
        if any(event.session_id and not event.HasField("trial_judged") for event in each.events)
    ]
    if not (calls or measured):
        raise StatsNotFoundError(f"Nothing is recorded for the session {reports.quote(options.id)}")
    records = {call.record_id: call for call in calls if call.record_id}
    found = chains.of_session(sql, chosen, limit=_CHAINS, sort="time")["chains"] if records else []
    firsts = [records[chain["stages"][0]["record_id"]] for chain in found]
    figures = ("mode", "before_tokens", "after_tokens", "saved_tokens", "saved_percent")
    return {
        "net": _net(sql, options.id),
        "spent": _spent(measured),
        "tasks": list(map(_task, measured[-_ROWS:])),
        "stages": [chain["stages"] for chain in found],
        "rows": [
            {"time": moment(first.time_ns), "tool_use": first.tool_use_id, "tool": first.tool, "kind": first.kind}
            | {name: chain[name] for name in figures}
            | {"trace": first.trace_id}
            for first, chain in zip(firsts, found, strict=True)
        ],
    }


def task_list(sql: Sql, options: Options) -> Page:
    """The latest measured tasks."""
    chosen = options.chosen
    until = min((chosen.last_day + 1) * DAY_NS, options.before or 2**63)
    starts = task_index.started(sql, chosen.first_day * DAY_NS, until, _ROWS)
    rows = [_task(tasks.read(sql, name)) for name in dict(starts)]
    return {"rows": rows, "older": starts[-1][1] if len(starts) == _ROWS else None}


def task(sql: Sql, options: Options) -> Page:
    """A task's model calls."""
    found = tasks.read(sql, options.id)
    if not found.parts:
        raise StatsNotFoundError(f"Nothing was measured for the task {reports.quote(options.id)}")
    rows = [
        {"time": moment(event.time_unix_nano), "model": request.route.model_id}
        | {
            name: getattr(request.usage, name) if request.usage.HasField(name) else None
            for name in ("prompt_tokens", "cached_tokens", "completion_tokens")
        }
        | {"cost": str(cost.of_request(request))}
        for event in found.events
        if event.HasField("model_requested") and (request := event.model_requested)
    ]
    return {"task": _task(found), "rows": rows}


def record(sql: Sql, options: Options) -> Page:
    """A record's figures."""
    if not (options.id.isdecimal() and len(options.id) < 20):
        raise StatsNotFoundError(f"Record not found: {reports.quote(options.id)}")
    call = reports.find(sql, int(options.id))
    return {"call": call, "rows": [reports.record(call)]}


def texts(stats: LocalStats, call: Call) -> Page:
    """A record's before and after, with secrets masked."""
    if max(call.before_bytes, call.after_bytes) > content_diff.MAX_BYTES:
        return {"too_large": True}
    return {"texts": stats.show(call.record_id or 0)}


def studies(sql: Sql, _: Options) -> Page:
    """The studies that the ledger has judgments of."""
    found = task_index.studies(sql)
    return {"rows": [{"study": name, "attempts": count, "judged": moment(last)} for name, count, last in found]}


def study(sql: Sql, options: Options) -> Page:
    """A study's cohorts, verdicts and paired differences."""
    found = report.of_ledger(sql, plan=verdicts.Plan(options.margin), study=options.id)
    rows = [
        pair | {"cost_delta": pair["cost_delta"] and Decimal(pair["cost_delta"])}
        for pair in found["paired_comparisons"]
    ]
    return {"cohorts": found["cohorts"], "statistics": found["statistics"], "reasons": REASONS, "rows": rows}


def health(sql: Sql, *, local: bool) -> Page:
    """How fresh the store is, and what waits to leave it or could not enter it."""
    newest = [
        sql.run(f"SELECT max(time_ns) FROM {table}")[0][0]
        for table in ("calls", "task_events WHERE fact = 'model_requested'")
    ]
    last = max(filter(None, newest), default=None)
    figures = {
        "events": sql.run("SELECT COALESCE(max(seq), 0) FROM events")[0][0],
        "seconds_since_last_call": last and max(time.time_ns() - last, 0) // 10**9,
    }
    if local:
        return {"rows": [figures | {"outbox_depth": outbox.backlog(sql)}]}
    parked = sql.run("SELECT reason, count(*), max(parked_at) FROM parked GROUP BY reason ORDER BY 2 DESC")
    return {"rows": [figures | {"parked_events": sum(count for _, count, _ in parked)}], "parked": parked[:_ROWS]}


def _net(sql: Sql, session_id: str) -> Page:
    net: Page = reports.summary(sql, Filter(session_id=session_id))["net"]
    return net


def _task(found: Task) -> Page:
    events = [event for part in found.parts for event in part.events]
    summary = found.summary
    return {
        "task": found.id,
        "session": next((event.session_id for event in events if event.session_id), None),
        "started": moment(events[0].time_unix_nano),
        "outcome": summary.receipt_outcome if summary else "unfinished",
        **_spent([found]),
        "trace": next((ids[0] for event in events if (ids := trace_ids(event.traceparent))), None),
    }


def _spent(measured: list[Task]) -> Page:
    requests = [request for each in measured for request in each.requests]
    tools = [tool for each in measured for tool in each.tools]
    split = [request.usage for request in requests if request.usage.HasField("cached_tokens")]
    prompts = sum(usage.prompt_tokens for usage in split)
    return {
        "requests": len(requests),
        "tool_calls": len(tools),
        "repeated_calls": sum(tool.repetition.same_as_previous_call for tool in tools),
        "cache_hit_percent": percent(sum(usage.cached_tokens for usage in split), prompts) if prompts else None,
        "cost": str(sum((each.cost for each in measured), Cost())),
    }
