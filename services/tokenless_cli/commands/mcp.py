"""`tokenless mcp`."""

import argparse
import glob
import os
import uuid
from contextlib import closing
from pathlib import Path

from tokenless import settings
from tokenless.errors import InvalidInputError
from tokenless.protocol.types import Attribution
from tokenless.runtime import Runtime
from tokenless_cli.console import Console

_PROXYING = "TOKENLESS_MCP_PROXYING"


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--config", type=Path, metavar="FILE", help="an mcpServers file, whose servers are proxied")
    parser.add_argument("--agent-id", metavar="ID", help="the agent to book calls to (default: the client's name)")
    parser.add_argument("--session-id", metavar="ID", help="the session to book calls to (default: one per run)")
    flag = parser.add_argument_group("experiments").add_argument
    flag("--mcp-discovery", action="store_true", help="offer pre-approved tools through mcp_discover and mcp_invoke")
    flag("--enable-ranged-reads", action="store_true", help="offer read_file")
    flag("--read-root", type=Path, metavar="DIR", help="the folder read_file is confined to (default: the current one)")
    flag("--deny-read", action="append", default=[], metavar="GLOB", help="refuse these paths too; may be repeated")
    flag("--retain-observations", action="store_true", help="keep long results for read_observation")


def run(args: argparse.Namespace, console: Console) -> None:
    import anyio

    from tokenless import masking
    from tokenless.tools.toolbox import Toolbox
    from tokenless_mcp import config, server
    from tokenless_mcp.upstream import Upstream

    file = os.path.realpath(args.config.expanduser()) if args.config else ""
    if file and console.env.get(_PROXYING) == file:
        raise InvalidInputError(f"{file} lists the very command that proxies it")
    if args.mcp_discovery and not file:
        raise InvalidInputError("--mcp-discovery needs --config")
    servers = config.load(Path(file), console.env) if file else {}
    variables = [console.env, *(each.env for each in servers.values()), *(each.headers for each in servers.values())]
    known = masking.credentials(pair for each in variables for pair in each.items())
    upstreams = [Upstream(*entry, {**console.env, _PROXYING: file}, console.warn) for entry in servers.items()]
    session = args.session_id or console.env.get("TOKENLESS_SESSION_ID") or f"mcp-{uuid.uuid4()}"
    who = Attribution(args.agent_id or console.env.get("TOKENLESS_AGENT_ID", ""), session)
    who = who._replace(task_id=console.env.get("TOKENLESS_TASK_ID"))
    with (
        closing(Runtime(settings.load(console.warn, console.env), console.warn, "mcp")) as runtime,
        Toolbox(
            runtime,
            console.warn,
            read_root=_read_root(args),
            deny_reads=[*args.deny_read, glob.escape(file)] if file else args.deny_read,
            retain_observations=args.retain_observations,
            known=known,
        ) as toolbox,
    ):
        anyio.run(server.serve, toolbox, upstreams, who, console.warn, args.mcp_discovery)


def _read_root(args: argparse.Namespace) -> Path | None:
    if not args.enable_ranged_reads:
        if args.read_root or args.deny_read:
            raise InvalidInputError("--read-root and --deny-read need --enable-ranged-reads")
        return None
    # Desktop hosts start their servers in the home folder or in /, which nobody chose to lay open.
    if args.read_root is None and Path.home().resolve().is_relative_to(Path.cwd()):
        raise InvalidInputError(f"{Path.cwd()} is too wide a root for read_file; name one with --read-root")
    return Path(args.read_root or ".").expanduser()
