"""The journal as an outbox."""

import asyncio
import os
import subprocess
import sys
from contextlib import closing
from pathlib import Path
from tempfile import NamedTemporaryFile

import pytest
from prometheus_client import REGISTRY

from support.cli import tokenless
from support.events import compressed, connect, query, record, stats_db, unexpected
from support.pipeline import ids, journal, on_bus, set_up
from support.servers import free_port, nats_process
from tokenless.errors import TokenlessError
from tokenless.events import outbox, replicas
from tokenless.stats.sqlite import SqliteStore
from tokenless.suite import bus
from tokenless.v1.events_pb2 import Event, EventBatch

SECOND = 10**9


@pytest.fixture
def suite(nats_url, monkeypatch):
    set_up(nats_url)
    monkeypatch.setenv("TOKENLESS_NATS_URL", nats_url)
    return nats_url


def published(nats_url):
    async def read(client):
        jetstream = client.jetstream()
        state = (await jetstream.stream_info(bus.STREAM)).state
        return [await jetstream.get_msg(bus.STREAM, seq) for seq in range(1, state.last_seq + 1)]

    messages = on_bus(nats_url, read)
    return [Event.FromString(body) for message in messages for body in EventBatch.FromString(message.data).events]


def backlog():
    return int(tokenless("stats", "status").out.split("Relay backlog:")[1].split()[0])


def counted():
    assert tokenless("stats", "rebuild").status == 0
    return query("SELECT count(*) FROM calls")[0][0]


def record_into_spool(event):
    with connect() as other:
        other.execute("BEGIN IMMEDIATE")
        record(event)


def test_every_event_is_published_once_and_in_order_and_status_shows_the_backlog(suite):
    events = [compressed(9, 3) for _ in range(4500)]
    journal(events[:-1])
    record_into_spool(events[-1])
    assert backlog() == 4500
    assert [tokenless("relay", "--once").out for _ in range(2)] == ["Relayed 4500 events.\n", "Relayed 0 events.\n"]
    assert (published(suite), backlog()) == (events, 0)


def test_since_publishes_relayed_events_again(suite):
    old, recent, new = (compressed(9, 3, at=seconds * SECOND) for seconds in (59, 60, 61))
    record(old, recent)
    tokenless("relay", "--once")
    record(new)
    said = tokenless("relay", "--once", "--since", "1970-01-01T00:01Z").out
    assert (said, published(suite)) == ("Published 1 events again.\nRelayed 1 events.\n", [old, recent, recent, new])


def test_clearing_keeps_what_is_still_to_be_relayed_but_no_longer_counts_it(suite, monkeypatch):
    events = [compressed(9, 3) for _ in range(3)]
    record(events[0])
    tokenless("relay", "--once")
    record(events[1])
    record_into_spool(events[2])
    with monkeypatch.context() as plain_shell:
        plain_shell.delenv("TOKENLESS_NATS_URL")
        assert "Kept 2 events" in tokenless("stats", "clear", "--yes").out
    assert (counted(), backlog()) == (0, 2)
    tokenless("relay", "--once")
    assert published(suite) == events
    tokenless("stats", "clear", "--yes")
    assert query("SELECT * FROM events") == []


def test_with_statistics_off_events_are_relayed_but_never_counted_and_kept_within_a_cap(suite, monkeypatch):
    monkeypatch.setattr(outbox, "KEPT_AFTER_RELAY", 2)
    events = [compressed(9, 3) for _ in range(6)]
    record(events[0])
    tokenless("stats", "disable")
    record(*events[1:-1])
    record_into_spool(events[-1])
    tokenless("relay", "--once")
    assert (published(suite), counted()) == (events, 1)
    assert query("SELECT seq FROM events ORDER BY seq") == [(1,), (5,), (6,)]


def test_a_host_in_a_suite_writes_no_sls_line_and_marks_those_it_wrote_before(suite, monkeypatch):
    with NamedTemporaryFile(dir="/tmp") as file:
        monkeypatch.setenv("TOKENLESS_SLS_PATH", file.name)
        with monkeypatch.context() as embedded:
            embedded.delenv("TOKENLESS_NATS_URL")
            record(compressed(9, 3))
        record(compressed(9, 3))
        assert len(file.readlines()) == 1
    tokenless("relay", "--once")
    assert [event.logged_locally for event in published(suite)] == [True, False]


@pytest.mark.parametrize(("max_bytes", "cause"), [(None, "no stream takes"), (100, "the stream is full")])
def test_events_wait_when_the_stream_is_missing_or_full(nats_url, monkeypatch, max_bytes, cause):
    monkeypatch.setenv("TOKENLESS_NATS_URL", nats_url)
    if max_bytes:
        set_up(nats_url, max_bytes=max_bytes)
    record(compressed(9, 3))
    result = tokenless("relay", "--once")
    assert (result.status, cause in result.err, backlog()) == (1, True, 1), result.err
    assert REGISTRY.get_sample_value("tokenless_outbox_depth", {"journal": ".tokenless"}) == 1


@pytest.mark.parametrize(
    ("url", "status", "cause"),
    [
        ("", 2, "TOKENLESS_NATS_URL is not set"),
        ("http://me:hunter2@127.0.0.1", 2, "must look like"),
        ("nats://me:hunter2/x@127.0.0.1", 2, "must look like"),
        ("nats://a.b:hunter2@127.0.0.1:{port}", 2, "user name"),
        ("nats://me:hunter2@127.0.0.1:{port}", 1, "cannot connect to NATS at 127.0.0.1"),
    ],
)
def test_a_bad_address_is_explained_without_its_password(monkeypatch, url, status, cause):
    monkeypatch.setattr("tokenless_cli.commands.relay._CONNECT_SECONDS", 0.2)
    result = tokenless("relay", "--once", env={"TOKENLESS_NATS_URL": url.format(port=free_port())})
    assert (result.status, cause in result.err, "hunter2" in result.err) == (status, True, False), result.err


def test_credentials_are_decoded_and_tls_is_verified_and_never_skipped(nats_url, tmp_path):
    key, certificate = tmp_path / "key.pem", tmp_path / "certificate.pem"
    request = "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=test -addext subjectAltName=IP:127.0.0.1"
    subprocess.run([*request.split(), "-keyout", key, "-out", certificate], check=True, capture_output=True)

    async def inbox(url, ca):
        async with await bus.connect(url, ca, print, 0.9) as client:
            return client.new_inbox()

    with nats_process("--tls", "--tlscert", certificate, "--tlskey", key, "--user", "me", "--pass", "p@ss") as url:
        right, wrong = (url.replace("//", f"//me:{password}@") for password in ("p%40ss", "guess"))
        assert asyncio.run(inbox(right, certificate)).startswith("_INBOX_me.")
        refusals = [
            (right, None, "certificate"),
            (wrong, certificate, "Authorization"),
            (nats_url, certificate, "secure"),
        ]
        for address, ca, cause in refusals:
            with pytest.raises(TokenlessError, match=cause):
                asyncio.run(inbox(address, ca))


def test_a_journal_that_was_replaced_during_a_publish_loses_nothing():
    with closing(SqliteStore(stats_db(), unexpected, 1, relayed=True)) as store:
        store.append([compressed(9, 3)])
        with store.reading() as sql:
            [sent] = outbox.read(sql, 0, 10)
        store.close()
        stats_db().unlink()
        store.append([compressed(9, 3)])
        with store.writing() as sql:
            outbox.advance(sql, sent)
        assert store.backlog() == 1


def test_a_replicas_journal_is_adopted_once_it_is_killed_and_not_before(suite, tmp_path, monkeypatch):
    monkeypatch.setattr(replicas, "_SWEEP_SECONDS", 0.01)
    live = (
        "import pathlib, sys; from tokenless.events.replicas import claim\n"
        "with claim(pathlib.Path(sys.argv[1])) as folder: print(folder, flush=True); sys.stdin.read()"
    )

    async def survive_briefly(client):
        stopping = asyncio.Event()
        asyncio.get_running_loop().call_later(0.5, stopping.set)
        await replicas.adopt(client, "compressor", tmp_path, unexpected, stopping)

    events = [compressed(9, 3)]
    with subprocess.Popen([sys.executable, "-c", live, tmp_path], stdin=-1, stdout=-1) as other:
        theirs = Path(os.fsdecode(other.stdout.readline().strip()))
        journal(events, theirs / "stats.db")
        with replicas.claim(tmp_path) as ours:
            on_bus(suite, survive_briefly)
            assert (ours != theirs, published(suite)) == (True, [])
            other.kill()
            other.wait()
            on_bus(suite, survive_briefly)
    assert ids(published(suite)) == ids(events)
    with replicas.claim(tmp_path) as reused:
        assert reused == theirs


def test_a_full_stream_can_be_given_room_and_is_never_shrunk_onto_its_events(nats_url, monkeypatch):
    monkeypatch.setenv("TOKENLESS_NATS_URL", nats_url)
    set_up(nats_url, max_bytes=100)
    record(event := compressed(9, 3))
    assert tokenless("relay", "--once").status == 1
    set_up(nats_url, max_bytes=100_000)
    assert tokenless("relay", "--once").status == 0
    with pytest.raises(TokenlessError, match="let it drain"):
        set_up(nats_url, max_bytes=100)
    assert [each.id for each in published(nats_url)] == [event.id]
