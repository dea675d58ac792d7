"""The store of one machine: `stats.db`, and the spool beside it."""

import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from tokenless.database import Database
from tokenless.events import journal, outbox
from tokenless.events.journal import Entry
from tokenless.events.spool import Spool
from tokenless.events.sql import Sql
from tokenless.settings import Warn
from tokenless.stats import projection, shared_tables
from tokenless.stats.store import BATCH, Store
from tokenless.v1.events_pb2 import Event


class SqliteSql:
    """`Sql` on a SQLite connection."""

    key_type = "INTEGER"
    bytes_type = "BLOB"
    text_type = "TEXT"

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
    sql = SqliteSql(connection)
    journal.create(sql)
    outbox.create(sql)
    projection.reset(sql)
    shared_tables.create(sql)


class SqliteStore(Store):
    """A `Store` that also keeps Tokenless's tables. It waits `wait_seconds` for a lock, then is `StoreBusyError`.

    Once one that is `relayed` has written to it, the journal is an outbox for every process.
    """

    def __init__(self, path: Path, warn: Warn, wait_seconds: float, *, relayed: bool = False) -> None:
        self._relayed = relayed
        self._database = Database(path, [_m001_journal], wait_seconds)
        self.spool = Spool(path.with_name(f"{path.name}-spool"), warn)

    @contextmanager
    def reading(self) -> Iterator[Sql]:
        """See `Store.reading`."""
        with self._database.connection() as connection, connection:
            connection.execute("BEGIN")
            yield SqliteSql(connection)

    @contextmanager
    def writing(self) -> Iterator[Sql]:
        """See `Store.writing`."""
        with self._database.transaction() as connection:
            sql = SqliteSql(connection)
            shared_tables.skip_taken_ids(sql)
            if self._relayed:
                outbox.begin(sql)
            yield sql

    def take_in(self, spooled: Sequence[Path], events: Sequence[Event] = (), *, counted: bool = True) -> None:
        """Append the events in some of the spool's files, and then `events`. Uncounted ones are only to be relayed."""
        with self.writing() as sql:  # the files are read under the lock, or they could outlive a `clear`
            arrived = [*self.spool.read(spooled), *((event, counted) for event in events)]
            self._append(sql, [event for event, counts in arrived if counts])
            outbox.add(sql, [event for event, counts in arrived if not counts])
        self.spool.remove(spooled)

    def catch_up(self) -> None:
        """Take in the whole spool, and adopt what other programs wrote. This can be long: no agent may wait for it."""
        from tokenless.stats import adoption

        self._empty_spool()
        with self.reading() as sql:
            tables = adoption.behind(sql)
        while tables:
            with self.writing() as sql:
                adoption.adopt_batch(sql, tables[0])
                tables = adoption.behind(sql)

    def backlog(self) -> int:
        """How many events are still to be relayed. It is 0 unless the journal is an outbox."""
        self.catch_up()
        with self.writing() as sql:
            return outbox.backlog(sql)

    def clear(self) -> int:
        """Erase every row, and every event but those still to be relayed, whose number is returned.

        Record ids start again at 1; the journal's sequence goes on.
        """
        self._empty_spool()
        with self.writing() as sql:
            kept = outbox.keep_only_backlog(sql)
            for table in (*shared_tables.COLUMNS, "sqlite_sequence"):
                sql.run(f"DELETE FROM {table}")
            if sql.run("SELECT 1 FROM sqlite_master WHERE name = 'compression_artifacts'"):  # left by Tokenless
                sql.run("DELETE FROM compression_artifacts")
            sql.run("DELETE FROM counters WHERE name IN (?, ?)", list(shared_tables.COLUMNS))
            sql.run("UPDATE adopted SET through = 0")
            projection.reset(sql)
        self.spool.remove_debris()
        self._database.erase_deleted()
        return kept

    def close(self) -> None:
        """Release the file."""
        self._database.close()

    def _empty_spool(self) -> None:
        while spooled := self.spool.waiting(BATCH):
            self.take_in(spooled)
            if len(spooled) < BATCH:
                break

    def _project(self, sql: Sql, entries: Sequence[Entry]) -> None:
        super()._project(sql, entries)
        shared_tables.project(sql, entries)

    def _reset(self, sql: Sql) -> None:
        super()._reset(sql)
        shared_tables.create(sql)
        for table in shared_tables.COLUMNS:
            sql.run(f"DELETE FROM {table} WHERE event_id IS NOT NULL")
