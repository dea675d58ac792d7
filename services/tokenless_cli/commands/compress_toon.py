"""`tokenless compress-toon`."""

import argparse

from tokenless import direct
from tokenless_cli import common
from tokenless_cli.console import Console


def configure(parser: argparse.ArgumentParser) -> None:
    common.add_file(parser)
    common.add_ids(parser)
    parser.add_argument(
        "--min-toon-chars",
        type=common.whole_number,
        default=direct.MIN_TOON_CHARS,
        metavar="N",
        help="leave shorter input as JSON (default: %(default)s)",
    )


def run(args: argparse.Namespace, console: Console) -> None:
    data = common.read_input(args.file, console)
    with common.open_runtime(args, console) as runtime:
        outcome = direct.compress_toon(runtime, data, common.attribution(args, console), args.min_toon_chars)
    if outcome.exact:
        console.warn(f"payload under the {args.min_toon_chars}-character TOON minimum, outputting original JSON")
    common.emit(console, data, outcome, "TOON encoding")
