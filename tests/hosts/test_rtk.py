"""`pre_tool` with the RTK that Tokenless ships."""

import asyncio
import json
import os
import subprocess

import pytest

from support.cli import ROOT, VECTORS, tokenless
from support.resident import call, serving
from support.samples import envelope, summary
from tokenless import Attribution, PreToolCapabilities, PreToolRequest, TokenlessConfig, TokenlessSdk

CASES = json.loads((VECTORS / "protocol-pre-tool.json").read_text())


@pytest.fixture(autouse=True)
def rtk(tmp_path, monkeypatch):
    [program] = (ROOT / "tests/hosts/node_modules/@anolisa").glob("*/bin/rtk")
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin/rtk").symlink_to(program)
    for name in [name for name in os.environ if name.startswith(("XDG_", "CLAUDE"))]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("PATH", f"{tmp_path}/bin:/usr/bin:/bin")
    monkeypatch.setenv("TOKENLESS_RTK_ENABLED", "1")
    monkeypatch.chdir(tmp_path)
    return tmp_path / "bin/rtk"


def request(command, **who):
    fields = {"tool_name": "Bash", "arguments": {"command": command}, "command_field": "command"}
    return envelope("pre_tool", fields | {"capabilities": {"replace_arguments": True}}, **who)


def rewritten(command, **who):
    return json.loads(tokenless("compress", stdin=request(command, **who)).out)["result"]["arguments"]["command"]


def output_of(command):
    return subprocess.check_output(command, shell=True, text=True)


@pytest.mark.parametrize("case", [case for case in CASES if case["response"]], ids=lambda case: case["name"])
def test_the_recorded_calls_get_the_recorded_answers(case, rtk, home):
    done = tokenless("compress", stdin=json.dumps(case["request"]))
    answer = done.out.replace(str(rtk), "/usr/bin/rtk").replace(str(home), "/home/dev")
    assert (json.loads(answer), done.err) == (case["response"], "")


def test_a_rewritten_command_runs_and_is_counted_in_an_owner_only_file(home):
    session = "it's $(touch injected) \\1"
    assert "bin/" in output_of(rewritten("ls -la", session_id=session))
    assert (home / ".tokenless/stats.db").stat().st_mode & 0o777 == 0o600
    [record] = json.loads(tokenless("stats", "list", "--json").out)
    assert (record["operation"], record["session_id"]) == ("rewrite-command", session)


@pytest.mark.parametrize("command", ["head -5 .env", "head -10 .env", "tail -3 .env", "cd . && cat .env"])
def test_faults_10_19_and_23_a_part_of_a_file_is_exact_unstored_and_no_saving(tmp_path, home, command):
    (tmp_path / ".env").write_text("".join(f"SECRET_{n}=value-{n}\n" for n in range(300)))
    assert output_of(rewritten(command)) == output_of(command)
    assert summary()["total"]["records"] == 0
    assert not any(b"SECRET" in file.read_bytes() for file in home.rglob("*") if file.is_file())


@pytest.mark.parametrize("command", ["ls && npm run build", "python -m pytest", "git diff | git apply", "rtk ls; ls"])
def test_builds_patches_and_rtk_s_own_commands_stay(command):
    assert rewritten(command) == command


def test_quoted_text_is_not_taken_for_rtk(rtk):
    assert rewritten('grep "a; rtk b" notes').endswith(f' {rtk} grep "a; rtk b" notes')


def test_the_resident_process_leaves_rtk_to_the_caller():
    with serving():
        assert call("compress", stdin=request("ls")) == (tokenless("compress", stdin=request("ls")), False)


@pytest.mark.parametrize(("enabled", "action"), [(True, "replace_arguments"), (False, "passthrough")])
def test_the_sdk_s_switch_outranks_the_variable(monkeypatch, enabled, action):
    monkeypatch.setenv("TOKENLESS_RTK_ENABLED", str(not enabled))
    asked = PreToolRequest("Bash", {"command": "ls"}, "command", PreToolCapabilities(True), Attribution("sdk"))
    assert asyncio.run(TokenlessSdk(TokenlessConfig(rtk_enabled=enabled)).pre_tool(asked)).action == action
