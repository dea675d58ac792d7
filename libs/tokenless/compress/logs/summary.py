"""A log as its templates, each said once, with failures and rare lines whole and in order."""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import groupby, islice
from typing import NamedTuple

from tokenless.compress.clip import clip, clip_line
from tokenless.compress.fold import fold_lines
from tokenless.compress.frames import fold_frames
from tokenless.compress.logs import entries, mining, values
from tokenless.compress.signals import Severity
from tokenless.compress.view import omitted

LEGEND = "[×N: the line above is the first of N similar ones, the rest omitted; {} sums up where they differ]"

_MIN_TEMPLATE_LINES = 3
_LAST_LINES = 2
_WHOLE_MESSAGES = {Severity.ROUTINE: 1, Severity.WARNING: 4, Severity.FAILURE: 10}
"""A template with no more distinct messages than this shows each of them."""
_MAX_TRACE_VARIANTS = 8
_CHUNK_LINES = 5_000


class _Item(NamedTuple):
    """A piece of the view: where in the log it belongs, and how many of the log's lines it stands for."""

    at: int
    text: str
    lines: int
    severity: Severity


def summarise(lines: list[str], limit: int) -> str:
    """The view of a log's `lines`, within about `limit` characters."""
    groups = mining.alike(lines)
    spans = _multi_line_entries(lines, groups)
    apart = {at for span in spans for at in span}
    ends = set(range(len(lines))[-_LAST_LINES:]) - apart
    apart |= ends
    groups = [kept for group in groups if (kept := [at for at in group if at not in apart])]
    items = [_Item(at, clip_line(lines[at], mining.MAX_LINE_CHARS), 1, Severity.FAILURE) for at in ends]
    items += _traces(lines, spans, limit // 3)
    shown: set[str] = set()
    for template in sorted(mining.mine(lines, groups)):
        items += _template_items(lines, template, shown)
    return "\n".join([LEGEND, *_within(sorted(items), limit), ""])


def _multi_line_entries(lines: list[str], groups: list[list[int]]) -> list[range]:
    """The entries that go on in indented lines: stack traces, queries, dumps."""
    loose = sorted(at for group in groups if not entries.starts_entry(lines[group[0]]) for at in group)
    spans = []
    for _, pairs in groupby(enumerate(loose), lambda pair: pair[1] - pair[0]):
        run = [at for _, at in pairs]
        if any(lines[at].startswith((" ", "\t")) for at in run):
            spans.append(range(max(run[0] - 1, 0), run[-1] + 1))
    return spans


def _traces(lines: list[str], spans: list[range], limit: int) -> Iterator[_Item]:
    """Each kind of multi-line entry once in full; of its repeats, only the lines that differ."""
    texts = ["\t".join(lines[span.start + 1 : span.stop]) for span in spans]
    for group in mining.alike(texts) if spans else ():
        first, *repeats = (spans[at] for at in group)
        known = lines[first.start : first.stop]
        yield _Item(first.start, clip("\n".join(fold_lines(fold_frames(known))), limit), len(first), Severity.FAILURE)
        for span in repeats[:_MAX_TRACE_VARIANTS]:
            text = "\n".join([lines[span.start], *_differing(lines[span.start + 1 : span.stop], set(known))])
            yield _Item(span.start, clip(text, limit), len(span), Severity.WARNING)
        if rest := repeats[_MAX_TRACE_VARIANTS:]:
            heads = [span.start for span in rest]
            groups = [[heads[at] for at in alike] for alike in mining.alike([lines[at] for at in heads])]
            for template in mining.mine(lines, groups):
                yield from _template_items(lines, template, set())
            count = sum(map(len, rest)) - len(rest)
            note = f"{omitted(count, 'line')} of {len(rest)} more entries that go on like the earlier ones"
            yield _Item(heads[0] + 1, note, count, Severity.FAILURE)


def _differing(body: list[str], known: set[str]) -> Iterator[str]:
    for same, run in groupby(body, known.__contains__):
        part = list(run)
        yield from [f"[{len(part)} lines as before]"] if same and len(part) > 1 else part


def _template_items(lines: list[str], template: mining.Template, shown: set[str]) -> Iterator[_Item]:
    """The template's first line with a note on the rest, and those of its lines that stand out."""
    indexes, severity = template
    if len(indexes) < _MIN_TEMPLATE_LINES:
        yield from (_Item(at, clip_line(lines[at], mining.MAX_LINE_CHARS), 1, severity) for at in indexes)
        return
    stamp = entries.stamp_columns(lines[indexes[0]])
    columns = _tally(lines, indexes, stamp)
    varying = {at: counts for at, counts in enumerate(columns or ()) if len(counts) > 1}
    parts = []
    if columns is None:
        parts = mining.split(indexes, lambda at: len(entries.words(lines[at])))
    elif varying and max(map(len, varying.values())) <= _WHOLE_MESSAGES[severity]:
        parts = mining.split(indexes, lambda at: entries.message(lines[at], stamp))
    if columns is None or 1 < len(parts) <= _WHOLE_MESSAGES[severity]:
        for part in parts:
            yield from _template_items(lines, mining.Template(part, severity), shown)
        return
    whole = _unusual_lines(lines, indexes, varying)
    for at in whole:
        yield _Item(at, lines[at], 1, max(severity, Severity.WARNING))
        words = entries.words(lines[at])
        for column, counts in varying.items():
            counts[words[column]] -= 1
    if rest := [at for at in indexes if at not in whole]:
        first = lines[rest[0]]
        differences = _differences(entries.words(first), varying, severity, shown)
        note = f"[×{len(rest)}{_last_time(first, lines[rest[-1]], stamp)}{differences}]"
        yield _Item(rest[0], f"{clip_line(first, mining.MAX_LINE_CHARS)}\n{note}", len(rest), severity)


def _differences(words: list[str], varying: dict[int, Counter[str]], severity: Severity, shown: set[str]) -> str:
    """The values of each variable, after the word before it unless it has a key of its own."""
    parts = []
    for column, counts in varying.items():
        if len(left := +counts) > 1:
            described = values.describe(left, severity, shown)
            label = re.search(r"(?<![^ ])\W?(?!UTC|GMT)([A-Za-z_]{1,20}:?)(?: [:=])?$", " ".join(words[:column][-2:]))
            keyed = column - 1 in varying or re.match(r"[\w.-]+[=:]", described)
            parts.append(f"{label[1]} {described}" if label and not keyed else described)
    return f": {'; '.join(parts)}" if parts else ""


def _tally(lines: list[str], indexes: list[int], stamp: range) -> list[Counter[str]] | None:
    """How often each word stands in each column but the time's, or None if the lines are not equally long."""
    columns: list[Counter[str]] = [Counter() for _ in entries.words(lines[indexes[0]])]
    for start in range(0, len(indexes), _CHUNK_LINES):
        rows = [entries.words(lines[at]) for at in indexes[start : start + _CHUNK_LINES]]
        if set(map(len, rows)) != {len(columns)}:
            return None
        for at, column in enumerate(zip(*rows, strict=True)):
            if at not in stamp:
                # Most columns are fixed words, and comparing is far quicker than hashing.
                columns[at].update({column[0]: len(column)} if column.count(column[0]) == len(column) else column)
    return columns


def _unusual_lines(lines: list[str], indexes: list[int], varying: dict[int, Counter[str]]) -> set[int]:
    found: set[int] = set()
    for column, counts in varying.items():
        for value in values.unusual(counts):
            holding = (at for at in indexes if value in lines[at] and entries.words(lines[at])[column] == value)
            found.update(islice(holding, 2))
    return found


def _last_time(first_line: str, last_line: str, stamp: range) -> str:
    """When the last line was written, without its date if that is the first line's."""
    first, last = (" ".join(entries.words(line)[stamp.start : stamp.stop]) for line in (first_line, last_line))
    if first == last:
        return ""
    same_day = re.match(r"(.*\D|)\d\d?:\d\d:\d\d.*\n\1(\d\d?:\d\d:\d\d)", f"{first}\n{last}")
    return f", last {same_day[2] if same_day else last.strip('[]:')}"


def _within(items: list[_Item], limit: int) -> Iterator[str]:
    """The items' texts. If they overflow, the gravest stay, then those that stand for most, then the outermost."""
    kept = set(range(len(items)))
    if sum(len(item.text) + 1 for item in items) > limit:
        ranked = sorted(kept, key=lambda n: (-items[n].severity, -items[n].lines, min(n, len(items) - n)))
        kept = set()
        for n in ranked:
            cost = len(items[n].text) + 1 + (0 if n - 1 in kept or n + 1 in kept else 24)
            if cost <= limit:
                limit -= cost
                kept.add(n)
    for is_kept, run in groupby(range(len(items)), kept.__contains__):
        part = [items[n] for n in run]
        yield from (item.text for item in part) if is_kept else [omitted(sum(item.lines for item in part), "line")]
