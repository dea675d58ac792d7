"""Times, as the efficiency log spells them and as durations are counted."""

from datetime import UTC, datetime


def utc_text(moment: datetime) -> str:
    """RFC 3339 in UTC, with milliseconds."""
    return moment.astimezone(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")


def milliseconds(start: float, end: float) -> int:
    """The time between two readings of a clock that counts seconds."""
    return max(round((end - start) * 1000), 0)
