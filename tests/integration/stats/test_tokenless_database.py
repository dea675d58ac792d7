"""A database that Tokenless or RTK wrote opens whole, and AgentSight can read ours."""

import json
import stat

import pytest

from support.cli import VECTORS, tokenless
from support.events import compressed, connect, load_tokenless_database, query, record, retrieved, stats_db

SCENARIO = json.loads((VECTORS / "scenario.json").read_text())
SORTS_KEYS = {"diff-record", "diff-record_json", "diff-record-dry-run", "diff-record-dry-run_json"}
RTK_TABLE = """CREATE TABLE IF NOT EXISTS stats (id INTEGER PRIMARY KEY AUTOINCREMENT, timestamp TEXT NOT NULL,
operation TEXT NOT NULL, agent_id TEXT NOT NULL, source_pid INTEGER, session_id TEXT, tool_use_id TEXT,
before_chars INTEGER NOT NULL, before_tokens INTEGER NOT NULL, after_chars INTEGER NOT NULL,
after_tokens INTEGER NOT NULL, before_text TEXT, after_text TEXT)"""


def rtk_writes(**changes):
    row = {"timestamp": "2027-01-02T22:33:54.405503869+08:00", "operation": "rewrite-command", "agent_id": "rtk"}
    row |= {"before_chars": 40, "before_tokens": 10, "after_chars": 8, "after_tokens": 2}
    row |= {"before_text": "long", "after_text": "short"} | changes
    query(RTK_TABLE)
    query(f"INSERT INTO stats ({','.join(row)}) VALUES ({','.join('?' * len(row))})", list(row.values()))


def report(*argv):
    result = tokenless("stats", *argv, "--json")
    assert (result.status, result.err) == (0, "")
    return json.loads(result.out)


def assert_agrees(ours, recorded, as_json, sorts_keys=False):
    """Ours may add keys, and blocks at the end."""
    if as_json:
        ours, recorded = json.loads(ours), json.loads(recorded)
        if sorts_keys:
            assert ours["chains"][0]["diff"].pop("hunks")
            del recorded["chains"][0]["diff"]["hunks"]
        assert {key: ours[key] for key in recorded} == recorded
    elif sorts_keys:
        assert ours.partition("@@")[0] == recorded.partition("@@")[0]
    elif "Breakdown" in recorded:  # operations with equal counts were recorded in random order
        assert sorted(ours.partition("Overall")[0].splitlines()) == sorted(recorded.splitlines())
    else:
        assert ours.partition("Overall")[0] == recorded


@pytest.mark.parametrize("case", SCENARIO["queries"], ids=lambda case: case["name"])
def test_the_recorded_queries_give_the_recorded_answers(case):
    load_tokenless_database()
    result = tokenless(*case["argv"][1:])
    recorded = (VECTORS / case["stdout_file"]).read_text() if "stdout_file" in case else ""
    assert result.status == case["exit"]
    assert result.err.startswith(case["stderr"]) or "greater than zero" in result.err
    assert_agrees(result.out, recorded, "--json" in case["argv"], case["name"] in SORTS_KEYS)


def test_the_recorded_switches_and_clearing_give_the_recorded_answers():
    load_tokenless_database()
    for case in SCENARIO["afterwards"]:
        result = tokenless(*case["argv"][1:], stdin=case["stdin"], env=case["env"])
        # Our `disable` writes only its own key, so the other switch still comes from its default.
        recorded = case["stdout"].replace(":   ENABLED (via config file)", ":   ENABLED (via default)")
        assert result.status == case["exit"]
        assert_agrees(result.out, recorded, "--json" in case["argv"])


def test_a_call_leaves_adoption_to_the_next_report_and_takes_the_next_id():
    load_tokenless_database()
    record(compressed(9, 3), retrieved(1))
    assert query("SELECT number FROM events") == [(13,), (3,)]
    assert sorted(row["id"] for row in report("list")) == list(range(1, 14))
    assert report("summary")["attribution"]["retrieved_tokens"] == 77
    assert query("SELECT count(*) FROM events") == [(16,)]


def test_rows_that_rtk_writes_before_and_between_ours_are_adopted_once():
    rtk_writes()
    assert stat.S_IMODE(stats_db().stat().st_mode) != 0o600
    record(compressed(9, 3))
    assert report("summary")["total"]["records"] == 2
    rtk_writes(after_text="shorter")
    record(compressed(9, 3))
    rtk_writes()
    agents = {row["id"]: row["agent_id"] for row in report("list")}
    assert agents == {1: "rtk", 2: "cli", 3: "rtk", 4: "cli", 5: "rtk"}
    assert report("summary")["total"]["tokens_saved"] == 3 * 8 + 2 * 6
    shown = report("show", 3)
    assert (shown["after_text"], shown["timestamp"]) == ("shorter", "2027-01-02T14:33:54.405503869+00:00")
    assert stat.S_IMODE(stats_db().stat().st_mode) == 0o600


@pytest.mark.parametrize(
    "odd",
    [
        {"timestamp": "yesterday"},
        {"timestamp": "9999-12-31T00:00:00Z"},
        {"agent_id": b"\xff\0" * 500},
        {"before_tokens": "many", "after_tokens": -1, "source_pid": 2**40},
        {"before_text": b"\xff", "after_text": None},
        {"operation": "unheard-of"},
    ],
    ids=lambda odd: next(iter(odd)),
)
def test_an_odd_row_is_adopted_and_blocks_nothing(odd):
    rtk_writes(**odd)
    rtk_writes()
    assert report("summary")["total"]["records"] == 2
    assert [tokenless("stats", *argv).status for argv in (["show", 1], ["diff", 1], ["list"])] == [0, 0, 0]


def test_adoption_goes_on_past_one_batch():
    rtk_writes()
    columns = "timestamp, operation, agent_id, before_chars, before_tokens, after_chars, after_tokens"
    for _ in range(11):
        query(f"INSERT INTO stats ({columns}) SELECT {columns} FROM stats")
    assert report("summary")["total"]["records"] == 2048


def test_a_rebuild_keeps_ids_and_adopted_text_and_mends_the_projections():
    load_tokenless_database()
    record(compressed(30, 19, "s", "t"), compressed(19, 10, "s", "t"), retrieved(4))
    summary = report("summary")
    tables = {name: query(f"SELECT * FROM {name}") for name in ("stats", "retrieve_events", "calls")}
    with connect() as db:
        db.executescript("DROP TABLE calls; DROP TABLE totals; UPDATE stats SET after_tokens = 0 WHERE id > 12")
    assert tokenless("stats", "rebuild").out == "Statistics rebuilt from 17 events.\n"
    assert {name: query(f"SELECT * FROM {name}") for name in tables} == tables
    assert report("summary") == summary


def test_agentsight_reads_our_rows():
    record(compressed(30, 10, "s", "t", at=1_800_000_000 * 10**9), compressed(8, 4, "s", "u", dry_run=True))
    assert query(
        "SELECT session_id, tool_use_id, before_tokens, after_tokens, before_text, after_text, operation FROM stats"
        " WHERE tool_use_id IN ('t', 'u') AND CAST(strftime('%s', timestamp) AS INTEGER) BETWEEN ? AND ?"
        " AND COALESCE(LOWER(mode), 'active') NOT IN ('dry-run', 'dryrun')",
        (1_800_000_000, 1_800_000_000),
    ) == [("s", "t", 30, 10, None, None, "compress-response")]
