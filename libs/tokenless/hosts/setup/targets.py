"""What each host's settings need, and the file that holds them."""

import json
import os
import re
import shlex
from collections.abc import Mapping
from importlib.metadata import files
from pathlib import Path
from typing import Any, NamedTuple

from tokenless.errors import TokenlessError
from tokenless.hosts import claude_code
from tokenless.hosts.results import home
from tokenless.hosts.setup import jsonc, toml
from tokenless.hosts.setup.entries import Entry, Syntax, merge, unmerge, users_own

MCP_HOSTS = ("codex", "cursor", "gemini")
HOSTS = ("claude-code", "opencode", *MCP_HOSTS)

_SERVE = ["serve", "--detach", "--idle-minutes", "30"]
ALLOW_RETRIEVAL = "Bash(tokenless retrieve:*)"
_STORE_VARIABLES = ("TOKENLESS_DATA_DIR", "TOKENLESS_STASH_DB", "TOKENLESS_STATS_DB")


class SettingsFile(NamedTuple):
    """Entries in a file that is the user's."""

    file: Path
    syntax: Syntax
    entries: list[Entry]

    def installed(self, text: str | None) -> str:
        """`text` with our entries. None stands for no file."""
        return merge(self.syntax, self._document(text), self.entries)

    def spared(self, text: str | None) -> list[list[str]] | None:
        """What uninstalling is to leave of `text`, or None if that was settled by an earlier installation."""
        data = self.syntax.loads(self._document(text))
        if any(entry.found(data) for entry in self.entries if not isinstance(entry.value, str)):
            return None
        return [] if text is None else users_own(data, self.entries)

    def uninstalled(self, text: str, spared: list[list[str]]) -> str | None:
        """`text` without our entries, or None if the file was there only for them."""
        if self.spared(text) is not None:
            return text
        rest = unmerge(self.syntax, text, self.entries, spared)
        return None if rest == self.syntax.EMPTY and [] not in spared else rest

    def value(self, text: str | None) -> Any:
        """Our first entry as it stands in `text`, or None."""
        return next(iter(self.entries[0].found(self.syntax.loads(self._document(text))).values()), None)

    def _document(self, text: str | None) -> str:
        return text if text and text.strip() else self.syntax.EMPTY


class PluginFile(NamedTuple):
    """A file that is ours alone, with the methods of `SettingsFile`."""

    file: Path
    text: str

    def installed(self, text: str | None) -> str:
        if text and not self._is_ours(text):
            raise ValueError("it is another plugin")
        return self.text

    def spared(self, text: str | None) -> None:
        return None

    def uninstalled(self, text: str, spared: list[list[str]]) -> str | None:
        return None if self._is_ours(text) else text

    def _is_ours(self, text: str) -> bool:
        return text.startswith(self.text.partition("\n")[0])


Target = SettingsFile | PluginFile


def own_executable() -> str:
    """This installation's `tokenless`, wherever its installer put it."""
    for file in files("tokenless-suite") or ():
        if file.name == "tokenless":
            return os.path.abspath(str(file.locate()))
    raise TokenlessError("this installation has no tokenless command; install the package again")


def target(host: str, executable: str, env: Mapping[str, str], servers: Path | None = None) -> Target:
    """Where `host` is told to run `executable`. The path is absolute, since an editor's `PATH` is not the shell's.

    `servers` is an `mcpServers` file for `tokenless mcp` to proxy.
    """
    match host:
        case "claude-code":
            return SettingsFile(claude_code.user_settings(env), jsonc, _claude_code(shlex.quote(executable)))
        case "opencode":
            folder = Path(env.get("XDG_CONFIG_HOME") or home(env) / ".config", "opencode", "plugins")
            source = Path(claude_code.__file__).with_name("opencode.js").read_text()
            source = source.replace("SERVE = []", f"SERVE = {json.dumps(_SERVE)}")
            source = source.replace('TOKENLESS = "tokenless"', f"TOKENLESS = {json.dumps(executable)}")
            return PluginFile(folder / "tokenless-suite.js", source)
        case "codex":
            file = Path(env.get("CODEX_HOME") or home(env) / ".codex", "config.toml")
            return SettingsFile(file, toml, [_server("mcp_servers", host, executable, env, servers)])
        case "cursor":
            file = home(env) / ".cursor" / "mcp.json"
        case _:
            file = Path(env.get("GEMINI_CLI_HOME") or home(env), ".gemini", "settings.json")
    return SettingsFile(file, jsonc, [_server("mcpServers", host, executable, env, servers)])


def _claude_code(executable: str) -> list[Entry]:
    hook = {"type": "command", "command": f"{executable} hook claude-code", "timeout": 20}
    # What these two events print goes to the model, and status 2 would block the prompt.
    start = f"{executable} {shlex.join(_SERVE)} >/dev/null || true"
    serve = {"type": "command", "command": start, "timeout": 20, "async": True}
    return [
        Entry(("hooks", "PostToolUse"), None, {"matcher": claude_code.TOOLS, "hooks": [hook]}, _runs_only_us),
        Entry(("hooks", "SessionStart"), None, {"hooks": [hook, serve]}, _runs_only_us),
        # The resident process may have gone idle during a break in the session.
        Entry(("hooks", "UserPromptSubmit"), None, {"hooks": [serve]}, _runs_only_us),
        Entry(("permissions", "allow"), None, ALLOW_RETRIEVAL, lambda rule: rule == ALLOW_RETRIEVAL),
    ]


def _runs_only_us(group: Any) -> bool:
    match group:
        case {"hooks": [_, *_] as hooks}:
            commands = (str(hook.get("command")) if isinstance(hook, dict) else "" for hook in hooks)
            return all(re.search(r"\btokenless'? (hook claude-code$|serve --detach )", each) for each in commands)
    return False


def _server(section: str, host: str, executable: str, env: Mapping[str, str], servers: Path | None) -> Entry:
    args = ["mcp", "--agent-id", host]
    server: dict[str, object] = {"command": executable, "args": [*args, "--config", str(servers)] if servers else args}
    # A host gives its servers few of its own variables.
    if stores := {name: env[name] for name in _STORE_VARIABLES if env.get(name)}:
        server["env"] = stores

    def is_ours(old: Any) -> bool:
        match old:
            case {"command": str(command), "args": list(words)}:
                return os.path.basename(command) == "tokenless" and words[: len(args)] == args
        return False

    return Entry((section,), "tokenless", server, is_ours)
