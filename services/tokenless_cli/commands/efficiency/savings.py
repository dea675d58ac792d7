"""`tokenless efficiency savings`: what compression saved in measured tasks, beside what they sent and cost."""

from argparse import ArgumentParser, Namespace
from contextlib import closing

from tokenless import settings
from tokenless.efficiency import savings
from tokenless.stats.local import LocalStats
from tokenless.stats.render import as_json, escape
from tokenless_cli.console import Console


def configure(parser: ArgumentParser) -> None:
    """Add the flags."""
    choose = parser.add_mutually_exclusive_group(required=True).add_argument
    choose("--task", metavar="ID", help="this task")
    choose("--session", metavar="ID", help="the tasks of this session")
    choose("--trace", metavar="ID", help="the tasks of this trace")
    parser.add_argument("--json", action="store_true", help="print JSON")
    parser.add_argument("--local", action="store_true", help="ignore TOKENLESS_REPORT_URL, and read this host's ledger")


def run(args: Namespace, console: Console) -> None:
    """Print the figures."""
    chosen = settings.load(console.warn, console.env)
    asked = {"task": args.task, "session": args.session, "trace": args.trace}
    if chosen.suite.report_url and not args.local:
        from tokenless.suite.report import ask_savings

        report = ask_savings(chosen.suite, asked)
    else:
        with closing(LocalStats(chosen, console.warn)) as stats, stats.reading() as sql:
            report = savings.joined(sql, **asked)
    console.write(as_json(report) if args.json else escape(savings.text(report)))
