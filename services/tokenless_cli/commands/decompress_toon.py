"""`tokenless decompress-toon`."""

import argparse

from tokenless.compress import toon
from tokenless.encoding import as_text
from tokenless.errors import InvalidInputError
from tokenless_cli import common
from tokenless_cli.console import Console


def configure(parser: argparse.ArgumentParser) -> None:
    common.add_file(parser)


def run(args: argparse.Namespace, console: Console) -> None:
    data = common.read_input(args.file, console)
    try:
        console.write(toon.decode(as_text(data)) + "\n")
    except (ValueError, RecursionError) as error:
        raise InvalidInputError(f"toon decode failed: {error}") from None
