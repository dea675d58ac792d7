"""`tokenless efficiency`: what whole tasks cost. Each subcommand is a module with `configure` and `run`."""

from argparse import ArgumentParser, Namespace
from importlib import import_module

from tokenless_cli.console import Console

SUBCOMMANDS = {
    "report": "compare variants by their cost per correctly completed task",
    "export": "write the measured tasks as efficiency-v1.jsonl",
}


def configure(parser: ArgumentParser) -> None:
    """Add the subcommands."""
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for name, summary in SUBCOMMANDS.items():
        module = import_module(f"{__name__}.{name}")
        command = commands.add_parser(name, help=summary, description=summary, allow_abbrev=False)
        module.configure(command)
        command.set_defaults(action=module.run)


def run(args: Namespace, console: Console) -> int | None:
    """Run the subcommand."""
    status: int | None = args.action(args, console)
    return status
