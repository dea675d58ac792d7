"""Lines that come again, straight away or later on, said once. Nothing is lost."""

from collections.abc import Iterator, Sequence
from itertools import pairwise

NOTE_CHARS = 48
"""About what a note costs, in characters of ordinary text."""

_LONGEST_CYCLE = 60
_MIN_SAVED_CHARS = 140
_MIN_FIRST_LINE_CHARS = 12
"""A reader has to find a block by its first line."""


def cycles(items: Sequence[str]) -> Iterator[tuple[int, int, int]]:
    """`items` in slices: the start, the end, and how many more times the slice follows itself (none, or 2 and up)."""
    last_seen: dict[str, int] = {}
    done = index = 0
    while index < len(items):
        start = last_seen.get(items[index], -1)
        last_seen[items[index]] = index
        period, repeats = index - start, 0
        if start >= done and period <= _LONGEST_CYCLE:
            cycle = items[start:index]
            while items[index + repeats * period : index + (repeats + 1) * period] == cycle:
                repeats += 1
        if repeats < 2:
            index += 1
            continue
        if start > done:
            yield done, start, 0
        yield start, index, repeats
        done = index = index + repeats * period
    if done < len(items):
        yield done, len(items), 0


def fold_repeats(lines: list[str]) -> list[str]:
    """Count each line, or group of lines, that follows itself again and again."""
    folded: list[str] = []
    for start, end, repeats in cycles(lines):
        group = lines[start:end]
        saved = repeats and repeats * (sum(map(len, group)) + len(group))
        if saved > (NOTE_CHARS if len(group) == 1 else _MIN_SAVED_CHARS):
            subject = "" if len(group) == 1 else f"previous {len(group)} lines "
            folded += [*group, f"[{subject}repeated {repeats} more times]"]
        else:
            folded += group * (repeats + 1)
    return folded


def fold_blocks(lines: list[str]) -> list[str]:
    """Cut each block that was seen before to its first line. The block referred to is always there in full."""
    folded: list[str] = []
    first_use: dict[str, int] = {}
    index = 0
    while index < len(lines):
        line = lines[index]
        earlier = first_use.setdefault(anchor(line), len(folded)) + 1
        folded.append(line)
        index = end = index + 1
        if earlier == len(folded) or len(line.strip()) < _MIN_FIRST_LINE_CHARS:
            continue
        while end < len(lines) and earlier < len(folded) - 1 and folded[earlier] == lines[end]:
            if _ends_block(lines[end - 1], lines[end]):
                break
            earlier, end = earlier + 1, end + 1
        if end - index > 1 and sum(map(len, lines[index:end])) > _MIN_SAVED_CHARS:
            folded.append(f"[continues for {end - index} lines as the first time]")
            index = end
    return folded


def anchor(line: str) -> str:
    """What a reader knows a block's first line by. Later folds may change its padding."""
    return " ".join(line.split())


def anchors(lines: list[str]) -> set[str]:
    """The `anchor` of each block that `lines` refer back to."""
    return {anchor(line) for line, note in pairwise(lines) if note.startswith("[continues for ")}


def _ends_block(previous: str, line: str) -> bool:
    """A new paragraph needs its heading, and a note stands for more lines than one."""
    return (not previous and line[:1] not in " \t") or (line.endswith("]") and line.lstrip().startswith("["))
