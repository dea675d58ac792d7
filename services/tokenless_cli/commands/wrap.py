"""`tokenless wrap`."""

import argparse
import logging
import re
import signal
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from tokenless import settings
from tokenless.efficiency import tasks
from tokenless.efficiency.meter import new_task_id
from tokenless.errors import InvalidInputError, StoreError
from tokenless.events.envelope import safe_id
from tokenless.stats.local import LocalStats
from tokenless_cli import child
from tokenless_cli.console import Console
from tokenless_gateway import agents, flags, routes, transport
from tokenless_gateway.calls import Calls

_INTERRUPTED = (-signal.SIGINT, -signal.SIGTERM, -signal.SIGHUP, 128 + signal.SIGINT, 128 + signal.SIGTERM)


def configure(parser: argparse.ArgumentParser) -> None:
    parser.usage = "%(prog)s [OPTION ...] -- COMMAND [ARGUMENT ...]"
    parser.add_argument("--task-id", type=_task_id, metavar="ID", help="the task to book this to (default: a new one)")
    flags.add(parser)
    parser.add_argument("command", nargs=argparse.REMAINDER, metavar="COMMAND", help="an agent; no shell reads it")


def run(args: argparse.Namespace, console: Console) -> int:
    argv = args.command[1:] if args.command[:1] == ["--"] else args.command
    if not argv:
        raise InvalidInputError("no agent to run; use `tokenless wrap -- COMMAND`")
    task_id, chosen = args.task_id or new_task_id(), settings.load(console.warn, console.env)
    with (
        _warnings_afterwards(console),
        TemporaryDirectory(prefix="tokenless-") as scratch,
        transport.listen("127.0.0.1", 0) as listener,
    ):
        base = f"{transport.url_of(listener)}{routes.TASK_PREFIX}{task_id}"
        given = routes.upstreams(args.upstream)
        launch = agents.prepare(argv, console.env, base, Path(scratch), given)
        upstreams = launch.routed(given)
        args.measure_efficiency, args.shell_retrieval = True, args.shell_retrieval or launch.shell_retrieval
        with closing(Calls(chosen, flags.plan(args))) as calls:
            try:
                agent = child.Child(launch.argv, launch.env | {"TOKENLESS_TASK_ID": task_id})
            except OSError as error:
                return child.not_started(argv[0], error, console)
            with transport.in_background(listener, upstreams, calls):
                status = agent.wait()
            if calls.meter:
                calls.meter.finish(task_id, "fail" if status else "pass", cancelled=status in _INTERRUPTED)
    console.warn(f"task {task_id} cost {_cost(task_id, chosen, console)}")
    return child.die_of(-status) if status < 0 else status


def _task_id(text: str) -> str:
    if not re.fullmatch(routes.TASK_ID, text, re.ASCII):
        raise argparse.ArgumentTypeError("it must be a letter or digit, then up to 127 of those or of `_.:-`")
    return text


def _cost(task_id: str, chosen: settings.Settings, console: Console) -> str:
    try:
        with closing(LocalStats(chosen, console.warn)) as stats, stats.reading() as sql:
            task = tasks.read(sql, safe_id(task_id))
    except StoreError as error:
        return f"unknown ({error})"
    return str(task.cost) if task.parts else "unknown (no model request came through the gateway)"


@contextmanager
def _warnings_afterwards(console: Console) -> Iterator[None]:
    """The terminal is the agent's while it runs."""
    kept: dict[str, None] = {}

    class Keeper(logging.Handler):
        def emit(self, record: logging.LogRecord) -> None:
            kept[record.getMessage()] = None

    logging.root.addHandler(keeper := Keeper(logging.WARNING))
    try:
        yield
    finally:
        logging.root.removeHandler(keeper)
        for message in kept:
            console.warn(message)
