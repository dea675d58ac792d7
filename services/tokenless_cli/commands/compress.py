"""`tokenless compress`: one Protocol v2 request in, one response out."""

import argparse

from tokenless.protocol.operations import answer
from tokenless_cli import common
from tokenless_cli.console import Console


def configure(parser: argparse.ArgumentParser) -> None:
    common.add_file(parser)
    common.add_stash_db(parser)


def run(args: argparse.Namespace, console: Console) -> None:
    request = common.read_input(args.file, console)
    with common.open_runtime(args, console) as runtime:
        console.stdout.write(answer(runtime, request))
