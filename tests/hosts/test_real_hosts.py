"""Real agent hosts, set up by `tokenless install`, against the scripted provider."""

import json
import runpy
from pathlib import Path

import pytest

from support.hosts import PACKAGES, ClaudeCode, Codex, OpenCode
from support.provider import Call, Provider, steps
from support.samples import key_in

TOOL = str(Path(__file__).with_name("tool.py"))
SERVERS = {"demo": ["python3", TOOL]}
MARKER = "tokenless retrieve"
ERROR = "ERROR worker lost the ledger lock"
log = runpy.run_path(TOOL)["log"]

hooked = pytest.mark.parametrize("kind", [ClaudeCode, OpenCode])


def installed(kind, folder):
    host = kind(folder)
    host.tokenless("install", host.name)
    return host


def results_of(host, *planned, flags=(), **how):
    with Provider(steps(*planned)) as provider:
        host.run(provider.url, *flags, **how)
    return max((request.results for request in provider.requests), key=len)


def retrieval(host, flags=""):
    return lambda request: host.shell(f"{MARKER} {key_in(request.results[-1])} {flags}")


def summary(host):
    return json.loads(host.tokenless("stats", "summary", "--json", "--agent", host.name))


@hooked
def test_the_model_gets_the_view_and_retrieves_the_original(kind, tmp_path):
    host = installed(kind, tmp_path)
    view, original = results_of(host, host.shell(f"python3 {TOOL} 300"), retrieval(host))
    assert ERROR in view
    assert len(view) < len(log(300)) / 4
    assert original.startswith(log(300))
    assert MARKER not in original
    report = summary(host)
    assert (report["net"]["outputs"], report["total"]["records"], report["attribution"]["retrieve_hits"]) == (1, 1, 1)
    assert report["total"]["after_chars"] == pytest.approx(len(view.encode()), abs=1)
    diagnosis = host.tokenless("doctor")
    assert "resident it answers" in diagnosis
    assert "shortened: 1" in diagnosis


@hooked
def test_mcp_text_is_shortened(kind, tmp_path):
    host = installed(kind, tmp_path)
    view, original = results_of(host, host.mcp("demo", "log", lines=300), retrieval(host), servers=SERVERS)
    assert ERROR in view
    assert original.startswith(log(300))


@hooked
def test_savings_are_what_the_model_was_spared_when_the_host_would_have_cut_too(kind, tmp_path):
    host = kind(tmp_path)
    (host.project / "a.log").write_text(log(400))
    search = {"pattern": "worker", "output_mode": "content", "head_limit": 500}
    # How much OpenCode keeps of a long burst differs from run to run, so two runs of one cannot be compared.
    planned = [host.shell(f"python3 {TOOL} {2500 if kind is ClaudeCode else 700}"), host.mcp("demo", "log", lines=1000)]
    planned.append(Call("Grep", search) if kind is ClaudeCode else Call("grep", {"pattern": "worker"}))
    without = results_of(host, *planned, servers=SERVERS)
    host.tokenless("install", host.name)
    views = results_of(host, *planned, servers=SERVERS)
    assert ERROR in views[0]
    assert ERROR in views[1]
    spared = (len("".join(without)) - len("".join(views))) / 4
    assert summary(host)["net"]["saved_tokens"] == pytest.approx(spared, rel=0.05)


@hooked
def test_a_list_of_files_is_folded_in_the_tools_own_shape(kind, tmp_path):
    host = installed(kind, tmp_path)
    folder = host.project / "services" / "billing" / "handlers"
    folder.mkdir(parents=True)
    for number in range(60):
        (folder / f"step_{number}.py").touch()
    [view] = results_of(host, Call("Glob" if kind is ClaudeCode else "glob", {"pattern": "**/*.py"}))
    assert view.count("billing") < 5
    assert summary(host)["total"]["after_chars"] == pytest.approx(len(view.encode()), abs=1)


@pytest.mark.parametrize("has_shell", [True, False])
@hooked
def test_a_subagent_gets_a_cut_only_if_it_has_a_shell(kind, has_shell, tmp_path):
    host = installed(kind, tmp_path)
    task = {"description": "read", "prompt": "SUBTASK", "subagent_type": "reader"}
    if kind is ClaudeCode:
        reader = {"description": "Reads", "prompt": "Read.", "tools": ["mcp__demo__log", *["Bash"] * has_shell]}
        start, flags, settings = Call("Agent", task), ["--agents", json.dumps({"reader": reader})], {}
    else:
        reader = {"description": "Reads", "mode": "subagent", "permission": {"bash": "allow" if has_shell else "deny"}}
        start, flags, settings = Call("task", task), [], {"agent": {"reader": reader}}
    seen = []

    def script(request):
        if "SUBTASK" not in json.dumps(next(each for each in request.body["messages"] if each["role"] == "user")):
            return steps(start)(request)
        seen.extend(request.results)
        return steps(host.mcp("demo", "log", lines=300))(request)

    with Provider(script) as provider:
        host.run(provider.url, *flags, servers=SERVERS, **settings)
    assert ERROR in seen[0]
    assert (MARKER in seen[0]) == has_shell


def test_claude_code_without_a_shell_gets_no_cut(tmp_path):
    host = installed(ClaudeCode, tmp_path)
    [view] = results_of(host, host.mcp("demo", "log", lines=300), flags=["--tools", "Grep"], servers=SERVERS)
    assert ERROR in view
    assert MARKER not in view


def test_claude_codes_shell_uses_the_hooks_data_directory_whatever_the_profile_says(tmp_path):
    host = installed(ClaudeCode, tmp_path)
    for profile in (".bashrc", ".profile"):
        (host.home / profile).write_text(f"export TOKENLESS_DATA_DIR={tmp_path}/elsewhere\n")
    assert results_of(host, host.shell(f"python3 {TOOL} 300"), retrieval(host))[1].startswith(log(300))


def test_opencode_has_a_failing_command_shortened(tmp_path):
    host = installed(OpenCode, tmp_path)
    [view] = results_of(host, host.shell(f"python3 {TOOL} 300; exit 1"))
    assert ERROR in view
    assert MARKER in view


@hooked
def test_the_host_goes_on_with_the_original_if_our_command_is_gone(kind, tmp_path):
    host = installed(kind, tmp_path)
    for file in (*host.home.glob(".claude/settings.json"), *host.home.glob(".config/opencode/plugins/*.js")):
        file.write_text(file.read_text().replace("bin/tokenless", "bin/gone"))
    assert results_of(host, host.shell(f"python3 {TOOL} 300"))[0].startswith(log(300))


def test_codex_gets_the_view_of_a_proxied_server_and_retrieves(tmp_path):
    host = Codex(tmp_path)
    servers = tmp_path / "servers.json"
    servers.write_text(json.dumps({"mcpServers": {"demo": {"command": "python3", "args": [TOOL]}}}))
    host.tokenless("install", host.name, "--servers", servers)
    view, original = results_of(
        host,
        host.mcp("tokenless", "log", lines=300),
        lambda request: host.mcp("tokenless", "tokenless_retrieve", hash_or_marker=key_in(request.results[0])),
        flags=["-c", "mcp_servers.tokenless.required=true"],  # or the first request does not wait for it to start
    )
    assert len(view) < len(log(300)) / 4
    assert log(300) in original
    assert summary(host)["attribution"]["retrieve_hits"] == 1
    assert "tools of other servers: 1" in host.tokenless("doctor")


def test_tokenlesss_own_claude_code_plugin_works_unchanged_with_our_command(tmp_path):
    host = ClaudeCode(tmp_path)
    plugin = PACKAGES / "anolisa-tokenless" / "adapters" / "tokenless" / "claude-code"
    view, original = results_of(
        host,
        host.shell(f"python3 {TOOL} 300"),
        retrieval(host),
        flags=["--plugin-dir", plugin],
        allow=["Bash(python3:*)", f"Bash({MARKER}:*)"],
    )
    assert ERROR in view
    assert len(view) < len(log(300)) / 4
    assert original.startswith(log(300))
    assert summary(host)["total"]["records"] == 1
