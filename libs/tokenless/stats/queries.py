"""The four questions that can be put to any store, whether by the command, the SDK, HTTP or NATS."""

from typing import Any, NamedTuple

from tokenless.errors import InvalidInputError
from tokenless.events.sql import Sql
from tokenless.stats import chains, reports
from tokenless.stats.reports import Filter

DEFAULT_ROWS = 20


class Query(NamedTuple):
    """`name` is summary, list, diff or compare."""

    name: str
    chosen: Filter = reports.EVERYTHING
    limit: int | None = None
    record_id: int | None = None
    """What a diff is of, if not of the chosen session."""
    sort: str | None = None
    baseline: str | None = None
    active: str | None = None


def answer(sql: Sql, query: Query, content: chains.Content | None = None) -> Any:
    """The report. A diff compares texts only if it is given `content`."""
    if query.limit == 0 and query.name != "list":
        raise InvalidInputError("the limit must be greater than zero")
    match query:
        case Query("summary", chosen, limit):
            return reports.summary(sql, chosen, limit)
        case Query("list", chosen, limit):
            return reports.newest(sql, chosen, DEFAULT_ROWS if limit is None else limit)
        case Query("compare", Filter(session_id=None) as chosen, limit, baseline=str(baseline), active=str(active)):
            return reports.compare(sql, baseline, active, chosen, limit)
        case Query("compare"):
            raise InvalidInputError("a comparison needs a baseline and an active session, and takes no session filter")
        case Query("diff", reports.EVERYTHING, record_id=int(record_id)):
            return chains.of_record(sql, record_id, content)
        case Query("diff", Filter(session_id=str()) as chosen, limit, None, sort=None | "saved" | "time" as sort):
            return chains.of_session(sql, chosen, content, limit or DEFAULT_ROWS, "time" if sort == "time" else "saved")
        case Query("diff"):
            raise InvalidInputError("a diff is of a record, with no filter, or of a session, sorted by saved or time")
    raise InvalidInputError("the reports are summary, list, diff and compare")
