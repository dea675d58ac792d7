"""Counts and times the requests that a service answers. No label comes from a caller."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from prometheus_client import Histogram
from starlette.types import ASGIApp, Message, Receive, Scope, Send

_SECONDS = Histogram("tokenless_request_seconds", "Time to answer a request", ["transport", "status"])


@dataclass
class Call:
    """`status` is HTTP's, on either transport."""

    status: int = 200


@contextmanager
def observe(transport: str) -> Iterator[Call]:
    """Measure one request."""
    call, start = Call(), time.perf_counter()
    try:
        yield call
    finally:
        _SECONDS.labels(transport, call.status).observe(time.perf_counter() - start)


def observed(app: ASGIApp) -> ASGIApp:
    """`app`, with every request but the probes measured."""

    async def measured(scope: Scope, receive: Receive, send: Send) -> None:
        if scope["path"] in ("/healthz", "/metrics"):
            return await app(scope, receive, send)
        with observe("http") as call:

            async def note_status(message: Message) -> None:
                call.status = message.get("status", call.status)
                await send(message)

            return await app(scope, receive, note_status)

    return measured
