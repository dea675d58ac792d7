"""Measured tasks reach Postgres like any other event, and read the same there."""

from contextlib import closing

from suite.test_postgres_contract import new_store  # noqa: F401
from support.measuring import ASK, exchange, message, ran, recorded, request, use
from support.pipeline import running, set_up, stored
from support.servers import eventually
from tokenless.efficiency import tasks
from tokenless.stats.postgres import PostgresStore
from unit.efficiency.conftest import meter  # noqa: F401
from unit.efficiency.test_task_contract import (
    test_tasks_are_found_by_id_session_and_trace_in_any_order_of_arrival,  # noqa: F401
)


def test_a_task_flows_through_the_relay_and_the_recorder(nats_url, postgres_url, meter, monkeypatch):  # noqa: F811
    exchange(meter, request(), message(use("a")))
    exchange(meter, request(ASK, *ran(use("a"))))
    meter.flush()
    [task] = recorded()
    set_up(nats_url)
    monkeypatch.setenv("TOKENLESS_NATS_URL", nats_url)
    monkeypatch.setenv("TOKENLESS_POSTGRES_URL", postgres_url)
    with running("service", "recorder"), running("relay"):
        eventually(lambda: len(stored(postgres_url)) == len(task.events))
    with closing(PostgresStore(postgres_url)) as store, store.reading() as sql:
        assert list(tasks.find(sql)) == [task]
