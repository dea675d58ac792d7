"""What the hooks of all hosts share: one tool call's texts, and whether its agent could get an original back."""

import os
import shutil
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

from tokenless.compress.markers import RecoveryMethod
from tokenless.protocol.operations import POST_TOOL_OPERATION, text_request, view_result
from tokenless.protocol.types import Attribution, ContentOrigin
from tokenless.runtime import Runtime

RETRIEVAL = f"tokenless retrieve {'0' * 24}"
"""A command such as a marker asks for, to hold against a host's permission rules."""

MAX_SAVED_BYTES = 8 * 2**20
"""A larger output stays as the host cut it: its view would take seconds, and save no more than a small one's."""

Json = dict[str, Any]


class ToolCall(NamedTuple):
    """A finished call. `command` is there if the tool is the host's shell."""

    runtime: Runtime
    who: Attribution
    tool: str
    can_retrieve: bool
    command: str | None = None
    exit_code: int = 0
    operation: str = POST_TOOL_OPERATION

    def view(self, text: str | bytes | None, shown: str | None = None) -> str | None:
        """The view of `text`, if one is to replace it.

        `shown` is what the host would show in place of a text that is too long for it, and so is what a view has to
        beat. If the text itself is not to be had, `shown` is only booked.
        """
        if not (content := text or shown):
            return None
        recovery = RecoveryMethod.shell() if self.can_retrieve else RecoveryMethod()
        request = text_request(self.who, recovery, self.command, self.exit_code, room(self.runtime, shown))
        request = request._replace(
            tool_name=self.tool,
            content_origin=ContentOrigin.API_RESPONSE if self.command is None else ContentOrigin.COMMAND_OUTPUT,
            capabilities=request.capabilities._replace(replace_output=bool(text)),
        )
        return view_result(self.runtime, request, content, shown, self.operation).emitted

    def blocks(self, blocks: list[Json]) -> list[Json] | None:
        """MCP content with each text block shortened, or None if none was."""
        views = [self.view(block["text"]) if block["type"] == "text" else None for block in blocks]
        if not any(views):
            return None
        return [block | {"text": view} if view else block for block, view in zip(blocks, views, strict=True)]


def room(runtime: Runtime, shown: str | None) -> int | None:
    """How long a view may be to beat `shown`. It is denser than a host's preview, so it has to be shorter."""
    return min(len(shown) * 4 // 5, runtime.settings.max_view_chars) if shown else None


def texts(blocks: list[Json]) -> list[str]:
    """The texts in MCP content."""
    return [block["text"] for block in blocks if block["type"] == "text"]


def read_saved(path: str, folder: Path) -> str | None:
    """An output that the host saved. Only a file right in its `folder` is read, whatever a payload names."""
    file = Path(os.path.realpath(path))
    if file.parent != folder.resolve() or not file.is_file() or file.stat().st_size > MAX_SAVED_BYTES:
        return None
    try:
        return file.read_bytes().decode()
    except UnicodeDecodeError:
        return None


def home(env: Mapping[str, str]) -> Path:
    """The caller's home folder."""
    return Path(env.get("HOME") or Path.home())


def on_path(env: Mapping[str, str]) -> bool:
    """Whether `tokenless` in the caller's shell is this product. Tokenless's own command cannot read our stash."""
    found = shutil.which("tokenless", path=env.get("PATH", ""))
    if found is None:
        return False
    with open(found, "rb") as script:
        return b"tokenless_cli" in script.read(4096)
