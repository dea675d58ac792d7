"""The `stats` commands and `TokenlessStats`, on what the compression commands really record."""

import json
import os
import pty
import subprocess
from datetime import UTC, datetime

import pytest

from support.cli import EXECUTABLE, tokenless
from support.events import compressed, connect, load_tokenless_database, query, record, stats_db
from tokenless.errors import StatsNotFoundError
from tokenless.sdk.stats import TokenlessStats
from tokenless.sdk.stats_types import StatsMode, StatsOperation

SECRETS = ("fake-token-0123456789", "hunter2-fake")
LOGIN = json.dumps({"access_token": SECRETS[0], "password": SECRETS[1], "ids": list(range(20))}, indent=4)
ROWS = json.dumps({"rows": [{"id": n, "name": f"n{n}"} for n in range(9)]}, indent=2)
DRY_RUN = {"TOKENLESS_COMPRESSION_ENABLED": "0"}


def compress(text, *argv, env=None):
    result = tokenless("compress-response", *argv, stdin=text, env=env)
    assert result.status == 0, result.err
    return result.out


def report(*argv):
    return json.loads(tokenless("stats", *argv, "--json").out)


def files_holding(home, text):
    return {path.name for path in home.rglob("*") if path.is_file() and text.encode() in path.read_bytes()}


def test_fault_17_text_stays_out_of_the_statistics_and_is_shown_masked(home):
    compress(LOGIN)
    for secret in SECRETS:
        assert not any(name.startswith("stats") for name in files_holding(home, secret))
        for argv in (["show", 1], ["show", 1, "--json"], ["diff", 1, "-U", 99], ["diff", 1, "--json"]):
            assert secret not in tokenless("stats", *argv).out
    assert '"password": "[masked]"' in tokenless("stats", "show", 1).out
    assert LOGIN in tokenless("stats", "show", 1, "--raw").out


def test_fault_18_clearing_erases_the_bytes_of_both_stores(home):
    load_tokenless_database()
    with connect() as idle_reader:  # keeps the write-ahead log from being removed
        idle_reader.execute("SELECT count(*) FROM stats").fetchall()
        compress(LOGIN, "--session-id", "private-session")
        traces = (*SECRETS, "private-session", "verbose text", "fb808bde3d6a8361b094e0aa")
        # A process of its own, since reading these files here drops this process's locks on them.
        assert subprocess.run([EXECUTABLE, "stats", "clear", "--yes"], capture_output=True).returncode == 0
        assert [files_holding(home, text) for text in traces] == [set()] * len(traces)


def test_fault_20_a_broken_settings_file_does_not_resume_recording(home):
    tokenless("stats", "disable")
    config = home / ".tokenless" / "config.json"
    config.write_text(broken := '{"stats_enabled": false,}')
    compress(ROWS)
    status = tokenless("stats", "status")
    assert status.out.startswith("Stats recording: DISABLED (via unreadable config file)")
    assert "config.json" in status.err
    assert (tokenless("stats", "enable").status, config.read_text(), stats_db().exists()) == (1, broken, False)


def test_fault_21_control_characters_never_reach_a_terminal():
    hostile = "\x1b]0;title\x07\x9b2J\r\u202e"
    load_tokenless_database()
    query("UPDATE stats SET before_text = ?1, agent_id = ?1, tool_use_id = ?1 || char(10) WHERE id = 9", [hostile])
    for argv in (["show", 9], ["diff", 9], ["diff", 9, "--json"], ["list"], ["diff", "--session", "live"]):
        out = tokenless("stats", *argv).out
        assert "\\u001b]0;title\\u0007\\u009b2J" in out
        assert not set(out) & set("\x1b\x07\x9b\r\u202e")
    assert hostile in tokenless("stats", "show", 9, "--raw").out
    assert b"\x1b" not in on_a_terminal("show", "9", "--raw")


def on_a_terminal(*argv):
    screen, terminal = pty.openpty()
    try:
        subprocess.run([EXECUTABLE, "stats", *argv], stdout=terminal, check=True, env=os.environ | {"NO_COLOR": ""})
        return os.read(screen, 4096)
    finally:
        os.close(screen)
        os.close(terminal)


def test_a_diff_is_coloured_on_a_terminal_unless_refused():
    load_tokenless_database()
    assert b"\x1b[31m-note 1\x1b[0m" in on_a_terminal("diff", "9")
    assert b"\x1b" not in on_a_terminal("diff", "9", "--no-color")


def test_fault_24_unequal_workloads_are_flagged_and_growth_is_negative():
    for session, env in (("twice", DRY_RUN), ("twice", DRY_RUN), ("once", DRY_RUN), ("live", None)):
        compress(ROWS, "--session-id", session, env=env)
    for _ in range(5):
        compress(ROWS, "--session-id", "busy")
    equal, unequal = (tokenless("stats", "summary", "--compare", name, "live") for name in ("once", "twice"))
    true_rate = report("summary", "--compare", "once", "live")["saved_percent"]
    assert equal.err == ""
    assert "unequal workloads" in unequal.err
    assert f"of which it saved {true_rate:.1f}%" in unequal.out
    grown = report("summary", "--compare", "once", "busy")
    assert grown["net"]["saved_percent"] < 0 == grown["saved_percent"]


def test_fault_25_piped_commands_link():
    ids = ("--session-id", "s", "--tool-use-id", "t")
    toon = tokenless("compress-toon", "--min-toon-chars", 0, *ids, stdin=compress(ROWS, *ids)).out
    [chain] = report("diff", "--session", "s", "--tool-use-id", "t")["chains"]
    assert (len(chain["stages"]), chain["before_bytes"], chain["after_bytes"]) == (2, len(ROWS), len(toon))
    assert report("summary")["net"]["input_tokens"] == chain["before_tokens"]


def test_fault_28_an_unrecoverable_cut_is_counted():
    out = compress(json.dumps(list(range(1000, 1100))), "--no-stash", "--truncate-arrays-at", 32)
    assert "1050" not in out
    assert report("summary")["attribution"]["unrecoverable_truncation_events"] == 1


def test_fault_40_on_means_on():
    tokenless("stats", "disable")
    compress(ROWS)
    compress(ROWS, env={"TOKENLESS_STATS_ENABLED": "on"})
    assert report("summary")["total"]["records"] == 1
    assert "neither on nor off" in tokenless("stats", "status", env={"TOKENLESS_STATS_ENABLED": "maybe"}).err


def test_text_that_is_gone_or_too_large_is_said_to_be():
    record(compressed(9, 3), compressed(2**18 + 1, 3))
    assert "expired" in tokenless("stats", "show", 1).out
    reasons = [report("diff", record_id)["chains"][0]["diff"]["omitted_reason"] for record_id in (1, 2)]
    assert reasons == ["missing-content", "content-too-large"]


def test_filters_narrow_the_summary_and_the_list():
    load_tokenless_database()
    assert report("summary", "--session", "twin")["net"]["saved_tokens"] == 65
    assert [row["id"] for row in report("list", "--agent", "cli", "--until", "2027-01-02T22:33:54.4+08:00")] == [7]
    assert report("list", "--since", "2027-01-03") == []


@pytest.mark.parametrize(
    "words",
    [
        "diff",
        "diff 1 --session s",
        "diff 1 --tool-use-id t",
        "diff 1 --limit 2",
        "diff --session s --tool-use-id t --sort time",
        "diff --session s --limit 0",
        "diff 1 -U -1",
        "summary --compare only-one",
        "summary --compare a b --session c",
        "summary --since soon",
        "list --limit -1",
        "show one",
    ],
)
def test_bad_arguments_exit_with_2(words):
    result = tokenless("stats", *words.split())
    assert (result.status, result.out) == (2, "")


def test_the_sdk_gives_the_same_reports_as_typed_values():
    load_tokenless_database()
    stats = TokenlessStats(stats_db().parent)
    assert (stats.status.available, stats.status.records) == (True, 12)
    assert stats.summary().by_operation[StatsOperation.COMPRESS_TOON].tokens_saved == 9
    assert stats.summary(limit=3).net.saved_tokens == -9
    assert [(each.id, each.before_text) for each in stats.list(limit=2)] == [(12, None), (11, None)]
    shown = stats.show(1)
    assert shown.mode is StatsMode.DRY_RUN
    assert (shown.timestamp, shown.after_text[:8]) == (datetime(2027, 1, 2, 14, 33, 54, 272143, UTC), '{"rows":')
    [chain] = stats.diff(session_id="live", tool_use_id="t1").chains
    assert [stage.stash and stage.stash.writes for stage in chain.stages] == [0, None]
    assert chain.diff.hunks[0].lines[0].kind == "delete"
    assert stats.diff(session_id="live", sort="time", limit=1).chains[0].tool_use_id == "t4"
    assert stats.compare("base", "twin").saved_tokens == 65


def test_the_sdk_names_what_is_missing_wrong_or_broken(tmp_path):
    stats = TokenlessStats(tmp_path)
    with pytest.raises(StatsNotFoundError, match="99"):
        stats.show(99)
    for wrong in ({}, {"record_id": 1, "session_id": "s"}, {"record_id": True}, {"session_id": "s", "limit": 0}):
        with pytest.raises(ValueError, match=r"record_id|limit"):
            stats.diff(**wrong)
    with pytest.raises(ValueError, match="absolute"):
        TokenlessStats("relative")
    (tmp_path / "stats.db").write_bytes(b"not a database" * 100)
    assert "not a database" in stats.status.error


def test_a_read_only_settings_file_is_left_as_it_is(home):
    tokenless("stats", "enable")
    file = home / ".tokenless" / "config.json"
    file.chmod(0o400)
    done = tokenless("stats", "disable")
    assert (done.status, done.err) == (1, f"Error: cannot write {file}: it is read-only\n")
    assert json.loads(file.read_text()) == {"stats_enabled": True}
