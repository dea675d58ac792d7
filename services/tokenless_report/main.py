"""`tokenless service report`."""

import asyncio
import json
from contextlib import closing

from google.protobuf.message import DecodeError
from nats.aio.msg import Msg

from tokenless.errors import InvalidInputError
from tokenless.stats.postgres import PostgresStore
from tokenless.stats.queries import Query
from tokenless.stats.reports import Filter
from tokenless.suite import bus, telemetry
from tokenless.v1.calls_pb2 import ReportRequest, ReportResponse
from tokenless_report import app
from tokenless_service import calls
from tokenless_service.shell import Service


async def serve(service: Service) -> None:
    """Answer on HTTP, and on NATS too whenever it is there."""
    token = service.suite.require("report_token")
    with closing(PostgresStore(service.suite.require("postgres_url"))) as store:

        async def answer(message: Msg) -> bytes:
            query = _query(message.subject.rpartition(".")[2], message.data)
            with telemetry.span(f"report {query.name}", telemetry.SpanKind.SERVER, parent=message.headers or {}):
                report = await asyncio.to_thread(app.answer, store, query)
            return ReportResponse(json=json.dumps(report)).SerializeToString()

        on_nats = [calls.answering(service, bus.REPORT, answer, ReportResponse)] if service.suite.nats_url else []
        await service.run(*on_nats, app=app.create(store, token, service.suite))


def _query(name: str, data: bytes) -> Query:
    try:
        given = {field.name: value for field, value in ReportRequest.FromString(data).ListFields()}
    except DecodeError:
        raise InvalidInputError("the request is not a protobuf ReportRequest") from None
    return Query(name, Filter(*(given.pop(field, None) for field in Filter._fields)), **given)
