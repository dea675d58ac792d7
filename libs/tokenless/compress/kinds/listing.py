"""Listings of files and commits. Every entry stays; what entries share is said once."""

import re
from typing import Protocol

from tokenless.compress.listings import commits, long, paths, tree
from tokenless.compress.view import AppliedOperation, ContentType, Draft, Output, omitted

CONTENT_TYPE = ContentType.PLAIN_TEXT
DATA_FILE = False

_SAMPLE_CHARS = 6_000
_SAMPLE_LINES = 100
_MAX_LINE_CHARS = 1_000
_RESERVED_CHARS = 400
_MIN_LINES = 12
"""A listing that is taken in at a glance stays as the tool printed it."""


class _Layout(Protocol):
    def matches(self, lines: list[str], command: str) -> bool:
        """Whether a listing that starts with `lines` has this layout."""

    def fold(self, lines: list[str], may_omit: bool) -> tuple[list[str], bool] | None:
        """The view's lines and whether they lose nothing; or None if a line would be mistaken for our notation."""


_LAYOUTS: tuple[_Layout, ...] = (commits, long, tree, paths)


def recognises(output: Output) -> bool:
    """Whether the first lines have one of the known layouts."""
    return _layout(output) is not None


def draft(output: Output) -> Draft:
    """The listing, folded by its layout. One that overflows loses its end, since a gap would misplace what follows."""
    layout = _layout(output)
    lines = output.text.split("\n")
    if not layout or len(lines) <= _MIN_LINES or (layout is not commits and max(map(len, lines)) > _MAX_LINE_CHARS):
        return Draft(output.text, (), lossless=True)
    limit = output.max_view_chars - _RESERVED_CHARS if output.may_omit else len(output.text) * 2
    count = min(len(lines), limit // 2)
    ending = _ending(layout, lines[count:])
    while count and (folded := layout.fold(lines[:count], output.may_omit)):
        text = "\n".join(folded[0] + ending)
        if len(text) <= limit:
            return Draft(text, (AppliedOperation.SEARCH_PATH_SHARING,), lossless=folded[1] and not ending)
        count = int(count * 0.95 * limit / len(text))
        ending = _ending(layout, lines[count:])
    return Draft(output.text, (), lossless=True)


def _ending(layout: _Layout, rest: list[str]) -> list[str]:
    """What stands for the lines that do not fit: their count, their folders, and the tool's own total."""
    if rest[-1:] == [""]:
        rest = rest[:-1]
    total = rest[-1:] if rest and re.match(r"\d+ \w+, \d+ \w+$", rest[-1]) else []
    if len(rest) == len(total):
        return total
    folders = paths.by_folder(rest) if layout is paths else ""
    return [f"{omitted(len(rest) - len(total), 'line')} {folders}".rstrip(), *total]


def _layout(output: Output) -> _Layout | None:
    lines = [line[:_MAX_LINE_CHARS] for line in output.text[:_SAMPLE_CHARS].split("\n")[:_SAMPLE_LINES]]
    return next((layout for layout in _LAYOUTS if layout.matches(lines, output.command)), None)
