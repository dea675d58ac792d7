"""`tokenless stats`: report the savings, and control their recording."""

import argparse
from argparse import ArgumentParser, Namespace
from collections.abc import Callable
from contextlib import closing
from datetime import datetime
from typing import Any

from tokenless import settings
from tokenless.errors import InvalidInputError
from tokenless.stats import render, source
from tokenless.stats.local import LocalStats
from tokenless.stats.queries import Query
from tokenless.stats.reports import Filter
from tokenless_cli.console import Console


def configure(parser: ArgumentParser) -> None:
    """Add the subcommands."""
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)

    def add(name: str, action: Callable[[Namespace, Console], None], summary: str) -> ArgumentParser:
        command = commands.add_parser(name, help=summary, description=summary, allow_abbrev=False)
        command.set_defaults(action=action)
        return command

    summary = add("summary", _summary, "total the savings")
    summary.add_argument("--limit", type=_at_least(1), help="only the newest LIMIT records (default: all)")
    summary.add_argument("--compare", type=_id, nargs=2, metavar=("BASELINE", "ACTIVE"), help="compare two sessions")
    listing = add("list", _list, "list the newest records")
    listing.add_argument("-l", "--limit", type=_at_least(0), default=20, help="how many (default: 20)")
    show = add("show", _show, "print a record's text before and after")
    show.add_argument("id", metavar="ID", type=int)
    diff = add("diff", _diff, "explain the saving of a record, a session or a tool use")
    _configure_diff(diff)
    for command in (summary, listing, diff):
        _add_filters(command, session=command is not diff)
    for command in (show, diff):
        command.add_argument("--raw", action="store_true", help="do not mask secrets")
    for command in (summary, listing, show, diff):
        command.add_argument("--json", action="store_true", help="print JSON")
        command.add_argument("--local", action="store_true", help="ignore TOKENLESS_REPORT_URL, and read this host's")
    add("status", _status, "say whether recording is on, and why")
    add("enable", _switch, "record statistics").set_defaults(on=True)
    add("disable", _switch, "stop recording statistics; SLS lines go on").set_defaults(on=False)
    clear = add("clear", _clear, "erase all statistics and stashed text; earlier markers stop working")
    clear.add_argument("-y", "--yes", action="store_true", help="do not ask")
    add("rebuild", _rebuild, "make the statistics again from the journal")


def run(args: Namespace, console: Console) -> None:
    """Run the subcommand."""
    args.action(args, console)


def _configure_diff(diff: ArgumentParser) -> None:
    subject = diff.add_mutually_exclusive_group(required=True)
    subject.add_argument("id", metavar="ID", type=int, nargs="?", help="a record")
    subject.add_argument("--session", type=_id, help="a session's chains")
    diff.add_argument("--tool-use-id", type=_id, help="one tool use in the session, with its content")
    diff.add_argument("-l", "--limit", type=_at_least(1), help="how many of a session's chains (default: 20)")
    diff.add_argument("--sort", choices=("saved", "time"), help="the order of a session's chains (default: saved)")
    diff.add_argument("-U", "--context", type=_at_least(0), default=3, help="lines around a change (default: 3)")
    diff.add_argument("--no-color", action="store_true", help="print no colour on a terminal")


def _add_filters(command: ArgumentParser, *, session: bool) -> None:
    group = command.add_argument_group("filters")
    group.add_argument("--since", type=time_ns, metavar="TIME", help="from this ISO 8601 date or time")
    group.add_argument("--until", type=time_ns, metavar="TIME", help="before this one; local unless it has an offset")
    group.add_argument("--agent", type=_id, help="one agent id")
    if session:
        group.add_argument("--session", type=_id, help="one session id")
    group.add_argument("--trace-id", type=str.lower, help="one W3C trace id")


def _summary(args: Namespace, console: Console) -> None:
    if args.compare and args.session:
        raise InvalidInputError("--compare names its own sessions, so it cannot be used with --session")
    baseline, active = args.compare or (None, None)
    query = Query("compare" if args.compare else "summary", _filter(args), args.limit, baseline=baseline, active=active)
    report = source.ask(_settings(args, console), console.warn, query)
    for warning in render.comparison_warnings(report) if args.compare else ():
        console.warn(f"warning — {warning}")
    _print(args, console, report, render.comparison if args.compare else render.summary)


def _list(args: Namespace, console: Console) -> None:
    records = source.ask(_settings(args, console), console.warn, Query("list", _filter(args), args.limit))
    _print(args, console, records, render.records)


def _show(args: Namespace, console: Console) -> None:
    record = source.show(_settings(args, console), console.warn, args.id, raw=args.raw)
    verbatim = args.raw and not console.stdout.isatty()
    _print(args, console, record, render.texts if verbatim else lambda found: render.escape(render.texts(found)))


def _diff(args: Namespace, console: Console) -> None:
    if args.tool_use_id and not args.session:
        raise InvalidInputError("--tool-use-id needs --session")
    if (args.limit or args.sort) and (args.tool_use_id or not args.session):
        raise InvalidInputError("--limit and --sort order a whole session, not a record or a tool use")
    query = Query("diff", _filter(args)._replace(tool_use_id=args.tool_use_id), args.limit, args.id, args.sort)
    report = source.ask(_settings(args, console), console.warn, query, context=args.context, raw=args.raw)
    colour = console.stdout.isatty() and not args.no_color and not console.env.get("NO_COLOR")
    _print(args, console, report, lambda found: render.diff(found, colour=colour))


def _status(_: Namespace, console: Console) -> None:
    current = settings.load(console.warn, console.env)
    for label, switch in (("Stats recording:", current.stats), ("SLS recording:  ", current.sls)):
        console.write(f"{label} {'ENABLED' if switch else 'DISABLED'} (via {switch.source})\n")
    if current.relayed:
        with closing(LocalStats(current, console.warn)) as stats:
            console.write(f"Relay backlog:   {stats.backlog()} events (SLS lines come from the suite's exporter)\n")


def _switch(args: Namespace, console: Console) -> None:
    current = settings.load(console.warn, console.env)
    settings.save(current.config_file, "stats_enabled", args.on)
    console.write(f"Stats recording {'enabled' if args.on else 'disabled'}.\n")
    if current.stats.source == "env override" and current.stats.on != args.on:
        console.warn("TOKENLESS_STATS_ENABLED overrides this wherever it is set, as it is here")


def _clear(args: Namespace, console: Console) -> None:
    if not args.yes:
        console.tell("This also erases the stashed originals, which running agents may still need.")
        console.write("Are you sure you want to clear all statistics? [y/N] ")
        console.stdout.flush()
        if console.stdin.readline().strip().lower() not in (b"y", b"yes"):
            console.write("Cancelled.\n")
            return
    with _open(console) as stats:
        kept = stats.clear()
    console.write("Statistics cleared.\n")
    if kept:
        console.write(f"Kept {kept} events that are still to be relayed; they hold no text.\n")


def _rebuild(_: Namespace, console: Console) -> None:
    with _open(console) as stats:
        console.write(f"Statistics rebuilt from {stats.rebuild()} events.\n")


def _settings(args: Namespace, console: Console) -> settings.Settings:
    found = settings.load(console.warn, console.env)
    return source.local(found) if args.local else found


def _open(console: Console) -> closing[LocalStats]:
    return closing(LocalStats(settings.load(console.warn, console.env), console.warn))


def _print(args: Namespace, console: Console, report: Any, as_text: Callable[[Any], str]) -> None:
    console.write(render.as_json(report) if args.json else as_text(report))


def _filter(args: Namespace) -> Filter:
    return Filter(args.since, args.until, args.agent, args.session, trace_id=args.trace_id)


def _at_least(lowest: int) -> Callable[[str], int]:
    def number(text: str) -> int:
        if int(text) < lowest:
            raise argparse.ArgumentTypeError("value must be greater than zero" if lowest else "must not be negative")
        return int(text)

    return number


def _id(text: str) -> str:
    if not text:
        raise argparse.ArgumentTypeError("an id cannot be empty")
    return text


def time_ns(text: str) -> int:
    """An argument that is an ISO 8601 date or time, in Unix nanoseconds."""
    try:
        return round(datetime.fromisoformat(text).timestamp() * 10**6) * 1000
    except (ValueError, OverflowError):
        raise argparse.ArgumentTypeError(f"{text!r} is not a time like 2027-01-31 or 2027-01-31T09:30Z") from None
