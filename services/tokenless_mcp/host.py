"""The agent host at the other end of stdin, as the proxy and its upstream servers see it."""

from collections.abc import Mapping
from functools import partial
from typing import Any

import anyio
from mcp import types
from mcp.server.context import ServerRequestContext
from mcp.server.session import ServerSession
from mcp.server.subscriptions import InMemorySubscriptionBus
from mcp.shared.subscriptions import ServerEvent, event_to_notification

from tokenless.hosts import claude_code, shells

Context = ServerRequestContext[Any, Any]

_ASKS: dict[str, tuple[str, Any, Any]] = {
    "elicitation": ("elicitation_callback", types.ElicitRequest, types.ElicitResult),
    "roots": ("list_roots_callback", types.ListRootsRequest, types.ListRootsResult),
    "sampling": ("sampling_callback", types.CreateMessageRequest, types.CreateMessageResult),
}
_AGENTS = {"codex-mcp-client": "codex", "gemini-cli-mcp-client": "gemini", "cursor-vscode": "cursor"}
_MARKS = {"codex": "CODEX_THREAD_ID", "gemini": "GEMINI_CLI", "opencode": "OPENCODE"}
"""The hosts that cut an MCP result as they do a command's output, and the variables that `shells` knows them by."""


class Host:
    """What the host said of itself in its first request, and the way back to it.

    Up to revision 2025-11-25 a connection opens with a handshake, and a server may then send requests of its own.
    Later revisions have neither.
    """

    def __init__(self, method: str, params: Mapping[str, Any]) -> None:
        self.opened_with_handshake = method == "initialize"
        meta = _object(params.get("_meta"))
        name = str(_object(params.get("clientInfo") or meta.get(types.CLIENT_INFO_META_KEY)).get("name") or "mcp")
        self.agent = _AGENTS.get(name, name)
        self.changes = InMemorySubscriptionBus()
        self.session: ServerSession | None = None
        """Where requests and notifications go, once a handshake is over."""
        self._capabilities = _object(params.get("capabilities") or meta.get(types.CLIENT_CAPABILITIES_META_KEY))
        self._settled = anyio.Event()

    def settle(self, session: ServerSession | None) -> None:
        """Note that the handshake is over, or with None that there will be none."""
        self.session = session
        self._settled.set()

    def callbacks(self) -> dict[str, Any]:
        """The arguments for a `Client` that can do just what the host can, by asking the host."""
        return {
            argument: partial(self._ask, request, result)
            for capability, (argument, request, result) in _ASKS.items()
            if capability in self._capabilities
        }

    async def tell(self, change: ServerEvent) -> None:
        """Pass on that a list or a resource has changed."""
        await self.changes.publish(change)
        if self.session:
            await self.session.send_notification(event_to_notification(change, {}))

    def shown(self, text: str) -> str | None:
        """What this host would show in place of `text`, if that is too long for it."""
        if self.agent == claude_code.AGENT:
            return claude_code.shown_of_mcp(text)
        return shells.shown_of(text, {_MARKS[self.agent]: "1"}, failed=False) if self.agent in _MARKS else None

    async def _ask(self, request: Any, result: Any, _: object, params: object = None) -> Any:
        await self._settled.wait()
        if self.session is None:
            return types.ErrorData(code=types.INVALID_REQUEST, message="this host takes no requests from a server")
        return await self.session.send_request(request(params=params), result)


def _object(value: object) -> Mapping[str, Any]:
    """The request is not yet validated. If it is malformed, the SDK will say so."""
    return value if isinstance(value, dict) else {}
