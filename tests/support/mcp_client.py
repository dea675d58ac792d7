"""The official MCP client, connected to a real `tokenless mcp`, for tests that are not coroutines."""

import json
import sys
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from anyio.from_thread import start_blocking_portal
from mcp import Client, StdioServerParameters
from mcp.client.stdio import stdio_client

from support.cli import EXECUTABLE, tokenless

DEMO = {"command": sys.executable, "args": [str(Path(__file__).with_name("mcp_upstream.py"))]}


class Session:
    """Any coroutine of the client can be called here as a plain method."""

    def __init__(self, portal, client, folder):
        self.portal, self.client, self.folder = portal, client, folder

    def __getattr__(self, name):
        return lambda *args, **options: self.portal.call(partial(getattr(self.client, name), *args, **options))

    def text(self, tool, /, **arguments):
        return self.call_tool(tool, arguments).content[0].text

    def tools(self):
        return {tool.name: tool for tool in self.list_tools().tools}

    def stats(self, *argv):
        return json.loads(tokenless("stats", *argv, "--json", env=environment(self.folder)).out)

    def saved(self):
        return self.stats("summary")["total"]["tokens_saved"]

    def stderr(self):
        return (self.folder / "stderr").read_text()


def environment(folder):
    return {"HOME": str(folder / "home"), "TOKENLESS_SLS_PATH": "/tmp/tokenless-tests-absent/sls.jsonl"}


@contextmanager
def proxy(folder, servers=None, *flags, **options):
    if servers is not None:
        (folder / "servers.json").write_text(json.dumps({"mcpServers": servers}))
        flags = ("--config", "servers.json", *flags)
    command = StdioServerParameters(command=EXECUTABLE, args=["mcp", *flags], env=environment(folder), cwd=folder)
    with start_blocking_portal() as portal, open(folder / "stderr", "w") as errors:
        client = Client(stdio_client(command, errors), read_timeout_seconds=60, cache=None, **options)
        with portal.wrap_async_context_manager(client):
            yield Session(portal, client, folder)
