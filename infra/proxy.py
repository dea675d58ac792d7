"""The stack's HTTP ports. Replicas cannot share a published port, so this hands each connection to one of them."""

import asyncio
import os
import random
import signal
import socket
import ssl
from contextlib import closing, suppress
from functools import partial

Service = tuple[str, int]

SERVICES = {8000: ("compressor", 8080), 8001: ("report", 8080), 8002: ("gateway", 8084)}
DRAIN_SECONDS = 25


async def connect(service: Service) -> tuple[asyncio.StreamReader, asyncio.StreamWriter]:
    """A connection to any replica that accepts one."""
    replicas = await asyncio.get_running_loop().getaddrinfo(*service, type=socket.SOCK_STREAM)
    for *_, address in random.sample(replicas, len(replicas)):
        with suppress(OSError):
            return await asyncio.wait_for(asyncio.open_connection(str(address[0]), service[1]), 1)
    raise ConnectionError(service)


async def copy(source: asyncio.StreamReader, sink: asyncio.StreamWriter) -> None:
    """Pass bytes on until either side ends."""
    with closing(sink), suppress(OSError):
        while chunk := await source.read(2**16):
            sink.write(chunk)
            await sink.drain()


async def forward(service: Service, from_client: asyncio.StreamReader, to_client: asyncio.StreamWriter) -> None:
    """Join a client to a replica, or hang up if there is none."""
    with closing(to_client), suppress(OSError):
        from_replica, to_replica = await connect(service)
        await asyncio.gather(copy(from_client, to_replica), copy(from_replica, to_client))


async def main() -> None:
    """Serve until SIGTERM, then let open connections finish."""
    tls = None
    if os.environ.get("TLS"):
        tls = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
        tls.load_cert_chain("/tls/cert.pem", "/tls/key.pem")
    stopping = asyncio.Event()
    asyncio.get_running_loop().add_signal_handler(signal.SIGTERM, stopping.set)
    servers = [await asyncio.start_server(partial(forward, to), port=at, ssl=tls) for at, to in SERVICES.items()]
    await stopping.wait()
    for server in servers:
        server.close()
    if connections := asyncio.all_tasks() - {asyncio.current_task()}:
        await asyncio.wait(connections, timeout=DRAIN_SECONDS)


if __name__ == "__main__":
    asyncio.run(main())
