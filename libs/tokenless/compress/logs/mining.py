"""Groups a log's lines by the statement that printed them."""

import re
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator
from itertools import chain, pairwise
from typing import NamedTuple

from tokenless.compress.logs import entries
from tokenless.compress.signals import Severity

MAX_LINE_CHARS = 2_000
"""Longer lines are payloads rather than messages, and join no template."""

_MAX_VARIANTS = 6
"""Up to this many wordings of a message are separate templates; more make the differing word a variable."""
_HEX_DIGITS = b"0123456789abcdefABCDEF"
_VARIABLE = re.compile(rf"(?<![\w.+-])(?:[A-Za-z_.+-]*+\d[\w.:+-]*|(?:{entries.MONTH}|{entries.WEEKDAY})\b)")
_STATUS = re.compile(r"(?:[\w.]+=)?(101|20[0-6]|30[1-8]|4[0-2]\d|431|444|499|50[0-4]),?")
_HTTP = re.compile(r"\b(?:GET|POST|PUT|PATCH|DELETE|HEAD|OPTIONS|status)\b")

_Wording = tuple[str, ...]


class Template(NamedTuple):
    """Lines that differ only in their variables, by index and in order."""

    lines: list[int]
    severity: Severity


def alike(lines: list[str]) -> list[list[int]]:
    """The indexes of lines that are equal but for digits and hexadecimal ids.

    This one pass at C speed leaves a few hundred groups of most logs, so that all else is done per group.
    """
    groups: defaultdict[bytes, list[int]] = defaultdict(list)
    for at, skeleton in enumerate("\n".join(lines).encode(errors="replace").translate(None, _HEX_DIGITS).split(b"\n")):
        groups[skeleton].append(at)
    return list(groups.values())


def mask(text: str) -> str:
    """`text` with every number, id and date replaced by "0"."""
    return _VARIABLE.sub("0", text)


def mine(lines: list[str], groups: list[list[int]]) -> Iterator[Template]:
    """The templates of `groups`, which come from `alike`."""
    by_wording: defaultdict[_Wording, list[int]] = defaultdict(list)
    for group in groups:
        line = lines[group[0]]
        if len(line) > MAX_LINE_CHARS:
            yield from (Template([at], Severity.WARNING) for at in group)
        else:
            by_wording[tuple(entries.words(mask(line)))] += group
    comparable: defaultdict[tuple[int, Severity], list[_Wording]] = defaultdict(list)
    for wording, group in by_wording.items():
        comparable[len(wording), entries.severity(lines[group[0]])].append(wording)
    for (_, severity), wordings in comparable.items():
        for family in _families(wordings):
            yield from _by_status(lines, sorted(chain.from_iterable(map(by_wording.__getitem__, family))), severity)


def split(indexes: list[int], key: Callable[[int], Hashable]) -> list[list[int]]:
    """`indexes` grouped by `key`, in order."""
    parts = defaultdict(list)
    for at in indexes:
        parts[key(at)].append(at)
    return list(parts.values())


def _by_status(lines: list[str], indexes: list[int], severity: Severity) -> Iterator[Template]:
    """Splits requests by HTTP status, which looks like any other number but says what failed."""
    sample = [lines[at].split() for at in indexes[:50]] if _HTTP.search(lines[indexes[0]]) else []
    columns = enumerate(zip(*sample, strict=False))
    column = next((at for at, words in columns if all(map(_STATUS.fullmatch, words))), None)
    if column is None:
        yield Template(indexes, severity)
        return

    def status(at: int) -> str:
        return "".join(lines[at].split(None, column + 1)[column : column + 1])

    for part in split(indexes, status):
        kind = status(part[0]).rpartition("=")[2][:1]
        yield Template(part, max(severity, {"4": Severity.WARNING, "5": Severity.FAILURE}.get(kind, severity)))


def _families(wordings: list[_Wording]) -> Iterator[list[_Wording]]:
    """Splits equally long wordings on their steadiest word, until those left differ only by names."""
    pending = [wordings]
    while pending:
        family = pending.pop()
        if len(family) <= _MAX_VARIANTS:
            yield from ([wording] for wording in family)
            continue
        columns = [set(column) for column in zip(*family, strict=True)]
        varying = [at for at, values in enumerate(columns) if len(values) > 1]
        many = max(len(columns[at]) for at in varying) > _MAX_VARIANTS or len(family) > 4 * _MAX_VARIANTS
        if many and _differ_by_names(columns, varying):
            yield family
            continue
        steadiest = min(varying, key=lambda at: len(columns[at]))
        parts = defaultdict(list)
        for wording in family:
            parts[wording[steadiest]].append(wording)
        pending += parts.values()


def _differ_by_names(columns: list[set[str]], varying: list[int]) -> bool:
    """Names stand alone between fixed words, whereas different messages differ in several words running."""
    fixed = sum(len(values) == 1 and values != {"0"} for values in columns)
    worded = [at for at in varying if any(value.strip(".,:;").isalpha() for value in columns[at])]
    return len(varying) <= fixed and all(b - a > 1 for a, b in pairwise(worded))
