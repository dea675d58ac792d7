"""Compiler and linter messages, each said once with every place that it was reported at."""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import groupby
from typing import NamedTuple

from tokenless.compress import signals
from tokenless.compress.runs import shapes

_INSTANTIATION = r"[^\s:]++:\d++:\d++:\ \ \ "
_CONTEXT = rf"""
    In\ file\ included\ from\  | \ ++(?:inlined\ )?from\ .*[,:]$
  | [^\s:]+\.\w++:\ (?!error|fatal).*[:：]$ | {_INSTANTIATION}
"""
_REMARK = r"[:\ -]*+(?:note|附注|備考|Anmerkung|nota|замечание)\ ?[:：]"
_GUTTER = r"\ *+(?:>\ ++)?(?:\d++\ *+){0,2}[|│]"
_SOURCE = r"\ *+\d++\ *+[|│+~-] | \d++\ | [\s|│.]*+$"
_CARET = r"\s*+[~^][~^\ ]*+$"
_FEW = 3
_EXCERPTS_PER_ERROR = 2
_EXCERPTS_OF_ERRORS = 30
_PLACES_SPELLED_OUT = 4
_SYSTEM_LINES_KEPT = 4
_LONG_OUTPUT = 40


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
    movable: bool
    """False if the next line may be more of it, which would seem to belong to another once this one was gone."""


def group_diagnostics(lines: list[str]) -> list[str]:
    """`lines` with repeats of a message reduced to their places, and excerpts kept only where they add something."""
    items = list(_parse(lines))
    diagnostics = [item for item in items if isinstance(item, _Diagnostic)]
    if len(diagnostics) <= _FEW and len(lines) < _LONG_OUTPUT:  # worth reading whole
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
        left_out += sum(map(bool, item.body))
        if number in shown:
            with_body, repeats = shown[number]
            before, body = _without_system(context), _without_system(item.body if with_body else _remarks(item))
            gap = [body.pop()] if body[-1:] == [""] else []
            grouped += [*before, *item.head, *body, *_same(repeats), *gap]
            left_out, context = left_out + len(context) - len(before) - sum(map(bool, body)), []
        after_last, number = len(grouped), number + 1
    if left_out := left_out + len(context):
        grouped.insert(after_last, f"[{left_out} lines of excerpts and context omitted above]")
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
            grouped += [*first.head, f"  [same at {_listed(repeats)}]"] if repeats else first.head
    return grouped


def group_under_files(lines: list[str]) -> list[str]:
    """Where diagnostics are listed under their file, put all the positions of a message before it."""
    under_file = shapes.matcher(shapes.UNDER_FILE).match
    if not any(map(under_file, lines)):
        return lines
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
    return not isinstance(item, str) and item.movable and not (item.body or item.context or item.head[1:])


def _parse(lines: list[str]) -> Iterator[_Diagnostic | str]:
    one_line, arrow, context = (shapes.matcher(s).match for s in (shapes.DIAGNOSTIC, shapes.ARROW, _CONTEXT))
    unrelated = shapes.matcher(shapes.DIAGNOSTIC, _CONTEXT, shapes.PROGRESS, shapes.COMMAND, r"$|Found\ \d").match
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
        movable = bool(body) or end == len(lines) or bool(unrelated(lines[end]))
        yield _Diagnostic(match["path"], match["position"], message, head, body, lines[opening:start], movable)
        done = index = end
    yield from lines[done:]


def _end_of_notes(lines: list[str], at: int) -> int:
    """Where the excerpt, the indented explanation and the notes that start at `at` end."""
    caret, source = shapes.matcher(_CARET).match, shapes.matcher(_GUTTER).match
    indented = shapes.matcher(r"(?:\[[A-Z]++\]\ )?(?:\ \ |\t)").match
    # Some tools set each diagnostic out as paragraphs, between blank lines.
    if lines[at : at + 1] == [""] and shapes.count(lines[at + 1 : at + 2], r"\ \ \S\ \w"):
        return _end_of_paragraph(lines, at + 1)
    while at < len(lines):
        ahead = lines[at : at + 3]
        carets = next((offset for offset, line in enumerate(ahead) if caret(line)), None)
        if source(ahead[0]) or _is_remark(ahead[0]) or (indented(ahead[0]) and _explains(lines, at)):
            at += 1
        elif carets is not None and (carets < 2 or not ahead[0]) and not shapes.count(ahead[:2], shapes.DIAGNOSTIC):
            at += carets + 1 + (not ahead[0] and lines[at + 3 : at + 4] == [""])
        else:
            break
    return at


def _explains(lines: list[str], at: int) -> bool:
    return not shapes.matcher(_CONTEXT, shapes.PROGRESS).match(lines[at])


def _end_of_paragraph(lines: list[str], at: int) -> int:
    part = shapes.matcher(r"\ | \d++\ [|│+~-] | \.\.\. | (?:help|note|info):").match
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
    caret, quoted = shapes.matcher(_CARET).match, shapes.matcher(_GUTTER, _CARET, r"[\s.]*+$").match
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
        remarks = _remarks(diagnostic) if diagnostic.body else []
        origin = filter(shapes.matcher(_INSTANTIATION).match, diagnostic.context[-1:])
        key = (diagnostic.message, *remarks, *origin, *(_labels(diagnostic) if error else ()))
        has_excerpt = len(diagnostic.body) > len(remarks)
        if error and has_excerpt and errors < _EXCERPTS_OF_ERRORS and excerpts[key] < _EXCERPTS_PER_ERROR:
            with_body, errors = True, errors + 1
            excerpts[key] += 1
        elif key in latest and diagnostic.movable:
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


def _without_system(lines: list[str]) -> list[str]:
    """A long C++ explanation, less all but the first of its steps through system headers."""
    kept: list[str] = []
    in_system, system_lines = False, 0
    for line in lines:
        in_system = line.startswith("/usr/") or (in_system and line.startswith(" "))
        system_lines += in_system
        if not in_system or system_lines <= _SYSTEM_LINES_KEPT:
            kept.append(line)
    return kept


def _same(repeats: list[_Diagnostic]) -> list[str]:
    distinct = list({(diagnostic.path, diagnostic.position): diagnostic for diagnostic in repeats}.values())
    times = f"{len(repeats)} more times, " if len(repeats) > min(len(distinct), _PLACES_SPELLED_OUT) else ""
    return [f"  [same {times}at {_listed(distinct)}]"] if repeats else []


def _listed(diagnostics: list[_Diagnostic]) -> str:
    """The places, each file's name said once. Those of a few errors are written in full, ready to be opened."""
    if len(diagnostics) <= _PLACES_SPELLED_OUT and _is_error(diagnostics[0].message):
        return "; ".join(diagnostic.path + diagnostic.position for diagnostic in diagnostics)
    by_path: dict[str, list[str]] = {}
    for diagnostic in diagnostics:
        by_path.setdefault(diagnostic.path, []).append(diagnostic.position)
    return "; ".join(path + " ".join(positions).replace(" :", " ") for path, positions in by_path.items())
