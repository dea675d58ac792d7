import asyncio
import uuid

import nats
import psycopg
import pytest

from support import servers


@pytest.fixture(scope="session")
def nats_server():
    with servers.nats_server() as url:
        yield url


@pytest.fixture(scope="session")
def postgres_server():
    with servers.postgres_server() as url:
        yield url


@pytest.fixture
def nats_url(nats_server):
    """A JetStream server with no streams."""

    async def empty():
        async with await nats.connect(nats_server) as connection:
            jetstream = connection.jetstream()
            for stream in await jetstream.streams_info():
                await jetstream.delete_stream(stream.config.name)

    asyncio.run(empty())
    return nats_server


@pytest.fixture
def postgres_url(postgres_server):
    """An empty database, as its superuser."""
    name = f"test_{uuid.uuid4().hex}"
    with psycopg.connect(postgres_server, autocommit=True) as admin:
        admin.execute(f"CREATE DATABASE {name}")
        yield f"{postgres_server.rpartition('/')[0]}/{name}"
        admin.execute(f"DROP DATABASE {name} WITH (FORCE)")
