"""The definitions that every projection, report and export shares."""

import time

from tokenless.v1.events_pb2 import Event

SAVING_DISPOSITIONS = ("applied", "dry_run")

RECORDS = "stats"
RETRIEVALS = "retrieve_events"
"""The two series of numbered events, named after the tables that Tokenless keeps them in."""

OFFERED = "offered"
"""The outcome under which the retrieve tool's definition is charged. Tokenless's table has no row for it."""


def series(event: Event) -> str | None:
    """The series that `event` is numbered in. A call that saved nothing is counted, but has no record."""
    if event.output_compressed.disposition in SAVING_DISPOSITIONS:
        return RECORDS
    return RETRIEVALS if event.HasField("original_retrieved") and event.original_retrieved.outcome != OFFERED else None


def mode(dry_run: int) -> str:
    """Whether a saving was real or predicted."""
    return "dry-run" if dry_run else "active"


def percent(part: int, whole: int) -> float:
    """An unrounded percentage, which is 0 when `whole` is."""
    return part / whole * 100 if whole else 0.0


def savings(before_chars: int, after_chars: int, before_tokens: int, after_tokens: int) -> dict[str, float]:
    """Tokenless's eight figures, in which growth counts as no saving. Its "chars" are UTF-8 bytes."""
    chars, tokens = max(before_chars - after_chars, 0), max(before_tokens - after_tokens, 0)
    return {
        "before_chars": before_chars,
        "after_chars": after_chars,
        "before_tokens": before_tokens,
        "after_tokens": after_tokens,
        "chars_saved": chars,
        "tokens_saved": tokens,
        "chars_saved_percent": percent(chars, before_chars),
        "tokens_saved_percent": percent(tokens, before_tokens),
    }


def timestamp(time_ns: int) -> str:
    """RFC 3339, with nanoseconds and the local offset."""
    seconds, fraction = divmod(time_ns, 10**9)
    text = time.strftime("%Y-%m-%dT%H:%M:%S%z", time.localtime(seconds))
    return f"{text[:19]}.{fraction:09}{text[19:22]}:{text[22:24]}"
