"""Recursive listings, as from `ls -R`: a line for each folder, which is named once and not by its whole path."""

import re
from typing import NamedTuple

from tokenless.compress.view import AppliedOperation, ContentType, Draft, Output

CONTENT_TYPE = ContentType.PLAIN_TEXT
DATA_FILE = False

LEGEND = "[folder/: its other entries. An indented folder is inside the less indented one above]"

_SAMPLE_CHARS = 6_000
_MIN_FOLDERS = 5
_HEADING = re.compile(r"\n\n[^\s:]*/[^\s:]++:\n(?:\S++\n|\n)")
_BLOCK = re.compile(r"([^\s:]*[^\s:/]):((?:\n[^\s/]++)*+)")


class _Folder(NamedTuple):
    path: str
    label: str
    depth: int
    names: dict[str, None]


def recognises(output: Output) -> bool:
    """Whether several paths each head a block of bare names."""
    return len(_HEADING.findall(output.text, 0, _SAMPLE_CHARS)) >= _MIN_FOLDERS


def draft(output: Output) -> Draft | None:
    """The tree. A block with anything but bare names in it stays as it is, between empty lines."""
    if "/:" in output.text:
        return None
    parts: list[_Folder | str] = []
    open_folders: list[_Folder] = []
    for block in output.text.rstrip("\n").split("\n\n"):
        if not (match := _BLOCK.fullmatch(block)):
            parts.append(f"\n{block}\n")
            open_folders.clear()
            continue
        parent, _, name = match[1].rpartition("/")
        while open_folders and open_folders[-1].path != parent:
            open_folders.pop()
        if open_folders:
            open_folders[-1].names.pop(name, None)
        label = name if open_folders else match[1]
        open_folders.append(_Folder(match[1], label, len(open_folders), dict.fromkeys(match[2].split())))
        parts.append(open_folders[-1])
    text = "\n".join([LEGEND, *(part if isinstance(part, str) else _line(part) for part in parts)])
    if output.may_omit and len(text) > output.max_view_chars:
        return None  # the listing kind knows how to end one that overflows
    return Draft(text, (AppliedOperation.SEARCH_PATH_SHARING,), lossless=True)


def _line(folder: _Folder) -> str:
    return " ".join([f"{' ' * folder.depth}{folder.label}/:", *folder.names])
