"""The store of a fleet, and its system of record."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from psycopg import RawCursor

from tokenless.compress.markers import stash_key
from tokenless.events import journal
from tokenless.events.sql import Sql
from tokenless.stats import projection
from tokenless.stats.store import Store
from tokenless.suite.postgres import Connection, Postgres

# A batch touches a few rows of tables that grow faster than their statistics. Left to guess, the planner scans them.
_AVOIDED = ("seqscan", "bitmapscan", "hashjoin", "mergejoin", "material", "sort")
_BY_INDEX = "".join(f"SET LOCAL enable_{plan} = off; " for plan in _AVOIDED) + "SET LOCAL jit = off"
# Until a table is analysed, the planner would fetch and sort every call to find the newest few.
_IN_ORDER = "SET LOCAL enable_bitmapscan = off; SET LOCAL jit = off"


class PostgresSql:
    """`Sql` on a Postgres connection."""

    key_type = "BIGINT"
    bytes_type = "BYTEA"
    text_type = 'TEXT COLLATE "C"'  # ordered by bytes, as in SQLite

    def __init__(self, connection: Connection) -> None:
        self._connection = connection

    def run(self, statement: str, parameters: Sequence[Any] = ()) -> list[Any]:
        cursor = RawCursor(self._connection).execute(_numbered(statement), parameters, prepare=False)
        return cursor.fetchall() if cursor.description else []

    def insert(self, table: str, columns: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
        names = ",".join(columns)
        cursor = self._connection.execute(f"SELECT {names} FROM {table} LIMIT 0")
        types = [column.type_code for column in cursor.description or ()]
        with cursor.copy(f"COPY {table} ({names}) FROM STDIN (FORMAT BINARY)") as copy:
            copy.set_types(types)
            for row in rows:
                copy.write_row(row)


def _numbered(statement: str) -> str:
    first, *rest = statement.split("?")
    return first + "".join(f"${number}{part}" for number, part in enumerate(rest, 1))


def _m001_journal(connection: Connection) -> None:
    sql = PostgresSql(connection)
    journal.create(sql)
    projection.reset(sql)
    # A call is related to the others after it is inserted. With room on its page, that update touches no index.
    sql.run("ALTER TABLE calls SET (fillfactor = 60)")
    sql.run(
        "CREATE TABLE parked (hash TEXT PRIMARY KEY, parked_at TIMESTAMPTZ NOT NULL DEFAULT now(),"
        " reason TEXT NOT NULL, body BYTEA NOT NULL)"
    )


class PostgresStore(Store):
    """A `Store` whose writer calls `migrate` first. A reader needs only SELECT."""

    _batch = 20_000  # every statement is planned afresh

    def __init__(self, url: str) -> None:
        self._database = Postgres(url, "stats", [_m001_journal])

    def migrate(self) -> None:
        """See `Postgres.migrate`."""
        self._database.migrate()

    @contextmanager
    def reading(self) -> Iterator[Sql]:
        """See `Store.reading`."""
        with self._database.transaction() as connection:
            connection.execute(f"SET TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY; {_IN_ORDER}")
            yield PostgresSql(connection)

    @contextmanager
    def writing(self) -> Iterator[Sql]:
        """See `Store.writing`."""
        with self._database.exclusive() as connection:
            connection.execute(_BY_INDEX)
            yield PostgresSql(connection)

    def park(self, unusable: Iterable[tuple[bytes, str]]) -> int:
        """Set aside bytes that cannot be an event, each once and with the reason. Returns how many are parked."""
        with self._database.transaction() as connection:
            connection.cursor().executemany(
                "INSERT INTO parked (hash, body, reason) VALUES (%s, %s, %s) ON CONFLICT DO NOTHING",
                [(stash_key(body), body, reason) for body, reason in unusable],
            )
            return int(connection.execute("SELECT count(*) FROM parked").fetchall()[0][0])

    def close(self) -> None:
        """Release the connections."""
        self._database.close()
