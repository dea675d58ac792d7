"""Reads the stream in batches. A batch is acknowledged only after its handler has made it durable."""

import asyncio
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import NamedTuple

from google.protobuf.message import DecodeError
from nats.aio.client import Client
from nats.aio.msg import Msg
from nats.js import JetStreamContext
from prometheus_client import Counter, Gauge

from tokenless.errors import StoreError
from tokenless.events import spans
from tokenless.events.envelope import decode
from tokenless.events.relay import pause
from tokenless.settings import Warn
from tokenless.suite import bus, telemetry
from tokenless.suite.outage import Outage
from tokenless.v1.events_pb2 import Event, EventBatch

_MESSAGES_PER_BATCH = 100
_FETCH_SECONDS = 0.25
_RETRY_SECONDS = 1.0

_LAG = Gauge("tokenless_consumer_lag", "Messages in the stream that are not yet acknowledged", ["consumer"])
_WAITING = Gauge("tokenless_consumer_waiting", "1 while a batch waits for the database or file", ["consumer"])
_CONSUMED = Counter("tokenless_consumed_events", "Events handled, duplicates included", ["consumer"])


class Unusable(NamedTuple):
    """Bytes from the stream that will never be a stored event."""

    body: bytes
    reason: str


Handler = Callable[[list[Event], list[Unusable]], None]
"""Runs in a thread. It must ignore what it has had before, and is called again after a `StoreError`."""


class _Batch(NamedTuple):
    messages: list[Msg]
    events: list[Event]
    unusable: list[Unusable]
    parents: dict[str, spans.Headers]


class Consumer:
    """Feeds `handle` from the durable consumer `name`, which `bus.set_up` makes."""

    def __init__(self, client: Client, name: str, handle: Handler, warn: Warn) -> None:
        self._client = client
        self._name = name
        self._handle = handle
        self._warn = warn
        self._held: list[Msg] = []
        self._lag, self._waiting, self._consumed = _LAG.labels(name), _WAITING.labels(name), _CONSUMED.labels(name)

    async def run(self, stopping: asyncio.Event) -> None:
        """Consume through any outage until `stopping` is set. What is in hand is finished if its store answers."""
        subscription = await self._client.jetstream().pull_subscribe_bind(self._name, bus.STREAM)
        chores = [asyncio.create_task(chore) for chore in (self._hold(), self._watch_lag())]
        batch = None
        try:
            while batch or not stopping.is_set():  # the next batch is decoded while the store works on this one
                batch, _ = await asyncio.gather(self._fetch(subscription, stopping), self._process(batch, stopping))
        finally:
            for chore in chores:
                chore.cancel()

    async def _fetch(self, subscription: JetStreamContext.PullSubscription, stopping: asyncio.Event) -> _Batch | None:
        if stopping.is_set():
            return None
        try:
            batch = _Batch(await subscription.fetch(_MESSAGES_PER_BATCH, _FETCH_SECONDS), [], [], {})
        except TimeoutError:
            return None  # the stream is empty
        except bus.FAILURES:  # the connection and `_watch_lag` report the cause
            await pause(stopping, _RETRY_SECONDS)
            return None
        self._held += batch.messages
        for message in batch.messages:
            events = _unpack(message.data, batch.unusable)
            batch.events.extend(events)
            if telemetry.exported():  # a relay that exports no spans sends no header
                contexts = [message.headers] if message.headers else map(spans.source, events)
                batch.parents.update({each["traceparent"]: each for each in contexts if "traceparent" in each})
            await asyncio.sleep(0)  # hands the interpreter's lock to the handler, which would wait 5 ms for it
        return batch

    async def _process(self, batch: _Batch | None, stopping: asyncio.Event) -> None:
        if batch is None:
            return
        with spans.processing(self._name, len(batch.messages), list(batch.parents.values())):
            done = await self._insist(batch.events, batch.unusable, stopping)
        self._held = self._held[len(batch.messages) :]
        with suppress(*bus.FAILURES):  # a lost ack is only a duplicate
            for message in batch.messages if done else ():
                await message.ack()

    async def _insist(self, events: list[Event], unusable: list[Unusable], stopping: asyncio.Event) -> bool:
        outage = Outage(self._warn)
        while True:
            try:
                await asyncio.to_thread(self._handle, events, unusable)
            except StoreError as error:
                outage.report(f"waiting: {error}")
                self._waiting.set(1)
                await pause(stopping, _RETRY_SECONDS)
                if stopping.is_set():
                    return False
            else:
                self._waiting.set(0)
                self._consumed.inc(len(events))
                return True

    async def _hold(self) -> None:
        """Keep the server from delivering the batches in hand again."""
        while True:
            await asyncio.sleep(bus.ACK_WAIT_SECONDS / 3)
            with suppress(*bus.FAILURES):
                for message in self._held if self._client.is_connected else ():
                    await message.in_progress()

    async def _watch_lag(self) -> None:
        outage = Outage(self._warn)
        while True:
            try:
                info = await self._client.jetstream().consumer_info(bus.STREAM, self._name)
                self._lag.set((info.num_pending or 0) + (info.num_ack_pending or 0))
                outage.end()
            except bus.FAILURES as error:
                outage.report(f"waiting: cannot reach the consumer {self._name} of {bus.STREAM}: {bus.cause(error)}")
                self._lag.set(float("nan"))
            await asyncio.sleep(1)


def _unpack(payload: bytes, unusable: list[Unusable]) -> list[Event]:
    try:
        bodies: Sequence[bytes] = EventBatch.FromString(payload).events
    except DecodeError:
        bodies = ()
    if not bodies:
        unusable.append(Unusable(payload, "it is not a batch of events"))
    events = []
    for body in bodies:
        try:
            events.append(decode(body))
        except ValueError as error:
            unusable.append(Unusable(body, str(error)))
    return events
