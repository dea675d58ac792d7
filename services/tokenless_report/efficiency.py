"""The efficiency report over HTTP."""

from typing import Annotated

import msgspec
from fastapi import APIRouter, Depends, Query, Request, Response
from pydantic import BaseModel, Field

from tokenless.efficiency import report, savings, trials, verdicts
from tokenless.stats.local import LocalStats
from tokenless.stats.store import Store
from tokenless.suite import telemetry
from tokenless.suite.failures import TooLargeError

_JUDGMENTS = {"requestBody": {"required": True, "content": {"application/json": {"schema": {"type": "object"}}}}}


class Options(BaseModel, extra="forbid"):
    """The flags of `tokenless efficiency report`."""

    study: str = Field("", description="The name that the ledger's trials were judged under")
    margin: float = Field(verdicts.DEFAULT.margin, description="The fall in the success rate to rule out")
    seed: int = verdicts.DEFAULT.seed
    statistics: bool = True


class Scope(BaseModel, extra="forbid"):
    """Exactly one of the three."""

    task: str | None = None
    session: str | None = None
    trace: str | None = Field(None, description="A W3C trace id")


def routes(store: Store | LocalStats) -> APIRouter:
    """`/efficiency`, for the caller to guard."""
    router = APIRouter()

    def respond(request: Request, options: Options, judged: list[trials.Trial] | None) -> Response:
        plan = verdicts.Plan(options.margin, options.seed) if options.statistics else None
        with (
            telemetry.span("report efficiency", telemetry.SpanKind.SERVER, parent=request.headers),
            store.reading() as sql,
        ):
            found = report.of_ledger(sql, judged, plan, options.study)
        return Response(msgspec.json.encode(found), media_type="application/json")

    @router.get("/efficiency")
    def efficiency(request: Request, options: Annotated[Options, Query()]) -> Response:
        """Compare the variants of a study in the ledger by their cost per correctly completed task."""
        return respond(request, options, None)

    @router.post("/efficiency", openapi_extra=_JUDGMENTS)
    def efficiency_as_judged(
        request: Request, options: Annotated[Options, Query()], body: Annotated[bytes, Depends(_body)]
    ) -> Response:
        """Do the same for the trials of a judgments file. Nothing is stored."""
        return respond(request, options, trials.parse(body, "judgments"))

    @router.get("/efficiency/savings")
    def savings_and_cost(request: Request, scope: Annotated[Scope, Query()]) -> dict[str, object]:
        """Set the savings and retrievals of measured tasks beside their tool share of input and their cost."""
        with (
            telemetry.span("report savings", telemetry.SpanKind.SERVER, parent=request.headers),
            store.reading() as sql,
        ):
            return savings.joined(sql, **scope.model_dump())

    return router


async def _body(request: Request) -> bytes:
    body = bytearray()
    async for chunk in request.stream():
        body += chunk
        if len(body) > trials.MAX_BYTES:
            raise TooLargeError(f"judgments must be at most {trials.MAX_BYTES >> 20} MiB")
    return bytes(body)
