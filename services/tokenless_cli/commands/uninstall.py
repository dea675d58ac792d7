"""`tokenless uninstall`."""

import argparse

from tokenless.hosts.setup import install, targets
from tokenless_cli.commands import doctor
from tokenless_cli.console import Console


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("host", type=doctor.host, metavar="HOST", help=", ".join(targets.HOSTS))


def run(args: argparse.Namespace, console: Console) -> None:
    target = targets.target(args.host, targets.own_executable(), console.env)
    diff = install.uninstall(target, install.receipt_of(args.host, console.env))
    if not diff:
        console.write(f"Nothing of ours is in {target.file}.\n")
    else:
        console.write(diff if target.file.exists() else f"Removed {target.file}.\n")
