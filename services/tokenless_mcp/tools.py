"""`tools/list` and `tools/call`: our own tools, and the upstream servers' with their schemas and results shortened."""

from collections.abc import Sequence
from functools import partial

from anyio import to_thread
from mcp import MCPError, types
from mcp.shared.subscriptions import ServerEvent, ToolsListChanged

from tokenless.errors import TokenlessError
from tokenless.protocol import operations
from tokenless.protocol.types import Attribution, BeforeModelCapabilities, BeforeModelRequest
from tokenless.settings import Warn
from tokenless.tools.definition import Tool
from tokenless.tools.discovery import INVOKE, NOT_DISCOVERED, RemoteTool
from tokenless.tools.toolbox import RECOVERY, Toolbox
from tokenless_mcp.catalog import Catalog, Entry
from tokenless_mcp.host import Context, Host
from tokenless_mcp.results import Json, scrubbed, shorten

_READS_ONLY = types.ToolAnnotations(read_only_hint=True, open_world_hint=False)


class Tools:
    """The two handlers. `who` is what calls are booked to; an empty agent id stands for the host's own name."""

    def __init__(self, toolbox: Toolbox, catalog: Catalog, who: Attribution, warn: Warn, *, discovery: bool) -> None:
        self._toolbox = toolbox
        self._catalog = catalog
        self._who = who
        self._warn = warn
        self._discovery = discovery
        self._stale = True
        self._direct: dict[str, Entry] = {}
        self._discoverable: dict[tuple[str, str], Entry] = {}
        self._last_shortened: tuple[list[Json], Sequence[Json]] = [], ()

    def note_change(self, change: ServerEvent) -> None:
        """See that no call goes by a definition that its server has withdrawn, whether or not the host lists again."""
        self._stale |= isinstance(change, ToolsListChanged)

    async def list_tools(self, ctx: Context, host: Host) -> types.ListToolsResult:
        """Every tool, on one page."""
        direct = await self._refresh()
        originals = [
            {"name": name, "description": tool.description or "", "input_schema": tool.input_schema}
            for name, (_, tool) in direct.items()
        ]
        shortened = await to_thread.run_sync(self._shorten_definitions, originals, self._attribution(ctx, host))
        listed = [
            entry.item.model_copy(update={"description": None} | definition)
            for entry, definition in zip(direct.values(), shortened, strict=True)
        ]
        return types.ListToolsResult(tools=[*map(_own, self._toolbox.tools.values()), *listed])

    async def call_tool(self, ctx: Context, host: Host, name: str, arguments: Json) -> Json:
        """The result of our tool or of a server's. A name that was not listed reaches no server."""
        who = self._attribution(ctx, host)
        if self._stale and (name == INVOKE or name not in self._toolbox.tools):
            await self._refresh()
        if name in self._direct:
            return await self._forward(ctx, host, self._direct[name], arguments, who)
        if name not in self._toolbox.tools:
            raise MCPError(types.INVALID_PARAMS, f"Unknown tool: {name}")
        try:
            if name != INVOKE:
                return _text(await to_thread.run_sync(self._toolbox.call, name, arguments, who))
            if (found := self._toolbox.discovery.resolve(arguments)) is None:
                return _text(NOT_DISCOVERED)
            tool, arguments = found
            return await self._forward(ctx, host, self._discoverable[tool.server, tool.remote_name], arguments, who)
        except TokenlessError as error:
            return _text(str(error)) | {"isError": True}

    async def _refresh(self) -> dict[str, Entry]:
        """Register the tools that are to be discovered, and give the others."""
        entries = await self._catalog.refresh("tools")
        hidden = [entry for entry in entries.values() if self._is_discoverable(entry)]
        if self._discovery and not hidden:
            self._warn('no tool can be discovered: name those that need no approval under "autoApprove"')
        self._discoverable = {(entry.upstream.name, entry.item.name): entry for entry in hidden}
        remote = (RemoteTool(server.name, it.name, it.description or "", it.input_schema) for server, it in hidden)
        self._toolbox.discover(remote)
        self._direct = {name: entry for name, entry in entries.items() if not self._is_discoverable(entry)}
        self._stale = False
        return self._direct

    def _is_discoverable(self, entry: Entry) -> bool:
        return self._discovery and entry.upstream.config.needs_no_approval(entry.item)

    def _shorten_definitions(self, originals: list[Json], who: Attribution) -> Sequence[Json]:
        """Only what a model reads is shortened and booked, and only once however often the host lists it."""
        if originals != self._last_shortened[0]:
            self._toolbox.charge_definition(who)
            request = BeforeModelRequest(originals, None, BeforeModelCapabilities(True, RECOVERY), who)
            self._last_shortened = originals, operations.before_model(self._toolbox.runtime, request).tools
        return self._last_shortened[1]

    async def _forward(self, ctx: Context, host: Host, entry: Entry, arguments: Json, who: Attribution) -> Json:
        result = await entry.upstream.forward(ctx, name=entry.item.name, arguments=arguments)
        if result.get("resultType", "complete") != "complete" or "content" not in result:
            return result
        return await to_thread.run_sync(self._shorten_result, result, entry, host, who)

    def _shorten_result(self, result: Json, entry: Entry, host: Host, who: Attribution) -> Json:
        """The boundary around shortening: whatever goes wrong in there, the result goes through."""
        name, failed = f"{entry.upstream.name}__{entry.item.name}", bool(result.get("isError"))
        view = partial(self._toolbox.view, name, who=who, failed=failed)
        result = scrubbed(result, self._toolbox.scrubbed)
        try:
            return shorten(result, entry.item.output_schema, view, host.shown)
        except Exception as error:  # noqa: BLE001
            self._warn(f"passing the original through: shortening failed with {type(error).__name__}")
            return result

    def _attribution(self, ctx: Context, host: Host) -> Attribution:
        meta = {key: value for key, value in (ctx.meta or {}).items() if isinstance(value, str)}
        return self._who._replace(
            agent_id=self._who.agent_id or host.agent,
            tool_use_id=meta.get("claudecode/toolUseId") or meta.get("callId"),  # the second is Codex's
            traceparent=meta.get("traceparent"),
        )


def _own(tool: Tool) -> types.Tool:
    hints = None if tool.name == INVOKE else _READS_ONLY
    return types.Tool(name=tool.name, description=tool.description, input_schema=tool.parameters, annotations=hints)


def _text(text: str) -> Json:
    return {"content": [{"type": "text", "text": text}]}
