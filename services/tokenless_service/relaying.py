"""Publishes the events of a service that journals them."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, closing, suppress
from pathlib import Path

from tokenless.events import replicas
from tokenless.events.relay import Relay
from tokenless.suite import bus
from tokenless_service.shell import Service, log

_LAST_RELAY_SECONDS = 3


@asynccontextmanager
async def relaying(service: Service, folder: Path) -> AsyncIterator[None]:
    """Relay for the whole block and a moment more, so that the events of the last requests go out too."""
    drained, url = asyncio.Event(), service.suite.nats_url

    async def relay() -> None:
        async with await bus.connect(url, service.suite.nats_ca, log.warning) as client:
            with closing(Relay(client, bus.host_of(url), folder / "stats.db", log.warning)) as own:
                adopted = replicas.adopt(client, bus.host_of(url), folder.parent, log.warning, service.stopping)
                await asyncio.gather(own.run(drained), adopted)

    task = asyncio.create_task(relay())
    task.add_done_callback(lambda _: service.stopping.set())
    try:
        yield
    finally:
        drained.set()
        with suppress(*bus.FAILURES):  # what is left waits in the journal
            await asyncio.wait_for(task, _LAST_RELAY_SECONDS)
