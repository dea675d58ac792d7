"""`tokenless efficiency export`: write the measured tasks as `efficiency-v1.jsonl`."""

import os
from argparse import ArgumentParser, Namespace
from collections.abc import Iterable, Iterator
from contextlib import closing
from pathlib import Path

from tokenless import settings
from tokenless.efficiency import log, tasks
from tokenless.errors import InvalidInputError, TokenlessError
from tokenless.events.sql import Sql
from tokenless.stats.local import LocalStats
from tokenless_cli.console import Console


def configure(parser: ArgumentParser) -> None:
    """Add the flags."""
    flag = parser.add_argument
    flag("-o", "--output", default="efficiency-v1.jsonl", metavar="FILE", help="or - (default: efficiency-v1.jsonl)")
    flag("--force", action="store_true", help="replace FILE if it exists")
    choose = parser.add_mutually_exclusive_group().add_argument
    choose("--task", action="append", metavar="ID", help="only this task; may be repeated")
    choose("--session", metavar="ID", help="only the tasks of this session")
    choose("--trace", metavar="ID", help="only the tasks of this trace")


def run(args: Namespace, console: Console) -> None:
    """Export."""
    target = console.cwd / args.output
    if args.output != "-" and target.exists() and not (args.force and target.is_file()):
        raise InvalidInputError(f"{args.output} exists; choose another --output, or replace a file with --force")
    with closing(LocalStats(settings.load(console.warn, console.env), console.warn)) as stats, stats.reading() as sql:
        lines = (line for task in _chosen(sql, args, console) for line in log.lines(task))
        if args.output == "-":
            console.stdout.writelines(lines)
        else:
            console.tell(f"Wrote {_save(lines, target)} records to {args.output}")


def _chosen(sql: Sql, args: Namespace, console: Console) -> Iterator[tasks.Task]:
    if not args.task:
        yield from tasks.find(sql, session_id=args.session, trace_id=args.trace)
    for task_id in dict.fromkeys(args.task or ()):
        task = tasks.read(sql, task_id)
        if not task.parts:
            console.warn(f"the task {task_id!r} has no records; keep it in your judgments, where its cost is unknown")
        yield task


def _save(lines: Iterable[bytes], target: Path) -> int:
    """A log that stopped short would pass for a whole one, so it gets its name last."""
    draft, count = target.with_name(f".{target.name}.{os.getpid()}"), 0
    try:
        draft.touch(mode=0o600)
        try:
            with draft.open("wb") as file:
                for line in lines:
                    file.write(line)
                    count += 1
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise TokenlessError(f"cannot write {target}: {error.strerror}") from None
    return count
