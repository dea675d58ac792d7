"""Shortens a long string to its two ends and the failures between them."""

import re
from itertools import islice

from tokenless.compress import signals
from tokenless.compress.frames import fold_frames
from tokenless.compress.view import omitted

_NOTE_CHARS = 60
"""A cut must save more than its note costs."""
_FAILURE_CHARS = 200


def shorten(text: str, limit: int) -> str:
    """`text` in about `limit` characters, with each cut noted. Failures may take as much again."""
    if len(text) < 100_000 and (text.count(" at ") + text.count("\nat ") + text.count('  File "')) > 3:
        # A frame is known by its indent, which reports often strip. A test's own frame gets none, and so stays.
        lines = re.sub(
            r"\n[ \t]*+at (?=(.{0,300}Tests?\.\w+:)?)", lambda at: "\nat " if at[1] else "\n at ", text
        ).split("\n")
        if len(folded := fold_frames(lines)) < len(lines):
            text, limit = "\n".join(folded), 3 * limit
    if len(text) <= limit + _NOTE_CHARS:
        return text
    head, tail = _word_end(text, limit * 2 // 3), _word_start(text, len(text) - limit // 3)
    kept = [(0, head), *_failures(text, head, tail, limit), (tail, len(text))]
    pieces, done = [], 0
    for start, end in kept:
        gap = text[done:start]
        pieces += [f" {omitted(len(gap), 'char')} " if len(gap) > _NOTE_CHARS else gap, text[max(start, done) : end]]
        done = max(done, end)
    return "".join(pieces)


def _word_end(text: str, at: int) -> int:
    space = text.find(" ", at, at + 30)
    return at if space < 0 else space


def _word_start(text: str, at: int) -> int:
    return text.rfind(" ", max(at - 30, 0), at) + 1 or at


def _failures(text: str, start: int, end: int, room: int) -> list[tuple[int, int]]:
    """The spans of the first distinct short lines between `start` and `end` that report a failure."""
    first = text.rfind("\n", 0, start) + 1
    middle = text[first : text.find("\n", end) + 1 or len(text)]
    if "\n" not in middle:
        return []
    wanted = set(islice(signals.reporting_lines(middle), 50))
    spans: dict[str, tuple[int, int]] = {}
    for index, line in enumerate(middle.split("\n", max(wanted, default=0) + 1)):
        if index in wanted and len(line) <= min(room, _FAILURE_CHARS) and line not in spans:
            spans[line] = (first, first + len(line))
            room -= len(line)
        first += len(line) + 1
    return list(spans.values())
