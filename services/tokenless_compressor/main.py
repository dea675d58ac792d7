"""`tokenless service compressor`."""

import asyncio
import time
from collections.abc import Callable, Mapping
from contextlib import closing
from functools import partial
from pathlib import Path

from nats.aio.msg import Msg

from tokenless.errors import InvalidInputError, StoreError, TokenlessError
from tokenless.events import replicas
from tokenless.events.relay import pause
from tokenless.settings import Settings, Switch
from tokenless.stash import postgres
from tokenless.suite import bus, http
from tokenless.suite.postgres import Postgres
from tokenless.v1.calls_pb2 import CompressResponse
from tokenless_compressor import app
from tokenless_compressor.lanes import Lanes
from tokenless_compressor.worker import Job
from tokenless_service import calls, web
from tokenless_service.relaying import relaying
from tokenless_service.shell import Service, log
from tokenless_service.waiting import once_postgres_answers

_SWEEP_SECONDS = 60


async def serve(service: Service) -> None:
    """Answer on NATS and HTTP, and relay the events of those calls."""
    bus.host_of(service.suite.require("nats_url"))
    if (volume := service.settings.data_dir) is None:
        raise InvalidInputError("the compressor needs a usable TOKENLESS_DATA_DIR for its journal")
    hosts = partial(web.read_hosts, service.suite.hosts_file) if service.suite.hosts_file else dict[str, str]
    hosts()
    with (
        closing(postgres.database(service.suite.require("postgres_url"))) as tables,
        replicas.claim(volume) as folder,
        closing(Lanes(_for_workers(service.settings, folder))) as lanes,
    ):
        await asyncio.gather(once_postgres_answers(tables.migrate), lanes.warm())
        async with relaying(service, folder):
            on_nats = calls.answering(service, bus.COMPRESS, partial(_answer, lanes, hosts), CompressResponse)
            await service.run(on_nats, _sweep(service, tables), app=app.create(lanes, hosts))


def _for_workers(settings: Settings, folder: Path) -> Settings:
    """The journal is only an outbox, and no call is passed on to another compressor."""
    suite = settings.suite._replace(compressor_url="")
    return settings._replace(stats_db=folder / "stats.db", stats=Switch(False), suite=suite)


async def _answer(lanes: Lanes, hosts: Callable[[], Mapping[str, str]], message: Msg) -> bytes:
    host, headers = message.subject.rpartition(".")[2], message.headers or {}
    # This caller will retrieve over HTTP, so a marker stashed under any other name could not be redeemed.
    if (digest := headers.get(http.DIGEST_HEADER)) and hosts().get(digest) != host:
        raise TokenlessError("the caller's token is not that of its NATS user")
    return await lanes.serve(Job(host, message.data, is_protobuf=True, trace=app.trace_headers(headers)))


async def _sweep(service: Service, tables: Postgres) -> None:
    while not service.stopping.is_set():
        try:
            await asyncio.to_thread(postgres.sweep, tables, int(time.time()))
        except StoreError as error:
            log.warning("expired text is not yet deleted: %s", error)
        await pause(service.stopping, _SWEEP_SECONDS)
