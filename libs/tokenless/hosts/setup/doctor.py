"""Tests each link between an agent and a record. A test returns what it found, or raises what is wrong."""

import json
import shlex
import shutil
import subprocess
import tempfile
from collections.abc import Callable, Iterator, Mapping
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import NamedTuple

from tokenless.compress import markers
from tokenless.errors import TokenlessError
from tokenless.hosts import claude_code
from tokenless.hosts.results import Json, on_path
from tokenless.hosts.setup import install, targets
from tokenless.protocol.operations import RETRIEVE_TOOL
from tokenless.settings import Settings, Warn
from tokenless.stash.sqlite import SqliteStash
from tokenless.stats import source
from tokenless.stats.queries import Query
from tokenless.stats.reports import Filter

MCP_LIMIT = "only the results of MCP servers in the file given to install --servers are shortened in this host"

_SECONDS = 30
_SAMPLE = "".join(f"2026-01-01T00:{n // 60:02}:{n % 60:02}Z INFO job {n} took {n * 7 % 90} ms\n" for n in range(300))
_SAMPLE_EVENTS = {
    "claude-code": {
        "hook_event_name": "PostToolUse",
        "tool_name": "Bash",
        "tool_input": {"command": "jobs"},
        "tool_response": {"stdout": _SAMPLE},
    },
    "opencode": {
        "input": {"tool": "bash", "args": {"command": "jobs"}},
        "output": {"output": _SAMPLE, "metadata": {"exit": 0}},
        "rules": [{"permission": "*", "pattern": "*", "action": "allow"}],
    },
}

Link = tuple[str, Callable[[], str]]


class Doctor(NamedTuple):
    """One user's set-up, as seen from their shell."""

    settings: Settings
    warn: Warn
    env: Mapping[str, str]
    cwd: Path
    executable: str

    def shared_links(self) -> Iterator[Link]:
        """What every host depends on."""
        yield "switches", self._switches
        yield "stash", self._stash

    def setup_links(self, host: str) -> Iterator[Link]:
        """What has to be in place for `host`."""
        yield "settings", partial(self._installed, host)
        if host == claude_code.AGENT:
            yield "host", self._claude_code
        if host in _SAMPLE_EVENTS:
            yield "PATH", self._path

    def trial_links(self, host: str) -> Iterator[Link]:
        """Whether what `host` runs works, and whether it has run."""
        if host in _SAMPLE_EVENTS:
            yield "hook", partial(self._hook, host)
        else:
            yield "server", partial(self._server, host)
        yield "records", partial(self._records, host)

    def _switches(self) -> str:
        for name, switch in (("recording", self.settings.stats), ("compression", self.settings.compression)):
            if not switch:
                raise TokenlessError(f"{name} is off (via {switch.source})")
        return "recording and compression are on"

    def _stash(self) -> str:
        if self.settings.stash_db is None:
            raise TokenlessError("there is no usable data directory; mend TOKENLESS_DATA_DIR")
        # The sample is given no lifetime, since even a full stash takes a text that it holds already.
        with closing(SqliteStash(self.settings.stash_db, 0, self.settings.stash_bytes)) as stash:
            stash.put({markers.stash_key(_SAMPLE.encode()): _SAMPLE.encode()})
        return f"{self.settings.stash_db} takes an original"

    def _installed(self, host: str) -> str:
        target = targets.target(host, self.executable, self.env)
        with install.reporting(target.file):
            text = install.read(target.file)
            if target.installed(text) != text:
                raise TokenlessError(f"{target.file} does not run {self.executable}; run: tokenless install {host}")
        if host == "opencode" and (rival := target.file.with_name("tokenless.js")).exists():
            raise TokenlessError(f"{rival} replaces results too; remove it")
        return f"{target.file} is set up"

    def _claude_code(self) -> str:
        file = claude_code.user_settings(self.env)
        try:
            json.loads(install.read(file) or "{}")
        except ValueError as error:
            raise TokenlessError(f"Claude Code ignores {file}, which is not plain JSON: {error}") from None
        for settings in claude_code.settings_in_force(self.env, str(self.cwd)):
            for name in ("disableAllHooks", "allowManagedHooksOnly"):
                if settings.get(name):
                    raise TokenlessError(f"{name} is set, so Claude Code does not run the hook")
            plugins = [name for name, on in settings.get("enabledPlugins", {}).items() if on]
            if rival := next((name for name in plugins if name.startswith("tokenless@")), None):
                raise TokenlessError(f"the plugin {rival} replaces results too, and only one can win; disable it")
        if cause := claude_code.obstacle(self.env, str(self.cwd)):
            raise TokenlessError(f"nothing is left out, since the agent cannot run tokenless retrieve: {cause}")
        if not (claude := shutil.which("claude", path=self.env.get("PATH", ""))):
            return f"claude is not on this PATH; it has to be {claude_code.OLDEST_VERSION} or later"
        version = self._run([claude, "--version"], self.env).strip()
        if claude_code.too_old(version):
            raise TokenlessError(f"{version} ignores replacements; update to {claude_code.OLDEST_VERSION} or later")
        return f"{version} applies replacements"

    def _path(self) -> str:
        found = shutil.which("tokenless", path=self.env.get("PATH", ""))
        if not on_path(self.env):
            cause = f"{found} is another program" if found else "tokenless is not on the PATH"
            raise TokenlessError(f"{cause}, so nothing is left out; put {Path(self.executable).parent} first on it")
        return f"the agent's shell finds {found}"

    def _hook(self, host: str) -> str:
        """A round trip through real processes, in a scratch data directory so that it is booked nowhere."""
        with tempfile.TemporaryDirectory() as folder:
            env = {name: value for name, value in self.env.items() if "TOKENLESS_" not in name}
            env |= {"TOKENLESS_DATA_DIR": folder, "TOKENLESS_SLS_ENABLED": "0", "TOKENLESS_LOSSLESS": "0"}
            reply = self._run([self.executable, "hook", host], env, json.dumps(_SAMPLE_EVENTS[host]))
            if (key := markers.stash_key(_SAMPLE.encode())) not in reply:
                raise TokenlessError("a sample result was not cut, for a reason above")
            if self._run(["tokenless", "retrieve", key], env) != _SAMPLE:
                raise TokenlessError("a sample result did not come back the same")
        return "a sample result was shortened, and retrieved"

    def _server(self, host: str) -> str:
        """Starts the server as the host's own entry says."""
        import anyio
        from mcp import Client, StdioServerParameters

        target = targets.target(host, self.executable, self.env)
        entry = target.value(install.read(target.file)) if isinstance(target, targets.SettingsFile) else None
        if entry is None:
            raise TokenlessError('the server named "tokenless" is missing, or is not the one that install writes')
        env = {**self.env, **entry.get("env", {})}
        server = StdioServerParameters(command=entry["command"], args=entry["args"], env=env)

        async def tools() -> list[str]:
            with anyio.fail_after(_SECONDS):
                async with Client(server) as client:
                    return [tool.name for tool in (await client.list_tools()).tools]

        try:
            names = anyio.run(tools)
        except (ExceptionGroup, OSError):
            raise TokenlessError(f"{shlex.join([server.command, *server.args])} does not answer") from None
        return f"it offers {RETRIEVE_TOOL}, and tools of other servers: {len(set(names) - {RETRIEVE_TOOL})}"

    def _records(self, host: str) -> str:
        query = Query("summary", Filter(agent_id=host))
        report: Json = source.ask(source.local(self.settings), self.warn, query)
        if seen := report["net"]["outputs"]:
            small = "" if report["total"]["records"] else "; small results and source files stay as they are"
            return f"results seen: {seen}, shortened: {report['total']['records']}{small}"
        if host in _SAMPLE_EVENTS:
            return "none yet: start the agent anew, with this shell's TOKENLESS_ variables, and have it run a command"
        return f"none yet: {MCP_LIMIT}"

    def _run(self, command: list[str], env: Mapping[str, str], stdin: str = "") -> str:
        done = subprocess.run(command, input=stdin, env=env, capture_output=True, text=True, timeout=_SECONDS)
        if done.returncode:
            raise TokenlessError(f"{shlex.join(command)} failed: {done.stderr.strip()}")
        return done.stdout
