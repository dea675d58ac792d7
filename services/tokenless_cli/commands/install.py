"""`tokenless install`."""

import argparse
from pathlib import Path

from tokenless.errors import InvalidInputError
from tokenless.hosts.setup import install, targets
from tokenless.hosts.setup.doctor import MCP_LIMIT
from tokenless_cli.commands import doctor
from tokenless_cli.console import Console


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("host", type=doctor.host, metavar="HOST", help=", ".join(targets.HOSTS))
    parser.add_argument("--servers", type=Path, metavar="FILE", help="an mcpServers file, whose servers are proxied")


def run(args: argparse.Namespace, console: Console) -> None:
    servers = args.servers and (console.cwd / args.servers).absolute()
    if servers and args.host not in targets.MCP_HOSTS:
        raise InvalidInputError(f"{args.host} needs no --servers: its hook sees the results of every MCP server")
    if servers and not servers.is_file():
        raise InvalidInputError(f"there is no file {servers}")
    target = targets.target(args.host, targets.own_executable(), console.env, servers)
    if diff := install.install(target, install.receipt_of(args.host, console.env)):
        console.write(f"Wrote the plugin {target.file}.\n" if isinstance(target, targets.PluginFile) else diff)
        console.write(f"Start {args.host} anew, and see the savings with: tokenless stats summary\n")
        if args.host in targets.MCP_HOSTS and not servers:
            console.warn(MCP_LIMIT)
    else:
        console.write(f"Nothing to change in {target.file}.\n")
    examiner = doctor.for_caller(console)
    for _, test in (*examiner.shared_links(), *examiner.setup_links(args.host)):
        passed, finding = doctor.attempt(test)
        if not passed:
            console.warn(finding)
