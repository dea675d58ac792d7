"""The resident process's slow work: reports, the relay and expiry. In a process of its own, it holds up no call."""

import asyncio
import os
import signal
import socket
import traceback
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from tokenless.errors import StoreError, TokenlessError
from tokenless.settings import Settings, Warn
from tokenless.stash.sqlite import SqliteStash
from tokenless_cli.console import Console

_EXPIRY_SECONDS = 600
_DRAIN_SECONDS = 20
_LAST_CONNECT_SECONDS = 2


@contextmanager
def running(settings: Settings, listener: socket.socket, token: str, console: Console) -> Iterator[None]:
    """Run the companion during the block. It drains and exits once its pipe closes, so also if we are killed."""
    lifeline, held = os.pipe()
    if not (pid := os.fork()):
        try:
            os.close(held)
            os.setsid()  # Ctrl-C goes to the whole group, and the last calls' events are still to come
            signal.signal(signal.SIGTERM, signal.SIG_IGN)  # as a service manager sends it to every process
            asyncio.run(_work(settings, listener, token, lifeline, console.warn))
        except Exception:  # noqa: BLE001 - the boundary of this process
            traceback.print_exc()
        finally:
            os._exit(0)
    os.close(lifeline)
    try:
        yield
    finally:
        os.close(held)
        os.waitpid(pid, 0)


async def _work(settings: Settings, listener: socket.socket, token: str, lifeline: int, warn: Warn) -> None:
    stopped = asyncio.create_task(asyncio.to_thread(os.read, lifeline, 1))
    expiring = asyncio.create_task(_expire(settings, warn))
    relaying = asyncio.create_task(_relay(settings, stopped, warn))
    await _report(settings, listener, token, stopped, warn)
    expiring.cancel()
    await relaying


async def _report(
    settings: Settings, listener: socket.socket, token: str, stopped: asyncio.Task[bytes], warn: Warn
) -> None:
    import uvicorn

    from tokenless.stats.local import LocalStats
    from tokenless_report import app
    from tokenless_service import web

    with closing(LocalStats(settings, warn)) as stats:
        reports = app.create(stats, token, settings.suite)
        config = uvicorn.Config(reports, log_config=None, lifespan="off", timeout_graceful_shutdown=1)
        server = web.Server(config)
        stopped.add_done_callback(lambda _: setattr(server, "should_exit", True))
        await server.serve([listener])


async def _expire(settings: Settings, warn: Warn) -> None:
    """A call deletes expired texts too, but there may be no call for weeks."""
    while settings.stash_db:
        with closing(SqliteStash(settings.stash_db, settings.stash_seconds, settings.stash_bytes)) as stash:
            try:
                await asyncio.to_thread(stash.expire)
            except StoreError as error:
                warn(f"expired texts are not deleted yet: {error}")
        await asyncio.sleep(_EXPIRY_SECONDS)


async def _relay(settings: Settings, stopped: asyncio.Task[bytes], warn: Warn) -> None:
    if not (settings.relayed and settings.stats_db):
        return
    try:
        from tokenless.suite import telemetry

        with telemetry.tracing("relay"):
            await _relay_until(stopped, settings, settings.stats_db, warn)
    except ModuleNotFoundError as error:
        warn(f"{error}; the relay needs `pip install 'tokenless-suite[suite]'`")
    except TokenlessError as error:
        warn(f"{error}; events wait in the journal")


async def _relay_until(stopped: asyncio.Task[bytes], settings: Settings, stats_db: Path, warn: Warn) -> None:
    from tokenless.events.relay import Relay
    from tokenless.suite import bus

    url, stopping = settings.suite.nats_url, asyncio.Event()
    stopped.add_done_callback(lambda _: stopping.set())
    connecting = asyncio.create_task(bus.connect(url, settings.suite.nats_ca, warn))
    await asyncio.wait([connecting, stopped], return_when=asyncio.FIRST_COMPLETED)
    if not (await asyncio.wait([connecting], timeout=_LAST_CONNECT_SECONDS))[0]:
        raise TokenlessError("NATS is out of reach")
    async with connecting.result() as client:
        with closing(Relay(client, bus.host_of(url), stats_db, warn)) as relay:
            await relay.run(stopping)
            with suppress(TimeoutError):
                await asyncio.wait_for(relay.once(asyncio.Event()), _DRAIN_SECONDS)
