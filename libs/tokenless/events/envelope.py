"""What every event starts with: its identity, time, attribution and trace context."""

import os
import re
import time
from collections.abc import Sequence

from google.protobuf.message import DecodeError
from google.protobuf.unknown_fields import UnknownFieldSet

from tokenless.compress.markers import stash_key
from tokenless.compress.tokens import estimate_bytes
from tokenless.v1.events_pb2 import Event, Text

_MAX_ID_BYTES = 256
_MAX_COUNT = 2**32  # of anything that is summed, so that no total can overflow
_MAX_SAVING_BYTES = 2**16  # far above any of ours, and its SLS line is still one that Logtail takes whole
_MAX_TRACE_CHARS = 512  # what W3C Trace Context asks every vendor to carry
_TRACEPARENT = r"(?!ff)([0-9a-f]{2})-(?!0{32})([0-9a-f]{32})-(?!0{16})([0-9a-f]{16})-[0-9a-f]{2}(-[ -~]*)?"


class Origin:
    """Names the events of one command. Two processes that both make the call then give them the same ids."""

    def __init__(self, call_id: str, pid: int) -> None:
        """`call_id` is 28 hex digits that start with the time, as an event's id does."""
        self._call_id = call_id
        self._pid = pid
        self._count = 0

    def stamp(self, event: Event) -> None:
        """Make `event` the call's next."""
        event.id, event.source_pid = f"{self._call_id}{self._count:04x}", self._pid
        self._count += 1


def new_event(
    agent_id: str,
    session_id: str | None,
    tool_use_id: str | None,
    *,
    traceparents: Sequence[str] = (),
    tracestate: str = "",
) -> Event:
    """An event of this process and this moment, with the first valid traceparent. The caller adds the fact."""
    now = time.time_ns()
    traceparent = next(filter(trace_ids, traceparents), "")
    carried = traceparent and len(tracestate) <= _MAX_TRACE_CHARS and tracestate.isascii() and "\0" not in tracestate
    return Event(
        id=f"{now:016x}{os.urandom(8).hex()}",  # time first, so that an index of ids grows at one end
        time_unix_nano=now,
        traceparent=traceparent,
        tracestate=tracestate if carried else "",
        agent_id=safe_id(agent_id),
        session_id=safe_id(session_id) if session_id else None,
        tool_use_id=safe_id(tool_use_id) if tool_use_id else None,
        source_pid=os.getpid(),
    )


def decode(body: bytes) -> Event:
    """The event in `body`, whose fact may be a later release's. A `ValueError` says why there is none."""
    try:
        event = Event.FromString(body)
    except DecodeError:
        raise ValueError("it is not a protobuf Event") from None
    kind = event.WhichOneof("fact")
    if not event.id or not (kind or len(UnknownFieldSet(event))):
        raise ValueError("it lacks an id or a fact")
    fact = event.output_compressed
    counts = [event.original_retrieved.payload_tokens, fact.unrecoverable_truncations]
    for text in (fact.before, fact.after):
        counts += text.bytes, text.estimated_tokens, text.exact_tokens
    signed = max(event.time_unix_nano, fact.stash_size, fact.stash_writes, fact.stash_errors) < 2**63
    if max(counts) >= _MAX_COUNT or not signed or (kind == "output_compressed" and len(body) > _MAX_SAVING_BYTES):
        raise ValueError("its time, its size or one of its counts is out of range")
    return event


def describe(data: bytes, exact_tokens: int | None = None) -> Text:
    """The size and identity of `data`."""
    key = stash_key(data)
    return Text(
        bytes=len(data),
        estimated_tokens=estimate_bytes(len(data)),
        exact_tokens=exact_tokens,
        key=key,
        link=stash_key(data[:-1]) if data.endswith(b"\n") else key,
    )


def safe_id(text: str) -> str:
    """`text` if every store can hold and index it; otherwise its start, and a hash that keeps it distinct."""
    storable = text.encode(errors="replace").replace(b"\0", b"?")
    if len(storable) <= _MAX_ID_BYTES and storable.decode() == text:
        return text
    suffix = "~" + stash_key(text.encode(errors="surrogatepass"))
    return storable[: _MAX_ID_BYTES - len(suffix)].decode(errors="ignore") + suffix


def trace_ids(traceparent: str) -> tuple[str, str] | None:
    """The trace id and span id of a valid W3C traceparent."""
    found = 0 < len(traceparent) <= _MAX_TRACE_CHARS and re.fullmatch(_TRACEPARENT, traceparent)
    if not found or (found[1] == "00" and found[4]):  # only later versions may add fields
        return None
    return found[2], found[3]
