"""The reports over HTTP, for any `Store`. They hold figures and ids, and never text."""

from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from functools import partial
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Depends, FastAPI, Request, Response
from fastapi import Query as InQuery
from fastapi.responses import JSONResponse
from pydantic import BaseModel, Field

from tokenless.errors import InvalidInputError
from tokenless.sdk.stats_types import StatsComparison, StatsDiff, StatsRecord, StatsSummary
from tokenless.stats import queries
from tokenless.stats.local import LocalStats
from tokenless.stats.queries import Query
from tokenless.stats.reports import Filter
from tokenless.stats.store import Store
from tokenless.suite import http, telemetry
from tokenless.suite.report import EPOCH
from tokenless.suite.settings import SuiteSettings
from tokenless_report import efficiency
from tokenless_report.dashboard import site
from tokenless_service import web

MAX_ROWS = 100_000


class Filters(BaseModel, extra="forbid"):
    """An unknown parameter is refused: a misspelt filter would otherwise report on everything."""

    since: datetime | None = Field(None, description="From this ISO 8601 date or time; UTC unless it has an offset")
    until: datetime | None = Field(None, description="Before this one")
    agent: str | None = None
    session: str | None = None
    trace_id: str | None = Field(None, description="A W3C trace id")
    limit: int | None = Field(None, ge=0, description="Only the newest so many records, or a diff's first chains")

    def query(self, name: str) -> Query:
        """The question that these parameters put."""
        given = self.model_dump()
        times = _time_ns(self.since), _time_ns(self.until)
        chosen = Filter(*times, self.agent, self.session, given.get("tool_use_id"), self.trace_id)
        return Query(name, chosen, **{key: value for key, value in given.items() if key in Query._fields})


class DiffFilters(Filters):
    """A record alone, or a session with any of the filters."""

    record_id: int | None = None
    tool_use_id: str | None = None
    sort: Literal["saved", "time"] | None = None


class CompareFilters(Filters):
    """Two sessions, with any filter but `session`."""

    baseline: str = Field(description="The session without compression")
    active: str = Field(description="The session with it")


def answer(store: Store | LocalStats, query: Query) -> Any:
    """A report, within the service's limit."""
    if query.name == "list" and (query.limit or 0) > MAX_ROWS:
        raise InvalidInputError(f"the service lists at most {MAX_ROWS} records at once; page with `until`")
    trace_id = query.chosen.trace_id and query.chosen.trace_id.lower()
    with store.reading() as sql:
        return queries.answer(sql, query._replace(chosen=query.chosen._replace(trace_id=trace_id)))


def create(store: Store | LocalStats, token: str, suite: SuiteSettings) -> FastAPI:
    """The API and the dashboard, for the holders of `token`."""
    guard = web.bearer(lambda: {http.digest(token): "reader"})
    routes = APIRouter(prefix="/v1", dependencies=[Depends(guard)], responses=web.FAILURES)

    def respond(request: Request, query: Query) -> Response:
        with telemetry.span(f"report {query.name}", telemetry.SpanKind.SERVER, parent=request.headers):
            return JSONResponse(answer(store, query))

    @routes.get("/summary", response_model=StatsSummary)
    def summary(request: Request, filters: Annotated[Filters, InQuery()]) -> Response:
        """Total the savings."""
        return respond(request, filters.query("summary"))

    @routes.get("/list", response_model=list[StatsRecord])
    def records(request: Request, filters: Annotated[Filters, InQuery()]) -> Response:
        """List the newest records, 20 by default."""
        return respond(request, filters.query("list"))

    @routes.get("/diff", response_model=StatsDiff)
    def diff(request: Request, filters: Annotated[DiffFilters, InQuery()]) -> Response:
        """Give the stages of a record, of a session's chains, or of one tool use in a session."""
        return respond(request, filters.query("diff"))

    @routes.get("/compare", response_model=StatsComparison)
    def compare(request: Request, filters: Annotated[CompareFilters, InQuery()]) -> Response:
        """Set a session without compression beside one with it."""
        return respond(request, filters.query("compare"))

    routes.include_router(efficiency.routes(store))
    app = web.application("report")
    app.include_router(routes)
    site.mount(app, store, token, suite)
    app.openapi = partial(_document, app.openapi)  # type: ignore[method-assign]
    return app


def _document(generate: Callable[[], dict[str, Any]]) -> dict[str, Any]:
    """The schemas are the SDK's types, which have None for a key that a report leaves out."""
    document = generate()
    for schema in document["components"]["schemas"].values():
        for name, field in schema.get("properties", {}).items():
            if name in schema.get("required", ()) and {"type": "null"} in field.get("anyOf", [field]):
                schema["required"].remove(name)
    return document


def _time_ns(time: datetime | None) -> int | None:
    if time is None:
        return None
    return (time.replace(tzinfo=time.tzinfo or UTC) - EPOCH) // timedelta(microseconds=1) * 1000
