"""The table `task_events`, which finds a task's events in the journal, and the tasks of a session or trace."""

from collections.abc import Iterator, Sequence
from typing import Any

from tokenless.events.envelope import safe_id, trace_ids
from tokenless.events.journal import Entry
from tokenless.events.sql import Sql
from tokenless.v1.events_pb2 import Event

_COLUMNS = ("task_id", "seq", "fact", "time_ns", "session_id", "trace_id")
_INDEXES = {
    "session": "(session_id) WHERE session_id IS NOT NULL",
    "trace": "(trace_id) WHERE trace_id IS NOT NULL",
    "fact": "(fact, time_ns)",
}


def reset(sql: Sql) -> None:
    """Leave the table there and empty."""
    text = sql.text_type
    sql.run(
        f"CREATE TABLE IF NOT EXISTS task_events (task_id {text} NOT NULL, seq BIGINT NOT NULL, fact {text} NOT NULL,"
        f" time_ns BIGINT NOT NULL, session_id {text}, trace_id {text}, PRIMARY KEY (task_id, seq))"
    )
    sql.run("DELETE FROM task_events")
    for name, definition in _INDEXES.items():
        sql.run(f"CREATE INDEX IF NOT EXISTS task_events_by_{name} ON task_events {definition}")


def project(sql: Sql, entries: Sequence[Entry]) -> None:
    """Take in the journal's next entries. A judgment is filed under each of its attempts."""
    named = (entry for entry in entries if entry.event.task_id or entry.event.HasField("trial_judged"))
    if rows := [row for entry in named for row in _rows(entry)]:
        sql.insert("task_events", _COLUMNS, rows)


def find(sql: Sql, *, session_id: str | None = None, trace_id: str | None = None, fact: str | None = None) -> list[str]:
    """The ids of the tasks that have an event with all that is given, oldest first."""
    given = {"session_id": session_id and safe_id(session_id), "trace_id": trace_id and trace_id.lower(), "fact": fact}
    chosen = {f"{column} = ?": value for column, value in given.items() if value is not None}
    where = " AND ".join(chosen) or "TRUE"
    query = f"SELECT task_id FROM task_events WHERE {where} GROUP BY task_id ORDER BY min(time_ns), task_id"
    return [task_id for (task_id,) in sql.run(query, list(chosen.values()))]


def started(sql: Sql, since_ns: int, until_ns: int, limit: int) -> list[tuple[str, int]]:
    """The ids and start times of the newest tasks of a period. One with several parts starts once for each."""
    query = "SELECT task_id, time_ns FROM task_events WHERE fact = 'task_started' AND time_ns >= ? AND time_ns < ?"
    return sql.run(f"{query} ORDER BY time_ns DESC LIMIT ?", (since_ns, until_ns, limit))


def studies(sql: Sql) -> list[tuple[str, int, int]]:
    """Each study's name, its number of judged attempts and the time of its latest judgment, newest first."""
    return sql.run(
        "SELECT coalesce(session_id, ''), count(DISTINCT task_id), max(time_ns) FROM task_events"
        " WHERE fact = 'trial_judged' GROUP BY 1 ORDER BY 3 DESC"
    )


def events(sql: Sql, task_id: str) -> list[Event]:
    """The events of a task, oldest first."""
    query = "SELECT body FROM task_events JOIN events USING (seq) WHERE task_id = ? ORDER BY time_ns, id"
    return [Event.FromString(body) for (body,) in sql.run(query, (safe_id(task_id),))]


def owners(sql: Sql, since_ns: int, until_ns: int) -> dict[int, str]:
    """The task that each compression or retrieval of a period names, if it names one, by its place in the journal."""
    query = (
        "SELECT seq, task_id FROM task_events"
        " WHERE fact IN ('output_compressed', 'original_retrieved') AND time_ns BETWEEN ? AND ?"
    )
    return dict(sql.run(query, (since_ns, until_ns)))


def _rows(entry: Entry) -> Iterator[tuple[Any, ...]]:
    event = entry.event
    fact, trace = event.WhichOneof("fact") or "", trace_ids(event.traceparent)
    for task_id in set(map(safe_id, event.trial_judged.task_ids or [event.task_id])):
        yield task_id, entry.seq, fact, event.time_unix_nano, event.session_id or None, trace and trace[0]
