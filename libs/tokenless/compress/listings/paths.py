"""Lists of paths, as from find, `ls -R` and `git status`: neighbours in one folder share a line."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import groupby

from tokenless.compress.fold import share_folder

LEGEND = "[a/{x y} stands for the lines a/x and a/y]"

_MAX_NAMES_A_LINE = 40
_MIN_FOLDERS, _MAX_FOLDERS = 4, 40
_ENTRY = r"((?:\t[^\s:：][^:：/]{0,30}[:：] +|\t|[ MADRCU?!]{2} |[MADT]\t)?(?:[^{}\t]*[/\\](?=.))?)([^\s{}]+)"
_LISTS = r"\b(?:ls|find|fd|ls-files|locate|tar|dpkg)\b"


def matches(lines: list[str], command: str) -> bool:
    """Whether most lines are paths, perhaps after a git status."""
    entry = re.compile(_ENTRY)
    entries = [
        line for line in lines if entry.fullmatch(line) and not re.search(r"[=,;\"<>|()]|://|\S {2,}\S.* ", line)
    ]
    if sum(line.startswith("\t") for line in entries) >= 5 and any(re.match(r"  [(（].*git ", line) for line in lines):
        return True
    named = sum(bool(re.search(r"[/\\].|\w\.[A-Za-z]\w*$", line)) and line.count(" ") < 3 for line in entries)
    filled = sum(map(bool, lines))
    return len(entries) >= max(5, filled * 0.85) and (named >= filled * 0.6 or bool(re.search(_LISTS, command)))


def fold(lines: list[str], may_omit: bool) -> tuple[list[str], bool] | None:
    """The folded lines, which lose nothing."""
    if any(line.endswith("}") for line in lines):
        return None
    entry = re.compile(_ENTRY)
    found = ((line, None if line.endswith(":") else entry.fullmatch(line)) for line in lines)
    folded = braced((match[1], match[2]) if match else (line, "") for line, match in found)
    return [LEGEND, *share_folder(list(folded))], True


def by_folder(lines: list[str]) -> str:
    """The folders that hold most of `lines`, as deep down as a short list allows."""
    folders = Counter(line[: line.rfind("/") + 1] for line in lines)
    for depth in range(12, 0, -1):
        above: Counter[str] = Counter()
        for folder, count in folders.items():
            above["".join(f"{name}/" for name in folder.split("/", depth)[:-1])] += count
        if len(folders) <= _MAX_FOLDERS or len(above) < _MIN_FOLDERS:
            break
        folders = above
    return ", ".join(f"{count} under {folder[:100]}" for folder, count in folders.most_common(_MAX_FOLDERS) if folder)


def braced(entries: Iterable[tuple[str, str]]) -> Iterator[str]:
    """A line for each `(start, name)`, with runs of one start joined. An empty name joins nothing."""
    for (start, joins), run in groupby(entries, lambda entry: (entry[0], bool(entry[1]))):
        names = [name for _, name in run]
        if not joins or len(names) < (2 if start.strip() else 3):
            yield from (start + name for name in names)
            continue
        for at in range(0, len(names), _MAX_NAMES_A_LINE):
            yield f"{start}{{{' '.join(names[at : at + _MAX_NAMES_A_LINE])}}}"
