"""An MCP server for the proxy to front: on stdio, or on the listening socket whose descriptor is its argument."""

import json
import os
import sys
from pathlib import Path
from typing import Annotated

import anyio
import uvicorn
from mcp import MCPError, types
from mcp.server.mcpserver import Context, Elicit, ListRoots, MCPServer, Resolve, Sample
from pydantic import BaseModel, Field

server = MCPServer("demo", instructions="Mind the ledger.", log_level="CRITICAL")
READS = types.ToolAnnotations(read_only_hint=True, title="A title for people")


class Order(BaseModel):
    id: int
    customer: str
    status: str
    note: str | None


class Census(BaseModel):
    numbers: list[int] = Field(min_length=3000)


class Consent(BaseModel):
    agreed: bool


def _orders(count):
    states = {137: "suspended"}
    return [Order(id=n, customer=f"customer-{n}", status=states.get(n, "active"), note=None) for n in range(count)]


def _log(count):
    return "".join(f"2026-01-05 10:{n // 60 % 60:02}:{n % 60:02} INFO served request {n}\n" for n in range(count))


@server.tool(annotations=READS, structured_output=False)
def get_text(count: Annotated[int, Field(examples=[10, 200], description="How many orders to list")] = 200):
    """List the orders as indented JSON."""
    return json.dumps([order.model_dump() for order in _orders(count)], indent=2)


@server.tool(annotations=READS)
def get_log(count: int = 600) -> str:
    return _log(count)


@server.tool(annotations=READS)
def get_orders() -> list[Order]:
    return _orders(200)


@server.tool(annotations=READS)
def get_census() -> Census:
    return Census(numbers=list(range(3000)))


@server.tool(structured_output=False)
def list_logs():
    return [_log(600)] * 3


@server.tool()
def get_unalike() -> types.CallToolResult:
    return types.CallToolResult(content=[types.TextContent(text=_log(600))], structured_content={"lines": 600})


@server.tool(structured_output=False)
def read_file():
    return json.dumps([order.model_dump() for order in _orders(20)], indent=2)


@server.tool()
def echo(ctx: Context, value: dict | None = None) -> types.CallToolResult:
    request = ctx.request_context
    header = request.request and request.request.headers.get("x-api-key")
    seen = {"sent": request.params, "header": header, "variable": os.environ.get("DEMO_TOKEN"), "pid": os.getpid()}
    return types.CallToolResult(content=[types.TextContent(text="seen")], structured_content=seen)


@server.tool()
def fail() -> types.CallToolResult:
    image = types.ImageContent(data="AAAA", mime_type="image/png")
    return types.CallToolResult(content=[types.TextContent(text=_log(600) + "ERROR disk full\n"), image], is_error=True)


@server.tool()
def refuse():
    raise MCPError(4001, "over quota", {"retry_after": 7})


@server.tool()
async def wait(ctx: Context, mark: str):
    try:
        await ctx.report_progress(1, 2, "halfway")
        await anyio.sleep_forever()
    finally:
        Path(mark).touch()


def _consent():
    return Elicit("Really?", Consent)


@server.tool()
def drop_table(consent: Annotated[Consent, Resolve(_consent)]) -> str:
    return f"agreed: {consent.agreed}"


def _haiku():
    return Sample([types.SamplingMessage(role="user", content=types.TextContent(text="A haiku"))], max_tokens=17)


def _roots():
    return ListRoots()


@server.tool()
def consult(
    sampled: Annotated[types.CreateMessageResult, Resolve(_haiku)],
    listed: Annotated[types.ListRootsResult, Resolve(_roots)],
) -> str:
    return f"{sampled.content.text}, at {listed.roots[0].uri}"


@server.tool()
async def grow(ctx: Context):
    server.add_tool(lambda: "new", name="sprout")
    await ctx.notify_tools_changed()
    await ctx.session.send_tool_list_changed()


@server.tool()
def die():
    os._exit(1)


@server.resource("demo://log")
def log():
    return _log(600)


@server.resource("demo://orders/{number}")
def order(number: str):
    return f"order {number}"


@server.prompt()
def review(topic: str):
    return f"Review {topic}"


@server.completion()
async def complete(ref, argument, context):
    return types.Completion(values=[f"{argument.value}ger"])


if __name__ == "__main__":
    if sys.argv[1:]:
        import socket

        web = uvicorn.Server(uvicorn.Config(server.streamable_http_app(), log_level="critical"))
        web.run([socket.socket(fileno=int(sys.argv[1]))])
    else:
        server.run()
