from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress

import pytest

from support.stash_contract import DAY, Clock, StashContract
from tokenless.errors import NotStashedError, StoreError
from tokenless.stash import postgres
from tokenless.stash.postgres import PostgresStash


@pytest.fixture
def clock():
    return Clock()


@pytest.fixture
def tables(postgres_url):
    with closing(postgres.database(postgres_url)) as tables:
        tables.migrate()
        yield tables


@pytest.fixture
def stash(tables, clock):
    return PostgresStash(tables, "alpha", 7 * DAY, 100, clock)


def held(tables):
    with tables.transaction() as db:
        return db.execute("SELECT count(payload), count(*) FROM stash_texts").fetchone()


class TestContract(StashContract):
    pass


def test_hosts_share_neither_texts_nor_room(stash, tables, clock):
    other = PostgresStash(tables, "beta", 7 * DAY, 100, clock)
    stash.put({"a": b"x" * 100})
    with pytest.raises(NotStashedError, match="never stored"):
        other.get("a")
    assert other.put({"b": b"y" * 100}) == 1
    other.clear()
    assert stash.get("a") == b"x" * 100


def test_a_sweep_deletes_the_text_of_a_host_that_went_quiet(stash, tables, clock):
    stash.put({"a": b"text"})
    for days, rows in ((6, (1, 1)), (8, (0, 1)), (40, (0, 0))):
        postgres.sweep(tables, clock.now + days * DAY)
        assert held(tables) == rows
    assert stash.put({"b": b"y" * 100}) == 1


def test_racing_replicas_keep_to_the_cap(tables, postgres_url):
    def fill(replica):
        with closing(postgres.database(postgres_url)) as own:
            for number in range(10):
                with suppress(StoreError):
                    PostgresStash(own, "alpha", DAY, 100).put({f"{replica % 3}-{number}": b"x" * 10})

    with ThreadPoolExecutor(6) as pool:
        list(pool.map(fill, range(6)))
    assert held(tables) == (10, 10)
