"""Claude Code's hook events. A built-in tool's result is replaced only in that tool's own shape."""

import json
import mmap
import re
import shlex
import time
from collections.abc import Iterator, Mapping
from fnmatch import fnmatchcase
from pathlib import Path

from tokenless.hosts.results import RETRIEVAL, Json, ToolCall, home, on_path, read_saved, texts
from tokenless.protocol.operations import OWN_PROXY_PREFIX
from tokenless.protocol.types import Attribution
from tokenless.runtime import Runtime

AGENT = "claude-code"
TOOLS = "Bash|Grep|Glob|mcp__.*"
"""The tools whose results `answer` may replace, as a hook's matcher."""

OLDEST_VERSION = "2.1.121"
"""Older hosts ignore a replacement."""

_BASH_CHARS = 30_000
_FAILURE_CHARS = 10_000
_GREP_CHARS = 20_000
_MCP_CHARS = 50_000
_TRANSCRIPT_LAG_SECONDS = 0.25
_MANAGED = ("/etc/claude-code", "/Library/Application Support/ClaudeCode")
_PREVIEW_CHARS = 2_000
_MCP_OVER_LIMIT = "Error: result ("


def answer(runtime: Runtime, event: Json, env: Mapping[str, str]) -> Json:
    """The reply to one event; an empty one changes nothing. It never holds a decision or a changed input."""
    if event["hook_event_name"] == "SessionStart":
        _prepare_shell(runtime, event, env)
    elif event["hook_event_name"] == "PostToolUse" and (result := _replace(runtime, event, env)):
        return {"hookSpecificOutput": {"hookEventName": "PostToolUse", "updatedToolOutput": result}}
    return {}


def user_settings(env: Mapping[str, str]) -> Path:
    """The settings file that holds for all of a user's projects."""
    return Path(env.get("CLAUDE_CONFIG_DIR") or home(env) / ".claude") / "settings.json"


def settings_in_force(env: Mapping[str, str], cwd: str) -> Iterator[Json]:
    """Each settings file that the host reads, as far as a hook can know them."""
    project = Path(env.get("CLAUDE_PROJECT_DIR") or cwd) / ".claude"
    managed = (Path(root, "managed-settings.json") for root in _MANAGED)
    for file in (user_settings(env), project / "settings.json", project / "settings.local.json", *managed):
        try:
            yield json.loads(file.read_bytes())
        except (OSError, ValueError):
            continue


def too_old(version: str) -> bool:
    """Whether a host of this version is known to ignore replacements."""
    found, oldest = (list(map(int, re.findall(r"\d+", text)[:3])) for text in (version, OLDEST_VERSION))
    return bool(found) and found < oldest


def obstacle(env: Mapping[str, str], cwd: str, permission_mode: str = "") -> str | None:
    """What in the host's settings keeps its shell from running `tokenless retrieve`."""
    files = list(settings_in_force(env, cwd))

    def listed(section: str, name: str) -> list[str]:
        return [rule for file in files for rule in file.get(section, {}).get(name, ())]

    if rule := next(filter(_covers_retrieval, listed("permissions", "deny")), None):
        return f"the rule {rule} denies it"
    if permission_mode == "dontAsk" and not any(map(_covers_retrieval, listed("permissions", "allow"))):
        return "no rule allows it"
    excluded = (_covers_retrieval(f"Bash({pattern})") for pattern in listed("sandbox", "excludedCommands"))
    if any(file.get("sandbox", {}).get("enabled") for file in files) and not any(excluded):
        return 'the sandbox keeps it from the stash; add "tokenless retrieve:*" to sandbox.excludedCommands'
    return None


def _covers_retrieval(rule: str) -> bool:
    tool, _, pattern = rule.removesuffix(")").partition("(")
    return fnmatchcase("Bash", tool) and fnmatchcase(RETRIEVAL, pattern.replace(":*", "*") or "*")


def _prepare_shell(runtime: Runtime, event: Json, env: Mapping[str, str]) -> None:
    """Have the agent's shell use the hook's stash, and book its retrievals to this session."""
    if file := env.get("CLAUDE_ENV_FILE"):
        values = {"AGENT_ID": AGENT, "SESSION_ID": event["session_id"], "DATA_DIR": runtime.settings.data_dir}
        with open(file, "a") as script:
            script.writelines(f"export TOKENLESS_{name}={shlex.quote(str(v))}\n" for name, v in values.items() if v)


def _replace(runtime: Runtime, event: Json, env: Mapping[str, str]) -> object:
    tool, result = event["tool_name"], event["tool_response"]
    is_mcp = tool.startswith("mcp__") and not tool.startswith(OWN_PROXY_PREFIX)
    if not is_mcp and tool not in ("Bash", "Grep", "Glob"):
        return None
    version, has_shell = _read_transcript(event, wait=tool != "Bash" and "CLAUDE_PROJECT_DIR" in env)
    if too_old(version):
        return None
    can_retrieve = (
        (tool == "Bash" or has_shell)
        and on_path(env)
        and not obstacle(env, event.get("cwd", "/"), event.get("permission_mode", ""))
    )
    who = Attribution(AGENT, event.get("session_id"), event.get("tool_use_id"))
    call = ToolCall(runtime, who, tool, can_retrieve, event["tool_input"]["command"] if tool == "Bash" else None)
    if is_mcp:
        return _mcp(call, result, event)
    return _bash(call, result, event) if tool == "Bash" else _search(call, result, event)


def _bash(call: ToolCall, result: Json, event: Json) -> Json | None:
    if any(result.get(flag) for flag in ("interrupted", "isImage", "structuredContent", "backgroundTaskId")):
        return None
    if path := result.get("persistedOutputPath"):
        view = call.view(read_saved(path, _results_folder(event)), _note(result["stdout"], path))
        # With the two fields left in, the host would show the first 2,000 characters of the view as a preview.
        rest = {name: value for name, value in result.items() if not name.startswith("persistedOutput")}
        return rest | {"stdout": view} if view else None
    views = {stream: view for stream in ("stdout", "stderr") if (view := call.view(result.get(stream)))}
    return result | views if views else None


def _search(call: ToolCall, result: Json, event: Json) -> Json | None:
    text = result.get("content") or "\n".join(result.get("filenames", ()))
    if not (view := call.view(text, _shown(text, _GREP_CHARS, event))):
        return None
    return result | ({"content": view} if result.get("content") else {"filenames": view.rstrip("\n").split("\n")})


def _mcp(call: ToolCall, result: object, event: Json) -> object:
    if isinstance(result, list):
        whole = "\n".join(texts(result))
        if len(whole) <= _MCP_CHARS:
            return call.blocks(result)
        return call.view(whole, _shown(whole, _MCP_CHARS, event)) if len(texts(result)) == len(result) else None
    # The host shows an object as its JSON text, and has made a text of `structuredContent` already.
    text = result if isinstance(result, str) else json.dumps(result, ensure_ascii=False, separators=(",", ":"))
    if text.startswith(_MCP_OVER_LIMIT):  # only the host's notice, which says where the result is
        return call.view(None, text)
    return call.view(text, _shown(text, _MCP_CHARS, event))


def shown_of_bash(text: str, *, failed: bool) -> str:
    """A text as long as what the host would show of a command's output."""
    return text[:_FAILURE_CHARS] if failed else _shown(text, _BASH_CHARS, {}) or text


def shown_of_mcp(text: str) -> str | None:
    """What the host would show in place of an MCP result, if that is too long for it."""
    return _shown(text, _MCP_CHARS, {})


def _shown(text: str, limit: int, event: Json) -> str | None:
    if len(text) <= limit:
        return None
    return _note(text, str(_results_folder(event) / f"{event.get('tool_use_id')}.txt"))


def _note(text: str, path: str) -> str:
    """What the host shows of a result that it saved to a file, but for the size."""
    preview = text[:_PREVIEW_CHARS]
    if (end := preview.rfind("\n")) > _PREVIEW_CHARS // 2:
        preview = preview[:end]
    head = f"Output too large (00.0KB). Full output saved to: {path}\n\nPreview (first 2KB):"
    return f"<persisted-output>\n{head}\n{preview}\n...\n</persisted-output>"


def _session_folder(event: Json) -> Path:
    return Path(event.get("transcript_path", "/").removesuffix(".jsonl"))


def _results_folder(event: Json) -> Path:
    return _session_folder(event) / "tool-results"


def _read_transcript(event: Json, *, wait: bool) -> tuple[str, bool]:
    """The host's version, and whether this very agent has a shell: a subagent or `--tools` may leave it none."""
    file = Path(event.get("transcript_path", "/"))
    if agent := event.get("agent_id"):
        file = _session_folder(event) / "subagents" / f"agent-{agent}.jsonl"
    deadline = time.monotonic() + (_TRANSCRIPT_LAG_SECONDS if wait else 0)
    while not (file.is_file() and file.stat().st_size):
        if time.monotonic() >= deadline:
            return "", False
        time.sleep(0.01)
    with file.open("rb") as stream, mmap.mmap(stream.fileno(), 0, access=mmap.ACCESS_READ) as lines:
        # A result may have a "version" of its own, but the host's stands right before this key.
        stamp = lines.rfind(b'"version":"', 0, max(lines.rfind(b'"gitBranch":'), 0))
        version = lines[stamp : stamp + 40].split(b'"')[3].decode() if stamp >= 0 else ""
        # A request's shape lists the tools on offer. Hosts that log none show only that the agent has used the shell.
        offered = max(lines.rfind(b'{"type":"api-request-shape"'), 0)
        return version, lines.find(b'"name":"Bash"', offered) >= 0
