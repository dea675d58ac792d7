"""What a worker process does with a request: all of the decoding, compressing, stashing and journalling."""

import re
from collections.abc import Mapping
from logging import getLogger
from typing import NamedTuple

from tokenless.errors import InvalidInputError, StoreError, TokenlessError
from tokenless.events.envelope import trace_ids
from tokenless.protocol import operations, proto, wire
from tokenless.runtime import Runtime, require_size
from tokenless.settings import Settings
from tokenless.stash import postgres
from tokenless.stats.ledger import Ledger
from tokenless.suite import failures
from tokenless.v1.calls_pb2 import CompressRequest
from tokenless.v1.events_pb2 import Event
from tokenless_service import logs, workers

log = getLogger("tokenless")


class Job(NamedTuple):
    """A request as it arrived, from a host whose identity the transport has proved."""

    host: str
    body: bytes
    is_protobuf: bool
    trace: Mapping[str, str]
    """Its `traceparent` and `tracestate` headers."""
    span_id: int = 0
    """The id that its span will have."""


class Done(NamedTuple):
    """The response or the error, and what a span may say about it."""

    response: bytes | TokenlessError
    operation: str = "invalid"
    trace: Mapping[str, str] = {}
    event: Event | None = None


class _Booking:
    """Journals one call's event, unless the caller can do better by serving the call itself."""

    def __init__(self, ledger: Ledger, event_id: str, span_id: int) -> None:
        if not re.fullmatch("(?:[0-9a-f]{32})?", event_id):
            raise InvalidInputError("event_id must be 32 lower-case hex digits")
        self._ledger = ledger
        self._event_id = event_id
        self._span_id = span_id
        self.event: Event | None = None
        self.declined = False

    def record(self, event: Event) -> None:
        event.id, event.service_span_id = self._event_id or event.id, self._span_id
        self.declined = bool(self._event_id)
        if not (self.declined and event.output_compressed.stash_errors):
            self._ledger.record(event)
            self.event, self.declined = event, False


class Worker:
    """One process's connections to the stash and the journal."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._tables = postgres.database(settings.suite.postgres_url)
        self._ledger = Ledger(settings, log.warning)

    def serve(self, job: Job) -> Done:
        """The boundary around one request."""
        done = Done(b"", trace=job.trace)
        try:
            request, message = proto.decode_request(job.body) if job.is_protobuf else _from_json(job.body)
            done = done._replace(operation=wire.operation(request))
            if trace_ids(own := request.attribution.traceparent or ""):
                done = done._replace(trace={"traceparent": own})
            booking = _Booking(self._ledger, message.event_id, job.span_id)
            response = operations.perform(self._runtime(job, message, booking), request)
            if booking.declined and done.operation != "retrieve":
                raise StoreError("the compressor's stash or journal cannot take the call; its log says why")
            encode = proto.encode_response if job.is_protobuf else wire.encode_response
            return done._replace(response=encode(request, response), event=booking.event)
        except Exception as error:
            if not isinstance(error, TokenlessError):
                log.exception("a request failed")
            return done._replace(response=failures.rebuild(*failures.describe(error)[1:]))

    def _runtime(self, job: Job, message: CompressRequest, booking: _Booking) -> Runtime:
        settings = self._settings._replace(
            traceparents=(job.trace.get("traceparent", ""),), tracestate=job.trace.get("tracestate", "")
        )
        if message.HasField("settings"):
            settings = settings._replace(
                lossless=message.settings.lossless,
                disabled_kinds=frozenset(message.settings.disabled_kinds),
                max_view_chars=message.settings.max_view_chars or settings.max_view_chars,
            )
        stash = postgres.PostgresStash(self._tables, job.host, settings.stash_seconds, settings.stash_bytes)
        return Runtime(settings, log.warning, "compressor", stash, booking.record)


_worker: Worker


def start(settings: Settings) -> None:
    """Make this process a worker."""
    global _worker
    workers.detach()
    logs.configure("compressor")
    _worker = Worker(settings)
    workers.warm()


def serve(job: Job) -> Done:
    """See `Worker.serve`."""
    return _worker.serve(job)


def _from_json(body: bytes) -> tuple[wire.Request, CompressRequest]:
    require_size(len(body))
    return wire.decode_request(body), CompressRequest()
