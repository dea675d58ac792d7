"""Turns the rows that Tokenless or RTK wrote into events. SQLite enforces no types, so no value is trusted."""

import json
import re
from datetime import datetime
from typing import Any

from tokenless.compress.markers import stash_key
from tokenless.events import journal
from tokenless.events.envelope import describe, safe_id
from tokenless.events.sql import Sql
from tokenless.stats import projection
from tokenless.stats.figures import RECORDS
from tokenless.stats.shared_tables import COLUMNS
from tokenless.v1.events_pb2 import Event, OriginalRetrieved, OutputCompressed, Text

_Row = dict[str, Any]

_BATCH_ROWS = 1000
_BATCH_BYTES = 32 * 2**20
_MAX_COUNT = 2**32 - 1


def behind(sql: Sql) -> list[str]:
    """The tables that may hold rows still to be adopted."""
    return [
        table
        for table, through in sql.run("SELECT name, through FROM adopted")
        if sql.run(f"SELECT 1 FROM {table} WHERE id > ? LIMIT 1", (through,))
    ]


def adopt_batch(sql: Sql, table: str) -> None:
    """Journal and project the next rows of `table`, under the ids that they have."""
    [(through,)] = sql.run("SELECT through FROM adopted WHERE name = ?", (table,))
    columns = COLUMNS[table]
    values = ", ".join(f"CAST({name} AS {'BLOB' if 'TEXT' in kind else 'INTEGER'})" for name, kind in columns.items())
    query = f"SELECT {values} FROM {table} WHERE id > ? AND event_id IS NULL ORDER BY id LIMIT 1"
    events: list[Event] = []
    numbers, size = {}, 0
    while len(events) < _BATCH_ROWS and size < _BATCH_BYTES:
        if not (found := sql.run(query, (through,))):
            [(through,)] = sql.run(f"SELECT COALESCE(max(id), 0) FROM {table}")
            break
        row = dict(zip(columns, found[0], strict=True))
        events.append(_event(table, row))
        through = numbers[events[-1].id] = row["id"]
        size += len(row.get("before_text") or b"")
    if new := journal.unseen(sql, events):
        projection.project(sql, journal.append(sql, new, (numbers[event.id] for event in new)))
    sql.run("UPDATE adopted SET through = ? WHERE name = ?", (through, table))


def _event(table: str, row: _Row) -> Event:
    time_ns = _time_ns(_name(row["timestamp"]))
    # A copy of the file yields the same ids, and rows of one instant keep their order.
    origin = stash_key(repr((table, row.get("source_pid"), row["agent_id"], row["session_id"])).encode())
    return Event(
        id=f"{time_ns:016x}{row['id']:08x}{origin[:8]}",
        time_unix_nano=time_ns,
        agent_id=_name(row["agent_id"]),
        session_id=_name(row["session_id"]) or None,
        tool_use_id=_name(row["tool_use_id"]) or None,
        source_pid=_count(row.get("source_pid")),
        adopted=True,
        output_compressed=_compressed(row) if table == RECORDS else None,
        original_retrieved=None if table == RECORDS else _retrieved(row),
    )


def _compressed(row: _Row) -> OutputCompressed:
    dry_run = _name(row["mode"]).lower() in ("dry-run", "dryrun")
    return OutputCompressed(
        operation=_name(row["operation"]),
        disposition="dry_run" if dry_run else "applied",
        dry_run=dry_run,
        before=_text(row, "before"),
        after=_text(row, "after"),
        content_type=_name(row["content_type"]),
        content_origin=_name(row["content_origin"]),
        applied_operations=_names(row["applied_operations"]),
        recoverability=_name(row["recoverability"]),
        tokenizer_id=_name(row["tokenizer_id"]),
        unrecoverable_truncations=_count(row["unrecoverable_truncations"]),
        stash_writes=_count(row["stash_writes"]),
        stash_errors=_count(row["stash_errors"]),
        stash_size=_count(row["stash_size"]),
    )


def _retrieved(row: _Row) -> OriginalRetrieved:
    return OriginalRetrieved(
        key=_name(row["hash"]),
        outcome=_name(row["outcome"]),
        source=_name(row["source"]),
        payload_tokens=_count(row["payload_tokens"]),
        tokenizer_id=_name(row["tokenizer_id"]),
    )


def _text(row: _Row, side: str) -> Text:
    data = row[f"{side}_text"]
    text = Text() if data is None else describe(data)
    text.bytes = _count(row[f"{side}_chars"]) or 0
    text.estimated_tokens = _count(row[f"{side}_tokens"]) or 0
    return text


def _name(value: bytes | None) -> str:
    return safe_id(value.decode(errors="surrogateescape")) if value else ""


def _names(value: bytes | None) -> list[str]:
    try:
        return [safe_id(str(name)) for name in json.loads(value)] if value else []
    except (ValueError, TypeError):
        return []


def _count(value: int | None) -> int | None:
    return None if value is None else min(max(value, 0), _MAX_COUNT)


def _time_ns(text: str) -> int:
    """A time that cannot be read or stored becomes the epoch, and the row still counts."""
    try:
        seconds = int(datetime.fromisoformat(text).replace(microsecond=0).timestamp())
    except (ValueError, OverflowError):
        return 0
    fraction = re.search(r"\.([0-9]{1,9})", text)
    time_ns = seconds * 10**9 + (int(fraction[1].ljust(9, "0")) if fraction else 0)
    return time_ns if 0 <= time_ns < 2**63 else 0
