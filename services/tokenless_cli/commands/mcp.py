"""`tokenless mcp`."""

import argparse
from contextlib import closing

from tokenless import settings
from tokenless.protocol.types import Attribution
from tokenless.runtime import Runtime
from tokenless_cli.console import Console


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--agent-id", metavar="ID", help="the agent to book calls to (default: the client's name)")
    parser.add_argument("--session-id", metavar="ID", help="the session to book calls to")


def run(args: argparse.Namespace, console: Console) -> None:
    import anyio

    from tokenless.tools.retrieve import retrieve_tool
    from tokenless_mcp.server import serve

    with closing(Runtime(settings.load(console.warn, console.env), console.warn, "mcp")) as runtime:
        anyio.run(serve, retrieve_tool(runtime), Attribution(args.agent_id or "mcp", args.session_id))
