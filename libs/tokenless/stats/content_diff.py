"""The line diff of a text and its view."""

from collections.abc import Callable, Iterator
from difflib import SequenceMatcher
from typing import Any, NamedTuple

from tokenless.compress import jsontext

MAX_BYTES = 2**20

_MAX_LINES = 500
_MAX_DEPTH = 64  # indenting deeper JSON would multiply its size
_WINDOW = 1000  # difflib is quadratic, so it sees this many lines at a time


class _Line(NamedTuple):
    kind: str
    old: int
    new: int
    text: str


def omitted(reason: str) -> dict[str, Any]:
    """The answer when there is no diff to give."""
    return {"available": False, "normalization": "none", "truncated": False, "omitted_reason": reason, "hunks": []}


def compare(texts: list[str], context: int, mask: Callable[[list[str]], list[str]]) -> dict[str, Any]:
    """The hunks between two texts. If both are JSON they are first indented, with their keys sorted."""
    try:
        texts, normalization = [_indent(jsontext.loads(text), 0) for text in texts], "json"
    except (ValueError, RecursionError):
        normalization = "none"
    old, new = (text.removesuffix("\n").split("\n") if text else [] for text in mask(texts))
    lines = _align(old, new)
    shown = _near_changes(lines, context)
    hunks: list[list[_Line]] = []
    for place, index in enumerate(shown[:_MAX_LINES]):
        if not place or shown[place - 1] != index - 1:
            hunks.append([])
        hunks[-1].append(lines[index])
    return {
        "available": True,
        "normalization": normalization,
        "truncated": len(shown) > _MAX_LINES,
        "hunks": list(map(_hunk, hunks)),
    }


def _indent(value: Any, depth: int) -> str:
    if not value or not isinstance(value, dict | list):
        return jsontext.dumps(value)
    if depth == _MAX_DEPTH:
        raise RecursionError
    if isinstance(value, dict):
        brackets, items = "{}", [f"{jsontext.dumps(key)}: {_indent(value[key], depth + 1)}" for key in sorted(value)]
    else:
        brackets, items = "[]", [_indent(item, depth + 1) for item in value]
    margin = "\n" + "  " * depth
    return f"{brackets[0]}{margin}  " + f",{margin}  ".join(items) + margin + brackets[1]


def _align(old: list[str], new: list[str]) -> list[_Line]:
    """Every line in order, up to the point where there are more changes than can be shown."""
    lines: list[_Line] = []
    i = j = changes = 0
    while (i < len(old) or j < len(new)) and changes <= _MAX_LINES:
        for same, old_count, new_count in _next_runs(old, new, i, j):
            if same:
                lines += (_Line("context", i + n + 1, j + n + 1, old[i + n]) for n in range(old_count))
            else:
                lines += (_Line("delete", i + n + 1, j + 1, old[i + n]) for n in range(old_count))
                lines += (_Line("insert", i + old_count + 1, j + n + 1, new[j + n]) for n in range(new_count))
                changes += old_count + new_count
            i, j = i + old_count, j + new_count
    return lines


def _next_runs(old: list[str], new: list[str], i: int, j: int) -> Iterator[tuple[bool, int, int]]:
    if old[i : i + 1] == new[j : j + 1]:
        yield True, 1, 1
        return
    runs = SequenceMatcher(None, old[i : i + _WINDOW], new[j : j + _WINDOW]).get_opcodes()
    if len(runs) > 1 and runs[-1][0] != "equal" and (i + _WINDOW < len(old) or j + _WINDOW < len(new)):
        runs.pop()  # what it lacks may lie just past the window
    yield from ((tag == "equal", i2 - i1, j2 - j1) for tag, i1, i2, j1, j2 in runs)


def _near_changes(lines: list[_Line], context: int) -> list[int]:
    shown: list[int] = []
    for index, line in enumerate(lines):
        if line.kind != "context":
            shown += range(max(index - context, shown[-1] + 1 if shown else 0), min(index + context + 1, len(lines)))
    return shown


def _hunk(lines: list[_Line]) -> dict[str, Any]:
    return {
        "old_start": lines[0].old,
        "old_len": sum(line.kind != "insert" for line in lines),
        "new_start": lines[0].new,
        "new_len": sum(line.kind != "delete" for line in lines),
        "lines": [
            {
                "kind": kind,
                **({} if kind == "insert" else {"old_line": old}),
                **({} if kind == "delete" else {"new_line": new}),
                "text": text,
            }
            for kind, old, new, text in lines
        ],
    }
