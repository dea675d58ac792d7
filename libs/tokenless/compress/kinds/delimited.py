"""CSV and its relatives with tabs, semicolons or bars, with or without title lines and empty rows."""

import re
from collections.abc import Iterable
from operator import itemgetter

from tokenless.compress.view import ContentType, Draft, Output

CONTENT_TYPE = ContentType.TABULAR
DATA_FILE = True

_SAMPLE_LINES = 40
_MAX_TITLE_LINES = 4
_MIN_ROWS = 4
_MAX_COLUMNS = 500
_NAME = r"[^\W\d][\w .%/#()\[\]&°²$€£?:'+-]{0,60}|\d{4}|[%#_].{0,30}|"


def recognises(output: Output) -> bool:
    """A header of names near the top, and then rows with as many cells."""
    return _layout(output.text) is not None


def draft(output: Output) -> Draft | None:
    """The table with its quotes, constant columns and usual values said once. Title lines stay as they are."""
    from tokenless.compress.records import text_table

    layout = _layout(output.text)
    if layout is None:
        return None
    separator, title_lines = layout
    *titles, body = output.text.split("\n", title_lines)
    names, *rows = _rows(map(itemgetter(0), re.finditer(r".*\n|.+", body)), separator) or [[]]
    # Totals and remarks follow a table, and a file cut by `head -c` ends in part of a row.
    last_lines = body[-20_000:].rstrip().split("\n")[1:]
    footer: list[str] = []
    while rows and len(rows[-1]) != len(names) and last_lines and _rows(last_lines[-1:], separator) == rows[-1:]:
        rows.pop()
        footer.insert(0, last_lines.pop())
    if set(map(len, rows)) != {len(names)} or len(rows) < 2:
        return None
    if not names[-1] and not any(map(itemgetter(-1), rows)):  # each line ends in a separator
        names, rows = names[:-1], [row[:-1] for row in rows]
    titles = [title for title in titles if title.strip('"').lower() != f"sep={separator[0]}"]
    return text_table.draft(output, [*titles, text_table.TextTable(names, rows), *footer])


def _rows(lines: Iterable[str], separator: str) -> list[list[str]]:
    """The rows that are not empty, or none if the quoting is broken."""
    import csv

    try:
        return list(
            filter(any, csv.reader(lines, delimiter=separator[0], skipinitialspace=len(separator) > 1, strict=True))
        )
    except csv.Error:
        return []


def _layout(text: str) -> tuple[str, int] | None:
    """The separator, and the number of lines before the header."""
    lines = text[:100_000].split("\n", _SAMPLE_LINES + 1)[:-1]
    for separator in ("\t", ",", ";", "|", ", ", "; "):
        for start, line in enumerate(lines[: _MAX_TITLE_LINES + 1]):
            if separator in line and not line.lower().startswith("sep=") and _is_table(lines[start:], separator):
                return separator, start
    return None


def _is_table(lines: list[str], separator: str) -> bool:
    lines = [line + "\n" for line in lines]
    while sum(line.count('"') for line in lines) % 2 and len(lines) > _MIN_ROWS:
        lines.pop()  # the sample ends inside a quoted cell
    names, *rows = _rows(lines, separator) or [[]]
    if len(rows) < _MIN_ROWS or set(map(len, rows[:-2])) != {len(names)}:
        return False
    trailing = not names[-1]
    if trailing and any(row[-1] for row in rows[:-2]):
        return False
    names = names[: len(names) - trailing]
    # Prose and code also put a space after a comma, and lists in code end their lines in one.
    if (trailing or len(separator) > 1) and (len(names) < 3 or not _has_figures(rows[:-2])):
        return False
    if not 1 < len(names) <= _MAX_COLUMNS or names.count("") > (len(names) > 2):
        return False
    return all(name[:1] != " " and re.fullmatch(_NAME, name) and name.count(" ") <= 5 for name in names)


def _has_figures(rows: list[list[str]]) -> bool:
    """Whether some column holds a digit in every row, as ids, dates and amounts do."""
    return any(all(re.search(r"\d", cell) for cell in column) for column in zip(*rows, strict=True))
