"""Hides secrets in the text that `stats show` and `stats diff` print."""

import csv
import json
import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress

import redact_secret

MASK = "[masked]"

_Span = tuple[int, int]

_PIECE, _OVERLAP = 16_384, 8_192  # redact-secret is quadratic on some long lines; a private key fits in the overlap
_LONGEST = 1024
_SHORTEST = 4  # a shorter value is hidden beside its name, but would turn up all over the rest of the text
_NAME = (
    "(?:pass(?:word|wd|phrase)|[_-]p(?:wd|ass)|secret|token|credentials?|cookie|authorization"
    "|(?:api|access|private|secret|signing|encryption)[_-]?key(?:[_-]?id)?)"
)
_QUOTED = r"""\\"(.*?)\\" | "((?:[^"\\\n]|\\.)*+)" | '([^'\n]*+)'"""
# redact-secret passes over values that are short or look made up, and over Alibaba Cloud's key ids.
_BY_NAME = re.compile(
    rf"""{_NAME} (?:
            \\*+["']? [ \t]*+ (?:=>|:=|[:=]) \s{{0,8}} (?:{_QUOTED})
          | \\*+["'] [ \t]*+ : [ \t]*+ ([-0-9][^\s,}}]*)
          | : [ \t]++ (?!null\b|true\b|false\b) ([^\s{{\[][^\r\n]*)
          | (?:[ \t]*+=[ \t]*+|:) ([^\s"=:][^\s"]*)
          | > ([^<>\n]++) </
        )
      | -{_NAME} [ ] (?:{_QUOTED}|([^\s-]\S*))
      | \b(LTAI[0-9a-z]{{12,30}})\b""",
    re.IGNORECASE | re.VERBOSE,
)
_WORD_START = re.compile(r"(?:(?<!\w)|(?<=\\[nrt]))\S")


def mask(texts: list[str]) -> list[str]:
    """A secret found in any of `texts` is hidden in all: a view may put it in a table, far from its name."""
    found = [list(_find(text)) for text in texts]
    values = {text[start:end] for text, spans in zip(texts, found, strict=True) for start, end in spans}
    values |= {value for text in texts for value in _column_values(text)}
    values = {form for value in values for form in _forms(value) if _SHORTEST <= len(form) <= _LONGEST}
    return [_hide(text, [*spans, *_places(text, values)]) for text, spans in zip(texts, found, strict=True)]


def _find(text: str) -> Iterator[_Span]:
    for offset in range(0, len(text), _PIECE):
        for finding in redact_secret.scan(text[offset : offset + _PIECE + _OVERLAP]):  # even those it only warns of
            yield offset + finding.start, offset + finding.end
    yield from (match.span(match.lastindex or 0) for match in _BY_NAME.finditer(text))


def _column_values(text: str) -> Iterator[str]:
    """What a delimited table has under headings that name a secret."""
    heading = text.partition("\n")[0]
    delimiter = max(",;\t|", key=heading.count)
    if delimiter not in heading or not re.search(_NAME, heading, re.IGNORECASE):
        return
    with suppress(csv.Error):
        rows = csv.reader(text.splitlines(), delimiter=delimiter)
        columns = [n for n, name in enumerate(next(rows)) if re.search(f"{_NAME}$", name.strip(), re.IGNORECASE)]
        yield from (row[n].strip() for row in rows for n in columns if n < len(row))


def _forms(value: str) -> Iterator[str]:
    yield value
    if "\\" in value:
        with suppress(ValueError):
            plain = json.loads(f'"{value}"')
            yield from (plain, json.dumps(plain, ensure_ascii=False)[1:-1], plain.replace('"', '""'))


def _places(text: str, values: set[str]) -> Iterator[_Span]:
    """Where any of `values` stands, in one pass however many there are."""
    lengths = defaultdict(set)
    for value in values:
        lengths[value[:_SHORTEST]].add(len(value))
    for word in _WORD_START.finditer(text) if values else ():
        start = word.start()
        for length in lengths.get(text[start : start + _SHORTEST], ()):
            if text[start : start + length] in values:
                yield start, min(start + length, len(text))


def _hide(text: str, spans: list[_Span]) -> str:
    parts: list[str] = []
    shown_from = 0
    for start, end in sorted(span for span in spans if span[0] < span[1]):
        if start >= shown_from:
            parts += text[shown_from:start], MASK
        shown_from = max(shown_from, end)
    return "".join(parts) + text[shown_from:]
