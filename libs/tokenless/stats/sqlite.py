"""The store of one machine: `stats.db`, and the spool beside it."""

import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from tokenless.database import Database
from tokenless.events import journal
from tokenless.events.journal import Entry
from tokenless.events.spool import Spool
from tokenless.events.sql import Sql
from tokenless.settings import Warn
from tokenless.stats import projection, shared_tables
from tokenless.stats.store import BATCH, Store
from tokenless.v1.events_pb2 import Event


class _Sql:
    key_type = "INTEGER"
    bytes_type = "BLOB"

    def __init__(self, connection: sqlite3.Connection) -> None:
        self._connection = connection

    def run(self, statement: str, parameters: Sequence[Any] = ()) -> list[Any]:
        return self._connection.execute(statement, parameters).fetchall()

    def insert(self, table: str, columns: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
        marks = ",".join("?" * len(columns))
        self._connection.executemany(
            f"INSERT INTO {table} ({','.join(columns)}) VALUES ({marks}) ON CONFLICT DO NOTHING", rows
        )


def _m001_journal(connection: sqlite3.Connection) -> None:
    sql = _Sql(connection)
    journal.create(sql)
    projection.reset(sql)
    shared_tables.create(sql)


class SqliteStore(Store):
    """A `Store` that also keeps Tokenless's tables. It waits `wait_seconds` for a lock, then is `StoreBusyError`."""

    def __init__(self, path: Path, warn: Warn, wait_seconds: float) -> None:
        self._database = Database(path, [_m001_journal], wait_seconds)
        self.spool = Spool(path.with_name(f"{path.name}-spool"), warn)

    @contextmanager
    def reading(self) -> Iterator[Sql]:
        """See `Store.reading`."""
        with self._database.connection() as connection, connection:
            connection.execute("BEGIN")
            yield _Sql(connection)

    @contextmanager
    def writing(self) -> Iterator[Sql]:
        """See `Store.writing`."""
        with self._database.transaction() as connection:
            sql = _Sql(connection)
            shared_tables.skip_taken_ids(sql)
            yield sql

    def take_in(self, spooled: Sequence[Path], events: Sequence[Event] = ()) -> None:
        """Append the events in some of the spool's files, and then `events`."""
        with self.writing() as sql:  # the files are read under the lock, or they could outlive a `clear`
            self._append(sql, [*self.spool.read(spooled), *events])
        self.spool.remove(spooled)

    def catch_up(self) -> None:
        """Take in the whole spool, and adopt what other programs wrote. This can be long: no agent may wait for it."""
        from tokenless.stats import adoption

        while spooled := self.spool.waiting(BATCH):
            self.take_in(spooled)
            if len(spooled) < BATCH:
                break
        with self.reading() as sql:
            tables = adoption.behind(sql)
        while tables:
            with self.writing() as sql:
                adoption.adopt_batch(sql, tables[0])
                tables = adoption.behind(sql)

    def clear(self) -> None:
        """Erase every event and row. Record ids start again at 1; the journal's sequence goes on."""
        with self.writing() as sql:
            self.spool.clear()
            for table in ("events", *shared_tables.COLUMNS, "sqlite_sequence"):
                sql.run(f"DELETE FROM {table}")
            if sql.run("SELECT 1 FROM sqlite_master WHERE name = 'compression_artifacts'"):  # left by Tokenless
                sql.run("DELETE FROM compression_artifacts")
            sql.run("DELETE FROM counters WHERE name <> 'events'")
            sql.run("UPDATE adopted SET through = 0")
            projection.reset(sql)
        self._database.erase_deleted()

    def close(self) -> None:
        """Release the file."""
        self._database.close()

    def _project(self, sql: Sql, entries: Sequence[Entry]) -> None:
        super()._project(sql, entries)
        shared_tables.project(sql, entries)

    def _reset(self, sql: Sql) -> None:
        super()._reset(sql)
        shared_tables.create(sql)
        for table in shared_tables.COLUMNS:
            sql.run(f"DELETE FROM {table} WHERE event_id IS NOT NULL")
