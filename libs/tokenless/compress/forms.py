"""Neighbouring lines, or blocks of lines, that fill in one form: the form is said once, then each one's values.

Nothing is lost but padding that demonstrably lines up a column.
"""

import re
from collections.abc import Callable, Iterator
from functools import lru_cache
from itertools import groupby
from typing import NamedTuple

_MIN_RECORDS = 5
_MIN_PADDED_ROWS = 8
_LONGEST_BLOCK = 12
_MIN_LINE_CHARS, _MAX_LINE_CHARS = 16, 400
_MAX_SLOTS = 6
"""A reader loses count in a longer row of unlabelled values."""
_MIN_FIXED_TOKENS = 3
"""Less fixed text than this, such as a unit or "of", stays among the values, which it explains."""
_NOTE_TOKENS = 20
_MIN_SHARE = 0.2
_VARIES = "\0"


class _Word(NamedTuple):
    """What a word has in common across records. A measure of its place is None once it has differed."""

    text: str
    """The word, with `_VARIES` for the part that differs."""
    gap: str | None
    start: int | None
    end: int | None


_Record = list[list[_Word]]


@lru_cache(maxsize=1024)
def cost(text: str) -> int:
    """Roughly how many tokens `text` takes."""
    return len(re.findall(r"[A-Za-z]{1,9}| (?=\d)|\d{1,3}|[^\w\s]{1,3}+(?![a-z])|  +|\n|[^\0-\x7f]", text))


def common_start(*texts: str) -> str:
    """The characters with which all `texts` begin."""
    first, last = min(texts), max(texts)
    return first[: next((at for at, char in enumerate(first) if char != last[at]), len(first))]


def common_end(*texts: str) -> str:
    """The characters with which all `texts` end."""
    return common_start(*(text[::-1] for text in texts))[::-1]


def starting(count: int, start: str) -> str:
    """The note above lines whose shared `start` is left off."""
    return f'[{count} lines starting "{start}"]'


def without_padding(lines: list[str]) -> Iterator[str]:
    """`lines` with single spaces in each table whose cells, all but the last, are one word and never empty."""
    for _, group in groupby(lines, bool):
        paragraph = list(group)
        # All its rows or none: in a part of a table, a column may be empty throughout.
        padded = [line for line in paragraph if "  " in line.strip()]
        if len(padded) >= _MIN_PADDED_ROWS and all(map(_is_plain_row, padded)):
            width = 1 + max(len(line.rstrip().rpartition("  ")[0].split()) for line in padded)
            columns = list(zip(*map(_words, padded), strict=False))[:width]
            if len(columns) == width and all(map(_lines_up, columns)):
                paragraph = [re.sub(r"(?<=\S)  ++", " ", line) for line in paragraph]
        yield from paragraph


def _is_plain_row(line: str) -> bool:
    return _size(line) > 0 and line.isprintable() and line.lstrip()[0] not in "+-<>["


def _lines_up(column: tuple[_Word, ...]) -> bool:
    return len({word.start for word in column}) == 1 or len({word.end for word in column}) == 1


def find(lines: list[str], is_whole: Callable[[str], bool]) -> Iterator[tuple[int, int, list[str]]]:
    """The stretches of `lines` worth folding: start, end, and what to show instead. They avoid each whole line."""
    sizes = list(map(_size, lines))
    at = 0
    while at < len(lines):
        following = at + 1
        for height in _heights(lines, sizes, at) if sizes[at] > 0 else ():
            form, end = _grow(lines, sizes, range(at, at + height), is_whole)
            if folded := _fold(form, [lines[n : n + height] for n in range(at, end, height)]):
                yield at + height, end, folded
                following = end
                break
            following = max(following, end - height * (_MIN_RECORDS - 1))
        at = following


def _size(line: str) -> int:
    """The number of words; or -1 for a line that fits no form, such as a diff's whose last space may be the change."""
    unfit = len(line) > _MAX_LINE_CHARS or _VARIES in line or (line[-1:].isspace() and line.lstrip()[:1] in ("+", "-"))
    return -1 if unfit else len(line.split())


def _heights(lines: list[str], sizes: list[int], at: int) -> Iterator[int]:
    """The numbers of lines that a record starting at `at` may have."""
    size = sizes[at]
    for height, other in enumerate(sizes[at + 1 : at + 1 + _LONGEST_BLOCK], 1):
        if other != size or sizes[at : at + height * _MIN_RECORDS] != (block := sizes[at : at + height]) * _MIN_RECORDS:
            continue
        # A block that began in mid-record would pair each value with its neighbour's name.
        opens = not block[-1] if 0 in block else _indent(lines[at + 1]) > _indent(lines[at])
        if height == 1 and len(lines[at]) >= _MIN_LINE_CHARS:
            yield height
        elif height > 1 and opens and -1 not in block:
            depths = [_indent(line) for line in lines[at : at + height] if line]
            yield from [height] if depths[0] == min(depths) else []


def _indent(line: str) -> int:
    return len(line) - len(line.lstrip())


def _grow(lines: list[str], sizes: list[int], first: range, is_whole: Callable[[str], bool]) -> tuple[_Record, int]:
    """The form of the records from `first` on, and where they end. It loosens while that is cheaper than a new one."""
    start, end, height = first.start, first.stop, len(first)
    form = list(map(_words, lines[start:end]))
    least = max(cost("\n".join(lines[start:end])) * _MIN_SHARE, _MIN_FIXED_TOKENS)
    while sizes[end : end + height] == sizes[start : start + height]:
        record = lines[end : end + height]
        if any(map(is_whole, record)):
            break
        looser = [list(map(_common, ours, _words(line))) for ours, line in zip(form, record, strict=True)]
        if looser != form:
            saved = _saving(looser)
            lost = (_saving(form) - saved) * ((end - start) // height - 1)
            if saved < least or lost > _NOTE_TOKENS + 2 * saved or not all(map(_is_laid_out, looser)):
                break
            form = looser
        end += height
    # Indented details, and a note in brackets, are about the record above them, which therefore stays as it is.
    following = lines[end] if end < len(lines) and lines[end - 1] else ""
    is_annotated = following.startswith("[") or (following.strip() and _indent(following) > _indent(lines[start]))
    return form, end - height * bool(is_annotated)


def _words(line: str) -> list[_Word]:
    # Comments are lined up within each block alone.
    found = re.finditer(r"(\s*+)(\S++)", re.sub(r"(?<=\S)  ++(?=# )", " ", line) if "  # " in line else line)
    return [_Word(match[2], match[1], *match.span(2)) for match in found]


def _common(ours: _Word, theirs: _Word) -> _Word:
    if ours == theirs:
        return ours
    if ours.gap != theirs.gap and f"{ours.gap or ''}{theirs.gap}".strip(" "):  # a tab parts cells, and pads none
        return _Word(_VARIES, None, None, None)
    return _Word(
        ours.text if ours.text == theirs.text else _common_text(ours.text, theirs.text),
        ours.gap if ours.gap == theirs.gap else None,
        ours.start if ours.start == theirs.start else None,
        ours.end if ours.end == theirs.end else None,
    )


def _common_text(ours: str, word: str) -> str:
    """The paths, scopes and punctuation that both have around what differs. A name or a number is never split."""
    before, varies, after = ours.partition(_VARIES)
    if varies and word.startswith(before) and word.endswith(after, len(before)):
        return ours
    before = re.sub(r"(?s)^(.*(?:[/\\]|::|\.[a-z]++:))?.*", r"\1", common_start(before, word))
    shared = common_end(ours[len(before) :], word[len(before) :])
    is_open = re.search(r"""[(\["']""", before)  # a bracket or a quote stays on the same side as its partner
    return before + _VARIES + re.sub(r"""^[^/@,;)\]"']*""" if is_open else r"^[^/@,;]*", "", shared)


def _is_laid_out(words: list[_Word]) -> bool:
    """Whether all spacing that differs is padding, as opposed to indentation or an empty cell."""
    return all(word[1:] != (None, None, None) for word in words)


def _template(form: _Record) -> str:
    """The form with single spaces between its words."""
    return "\n".join((words[0].gap or "") + " ".join(word.text for word in words) if words else "" for words in form)


def _is_fixed(text: str) -> bool:
    return cost(text) + ("/" in text and len(text) > _MIN_LINE_CHARS / 2) >= _MIN_FIXED_TOKENS or "\n" in text


def _saving(form: _Record) -> int:
    """The tokens that each record saves."""
    fixed = sum(cost(text) - 1 for text in _template(form).split(_VARIES) if _is_fixed(text))
    return fixed + sum(word.gap is None or len(word.gap) > 1 for words in form for word in words[1:])


def _fold(form: _Record, records: list[list[str]]) -> list[str]:
    """What stands for all records but the first, which stays as an example; or nothing, if that would not pay."""
    template = _template(form) if len(records) >= _MIN_RECORDS else ""
    if _VARIES not in template or re.search(r"\{\d\}", template):
        return []
    texts = [
        "\n".join((words[0].gap or "") + " ".join(line.split()) if words else "" for words, line in pairs)
        for pairs in (zip(form, record, strict=True) for record in records[1:])
    ]
    indent = form[0][0].gap or ""
    text, rows = _fill(template.removeprefix(indent), [text.removeprefix(indent) for text in texts])
    text = indent + text
    if text.lstrip() == "{1}":
        return texts if _saving(form) * len(rows) > _NOTE_TOKENS else []
    if len(rows[0]) > _MAX_SLOTS or _saving(form) * len(rows) < 2 * _NOTE_TOKENS + cost(text):
        return []
    if len(form) > 1:
        note = [f"[{len(rows)} more blocks: these {len(form)} lines, filled in from each row]", *text.split("\n")]
    elif text.count("{1}") == len(rows[0]) == 1 and text.endswith("{1}"):
        note = [starting(len(rows), text.removesuffix("{1}"))]
    else:
        note = [f'[{len(rows)} more lines: "{text}", filled in from each row]']
    return note + [" " + "\t".join(row) for row in rows]


def _fill(template: str, texts: list[str]) -> tuple[str, list[tuple[str, ...]]]:
    """The form with numbered slots, and the values that make each of `texts` of it. Equal slots share a number."""
    pieces = template.split(_VARIES)
    fixed = [piece if _is_fixed(piece) else "" for piece in pieces]
    # Each variable part runs to the end of its word, less the fixed ending, so a match never has to backtrack far.
    parts = [f"){re.escape(piece)}(" if kept else re.escape(piece) for piece, kept in zip(pieces, fixed, strict=True)]
    pattern = re.compile("(" + r"\S*".join(parts) + ")")
    groups = list(zip(*(match.groups() for match in map(pattern.fullmatch, texts) if match), strict=True))
    slots = groups[bool(fixed[0]) : len(groups) - bool(fixed[-1])]
    distinct = list(dict.fromkeys(slots))
    afters = [*filter(None, fixed[1:-1]), fixed[-1]]
    text = "".join(f"{{{distinct.index(slot) + 1}}}{after}" for slot, after in zip(slots, afters, strict=True))
    return fixed[0] + text, list(zip(*distinct, strict=True))
