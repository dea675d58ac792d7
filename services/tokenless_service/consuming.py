"""The life of a service that consumes the stream."""

from tokenless.events.consumer import Consumer, Handler
from tokenless.suite import bus
from tokenless_service.shell import Service, log


async def consume(service: Service, handle: Handler) -> None:
    """Feed `handle` from the durable consumer that has the service's name, until a signal comes."""
    async with await bus.connect(service.suite.require("nats_url"), service.suite.nats_ca, log.warning) as client:
        service.checks["nats"] = lambda: client.is_connected
        await service.run(Consumer(client, service.name, handle, log.warning).run(service.stopping))
