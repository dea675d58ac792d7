"""`tokenless run`."""

import argparse
import shlex

from tokenless.errors import InvalidInputError
from tokenless.protocol.operations import RUN_OPERATION
from tokenless_cli import common
from tokenless_cli.child import Child, die_of, not_started
from tokenless_cli.console import Console


def configure(parser: argparse.ArgumentParser) -> None:
    parser.usage = "%(prog)s [-h] -- COMMAND [ARGUMENT ...]"
    parser.add_argument("command", nargs=argparse.REMAINDER, metavar="COMMAND", help="a program; no shell reads it")


def run(args: argparse.Namespace, console: Console) -> int:
    argv = args.command[1:] if args.command[:1] == ["--"] else args.command
    if not argv:
        raise InvalidInputError("no command to run; use `tokenless run -- COMMAND`")
    try:
        child = Child(argv, console.env, (console.stdout, console.stderr))
    except OSError as error:
        return not_started(argv[0], error, console)
    status = child.wait()
    for held in child.held:
        try:
            if held.data and (view := _view(bytes(held.data), argv, status, args, console)):
                held.data = bytearray(view.encode())
        except Exception as error:  # noqa: BLE001 - the boundary that keeps the output and the status
            console.warn(f"passing the original through: {type(error).__name__}")
        held.release()
    child.leave()
    return die_of(-status) if status < 0 else status


def _view(output: bytes, argv: list[str], status: int, args: argparse.Namespace, console: Console) -> str | None:
    from tokenless.hosts.results import ToolCall
    from tokenless.hosts.shells import shown_of

    who = common.attribution(args, console)
    shown = shown_of(output.decode(errors="replace"), console.env, failed=status != 0)
    with common.open_runtime(args, console) as runtime:
        call = ToolCall(runtime, who, "", True, shlex.join(argv), status, operation=RUN_OPERATION)
        return call.view(output, shown)
