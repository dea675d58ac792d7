"""Real agent hosts under `tokenless wrap`, against the scripted provider."""

import json
import runpy
from pathlib import Path

import pytest

from support.gateway import records
from support.hosts import KEY, ClaudeCode, Codex
from support.provider import OUTPUT_TOKENS, Provider, steps
from support.samples import key_in

TOOL = str(Path(__file__).with_name("tool.py"))
ERROR = "ERROR worker lost the ledger lock"
log = runpy.run_path(TOOL)["log"]


class Wrapped:
    """The host is set up for the provider as ever, and `wrap` has to find that out."""

    def _finish(self, command, env):
        wrap = [self.bin / "tokenless", "wrap", "--task-id", "t", "--"] if command[0] == self.executable else []
        return super()._finish([*wrap, *command], env)


class WrappedClaudeCode(Wrapped, ClaudeCode):
    pass


class WrappedCodex(Wrapped, Codex):
    def run_built_in(self, url):
        """With OpenAI as the provider, which Codex first tries to reach by WebSocket."""
        (self.home / ".codex").mkdir()
        (self.home / ".codex/config.toml").write_text(
            f'model = "gpt-5.5"\nopenai_base_url = "{url}/v1"\ncheck_for_update_on_startup = false\n'
            "analytics.enabled = false\n"
        )
        self._finish([self.executable, "exec", "--skip-git-repo-check", "go"], {"CODEX_API_KEY": KEY})


def retrieval(host):
    return lambda request: host.shell(f"tokenless retrieve {key_in(request.results[-1])}")


def assert_measured(provider):
    reported = sorted((request.input_tokens, OUTPUT_TOKENS) for request in provider.requests)
    recorded = [record["usage"] for record in records("request", "--task", "t")]
    assert sorted((usage["prompt_tokens"], usage["completion_tokens"]) for usage in recorded) == reported
    [task] = records("task")
    assert (task["usage"]["evidence"], task["usage"]["prompt_tokens"]) == ("measured", sum(n for n, _ in reported))


@pytest.mark.parametrize("hooked", [False, True])
def test_claude_code_gets_a_view_once_and_retrieves_the_original(tmp_path, hooked):
    host = WrappedClaudeCode(tmp_path)
    if hooked:
        host.tokenless("install", host.name)
    with Provider(steps(host.shell(f"python3 {TOOL} 300"), retrieval(host), host.shell("python3 -V"))) as provider:
        host.run(provider.url)
    view, original, _ = provider.requests[-1].results
    assert ERROR in view
    assert len(view) < len(log(300)) / 4
    assert original.startswith(log(300))
    assert {request.results[0] for request in provider.requests if request.results} == {view}
    assert json.loads(host.tokenless("stats", "summary", "--json"))["total"]["records"] == 1
    assert_measured(provider)


def test_claude_code_is_wrapped_though_its_settings_name_a_provider(tmp_path):
    host = WrappedClaudeCode(tmp_path)
    (host.home / ".claude").mkdir()
    with Provider(steps(host.shell("python3 -V"))) as provider:
        (host.home / ".claude/settings.json").write_text(json.dumps({"env": {"ANTHROPIC_BASE_URL": provider.url}}))
        host.run("http://127.0.0.1:1", "--settings", '{"model": "claude-sonnet-4-6"}')
    assert provider.requests[-1].body["model"] == "claude-sonnet-4-6"
    assert_measured(provider)


@pytest.mark.parametrize("run", [WrappedCodex.run, WrappedCodex.run_built_in])
def test_codex_completes_a_measured_task(tmp_path, run):
    host = WrappedCodex(tmp_path)
    with Provider(steps(host.shell(f"python3 {TOOL} 300"), host.shell("python3 -V"))) as provider:
        run(host, provider.url)
    view, version = provider.requests[-1].results
    assert ERROR in view
    assert "Python 3" in version
    assert_measured(provider)
