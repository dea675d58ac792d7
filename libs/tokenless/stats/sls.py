"""The JSONL line that Logtail collects for each saving: figures and ids, never text."""

import fcntl
import json
import os
from pathlib import Path

from tokenless import __version__
from tokenless.events.envelope import trace_ids
from tokenless.stats.figures import RECORDS, mode, savings, series, timestamp
from tokenless.v1.events_pb2 import Event

_SIZES = ("before_chars", "before_tokens", "after_chars", "after_tokens")


def line(event: Event) -> bytes | None:
    """The line for `event` with its newline, or None if it is not a saving of ours."""
    if event.adopted or series(event) != RECORDS:
        return None
    fact = event.output_compressed
    trace_id, span_id = trace_ids(event.traceparent) or (None, None)
    truncations = fact.unrecoverable_truncations if fact.HasField("unrecoverable_truncations") else None
    compression = {
        **dict.fromkeys(_SIZES),  # fixes their order
        **savings(fact.before.bytes, fact.after.bytes, fact.before.estimated_tokens, fact.after.estimated_tokens),
        "content_type": fact.content_type or None,
        "content_origin": fact.content_origin or None,
        "applied_operations": fact.applied_operations[:] or None,
        "recoverability": fact.recoverability or None,
        "tokenizer_id": fact.tokenizer_id or None,
        "unrecoverable_truncations": truncations,
    }
    fields = {
        "component.name": "tokenless",
        "component.version": __version__,
        "component.agent_name": event.agent_id,
        "tokenless.operation": fact.operation,
        "tokenless.session_id": event.session_id or None,
        "tokenless.tool_use_id": event.tool_use_id or None,
        "tokenless.trace_id": trace_id,
        "tokenless.span_id": span_id,
        "tokenless.source_pid": event.source_pid,
        **{f"tokenless.compression.{key}": value for key, value in compression.items()},
        "tokenless.mode": mode(fact.disposition == "dry_run"),
        "tokenless.timestamp": timestamp(event.time_unix_nano),
        "tokenless.event_id": event.id,
    }
    present = {key: value for key, value in fields.items() if value is not None}
    return json.dumps(present, separators=(",", ":")).encode() + b"\n"


def append(path: Path, lines: bytes) -> None:
    """Add `lines` in one write, so that writers never interleave. The file is the collector's to create."""
    descriptor = os.open(path, os.O_WRONLY | os.O_APPEND | os.O_NONBLOCK)  # a pipe with no reader must not hang us
    try:
        if (written := os.write(descriptor, lines)) < len(lines):
            # Truncating could cut another writer's line. Spaces only lead into the next, which stays valid JSON.
            fcntl.fcntl(descriptor, fcntl.F_SETFL, 0)
            os.pwrite(descriptor, b" " * written, os.lseek(descriptor, 0, os.SEEK_CUR) - written)
            raise OSError("there was room for only part of the line")
    finally:
        os.close(descriptor)
