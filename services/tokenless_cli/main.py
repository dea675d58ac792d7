"""The commands. Only the one that was asked for is imported, since an agent waits for every start."""

import argparse
import gc
import io
import os
import sys
from collections.abc import Sequence
from importlib import import_module

from tokenless import __version__
from tokenless.errors import InvalidInputError, TokenlessError
from tokenless_cli.console import Console

COMMANDS = {
    "filter": "print the best view of any text",
    "run": "run a command, and print the best view of its output",
    "retrieve": "print a stashed original, or a part of it",
    "stats": "report the savings, and control their recording",
    "dashboard": "open the savings, tasks and studies in a browser",
    "efficiency": "measure and compare the cost per correctly completed task",
    "replay": "estimate the saving on Claude Code and Codex transcripts",
    "install": "set up an agent host",
    "uninstall": "take our entries out of an agent host's settings",
    "doctor": "test each link between an agent host and its records",
    "hook": "answer one event of an agent host",
    "mcp": "serve the retrieve tool over MCP, and compress other MCP servers",
    "gateway": "relay model requests, compressing tool results and measuring tasks",
    "wrap": "run an agent behind a gateway as one task, and print its cost",
    "compress": "answer one Protocol v2 request",
    "compress-response": "shrink a JSON response, keeping it JSON",
    "compress-schema": "shrink tool schemas, keeping them valid",
    "compress-toon": "encode JSON as TOON",
    "decompress-toon": "decode TOON to JSON",
    "serve": "stay resident, so that calls start faster, and serve the reports",
    "service": "run one of the suite's services",
    "relay": "publish this host's events to the suite",
    "env-check": "answer Tokenless's tool-readiness hook, which checks nothing",
}


def build_parser(
    wanted: Sequence[str], kind: type[argparse.ArgumentParser] = argparse.ArgumentParser
) -> argparse.ArgumentParser:
    """The parser, with the flags of the `wanted` commands."""
    parser = kind(prog="tokenless", description="Cut what LLM agents pay for tool output.")
    parser.add_argument("-V", "--version", action="version", version=f"tokenless {__version__}")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    # Only the top-level help and its errors need every command, and listing them takes 2 ms.
    listed = {name: summary for name, summary in COMMANDS.items() if name in wanted} or COMMANDS
    for name, summary in listed.items():
        command = commands.add_parser(name, help=summary, description=summary, allow_abbrev=False)
        if name in wanted:
            module = import_module(f"tokenless_cli.commands.{name.replace('-', '_')}")
            module.configure(command)
            command.set_defaults(run=module.run)
    return parser


def run(argv: Sequence[str], console: Console) -> int:
    """Parse and perform one command."""
    try:
        args = build_parser(argv[:1]).parse_args(argv)
    except SystemExit as stop:
        if stop.code == 2 and argv and argv[0] == "hook":  # a host takes 2 as an order to block
            return 1
        raise
    return perform(args, console)


def perform(args: argparse.Namespace, console: Console) -> int:
    """Run one command and return its exit status: 2 if the request is at fault, 1 for any other failure."""
    try:
        return args.run(args, console) or 0
    except TokenlessError as error:
        console.tell(f"Error: {error}")
        return 2 if isinstance(error, InvalidInputError) else 1


def run_here(argv: Sequence[str], offered_as: str | None = None, taken: bytes | None = None) -> int:
    """Run a command in this process. If the resident process had it first, give its id and what was read of stdin."""
    stdin = sys.stdin.buffer if taken is None else io.BytesIO(taken)
    console = Console(stdin, sys.stdout.buffer, sys.stderr.buffer, os.environ)
    if offered_as:
        from tokenless.events.envelope import Origin

        console = console._replace(origin=Origin(offered_as, os.getpid()))
    status = run(argv, console)
    sys.stdout.flush()
    gc.freeze()  # spares the interpreter a search for cycles on its way out
    return status
