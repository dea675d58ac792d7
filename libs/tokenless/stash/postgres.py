"""The stash that a fleet's compressors share. Each host sees only its own texts."""

import time
from collections.abc import Callable, Mapping

from tokenless.errors import StoreError
from tokenless.stash import REMEMBER_EXPIRY_SECONDS, expired, never_stored
from tokenless.suite.postgres import Connection, Postgres


def _m001_texts(db: Connection) -> None:
    # A row outlives its payload, so that a miss can say when it expired.
    db.execute(
        "CREATE TABLE stash_texts (host TEXT, key TEXT, expires_at BIGINT NOT NULL, payload BYTEA,"
        " PRIMARY KEY (host, key))"
    )
    db.execute("CREATE INDEX stash_held ON stash_texts (host, expires_at) WHERE payload IS NOT NULL")
    db.execute("CREATE TABLE stash_usage (host TEXT PRIMARY KEY, entries BIGINT NOT NULL, bytes BIGINT NOT NULL)")


MIGRATIONS = [_m001_texts]


def database(url: str) -> Postgres:
    """The stash's tables, which `migrate` makes."""
    return Postgres(url, "stash", MIGRATIONS, connections=1)


class PostgresStash:
    """One host's `Stash`. The cap is per host, so that none can fill it for the others."""

    def __init__(
        self, tables: Postgres, host: str, lifetime_seconds: int, max_bytes: int, clock: Callable[[], float] = time.time
    ) -> None:
        self._tables = tables
        self._host = host
        self._lifetime_seconds = lifetime_seconds
        self._max_bytes = max_bytes
        self._clock = clock

    def put(self, texts: Mapping[str, bytes]) -> int:
        """See `Stash.put`."""
        now = int(self._clock())
        with self._tables.transaction() as db:
            # Payloads are sent before the host's usage is locked, so a huge one does not hold up its other calls.
            new = [texts[key] for key in sorted(texts) if self._write(db, key, texts[key], now)]
            freed = _free(db, self._host, now)
            entries, used = _count(db, self._host, len(new) - len(freed), sum(map(len, new)) - sum(freed))
            if new and used > self._max_bytes:
                raise StoreError(
                    f"the stash of {self._host} is full ({self._max_bytes} bytes);"
                    " raise the compressor's TOKENLESS_STASH_MAX_MB"
                )
        return entries

    def get(self, key: str, *, renew: bool = True) -> bytes:
        """See `Stash.get`."""
        now = int(self._clock())
        with self._tables.transaction() as db:
            if renew:
                db.execute(
                    "UPDATE stash_texts SET expires_at = greatest(expires_at, %s)"
                    " WHERE host = %s AND key = %s AND expires_at > %s AND payload IS NOT NULL",
                    (now + self._lifetime_seconds, self._host, key, now),
                )
            query = "SELECT expires_at, payload FROM stash_texts WHERE host = %s AND key = %s"
            row = db.execute(query, (self._host, key), binary=True).fetchone()
        if row is None:
            raise never_stored(key)
        expires_at, payload = row
        if payload is None or expires_at <= now:
            raise expired(key, expires_at)
        return bytes(payload)

    def clear(self) -> None:
        """See `Stash.clear`."""
        with self._tables.transaction() as db:
            gone = db.execute("DELETE FROM stash_texts WHERE host = %s RETURNING length(payload)", (self._host,))
            sizes = [size for (size,) in gone if size is not None]
            _count(db, self._host, -len(sizes), -sum(sizes))

    def close(self) -> None:
        """Nothing: the connections belong to whoever made `tables`."""

    def _write(self, db: Connection, key: str, text: bytes, now: int) -> bool:
        """Store `text` or renew it, and say whether it takes new room."""
        [(new,)] = db.execute(
            "INSERT INTO stash_texts VALUES (%s, %s, %s) ON CONFLICT (host, key) DO UPDATE"
            " SET expires_at = greatest(stash_texts.expires_at, excluded.expires_at) RETURNING payload IS NULL",
            (self._host, key, now + self._lifetime_seconds),
        )
        if new:
            db.execute("UPDATE stash_texts SET payload = %b WHERE host = %s AND key = %s", (text, self._host, key))
        return bool(new)


def sweep(tables: Postgres, now: int) -> None:
    """Delete every host's expired text. Without this, that of a host which no longer calls would stay."""
    with tables.transaction() as db:
        hosts = db.execute("SELECT host FROM stash_usage").fetchall()
        db.execute(
            "DELETE FROM stash_texts WHERE payload IS NULL AND expires_at <= %s", (now - REMEMBER_EXPIRY_SECONDS,)
        )
    for (host,) in hosts:
        with tables.transaction() as db:
            if freed := _free(db, host, now):
                _count(db, host, -len(freed), -sum(freed))


def _free(db: Connection, host: str, now: int) -> list[int]:
    """Drop a host's expired payloads, and return their sizes. To wait for one being renewed could deadlock."""
    rows = db.execute(
        "WITH old AS MATERIALIZED (SELECT host, key, length(payload) AS size FROM stash_texts"
        " WHERE host = %s AND payload IS NOT NULL AND expires_at <= %s FOR UPDATE SKIP LOCKED)"
        " UPDATE stash_texts SET payload = NULL FROM old"
        " WHERE (stash_texts.host, stash_texts.key) = (old.host, old.key) RETURNING size",
        (host, now),
    )
    return [size for (size,) in rows]


def _count(db: Connection, host: str, entries: int, size: int) -> tuple[int, int]:
    """Add to a host's usage and return it. Its row stays locked, so two replicas cannot both take the last room."""
    [(entries, size)] = db.execute(
        "INSERT INTO stash_usage VALUES (%s, %s, %s) ON CONFLICT (host) DO UPDATE SET"
        " entries = stash_usage.entries + excluded.entries, bytes = stash_usage.bytes + excluded.bytes"
        " RETURNING entries, bytes",
        (host, entries, size),
    )
    return entries, size
