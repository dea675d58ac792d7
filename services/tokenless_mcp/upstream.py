"""The connection to one upstream server. Its failure costs the agent that server's tools and nothing else."""

from collections.abc import Mapping
from contextlib import AsyncExitStack, suppress
from typing import Any

import anyio
import httpx2
from anyio.abc import TaskGroup
from mcp import Client, ClientSession, MCPError, StdioServerParameters, types
from mcp.client.session import ClientRequestContext
from mcp.client.sse import sse_client
from mcp.client.streamable_http import streamable_http_client
from mcp.client.subscriptions import SubscriptionLost
from mcp.shared.subscriptions import event_from_wire
from mcp.types.version import MODERN_PROTOCOL_VERSIONS
from pydantic import TypeAdapter

from tokenless import __version__
from tokenless.settings import Warn
from tokenless_mcp.config import ServerConfig
from tokenless_mcp.host import Context, Host

_WAIT_SECONDS = 25.0
"""How long a server may take to start, or to list what it has. Hosts commonly give up at 30."""
_MAX_PAGES = 100
_MAX_ROUNDS = 10
_HTTP_TIMEOUT = httpx2.Timeout(30, read=None)  # how long a call may take is for the host to say, by cancelling it
_ANY_RESULT: TypeAdapter[Any] = TypeAdapter(dict)  # a typed result would drop the fields that it does not know
_LISTS = {
    "tools": ("tools", "list_tools"),
    "prompts": ("prompts", "list_prompts"),
    "resources": ("resources", "list_resources"),
    "resource_templates": ("resources", "list_resource_templates"),
}


class Upstream:
    """A server from the `mcpServers` file."""

    def __init__(self, name: str, config: ServerConfig, env: Mapping[str, str], warn: Warn) -> None:
        self.name = name
        self.config = config
        self._env = env
        self._warn = warn
        self._client: Client | None = None
        self._settled = anyio.Event()
        self._tasks: TaskGroup

    @property
    def is_modern(self) -> bool:
        """Whether it is connected, in a revision that has no handshake."""
        return self._client is not None and self._client.protocol_version in MODERN_PROTOCOL_VERSIONS

    async def run(self, host: Host) -> None:
        """Connect, and stay connected until cancelled. This is the boundary around the server's failures."""
        try:
            async with AsyncExitStack() as stack:
                client = await stack.enter_async_context(await self._unopened(host, stack))
                self._tasks = await stack.enter_async_context(anyio.create_task_group())
                self._client = client
                self._settled.set()
                if self.is_modern:
                    lists = ("tools", "prompts", "resources")
                    await self._listen(client, host, {f"{kind}_list_changed": True for kind in lists})
                await anyio.sleep_forever()
        except Exception as error:  # noqa: BLE001
            self._warn(f"the server {self.name!r} is left out: {self._cause(error)}")
        finally:
            self._client = None
            self._settled.set()

    async def instructions(self) -> str | None:
        """What the server tells a model about itself."""
        await self._settled.wait()
        return self._client.instructions if self._client else None

    async def list_all(self, kind: str) -> list[Any]:
        """Every page of its `tools`, `prompts`, `resources` or `resource_templates`; nothing if it does not answer."""
        capability, method = _LISTS[kind]
        found: list[Any] = []
        try:
            with anyio.fail_after(_WAIT_SECONDS):
                await self._settled.wait()
                if (client := self._client) is None or getattr(client.server_capabilities, capability) is None:
                    return []
                cursor = None
                for _ in range(_MAX_PAGES):
                    page = await getattr(client, method)(cursor=cursor)
                    found += getattr(page, kind)
                    if not (cursor := page.next_cursor):
                        return found
                self._warn(f"the server {self.name!r} lists over {_MAX_PAGES} pages of {kind}; the rest are left out")
        except (MCPError, TimeoutError, ValueError) as error:
            if getattr(error, "code", None) != types.METHOD_NOT_FOUND:
                self._warn(f"the server {self.name!r} did not list its {kind}: {self._cause(error)}")
        return found

    async def forward(self, ctx: Context, **changed: Any) -> dict[str, Any]:
        """Send on the host's request, with some parameters `changed`.

        The server's error and its progress go to the host, and cancelling the caller cancels the request.
        """
        params = {**(ctx.params or {}), **changed}
        meta = params.get("_meta") or {}
        # The protocol's own keys describe one connection, and the client adds those of the other.
        params["_meta"] = {key: item for key, item in meta.items() if not key.startswith("io.modelcontextprotocol/")}
        progress = ctx.session.report_progress if "progressToken" in meta else None
        session = self._connected().session
        for _ in range(_MAX_ROUNDS):
            request = types.Request[dict[str, Any], str](method=ctx.method, params=params)
            result: dict[str, Any] = await session.send_request(request, _ANY_RESULT, progress_callback=progress)
            if result.get("resultType") != "input_required" or ctx.protocol_version in MODERN_PROTOCOL_VERSIONS:
                return result
            params.pop("requestState", None)
            params |= await _answers(session, types.InputRequiredResult.model_validate(result))
        raise MCPError(types.INTERNAL_ERROR, f"the server {self.name!r} asked for input {_MAX_ROUNDS} times over")

    async def watch(self, uri: str, host: Host) -> None:
        """Have the server report changes to a resource from now on."""
        client = self._connected()
        if self.is_modern:
            self._tasks.start_soon(self._listen, client, host, {"resource_subscriptions": [uri]})
        else:
            request = types.SubscribeRequest(params=types.SubscribeRequestParams(uri=uri))
            await client.session.send_request(request, types.EmptyResult)

    def _connected(self) -> Client:
        if self._client is None:
            raise MCPError(types.INTERNAL_ERROR, f"the server {self.name!r} is not connected")
        return self._client

    async def _unopened(self, host: Host, stack: AsyncExitStack) -> Client:
        config = self.config
        transport: Any
        if config.command:
            env = {**self._env, **config.env}
            transport = StdioServerParameters(command=config.command, args=config.args, env=env, cwd=config.cwd)
        elif config.type == "sse":
            transport = sse_client(config.url, config.headers)
        else:
            http = await stack.enter_async_context(httpx2.AsyncClient(headers=config.headers, timeout=_HTTP_TIMEOUT))
            transport = streamable_http_client(config.url, http_client=http, keep_open_on_network_error=True)

        async def on_message(message: Any) -> None:
            if not isinstance(message, Exception) and not self.is_modern:
                sent = message.model_dump(by_alias=True, mode="json")
                if change := event_from_wire(sent["method"], sent["params"]):
                    await host.tell(change)

        return Client(
            transport,
            mode="legacy" if host.opened_with_handshake else "auto",  # the same revision needs no translating
            client_info=types.Implementation(name="tokenless", version=__version__),
            message_handler=on_message,
            cache=None,
            **host.callbacks(),
        )

    async def _listen(self, client: Client, host: Host, wanted: dict[str, Any]) -> None:
        with suppress(MCPError, SubscriptionLost):  # a server need not report changes
            async with client.listen(**wanted) as changes:
                async for change in changes:
                    await host.tell(change)

    def _cause(self, error: BaseException) -> str:
        while isinstance(error, BaseExceptionGroup):
            error = error.exceptions[0]
        cause = str(error).partition("\n")[0] or type(error).__name__
        return cause.replace(self.config.url, "its URL") if self.config.url else cause  # a URL may hold a key


async def _answers(session: ClientSession, wanted: types.InputRequiredResult) -> dict[str, Any]:
    """Put a server's questions to a host whose revision has no `input_required`, and give the retry's parameters."""
    answers = {}
    for key, question in (wanted.input_requests or {}).items():
        answer = await session.dispatch_input_request(ClientRequestContext(session=session, request_id=key), question)
        if isinstance(answer, types.ErrorData):
            raise MCPError.from_error_data(answer)
        answers[key] = answer.model_dump(by_alias=True, mode="json", exclude_none=True)
    return {"inputResponses": answers} | ({"requestState": wanted.request_state} if wanted.request_state else {})
