"""One agent's tools, and the views of other tools' results that go with them."""

import json
import os
import re
from collections.abc import Callable, Collection, Iterable
from functools import lru_cache, partial
from pathlib import Path
from typing import Any, Self, TypeVar

from tokenless import masking
from tokenless.compress.kinds.html import READS_FILES
from tokenless.compress.markers import RecoveryMethod
from tokenless.errors import InvalidInputError, StoreError, TokenlessError
from tokenless.hosts.results import room
from tokenless.protocol import operations
from tokenless.protocol.types import Attribution, ContentOrigin
from tokenless.runtime import Runtime
from tokenless.settings import Warn
from tokenless.tools.definition import Tool
from tokenless.tools.discovery import Discovery, Invoke, RemoteTool
from tokenless.tools.files import Files
from tokenless.tools.observations import INLINE_CHARS, Observations, excerpt
from tokenless.tools.retrieve import retrieve_tool

RECOVERY = RecoveryMethod.tool(operations.RETRIEVE_TOOL)

_SESSIONS_REMEMBERED = 10_000

_Json = TypeVar("_Json")


class Toolbox:
    """`tokenless_retrieve`, and the tools of the experiments that are asked for. Threads may share it.

    `read_root` adds `read_file`, which refuses the `deny_reads` patterns. `retain_observations` adds
    `read_observation`. The experiments scrub the `known` secrets from what they show.
    """

    def __init__(
        self,
        runtime: Runtime,
        warn: Warn,
        *,
        read_root: str | os.PathLike[str] | None = None,
        deny_reads: Iterable[str] = (),
        retain_observations: bool = False,
        known: Collection[str] = (),
    ) -> None:
        self.runtime = runtime
        self.discovery = Discovery(warn, known)
        self._warn = warn
        self._known = known
        self._observations: Observations | None = None
        self._local = [retrieve := retrieve_tool(runtime)]
        definition = {"name": retrieve.name, "description": retrieve.description, "input_schema": retrieve.parameters}
        charge = partial(runtime.charge_definition, json.dumps(definition, separators=(",", ":")))
        self._charge_once = lru_cache(_SESSIONS_REMEMBERED)(charge)
        self._discovering: list[Tool] = []
        stores = runtime.settings.data_dir, runtime.settings.stats_db, runtime.settings.stash_db
        if read_root is not None:
            private = [Path(f"{path}{suffix}") for path in stores if path for suffix in ("", "-wal", "-shm")]
            self._local.append(Files(Path(read_root), deny_reads, private).tool(self._present_file))
        if retain_observations:
            if runtime.settings.data_dir is None:
                raise StoreError("observations cannot be retained without a usable data directory")
            self._observations = Observations(runtime.settings.data_dir, known)
            self._local.append(self._observations.tool())

    @property
    def tools(self) -> dict[str, Tool]:
        """The tools to offer the model, by name."""
        return {tool.name: tool for tool in (*self._local, *self._discovering)}

    def discover(self, remote_tools: Iterable[RemoteTool], invoke: Invoke | None = None) -> None:
        """Offer `remote_tools`, none of which may need approval, through `mcp_discover` and `mcp_invoke`.

        Without `invoke`, the caller serves `mcp_invoke` itself, through `discovery.resolve`.
        """
        self.discovery.register(remote_tools)

        def viewed(tool: RemoteTool, arguments: dict[str, Any], who: Attribution) -> str:
            if invoke is None:
                raise TokenlessError("this toolbox was given no way to invoke remote tools")
            return self.view(tool.name, invoke(tool, arguments, who), who)

        self._discovering = self.discovery.tools(viewed)

    def call(self, name: str, arguments: Any, who: Attribution) -> str:
        """The result of one of `tools`. A `TokenlessError` says, in words meant for the model, why there is none."""
        if name not in self.tools:
            raise InvalidInputError(f"there is no tool named {name[:80]!r}")
        return self.tools[name].call(arguments, who)

    def charge_definition(self, who: Attribution) -> None:
        """Charge a session, once, for being offered `tokenless_retrieve`. `view` does this itself."""
        self._charge_once(Attribution(who.agent_id, who.session_id))

    def scrubbed(self, value: _Json) -> _Json:
        """A JSON value without its secrets, if observations are retained. Otherwise results are not scrubbed."""
        return masking.scrub_json(value, self._known) if self._observations else value

    def view(
        self,
        tool_name: str,
        text: str,
        who: Attribution,
        *,
        failed: bool = False,
        shown: str | None = None,
        keep_json: bool = False,
        accept: Callable[[str], bool] | None = None,
    ) -> str:
        """What a model that has these tools is to read in place of another tool's result.

        `shown` is what the host would show if the result is too long for it. With `keep_json`, JSON stays JSON.
        A view that `accept` refuses is neither given nor booked.
        """
        if tool_name in self.tools:
            return text
        self.charge_definition(who)
        text = self.scrubbed(text)
        if self._observations and len(text) > INLINE_CHARS and not keep_json:
            preview = self._observations.preview(text)
            if accept is None or accept(preview):
                return preview
        request = operations.text_request(who, RECOVERY, None, failed, room(self.runtime, shown))
        request = request._replace(
            tool_name=tool_name,
            content_origin=ContentOrigin.FILE_READ if re.search(READS_FILES, tool_name) else ContentOrigin.API_RESPONSE,
            capabilities=request.capabilities._replace(replace_with_text=not keep_json),
        )
        try:
            return operations.view_result(self.runtime, request, text, shown, accept=accept).emitted or text
        except TokenlessError as error:
            self._warn(f"passing the original through: {error}")
            return text

    def close(self) -> None:
        """Delete the observations."""
        if self._observations:
            self._observations.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _present_file(self, text: str) -> str:
        text = masking.scrub(text, self._known)
        return self._observations.preview(text) if self._observations and len(text) > INLINE_CHARS else excerpt(text)
