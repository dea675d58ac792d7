"""The Postgres store passes the suite that SQLite passes, and both make the same reports."""

from itertools import count

import psycopg
import pytest
from hypothesis import given

from support.events import unexpected
from tokenless.stats import chains, reports
from tokenless.stats.postgres import PostgresStore
from tokenless.stats.reports import Filter
from tokenless.stats.sqlite import SqliteStore
from unit.stats.test_store_contract import *  # noqa: F403
from unit.stats.test_store_contract import ask, histories


@pytest.fixture
def new_store(postgres_url):
    """Each store has a schema of its own. No test uses more than the two newest."""
    names, stores = count(), []

    def make():
        schema = f"s{next(names)}"
        admin.execute(f"CREATE SCHEMA {schema}")
        stores.append(PostgresStore(f"{postgres_url}?options=-csearch_path%3D{schema}%20-csynchronous_commit%3Doff"))
        stores[-1].migrate()
        if len(stores) > 2:
            stores.pop(0).close()
        return stores[-1]

    with psycopg.connect(postgres_url, autocommit=True) as admin:
        yield make
    for store in stores:
        store.close()


@given(histories())
def test_the_same_events_give_identical_reports_on_both_stores(new_store, tmp_path_factory, events):
    def everything(store):
        store.append(events)
        sums = [ask(store, reports.summary, *choice) for choice in ((), (Filter(session_id="s"),), (Filter(), 2))]
        records = ask(store, reports.newest)
        return repr([sums, records, [ask(store, chains.of_record, record["id"]) for record in records]])

    assert everything(new_store()) == everything(SqliteStore(tmp_path_factory.mktemp("db") / "s.db", unexpected, 1))
