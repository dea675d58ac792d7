"""`tokenless efficiency report`: did the cost per correctly completed task go down?"""

from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from contextlib import closing

import msgspec

from tokenless import settings
from tokenless.efficiency import report, report_text, trials, verdicts
from tokenless.efficiency.records import Json
from tokenless.errors import InvalidInputError
from tokenless.stats.local import LocalStats
from tokenless.stats.render import escape
from tokenless_cli.console import Console


def configure(parser: ArgumentParser) -> None:
    """Add the flags."""
    flag, plan = parser.add_argument, verdicts.DEFAULT
    flag("--measurements", nargs="+", action="extend", metavar="FILE", help="read these logs instead of the ledger")
    choose = parser.add_mutually_exclusive_group().add_argument
    choose("--judgments", metavar="FILE", help="read the trials from this file instead of the ledger")
    choose("--study", default="", metavar="NAME", help="the ledger's trials that were judged under this name")
    flag("--format", choices=("json", "text"), default="json", help="(default: json)")
    flag(
        "--margin", type=float, default=plan.margin, help="the fall in success rate to rule out (default: %(default)s)"
    )
    flag("--seed", type=int, default=plan.seed, help="of the resampling (default: %(default)s)")
    flag("--no-statistics", action="store_true", help="leave out the intervals and verdicts")
    flag("--local", action="store_true", help="ignore TOKENLESS_REPORT_URL, and read this host's ledger")


def run(args: Namespace, console: Console) -> int:
    """Print the report, or else the one line that scripts written for Nosis expect."""
    try:
        found = _report(args, console)
    except InvalidInputError as error:
        console.tell(f"Cannot compare: {escape(str(error))}")
        return 2
    if args.format == "text":
        console.write(report_text.render(found))
    else:
        console.stdout.writelines(part if part.isascii() else escape(part.decode()).encode() for part in _json(found))
    return 0


def _json(found: Json) -> Iterator[bytes]:
    """Indented, and a row at a time: the whole text of a large study would add a third to its memory."""

    def indented(value: object, newline: bytes) -> bytes:
        return msgspec.json.format(msgspec.json.encode(value)).replace(b"\n", newline)

    for count, (key, value) in enumerate(found.items()):
        yield b'%s\n  "%s": ' % (b"," if count else b"{", key.encode())
        if value and isinstance(value, list):
            yield from ((b",\n    " if n else b"[\n    ") + indented(row, b"\n    ") for n, row in enumerate(value))
            yield b"\n  ]"
        else:
            yield indented(value, b"\n  ")
    yield b"\n}\n"


def _report(args: Namespace, console: Console) -> Json:
    plan = None if args.no_statistics else verdicts.Plan(args.margin, args.seed)
    judged = None if args.judgments is None else trials.load(console.cwd / args.judgments)
    if args.measurements:
        if judged is None:
            raise InvalidInputError("--measurements needs --judgments")
        return report.of_logs([console.cwd / name for name in args.measurements], judged, plan)
    chosen = settings.load(console.warn, console.env)
    if chosen.suite.report_url and not args.local:
        from tokenless.suite.report import ask_efficiency

        asked = {"study": args.study, "margin": args.margin, "seed": args.seed, "statistics": plan is not None}
        return ask_efficiency(chosen.suite, asked, trials.shareable(judged) if judged else None)
    with closing(LocalStats(chosen, console.warn)) as stats, stats.reading() as sql:
        return report.of_ledger(sql, judged, plan, args.study)
