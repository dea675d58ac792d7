"""The MCP server on stdin and stdout, and the requests that it passes to upstream servers unchanged."""

import signal
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import anyio
from anyio.abc import TaskGroup
from mcp import MCPError, types
from mcp.server import NotificationOptions, Server
from mcp.server.context import CallNext, HandlerResult
from mcp.server.stdio import stdio_server
from mcp.server.subscriptions import ListenHandler
from mcp.shared.message import SessionMessage

from tokenless import __version__
from tokenless.protocol.types import Attribution
from tokenless.settings import Warn
from tokenless.tools.discovery import DISCOVER, INVOKE
from tokenless.tools.toolbox import Toolbox
from tokenless_mcp.catalog import Catalog
from tokenless_mcp.host import Context, Host
from tokenless_mcp.results import Json
from tokenless_mcp.tools import Tools
from tokenless_mcp.upstream import Upstream

_OPENING_SECONDS = 5.0
"""How long the first answer waits for the servers' instructions. Clients give up on it at 10."""


async def serve(toolbox: Toolbox, upstreams: Sequence[Upstream], who: Attribution, warn: Warn, discovery: bool) -> None:
    """Serve until the host closes stdin or sends a signal, and then stop the upstream servers."""
    catalog = Catalog(upstreams, {*toolbox.tools, DISCOVER, INVOKE}, warn)
    tools = Tools(toolbox, catalog, who, warn, discovery=discovery)
    stopped = anyio.Event()

    async def serve_host(connections: TaskGroup) -> None:
        proxy = _Proxy(tools, catalog, connections)
        server = proxy.server()
        options = server.create_initialization_options(NotificationOptions(*[bool(upstreams)] * 3))
        relayed, requests = anyio.create_memory_object_stream[SessionMessage | Exception]()
        async with stdio_server() as (incoming, outgoing), anyio.create_task_group() as serving:
            serving.start_soon(server.run, requests, outgoing, options)
            with relayed:
                async for message in incoming:
                    refusal = await proxy.admit(message)
                    await (outgoing.send(SessionMessage(refusal)) if refusal else relayed.send(message))
        connections.cancel_scope.cancel()

    async def end_on_signal(connections: TaskGroup) -> None:
        with anyio.open_signal_receiver(signal.SIGTERM, signal.SIGINT, signal.SIGHUP) as signals:
            number = await anext(signals)
            toolbox.close()
            connections.cancel_scope.cancel()
            with anyio.CancelScope(shield=True):
                await stopped.wait()
        # The thread that reads stdin cannot be stopped, and an ordinary exit would wait for it.
        signal.signal(number, signal.SIG_DFL)
        signal.raise_signal(number)

    async with anyio.create_task_group() as tasks:
        async with anyio.create_task_group() as connections:
            tasks.start_soon(end_on_signal, connections)
            tasks.start_soon(serve_host, connections)
            await anyio.sleep_forever()
        toolbox.close()
        stopped.set()
        tasks.cancel_scope.cancel()


class _Proxy:
    """The handlers. Servers are started at the host's first request, which says what they may ask of the host."""

    _host: Host

    def __init__(self, tools: Tools, catalog: Catalog, connections: TaskGroup) -> None:
        self._tools = tools
        self._catalog = catalog
        self._connections = connections
        self._opening_ends: float | None = None
        self._watched: set[str] = set()

    def server(self) -> Server[Any]:
        handlers: dict[str, Any] = {"on_list_tools": self._list_tools, "on_call_tool": self._call_tool}
        if self._catalog.upstreams:
            handlers |= {
                "on_list_prompts": self._list_prompts,
                "on_get_prompt": self._get_prompt,
                "on_list_resources": self._list_resources,
                "on_list_resource_templates": self._list_templates,
                "on_read_resource": self._read_resource,
                "on_completion": self._complete,
                "on_subscribe_resource": self._subscribe,
                "on_unsubscribe_resource": self._unsubscribe,
                "on_subscriptions_listen": self._listen,
            }
        server = Server("tokenless", version=__version__, **handlers)
        server.middleware.append(self._open)
        return server

    async def admit(self, received: SessionMessage | Exception) -> types.JSONRPCError | None:
        """Start the servers at the host's first request, and refuse that request if it opens the wrong revision.

        An older server asks for roots or the user's consent in requests of its own, which only a host that made a
        handshake takes. Refusing the host's probe has it fall back to one, as it would with that server itself.
        """
        request = getattr(received, "message", None)
        if self._opening_ends is not None or not isinstance(request, types.JSONRPCRequest) or request.method == "ping":
            return None
        self._opening_ends = anyio.current_time() + _OPENING_SECONDS
        self._host = Host(request.method, request.params or {})
        self._host.changes.subscribe(self._tools.note_change)
        for upstream in self._catalog.upstreams:
            self._connections.start_soon(upstream.run, self._host)
        if request.method == "server/discover" and self._host.callbacks():
            await self._instructions()
            if not all(upstream.is_modern for upstream in self._catalog.upstreams):
                error = types.ErrorData(code=types.METHOD_NOT_FOUND, message="Method not found")
                return types.JSONRPCError(jsonrpc="2.0", id=request.id, error=error)
        if not self._host.opened_with_handshake:
            self._host.settle(None)
        return None

    async def _open(self, ctx: Context, call_next: CallNext) -> HandlerResult:
        if self._opening_ends is not None and ctx.method == "notifications/initialized":
            self._host.settle(ctx.session)
        result = await call_next(ctx)
        if ctx.method in ("initialize", "server/discover") and isinstance(result, dict):
            instructions = await self._instructions()
            return result | {"instructions": instructions} if instructions else result
        return result

    async def _instructions(self) -> str:
        found = []
        for upstream in self._catalog.upstreams:
            with anyio.CancelScope(deadline=self._opening_ends or 0):
                if text := await upstream.instructions():
                    found.append(text if len(self._catalog.upstreams) == 1 else f"## {upstream.name}\n{text}")
        return "\n\n".join(found)

    async def _list_tools(self, ctx: Context, _: object) -> types.ListToolsResult:
        return await self._tools.list_tools(ctx, self._host)

    async def _call_tool(self, ctx: Context, params: types.CallToolRequestParams) -> Json:
        result = await self._tools.call_tool(ctx, self._host, params.name, params.arguments or {})
        return _current(result)

    async def _list_prompts(self, *_: object) -> types.ListPromptsResult:
        entries = (await self._catalog.refresh("prompts")).items()
        return types.ListPromptsResult(prompts=[item.model_copy(update={"name": name}) for name, (_, item) in entries])

    async def _list_resources(self, *_: object) -> types.ListResourcesResult:
        entries = await self._catalog.refresh("resources")
        return types.ListResourcesResult(resources=[entry.item for entry in entries.values()])

    async def _list_templates(self, *_: object) -> types.ListResourceTemplatesResult:
        entries = await self._catalog.refresh("resource_templates")
        return types.ListResourceTemplatesResult(resource_templates=[entry.item for entry in entries.values()])

    async def _get_prompt(self, ctx: Context, params: types.GetPromptRequestParams) -> Json:
        upstream, prompt = await self._catalog.prompt(params.name)
        return _current(await upstream.forward(ctx, name=prompt.name))

    async def _read_resource(self, ctx: Context, params: types.ReadResourceRequestParams) -> Json:
        *others, last = await self._catalog.holders(params.uri)
        for upstream in others:
            with suppress(MCPError):
                return _current(await upstream.forward(ctx))
        return _current(await last.forward(ctx))

    async def _complete(self, ctx: Context, params: types.CompleteRequestParams) -> Json:
        reference = params.ref.model_dump(by_alias=True, exclude_none=True)
        if isinstance(params.ref, types.PromptReference):
            upstream, prompt = await self._catalog.prompt(params.ref.name)
            reference["name"] = prompt.name
        else:
            upstream = (await self._catalog.holders(params.ref.uri))[0]
        return _current(await upstream.forward(ctx, ref=reference))

    async def _subscribe(self, _: Context, params: types.SubscribeRequestParams) -> types.EmptyResult:
        await self._watch(params.uri)
        return types.EmptyResult()

    async def _unsubscribe(self, ctx: Context, params: types.UnsubscribeRequestParams) -> Json:
        upstream = (await self._catalog.holders(params.uri))[0]
        if upstream.is_modern:  # it has no such request; a change reported in vain does no harm
            return {}
        self._watched.discard(params.uri)
        return await upstream.forward(ctx)

    async def _listen(self, ctx: Context, params: types.SubscriptionsListenRequestParams) -> HandlerResult:
        for uri in params.notifications.resource_subscriptions or ():
            with suppress(MCPError):  # a server need not report changes
                await self._watch(uri)
        return await ListenHandler(self._host.changes)(ctx, params)

    async def _watch(self, uri: str) -> None:
        if uri not in self._watched:
            await (await self._catalog.holders(uri))[0].watch(uri, self._host)
            self._watched.add(uri)


def _current(result: Json) -> Json:
    """A result with the fields that the newest revision requires. The SDK drops any that do not belong."""
    return {"resultType": "complete", "ttlMs": 0, "cacheScope": "private"} | result
