"""`tokenless gateway`."""

import argparse
import asyncio
import signal
from contextlib import closing

from tokenless import settings
from tokenless_cli.console import Console
from tokenless_gateway import flags, transport
from tokenless_gateway.calls import Calls
from tokenless_service import logs


def configure(parser: argparse.ArgumentParser) -> None:
    flags.add_port(parser)
    parser.add_argument("--bind", default="127.0.0.1", metavar="ADDRESS", help="where to listen (default: %(default)s)")
    flags.add(parser)


def run(args: argparse.Namespace, console: Console) -> None:
    logs.configure("gateway")
    asyncio.run(_serve(args, console))


async def _serve(args: argparse.Namespace, console: Console) -> None:
    upstreams, plan = flags.upstreams(args), flags.plan(args)
    stopping = asyncio.Event()
    for number in (signal.SIGTERM, signal.SIGINT):
        asyncio.get_running_loop().add_signal_handler(number, stopping.set)
    chosen = settings.load(transport.log.warning, console.env)
    with (
        transport.listen(args.bind, args.port) as listener,
        closing(Calls(plan.settings_at(listener.getsockname()[0], chosen), plan)) as calls,
    ):
        async with transport.serving(listener, upstreams, calls):
            console.write(f"{transport.url_of(listener)}\n")
            console.stdout.flush()
            await stopping.wait()
