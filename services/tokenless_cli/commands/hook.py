"""`tokenless hook`."""

import argparse
import json
from importlib import import_module

from tokenless_cli import common
from tokenless_cli.console import Console

HOSTS = ("claude-code", "opencode")


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("host", choices=HOSTS, metavar="HOST", help=" or ".join(HOSTS))


def run(args: argparse.Namespace, console: Console) -> None:
    """The boundary around a hook: whatever goes wrong, the host is told to change nothing."""
    reply = {}
    try:
        host = import_module(f"tokenless.hosts.{args.host.replace('-', '_')}")
        event = json.loads(common.read_input(None, console))
        with common.open_runtime(args, console) as runtime:
            reply = host.answer(runtime, event, console.env)
    except Exception as error:  # noqa: BLE001
        console.warn(
            f"the result stays as it is, since the event could not be handled: {type(error).__name__}: {error}"
        )
    console.write(json.dumps(reply) + "\n")
