"""The context format of `diff -c`, which prints each unchanged line twice, rewritten as a unified diff."""

import re
from collections.abc import Iterator

_HEADER = r"(?m)^\*\*\* (.*)\n--- (.*)\n(?=\*{15})"
_HUNK = (
    r"(?m)^\*{15}(.*)\n\*\*\* (\d{1,9})(?:,\d+)? \*{4}\n((?:[ !-] .*\n)*+)"
    r"--- (\d{1,9})(?:,\d+)? -{4}\n((?:[ !+] .*\n)*+)(?!\\)"
)


def as_unified(text: str) -> str:
    """`text` as a unified diff; or as it is, if any of its hunks cannot be read."""
    unified, count = re.subn(_HUNK, _hunk, re.sub(_HEADER, r"--- \1\n+++ \2\n", text))
    return unified if count == text.count("\n" + "*" * 15) else text


def _hunk(match: re.Match[str]) -> str:
    lines = list(_merged(match[3].split("\n")[:-1], match[5].split("\n")[:-1]))
    old, new = (sum(line[0] != other for line in lines) for other in "+-")
    return "\n".join([f"@@ -{match[2]},{old} +{match[4]},{new} @@{match[1]}", *lines, ""])


def _merged(old: list[str], new: list[str]) -> Iterator[str]:
    """Both sides in one list. A side with no change of its own is not printed."""
    removed, added = _changes(old, "-"), _changes(new, "+")
    unchanged = [line[1:] for line in old or new if line[0] == " "]
    for at in range(len(unchanged) + 1):
        yield from [*removed.get(at, ()), *added.get(at, ()), *unchanged[at : at + 1]]


def _changes(side: list[str], mark: str) -> dict[int, list[str]]:
    """The changed lines, by the number of unchanged ones before them."""
    changes: dict[int, list[str]] = {}
    unchanged = 0
    for line in side:
        if line[0] == " ":
            unchanged += 1
        else:
            changes.setdefault(unchanged, []).append(mark + line[2:])
    return changes
