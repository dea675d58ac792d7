"""What is particular to the Postgres store. `test_store_contract.py` has the rest."""

import threading
from contextlib import closing

import psycopg
import pytest
from hypothesis import given
from hypothesis import strategies as st

from support.events import compressed, retrieved
from support.pipeline import stored
from support.servers import free_port
from tokenless.errors import InvalidInputError, StoreError
from tokenless.events.consumer import Unusable
from tokenless.events.envelope import decode
from tokenless.stats import reports, sls
from tokenless.stats.postgres import PostgresStore
from tokenless_recorder.main import record


@pytest.fixture
def store(postgres_url):
    with closing(PostgresStore(postgres_url)) as store:
        store.migrate()
        yield store


def summary(store):
    with store.reading() as sql:
        return reports.summary(sql)


def test_reports_answer_in_full_while_a_rebuild_is_half_done(store, monkeypatch):
    store.append([compressed(9, 3), retrieved(2)])
    expected, seen, project = summary(store), [], store._project

    def look_then_project(sql, entries):
        seen.append(summary(store))
        project(sql, entries)

    monkeypatch.setattr(store, "_project", look_then_project)
    assert store.rebuild() == 2
    assert seen == [expected] == [summary(store)]


def test_writers_that_race_store_each_event_once(store):
    events = [compressed(9, 3) for _ in range(200)]
    writers = [threading.Thread(target=store.append, args=(events[start:],)) for start in range(0, 200, 40)]
    for writer in writers:
        writer.start()
    for writer in writers:
        writer.join()
    assert summary(store)["total"]["records"] == 200


def test_migrating_again_changes_nothing_and_a_later_format_is_refused(store, postgres_url):
    store.append([compressed(9, 3)])
    store.migrate()
    assert summary(store)["total"]["records"] == 1
    with psycopg.connect(postgres_url) as connection:
        connection.execute("INSERT INTO stats_format VALUES (2)")
    with pytest.raises(StoreError, match="format 2 is from a newer release"):
        store.migrate()


def test_a_bad_address_is_explained_without_its_password(monkeypatch):
    monkeypatch.setattr("tokenless.suite.postgres._WAIT_SECONDS", 0.1)
    with pytest.raises(InvalidInputError, match="must look like") as refusal:
        PostgresStore("postgres:/me:hunter2@nowhere")
    with (
        closing(PostgresStore(f"postgresql://me:hunter2@127.0.0.1:{free_port()}/db")) as absent,
        pytest.raises(StoreError, match="refused") as failure,
    ):
        absent.migrate()
    assert "hunter2" not in f"{refusal.value}{failure.value}"


@st.composite
def odd_events(draw):
    event = compressed(9, 3, "s", "t")
    fact = event.output_compressed
    texts = st.text(max_size=3) | st.sampled_from(["\0", "".join(map(chr, range(0x4E00, 0x6000)))])
    numbers = st.sampled_from([0, 2**32 - 1, 2**32, 2**63 - 1, 2**63, 2**64 - 1])
    for _ in range(draw(st.integers(1, 2))):
        message = draw(st.sampled_from([event, fact, fact.before, fact.after]))
        field = draw(st.sampled_from([each for each in message.DESCRIPTOR.fields if not each.is_repeated]))
        if field.type in (field.TYPE_STRING, field.TYPE_UINT64, field.TYPE_FIXED64):
            setattr(message, field.name, draw(texts if field.type == field.TYPE_STRING else numbers))
    return event


@given(odd_events())
def test_any_event_is_stored_or_parked_and_spares_its_neighbours(store, postgres_url, odd):
    before, after, body = compressed(9, 3), compressed(9, 3), odd.SerializeToString()
    try:
        events, unusable = [before, decode(body), after], []
        assert len(sls.line(odd) or b"") < 512_000
    except ValueError as error:
        events, unusable = [before, after], [Unusable(body, str(error))]
    record(store, events, unusable)
    with store.reading() as sql:
        parked = sql.run("SELECT 1 FROM parked WHERE body = ?", [body])
        assert reports.newest(sql)
    assert {before.id, after.id} | (set() if parked else {odd.id}) <= set(stored(postgres_url))
