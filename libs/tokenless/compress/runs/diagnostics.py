"""Compiler and linter messages, each said once with every place that it was reported at."""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import groupby
from typing import NamedTuple

from tokenless.compress import signals
from tokenless.compress.runs import shapes

NOTE = r"\ \ \[same\ .*\]$"

_CONTEXT = r"In\ file\ included\ from\ | \ ++(?:inlined\ )?from\ .*[,:]$ | [^\s:]+\.\w++:\ .*[:：]$"
_REMARK = r"[:\ -]*+(?:note|附注|備考|Anmerkung|nota|замечание)\ ?[:：]"
_SOURCE = r"\ *+\d++\ *+[|│+~-] | \d++\ | [\s|│.]*+$"
_CARET = r"\s*+[~^][~^\ ]*+$"
_EXCERPTS_PER_ERROR = 3
_EXCERPTS_OF_ERRORS = 30
_PLACES_SPELLED_OUT = 4


class _Diagnostic(NamedTuple):
    path: str
    position: str
    message: str
    head: list[str]
    """The lines that give the message and the place."""
    body: list[str]
    """The source excerpt, explanations and notes."""
    context: list[str]
    """The lines before it that name its function and how its file was included."""


def group_diagnostics(lines: list[str]) -> list[str]:
    """`lines` with repeats of a message reduced to their places, and excerpts kept only where they add something."""
    items = list(_parse(lines))
    diagnostics = [item for item in items if isinstance(item, _Diagnostic)]
    if len(diagnostics) <= _EXCERPTS_PER_ERROR:
        return lines
    shown = _choose(diagnostics)
    grouped: list[str] = []
    context: list[str] = []
    left_out = after_last = number = 0
    for item in items:
        if isinstance(item, str):
            grouped.append(item)
            continue
        if item.context:
            left_out, context = left_out + len(context), item.context
        with_body, repeats = shown.get(number, (False, []))
        if number in shown:
            grouped += [*context, *item.head, *(item.body if with_body else _remarks(item)), *_same(repeats)]
            context = []
        if not with_body:
            left_out += sum(map(bool, item.body)) - (len(_remarks(item)) if number in shown else 0)
        after_last, number = len(grouped), number + 1
    if left_out := left_out + len(context):
        grouped.insert(after_last, f"[{left_out} excerpt and context lines omitted from the messages above]")
    return grouped


def group_adjacent(lines: list[str]) -> list[str]:
    """Group only within unbroken lists of one-line diagnostics, where nothing but their order is lost."""
    grouped: list[str] = []
    for bare, items in groupby(_parse(lines), _is_bare):
        messages: dict[str, list[_Diagnostic]] = {}
        for item in items:
            if isinstance(item, str):
                grouped.append(item)
            elif bare:
                messages.setdefault(item.message, []).append(item)
            else:
                grouped += item.context + item.head + item.body
        for first, *repeats in messages.values():
            grouped += first.head + [f"  [same at {_listed([(d.path, d.position) for d in repeats])}]"] * bool(repeats)
    return grouped


def group_under_files(lines: list[str]) -> list[str]:
    """Where diagnostics are listed under their file, put all the positions of a message before it."""
    under_file = shapes.matcher(shapes.UNDER_FILE).match
    grouped: list[str] = []
    for listed, run in groupby(lines, lambda line: bool(under_file(line))):
        if not listed:
            grouped += run
            continue
        positions: dict[str, list[str]] = {}
        for match in filter(None, map(under_file, run)):
            positions.setdefault(re.sub("   +", "  ", match["message"]), []).append(match["position"])
        grouped += [f" {' '.join(places)} {message}" for message, places in positions.items()]
    return grouped


def _is_bare(item: _Diagnostic | str) -> bool:
    return not (isinstance(item, str) or item.body or item.context or len(item.head) > 1)


def _parse(lines: list[str]) -> Iterator[_Diagnostic | str]:
    one_line, arrow, context = (shapes.matcher(s).match for s in (shapes.DIAGNOSTIC, shapes.ARROW, _CONTEXT))
    done = index = 0
    while index < len(lines):
        line = lines[index]
        if match := one_line(line):
            start, message, end = index, f"{match['lead'] or ''}{match['message']}", _end_of_notes(lines, index + 1)
        elif index > done and (match := arrow(line)) and lines[index - 1][:1].strip():
            start, message, end = index - 1, lines[index - 1], _end_of_paragraph(lines, index + 1)
        else:
            index += 1
            continue
        opening = start
        while opening > done and context(lines[opening - 1]):
            opening -= 1
        yield from lines[done:opening]
        head, body = lines[start : index + 1], lines[index + 1 : end]
        yield _Diagnostic(match["path"], match["position"], message, head, body, lines[opening:start])
        done = index = end
    yield from lines[done:]


def _end_of_notes(lines: list[str], at: int) -> int:
    """Where the excerpt, the indented explanation and the notes that start at `at` end."""
    caret, source = shapes.matcher(_CARET).match, shapes.matcher(r"\ *+\d*+\ \|").match
    while at < len(lines):
        ahead = lines[at : at + 3]
        carets = next((offset for offset, line in enumerate(ahead) if caret(line)), None)
        if source(ahead[0]) or _is_remark(ahead[0]) or (ahead[0][:2] == "  " and _explains(lines, at)):
            at += 1
        elif carets is not None and (carets < 2 or not ahead[0]):
            at += carets + 1 + (not ahead[0] and lines[at + 3 : at + 4] == [""])
        else:
            break
    return at


def _explains(lines: list[str], at: int) -> bool:
    return not shapes.matcher(_CONTEXT, shapes.PROGRESS).match(lines[at])


def _end_of_paragraph(lines: list[str], at: int) -> int:
    part = shapes.matcher(r"[\ \d.]|(?:help|note|info):").match
    while at < len(lines) and part(lines[at]) and _explains(lines, at):
        at += 1
    return at + (at < len(lines) - 1 and not lines[at])


def _is_remark(line: str) -> bool:
    match = shapes.matcher(shapes.DIAGNOSTIC).match(line)
    return bool(match and shapes.matcher(_REMARK).match(match["message"]))


def _remarks(diagnostic: _Diagnostic) -> list[str]:
    """What the body says in words, as against the source that it quotes."""
    if len(diagnostic.head) > 1:
        return []
    body = diagnostic.body
    caret, quoted = shapes.matcher(_CARET).match, shapes.matcher(r"\ *+\d*+\ \||\s*+$", _CARET).match
    return [line for line, below in zip(body, [*body[1:], ""], strict=False) if not quoted(line) and not caret(below)]


def _labels(diagnostic: _Diagnostic) -> list[str]:
    """The words beside an excerpt's carets, which for an error often hold the cause."""
    source = shapes.matcher(_SOURCE).match
    return [line.strip(" |│^~-") for line in diagnostic.body if not source(line) and line.lstrip()[:1] in "|│="]


def _choose(diagnostics: list[_Diagnostic]) -> dict[int, tuple[bool, list[_Diagnostic]]]:
    """For each diagnostic to show, by number: whether with its body, and the repeats to list under it."""
    shown: dict[int, tuple[bool, list[_Diagnostic]]] = {}
    latest: dict[tuple[str, ...], int] = {}
    excerpts: Counter[tuple[str, ...]] = Counter()
    is_error = {message: _is_error(message) for message in {diagnostic.message for diagnostic in diagnostics}}
    templates: set[str] = set()
    errors = 0
    for number, diagnostic in enumerate(diagnostics):
        error = is_error[diagnostic.message]
        key = (diagnostic.message, *_remarks(diagnostic), *(_labels(diagnostic) if error else ()))
        if error and diagnostic.body and errors < _EXCERPTS_OF_ERRORS and excerpts[key] < _EXCERPTS_PER_ERROR:
            with_body, errors = True, errors + 1
            excerpts[key] += 1
        elif key in latest:
            shown[latest[key]][1].append(diagnostic)
            continue
        else:
            template = re.sub(r"[`'‘\"][^`'‘’\"]*+[`'’\"]|\d++", "", diagnostic.message)
            with_body = template not in templates or (error and any(_labels(diagnostic)))
            templates.add(template)
        shown[number], latest[key] = (with_body, []), number
    return shown


def _is_error(message: str) -> bool:
    """Going by the label alone, since a warning's own words may well include "error"."""
    label = re.match(r"\W*+(\w++(?: \w++)?)(?:\[\w++\])? ?[:：\]]", message)
    return bool(label and (label[1] == "e" or signals.is_failure(label[1])))


def _same(repeats: list[_Diagnostic]) -> list[str]:
    places = list(dict.fromkeys((diagnostic.path, diagnostic.position) for diagnostic in repeats))
    times = f"{len(repeats)} more times, " if len(repeats) > min(len(places), _PLACES_SPELLED_OUT) else ""
    return [f"  [same {times}at {_listed(places)}]"] if repeats else []


def _listed(places: list[tuple[str, str]]) -> str:
    if len(places) <= _PLACES_SPELLED_OUT:
        return "; ".join(path + position for path, position in places)
    by_path: dict[str, list[str]] = {}
    for path, position in places:
        by_path.setdefault(path, []).append(position.removeprefix(":") if path in by_path else path + position)
    return "; ".join(" ".join(positions) for positions in by_path.values())
