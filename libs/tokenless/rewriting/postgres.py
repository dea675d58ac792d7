"""The pins that a gateway's replicas share."""

from collections.abc import Iterator
from contextlib import contextmanager

from tokenless.events.sql import Sql
from tokenless.rewriting import pins
from tokenless.stats.postgres import PostgresSql
from tokenless.suite.postgres import Connection, Postgres


def _m001_pins(connection: Connection) -> None:
    pins.create(PostgresSql(connection))


class PostgresTables:
    """`Tables` in Postgres, made on first use, so that a gateway can start before its database does."""

    def __init__(self, url: str) -> None:
        self._database = Postgres(url, "pins", [_m001_pins])
        self._migrated = False

    def exists(self) -> bool:
        """See `Tables.exists`."""
        return True

    @contextmanager
    def writing(self) -> Iterator[Sql]:
        """See `Tables.writing`."""
        if not self._migrated:
            self._database.migrate()
            self._migrated = True
        with self._database.transaction() as connection:
            yield PostgresSql(connection)

    reading = writing

    def close(self) -> None:
        """See `Tables.close`."""
        self._database.close()
