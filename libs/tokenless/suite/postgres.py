"""A pool of Postgres connections to tables that have a format version."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import psycopg
from psycopg.conninfo import conninfo_to_dict
from psycopg_pool import ConnectionPool, PoolTimeout

from tokenless.errors import InvalidInputError, StoreError

Connection = psycopg.Connection[tuple[Any, ...]]
Migration = Callable[[Connection], None]

_WAIT_SECONDS = 5
# Without these, a statement sent into a cut network waits for a quarter of an hour.
_DEFAULTS = {"connect_timeout": _WAIT_SECONDS, "keepalives_idle": 10, "tcp_user_timeout": 30_000}


class RejectedError(StoreError):
    """The values were at fault, so the same statement will always fail."""


class UnreachableError(StoreError):
    """There was no connection to be had, which may change."""


class Postgres:
    """Connects on first use; threads may share one. Tables are in the role's `search_path`.

    The format version is the number of `migrations` applied, each a row of the table `{name}_format`.
    """

    def __init__(self, url: str, name: str, migrations: Sequence[Migration], connections: int = 8) -> None:
        try:
            self._options: dict[str, Any] = _DEFAULTS | conninfo_to_dict(url) | {"client_encoding": "UTF8"}
        except psycopg.Error:  # its message may quote the password
            raise InvalidInputError(
                "TOKENLESS_POSTGRES_URL must look like postgresql://user:password@host/db"
            ) from None
        self._name = name
        self._migrations = migrations
        self._pool: ConnectionPool[Connection] = ConnectionPool(
            kwargs=self._options,
            min_size=1,
            max_size=connections,
            open=False,
            check=ConnectionPool.check_connection,
            timeout=_WAIT_SECONDS,
            reconnect_timeout=_WAIT_SECONDS,  # it would otherwise back off for minutes
        )

    @contextmanager
    def transaction(self) -> Iterator[Connection]:
        """A connection that commits when the block ends. Any failure of the store leaves as a `StoreError`."""
        try:
            self._pool.open()
            with self._pool.connection() as connection:
                yield connection
        except PoolTimeout as error:
            raise UnreachableError(f"Postgres: {self._why_unavailable()}") from error
        except psycopg.Error as error:
            rejected = isinstance(error, psycopg.DataError | psycopg.errors.ProgramLimitExceeded)
            raise (RejectedError if rejected else StoreError)(f"Postgres: {_cause(error)}") from None

    @contextmanager
    def exclusive(self) -> Iterator[Connection]:
        """A `transaction` that overlaps no other exclusive one of this name. Readers do not wait for it."""
        with self.transaction() as connection:
            connection.execute("SELECT pg_advisory_xact_lock(hashtext(%s))", (f"tokenless.{self._name}",))
            yield connection

    def migrate(self) -> None:
        """Apply the missing migrations in one transaction. Tables from a later release are refused."""
        table, latest = f"{self._name}_format", len(self._migrations)
        with self.exclusive() as connection:
            connection.execute(f"CREATE TABLE IF NOT EXISTS {table} (version INTEGER PRIMARY KEY)")
            version = len(connection.execute(f"SELECT version FROM {table}").fetchall())
            if version > latest:
                raise StoreError(f"Postgres: {self._name} format {version} is from a newer release (this is {latest})")
            for number, migration in enumerate(self._migrations[version:], version + 1):
                migration(connection)
                connection.execute(f"INSERT INTO {table} VALUES (%s)", (number,))

    def close(self) -> None:
        """Release the connections, for good."""
        self._pool.close()

    def _why_unavailable(self) -> str:
        """The pool connects in the background, and keeps the reason to itself."""
        try:
            psycopg.connect(**self._options).close()
        except psycopg.Error as error:
            return _cause(error)
        return f"no connection was free within {_WAIT_SECONDS} s"


def _cause(error: psycopg.Error) -> str:
    """The first line alone: the details may quote a row."""
    return str(error).partition("\n")[0]
