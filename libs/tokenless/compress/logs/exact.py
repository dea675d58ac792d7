"""A log as one small table per template. Nothing is lost: every line keeps its number and all its values."""

from collections import defaultdict

from tokenless.compress.logs import entries, mining, values

LEGEND = "[lines grouped by pattern; a row is a line number, then the values for each {}]"

_SLOT = "{}"
_MIN_ROWS = 4
_WHOLE_REPORTS = 20
"""This many distinct messages of a failure or warning are also left whole, to be read as they were written."""


def tabulate(lines: list[str]) -> str:
    """The view of a log's `lines`. Those that fit no pattern are shown as `number:line`."""
    sections: dict[int, str] = {}
    for template in mining.mine(lines, mining.alike(lines)):
        tables: defaultdict[int, list[int]] = defaultdict(list)
        whole = _left_whole(lines, template)
        for at in template.lines:
            if at in whole or _SLOT in lines[at] or lines[at][:1].isspace():
                sections[at] = f"{at + 1}:{lines[at]}"
            else:
                tables[lines[at].count(" ")].append(at)
        for indexes in tables.values():
            if len(indexes) >= _MIN_ROWS:
                sections[indexes[0]] = _table(lines, indexes)
            else:
                sections |= {at: f"{at + 1}:{lines[at]}" for at in indexes}
    return "\n".join([LEGEND, *(sections[at] for at in sorted(sections)), ""])


def _left_whole(lines: list[str], template: mining.Template) -> set[int]:
    if not template.severity:
        return {template.lines[0]}
    stamp = entries.stamp_columns(lines[template.lines[0]])
    firsts = {entries.message(lines[at], stamp): at for at in reversed(template.lines)}
    return set(sorted(firsts.values())[:_WHOLE_REPORTS])


def _table(lines: list[str], indexes: list[int]) -> str:
    pattern, columns = [], [[str(at + 1) for at in indexes]]
    for column in zip(*(lines[at].split(" ") for at in indexes), strict=True):
        if len(set(column)) == 1:
            pattern.append(column[0])
        else:
            before, after = values.frame(list(column))
            pattern.append(before + _SLOT + after)
            columns.append([word[len(before) : len(word) - len(after)] for word in column])
    return "\n".join([f"pattern: {' '.join(pattern)}", *map(" ".join, zip(*columns, strict=True))])
