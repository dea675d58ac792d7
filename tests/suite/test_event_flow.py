"""From a journal to Postgres and the SLS file, with every part a real process."""

import json
import os
import signal
import subprocess
from contextlib import ExitStack, closing
from pathlib import Path
from tempfile import TemporaryDirectory

import psycopg
import pytest

from support import services
from support.cli import tokenless, tokenless_process
from support.events import compressed, retrieved, stats_db, unexpected
from support.pipeline import exported, ids, journal, on_bus, running, set_up, stored
from support.samples import PYTEST_FAILURE, post_tool_request
from support.servers import eventually, free_port, postgres_process, program
from support.spans import receiving
from tokenless.events.envelope import new_event
from tokenless.stats import reports
from tokenless.stats.postgres import PostgresStore
from tokenless.stats.sqlite import SqliteStore
from tokenless.suite import bus
from tokenless.suite.http import digest
from tokenless.v1.events_pb2 import EventBatch


@pytest.fixture
def sls(nats_url, postgres_url, monkeypatch):
    """The SLS file of a suite that is set up, and that the environment names."""
    set_up(nats_url)
    with TemporaryDirectory(dir="/tmp") as folder:
        path = Path(folder, "tokenless.jsonl")
        path.touch()
        for name, value in {"NATS_URL": nats_url, "POSTGRES_URL": postgres_url, "SLS_PATH": path}.items():
            monkeypatch.setenv(f"TOKENLESS_{name}", str(value))
        yield path


@pytest.fixture
def spans(monkeypatch):
    """What an OTLP receiver has been sent: each span with its service's name."""
    with receiving() as (endpoint, received):
        monkeypatch.setenv("OTEL_EXPORTER_OTLP_ENDPOINT", endpoint)
        yield received


def caught_up(*consuming):
    """Waits until both consumers have acknowledged everything."""

    async def waiting(client):
        consumers = await client.jetstream().consumers_info(bus.STREAM)
        return sum(each.num_pending + each.num_ack_pending for each in consumers)

    eventually(lambda: on_bus(os.environ["TOKENLESS_NATS_URL"], waiting) == 0, timeout=60)
    for service in consuming:
        eventually(lambda service=service: service.metric("tokenless_consumer_lag") == 0)


def summary(store):
    with closing(store), store.reading() as sql:
        return reports.summary(sql)


def test_each_event_lands_once_though_every_process_is_killed_and_the_file_rotated(sls, monkeypatch):
    port, store = free_port(), stats_db().parents[1] / "jetstream"
    command = [program("nats-server"), "-js", "-sd", store, "-a", "127.0.0.1", "-p", str(port), "-l", os.devnull]
    monkeypatch.setenv("TOKENLESS_NATS_URL", f"nats://127.0.0.1:{port}")
    savings = [compressed(9 + n % 7, 3, f"s{n % 50}", f"t{n // 100}") for n in range(25_000)]
    others = [retrieved(2), compressed(9)]
    with ExitStack() as stack:

        def start_broker():
            broker = stack.enter_context(subprocess.Popen(command))
            stack.callback(broker.kill)
            return broker

        broker, postgres_url = start_broker(), stack.enter_context(postgres_process())
        monkeypatch.setenv("TOKENLESS_POSTGRES_URL", postgres_url)
        set_up(os.environ["TOKENLESS_NATS_URL"])
        commands = ("relay", "service recorder", "service exporter")
        relay, recorder, exporter = (stack.enter_context(running(*words.split())) for words in commands)
        for turn, victim in enumerate((relay, recorder, exporter, broker, "postgres")):
            size = sls.stat().st_size
            journal(savings[turn * 5000 : turn * 5000 + 500])
            eventually(lambda size=size: sls.stat().st_size > size)
            journal(savings[turn * 5000 + 500 : (turn + 1) * 5000])
            sls.rename(sls.with_name(f"rotated.{turn}"))
            sls.touch()
            if victim == "postgres":  # when one backend dies, the server kills the rest and recovers from its log
                with closing(psycopg.connect(postgres_url)) as connection:
                    os.kill(connection.info.backend_pid, signal.SIGKILL)
            elif victim is broker:
                broker.kill()
                broker.wait()
                start_broker()
            else:
                victim.kill()
                victim.start()
        journal(others)
        eventually(lambda: "backlog:   0 events" in tokenless("stats", "status").out)
        caught_up(recorder, exporter)
        assert (stored(postgres_url), exported(sls.parent)) == (ids(savings + others), ids(savings))
        assert tokenless("relay", "--once", "--since", "2001-01-01").out.startswith("Published 25002 events again")
        caught_up(recorder, exporter)
        assert [each.stop() for each in (relay, recorder, exporter)] == [0, 0, 0]
        assert (stored(postgres_url), exported(sls.parent)) == (ids(savings + others), ids(savings))
        expected = summary(SqliteStore(stats_db(), unexpected, 1))
        assert summary(PostgresStore(postgres_url)) == expected
        assert '"events": 25002' in tokenless_process("service", "recorder", "rebuild").err
        assert summary(PostgresStore(postgres_url)) == expected


def test_bad_events_are_parked_once_and_a_later_releases_fact_is_stored_whole(sls, nats_url, postgres_url):
    good, unstorable, logged = compressed(9, 3), compressed(9), compressed(9, 3)
    unstorable.agent_id, logged.logged_locally = "a\0b", True
    later = new_event("cli", None, None)
    later.MergeFromString(b"\xa2\x06\x03\x0a\x01x")  # a message in field 100
    journal([later, logged])
    bodies = [b"\xff", b"", new_event("no fact", None, None).SerializeToString()]
    batch = EventBatch(events=[*bodies, unstorable.SerializeToString(), good.SerializeToString()]).SerializeToString()

    async def publish(client):
        for payload in (b"not protobuf", batch) * 2:
            await client.jetstream().publish(f"{bus.EVENTS}.test", payload)

    on_bus(nats_url, publish)
    tokenless("relay", "--once")
    with running("service", "recorder") as recorder, running("service", "exporter") as exporter:
        caught_up(recorder, exporter)
        assert recorder.metric("tokenless_parked_events") == 5
        assert exporter.metric("tokenless_skipped_events_total") == 8
    assert (stored(postgres_url), exported(sls.parent)) == (ids([good, later, logged]), [good.id])
    with psycopg.connect(postgres_url) as connection:
        found = connection.execute("SELECT body FROM events WHERE id = %s", (later.id,)).fetchone()
    assert found == (later.SerializeToString(),)


def test_the_exporter_waits_for_its_file_and_says_so(sls):
    sls.unlink()
    events = [compressed(9, 3)]
    journal(events)
    tokenless("relay", "--once")
    with running("service", "exporter") as exporter:
        eventually(
            lambda: exporter.metric("tokenless_consumer_waiting") == exporter.metric("tokenless_consumer_lag") > 0
        )
        assert (f"waiting: {sls} does not exist" in exporter.said(), sls.exists()) == (True, False)
        sls.touch()
        eventually(lambda: exporter.metric("tokenless_consumer_lag") == 0)
        assert exporter.metric("tokenless_consumer_waiting") == 0
    assert exported(sls.parent) == ids(events)


@pytest.mark.parametrize("relay_traced", [True, False])
def test_each_callers_trace_runs_on_through_the_consumers_and_a_batch_links_them(sls, spans, relay_traced):
    callers = {bytes([n] * 16): bytes([n] * 8) for n in (1, 2)}
    traced = [compressed(9, 3, traceparent=f"00-{trace.hex()}-{span.hex()}-01") for trace, span in callers.items()]
    journal([*traced, compressed(9, 3)])
    tokenless_process("relay", "--once", env={} if relay_traced else {"OTEL_TRACES_EXPORTER": "none"})
    with running("service", "recorder") as recorder, running("service", "exporter") as exporter:
        caught_up()
        assert (recorder.stop(), exporter.stop()) == (0, 0)
    for trace, parent in callers.items():
        found = {name: span for name, span in spans if span.trace_id == trace}
        if relay_traced:
            publish = found.pop("tokenless-relay")
            assert publish.parent_span_id == parent
            parent = publish.span_id
        assert sorted(found) == ["tokenless-exporter", "tokenless-recorder"]
        for process in found.values():
            [batch] = (span for _, span in spans if span.span_id == process.links[0].span_id)
            assert process.parent_span_id == parent
            assert [link.trace_id for link in batch.links] == list(callers)


def test_a_remote_calls_spans_form_one_chain_and_its_line_keeps_the_callers_span(sls, spans, home):
    trace, caller = bytes([3] * 16), bytes([4] * 8)
    (home / "hosts").write_text(f"alpha {digest('token')}")
    env = os.environ | {"TOKENLESS_HOSTS_FILE": str(home / "hosts")}
    with services.healthy("compressor", env) as compressor, running("service", "exporter") as exporter:
        request = post_tool_request(PYTEST_FAILURE, status="error").encode()
        headers = {"traceparent": f"00-{trace.hex()}-{caller.hex()}-01"}
        assert services.over_http(compressor, "/v2/compress", "token", request, headers)[0] == 200
        line = json.loads(eventually(sls.read_text))
        assert (compressor.stop(), exporter.stop()) == (0, 0)
    found = {span.name.split()[0]: span for _, span in spans if span.trace_id == trace}
    compress, publish, process = (found[name] for name in ("compress", "publish", "process"))
    assert [each.parent_span_id for each in (compress, publish, process)] == [caller, compress.span_id, publish.span_id]
    assert line["tokenless.span_id"] == caller.hex()
