"""Publishes a journal to the stream. An event counts as relayed only once the stream has acknowledged it."""

import asyncio
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import groupby
from pathlib import Path

from nats.aio.client import Client
from nats.js.errors import APIError, NoStreamResponseError
from prometheus_client import Counter, Gauge

from tokenless.errors import TokenlessError
from tokenless.events import outbox, spans
from tokenless.events.outbox import Stored
from tokenless.settings import Warn
from tokenless.stats.sqlite import SqliteStore
from tokenless.suite import bus, telemetry
from tokenless.suite.outage import Outage
from tokenless.v1.events_pb2 import Event, EventBatch

_EVENTS_PER_PAGE = 2000
_BYTES_PER_MESSAGE = 32 * 1024
_POLL_SECONDS = 0.1
_RETRY_SECONDS = 1.0
_LOCK_SECONDS = 5.0

_DEPTH = Gauge("tokenless_outbox_depth", "Events in a journal that are still to be relayed", ["journal"])
_RELAYED = Counter("tokenless_relayed_events", "Events that the stream has acknowledged")


class Relay:
    """Publishes `stats_db` in the name of `host`. Two at once do no harm, since consumers drop duplicates."""

    def __init__(self, client: Client, host: str, stats_db: Path, warn: Warn) -> None:
        self._client = client
        self._subject = f"{bus.EVENTS}.{host}"
        self._store = SqliteStore(stats_db, warn, _LOCK_SECONDS, relayed=True)
        self._depth = _DEPTH.labels(stats_db.parent.name)
        self._warn = warn

    async def run(self, stopping: asyncio.Event) -> None:
        """Relay events as they come, through any outage, and once more after `stopping` is set."""
        outage, last = Outage(self._warn), False
        while not last:
            last = stopping.is_set()
            try:
                seconds = 0 if await self._next_page() else _POLL_SECONDS
                outage.end()
            except TokenlessError as error:
                outage.report(f"{error}; events wait in the journal")
                seconds = _RETRY_SECONDS
            await pause(stopping, seconds)

    async def once(self, stopping: asyncio.Event) -> int:
        """Relay until nothing is left or `stopping` is set, and return the number of events."""
        count = 0
        while not stopping.is_set():
            count += (published := await self._next_page())
            if published < _EVENTS_PER_PAGE:
                break
        return count

    async def again(self, since_ns: int) -> int:
        """Publish once more the relayed events that happened at or after `since_ns`, and return their number."""
        count = after = 0
        while page := await asyncio.to_thread(self._relayed, after):
            chosen = [each for each in page if Event.FromString(each.body).time_unix_nano >= since_ns]
            await self._publish(chosen)
            count, after = count + len(chosen), page[-1].seq
        return count

    def close(self) -> None:
        """Release the journal."""
        self._store.close()

    async def _next_page(self) -> int:
        if page := await asyncio.to_thread(self._waiting):
            await self._publish(page)
            await asyncio.to_thread(self._advance, page[-1])
        return len(page)

    def _waiting(self) -> list[Stored]:
        self._store.catch_up()
        with self._store.reading() as sql:
            self._depth.set(outbox.backlog(sql))
            return outbox.read(sql, outbox.position(sql), _EVENTS_PER_PAGE)

    def _relayed(self, after: int) -> list[Stored]:
        with self._store.reading() as sql:
            position = outbox.position(sql)
            return [each for each in outbox.read(sql, after, _EVENTS_PER_PAGE) if each.seq <= position]

    def _advance(self, last: Stored) -> None:
        with self._store.writing() as sql:
            outbox.advance(sql, last)
            self._depth.set(outbox.backlog(sql))

    async def _publish(self, page: Sequence[Stored]) -> None:
        if not self._client.is_connected:  # the client would keep a copy of every attempt
            raise TokenlessError("cannot publish: NATS is out of reach")
        sending = [self._send(parent, bodies) for parent, bodies in _messages([each.body for each in page])]
        for outcome in await asyncio.gather(*sending, return_exceptions=True):
            if isinstance(outcome, NoStreamResponseError):
                raise TokenlessError(f"cannot publish: no stream takes {self._subject} (see `tokenless service setup`)")
            if isinstance(outcome, APIError) and outcome.description == "maximum bytes exceeded":
                raise TokenlessError("cannot publish: the stream is full, so the recorder or the exporter has stalled")
            if isinstance(outcome, bus.FAILURES):
                raise TokenlessError(f"cannot publish: {bus.cause(outcome)}")
            if outcome:
                raise outcome
        _RELAYED.inc(len(page))

    async def _send(self, parent: spans.Headers, bodies: list[bytes]) -> None:
        payload = EventBatch(events=bodies).SerializeToString()
        with spans.publishing(self._subject, parent) as headers:
            await self._client.jetstream().publish(self._subject, payload, headers=headers if parent else None)


async def pause(stopping: asyncio.Event, seconds: float) -> None:
    """Sleep, but not past a signal to stop."""
    with suppress(TimeoutError):
        await asyncio.wait_for(stopping.wait(), seconds)


def _messages(bodies: list[bytes]) -> Iterator[tuple[spans.Headers, list[bytes]]]:
    """Events share a message, which costs far more than its bytes, unless they need publish spans in other traces."""
    traced = telemetry.exported()
    for parent, run in groupby(bodies, lambda body: spans.source(Event.FromString(body)) if traced else {}):
        message: list[bytes] = []
        size = 0
        for body in run:
            if message and size + len(body) > _BYTES_PER_MESSAGE:
                yield parent, message
                message, size = [], 0
            message.append(body)
            size += len(body)
        yield parent, message
