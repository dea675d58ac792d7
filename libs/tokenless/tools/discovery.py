"""`mcp_discover` and `mcp_invoke`: two definitions that stand in for many, at the price of a turn."""

import re
import string
from collections import Counter
from collections.abc import Callable, Collection, Iterable
from typing import Any, NamedTuple

from tokenless.compress import jsontext
from tokenless.masking import REDACTED, scrub, scrub_json
from tokenless.protocol.types import Attribution
from tokenless.settings import Warn
from tokenless.tools.definition import Schema, Tool, checked, integer, parameters

DISCOVER = "mcp_discover"
INVOKE = "mcp_invoke"
NOT_DISCOVERED = "That tool is unknown or not yet discovered. Call mcp_discover first, and use a name that it gives."

_LIMITS = {"max_results": 8, "max_item_bytes": 8192, "max_output_bytes": 24576}
_INVOKE_PARAMETERS = parameters({"name": {"type": "string", "minLength": 1}, "arguments": {"type": "object"}})
_ASCII_LOWER = str.maketrans(string.ascii_uppercase, string.ascii_lowercase)
_UNAVAILABLE = {
    "unavailable_metadata_too_large": "This tool's definition is too large, so it cannot be invoked.",
    "unavailable_page_size_limit": "This tool did not fit the page. Ask again with a narrower query.",
    "unavailable_sensitive_metadata": "This tool's definition holds a secret, so it cannot be invoked.",
}


class RemoteTool(NamedTuple):
    """A tool of an MCP server."""

    server: str
    remote_name: str
    description: str
    parameters: Schema

    @property
    def name(self) -> str:
        """What the model calls it in `mcp_invoke`."""
        return re.sub("[^A-Za-z0-9_-]", "_", f"mcp__{self.server}__{self.remote_name}")[:64]


Invoke = Callable[[RemoteTool, dict[str, Any], Attribution], str]
"""Calls a remote tool with the given arguments, and gives its result as text."""


class Discovery:
    """The tools that may be discovered, and which of them have been.

    A host that approves `mcp_invoke` approves them all, so register only tools that need no approval of their own.
    """

    def __init__(self, warn: Warn, known: Collection[str] = ()) -> None:
        self._warn = warn
        self._known = known
        self._registry: dict[str, RemoteTool] = {}
        self._discovered: dict[str, RemoteTool] = {}

    def register(self, tools: Iterable[RemoteTool]) -> None:
        """Replace the registry. A tool whose definition has changed has to be discovered again."""
        ordered = sorted(tools, key=lambda tool: tool.name)
        counts = Counter(tool.name for tool in ordered)
        for name in (name for name, count in counts.items() if count > 1):
            self._warn(f"leaving out the {counts[name]} tools that would all be named {scrub(name, self._known)}")
        self._registry = {tool.name: tool for tool in ordered if counts[tool.name] == 1}

    def resolve(self, arguments: Any) -> tuple[RemoteTool, dict[str, Any]] | None:
        """The tool and arguments that a call of `mcp_invoke` stands for, if the model has discovered that tool."""
        given = checked(_INVOKE_PARAMETERS, arguments)
        tool = self._discovered.get(given["name"])
        return (tool, given["arguments"]) if tool and tool == self._registry.get(tool.name) else None

    def tools(self, invoke: Invoke) -> list[Tool]:
        """The two tools, or neither if there is nothing to discover."""

        def run(arguments: dict[str, Any], who: Attribution) -> str:
            found = self.resolve(arguments)
            return invoke(*found, who) if found else NOT_DISCOVERED

        servers = scrub(", ".join(sorted({tool.server for tool in self._registry.values()})), self._known)
        search = {
            "query": {"type": "string", "maxLength": 128, "description": "Substring of a name or description"},
            "offset": {"type": "integer", "minimum": 0},
            "limit": integer(1, _LIMITS["max_results"]),
        }
        both = [
            Tool(DISCOVER, f"Find tools of {servers}, with their schemas.", parameters({}, search), self._page),
            Tool(INVOKE, "Call a tool that mcp_discover gave, by its name.", _INVOKE_PARAMETERS, run),
        ]
        return both if self._registry else []

    def _page(self, arguments: dict[str, Any], _: Attribution) -> str:
        query, offset = arguments.get("query", "").translate(_ASCII_LOWER), arguments.get("offset", 0)
        matches = [
            tool
            for tool in self._registry.values()
            if any(query in scrub(text, self._known).translate(_ASCII_LOWER) for text in (tool.name, *tool[:3]))
        ]

        def page(entries: list[dict[str, Any]]) -> dict[str, Any]:
            end = offset + len(entries)
            counts = {"offset": offset, "returned": len(entries), "total_matches": len(matches)}
            return {"tools": entries, **counts, "next_offset": end if end < len(matches) else None, "limits": _LIMITS}

        entries: list[dict[str, Any]] = []
        for tool in matches[offset : offset + arguments.get("limit", _LIMITS["max_results"])]:
            entry = self._entry(tool)
            if entry["status"] == "available" and _size(page([*entries, entry])) > _LIMITS["max_output_bytes"]:
                entry = _unavailable(entry, "unavailable_page_size_limit")
            if _size(page([*entries, entry])) > _LIMITS["max_output_bytes"]:
                break
            entries.append(entry)
            if entry["status"] == "available":
                self._discovered[tool.name] = tool
        return jsontext.dumps(page(entries))

    def _entry(self, tool: RemoteTool) -> dict[str, Any]:
        names = {"name": tool.name, "remote_name": tool.remote_name, "server": tool.server}
        if scrub_json(names, self._known) != names:
            return _unavailable(dict.fromkeys(names, REDACTED), "unavailable_sensitive_metadata")
        definition = scrub_json({"description": tool.description, "parameters": tool.parameters}, self._known)
        entry: dict[str, Any] = names | definition | {"status": "available"}
        if _repeats_a_key(definition):
            return _unavailable(names, "unavailable_sensitive_metadata")
        if _size(entry) > _LIMITS["max_item_bytes"]:
            return _unavailable({key: name[:256] for key, name in names.items()}, "unavailable_metadata_too_large")
        return entry


def _unavailable(entry: dict[str, Any], status: str) -> dict[str, Any]:
    return entry | {"description": _UNAVAILABLE[status], "parameters": None, "status": status}


def _size(value: Any) -> int:
    return len(jsontext.dumps(value).encode(errors="replace"))


def _repeats_a_key(value: Any) -> bool:
    if isinstance(value, dict):
        return any(isinstance(key, jsontext.RepeatedKey) or _repeats_a_key(item) for key, item in value.items())
    return isinstance(value, list) and any(map(_repeats_a_key, value))
