"""`stats` and `retrieve_events`, Tokenless's own tables, which AgentSight reads and RTK writes.

Our rows there are a projection, carry an `event_id`, and hold no text. Rows without one are another program's: they
are adopted into the journal and otherwise left as they are, text included. Nothing here takes longer on a big table.
"""

import json
from collections.abc import Sequence
from typing import Any

from google.protobuf.message import Message

from tokenless.events.journal import Entry
from tokenless.events.sql import Sql
from tokenless.stats.figures import RECORDS, RETRIEVALS, mode, series, timestamp
from tokenless.v1.events_pb2 import Event

_KEY = "INTEGER PRIMARY KEY AUTOINCREMENT"
COLUMNS = {
    RECORDS: {
        "id": _KEY,
        **dict.fromkeys(("timestamp", "operation", "agent_id"), "TEXT NOT NULL"),
        "source_pid": "INTEGER",
        **dict.fromkeys(("session_id", "tool_use_id"), "TEXT"),
        **dict.fromkeys(("before_chars", "before_tokens", "after_chars", "after_tokens"), "INTEGER NOT NULL"),
        **dict.fromkeys(("before_text", "after_text", "before_output", "after_output", "mode"), "TEXT"),
        **dict.fromkeys(("stash_writes", "stash_errors", "stash_size"), "INTEGER"),
        **dict.fromkeys(("content_type", "content_origin", "seam", "compressor_chain"), "TEXT"),
        **dict.fromkeys(("applied_operations", "recoverability", "tokenizer_id"), "TEXT"),
        "unrecoverable_truncations": "INTEGER",
        "event_id": "TEXT",
    },
    RETRIEVALS: {
        "id": _KEY,
        **dict.fromkeys(("timestamp", "hash", "outcome", "source"), "TEXT NOT NULL"),
        "payload_tokens": "INTEGER",
        **dict.fromkeys(("tokenizer_id", "agent_id", "session_id", "tool_use_id", "event_id"), "TEXT"),
    },
}


def create(sql: Sql) -> None:
    """Make the tables, or add the columns that they lack: RTK makes only the first 13."""
    for table, columns in COLUMNS.items():
        present = {name for (name,) in sql.run("SELECT name FROM pragma_table_info(?)", (table,))}
        missing = [f"{name} {kind}" for name, kind in columns.items() if name not in present]
        if present:
            for column in missing:
                sql.run(f"ALTER TABLE {table} ADD COLUMN {column}")
            continue
        sql.run(f"CREATE TABLE {table} ({', '.join(missing)})")
        if table == RECORDS:
            sql.run("CREATE INDEX idx_session_id ON stats (session_id)")
            sql.run("CREATE INDEX idx_tool_use_id ON stats (tool_use_id)")
    # Up to `through`, every row of a table is in the journal.
    sql.run("CREATE TABLE IF NOT EXISTS adopted (name TEXT PRIMARY KEY, through INTEGER NOT NULL)")
    for table in COLUMNS:
        sql.run("INSERT OR IGNORE INTO adopted VALUES (?, 0)", (table,))


def skip_taken_ids(sql: Sql) -> None:
    """Move our counters past the ids that other programs have given out."""
    sql.run(
        "INSERT INTO counters SELECT name, seq FROM sqlite_sequence WHERE name IN (?, ?)"
        " ON CONFLICT (name) DO UPDATE SET value = excluded.value WHERE excluded.value > value",
        list(COLUMNS),
    )


def project(sql: Sql, entries: Sequence[Entry]) -> None:
    """Add a row for each numbered entry."""
    for table, make_row in ((RECORDS, _record), (RETRIEVALS, _retrieval)):
        if rows := [_envelope(entry) | make_row(entry.event) for entry in entries if series(entry.event) == table]:
            sql.insert(table, list(rows[0]), [tuple(row.values()) for row in rows])
            first, last = rows[0]["id"], rows[-1]["id"]
            if last - first + 1 == len(rows):  # spares the next reader a search of our own rows
                sql.run("UPDATE adopted SET through = ? WHERE name = ? AND through = ?", (last, table, first - 1))


def _envelope(entry: Entry) -> dict[str, Any]:
    event = entry.event
    return {
        "id": entry.number,
        "event_id": event.id,
        "timestamp": timestamp(event.time_unix_nano),
        "agent_id": event.agent_id,
        "session_id": event.session_id or None,
        "tool_use_id": event.tool_use_id or None,
    }


def _record(event: Event) -> dict[str, Any]:
    fact = event.output_compressed
    return {
        "operation": fact.operation,
        "source_pid": event.source_pid or None,
        "before_chars": fact.before.bytes,
        "before_tokens": fact.before.estimated_tokens,
        "after_chars": fact.after.bytes,
        "after_tokens": fact.after.estimated_tokens,
        "mode": mode(fact.disposition == "dry_run"),
        "stash_writes": _optional(fact, "stash_writes"),
        "stash_errors": _optional(fact, "stash_errors"),
        "stash_size": _optional(fact, "stash_size"),
        "content_type": fact.content_type or None,
        "content_origin": fact.content_origin or None,
        "applied_operations": json.dumps(fact.applied_operations[:]) if fact.applied_operations else None,
        "recoverability": fact.recoverability or None,
        "tokenizer_id": fact.tokenizer_id or None,
        "unrecoverable_truncations": _optional(fact, "unrecoverable_truncations"),
    }


def _retrieval(event: Event) -> dict[str, Any]:
    fact = event.original_retrieved
    return {
        "hash": fact.key,
        "outcome": fact.outcome,
        "source": fact.source,
        "payload_tokens": _optional(fact, "payload_tokens"),
        "tokenizer_id": fact.tokenizer_id or None,
    }


def _optional(message: Message, field: str) -> Any:
    return getattr(message, field) if message.HasField(field) else None
