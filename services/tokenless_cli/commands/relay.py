"""`tokenless relay`: publish this host's journal to the suite."""

import asyncio
import signal
from argparse import ArgumentParser, Namespace
from contextlib import closing
from pathlib import Path

from tokenless import settings
from tokenless.errors import StoreError, TokenlessError
from tokenless.suite import settings as suite_settings
from tokenless_cli.commands.stats import time_ns
from tokenless_cli.console import Console

_CONNECT_SECONDS = 5


def configure(parser: ArgumentParser) -> None:
    """Add the flags."""
    parser.add_argument("--once", action="store_true", help="publish what is waiting, then exit")
    parser.add_argument("--since", type=time_ns, metavar="TIME", help="first publish again all from this ISO 8601 time")


def run(args: Namespace, console: Console) -> None:
    """Relay until the journal is empty, or until a signal."""
    stats_db = settings.load(console.warn, console.env).stats_db
    if stats_db is None:
        raise StoreError("there is no usable data directory")
    try:
        from tokenless.suite import telemetry

        with telemetry.tracing("relay"):
            asyncio.run(_relay(args, console, stats_db))
    except ModuleNotFoundError as error:
        raise TokenlessError(f"{error}; the relay needs `pip install 'tokenless-suite[suite]'`") from None


async def _relay(args: Namespace, console: Console, stats_db: Path) -> None:
    from tokenless.events.relay import Relay
    from tokenless.suite import bus

    suite, stopping = suite_settings.load(console.env), asyncio.Event()
    url = suite.require("nats_url")
    client = await bus.connect(url, suite.nats_ca, console.warn, _CONNECT_SECONDS if args.once else None)
    async with client:
        with closing(Relay(client, bus.host_of(url), stats_db, console.warn)) as relay:
            if args.since is not None:
                console.write(f"Published {await relay.again(args.since)} events again.\n")
                console.stdout.flush()
            if args.once:
                console.write(f"Relayed {await relay.once(stopping)} events.\n")
                return
            for number in (signal.SIGTERM, signal.SIGINT):
                asyncio.get_running_loop().add_signal_handler(number, stopping.set)
            await relay.run(stopping)
