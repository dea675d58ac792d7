"""Tables drawn for a terminal: aligned with spaces, as by ps and kubectl, or ruled, as by psql and mysql."""

import re
from collections.abc import Iterator
from functools import reduce
from itertools import groupby
from operator import or_

from tokenless.compress.view import ContentType, Draft, Output

CONTENT_TYPE = ContentType.TABULAR
DATA_FILE = False

_Cells = list[list[str]]
_Block = tuple[list[str], _Cells, list[str]]
"""The lines before a table, its header and rows, and the lines after it."""

_MIN_ROWS = 3
_MAX_TITLE_LINES = 3
_MAX_FOOTER_LINES = 6
_MAX_WIDTH = 5000
_RULE_CHARS = " -=+|:─━═│┃║┌┐└┘├┤┬┴┼╞╡╪╔╗╚╝╠╣╦╩╬╟╢╫╤╧┏┓┗┛┡┩╇┳┻╭╮╰╯"
_BARS = str.maketrans("┃║", "││")
_INKED = bytes(byte != ord(" ") for byte in range(256))


def recognises(output: Output) -> bool:
    """Text whose first lines are mostly the rows of tables. A Markdown document is prose, whatever it holds."""
    lines = output.text[:60_000].split("\n", 60)[:-1]
    if any(line.startswith(("# ", "## ", "```")) for line in lines):
        return False
    return 5 * sum(len(cells) for _, cells, _ in _blocks(lines)) >= 2 * sum(map(bool, lines)) > 0


def draft(output: Output) -> Draft | None:
    """Each table without its padding and rules. Titles, totals and legends stay as they are."""
    from tokenless.compress.records import text_table

    parts: list[str | text_table.TextTable] = []
    for before, cells, after in _blocks(output.text.removesuffix("\n").split("\n")):
        parts += [*before, text_table.TextTable(cells[0], cells[1:]), *after] if cells else before
    rows = sum(len(part.rows) for part in parts if isinstance(part, text_table.TextTable))
    others = sum(isinstance(part, str) and bool(part) for part in parts)
    return text_table.draft(output, parts) if rows >= 2 * others else None  # else a document that holds a table


def _blocks(lines: list[str]) -> Iterator[_Block]:
    """Each run of lines between blank ones, and each run of blank ones."""
    for filled, run in groupby(lines, lambda line: bool(line.strip())):
        block = list(run)
        fits = filled and len(block) > _MIN_ROWS and max(map(len, block)) <= _MAX_WIDTH
        yield (fits and (_ruled(block) or _aligned(block))) or (block, [], [])


def _is_rule(line: str) -> bool:
    return len(line) > 4 and not line.strip(_RULE_CHARS) and any(2 * dash in line for dash in "-=─━═")


def _ruled(lines: list[str]) -> _Block | None:
    """A table with a bar between its cells and a rule under its header."""
    for start, header in enumerate(lines[: min(_MAX_TITLE_LINES + 1, len(lines) - 1)]):
        bar = "|" if "|" in header else "│"
        if bar in header.translate(_BARS) and not _is_rule(header) and _is_rule(lines[start + 1]):
            break
    else:
        return None
    end = 1 + max(at for at, line in enumerate(lines) if bar in line or "║" in line or _is_rule(line))
    rows = [line.translate(_BARS) if bar == "│" else line for line in (header, *lines[start + 1 : end])]
    # A row of dashes is data once the header's rule is past, unless it has the corners of a rule.
    rows = [
        row
        for at, row in enumerate(rows)
        if at != 1 and not (_is_rule(row) and "  " not in row and f" {bar}" not in row)
    ]
    cells = [[cell.strip() for cell in row.split(bar)] for row in rows]
    if len(cells) <= _MIN_ROWS or len(set(map(len, cells))) > 1:
        return None
    first = not any(row[0] for row in cells)
    last = len(cells[0]) - (not any(row[-1] for row in cells))
    titles = [line.strip() for line in lines[:start] if not _is_rule(line)]
    return (titles, [row[first:last] for row in cells], lines[end:]) if last > first else None


def _aligned(lines: list[str]) -> _Block | None:
    """A table whose columns are parted by positions that are blank in every line."""
    for start, header in enumerate(lines[: min(_MAX_TITLE_LINES + 1, len(lines) - _MIN_ROWS)]):
        underlined = _is_rule(lines[start + 1])
        if "  " not in header.strip() + "  " * (underlined and " " in lines[start + 1].strip()) or not (
            underlined or _is_header(header)
        ):
            continue
        rows = [header, *lines[start + 1 + underlined :]]
        rows, footer = _without_closing_rules(rows)
        titles = [line for line in lines[:start] if not _is_rule(line)]
        if not all(map(str.isprintable, rows)):
            return None
        # A rule with gaps shows where the columns are, even one that is empty.
        spans = _spans(rows + [lines[start + 1]] * (underlined and " " in lines[start + 1].strip()))
        names = len(header.split())
        if len(spans) >= (2 if underlined or header.isupper() else 3) and 2 * len(spans) >= names:
            cells = [[row[span].strip() for span in spans] for row in rows]
            if len(spans) == names or not any("  " in name for name in cells[0]):
                return titles, cells, footer
        # A wide value pushes the rest of its row aside, as in ps. Words then show the columns, if no cell is empty.
        cells = [row.split(None, names - 1) for row in rows]
        if names > 3 and all(len(row) == names for row in cells) and _words_line_up(rows, spans):
            return titles, cells, footer
    return None


def _without_closing_rules(rows: list[str]) -> tuple[list[str], list[str]]:
    """The rows, with the total that a rule sets off, and the remarks after that."""
    # A row may be all dashes too, but has gaps between them.
    rules = [
        at for at in range(len(rows))[_MIN_ROWS:][-_MAX_FOOTER_LINES:] if _is_rule(rows[at]) and "  " not in rows[at]
    ]
    if not rules:
        return rows, []
    end = rules[0] + 2
    return [row for at, row in enumerate(rows[:end]) if at not in rules], [
        row for row in rows[end:] if not _is_rule(row)
    ]


def _is_header(line: str) -> bool:
    names = line.split()
    capitals = sum(not name[0].islower() for name in names)
    return (
        3 * capitals >= 2 * len(names) and re.fullmatch(r"(?: *+(?!\d)[\w%#(][\w%#()/.:+-]*+)++ *+", line) is not None
    )


def _ink(line: str) -> bytes:
    return line.encode("ascii", "replace").translate(_INKED)


def _spans(rows: list[str]) -> list[slice]:
    """Where the columns are. A blank inside a name of two words, or inside a last column's text, parts none."""
    header = _ink(rows[0])
    body = reduce(or_, (int.from_bytes(_ink(row), "little") for row in rows[1:]))
    width = max(map(len, rows))
    inked = (body | int.from_bytes(header, "little")).to_bytes(width, "little")
    data = body.to_bytes(width, "little")
    starts: list[int] = []
    end = 0
    for run in re.finditer(b"\x01+", inked):
        named, filled = 1 in header[run.start() : run.end()], 1 in data[run.start() : run.end()]
        if not starts or (named and (filled or run.start() - end > 1)):
            starts.append(run.start())
        end = run.end()
    return list(map(slice, starts, [*starts[1:], width]))


def _words_line_up(rows: list[str], spans: list[slice]) -> bool:
    """Whether each row has as many words as the header in every column but the last, and there are enough such."""
    return len(spans) > 2 and all(len({len(row[span].split()) for row in rows}) == 1 for span in spans[:-1])
