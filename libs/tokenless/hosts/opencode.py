"""The events that our OpenCode plugin, `opencode.js`, sends: a tool's input and output, and its agent's rules."""

from collections.abc import Mapping
from fnmatch import fnmatchcase
from pathlib import Path

from tokenless.hosts.results import RETRIEVAL, Json, ToolCall, home, on_path, read_saved, texts
from tokenless.protocol.types import Attribution
from tokenless.runtime import Runtime

AGENT = "opencode"

_SEARCH_TOOLS = ("grep", "glob")
_MAX_LINES = 2_000
_MAX_BYTES = 50 * 1024
_CUT_NOTE = """

...0000 bytes truncated...

The tool call succeeded but the output was truncated. Full output saved to: ~/.local/share/opencode/tool-output/tool_0
"""


def answer(runtime: Runtime, event: Json, env: Mapping[str, str]) -> Json:
    """The fields of the tool's output to overwrite."""
    asked, output = event["input"], event["output"]
    tool, facts = asked["tool"], output.get("metadata") or {}
    who = Attribution(AGENT, asked.get("sessionID"), asked.get("callID"))
    call = ToolCall(runtime, who, tool, _may_retrieve(event.get("rules", [])) and on_path(env))
    if "content" in output:
        blocks = None if tool.startswith("tokenless_") else _mcp(call, output["content"])  # our proxy books its own
        return {"content": blocks} if blocks else {}
    if tool == "bash" and facts.get("exit") is not None:  # without a status it timed out or was stopped
        call = call._replace(command=asked["args"]["command"], exit_code=facts["exit"])
    elif tool not in _SEARCH_TOOLS:
        return {}
    text = output["output"]
    view = call.view(_whole(text, facts["outputPath"], env), text) if "outputPath" in facts else call.view(text)
    return {"output": view} if view else {}


def shown_of_bash(text: str) -> str:
    """The end of a command's output, as much as the host would show."""
    tail = "\n".join(text.rsplit("\n", _MAX_LINES)[-_MAX_LINES:])
    return tail.encode(errors="replace")[-_MAX_BYTES:].decode(errors="ignore")


def _may_retrieve(rules: list[Json]) -> bool:
    """The last rule that matches decides. "ask" is not enough: with nobody there to ask, the host ends the run."""
    actions = [
        rule["action"]
        for rule in rules
        if fnmatchcase("bash", rule["permission"]) and fnmatchcase(RETRIEVAL, rule["pattern"])
    ]
    return actions[-1:] == ["allow"]


def _whole(shown: str, path: str, env: Mapping[str, str]) -> str | None:
    data = Path(env.get("XDG_DATA_HOME") or home(env) / ".local" / "share")
    saved = read_saved(path, data / "opencode" / "tool-output")
    # The host sometimes loses the end of a burst, and a view of that file would hide what the model was to see.
    return saved if saved and saved.endswith(shown[-200:]) else None


def _mcp(call: ToolCall, blocks: list[Json]) -> list[Json] | None:
    """The host joins the texts, and cuts them only after the plugin has run."""
    whole = "\n\n".join(texts(blocks))
    head = "\n".join(whole.split("\n", _MAX_LINES)[:_MAX_LINES]).encode()
    if len(head) > _MAX_BYTES:
        head = head[: max(head.rfind(b"\n", 0, _MAX_BYTES), 0)]
    if (shown := head.decode()) == whole:
        return call.blocks(blocks)
    view = call.view(whole, shown + _CUT_NOTE)
    return [{"type": "text", "text": view}, *(block for block in blocks if block["type"] != "text")] if view else None
