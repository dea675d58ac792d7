"""Shortens a long string: rich text to its words, and any text to its two ends and the failures between them."""

import re
from itertools import islice

from tokenless.compress import signals
from tokenless.compress.frames import fold_frames
from tokenless.compress.view import omitted

_NOTE_CHARS = 60
"""A cut must save more than its note costs."""
_FAILURE_CHARS = 200
_INLINE = "b|i|u|em|strong|span|font|small|tbody|thead"


def without_tags(text: str) -> str:
    """Rendered rich text, such as a post's, less the tags that only style it. Other text, templates too, as it is."""
    is_rich = re.match(r"\s*+<(?:p|h[1-6]|[ou]l|div|blockquote)[ >]", text) and "</p>" in text
    if not is_rich or re.search(r"\{[{%]|<script|<form", text):
        return text
    # Code keeps its white space.
    parts = re.split(r"(?s)(<pre[ >].*?(?:</pre>|\Z))", re.sub(rf"</?(?:{_INLINE})(?: [^<>]*+)?>", "", text))
    for at in range(0, len(parts), 2):
        part = re.sub(r'<a [^<>]{0,200}?href="([^"<>]*+)"[^<>]*+>([^<>]*+)</a>', _link, parts[at])
        part = re.sub(r"<li(?: [^<>]*+)?>\s*+(?:<p>)?", "\n- ", part)
        part = re.sub(r"<h([1-6])(?: [^<>]*+)?>", lambda tag: f"\n{'#' * int(tag[1])} ", part)
        part = re.sub(r"</(?:li|h[1-6])>|</?(?:p|div|br|[ou]l)(?:[ /][^<>]*+)?>", "\n", part)
        parts[at] = re.sub(r"\n\s++", "\n", part)
    plain = "".join(parts).strip() + " [HTML tags omitted]"
    return plain if 10 * len(plain) < 9 * len(text) else text


def _link(anchor: re.Match[str]) -> str:
    address, label = anchor.groups()
    return address if label == address else f"[{label}]({address})"


def shorten(text: str, limit: int) -> str:
    """`text` in about `limit` characters, with each cut noted. Failures may take as much again."""
    if len(text) < 100_000 and sum(map(text.count, (" at ", "\tat ", "\nat ", '  File "'))) > 3:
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


def chars_cut(view: str) -> int:
    """The characters that `shorten` left out of the texts that `view` shows."""
    return sum(map(int, re.findall(r" \[(\d{1,12}) chars omitted\] ", view)))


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
