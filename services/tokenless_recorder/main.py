"""The stats-recorder: from the stream into Postgres."""

import asyncio
from contextlib import closing
from functools import partial

from prometheus_client import Gauge

from tokenless.events.consumer import Unusable
from tokenless.stats.postgres import PostgresStore
from tokenless.suite.postgres import RejectedError
from tokenless.v1.events_pb2 import Event
from tokenless_service.consuming import consume
from tokenless_service.shell import Service, log
from tokenless_service.waiting import once_postgres_answers

_PARKED = Gauge("tokenless_parked_events", "Rows of the table `parked`: what could not be decoded or stored")


async def serve(service: Service) -> None:
    """Record until a signal comes."""
    with closing(PostgresStore(service.suite.require("postgres_url"))) as store:
        await once_postgres_answers(store.migrate)
        _PARKED.set(await asyncio.to_thread(store.park, []))
        await consume(service, partial(record, store))


async def rebuild(service: Service) -> None:
    """Make the projections again. Reports read the old ones until the new ones are complete."""
    with closing(PostgresStore(service.suite.require("postgres_url"))) as store:
        await asyncio.to_thread(store.migrate)
        log.info("rebuilt", extra={"events": await asyncio.to_thread(store.rebuild)})


def record(store: PostgresStore, events: list[Event], unusable: list[Unusable]) -> None:
    """Store a batch, and park what cannot be stored."""
    if parked := unusable + _append(store, events):
        _PARKED.set(store.park(parked))
        log.warning("parked", extra={"events": len(parked), "reason": parked[0].reason})


def _append(store: PostgresStore, events: list[Event]) -> list[Unusable]:
    """One transaction, unless Postgres rejects a value: halving then finds the events at fault."""
    try:
        store.append(events)
    except RejectedError as error:
        if half := len(events) // 2:
            return _append(store, events[:half]) + _append(store, events[half:])
        return [Unusable(events[0].SerializeToString(), str(error))]
    return []
