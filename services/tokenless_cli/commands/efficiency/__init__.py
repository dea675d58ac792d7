"""`tokenless efficiency`: what whole tasks cost. Each subcommand is a module with `configure` and `run`."""

from argparse import ArgumentParser, Namespace
from importlib import import_module
from keyword import iskeyword

from tokenless_cli.console import Console

SUBCOMMANDS = {
    "report": "compare variants by their cost per correctly completed task",
    "study": "run paired trials of an agent, and report on them",
    "judge": "record how a trial turned out",
    "import": "take efficiency-v1.jsonl logs and judgments into the ledger",
    "savings": "set what compression saved in measured tasks beside what they cost",
    "export": "write the measured tasks as efficiency-v1.jsonl",
}


def configure(parser: ArgumentParser) -> None:
    """Add the subcommands."""
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for name, summary in SUBCOMMANDS.items():
        module = import_module(f"{__name__}.{name}{'_' * iskeyword(name)}")
        command = commands.add_parser(name, help=summary, description=summary, allow_abbrev=False)
        module.configure(command)
        command.set_defaults(action=module.run)


def run(args: Namespace, console: Console) -> int | None:
    """Run the subcommand."""
    status: int | None = args.action(args, console)
    return status
