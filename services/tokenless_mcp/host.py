"""The agent host at the other end of stdin, as the proxy and its upstream servers see it."""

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
    """What the host said of itself in its first request, and the way back to it."""

    def __init__(self, opening: Context) -> None:
        self.has_handshake = opening.method == "initialize"
        """Up to 2025-11-25. Later revisions have none, and a server cannot send requests in them."""
        peer: Any = opening.session.client_params
        if self.has_handshake:
            peer = types.InitializeRequestParams.model_validate(opening.params)
        name = peer.client_info.name if peer else "mcp"
        self.agent: str = _AGENTS.get(name, name)
        self.changes = InMemorySubscriptionBus()
        self._capabilities = peer.capabilities if peer else opening.session.client_capabilities
        self._session = opening.session
        self._initialized = anyio.Event()

    def initialized(self, session: ServerSession) -> None:
        """Note that the handshake is over, so that the host may be sent requests."""
        self._session = session
        self._initialized.set()

    def callbacks(self) -> dict[str, Any]:
        """The arguments for a `Client` that can do just what the host can, by asking the host."""
        return {
            argument: partial(self._ask, request, result)
            for capability, (argument, request, result) in _ASKS.items()
            if getattr(self._capabilities, capability, None) is not None
        }

    async def tell(self, change: ServerEvent) -> None:
        """Pass on that a list or a resource has changed."""
        await self.changes.publish(change)
        if self._initialized.is_set():
            await self._session.send_notification(event_to_notification(change, {}))

    def shown(self, text: str) -> str | None:
        """What this host would show in place of `text`, if that is too long for it."""
        if self.agent == claude_code.AGENT:
            return claude_code.shown_of_mcp(text)
        return shells.shown_of(text, {_MARKS[self.agent]: "1"}, failed=False) if self.agent in _MARKS else None

    async def _ask(self, request: Any, result: Any, _: object, params: object = None) -> Any:
        if not self.has_handshake:
            return types.ErrorData(code=types.INVALID_REQUEST, message="this host takes no requests from a server")
        await self._initialized.wait()
        return await self._session.send_request(request(params=params), result)
