"""The append-only log of events, from which every statistic can be made again.

Writers take turns, so sequence numbers commit in order and a reader that follows them skips nothing.
"""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from tokenless.events.sql import Sql
from tokenless.v1.events_pb2 import Event


class Entry(NamedTuple):
    """An event, and what one store knows it by."""

    seq: int
    """Its place in the journal. It is never used again, even after the journal is cleared."""
    number: int | None
    """The id of its record, if it is a saving or a retrieval. Kept here so that a rebuild changes no id."""
    event: Event


def create(sql: Sql) -> None:
    """Make the journal's tables."""
    sql.run(
        f"CREATE TABLE events (seq {sql.key_type} PRIMARY KEY, id {sql.text_type} NOT NULL UNIQUE, number BIGINT,"
        f" counted SMALLINT NOT NULL DEFAULT 1, body {sql.bytes_type} NOT NULL)"
    )
    sql.run("CREATE TABLE counters (name TEXT PRIMARY KEY, value BIGINT NOT NULL)")


def unseen(sql: Sql, events: Iterable[Event]) -> list[Event]:
    """Those of `events` that the journal lacks, each once."""
    by_id: dict[str, Event] = {}
    for event in events:
        by_id.setdefault(event.id, event)
    [(highest,)] = sql.run("SELECT COALESCE(max(id), '') FROM events")
    if older := [name for name in by_id if name <= highest]:  # ids start with the time, so these are few
        for (known,) in sql.run(f"SELECT id FROM events WHERE id IN ({','.join('?' * len(older))})", older):
            del by_id[known]
    return list(by_id.values())


def append(sql: Sql, events: Sequence[Event], numbers: Iterable[int | None]) -> list[Entry]:
    """Add events that the journal lacks."""
    entries = list(map(Entry, reserve(sql, "events", len(events)), numbers, events))
    rows = [(seq, event.id, number, event.SerializeToString()) for seq, number, event in entries]
    sql.insert("events", ("seq", "id", "number", "body"), rows)
    return entries


def read(sql: Sql, after: int, limit: int) -> list[Entry]:
    """The next entries after the sequence number `after`, less those kept only to be relayed."""
    query = "SELECT seq, number, body FROM events WHERE seq > ? AND counted = 1 ORDER BY seq LIMIT ?"
    rows = sql.run(query, (after, limit))
    return [Entry(seq, number, Event.FromString(body)) for seq, number, body in rows]


def reserve(sql: Sql, counter: str, count: int) -> range:
    """The next `count` numbers of a counter that starts at 1."""
    [(last,)] = sql.run(
        "INSERT INTO counters VALUES (?, ?)"
        " ON CONFLICT (name) DO UPDATE SET value = counters.value + excluded.value RETURNING value",
        (counter, count),
    )
    return range(last - count + 1, last + 1)
