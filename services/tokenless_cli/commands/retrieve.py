"""`tokenless retrieve`."""

import argparse

from tokenless.compress.select import Selection
from tokenless_cli import common
from tokenless_cli.console import Console


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("hash", metavar="HASH", help="24 hex digits, or a text that holds a marker")
    part = parser.add_mutually_exclusive_group()
    part.add_argument("--lines", metavar="A-B", help="only these lines, counted from 1")
    part.add_argument("--grep", metavar="PATTERN", help="only the lines that match this regular expression")
    part.add_argument("--path", metavar="JSON_PATH", help="only this part of a JSON original, such as items[3].name")
    part.add_argument("--chars", metavar="A-B", help="only these characters, counted from 1")
    common.add_stash_db(parser)


def run(args: argparse.Namespace, console: Console) -> None:
    selection = Selection(lines=args.lines, grep=args.grep, path=args.path, chars=args.chars)
    with common.open_runtime(args, console) as runtime:
        console.stdout.write(runtime.retrieve(args.hash, common.attribution(args, console), selection))
