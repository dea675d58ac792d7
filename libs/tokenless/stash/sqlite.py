"""The stash of one machine, `stash.db`."""

import sqlite3
import time
from collections.abc import Callable, Mapping
from pathlib import Path

from tokenless.database import Database
from tokenless.errors import StoreError
from tokenless.stash import REMEMBER_EXPIRY_SECONDS, expired, never_stored

_WAIT_SECONDS = 1.0


def _m001_texts(db: sqlite3.Connection) -> None:
    # A lease is apart from its text so that renewing it rewrites no payload, and so that it can outlive the text.
    db.execute("CREATE TABLE texts (key TEXT PRIMARY KEY, payload BLOB NOT NULL)")
    db.execute("CREATE TABLE leases (key TEXT PRIMARY KEY, expires_at INTEGER NOT NULL, held INTEGER) WITHOUT ROWID")
    db.execute("CREATE INDEX leases_by_expiry ON leases (held, expires_at)")
    db.execute("CREATE TABLE usage AS SELECT 0 AS entries, 0 AS bytes")
    for event, row, sign in (("INSERT", "new", "+"), ("DELETE", "old", "-")):
        db.execute(
            f"CREATE TRIGGER count_{row} AFTER {event} ON texts BEGIN "
            f"UPDATE usage SET entries = entries {sign} 1, bytes = bytes {sign} length({row}.payload); END"
        )
    if db.execute("SELECT 1 FROM sqlite_master WHERE name = 'stash'").fetchone():  # left by Tokenless
        db.execute("INSERT INTO texts SELECT hash, CAST(payload AS BLOB) FROM stash")
        db.execute("INSERT INTO leases SELECT hash, expires_at, 1 FROM stash")
        db.execute("DROP TABLE stash")


class SqliteStash:
    """A `Stash` in one SQLite file."""

    def __init__(
        self, path: Path, lifetime_seconds: int, max_bytes: int, clock: Callable[[], float] = time.time
    ) -> None:
        self._database = Database(path, [_m001_texts], _WAIT_SECONDS)
        self._lifetime_seconds = lifetime_seconds
        self._max_bytes = max_bytes
        self._clock = clock

    def put(self, texts: Mapping[str, bytes]) -> int:
        """See `Stash.put`."""
        with self._database.transaction() as db:
            self._expire(db)
            entries, used = db.execute("SELECT entries, bytes FROM usage").fetchone()
            new = [key for key in texts if not db.execute("SELECT 1 FROM texts WHERE key = ?", (key,)).fetchone()]
            fits = not new or used + sum(len(texts[key]) for key in new) <= self._max_bytes
            if fits:
                db.executemany("INSERT INTO texts VALUES (?, ?)", [(key, texts[key]) for key in new])
                for key in texts:
                    self._renew(db, key)
        if not fits:
            raise StoreError(
                f"{self._database.path}: the stash is full ({used} of {self._max_bytes} bytes);"
                " raise TOKENLESS_STASH_MAX_MB or run `tokenless stats clear`"
            )
        return int(entries) + len(new)

    def get(self, key: str, *, renew: bool = True) -> bytes:
        """See `Stash.get`."""
        with self._database.connection() as db:
            row = db.execute(
                "SELECT expires_at, payload FROM leases LEFT JOIN texts USING (key) WHERE key = ?", (key,)
            ).fetchone()
        if row is None:
            raise never_stored(key)
        expires_at, payload = row
        gone = payload is None or expires_at <= self._clock()
        if renew or gone:
            self._tidy(None if gone else key)
        if gone:
            raise expired(key, expires_at)
        return bytes(payload)

    def clear(self) -> None:
        """See `Stash.clear`."""
        if not self._database.path.exists():
            return
        with self._database.transaction() as db:
            db.execute("DELETE FROM texts")
            db.execute("DELETE FROM leases")
            db.execute("DROP TABLE IF EXISTS stash")  # Tokenless may have run again since the migration
        self._database.erase_deleted()

    def expire(self) -> None:
        """Delete the texts that have had their time."""
        if self._database.path.exists():
            with self._database.transaction() as db:
                self._expire(db)

    def close(self) -> None:
        """Release the file."""
        self._database.close()

    def _tidy(self, used_key: str | None) -> None:
        try:
            with self._database.transaction() as db:
                if used_key:
                    self._renew(db, used_key)
                self._expire(db)
        except StoreError:
            pass  # a locked or read-only stash must still give up what it holds

    def _renew(self, db: sqlite3.Connection, key: str) -> None:
        db.execute(
            "INSERT INTO leases VALUES (?, ?, 1)"
            " ON CONFLICT (key) DO UPDATE SET expires_at = max(expires_at, excluded.expires_at), held = 1",
            (key, int(self._clock()) + self._lifetime_seconds),
        )

    def _expire(self, db: sqlite3.Connection) -> None:
        now = int(self._clock())
        db.execute("DELETE FROM texts WHERE key IN (SELECT key FROM leases WHERE held = 1 AND expires_at <= ?)", (now,))
        db.execute("UPDATE leases SET held = 0 WHERE held = 1 AND expires_at <= ?", (now,))
        db.execute("DELETE FROM leases WHERE held = 0 AND expires_at <= ?", (now - REMEMBER_EXPIRY_SECONDS,))
