"""Request and reply on NATS."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress

from google.protobuf.message import Message
from nats.aio.client import Client
from nats.aio.msg import Msg

from tokenless.errors import StoreError, TokenlessError
from tokenless.suite import bus, failures
from tokenless.v1.calls_pb2 import Failure
from tokenless_service.requests import observe
from tokenless_service.shell import Service, log

_MAX_IN_HAND = 512

Answer = Callable[[Msg], Awaitable[bytes]]


async def answering(service: Service, subject: str, answer: Answer, response: Callable[..., Message]) -> None:
    """Share the requests on `subject.*` with the other replicas until the service stops, then finish those in hand.

    A failure is sent as `response(failure=...)`.
    """
    service.checks["nats"] = lambda: False
    client = await service.unless_stopped(bus.connect(service.suite.nats_url, service.suite.nats_ca, log.warning))
    if client is None:
        return
    in_hand: set[asyncio.Task[None]] = set()

    async def busy(_: Msg) -> bytes:
        raise StoreError(f"the {service.name} is busy with {_MAX_IN_HAND} requests")

    async def take(message: Msg) -> None:  # a subscription's callbacks run one at a time, so none may wait
        task = asyncio.create_task(_reply(client, message, answer if len(in_hand) < _MAX_IN_HAND else busy, response))
        in_hand.add(task)
        task.add_done_callback(in_hand.discard)

    try:
        subscription = await client.subscribe(f"{subject}.*", service.name, take)
        service.checks["nats"] = lambda: client.is_connected
        await service.stopping.wait()
        with suppress(*bus.FAILURES):
            await asyncio.wait_for(subscription.drain(), 2)  # type: ignore[no-untyped-call]
        await asyncio.gather(*in_hand)
    finally:
        with suppress(*bus.FAILURES):
            await client.close()


async def _reply(client: Client, message: Msg, answer: Answer, response: Callable[..., Message]) -> None:
    """The boundary around one request."""
    # A caller chooses the reply subject. Any but an inbox would let it publish with this service's permissions.
    if not message.reply.startswith("_INBOX"):
        return
    with observe("nats") as call:
        try:
            reply = await answer(message)
            if len(reply) > client.max_payload:
                raise failures.TooLargeError(f"the reply is {len(reply)} bytes, more than NATS carries; use HTTP")
        except Exception as error:  # noqa: BLE001
            if not isinstance(error, TokenlessError):
                log.exception("a request failed")
            call.status, kind, detail = failures.describe(error)
            reply = response(failure=Failure(kind=kind, detail=detail)).SerializeToString()
    try:
        await client.publish(message.reply, reply)  # `Msg.respond` would add the request's headers to the size
    except bus.FAILURES as error:
        log.warning("a reply was not sent: %s", bus.cause(error))
