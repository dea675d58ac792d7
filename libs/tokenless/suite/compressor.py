"""The remote compressor's client. Whatever goes wrong with it, the caller can still do the work itself."""

import codecs
import time
from contextlib import suppress
from importlib import import_module
from typing import TYPE_CHECKING

from google.protobuf.message import DecodeError

from tokenless.compress.engine import View
from tokenless.compress.view import AppliedOperation, ContentType, Draft
from tokenless.deadline import within
from tokenless.errors import StoreError, TokenlessError
from tokenless.protocol import proto
from tokenless.protocol.types import Attribution, Disposition, PostToolRequest, Recoverability, RetrieveRequest
from tokenless.protocol.wire import Request
from tokenless.runtime import Call, Outcome
from tokenless.settings import Settings, Warn
from tokenless.suite import failures, http
from tokenless.v1.calls_pb2 import CompressRequest, CompressResponse, PostToolResult, ViewSettings
from tokenless.v1.events_pb2 import Event

if TYPE_CHECKING:
    from tokenless.compress.select import Selection

_WAIT_SECONDS = 2.0
_EXTRA_SECONDS_PER_MIB = 1.0
_LONGEST_WAIT_SECONDS = 15.0
_REST_SECONDS = 30
_NATS_CONNECT_SECONDS = 0.3
_NATS_BYTES = 2**20  # the server's default limit; for more it is not worth connecting to ask
_HEADER_BYTES = 4096  # they count towards the limit, and the server hangs up on a message that is over it


class RemoteCompressor:
    """Each call carries the id of the event that the caller would book, so a late answer is not counted twice."""

    def __init__(self, settings: Settings, warn: Warn) -> None:
        self._settings = settings
        self._suite = settings.suite
        self._warn = warn
        # A file, so that the next command knows too, and does not wait in its turn.
        self._timed_out = settings.data_dir and settings.data_dir / "compressor-timed-out"

    def compress(self, call: Call, event: Event) -> Outcome | None:
        """The boundary around the remote call: what became of `call` there, or None if it is to be served here."""
        if self._resting() or not (message := self._message_for(call, event)):
            return None
        try:
            over_nats = bool(self._suite.nats_url) and message.ByteSize() < _NATS_BYTES and _has_nats()
            seconds = min(_WAIT_SECONDS + _EXTRA_SECONDS_PER_MIB * message.ByteSize() / 2**20, _LONGEST_WAIT_SECONDS)
            response = self._send(message, event, seconds, over_nats=over_nats)
            if message.HasField("post_tool"):
                return _outcome(response.post_tool)
            tools = response.before_model.tools.decode()
            view = _view(tools, (AppliedOperation.SCHEMA_COMPRESSION,), lossless=False)
            return Outcome(Disposition.NO_SAVINGS if tools == call.content else Disposition.APPLIED, view=view)
        except Exception as error:  # noqa: BLE001
            cause = error if isinstance(error, TokenlessError) else type(error).__name__
            self._warn(f"compressing here, since the remote compressor failed: {cause}")
            return None

    def retrieve(self, key: str, selection: "Selection | None", event: Event) -> bytes:
        """An original, or a part of it. HTTP carries it, since its size is not known beforehand."""
        request = RetrieveRequest(key, [key], _who(event), **(selection._asdict() if selection else {}))
        try:
            message = self._message(request, event)
        except ValueError:
            raise StoreError("the selection is not valid UTF-8") from None
        return self._send(message, event, _LONGEST_WAIT_SECONDS, over_nats=False).retrieve.payload

    def _message_for(self, call: Call, event: Event) -> CompressRequest | None:
        """None for what the protocol cannot carry exactly: it holds UTF-8 with no byte order mark."""
        request, content = call.request, call.content
        if request is None or (isinstance(content, bytes) and content.startswith(codecs.BOM_UTF8)):
            return None
        try:
            if isinstance(request, PostToolRequest):
                request = request._replace(content=content if isinstance(content, str) else content.decode())
            return self._message(request._replace(attribution=_who(event)), event)
        except (ValueError, TypeError):
            return None

    def _message(self, request: Request, event: Event) -> CompressRequest:
        message, ours = proto.encode_request(request), self._settings
        message.event_id = event.id
        message.settings.CopyFrom(
            ViewSettings(lossless=ours.lossless, disabled_kinds=ours.disabled_kinds, max_view_chars=ours.max_view_chars)
        )
        return message

    def _send(self, message: CompressRequest, event: Event, seconds: float, *, over_nats: bool) -> CompressResponse:
        body, trace = message.SerializeToString(), {"traceparent": event.traceparent, "tracestate": event.tracestate}
        headers = {name: value for name, value in trace.items() if value and value.isprintable()}

        def exchange() -> CompressResponse:
            if over_nats and (response := self._over_nats(body, headers, seconds + 1)):
                return response
            url, token, sent = self._suite.compressor_url, self._suite.token, {"Content-Type": proto.MEDIA_TYPE}
            return CompressResponse.FromString(http.call(url, "/v2/compress", token, seconds + 1, body, headers | sent))

        try:
            response = within(seconds, exchange)
        except TimeoutError:
            self._rest()
            raise StoreError(f"no answer within {seconds:.0f} s") from None
        except DecodeError:
            response = CompressResponse()
        if response.HasField("failure"):
            raise failures.rebuild(response.failure.kind, response.failure.detail)
        if response.WhichOneof("result") != message.WhichOneof("input"):
            raise StoreError("the answer is not a compressor's")
        return response

    def _over_nats(self, body: bytes, headers: dict[str, str], seconds: float) -> CompressResponse | None:
        """None if NATS cannot carry the request or its reply."""
        import asyncio

        from tokenless.suite import bus

        async def request() -> bytes:
            url, sent = self._suite.nats_url, headers | {http.DIGEST_HEADER: http.digest(self._suite.token)}
            async with await bus.connect(url, self._suite.nats_ca, lambda _: None, _NATS_CONNECT_SECONDS) as client:
                if len(body) > client.max_payload - _HEADER_BYTES:
                    return b""
                return (await client.request(f"{bus.COMPRESS}.{bus.host_of(url)}", body, seconds, headers=sent)).data

        with suppress(TokenlessError, *bus.FAILURES):
            response = CompressResponse.FromString(asyncio.run(request()))
            if response.WhichOneof("result") and response.failure.kind not in ("too_large", "refused"):
                return response
        return None

    def _rest(self) -> None:
        if self._timed_out:
            with suppress(OSError):
                self._timed_out.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
                self._timed_out.touch(mode=0o600)

    def _resting(self) -> bool:
        with suppress(OSError):
            return self._timed_out is not None and 0 <= time.time() - self._timed_out.stat().st_mtime < _REST_SECONDS
        return False


def _has_nats() -> bool:
    with suppress(ModuleNotFoundError):
        return bool(import_module("tokenless.suite.bus"))
    return False


def _who(event: Event) -> Attribution:
    return Attribution(event.agent_id, event.session_id or None, event.tool_use_id or None)


def _view(text: str, operations: tuple[AppliedOperation, ...], *, lossless: bool) -> View:
    return View(Draft(text, operations, lossless), None, 0)  # the counts are for the event, which is booked there


def _outcome(result: PostToolResult) -> Outcome:
    operations = tuple(map(AppliedOperation, result.applied_operations))
    view = _view(result.output.decode(), operations, lossless=result.recoverability == Recoverability.LOSSLESS)
    return Outcome(
        Disposition(result.disposition),
        ContentType(result.content_type) if result.content_type else None,
        view if result.HasField("output") else None,
        tuple(result.stash_keys),
    )
