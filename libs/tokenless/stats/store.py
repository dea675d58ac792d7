"""A journal and its projection in one database. A backend supplies the transactions; the rest is written here."""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Sequence
from contextlib import AbstractContextManager

from tokenless.events import journal
from tokenless.events.journal import Entry
from tokenless.events.sql import Sql
from tokenless.stats import projection
from tokenless.stats.figures import series
from tokenless.v1.events_pb2 import Event

BATCH = 1000


class Store(ABC):
    """Any failure of the database is a `StoreError`."""

    _batch = BATCH

    @abstractmethod
    def reading(self) -> AbstractContextManager[Sql]:
        """A transaction that sees one state throughout, and holds up no writer."""

    @abstractmethod
    def writing(self) -> AbstractContextManager[Sql]:
        """A transaction that no other writer overlaps."""

    def append(self, events: Sequence[Event]) -> int:
        """Journal and project `events` in one transaction, and return how many were new. Any order will do."""
        with self.writing() as sql:
            return self._append(sql, events)

    def rebuild(self) -> int:
        """Make the projections again from the journal, in one transaction, and return the number of events."""
        count = last = 0
        with self.writing() as sql:
            self._reset(sql)
            while entries := journal.read(sql, last, self._batch):
                self._project(sql, entries)
                count, last = count + len(entries), entries[-1].seq
        return count

    def _append(self, sql: Sql, events: Sequence[Event]) -> int:
        count = 0
        for start in range(0, len(events), self._batch):
            if new := journal.unseen(sql, events[start : start + self._batch]):
                names = list(map(series, new))
                free = {name: iter(journal.reserve(sql, name, n)) for name, n in Counter(names).items() if name}
                self._project(sql, journal.append(sql, new, (next(free[name]) if name else None for name in names)))
                count += len(new)
        return count

    def _project(self, sql: Sql, entries: Sequence[Entry]) -> None:
        projection.project(sql, entries)

    def _reset(self, sql: Sql) -> None:
        projection.reset(sql)
