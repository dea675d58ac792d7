"""Protocol v2 over HTTP."""

import asyncio
from collections.abc import Callable, Mapping
from contextlib import nullcontext
from typing import Annotated

from fastapi import Depends, FastAPI, Request, Response
from starlette.requests import ClientDisconnect

from tokenless.errors import InvalidInputError
from tokenless.protocol import proto
from tokenless.runtime import MAX_INPUT_BYTES
from tokenless.suite.failures import TooLargeError
from tokenless_compressor.lanes import SMALL_BYTES, Lanes
from tokenless_compressor.worker import Job
from tokenless_service import web

_LARGE_BODIES_HELD = 4
_UPLOAD_SECONDS = 120
_BODY = {"required": True, "content": {"application/json": {"schema": {"type": "object"}}, proto.MEDIA_TYPE: {}}}


def create(lanes: Lanes, hosts: Callable[[], Mapping[str, str]]) -> FastAPI:
    """The app. `hosts` gives the hosts' names by the digests of their tokens."""
    app = web.application("compressor")
    room = asyncio.Semaphore(_LARGE_BODIES_HELD)  # the others wait unread, which bounds our memory

    @app.post("/v2/compress", responses=web.FAILURES, openapi_extra={"requestBody": _BODY})
    async def compress(request: Request, host: Annotated[str, Depends(web.bearer(hosts))]) -> Response:
        """Answer a Protocol v2 envelope with another, or a protobuf `CompressRequest` with a `CompressResponse`."""
        is_protobuf = request.headers.get("content-type", "").lower().startswith(proto.MEDIA_TYPE)
        size = int(request.headers.get("content-length", MAX_INPUT_BYTES))
        _require_size(size)
        async with room if size > SMALL_BYTES else nullcontext():
            answer = await lanes.serve(Job(host, await _read(request), is_protobuf, trace_headers(request.headers)))
        return Response(answer, media_type=proto.MEDIA_TYPE if is_protobuf else "application/json")

    return app


def trace_headers(headers: Mapping[str, str]) -> dict[str, str]:
    """The W3C trace context among `headers`, whose names NATS leaves in the sender's letter case."""
    return {name.lower(): value for name, value in headers.items() if name.lower() in ("traceparent", "tracestate")}


async def _read(request: Request) -> bytes:
    body = bytearray()
    try:
        async with asyncio.timeout(_UPLOAD_SECONDS):
            async for chunk in request.stream():
                body += chunk
                _require_size(len(body))
    except (TimeoutError, ClientDisconnect):
        raise InvalidInputError(f"the whole request did not arrive within {_UPLOAD_SECONDS} s") from None
    return bytes(body)


def _require_size(size: int) -> None:
    if size > MAX_INPUT_BYTES:
        raise TooLargeError(f"the request is over the limit of {MAX_INPUT_BYTES >> 20} MiB")
