"""Reads the stream in batches. A batch is acknowledged only after its handler has made it durable."""

import asyncio
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import NamedTuple

from google.protobuf.message import DecodeError
from nats.aio.client import Client
from nats.aio.msg import Msg
from prometheus_client import Counter, Gauge

from tokenless.errors import StoreError
from tokenless.events import spans
from tokenless.events.envelope import decode
from tokenless.events.relay import pause
from tokenless.settings import Warn
from tokenless.suite import bus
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
        """Consume through any outage until `stopping` is set. The batch in hand is finished if its store answers."""
        subscription = await self._client.jetstream().pull_subscribe_bind(self._name, bus.STREAM)
        chores = [asyncio.create_task(chore) for chore in (self._hold(), self._watch_lag())]
        try:
            while not stopping.is_set():
                try:
                    self._held = await subscription.fetch(_MESSAGES_PER_BATCH, _FETCH_SECONDS)
                    if await self._process(self._held, stopping):
                        for message in self._held:
                            await message.ack()
                except TimeoutError:
                    pass  # the stream is empty
                except bus.FAILURES:  # the connection and `_watch_lag` report the cause; a lost ack is a duplicate
                    await pause(stopping, _RETRY_SECONDS)
                self._held = []
        finally:
            for chore in chores:
                chore.cancel()

    async def _process(self, messages: Sequence[Msg], stopping: asyncio.Event) -> bool:
        events: list[Event] = []
        unusable: list[Unusable] = []
        parents: dict[str, spans.Headers] = {}
        for message in messages:
            found = _unpack(message.data, unusable)
            events += found
            if spans.exported():  # a relay that exports no spans sends no header, and the caller is the parent
                contexts = [message.headers] if message.headers else map(spans.caller, found)
                parents |= {each["traceparent"]: each for each in contexts if "traceparent" in each}
        with spans.processing(self._name, len(messages), list(parents.values())):
            return await self._insist(events, unusable, stopping)

    async def _insist(self, events: list[Event], unusable: list[Unusable], stopping: asyncio.Event) -> bool:
        said = ""
        while True:
            try:
                await asyncio.to_thread(self._handle, events, unusable)
            except StoreError as error:
                if said != str(error):
                    self._warn(f"waiting: {error}")
                said = str(error)
                self._waiting.set(1)
                await pause(stopping, _RETRY_SECONDS)
                if stopping.is_set():
                    return False
            else:
                self._waiting.set(0)
                self._consumed.inc(len(events))
                return True

    async def _hold(self) -> None:
        """Keep the server from delivering the batch in hand again."""
        while True:
            await asyncio.sleep(bus.ACK_WAIT_SECONDS / 3)
            with suppress(*bus.FAILURES):
                for message in self._held if self._client.is_connected else ():
                    await message.in_progress()

    async def _watch_lag(self) -> None:
        known = True
        while True:
            try:
                info = await self._client.jetstream().consumer_info(bus.STREAM, self._name)
                self._lag.set((info.num_pending or 0) + (info.num_ack_pending or 0))
                known = True
            except bus.FAILURES as error:
                if known:
                    self._warn(f"waiting: cannot reach the consumer {self._name} of {bus.STREAM}: {bus.cause(error)}")
                self._lag.set(float("nan"))
                known = False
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
