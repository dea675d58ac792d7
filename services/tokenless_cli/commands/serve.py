"""`tokenless serve`."""

import argparse
import os
import subprocess
import sys
from pathlib import Path

from tokenless import settings
from tokenless.errors import StoreError
from tokenless_cli import entry
from tokenless_cli.console import Console


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--port", type=port, default=0, metavar="N", help="for reports and pages (default: 0, a free one)"
    )
    parser.add_argument("--detach", action="store_true", help="start in the background, unless one is serving already")
    parser.add_argument(
        "--idle-minutes",
        type=minutes,
        default=0,
        metavar="N",
        help="exit after so long without a call (default: never)",
    )


def run(args: argparse.Namespace, console: Console) -> None:
    chosen = settings.load(console.warn, console.env)
    if chosen.data_dir is None:
        raise StoreError("there is no usable data directory")
    if not args.detach:
        from tokenless_cli.resident.server import serve

        serve(chosen, chosen.data_dir, args.port, args.idle_minutes * 60, console)
    elif resident := entry.connect(chosen.data_dir):
        resident.close()
    else:
        detach(chosen.data_dir, [f"--port={args.port}", f"--idle-minutes={args.idle_minutes}"], console)


def port(text: str) -> int:
    """A TCP port. argparse names the function when it refuses a value."""
    if not 0 <= int(text) < 2**16:
        raise ValueError
    return int(text)


def minutes(text: str) -> float:
    """A time that is zero or more."""
    if not float(text) >= 0:
        raise ValueError
    return float(text)


def detach(folder: Path, flags: list[str], console: Console) -> None:
    """Start a server. It gets none of our streams, for whose end a host would wait, and keeps no folder busy."""
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        with open(folder / "serve.log", "wb", opener=lambda path, how: os.open(path, how | os.O_APPEND, 0o600)) as log:
            subprocess.Popen(
                [sys.executable, "-P", "-m", "tokenless_cli", "serve", *flags],
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                cwd="/",
                env=console.env,
                start_new_session=True,
            )
    except OSError as error:
        raise StoreError(f"cannot serve {folder}: {error}") from None
