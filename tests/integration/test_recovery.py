"""Whatever a view leaves out can be had back, and having it back is paid for."""

import json

import pytest

from support.cli import tokenless, tokenless_process
from support.samples import INTEGERS, PYTEST_FAILURE, RUFF_REPORT, envelope, key_in, post_tool, summary


def test_another_process_retrieves_the_same_bytes():
    original = b"\xef\xbb\xbf" + PYTEST_FAILURE.replace("\n", "\r\n").encode()
    view = tokenless_process("filter", stdin=original).out
    assert tokenless_process("retrieve", key_in(view)).raw == original


def test_every_interface_gives_the_same_view():
    from tokenless import TokenlessRuntime

    with TokenlessRuntime() as sdk:
        views = {sdk.filter(RUFF_REPORT).output, post_tool(RUFF_REPORT)["output"]}
    views |= {tokenless_process("filter", stdin=RUFF_REPORT, env={"PYTHONHASHSEED": seed}).out for seed in "12"}
    assert len(views) == 1
    assert RUFF_REPORT not in views


@pytest.mark.parametrize(
    ("flag", "part", "expected"),
    [("--lines", "1-1", "["), ("--chars", "1-1", "["), ("--path", "[0].location.row", None), ("--grep", "zzzz", None)],
)
def test_a_part_is_charged_for_what_it_holds(flag, part, expected):
    [key] = post_tool(RUFF_REPORT)["stash_keys"]
    got = tokenless("retrieve", key, flag, part).out
    assert len(got) < 100
    assert got.strip() == (expected or got.strip())
    assert summary()["attribution"]["retrieved_tokens"] == -(-len(got.encode()) // 4)


def test_a_bad_selection_names_its_cause():
    [key] = post_tool(RUFF_REPORT)["stash_keys"]
    done = tokenless("retrieve", key, "--lines", "nine")
    assert (done.status, done.out) == (2, "")
    assert "nine" in done.err


def test_protocol_retrieve_selects_too():
    [key] = post_tool(PYTEST_FAILURE)["stash_keys"]
    request = envelope("retrieve", {"hash_or_marker": key, "visible_markers": [key], "lines": "3-3"})
    assert json.loads(tokenless("compress", stdin=request).out)["result"]["payload"] == "rootdir: /tmp/shop\n"


def test_a_path_is_not_a_hash():
    done = tokenless("retrieve", "../notes.txt")
    assert done.status == 1
    assert "invalid stash hash" in done.err


@pytest.mark.parametrize(
    "route",
    [
        {"result_kind": "retrieve"},
        {"tool_name": "mcp__tokenless__tokenless_retrieve"},
        {"command": "tokenless retrieve 0123456789abcdef01234567 --lines 1-90"},
        {"command": "cd app && /usr/bin/tokenless retrieve 0123456789abcdef01234567"},
    ],
)
def test_a_retrieved_original_is_not_compressed_again(route):
    assert post_tool(PYTEST_FAILURE, **route)["output"] == PYTEST_FAILURE
    assert summary()["net"]["input_tokens"] == 0


def test_a_view_is_not_compressed_again():
    view = post_tool(PYTEST_FAILURE)["output"]
    assert post_tool(view)["output"] == view


@pytest.mark.parametrize("how", [{"recovery": "none"}, {"env": {"TOKENLESS_LOSSLESS": "1"}}])
def test_with_no_way_back_nothing_is_left_out(how):
    result = post_tool(PYTEST_FAILURE, **how)
    assert result["recoverability"] == "lossless"
    assert "omitted" not in result["output"]


def test_a_host_is_told_when_a_way_back_would_have_saved():
    result = post_tool(json.dumps(list(range(20_000)), separators=(",", ":")), recovery="none", text=False)
    assert result["disposition"] == "recoverability_unavailable"


def test_fault_04_a_printed_file_stays_exact():
    config = json.dumps({"name": "svc", "debug": True, "plugins": [], "proxy": None, "about": "x" * 200}, indent=4)
    for how in ({"content_origin": "file_read"}, {"command": "cat config.json"}, {"content_origin": "file_content"}):
        assert post_tool(config, **how)["output"] == config
        assert post_tool(config, text=False, **how)["output"] == config


def test_fault_12_thousands_of_cuts_share_one_live_entry_and_evict_none():
    earlier = key_in(tokenless("compress-response", stdin=INTEGERS).out)
    document = json.dumps({f"k{n}": list(range(n, n + 70)) for n in range(10_050)})
    view = tokenless("compress-response", stdin=document).out
    assert tokenless("retrieve", key_in(view)).out == document
    assert tokenless("retrieve", earlier).out == INTEGERS


def test_fault_13_the_original_is_the_input_s_bytes():
    document = "[" + ", ".join(f'{{"id": {n}, "amount": 12345678901234567.89}}' for n in range(60)) + "]"
    [key] = post_tool(document)["stash_keys"]
    assert tokenless("retrieve", key).out == document


def test_fault_27_a_dry_run_predicts_the_real_result():
    dry, real = post_tool(PYTEST_FAILURE, env={"TOKENLESS_COMPRESSION_ENABLED": "0"}), post_tool(PYTEST_FAILURE)
    assert (dry["disposition"], dry["output"], dry["stash_keys"]) == ("dry_run", PYTEST_FAILURE, [])
    assert dry["after_tokens"] == real["after_tokens"] < real["before_tokens"]


def test_fault_39_a_huge_input_gives_a_bounded_view_and_is_stored_once(home):
    document = json.dumps([{"id": n, "name": f"user-{n}", "state": "active"} for n in range(60_000)])
    assert len(post_tool(document)["output"]) <= 30_000
    assert sum(file.stat().st_size for file in (home / ".tokenless").glob("*.db*")) < 1.3 * len(document)


def test_the_host_s_limit_bounds_the_view():
    can = {"replace_output": True, "replace_with_text": True, "recovery": {"kind": "shell"}, "max_view_chars": 900}
    assert len(post_tool(RUFF_REPORT, capabilities=can)["output"]) <= 900


@pytest.mark.parametrize("stash", [[], ["--no-stash"]], ids=["stash", "no stash"])
@pytest.mark.parametrize("limit", [[], ["--truncate-arrays-at", 3]], ids=["defaults", "a limit"])
def test_the_lossless_setting_outranks_every_limit_and_says_so(stash, limit):
    done = tokenless("compress-response", *stash, *limit, stdin=INTEGERS, env={"TOKENLESS_LOSSLESS": "1"})
    assert json.loads(done.out) == json.loads(INTEGERS)
    assert ("the limits are ignored" in done.err) == bool(limit)


def test_a_cut_for_good_is_reported():
    assert "cannot be retrieved" in tokenless("compress-response", "--no-stash", stdin=INTEGERS).err
    assert tokenless("compress-response", "--no-stash", stdin=json.dumps({"a": [1, 2, 3]}, indent=4)).err == ""


def test_a_saving_and_its_retrieval_in_an_agents_shell_are_booked_to_the_same_session():
    shell = {"TOKENLESS_AGENT_ID": "claude-code", "TOKENLESS_SESSION_ID": "s1"}
    tokenless("retrieve", key_in(tokenless("filter", stdin=PYTEST_FAILURE, env=shell).out), "--lines", 1, env=shell)
    tokenless("filter", "--session-id", "s2", stdin=RUFF_REPORT, env=shell)
    report = json.loads(tokenless("stats", "summary", "--json", "--agent", "claude-code", "--session", "s1").out)
    assert (report["total"]["records"], report["attribution"]["retrieve_hits"]) == (1, 1)


@pytest.mark.parametrize("name", ["uvx tokenless-suite", "python -m tokenless_cli"])
def test_what_is_retrieved_under_another_name_of_the_command_is_not_cut_again(name):
    assert post_tool(PYTEST_FAILURE, command=f"{name} retrieve {'0' * 24}")["output"] == PYTEST_FAILURE
