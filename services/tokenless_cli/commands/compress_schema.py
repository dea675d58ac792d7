"""`tokenless compress-schema`."""

import argparse

from tokenless import direct
from tokenless_cli import common
from tokenless_cli.console import Console


def configure(parser: argparse.ArgumentParser) -> None:
    common.add_file(parser)
    common.add_ids(parser)
    parser.add_argument("--batch", action="store_true", help="insist that the input is an array of tools")
    parser.add_argument("--no-stash", action="store_true", help="store no text, and so leave nothing out")
    common.add_stash_db(parser)


def run(args: argparse.Namespace, console: Console) -> None:
    data = common.read_input(args.file, console)
    with common.open_runtime(args, console) as runtime:
        outcome = direct.compress_schema(
            runtime, data, common.attribution(args, console), stash=not args.no_stash, batch=args.batch
        )
    common.emit(console, data, outcome, "schema compression", end=b"\n")
