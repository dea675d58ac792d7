"""`tokenless compress-response`."""

import argparse

from tokenless import direct
from tokenless.compress.json_shrink import Limits
from tokenless.protocol.types import Recoverability
from tokenless_cli import common
from tokenless_cli.console import Console


def configure(parser: argparse.ArgumentParser) -> None:
    common.add_file(parser)
    common.add_ids(parser)
    for flag, meaning in (
        ("--truncate-strings-at", "the most characters of a string (default: 4096)"),
        ("--truncate-arrays-at", "the items kept from the start of an array (default: 32)"),
        ("--array-tail-preserve", "the items kept from the end of an array (default: 8)"),
        ("--max-depth", "the deepest level kept (default: 8)"),
    ):
        parser.add_argument(flag, type=common.whole_number, metavar="N", help=meaning)
    parser.add_argument("--no-stash", action="store_true", help="store no text, so that what the limits cut is lost")
    common.add_stash_db(parser)


def run(args: argparse.Namespace, console: Console) -> None:
    data = common.read_input(args.file, console)
    limits = Limits(args.truncate_strings_at, args.truncate_arrays_at, args.array_tail_preserve, args.max_depth)
    with common.open_runtime(args, console) as runtime:
        if runtime.settings.lossless and limits != Limits():
            console.warn("the limits are ignored, since the lossless setting is on")
        outcome = direct.compress_response(
            runtime, data, common.attribution(args, console), limits, stash=not args.no_stash, may_lose=True
        )
    if outcome.recoverability == Recoverability.UNRECOVERABLE:
        console.warn("with --no-stash, what the limits cut from this output cannot be retrieved")
    common.emit(console, data, outcome, "response compression", end=b"\n")
