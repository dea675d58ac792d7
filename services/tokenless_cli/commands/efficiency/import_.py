"""`tokenless efficiency import`: take `efficiency-v1.jsonl` logs, and their judgments, into the ledger."""

from argparse import ArgumentParser, Namespace
from contextlib import closing

from tokenless import settings
from tokenless.efficiency import importing, trials
from tokenless.errors import InvalidInputError
from tokenless.stats.local import LocalStats
from tokenless_cli.console import Console


def configure(parser: ArgumentParser) -> None:
    """Add the flags."""
    flag = parser.add_argument
    flag("logs", nargs="*", metavar="FILE", help="an efficiency-v1.jsonl")
    flag("--judgments", metavar="FILE", help="record this file's trials too")
    flag("--study", default="", metavar="NAME", help="the study to record them under")


def run(args: Namespace, console: Console) -> None:
    """Import everything, or nothing."""
    if not (args.logs or args.judgments):
        raise InvalidInputError("give a log to import, or --judgments")
    given = trials.load(console.cwd / args.judgments) if args.judgments else []
    logged = importing.read((console.cwd / name for name in args.logs), given)
    with closing(LocalStats(settings.load(console.warn, console.env), console.warn)) as stats:
        with stats.reading() as sql:
            new, measured_here = importing.arrivals(sql, logged)
            judged = importing.judgments(sql, given, args.study, new) if given else []
        stats.append(new + judged)
    for task_id in measured_here:
        console.warn(f"left out the task {task_id!r}, which this ledger measured itself")
    console.tell(f"Imported {len(new)} new records of {sum(map(len, logged.values()))}, and {len(judged)} judgments")
