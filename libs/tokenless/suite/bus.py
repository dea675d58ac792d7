"""NATS: the connection, the subjects, and the stream that carries events."""

import asyncio
import logging
import re
import ssl
from collections.abc import Sequence
from urllib.parse import SplitResult, unquote, urlsplit

from nats.aio.client import Client
from nats.errors import Error as NatsError
from nats.js import api
from nats.js.errors import NotFoundError

from tokenless.errors import InvalidInputError, TokenlessError
from tokenless.settings import Warn

EVENTS = "tokenless.v1.events"
"""Followed by the publishing host, so that permissions can hold each host to its own name."""
COMPRESS = "tokenless.v1.compress"
"""Followed by the calling host."""
REPORT = "tokenless.v1.report"
"""Followed by the query."""

STREAM = "TOKENLESS_EVENTS"
CONSUMERS = ("recorder", "exporter")
ACK_WAIT_SECONDS = 5
ANONYMOUS = "anonymous"

_MAX_BYTES = 2**30

FAILURES = (NatsError, OSError)
"""What a call on the bus may raise, timeouts included."""

# nats-py starts TLS behind the back of asyncio's stream, which then complains at a clean close, on an agent's stderr.
logging.getLogger("asyncio").addFilter(lambda record: "eof_received() has no effect" not in str(record.msg))


def host_of(url: str) -> str:
    """The identity that `url` connects under: its user name."""
    first = _servers(url)[0]
    host = unquote(first.username) if first.username and first.password is not None else ANONYMOUS
    if not re.fullmatch(r"[\w-]+", host, re.ASCII):
        raise InvalidInputError("the user name in TOKENLESS_NATS_URL may hold only letters, digits, '_' and '-'")
    return host


async def connect(url: str, ca: str | None, warn: Warn, wait_seconds: float | None = None) -> Client:
    """A connection that outlives any outage. `url` may list a cluster's servers; the first has the credentials.

    With `ca`, TLS is required. The first connection is tried for `wait_seconds`, or else for ever.
    """
    servers, client, causes = _servers(url), Client(), ["no answer"]
    user, password = (part and unquote(part) for part in (servers[0].username, servers[0].password))

    async def report(error: Exception) -> None:  # a denied publish is explained here and nowhere else
        if isinstance(error, BrokenPipeError | ConnectionResetError) and causes[0] != "no answer":
            return  # the server hung up after saying why
        if causes[0] != cause(error):
            causes[0] = cause(error)
            warn(f"NATS: {causes[0]}")

    async def reconnected() -> None:
        causes[0] = "no answer"

    try:
        async with asyncio.timeout(wait_seconds):
            await client.connect(
                [f"{'tls' if ca else server.scheme}://{server.netloc.rpartition('@')[2]}" for server in servers],
                user=None if password is None else user,
                password=password,
                token=user if password is None else None,
                tls=_trusting(ca) if ca else None,
                inbox_prefix=f"_INBOX_{host_of(url)}",
                error_cb=report,
                reconnected_cb=reconnected,
                max_reconnect_attempts=-1,
                reconnect_time_wait=1,
                ping_interval=5,  # by default a cut network is noticed after minutes
            )
    except FAILURES as error:
        raise TokenlessError(f"cannot connect to NATS at {servers[0].hostname}: {causes[0]}") from error
    return client


async def set_up(client: Client, max_bytes: int | None = None, replicas: int = 1) -> None:
    """Make the stream and its consumers where they are missing. Of those that exist, only `max_bytes` is changed."""
    jetstream, closed = client.jetstream(), [f"{EVENTS}-closed"]
    try:
        config = (await jetstream.stream_info(STREAM)).config
    except NotFoundError:
        # A message leaves once every consumer has acknowledged it, so one that came before them would be lost.
        config = api.StreamConfig(
            name=STREAM,
            subjects=closed,
            retention=api.RetentionPolicy.INTEREST,
            storage=api.StorageType.FILE,
            max_bytes=max_bytes or _MAX_BYTES,
            discard=api.DiscardPolicy.NEW,  # when it is full, events wait in the journals
            num_replicas=replicas,
        )
        await jetstream.add_stream(config)
    for name in CONSUMERS:
        try:
            await jetstream.consumer_info(STREAM, name)
        except NotFoundError:
            await jetstream.add_consumer(STREAM, durable_name=name, ack_wait=ACK_WAIT_SECONDS, max_ack_pending=10_000)
    if config.subjects == closed:
        await jetstream.update_stream(config, subjects=[f"{EVENTS}.*"])
    if max_bytes and max_bytes != config.max_bytes:
        await _resize(client, max_bytes)


async def _resize(client: Client, max_bytes: int) -> None:
    stream = await client.jetstream().stream_info(STREAM)
    # Whatever the discard policy, the server would drop the oldest events to fit a lower limit.
    raised = 0 < (stream.config.max_bytes or 0) < max_bytes
    if not raised and stream.state.bytes > max_bytes / 2:  # half, since more may arrive meanwhile
        raise TokenlessError(f"{STREAM} holds {stream.state.bytes} bytes; let it drain before lowering its limit")
    await client.jetstream().update_stream(stream.config, max_bytes=max_bytes)


def cause(error: Exception) -> str:
    """Why a call on the bus failed. A timeout has no message of its own."""
    return str(error).removeprefix("nats: ") or type(error).__name__


def _servers(url: str) -> Sequence[SplitResult]:
    try:
        servers = [urlsplit(part if "://" in part else f"nats://{part}") for part in map(str.strip, url.split(","))]
        if all(server.scheme in ("nats", "tls") and server.hostname and server.port != 0 for server in servers):
            return servers
    except ValueError:
        pass  # its message may quote the password
    raise InvalidInputError("TOKENLESS_NATS_URL must look like nats://user:password@host:4222, or tls://...")


def _trusting(ca: str) -> ssl.SSLContext:
    try:
        return ssl.create_default_context(cafile=ca)
    except OSError as error:
        raise InvalidInputError(f"cannot use the certificates in {ca}: {error.strerror}") from error
