"""A host's journal as the queue of what the relay must publish: every event past the counter `relayed`.

A journal without that counter is not an outbox, and owes nobody anything. Events that are not `counted` are no part
of the host's statistics, which were off or have been cleared.
"""

from collections.abc import Sequence
from typing import NamedTuple

from tokenless.events import journal
from tokenless.events.sql import Sql
from tokenless.v1.events_pb2 import Event

KEPT_AFTER_RELAY = 250_000
"""How far back in the journal uncounted events stay, to be published again."""

_RELAYED = "(SELECT value FROM counters WHERE name = 'relayed')"


class Stored(NamedTuple):
    """An event as the journal has it. The relay passes its bytes on untouched."""

    seq: int
    id: str
    body: bytes


def create(sql: Sql) -> None:
    """Add what an outbox needs to the journal's tables."""
    sql.run("CREATE INDEX events_uncounted ON events (seq) WHERE counted = 0")


def begin(sql: Sql) -> None:
    """Make the journal an outbox, if it is not one yet. All that it holds is then to be relayed."""
    sql.run("INSERT INTO counters VALUES ('relayed', 0) ON CONFLICT DO NOTHING")


def add(sql: Sql, events: Sequence[Event]) -> None:
    """Journal events to be relayed, but not counted."""
    for event in events:
        for entry in journal.append(sql, [event], [None]) if journal.unseen(sql, [event]) else ():
            sql.run("UPDATE events SET counted = 0 WHERE seq = ?", (entry.seq,))


def position(sql: Sql) -> int:
    """The sequence number up to which the stream has acknowledged every event."""
    return int(sql.run(f"SELECT COALESCE({_RELAYED}, 0)")[0][0])


def backlog(sql: Sql) -> int:
    """How many events are still to be relayed. None of them is ever deleted, so their numbers have no gaps."""
    first, last = (f"(SELECT {end}(seq) FROM events WHERE seq > {_RELAYED})" for end in ("min", "max"))
    return int(sql.run(f"SELECT COALESCE({last} - {first} + 1, 0)")[0][0])


def read(sql: Sql, after: int, limit: int) -> list[Stored]:
    """The next events after the sequence number `after`."""
    rows = sql.run("SELECT seq, id, body FROM events WHERE seq > ? ORDER BY seq LIMIT ?", (after, limit))
    return list(map(Stored._make, rows))


def advance(sql: Sql, last: Stored) -> None:
    """Note that the stream has everything through `last`, and drop the uncounted events that are too far back."""
    # The id tells this journal from one that has taken its place since `last` was read.
    if sql.run("SELECT 1 FROM events WHERE seq = ? AND id = ?", (last.seq, last.id)):
        sql.run("UPDATE counters SET value = ? WHERE name = 'relayed' AND value < ?", (last.seq, last.seq))
        sql.run(
            "DELETE FROM events INDEXED BY events_uncounted WHERE counted = 0 AND seq <= ?",
            (last.seq - KEPT_AFTER_RELAY,),
        )


def keep_only_backlog(sql: Sql) -> int:
    """Erase the events that need no relaying, stop counting the others, and return their number."""
    sql.run(f"DELETE FROM events WHERE seq <= COALESCE({_RELAYED}, seq)")
    sql.run("UPDATE events SET counted = 0, number = NULL")
    return backlog(sql)
