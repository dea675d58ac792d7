"""Hides secrets: `mask` for a person's screen, where too much does no harm, and `scrub` for a model."""

import csv
import json
import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from typing import Any

import redact_secret

from tokenless.compress import jsontext

MASK = "[masked]"
REDACTED = "[REDACTED]"

_Span = tuple[int, int]

_PIECE, _OVERLAP = 16_384, 8_192  # redact-secret is quadratic on some long lines; a private key fits in the overlap
_LONGEST = 1024
_SHORTEST = 4  # a shorter value is hidden beside its name, but would turn up all over the rest of the text
_SHORTEST_CREDENTIAL = 8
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
_BY_SHAPE = re.compile(
    r"""\b(?: github_pat_\w{22,} | gh[opushr]_[A-Za-z0-9]{36} | glpat-[\w-]{20} | npm_[A-Za-z0-9]{36}
           | AKIA[A-Z0-9]{16} | AIza[\w-]{35} | c?sk-[\w-]{8,} | xox[baprs]-[A-Za-z0-9-]{10,}
           | (?<!-)eyJ[\w-]++\.[\w-]++\.[\w-]++ )""",
    re.ASCII | re.VERBOSE,
)
_WORD_START = re.compile(r"(?:(?<!\w)|(?<=\\[nrt]))\S")


def mask(texts: list[str]) -> list[str]:
    """A secret found in any of `texts` is hidden in all: a view may put it in a table, far from its name."""
    found = [list(_find(text)) for text in texts]
    values = {text[start:end] for text, spans in zip(texts, found, strict=True) for start, end in spans}
    values |= {value for text in texts for value in _column_values(text)}
    values = {form for value in values for form in _forms(value) if _SHORTEST <= len(form) <= _LONGEST}
    return [_hide(text, [*spans, *_places(text, values)]) for text, spans in zip(texts, found, strict=True)]


def scrub(text: str, known: Collection[str] = ()) -> str:
    """`text` without the `known` secrets, or anything shaped like a provider's token.

    Nothing goes for its name alone, as in `mask`: `token: str` is source code that the model may have to edit.
    """
    spans = [match.span() for secret in known for match in re.finditer(re.escape(secret), text)]
    return _hide(text, [*spans, *(match.span() for match in _BY_SHAPE.finditer(text))], REDACTED)


def scrub_json(value: Any, known: Collection[str] = ()) -> Any:
    """`scrub` on every string and key. Keys that become equal stay apart, as `RepeatedKey`s."""
    if isinstance(value, dict):
        return jsontext.members([(scrub(key, known), scrub_json(item, known)) for key, item in value.items()])
    if isinstance(value, list):
        return [scrub_json(item, known) for item in value]
    return scrub(value, known) if isinstance(value, str) else value


def credentials(variables: Iterable[tuple[str, str]]) -> frozenset[str]:
    """The values of those variables or headers whose names say that they are secret."""
    values = (value for name, value in variables if re.search(f"(?:{_NAME}|[_-]key|[_-]pat)$", name, re.IGNORECASE))
    bare = (re.sub(r"(?i)^(?:bearer|basic|token) +", "", value.strip()) for value in values)
    return frozenset(value for value in bare if len(value) >= _SHORTEST_CREDENTIAL)


def _find(text: str) -> Iterator[_Span]:
    for offset in range(0, len(text), _PIECE):
        for finding in redact_secret.scan(text[offset : offset + _PIECE + _OVERLAP]):  # even those it only warns of
            yield offset + finding.start, offset + finding.end
    yield from (match.span() for match in _BY_SHAPE.finditer(text))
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


def _hide(text: str, spans: list[_Span], stand_in: str = MASK) -> str:
    parts: list[str] = []
    shown_from = 0
    for start, end in sorted(span for span in spans if span[0] < span[1]):
        if start >= shown_from:
            parts += text[shown_from:start], stand_in
        shown_from = max(shown_from, end)
    return "".join(parts) + text[shown_from:]
