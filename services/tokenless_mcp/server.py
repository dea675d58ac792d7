"""The MCP server, on stdin and stdout."""

from typing import Any

import anyio
from mcp import types
from mcp.server import Server
from mcp.server.stdio import stdio_server

from tokenless import __version__
from tokenless.errors import TokenlessError
from tokenless.protocol.types import Attribution
from tokenless.tools.definition import Tool


async def serve(tool: Tool, who: Attribution) -> None:
    """Serve until the host closes stdin."""

    async def list_tools(_: Any, __: Any) -> types.ListToolsResult:
        hints = types.ToolAnnotations(read_only_hint=True, open_world_hint=False)
        listed = types.Tool(
            name=tool.name, description=tool.description, input_schema=tool.parameters, annotations=hints
        )
        return types.ListToolsResult(tools=[listed])

    async def call_tool(_: Any, params: types.CallToolRequestParams) -> types.CallToolResult:
        try:
            text = await anyio.to_thread.run_sync(tool.call, params.arguments or {}, who)
        except TokenlessError as error:
            return types.CallToolResult(content=[types.TextContent(text=str(error))], is_error=True)
        return types.CallToolResult(content=[types.TextContent(text=text)])

    server = Server("tokenless", version=__version__, on_list_tools=list_tools, on_call_tool=call_tool)
    async with stdio_server() as streams:
        await server.run(*streams, server.create_initialization_options())
