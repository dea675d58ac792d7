"""The report service joins the two ledgers as the command does on its own host."""

from contextlib import closing

from support import services
from support.cli import tokenless
from support.events import compressed, record, retrieved
from support.measuring import ASK, exchange, message, ran, recorded, request, use
from tokenless.stats.postgres import PostgresStore
from unit.efficiency.conftest import meter  # noqa: F401


def test_the_command_prints_what_it_would_locally(postgres_url, meter, home):  # noqa: F811
    exchange(meter, request(), message(use("a")), session_id="s")
    meter.flush()
    record(*(calls := [compressed(900, 300, "s", "a"), retrieved(40, "s")]))
    exchange(meter, request(ASK, *ran(use("a"))), session_id="s")
    meter.flush()
    [task] = recorded()
    with closing(PostgresStore(postgres_url)) as store:
        store.migrate()
        store.append([*task.events, *calls])
    asked = [("--task", task.id), ("--session", "s", "--json"), ("--trace", "0" * 32), ("--task", "")]
    env = {"TOKENLESS_POSTGRES_URL": postgres_url, "TOKENLESS_REPORT_TOKEN": "token", "HOME": str(home)}
    with services.healthy("report", env) as report:
        remote = {"TOKENLESS_REPORT_URL": report.url, "TOKENLESS_REPORT_TOKEN": "token"}
        there = [tokenless("efficiency", "savings", *scope, env=remote) for scope in asked]
    assert there == [tokenless("efficiency", "savings", *scope) for scope in asked]
    assert "Net saving:  560 tokens" in there[0].out
