"""The little that the journal, the projection and the reports ask of a database."""

from collections.abc import Iterable, Sequence
from typing import Any, Protocol


class Sql(Protocol):
    """One transaction. Statements keep to what both SQLite and Postgres accept, with `?` for each parameter."""

    key_type: str
    """The column type of a 64-bit primary key."""
    bytes_type: str
    text_type: str

    def run(self, statement: str, parameters: Sequence[Any] = ()) -> list[Any]:
        """Run one statement and return its rows, if it has any."""

    def insert(self, table: str, columns: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
        """Add rows in the database's fastest way. Their keys must be free."""
