"""Stash keys, and the sentences that tell a model how to redeem one."""

import re
from typing import Literal, NamedTuple

from blake3 import blake3

_KEY = r"([0-9a-fA-F]{24})(?![\w-])"
_SHELL = "If needed, run in shell: tokenless retrieve "
_TOOL = "If needed, call tool {} with hash_or_marker="
_TOOL_NAME = "[A-Za-z0-9_-]{1,64}"


class RecoveryMethod(NamedTuple):
    """How the reader of a view can get an original back. The default is that it cannot."""

    kind: Literal["none", "shell", "tool"] = "none"
    name: str | None = None

    @classmethod
    def shell(cls) -> "RecoveryMethod":
        """The reader can run `tokenless retrieve`."""
        return cls("shell")

    @classmethod
    def tool(cls, name: str) -> "RecoveryMethod":
        """The reader can call the named tool."""
        if not re.fullmatch(_TOOL_NAME, name):
            raise ValueError(f"recovery tool name must be 1 to 64 ASCII letters, digits, '_' or '-': {name!r}")
        return cls("tool", name)

    def instruction(self, key: str) -> str:
        """The sentence that redeems `key`, or nothing if there is no way to."""
        if self.kind == "none":
            return ""
        return (_SHELL if self.kind == "shell" else _TOOL.format(self.name)) + key


def stash_key(data: bytes) -> str:
    """The name of `data` in the stash and in events."""
    return blake3(data).hexdigest(12)


def find_keys(text: str, tool_name: str | None = _TOOL_NAME) -> list[str]:
    """The keys that markers in `text` offer. A tool's marker counts only under `tool_name` (by default, any)."""
    if "If needed, " not in text and "<<" not in text:
        return []
    leads = [_SHELL] if tool_name is None else [_SHELL, _TOOL.format(tool_name)]
    found = re.findall(rf"<<tokenless:{_KEY}>>|(?<![\w-])(?:{'|'.join(leads)}){_KEY}", text, re.ASCII)
    return [(bracketed or plain).lower() for bracketed, plain in found]


def parse_key(hash_or_marker: str) -> str | None:
    """The key that a bare hash, or the first marker in a text, names."""
    text = hash_or_marker.strip()
    return text.lower() if re.fullmatch(_KEY, text) else next(iter(find_keys(text)), None)
