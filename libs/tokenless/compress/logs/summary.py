"""A log as its templates, each said once, with failures and rare lines whole and in order."""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import groupby, islice
from typing import NamedTuple

from tokenless.compress import signals
from tokenless.compress.clip import clip, clip_line
from tokenless.compress.fold import fold_within
from tokenless.compress.frames import fold_frames
from tokenless.compress.logs import entries, mining, values
from tokenless.compress.signals import Severity
from tokenless.compress.view import VIEW_LINE, omitted

_LEGEND = "×N: the log has N lines like the one above, the rest omitted"
_LEGEND_OF_VALUES = "; {} sums up where they differ"
_MIN_TEMPLATE_LINES = 3
_LAST_LINES = 2
_WHOLE_MESSAGES = {Severity.ROUTINE: 1, Severity.WARNING: 4, Severity.FAILURE: 10}
"""A template with no more distinct messages than this shows each of them."""
_MAX_TRACE_VARIANTS = 8
_NAME_CHARS = 40
_MAX_RECORDS, _MAX_RECORD_FIELDS = 300, 3
_ROWS_PER_NAME = 1.25
"""With more, the other values tell of events and not of the thing named."""
_CHUNK_LINES = 1_000


class _Item(NamedTuple):
    """A piece of the view: where in the log it belongs, and how many of the log's lines it stands for."""

    at: int
    text: str
    lines: int
    severity: Severity


def summarise(lines: list[str], limit: int) -> str:
    """The view of a log's `lines`, within about `limit` characters."""
    groups = mining.alike(lines)
    items, bodies = _traces(lines, _multi_line_entries(lines, groups), limit // 3)
    for at in set(range(len(lines))[-_LAST_LINES:]) - bodies - {item.at for item in items}:
        items.append(_Item(at, clip_line(lines[at], mining.MAX_LINE_CHARS), 1, Severity.FAILURE))
    apart = {item.at for item in items} - bodies
    if bodies:
        groups = [kept for group in groups if (kept := [at for at in group if at not in bodies])]
    shown: set[str] = set()
    for template in sorted(mining.mine(lines, groups)):
        items += _template_items(lines, template, apart, shown)
    kept_texts = list(_within(sorted(items), limit))
    notes = re.findall(r"\n\[×.*", "\n".join(kept_texts))
    legend = _LEGEND + _LEGEND_OF_VALUES * any("{" in note for note in notes)
    return "\n".join([*([f"[{legend}]"] if notes else []), *kept_texts, ""])


def _multi_line_entries(lines: list[str], groups: list[list[int]]) -> list[range]:
    """The entries that go on in indented lines: stack traces, queries, dumps."""
    loose = sorted(at for group in groups if not entries.starts_entry(lines[group[0]]) for at in group)
    spans = []
    for _, pairs in groupby(enumerate(loose), lambda pair: pair[1] - pair[0]):
        run = [at for _, at in pairs]
        if any(lines[at].startswith((" ", "\t")) for at in run):
            spans.append(range(max(run[0] - 1, 0), run[-1] + 1))
    return spans


def _traces(lines: list[str], spans: list[range], limit: int) -> tuple[list[_Item], set[int]]:
    """Each kind of multi-line entry once in full, and what differs in its repeats; and the lines below their heads."""
    items = []
    texts = ["\t".join(lines[span.start + 1 : span.stop]) for span in spans]
    for group in mining.alike(texts) if spans else ():
        first, *repeats = (spans[at] for at in group)
        known = lines[first.start : first.stop]
        text = fold_within(fold_frames(known), limit, VIEW_LINE)
        items.append(_Item(first.start, text, len(first), Severity.FAILURE))
        name = _name(known)
        for span in repeats[:_MAX_TRACE_VARIANTS]:
            text = "\n".join([lines[span.start], *_differing(lines[span.start + 1 : span.stop], set(known), name)])
            items.append(_Item(span.start, clip(text, limit, VIEW_LINE), len(span), Severity.WARNING))
        if rest := repeats[_MAX_TRACE_VARIANTS:]:
            count = sum(map(len, rest)) - len(rest)
            note = f"{omitted(count, 'line')} of {len(rest)} more entries that go on like {name}"
            items.append(_Item(rest[0].start + 1, note, count, Severity.FAILURE))
    return items, {at for span in spans for at in span[1:]}


def _name(entry: list[str]) -> str:
    """How to refer back to a multi-line entry: by its last message, which in a stack trace is the cause."""
    said = next((line for line in reversed(entry) if line[:1].strip() and signals.is_failure(line)), entry[0])
    return f'the first with "{said[:_NAME_CHARS]}"'


def _differing(body: list[str], known: set[str], name: str) -> Iterator[str]:
    for same, run in groupby(body, known.__contains__):
        part = list(run)
        if same and len(part) > 1:
            yield f"[{len(part)} lines as in {name}]"
            name = "that one"
        else:
            yield from part


def _template_items(lines: list[str], template: mining.Template, apart: set[int], shown: set[str]) -> Iterator[_Item]:
    """The template's first line with a note on them all, and those that stand out. Lines `apart` are shown anyway."""
    indexes, severity = template
    rest = list(islice((at for at in indexes if at not in apart), _MIN_TEMPLATE_LINES))
    if len(rest) < _MIN_TEMPLATE_LINES:
        yield from (_Item(at, clip_line(lines[at], mining.MAX_LINE_CHARS), 1, severity) for at in rest)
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
            yield from _template_items(lines, mining.Template(part, severity), apart, shown)
        return
    unusual = _unusual_lines(lines, indexes, varying) - apart
    yield from (_Item(at, lines[at], 1, max(severity, Severity.WARNING)) for at in unusual)
    elsewhere = unusual | apart
    if hidden := [at for at in indexes if at not in elsewhere]:
        first = lines[hidden[0]]
        others = f" ({len(indexes) - len(hidden)} shown apart)" * (len(hidden) < len(indexes))
        differences = _records(lines, indexes, varying, shown) or _differences(first, varying, severity, shown)
        note = f"[×{len(indexes)}{others}{_last_time(first, lines[indexes[-1]], stamp)}{differences}]"
        yield _Item(hidden[0], f"{clip_line(first, mining.MAX_LINE_CHARS)}\n{note}", len(hidden), severity)


def _records(lines: list[str], indexes: list[int], varying: dict[int, Counter[str]], shown: set[str]) -> str:
    """Where each line says something of a named thing, as a package's version, those facts side by side."""
    if len(indexes) > _MAX_RECORDS or not 1 < len(varying) <= _MAX_RECORD_FIELDS:
        return ""
    names = next((counts for counts in varying.values() if values.are_names(counts)), None)
    if not names or any(values.are_ids(counts) for counts in varying.values()):
        return ""
    rows = dict.fromkeys(" ".join(map(entries.words(lines[at]).__getitem__, varying)) for at in indexes)
    if len(rows) > len(names) * _ROWS_PER_NAME:
        return ""
    new = [row for row in rows if row not in shown]
    shown.update(new)
    earlier = [f"+{len(rows) - len(new)} of those listed above"] * (len(new) < len(rows))
    return f": {{{'|'.join(new + earlier)}}}"


def _differences(line: str, varying: dict[int, Counter[str]], severity: Severity, shown: set[str]) -> str:
    """The values of each variable, after the word before it unless it has a key of its own."""
    parts, words = [], entries.words(line)
    for column, counts in varying.items():
        if len(counts) == 1:
            continue
        described = values.describe(counts, severity, shown)
        label = re.search(r"(?<![^ ])\W?(?!UTC|GMT)([A-Za-z_]{1,20}:?|\d{3})(?: [:=])?$", " ".join(words[:column][-2:]))
        keyed = column - 1 in varying or re.match(r"[\w.-]+[=:]", described)
        parts.append(f"{label[1]} {described}" if label and not keyed else described)
    return f": {'; '.join(parts)}" if parts else ""


def _tally(lines: list[str], indexes: list[int], stamp: range) -> list[Counter[str]] | None:
    """How often each word stands in each column but the time's, or None if the lines are not equally long."""
    columns: list[Counter[str]] = [Counter() for _ in entries.words(lines[indexes[0]])]
    for start in range(0, len(indexes), _CHUNK_LINES):
        chunk = entries.columns([lines[at] for at in indexes[start : start + _CHUNK_LINES]])
        if chunk is None or len(chunk) != len(columns):
            return None
        for at, column in enumerate(chunk):
            if at not in stamp:
                # Most columns are fixed words, and comparing is far quicker than hashing.
                columns[at].update({column[0]: len(column)} if column.count(column[0]) == len(column) else column)
    return columns


def _unusual_lines(lines: list[str], indexes: list[int], varying: dict[int, Counter[str]]) -> set[int]:
    """The lines that hold an unusual value. It is taken out of `varying`, so that a range shows what is usual."""
    found: set[int] = set()
    for column, counts in varying.items():
        for value in values.unusual(counts):
            holding = (at for at in indexes if value in lines[at] and entries.words(lines[at])[column] == value)
            taken = list(islice(holding, 2))
            found.update(taken)
            if counts[value] == len(taken) and len(counts) > 1:
                del counts[value]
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
