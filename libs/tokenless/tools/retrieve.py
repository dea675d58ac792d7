"""`tokenless_retrieve`, which redeems a view's marker."""

from typing import Any

from tokenless.compress.select import Selection
from tokenless.protocol.operations import RETRIEVE_TOOL
from tokenless.protocol.types import Attribution
from tokenless.runtime import Runtime
from tokenless.tools.definition import Tool, parameters

_PARTS = {
    "grep": "Only lines matching this regex",
    "lines": "Line range, such as 10-40",
    "path": "Part of JSON, such as items[3].name",
    "chars": "Character range, such as 1-2000",
}


def retrieve_tool(runtime: Runtime) -> Tool:
    """The tool, reading the stash of `runtime`."""

    def run(arguments: dict[str, Any], who: Attribution) -> str:
        selection = Selection(**{part: arguments.get(part) or None for part in _PARTS})
        return runtime.retrieve_text(arguments["hash_or_marker"], who, selection)

    return Tool(
        RETRIEVE_TOOL,
        "Get the exact original of a shortened tool result. Ask for a part if that is enough.",
        parameters(
            {"hash_or_marker": {"type": "string"}},
            {part: {"type": "string", "description": meaning} for part, meaning in _PARTS.items()},
        ),
        run,
    )
