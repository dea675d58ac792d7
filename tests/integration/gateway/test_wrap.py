"""`tokenless wrap`, with small scripts for agents. The real ones are in tests/hosts."""

import json
import os
import pty
import re
import signal
import subprocess
import sys

import pytest

from support.cli import EXECUTABLE, tokenless, tokenless_process
from support.gateway import Conversation, records
from support.provider import OUTPUT_TOKENS, Provider, steps
from tokenless.errors import InvalidInputError
from tokenless_gateway import agents, routes

NOWHERE = "http://127.0.0.1:1"
BASE = "http://127.0.0.1:2"
AGENT = """
import os, sys, urllib.request
body = sys.stdin.buffer.read()
for url in (os.environ["ANTHROPIC_BASE_URL"] + "/v1/messages", os.environ["OPENAI_BASE_URL"] + "/models"):
    try:
        print(urllib.request.urlopen(url, body).status)
    except urllib.error.HTTPError as error:
        print(error.read().decode())
sys.exit(3)
"""
LATER = """
import os, urllib.request
time.sleep(0.2)  # in which a second signal would come
print(urllib.request.urlopen(os.environ["OPENAI_BASE_URL"] + "/responses", b"{}").status)
"""


def test_a_run_is_one_task_whose_status_output_and_cost_are_kept():
    with Provider(steps()) as provider:
        command = ("wrap", "--task-id", "t-1", "--upstream", provider.url, "--", sys.executable, "-c", AGENT)
        done = tokenless_process(*command, stdin=json.dumps(Conversation().body), env={"http_proxy": NOWHERE})
    assert (done.status, done.out.splitlines()) == (3, ["200", '{"error": {"message": "no route /v1/models"}}'])
    cost = re.fullmatch(r"tokenless: task t-1 cost ([\d.]+) USD\n", done.err)[1]
    assert float(cost) == pytest.approx((provider.requests[0].input_tokens * 3 + OUTPUT_TOKENS * 15) / 1e6)
    assert [task["task_id"] for task in records("task")] == ["t-1"]


def test_a_signal_reaches_the_agent_and_ends_us_as_it_did_the_agent():
    command = [EXECUTABLE, "wrap", "--upstream", NOWHERE, "--", "sh", "-c", "echo; exec sleep 60"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        process.stdout.readline()
        process.terminate()
        assert re.fullmatch(r"tokenless: task \S+ cost unknown \(no model request .*\)\n", process.stderr.read())
    assert process.returncode == -signal.SIGTERM


def test_ctrl_c_reaches_the_agent_once_and_the_gateway_goes_on():
    # A handler would not run if the signal came just before `input` blocked, so the agent waits for the signal itself.
    agent = (
        "import signal, time\nsignal.pthread_sigmask(signal.SIG_BLOCK, {2})\nprint('ready')\n"
        "signal.sigwait({2})\nprint('got it')\ninput()\ntime.sleep(0.2)\nassert not signal.sigpending()\n"
    ) + LATER
    terminal, inside = pty.openpty()
    with Provider(steps()) as provider, open(terminal, "r+b", buffering=0) as keyboard:
        command = [EXECUTABLE, "wrap", "--upstream", provider.url, "--", sys.executable, "-uc", agent]
        login = [sys.executable, "-c", "import os, sys; os.login_tty(0); os.execv(sys.argv[1], sys.argv[1:])"]
        with subprocess.Popen([*login, *command], stdin=inside) as process:
            os.close(inside)
            assert b"ready" in keyboard.readline()
            keyboard.write(b"\x03")
            assert b"got it" in keyboard.readline()
            keyboard.write(b"\n")
            assert [keyboard.readline().strip() for _ in range(2)] == [b"", b"200"]
    assert process.returncode == 0


def test_a_missing_agent_is_reported_as_a_shell_would():
    done = tokenless_process("wrap", "--upstream", NOWHERE, "--", "no-such-agent")
    assert (done.status, done.err) == (127, "tokenless: cannot run 'no-such-agent': No such file or directory\n")


@pytest.mark.parametrize("argv", [(), ("--task-id", "a/b", "--", "true"), ("--upstream", "ftp://x", "--", "true")])
def test_bad_arguments_start_nothing(argv):
    assert tokenless("wrap", *argv).status == 2


@pytest.fixture
def prepare(home, monkeypatch):
    monkeypatch.chdir(home.parent)
    return lambda *argv, **env: agents.prepare(argv, {"HOME": str(home), "PATH": "/none"} | env, BASE, home, ())


def save(file, text):
    file.parent.mkdir(exist_ok=True)
    file.write_text(text, "utf-8-sig")


def test_an_agent_keeps_the_provider_that_its_variables_name(prepare):
    launch = prepare("agent", OPENAI_BASE_URL=f"{NOWHERE}/api")
    assert launch.upstreams == {"openai": f"{NOWHERE}/api"}
    assert "ANTHROPIC_BASE_URL" not in launch.env
    assert not launch.shell_retrieval


def test_an_unknown_agent_s_key_is_sent_to_no_assumed_provider(prepare):
    with pytest.raises(ValueError, match="cannot tell which provider 'agent' uses"):
        prepare("agent", OPENAI_API_KEY="made-up")


def test_claude_code_keeps_the_provider_and_the_settings_that_it_had(prepare, home):
    save(home / ".claude/settings.json", '{"env": {"ANTHROPIC_BASE_URL": "http://user"}, }')
    assert prepare("claude", ANTHROPIC_BASE_URL="http://variable").upstreams == {"anthropic": "http://user"}
    save(home.parent / ".claude/settings.local.json", '{"env": {"ANTHROPIC_BASE_URL": "http://local"}}')
    assert prepare("npx", "-y", "@anthropic-ai/claude-code@2").upstreams == {"anthropic": "http://local"}
    assert prepare("claude", "--setting-sources=project").upstreams == {"anthropic": agents.ANTHROPIC}

    launch = prepare("claude", "--settings", '{"model": "m", "permissions": {"allow": ["Read"]}}', "go")
    assert launch.argv[3:] == ["--settings", str(home / "settings.json"), "go"]
    assert json.loads((home / "settings.json").read_text()) == {
        "model": "m",
        "permissions": {"allow": ["Read", "Bash(tokenless retrieve:*)"]},
        "env": {"ANTHROPIC_BASE_URL": f"{BASE}/tokenless/to/anthropic"},
    }


def test_a_sandboxed_shell_is_not_counted_on_to_retrieve(prepare):
    assert prepare("claude").shell_retrieval
    assert not prepare("claude", "--settings", '{"sandbox": {"enabled": true}}').shell_retrieval
    assert not prepare("codex").shell_retrieval


def test_codex_keeps_the_provider_that_it_had(prepare, home):
    assert prepare("codex").upstreams == {"codex": agents.OPENAI, "chatgpt": agents.CHATGPT}
    save(home / ".codex/config.toml", '[model_providers.own]\r\nbase_url = "http://file"\r\n')
    save(home / ".codex/work.config.toml", 'model_provider = "own"')
    assert prepare("codex", "exec", "-p", "work").upstreams == {"codex": "http://file"}

    launch = prepare(
        "codex", "exec", "-cmodel_provider=own", "--config", "model_providers.own.base_url=http://flag", "go"
    )
    assert launch.upstreams == {"codex": "http://flag"}
    assert launch.argv[5:] == ["-c", f'model_providers.own.base_url="{BASE}/tokenless/to/codex"', "go"]


@pytest.mark.parametrize("spec", [NOWHERE, f"{NOWHERE}/v1/", f"codex={NOWHERE}/v1"])
def test_an_upstream_that_is_given_replaces_every_default(prepare, spec):
    assert {each.base for each in prepare("codex").routed(routes.upstreams([spec])).values()} == {f"{NOWHERE}/v1"}


def test_settings_that_cannot_be_read_are_not_guessed_at(prepare, home):
    save(home / ".codex/config.toml", "model_provider = ")
    with pytest.raises(InvalidInputError, match=r"config\.toml"):
        prepare("codex")
