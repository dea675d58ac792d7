"""Recording when the store is locked, broken or fought over."""

import json
import signal
import stat
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import pytest

from support.cli import ROOT, VECTORS, tokenless, tokenless_process
from support.events import compressed, connect, query, record, retrieved, stats_db, unexpected
from support.samples import PYTEST_FAILURE, summary
from tokenless import settings
from tokenless.errors import StoreError
from tokenless.stats.ledger import Ledger

WRITER = """
import itertools, sys
from support.events import compressed, record
for n in itertools.islice(itertools.count(), int(sys.argv[1]) or None):
    event = compressed(40 - n % 2 * 10, 30 - n % 2 * 10, "shared", f"t{n // 2}", recoverability="retrievable")
    record(event)
    print(event.id, flush=True)
"""


@pytest.fixture
def sls(monkeypatch):
    with tempfile.NamedTemporaryFile(dir="/tmp") as file:
        monkeypatch.setenv("TOKENLESS_SLS_PATH", file.name)
        yield Path(file.name)


def lines(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


def spooled():
    return list(stats_db().with_name("stats.db-spool").glob("*"))


@pytest.mark.parametrize("taker", [lambda: record(compressed(1)), summary], ids=["writer", "reader"])
@pytest.mark.parametrize("earlier", [0, 1], ids=["new database", "in use"])
def test_fault_30_a_locked_database_gives_way_to_the_spool_and_loses_nothing(taker, earlier, sls):
    record(*[compressed(9, 3)] * earlier)
    with connect() as other:
        other.execute("BEGIN EXCLUSIVE")
        record(compressed(9, 3))
        [file] = spooled()
        assert (stat.S_IMODE(file.stat().st_mode), stat.S_IMODE(file.parent.stat().st_mode)) == (0o600, 0o700)
    taker()
    assert query("SELECT count(*) FROM stats") == [(earlier + 1,)]
    assert (len(lines(sls)), spooled()) == (earlier + 1, [])


def test_a_damaged_spool_file_is_reported_once_and_blocks_nothing():
    record(compressed(9, 3))
    with connect() as other:
        other.execute("BEGIN IMMEDIATE")
        record(compressed(9, 3), compressed(9, 3))
    spooled()[0].write_bytes(b"")
    assert "one call is missing" in tokenless("stats", "list").err
    assert (tokenless("stats", "list").err, summary()["total"]["records"]) == ("", 2)


def test_clearing_empties_the_spool_and_restarts_ids_but_not_the_sequence():
    record(compressed(9, 3))
    with connect() as other:
        other.execute("BEGIN IMMEDIATE")
        record(compressed(9, 3))
    tokenless("stats", "clear", "--yes")
    record(compressed(9, 3))
    assert query("SELECT seq, number FROM events") == [(3, 1)]


def test_a_corrupt_database_is_an_error_and_stays_as_it_is(sls):
    stats_db().parent.mkdir()
    stats_db().write_bytes(b"not a database" * 100)
    with pytest.raises(StoreError, match="not a database"):
        record(compressed(9, 3))
    assert [tokenless("stats", *argv).status for argv in (["summary"], ["clear", "--yes"], ["rebuild"])] == [1, 1, 1]
    assert (stats_db().read_bytes(), lines(sls)) == (b"not a database" * 100, [])


def test_a_database_of_a_later_format_is_refused():
    record(compressed(9, 3))
    query("PRAGMA user_version = 99")
    assert "newer release" in tokenless("stats", "summary").err


@pytest.mark.parametrize(("stats_on", "sls_on"), [(0, 1), (1, 0), (0, 0)])
def test_the_two_switches_are_independent(stats_on, sls_on, sls, monkeypatch):
    monkeypatch.setenv("TOKENLESS_STATS_ENABLED", str(stats_on))
    monkeypatch.setenv("TOKENLESS_SLS_ENABLED", str(sls_on))
    record(compressed(9, 3), compressed(9), retrieved(1))
    assert (stats_db().exists(), len(lines(sls))) == (stats_on, sls_on)


def test_an_sls_line_is_the_recorded_one_with_three_more_keys(sls):
    recorded = lines(VECTORS / "sls.jsonl")[2]
    fields = {"content_type": "json", "content_origin": "command_output", "applied_operations": ["json_truncation"]}
    fields |= {"recoverability": "retrievable", "tokenizer_id": "heuristic-v1", "unrecoverable_truncations": 0}
    traceparent = "00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01"
    event = compressed(b"x" * 1001, b"y" * 770, "s1", "t1", agent="demo-agent", at=5, traceparent=traceparent, **fields)
    event.source_pid = recorded["tokenless.source_pid"]
    record(event)
    [line] = lines(sls)
    assert list((line | {"component.version": "0.8.4"}).items()) == [
        *recorded.items(),
        ("tokenless.mode", "active"),
        ("tokenless.timestamp", "1970-01-01T00:00:00.000000005+00:00"),
        ("tokenless.event_id", event.id),
    ]


def test_fault_29_an_sls_line_says_that_it_is_a_prediction(sls):
    record(compressed(9, 3, dry_run=True), compressed(9, 3))
    assert [line["tokenless.mode"] for line in lines(sls)] == ["dry-run", "active"]


def test_a_line_that_a_full_disk_cut_short_does_not_spoil_the_next(sls):
    earlier = json.dumps({"padding": "x" * 2**20}) + "\n"
    sls.write_text(earlier)
    assert "no SLS line" in tokenless_process("filter", stdin=PYTEST_FAILURE, room=len(earlier) + 100).err
    tokenless("filter", "--agent-id", "next", stdin=PYTEST_FAILURE)
    assert [line.get("component.agent_name") for line in lines(sls)] == [None, "next"]


def test_a_missing_sls_file_is_not_made_and_an_unwritable_one_only_warns(monkeypatch):
    warnings = []
    with tempfile.TemporaryDirectory(dir="/tmp") as folder:
        for path in (f"{folder}/absent.jsonl", folder):
            monkeypatch.setenv("TOKENLESS_SLS_PATH", path)
            record(compressed(9, 3), warn=warnings.append)
        assert not list(Path(folder).iterdir())
    assert warnings == [f"no SLS line was written to {folder}: Is a directory"]
    assert summary()["total"]["records"] == 2


def test_threads_share_a_ledger():
    with closing(Ledger(settings.load(unexpected), unexpected)) as ledger, ThreadPoolExecutor(16) as threads:
        list(threads.map(ledger.record, [compressed(9, 3) for _ in range(400)]))
    assert summary()["total"]["records"] == 400


def test_sixteen_writers_some_killed_lose_no_completed_event_and_tear_no_line(sls):
    def start(calls):
        command = [sys.executable, "-c", WRITER, str(calls)]
        return subprocess.Popen(command, cwd=ROOT / "tests", stdout=subprocess.PIPE, text=True)

    doomed, steady = [start(0) for _ in range(6)], [start(30) for _ in range(10)]
    completed = []
    try:
        for writer in doomed:  # these do nothing but record, so the signal finds them in a call
            completed += [writer.stdout.readline().strip() for _ in range(5)]
            writer.kill()
    finally:
        for writer in doomed:
            writer.kill()
    for writer in doomed + steady:
        with writer:
            completed += [line.strip() for line in writer.stdout if line.endswith("\n")]
    assert [writer.returncode for writer in doomed + steady] == [-signal.SIGKILL] * 6 + [0] * 10

    live = summary()
    stored = [event_id for (event_id,) in query("SELECT event_id FROM stats")]
    exported = [line["tokenless.event_id"] for line in lines(sls)]
    assert set(completed) <= set(exported) <= set(stored)
    assert live["total"]["records"] == len(stored) == len(set(stored)) <= len(completed) + len(doomed)
    assert len(exported) == len(set(exported))
    assert query("PRAGMA integrity_check") == [("ok",)]

    tables = {name: sorted(query(f"SELECT * FROM {name}")) for name in ("stats", "calls", "totals")}
    assert tokenless("stats", "rebuild").status == 0
    assert {name: sorted(query(f"SELECT * FROM {name}")) for name in tables} == tables
