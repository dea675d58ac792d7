"""Folds for any lines that lose nothing and keep their order: repeats are counted, shared starts are said once."""

import re
from collections.abc import Iterator
from itertools import groupby

from tokenless.compress import repeats, signals

NOTE = r"\ *+\[(?:repeated\ |previous\ \d|continues\ for\ |\d++\ lines\ starting)"
"""How the notes of these folds, and of `repeats`, begin."""

_MIN_START, _MAX_START = 10, 200
_MIN_RUN = 4


def fold_lines(lines: list[str]) -> list[str]:
    """`lines` with both folds applied wherever they pay. Lines that look like our notes switch folding off.

    A line that reports a failure or a warning is never split, so that it can be read and searched for whole.
    """
    note = re.compile(NOTE)
    if any(note.match(line) for line in lines if line.startswith("[")):
        return lines
    return list(share_starts(repeats.fold_repeats(lines)))


def shared_start(first: str, second: str) -> str:
    """The longest start of both lines that ends where a word, a folder or a `::` scope does."""
    if first[:_MIN_START] != second[:_MIN_START]:
        return ""
    match = re.match(r"(.*(?:[ \t/]|::)).*+\n\1", f"{first[:_MAX_START]}\n{second[:_MAX_START]}")
    return match[1] if match else ""


def share_starts(lines: list[str]) -> Iterator[str]:
    """`lines` with the start of each long run of like ones said once."""
    at = 0
    while at < len(lines):
        start, end = _best_run(lines, at)
        if not _pays(start, end - at):
            yield lines[at]
            at += 1
            continue
        yield from _fold_run(start, lines[at:end])
        at = end


def _fold_run(start: str, run: list[str]) -> Iterator[str]:
    text = "\n".join(run)
    whole = {*signals.reporting_lines(text), *signals.reporting_lines(text, signals.Severity.WARNING)}
    for is_whole, indexes in groupby(range(len(run)), whole.__contains__):
        part = [run[at] for at in indexes]
        if is_whole or not _pays(start, len(part)):
            yield from part
        else:
            yield f'[{len(part)} lines starting "{start}"]'
            yield from (" " + line[len(start) :] for line in part)


def _best_run(lines: list[str], at: int) -> tuple[str, int]:
    """The start shared from line `at` on, and where its run ends. The start shortens only while that saves more."""
    start, end = lines[at], at + 1
    while end < len(lines):
        if end == at + 1 or not lines[end].startswith(start):
            shorter = shared_start(start, lines[end])
            if len(shorter.strip()) < _MIN_START or len(shorter) * (end - at + 1) < len(start) * (end - at - 1):
                break
            start = shorter
        end += 1
    return start, end


def _pays(start: str, count: int) -> bool:
    return count >= _MIN_RUN and (count - 1) * len(start.strip()) > 2 * repeats.NOTE_CHARS
