"""Replay of the transcripts that real hosts write, against the scripted provider."""

import json
from pathlib import Path

import pytest

from support.hosts import KEY, ClaudeCode, Codex
from support.provider import Call, Provider, steps
from tokenless.compress.tokens import count

TOOL = str(Path(__file__).with_name("tool.py"))
MODEL = ("--model", "claude-sonnet-4-6")


def replayed(host):
    return json.loads(host.tokenless("replay", "--json"))


def test_replay_predicts_the_views_that_the_hook_then_gives(tmp_path):
    host = ClaudeCode(tmp_path)
    script = steps(
        host.shell(f"python3 {TOOL} 300"), host.shell(f"python3 {TOOL} 3000"), host.mcp("demo", "log", lines=200)
    )
    servers = {"demo": ["python3", TOOL]}
    with Provider(script) as plain:
        host.run(plain.url, servers=servers)
    output = replayed(host)["tool_output"]
    assert not (host.home / ".tokenless").exists()
    host.tokenless("install", host.name)
    with Provider(script) as hooked:
        host.run(hooked.url, servers=servers)
    before, after = (sum(map(count, provider.requests[-1].results)) for provider in (plain, hooked))
    assert (output["shortened"], output["tokens"], output["saved_tokens"]) == (3, before, before - after)


def test_claude_codes_subagent_compaction_and_fork_are_each_counted_once(tmp_path):
    host = ClaudeCode(tmp_path)
    agent = Call("Agent", {"description": "look", "prompt": "SUBTASK", "subagent_type": "general-purpose"})
    main, sub = steps(host.shell(f"python3 {TOOL} 300"), agent), steps(host.shell(f"python3 {TOOL} 200"))
    with Provider(lambda asked: (sub if "SUBTASK" in str(asked.body["messages"][0]) else main)(asked)) as provider:
        host.run(provider.url, *MODEL, allow=("Bash(python3:*)", "Agent"))
        first, logged = replayed(host), list(provider.requests)
        env = {"ANTHROPIC_BASE_URL": provider.url, "ANTHROPIC_API_KEY": KEY}
        provider.script = lambda _: "<summary>All done.</summary>"
        host._finish([host.executable, "-p", "/compact", "--continue"], env)
        host.run(provider.url, *MODEL, "--continue", "--fork-session")
    assert (first["transcripts"], first["by_tool"]["Bash"]["shortened"]) == (2, 2)
    assert first["input"]["input_tokens"] == sum(request.input_tokens for request in logged)
    last = replayed(host)
    assert (last["tool_output"], last["input"]["saved_tokens"]) == (
        first["tool_output"],
        first["input"]["saved_tokens"],
    )
    assert last["input"]["input_tokens"] == first["input"]["input_tokens"] + provider.requests[-1].input_tokens
    assert (last["input"]["requests"], last["bill"]["gaps"]) == (len(logged) + 1, ["compaction_not_logged"])


def test_the_bill_is_the_one_that_claude_code_reports(tmp_path):
    host = ClaudeCode(tmp_path)
    with Provider(steps([host.shell("python3 -V"), host.shell("python3 -VV")])) as provider:
        reported = json.loads(host.run(provider.url, *MODEL))["total_cost_usd"]
    assert float(replayed(host)["bill"]["amounts"]["USD"]) == pytest.approx(reported)


def test_codex_is_replayed_across_a_compaction_and_a_torn_last_line(tmp_path):
    host = Codex(tmp_path)
    with Provider(lambda _: host.shell(f"python3 {TOOL} 600") if len(provider.requests) == 1 else "done") as provider:
        host.run(provider.url, "-c", "model_auto_compact_token_limit=15000")
    [transcript] = host.home.glob(".codex/sessions/**/*.jsonl")
    assert b'"type":"compacted"' in transcript.read_bytes()
    transcript.write_bytes(transcript.read_bytes()[:-20])
    report = replayed(host)
    assert (report["skipped_lines"], report["input"]["requests"]) == (1, len(provider.requests))
    assert report["input"]["input_tokens"] == sum(request.input_tokens for request in provider.requests)
    assert 0 < report["input"]["saved_tokens"] <= report["by_tool"]["exec_command"]["saved_tokens"]
