"""`ls -l`, `tar -tv` and their like: the usual mode, owner and date are said once."""

import re
from collections import Counter

from tokenless.compress.fold import fold_lines

_ROW = (
    r"([-dlbcps][-rwxsStT]{9}[.+@]?(?: +\d+)?) +(\S+/\S+|\S+ +\S+) +(\d+, +\d+|\d[\d.,]*[BKMGT]?) +"
    r"(\S+ +\S+ +(?:\d\d:\d\d|\d{4})|\d{4}-\d\d-\d\d \d\d:\d\d(?::[\d.]+ [-+]\d{4})?) (.+)"
)
_LIKE_A_FOLDED_ROW = r"\d\S* |\(|[-dlbcps][-rwxsStT]{9}\S? [\d(]"
_MIN_DOT_ROWS = 6


def matches(lines: list[str], command: str) -> bool:
    """Whether many lines are long-format entries."""
    row = re.compile(_ROW)
    return sum(bool(row.match(line)) for line in lines) >= max(4, len(lines) * 0.4)


def fold(lines: list[str], may_omit: bool) -> tuple[list[str], bool] | None:
    """The folded lines. They keep every field, but `ls -laR` may lose the `.` and `..` of its subfolders."""
    rows = list(map(re.compile(_ROW).match, lines))
    if any(re.match(_LIKE_A_FOLDED_ROW, line) for line, row in zip(lines, rows, strict=True) if not row):
        return None
    dots = [at for at, row in enumerate(rows) if row and row[5] in (".", "..", "./", "../")][2:]
    dropped = set(dots if may_omit and len(dots) >= _MIN_DOT_ROWS else ())
    fields = {
        at: [*map(_squeezed, row.groups()[:4]), row[5]] for at, row in enumerate(rows) if row and at not in dropped
    }
    if not fields:
        return None
    mode, owner, date = (Counter(row[at] for row in fields.values()).most_common(1)[0][0] for at in (0, 1, 3))
    folded = [f"[rows give size and name; unless they say otherwise: {mode} ({owner}) {date}]"]
    folded += [f"[{len(dropped)} rows for . and .. omitted]"] if dropped else []
    for at, line in enumerate(lines):
        if at not in dropped:
            folded.append(_short_row(fields[at], mode, owner, date) if at in fields else line)
    return fold_lines(folded), not dropped


def _squeezed(field: str) -> str:
    return " ".join(field.split())


def _short_row(fields: list[str], usual_mode: str, usual_owner: str, usual_date: str) -> str:
    mode, owner, size, date, name = fields
    dated = date != usual_date or re.search(r"\d\d:\d\d| \d{4} ", name)  # such a name could pass for a date
    shown = [mode if mode != usual_mode else "", f"({owner})" if owner != usual_owner else "", size]
    return " ".join([*filter(None, shown), *([date] if dated else []), name])
