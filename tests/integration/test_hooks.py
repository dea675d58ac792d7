"""`tokenless hook`, on events recorded from the real hosts and on those events with larger results."""

import json
import shutil
import subprocess
from pathlib import Path

import pytest

from support.cli import EXECUTABLE, ROOT, tokenless, tokenless_process
from support.samples import key_in, summary

VECTORS = ROOT / "tests" / "vectors" / "hosts"
MARKER = "tokenless retrieve"
ALLOW_ALL = {"permission": "*", "pattern": "*", "action": "allow"}


def log(lines):
    entries = (
        f"2026-03-01T10:{n // 60 % 60:02}:{n % 60:02}Z INFO job {n} took {n * 7 % 90} ms\n" for n in range(lines)
    )
    return "".join(entries) + "2026-03-01T11:00:00Z ERROR the ledger lock was lost"


LOG = log(300)


@pytest.fixture(autouse=True)
def _as_a_host_would(monkeypatch):
    monkeypatch.setenv("PATH", str(Path(EXECUTABLE).parent))
    monkeypatch.setattr("tokenless.hosts.claude_code._MANAGED", ())  # the machine's own policy


@pytest.fixture
def vector(home):
    return lambda name: json.loads((VECTORS / f"{name}.json").read_text().replace("/home/dev", str(home)))["hook_input"]


@pytest.fixture
def bash(vector):
    def event(stdout=LOG, command="./jobs", name="claude-code-bash-replaced", **fields):
        recorded = vector(name)
        result = recorded["tool_response"] | {"stdout": stdout} | fields
        return recorded | {"tool_input": {"command": command}, "tool_response": result}

    return event


@pytest.fixture
def persisted(bash):
    def event(text, **fields):
        recorded = bash(text[:30_000], name="claude-code-bash-persisted-unchanged", **fields)
        write(recorded["tool_response"]["persistedOutputPath"], text)
        return recorded

    return event


def write(path, text):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_text(text)


def offer(transcript, *tools, version="2.1.358"):
    shape = {"type": "api-request-shape", "shape": {"tools": [{"name": name} for name in tools]}}
    lines = [{"type": "user", "version": version, "gitBranch": "HEAD"}, shape]
    write(transcript, "".join(json.dumps(line, separators=(",", ":")) + "\n" for line in lines))


def reply(host, event, **env):
    done = tokenless("hook", host, stdin=json.dumps(event), env=env)
    assert (done.status, done.err) == (0, "")
    return json.loads(done.out)


def replacement(event, **env):
    return reply("claude-code", event, **env).get("hookSpecificOutput", {}).get("updatedToolOutput")


def is_cut(event, **env):
    return MARKER in json.dumps(replacement(event, **env))


def original(view):
    return tokenless("retrieve", key_in(view)).out


@pytest.mark.parametrize("name", sorted(file.stem for file in VECTORS.glob("*.json")))
def test_recorded_events_with_small_or_failed_results_change_nothing(name, vector):
    event = vector(name)
    if name == "opencode-bash-failure":
        event["output"]["output"] = "exit 1"
    assert reply("opencode" if name.startswith("opencode") else "claude-code", event) == {}
    assert summary()["net"]["saved_tokens"] == 0


def test_a_shell_result_keeps_its_shape_and_is_the_view_that_filter_gives(bash):
    event = bash(laterField=1)
    result = replacement(event)
    assert result == event["tool_response"] | {"stdout": tokenless("filter", "--command", "./jobs", stdin=LOG).out}
    assert original(result["stdout"]) == LOG


@pytest.mark.parametrize("name", ["PreToolUse", "PermissionRequest", "PostToolUse", "PostToolUseFailure"])
def test_no_reply_holds_a_decision_a_changed_input_or_added_text(name, bash):
    answer = reply("claude-code", bash(command="terraform destroy") | {"hook_event_name": name})
    if name == "PostToolUse":
        assert set(answer.pop("hookSpecificOutput")) == {"hookEventName", "updatedToolOutput"}
    assert answer == {}
    assert summary()["net"]["outputs"] == (name == "PostToolUse")


@pytest.mark.parametrize("flag", ["interrupted", "isImage", "structuredContent", "backgroundTaskId"])
def test_a_result_that_the_model_does_not_get_as_text_is_left_and_not_booked(flag, bash):
    assert replacement(bash(**{flag: True})) is None
    assert summary()["net"]["outputs"] == 0


def test_a_read_is_never_changed(bash):
    assert replacement(bash() | {"tool_name": "Read", "tool_response": {"file": {"content": LOG}}}) is None


def test_the_baseline_of_tail_is_the_lines_it_printed(bash):
    replacement(bash(log(19), "tail -n 20 big.log"))
    assert summary()["net"]["input_tokens"] == -(-len(log(19)) // 4)


def test_a_retrieved_original_is_not_compressed_again_however_long(bash, persisted):
    command = f"cd /srv && {MARKER} {'a' * 24} | cat"
    assert replacement(bash(command=command)) is None
    assert replacement(persisted(log(2000), command=command)) is None
    assert summary()["net"]["outputs"] == 0


def test_persisted_output_is_viewed_whole_and_counted_against_the_hosts_preview(persisted):
    result = replacement(persisted(log(2000)))
    assert "ledger lock" in result["stdout"]
    assert not any(name.startswith("persisted") for name in result)
    assert original(result["stdout"]) == log(2000)
    assert summary()["total"]["before_chars"] == pytest.approx(2250, abs=100)


def test_fifty_megabytes_are_booked_as_the_preview(persisted):
    assert replacement(persisted(LOG * 3800)) is None
    assert summary()["net"]["input_tokens"] < 600


def test_a_fold_that_is_longer_than_the_preview_is_not_used(persisted):
    records = json.dumps([{"id": n, "name": f"node-{n * 7919}"} for n in range(2000)], indent=2)
    assert replacement(persisted(records), PATH="") is None
    assert summary()["net"]["saved_tokens"] == 0


@pytest.mark.parametrize("how", ["named", "climbed to", "linked"])
def test_no_file_outside_the_hosts_results_folder_is_read(how, persisted, home):
    write(home / "private.log", log(2000))
    event = persisted(log(2000))
    link = Path(event["tool_response"]["persistedOutputPath"]).with_name("link.txt")
    link.symlink_to(home / "private.log")
    paths = {"named": home / "private.log", "climbed to": link.parent / ("../" * 5) / "private.log", "linked": link}
    assert paths[how].exists()
    event["tool_response"]["persistedOutputPath"] = str(paths[how])
    assert replacement(event) is None


def test_json_inside_an_mcp_text_block_is_shortened_and_other_blocks_stay(vector):
    records = json.dumps([{"id": n, "state": "open", "title": f"Task {n}"} for n in range(98)], indent=2)
    image = {"type": "image", "source": {"data": "AAAA"}}
    blocks = [{"type": "text", "text": records, "annotations": {"priority": 1}}, image]
    text, rest = replacement(vector("claude-code-mcp-text") | {"tool_response": blocks})
    assert len(text["text"]) < len(records) / 2
    assert (text["annotations"], rest) == ({"priority": 1}, image)


@pytest.mark.parametrize("shape", [json.dumps, lambda value: value])
def test_a_structured_mcp_result_comes_back_as_a_text(shape, vector):
    value = {"items": [{"id": n, "state": "open", "title": f"Task {n}"} for n in range(98)]}
    assert "Task 97" in replacement(vector("claude-code-mcp-structured") | {"tool_response": shape(value)})


def test_results_of_our_own_proxy_are_not_booked_twice(vector):
    event = vector("claude-code-mcp-text") | {"tool_name": "mcp__tokenless__log", "tool_response": LOG}
    assert replacement(event) is None
    assert summary()["net"]["outputs"] == 0


def test_a_long_search_is_counted_against_the_preview(vector):
    event = vector("claude-code-grep-content")
    event["tool_response"]["content"] = "\n".join(f"src/app/jobs.py:{n}:    retries = 3" for n in range(700))
    offer(event["transcript_path"], "Bash")
    assert set(replacement(event)) == set(event["tool_response"])
    assert summary()["total"]["before_chars"] < 2400


def test_other_tools_are_cut_only_for_an_agent_that_has_a_shell(vector):
    main = vector("claude-code-mcp-text") | {"tool_response": LOG}
    subagent = main | {"agent_id": "a1"}
    its_transcript = main["transcript_path"].replace(".jsonl", "/subagents/agent-a1.jsonl")
    assert not is_cut(main)
    offer(main["transcript_path"], "Bash")
    offer(its_transcript, "Grep")
    assert (is_cut(main), is_cut(subagent)) == (True, False)
    offer(main["transcript_path"], "Grep")
    offer(its_transcript, "Bash")
    assert (is_cut(main), is_cut(subagent)) == (False, True)


def test_nothing_is_cut_unless_the_shell_finds_our_own_command(bash, tmp_path):
    assert not is_cut(bash(), PATH=str(tmp_path))
    write(tmp_path / "tokenless", "#!/bin/sh\n")
    (tmp_path / "tokenless").chmod(0o755)
    assert not is_cut(bash(), PATH=f"{tmp_path}:{Path(EXECUTABLE).parent}")


@pytest.mark.parametrize(
    ("settings", "mode", "cut"),
    [
        ({"permissions": {"deny": ["Bash(tokenless:*)"]}}, "default", False),
        ({"permissions": {"deny": ["Bash(tokenless *)"]}}, "default", False),
        ({"permissions": {"deny": ["Bash(rm:*)", "Read"]}}, "default", True),
        ({}, "dontAsk", False),
        ({"permissions": {"allow": ["Bash"]}}, "dontAsk", True),
        ({"sandbox": {"enabled": True}}, "default", False),
        ({"sandbox": {"enabled": True, "excludedCommands": ["tokenless retrieve:*"]}}, "default", True),
    ],
)
def test_nothing_is_cut_where_the_projects_rules_keep_the_agent_from_retrieving(settings, mode, cut, bash, home):
    write(home / "proj" / ".claude" / "settings.json", json.dumps(settings))
    assert is_cut(bash() | {"permission_mode": mode}) == cut


def test_nothing_is_booked_for_a_host_too_old_to_apply_it(bash):
    event = bash()
    offer(event["transcript_path"], "Bash", version="2.1.99")
    assert replacement(event) is None
    assert summary()["net"]["outputs"] == 0


def test_a_session_gives_its_shell_the_hooks_data_directory_and_ids_as_plain_text(vector, tmp_path):
    script, folder = tmp_path / "env.sh", f"{tmp_path}/it's $HOME"
    event = vector("claude-code-session-start") | {"session_id": "$(echo no)"}
    assert reply("claude-code", event, CLAUDE_ENV_FILE=str(script), TOKENLESS_DATA_DIR=folder) == {}
    echo = f'. {script}; echo "$TOKENLESS_DATA_DIR|$TOKENLESS_SESSION_ID"'
    assert subprocess.check_output(["/bin/sh", "-c", echo], text=True) == f"{folder}|$(echo no)\n"


@pytest.mark.parametrize("host", ["claude-code", "opencode"])
@pytest.mark.parametrize(
    "stdin", [b"", b"{", b"[]", b"null", b"\xff\xfe\xfd", b"[" * 5000, b'{"hook_event_name": "PostToolUse"}'], ids=len
)
def test_a_bad_event_changes_nothing_and_says_why(host, stdin):
    done = tokenless("hook", host, stdin=stdin)
    assert (done.status, done.out) == (0, "{}\n")
    assert "stays as it is" in done.err


@pytest.mark.parametrize("argv", [[], ["emacs"], ["claude-code", "--new-flag"]])
def test_a_usage_error_does_not_exit_with_the_status_that_blocks(argv):
    assert tokenless_process("hook", *argv).status == 1


def test_without_a_stash_the_original_goes_through(bash, tmp_path):
    write(tmp_path / "file", "")
    done = tokenless("hook", "claude-code", stdin=json.dumps(bash()), env={"TOKENLESS_DATA_DIR": f"{tmp_path}/file/x"})
    assert (done.status, done.out) == (0, "{}\n")


def test_opencode_has_a_failing_command_cut_only_if_its_rules_allow_retrieval(vector):
    event = vector("opencode-bash-failure")
    event["output"]["output"] = LOG
    assert original(reply("opencode", event | {"rules": [ALLOW_ALL]})["output"]) == LOG
    for action in ("deny", "ask"):
        rules = [ALLOW_ALL, {"permission": "bash", "pattern": "tokenless *", "action": action}]
        assert MARKER not in str(reply("opencode", event | {"rules": rules}))


def test_opencodes_saved_output_is_used_only_if_it_has_the_end_that_the_model_was_to_see(vector):
    event = vector("opencode-bash-truncated") | {"rules": [ALLOW_ALL]}
    saved, event["output"]["output"] = event["output"]["metadata"]["outputPath"], log(2000)[-20_000:]
    write(saved, log(2000)[:-500])
    assert reply("opencode", event) == {}
    shutil.rmtree(Path.home() / ".tokenless")
    write(saved, log(2000))
    assert original(reply("opencode", event)["output"]) == log(2000)
    assert summary()["total"]["before_chars"] == 20_000


@pytest.mark.parametrize(("lines", "shown"), [(300, len(LOG)), (5000, 51_200)])
def test_opencodes_mcp_text_is_counted_against_the_hosts_own_cut(lines, shown, vector):
    event = vector("opencode-mcp-structured") | {"rules": [ALLOW_ALL]}
    event["output"]["content"][0]["text"] = log(lines)
    [block] = reply("opencode", event)["content"]
    assert original(block["text"]) == log(lines)
    assert summary()["total"]["before_chars"] == pytest.approx(shown, rel=0.01)
