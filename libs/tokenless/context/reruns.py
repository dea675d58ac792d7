"""A rerun as what changed: without the lines that the previous run of the call printed too, in whatever order."""

import re
from collections.abc import Collection, Iterator
from itertools import groupby

from tokenless.compress import fold, signals
from tokenless.compress.view import omitted

_MIN_GAP_CHARS = 100
_FAILURE_CHARS = 200
_KEPT_AT_THE_END = 3
_CAUSE = re.compile(r"[E>] |\W*(?:assert|expected|received|actual|got|want|left|right)\b", re.IGNORECASE)
_LEGEND = "[What is omitted here was also printed by the previous run of this call, above]"


def changes(text: str, previous: str, instruction: str) -> str | None:
    """The new lines of `text`, its failures and its last lines. `instruction` retrieves the whole."""
    lines = text.rstrip("\n").split("\n")
    if fold.has_notes(lines):
        return None
    start, end = lines[:-_KEPT_AT_THE_END], lines[-_KEPT_AT_THE_END:]
    seen = set(previous.split("\n"))
    return "\n".join([_LEGEND, *fold.fold_marked([*_changed(start, seen), *end]), instruction, ""])


def _changed(lines: list[str], seen: Collection[str]) -> Iterator[str]:
    for stale, group in groupby(
        lines, lambda line: line in seen and not (_CAUSE.match(line) or signals.is_failure(line))
    ):
        run = list(group)
        if stale and sum(map(len, run)) >= _MIN_GAP_CHARS:
            yield omitted(len(run), "line")
            continue
        for line in run:
            rest = len(line) - _FAILURE_CHARS
            yield line[:_FAILURE_CHARS] + omitted(rest, "char") if line in seen and rest > _MIN_GAP_CHARS else line
