"""`tokenless filter`."""

import argparse

from tokenless.compress.markers import RecoveryMethod
from tokenless.protocol.operations import text_request, view_result
from tokenless_cli import common
from tokenless_cli.console import Console


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", nargs="?", metavar="FILE", help="read this file instead of stdin")
    parser.add_argument("--command", metavar="CMD", help="the command that printed the text, as a hint")
    parser.add_argument("--exit-code", type=int, default=0, metavar="N", help="that command's exit status")
    parser.add_argument("--lossless", action="store_true", help="only fold; leave nothing out")
    parser.add_argument("--max-view-chars", type=common.whole_number, metavar="N", help="the longest view wanted")
    common.add_ids(parser)
    common.add_stash_db(parser)


def run(args: argparse.Namespace, console: Console) -> None:
    data = common.read_input(args.file, console, may_be_empty=True)
    recovery = RecoveryMethod() if args.lossless else RecoveryMethod.shell()
    request = text_request(
        common.attribution(args, console), recovery, args.command, args.exit_code, args.max_view_chars
    )
    with common.open_runtime(args, console) as runtime:
        common.emit(console, data, view_result(runtime, request, data), "")
