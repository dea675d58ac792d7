"""`tokenless install`."""

import argparse

from tokenless.hosts.setup import install, targets
from tokenless_cli.commands import doctor
from tokenless_cli.console import Console


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("host", type=doctor.host, metavar="HOST", help=", ".join(targets.HOSTS))


def run(args: argparse.Namespace, console: Console) -> None:
    target = targets.target(args.host, targets.own_executable(), console.env)
    diff = install.install(target, install.receipt_of(args.host, console.env))
    if not diff:
        console.write(f"{target.file} is set up already.\n")
    elif isinstance(target, targets.PluginFile):
        console.write(f"Wrote the plugin {target.file}.\n")
    else:
        console.write(diff)
    if diff:
        console.write(f"Start {args.host} anew, and see the savings with: tokenless stats summary\n")
    examiner = doctor.for_caller(console)
    for _, test in (*examiner.shared_links(), *examiner.setup_links(args.host)):
        passed, finding = doctor.attempt(test)
        if not passed:
            console.warn(finding)
