"""Where pins are kept: `pins.db` on one machine, or Postgres for replicas. The statements serve both."""

import sqlite3
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import NamedTuple, Protocol

from tokenless.context.pins import WHOLE, Pin
from tokenless.database import Database
from tokenless.errors import StoreError
from tokenless.events.sql import Sql
from tokenless.stats.sqlite import SqliteSql

RENEWAL_SECONDS = 60
"""A conversation's life, and that of its originals, starts again at most this often."""

_WAIT_SECONDS = 5.0
_ROW_BYTES = 100


class Conversation(NamedTuple):
    """A history, and the opening that it shares with its forks, which changes when the host compacts it."""

    id: str
    opening: str


class Held(NamedTuple):
    """A conversation's pins, and how long ago it was renewed."""

    pins: dict[str, Pin]
    age_seconds: float = 0
    due: bool = False


class Tables(Protocol):
    """The database that holds the pins. Any failure of it is a `StoreError`."""

    def exists(self) -> bool:
        """Whether it could hold a pin."""

    def reading(self) -> AbstractContextManager[Sql]:
        """A connection to read with."""

    def writing(self) -> AbstractContextManager[Sql]:
        """One transaction."""

    def close(self) -> None:
        """Release it."""


def create(sql: Sql) -> None:
    """Format 1. A view is held as bytes, since Postgres takes no NUL in a text."""
    sql.run(
        "CREATE TABLE conversations (id TEXT PRIMARY KEY, opening TEXT NOT NULL, renewed_at BIGINT NOT NULL,"
        " expires_at BIGINT NOT NULL, due INTEGER NOT NULL, bytes BIGINT NOT NULL)"
    )
    sql.run("CREATE INDEX conversations_by_opening ON conversations (opening)")
    sql.run("CREATE INDEX conversations_by_expiry ON conversations (expires_at)")
    sql.run(
        f"CREATE TABLE pins (conversation TEXT, key TEXT, sent {sql.bytes_type}, bases TEXT NOT NULL,"
        " PRIMARY KEY (conversation, key))"
    )


class SqliteTables:
    """`Tables` in the data directory."""

    def __init__(self, data_dir: Path) -> None:
        self._database = Database(data_dir / "pins.db", [_m001_pins], _WAIT_SECONDS)

    def exists(self) -> bool:
        """See `Tables.exists`. A data directory that was never writable is no reason to refuse a request."""
        try:
            return self._database.path.exists()
        except OSError as error:
            raise StoreError(f"{self._database.path}: {error.strerror}") from None

    @contextmanager
    def reading(self) -> Iterator[Sql]:
        """See `Tables.reading`."""
        with self._database.connection() as connection:
            yield SqliteSql(connection)

    @contextmanager
    def writing(self) -> Iterator[Sql]:
        """See `Tables.writing`."""
        with self._database.transaction() as connection:
            yield SqliteSql(connection)

    def close(self) -> None:
        """See `Tables.close`."""
        self._database.close()


def _m001_pins(connection: sqlite3.Connection) -> None:
    create(SqliteSql(connection))


class Pins:
    """The pins of all conversations. A live one is never evicted: a full store takes no new pin."""

    def __init__(
        self, tables: Tables, lifetime_seconds: int, max_bytes: int, clock: Callable[[], float] = time.time
    ) -> None:
        self._tables = tables
        self._lifetime_seconds = lifetime_seconds
        self._max_bytes = max_bytes
        self._clock = clock
        self._used: int | None = None

    def load(self, conversation: Conversation) -> Held:
        """All that `conversation` has pinned, even if its time is up."""
        if not self._tables.exists():
            return Held({})
        with self._tables.reading() as sql:
            for renewed_at, due in sql.run("SELECT renewed_at, due FROM conversations WHERE id = ?", [conversation.id]):
                age = self._clock() - renewed_at
                return Held(_pins(sql, conversation.id), age, bool(due) or age >= RENEWAL_SECONDS)
        return Held({})

    def inherited(self, conversation: Conversation, key: str) -> dict[str, Pin]:
        """The pins of the conversation that this one was forked from: it opened alike, and has sent `key`."""
        if not self._tables.exists():
            return {}
        with self._tables.reading() as sql:
            parents = sql.run(
                "SELECT id FROM conversations JOIN pins ON conversation = id WHERE opening = ? AND key = ?"
                " ORDER BY renewed_at DESC, id LIMIT 1",
                [conversation.opening, key],
            )
            return _pins(sql, parents[0][0]) if parents else {}

    def add(self, conversation: Conversation, pins: Mapping[str, Pin]) -> dict[str, Pin]:
        """Store all of `pins` or none. The first writer of a key wins, so return those that were there before."""
        rows = {key: (None if text is None else text.encode(), " ".join(bases)) for key, (text, bases) in pins.items()}
        size = sum(_ROW_BYTES + len(sent or b"") for sent, _ in rows.values())
        with self._tables.writing() as sql:
            # The conversation's row comes first: its lock keeps a sweep, and other writers, out of its pins.
            [(total,)] = sql.run(
                "INSERT INTO conversations VALUES (?, ?, ?, ?, 0, ?) ON CONFLICT (id) DO UPDATE"
                " SET opening = excluded.opening, bytes = conversations.bytes + excluded.bytes RETURNING bytes",
                [*conversation, *self._lease(), size],
            )
            if self._used is None or total == size:
                self._used = self._sweep(sql) - size
            if self._used + size > self._max_bytes:
                raise StoreError(f"the pins are full ({self._max_bytes} bytes); raise TOKENLESS_STASH_MAX_MB")
            self._used += size
            insert = "INSERT INTO pins VALUES (?, ?, ?, ?) ON CONFLICT DO NOTHING RETURNING 1"
            taken = [key for key, row in rows.items() if not sql.run(insert, [conversation.id, key, *row])]
            standing = _pins(sql, conversation.id) if taken else {}
        return {key: standing[key] for key in taken}

    def renew(self, conversation: Conversation) -> None:
        """Start the life of `conversation` again, and delete those that have had their time."""
        now, expiry = self._lease()
        with self._tables.writing() as sql:
            sql.run(
                "UPDATE conversations SET renewed_at = ?, due = 0,"
                " expires_at = CASE WHEN expires_at < ? THEN ? ELSE expires_at END WHERE id = ?",
                [now, expiry, expiry, conversation.id],
            )
            self._used = self._sweep(sql)

    def originals_erased(self) -> None:
        """Have each conversation that goes on stash its originals again, at its next request."""
        if self._tables.exists():
            with self._tables.writing() as sql:
                sql.run("UPDATE conversations SET due = 1")

    def close(self) -> None:
        """Release the store."""
        self._tables.close()

    def _lease(self) -> tuple[int, int]:
        now = int(self._clock())
        return now, now + RENEWAL_SECONDS + self._lifetime_seconds

    def _sweep(self, sql: Sql) -> int:
        """Delete what has expired, and return the bytes in use."""
        for (gone,) in sql.run("DELETE FROM conversations WHERE expires_at <= ? RETURNING id", [int(self._clock())]):
            sql.run("DELETE FROM pins WHERE conversation = ?", [gone])
        return int(sql.run("SELECT COALESCE(SUM(bytes), 0) FROM conversations")[0][0])


def _pins(sql: Sql, conversation_id: str) -> dict[str, Pin]:
    rows = sql.run("SELECT key, sent, bases FROM pins WHERE conversation = ?", [conversation_id])
    return {key: WHOLE if sent is None else Pin(str(sent, "utf-8"), (*bases.split(),)) for key, sent, bases in rows}
