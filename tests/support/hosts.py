"""Runs real agent hosts, from the copies that `make test-hosts` installs, against a provider on loopback.

    host = ClaudeCode(tmp_path)
    host.tokenless("install", host.name)
    with Provider(steps(host.shell("ls"))) as provider:
        host.run(provider.url)

Each gets a scratch home, a made-up key and none of the caller's variables.
"""

import json
import os
import shutil
import signal
import subprocess
from contextlib import suppress

from support.cli import EXECUTABLE, ROOT
from support.provider import Call

PACKAGES = ROOT / "tests" / "hosts" / "node_modules"
KEY = "made-up-key"


class Host:
    """A host with a home, a project and a `PATH` of its own, on which `tokenless` is the one under test."""

    name: str
    binary: str
    """A pattern under `PACKAGES`."""
    switches = ()

    def __init__(self, folder):
        self.home, self.project, self.bin, scratch = (folder / name for name in ("home", "project", "bin", "tmp"))
        for each in (self.home, self.project, self.bin, scratch):
            each.mkdir(exist_ok=True)
        binary = min(PACKAGES.glob(self.binary), key=lambda path: len(str(path)), default=None)
        assert binary, f"{self.name} is not installed: run make test-hosts"
        self.executable = self.bin / binary.name
        self.executable.symlink_to(binary)
        (self.bin / "tokenless").symlink_to(EXECUTABLE)
        # OpenCode would download the ripgrep that Codex brings along.
        (self.bin / "rg").symlink_to(next(PACKAGES.glob("@openai/codex-*/vendor/*/*/rg")))
        self.env = dict.fromkeys(self.switches, "1") | {
            "HOME": str(self.home),
            "TMPDIR": str(scratch),
            "PATH": f"{self.bin}:/usr/bin:/bin",
            "TOKENLESS_SLS_PATH": os.environ["TOKENLESS_SLS_PATH"],
        }

    def tokenless(self, *argv):
        """Run `tokenless` as this host's user would, and return what it printed."""
        return self._finish([self.bin / "tokenless", *argv], {})

    def _finish(self, command, env):
        with subprocess.Popen(
            command,
            cwd=self.project,
            env=self.env | env,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
            start_new_session=True,
        ) as process:
            try:
                out, err = process.communicate(timeout=120)
            finally:
                with suppress(ProcessLookupError):
                    os.killpg(process.pid, signal.SIGKILL)
        assert process.returncode == 0, out + err
        return out


class ClaudeCode(Host):
    name = "claude-code"
    binary = "@anthropic-ai/claude-code-*/claude"
    switches = (
        "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC",
        "DISABLE_TELEMETRY",
        "DISABLE_AUTOUPDATER",
        "DISABLE_ERROR_REPORTING",
    )

    def shell(self, command):
        return Call("Bash", {"command": command})

    def mcp(self, server, tool, **arguments):
        return Call(f"mcp__{server}__{tool}", arguments)

    def run(self, url, *flags, allow=("Bash(python3:*)", "Grep", "Glob"), servers=None):
        """Run one prompt to its end. `servers` maps the name of an MCP server to its command line."""
        servers = {name: {"command": argv[0], "args": argv[1:]} for name, argv in (servers or {}).items()}
        command = [self.executable, "-p", "go", "--permission-mode", "default", "--output-format", "json", *flags]
        command += ["--mcp-config", json.dumps({"mcpServers": servers}), "--strict-mcp-config"]
        command += ["--allowedTools", *allow, *(f"mcp__{name}" for name in servers)]
        return self._finish(command, {"ANTHROPIC_BASE_URL": url, "ANTHROPIC_API_KEY": KEY})


class OpenCode(Host):
    name = "opencode"
    binary = "opencode-*/bin/opencode"
    switches = (
        "OPENCODE_DISABLE_AUTOUPDATE",
        "OPENCODE_DISABLE_MODELS_FETCH",
        "OPENCODE_DISABLE_DEFAULT_PLUGINS",
        "OPENCODE_DISABLE_LSP_DOWNLOAD",
    )

    def shell(self, command):
        return Call("bash", {"command": command, "description": "run"})

    def mcp(self, server, tool, **arguments):
        return Call(f"{server}_{tool}", arguments)

    def run(self, url, *flags, servers=None, **settings):
        """Run one prompt to its end, with `settings` added to the project's `opencode.json`."""
        options = {"baseURL": f"{url}/v1", "apiKey": KEY}
        settings |= {
            "model": "mock/m",
            "share": "disabled",
            "provider": {"mock": {"npm": "@ai-sdk/openai-compatible", "options": options, "models": {"m": {}}}},
            "mcp": {name: {"type": "local", "command": argv} for name, argv in (servers or {}).items()},
        }
        (self.project / "opencode.json").write_text(json.dumps(settings))
        # A short run can exit holding the lock on its own package install, for which the next would wait a minute.
        shutil.rmtree(self.home / ".local" / "state" / "opencode" / "locks", ignore_errors=True)
        return self._finish([self.executable, "run", *flags, "go"], {"npm_config_offline": "true"})


class Codex(Host):
    name = "codex"
    binary = "@openai/codex-*/vendor/*/*/codex"

    def shell(self, command):
        return Call("exec_command", {"cmd": command})

    def mcp(self, server, tool, **arguments):
        return Call(tool, arguments, f"mcp__{server}")

    def run(self, url, *flags, model="gpt-5.5"):
        """Run one prompt to its end. The provider is set by flags, so `config.toml` is the test's own."""
        provider = f'{{name = "mock", base_url = "{url}/v1", wire_api = "responses", env_key = "MOCK_KEY"}}'
        settings = (
            f'model="{model}"',
            'model_provider="mock"',
            f"model_providers.mock={provider}",
            "check_for_update_on_startup=false",
            "analytics.enabled=false",
        )
        overrides = [word for setting in settings for word in ("-c", setting)]
        command = [self.executable, "exec", "--skip-git-repo-check", *overrides, *flags, "go"]
        return self._finish(command, {"MOCK_KEY": KEY})
