"""Moves bytes between a client and its upstream, as they arrive."""

import asyncio
import logging
import socket
import sys
from collections.abc import AsyncIterable, AsyncIterator, Iterator, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import asynccontextmanager, contextmanager

import aiohttp
from aiohttp import web
from multidict import CIMultiDict

from tokenless.efficiency.meter import Exchange
from tokenless.errors import TokenlessError
from tokenless.rewriting.rewriter import PinsUnreadableError
from tokenless_gateway import routes
from tokenless_gateway.calls import MAX_REQUEST_BYTES, Calls, dialect_of

CONNECT_SECONDS = 30
DRAIN_SECONDS = 15

_PART_BYTES = 2**20
_HEADER_BYTES = 2**16  # a bearer token can be longer than the usual 8 KiB
_READ_AHEAD_BYTES = 2**15
_SWITCH_SECONDS = 0.0005
_OWN_HEADERS = "x-tokenless-"
_HOP_HEADERS = {
    *("connection", "keep-alive", "te", "trailer", "transfer-encoding", "upgrade"),
    *("expect", "host", "proxy-authenticate", "proxy-authorization", "proxy-connection"),
}
_UNASKED_HEADERS = ("accept", "accept-encoding", "content-type", "user-agent")
_MISSING = web.ResponseKey("missing", list[str])

log = logging.getLogger("tokenless")


def listen(host: str, port: int) -> socket.socket:
    """A socket on which clients may already queue."""
    try:
        return socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except (OSError, OverflowError) as error:
        raise TokenlessError(f"cannot listen on {host}:{port}: {error}") from None


def url_of(listener: socket.socket) -> str:
    """The base URL for a client."""
    host, port, *_ = listener.getsockname()
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


@asynccontextmanager
async def serving(
    listener: socket.socket, upstreams: Mapping[str, routes.Upstream], calls: Calls, drain: float = DRAIN_SECONDS
) -> AsyncIterator[None]:
    """Relay during the block. Afterwards, replies under way have `drain` seconds to end."""
    sys.setswitchinterval(_SWITCH_SECONDS)  # how long each step of the loop may wait for a busy thread
    async with aiohttp.ClientSession(
        connector=aiohttp.TCPConnector(limit=0),
        timeout=aiohttp.ClientTimeout(connect=CONNECT_SECONDS),  # how long a reply may take is for the client to say
        cookie_jar=aiohttp.DummyCookieJar(),  # one caller's cookie must not go out with another's request
        skip_auto_headers=_UNASKED_HEADERS,
        auto_decompress=False,
        max_field_size=_HEADER_BYTES,
        read_bufsize=_READ_AHEAD_BYTES,
    ) as session:
        app = web.Application(client_max_size=MAX_REQUEST_BYTES)
        app.router.add_route("*", "/{path:(?s:.*)}", _Relay(session, upstreams, calls).handle)
        app.on_response_prepare.append(_withdraw_defaults)
        runner = web.AppRunner(
            app,
            handler_cancellation=True,
            auto_decompress=False,
            max_field_size=_HEADER_BYTES,
            access_log=None,
            shutdown_timeout=drain / 2,  # aiohttp waits twice
        )
        await runner.setup()
        try:
            await web.SockSite(runner, listener).start()
            yield
        finally:
            await runner.cleanup()


@contextmanager
def in_background(listener: socket.socket, upstreams: Mapping[str, routes.Upstream], calls: Calls) -> Iterator[None]:
    """Relay from another thread during the block. Afterwards nobody is left to wait for a reply."""
    stop: Future[None] = Future()

    async def serve() -> None:
        async with serving(listener, upstreams, calls, drain=0.2):
            await asyncio.wrap_future(stop)

    with ThreadPoolExecutor(1) as thread:
        served = thread.submit(asyncio.run, serve())
        try:
            yield
        finally:
            stop.set_result(None)
            served.result()


class _Relay:
    def __init__(self, session: aiohttp.ClientSession, upstreams: Mapping[str, routes.Upstream], calls: Calls) -> None:
        self._session = session
        self._upstreams = upstreams
        self._calls = calls

    async def handle(self, request: web.Request) -> web.StreamResponse:
        """Serve one request. A client that leaves cancels this, which closes the upstream's connection."""
        if not (route := routes.find(self._upstreams, request.rel_url.raw_path_qs, request.headers)):
            return _refusal(404, "no upstream is configured for this path, or its task id is not valid")
        headers = _end_to_end(request.headers)
        if "upgrade" in request.headers.get("connection", "").lower() and "sec-websocket-key" in headers:
            return _refusal(426, "WebSockets are not relayed; use HTTP")  # on which Codex does just that
        if request.method != "POST" or not (dialect := dialect_of(route)):
            return await self._forward(request, route, headers, request.content if request.body_exists else None)
        try:
            call = await self._calls.begin(dialect, route, request.headers, await _whole_body(request))
        except web.HTTPRequestEntityTooLarge:
            return _refusal(413, f"the request is over the limit of {MAX_REQUEST_BYTES >> 20} MiB")
        except PinsUnreadableError as error:
            log.warning("a request is to be retried: %s", error)
            return _refusal(503, "what this conversation sent before cannot be read; its log says why", retry=True)
        if call.rewritten:
            headers.popall("content-encoding", None)
        headers["content-length"] = str(len(call.body))
        try:
            body = call.body if len(call.body) <= _PART_BYTES else _parts(call.body)
            return await self._forward(request, route, headers, body, call.exchange)
        finally:
            if call.exchange:
                call.exchange.end(cut=True)  # does nothing after a proper end

    async def _forward(
        self,
        request: web.Request,
        route: routes.Route,
        headers: CIMultiDict[str],
        body: bytes | AsyncIterable[bytes] | None,
        exchange: Exchange | None = None,
    ) -> web.StreamResponse:
        try:
            reply = await self._session.request(
                request.method, route.url, headers=headers, data=body, allow_redirects=False, proxy=route.proxy
            )
        except (aiohttp.ClientError, TimeoutError) as error:
            # The error's own message may quote the URL, whose query may hold a key.
            cause = f"no answer from {route.url.origin()}: {getattr(error, 'strerror', None) or type(error).__name__}"
            log.warning("%s", cause)
            return _refusal(502, cause, retry=True)
        async with reply:
            response = web.StreamResponse(status=reply.status, reason=reply.reason, headers=_end_to_end(reply.headers))
            response[_MISSING] = [name for name in ("content-type", "server") if name not in reply.headers]
            if exchange:
                exchange.respond(reply.status, reply.headers)
            try:
                await response.prepare(request)
                async for chunk in reply.content.iter_any():
                    if exchange:
                        exchange.feed(chunk)
                    await response.write(chunk)
                    if exchange and exchange.behind:  # at a rate that no model reaches
                        await asyncio.to_thread(exchange.catch_up)
                if exchange:
                    exchange.end()
            except (aiohttp.ClientError, ConnectionError):
                if request.transport:  # a proper ending would pass the cut reply off as whole
                    request.transport.close()
            return response


async def _withdraw_defaults(_: web.Request, response: web.StreamResponse) -> None:
    """aiohttp fills in headers that the upstream left out."""
    for name in response.get(_MISSING, ()):
        response.headers.popall(name, None)


async def _parts(body: bytes) -> AsyncIterator[bytes]:
    """Between the parts of a large body, other requests are served."""
    for start in range(0, len(body), _PART_BYTES):
        yield body[start : start + _PART_BYTES]


async def _whole_body(request: web.Request) -> bytes:
    if (size := request.content_length or 0) > MAX_REQUEST_BYTES:
        raise web.HTTPRequestEntityTooLarge(MAX_REQUEST_BYTES, size)
    return await request.read()


def _end_to_end(headers: Mapping[str, str]) -> CIMultiDict[str]:
    """The headers that are meant for the other end, and not for this hop."""
    ours = _HOP_HEADERS | {name.strip() for name in headers.get("connection", "").lower().split(",")}
    return CIMultiDict(
        (name, value)
        for name, value in headers.items()
        if name.lower() not in ours and not name.lower().startswith(_OWN_HEADERS)
    )


def _refusal(status: int, cause: str, retry: bool = False) -> web.Response:
    """An error of our own, in a form that both providers' clients show."""
    error = {"type": "api_error" if retry else "invalid_request_error", "message": f"tokenless gateway: {cause}"}
    headers = {"retry-after": "1", "x-should-retry": "true"} if retry else None
    return web.json_response({"type": "error", "error": error}, status=status, headers=headers)
