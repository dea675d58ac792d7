"""Lays columns out as a table that says each repeated thing once and loses nothing."""

from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import compress, count, groupby
from operator import ne

from tokenless.compress.records import notation
from tokenless.compress.records.columns import Field
from tokenless.compress.records.notation import ABSENT, COVERED, Path

_WORTH_A_LINE = 60
"""The characters that a heading or a look-up table must save to earn the reader's extra step."""
_FEW_ROWS = 3
_MANY_COLUMNS = 6


class Column:
    """A field with its cells spelled, and what laying it out would cost in characters."""

    def __init__(self, field: Field, cells: list[str]) -> None:
        self.path, self.values, self.overrides = field
        self.cells = cells
        self.counts = Counter(cells)
        self.partial = bool(self.counts.pop(COVERED, 0))
        self.size = sum(map(len, cells))
        self.template = ""
        self.source: Column | None = None
        self.nested = _holds_records(self.counts)
        self.default = self._default()
        usual = self.counts[self.default]
        exceptions = self.counts.total() - usual
        stated = self.size - usual * len(self.default)
        as_exceptions = stated + exceptions * (len(notation.dotted(self.path)) + 6)
        in_place = self.size + 2 * len(cells)
        # A reader finds a labelled value more surely than one that follows a nested value or a run of dashes.
        self.sparse = (
            self.overrides
            or self.nested
            or not exceptions
            or (self.default == ABSENT and usual >= exceptions)
            or (as_exceptions < in_place and usual >= max(6, 2 * exceptions))
        )
        # Fields share the names of their parents, so each is charged for its own name only.
        self.cost = stated + exceptions * (len(self.path[-1]) + 6) + len(self.default) if self.sparse else in_place

    def _default(self) -> str:
        """The cell that goes without saying in a row."""
        if self.overrides:
            return COVERED
        commonest = max(self.counts, key=self.counts.__getitem__)
        return commonest if 2 * self.counts[commonest] > self.counts.total() else ABSENT

    @property
    def constant(self) -> bool:
        """Whether every record that has the parent has the same value."""
        return len(self.counts) == 1 and not self.overrides


def _holds_records(cells: Iterable[str]) -> bool:
    text = "\0" + "\0".join(cells)  # a spelled cell has no NUL
    return "\n" in text or ("{" in text and ("\0{" in text or "\0[{" in text))


def derive(columns: list[Column]) -> None:
    """Give a template to each column that is another column, or a link or path made from one."""
    varying = [c for c in columns if len(c.counts) > 1 and not c.overrides and ABSENT not in c.counts]
    alike: dict[int, list[Column]] = {}
    # A source comes before what is made of it, so there is no cycle.
    for column in sorted(varying, key=lambda column: column.size):
        earlier = alike.setdefault(len(column.counts), [])
        earlier.append(column)
        if column.cost < _WORTH_A_LINE or (len(column.counts) == 2 and column.size < 6 * len(column.cells)):
            continue
        row = column.cells.index(next(iter(column.counts)))
        cell = column.cells[row]
        for source in [source for source in earlier[:-1] if source.cells[row].strip('"') in cell]:
            template = _template(column, source, row)
            if template and (not column.source or _better(source, template, column.source, column.template)):
                column.template, column.source = template, source
        if column.template:
            column.cost = len(column.template)


def _better(source: Column, template: str, rival: Column, rivals: str) -> bool:
    """Whether a template is the easier to read: made from a column that is shown, or else shorter."""
    return (bool(source.template), len(template)) < (bool(rival.template), len(rivals))


def _template(column: Column, source: Column, row: int) -> str:
    name = "${" + notation.dotted(source.path) + "}"
    if column.cells == source.cells:
        return "" if '"' in name else name
    whole, part = column.values[row], source.values[row]
    if type(whole) is not str or not isinstance(part, str) or not part or "${" in whole or '"' in name or source.nested:
        return ""
    if " " in whole or not ("/" in whole or ":" in whole):
        return ""  # names and messages stay whole, for a reader who searches for them or quotes them
    for before, _, after in (whole.rpartition(part), whole.partition(part)):
        if 16 <= len(before + after) <= 200 and all(
            cell == COVERED or (type(value) is str and isinstance(piece, str) and value == before + piece + after)
            for cell, value, piece in zip(column.cells, column.values, source.values, strict=True)
        ):
            return notation.template(before, name, after)
    return ""


def lay_out(columns: list[Column], notes: Sequence[str], *, every_row: bool, typed: bool) -> list[str]:
    """The lines of a table: what holds for all rows, then `notes`, the names of the columns, and the rows."""
    stored = [column for column in columns if not column.template]
    placed = [column for column in stored if not column.sparse]
    lookups = _lookups(placed)
    looked_up = {column for group in lookups for column in group[1:]}
    placed = [column for column in placed if column not in looked_up]
    keys = {group[0] for group in lookups}
    if len(arrays := [c for c in placed if notation.EACH in c.path and c not in keys]) > 1:
        for column in arrays:  # side by side, one array cannot be told from the next
            column.sparse, column.default = True, ABSENT
        placed = [column for column in placed if not column.sparse]
    placed = placed or [max((c for c in stored if not c.overrides), key=lambda c: (not c.nested, -c.counts[ABSENT]))]
    sparse = [column for column in stored if column.sparse and column is not placed[0]]
    heading = _heading(placed)
    placed = sorted((column for column in placed if column is not heading), key=_place)
    # With so few rows a header saves little, and leaves the reader to count along it.
    headed = not typed or len(placed[0].cells) > _FEW_ROWS or len(placed) <= _MANY_COLUMNS

    usual = [column for column in sparse if column.default not in (ABSENT, COVERED)]
    preamble = {
        "all" if every_row else "all shown": [(c.path, c.default) for c in usual if c.constant and not c.partial],
        "unless stated": [(c.path, c.default) for c in usual if not c.constant or c.partial],
        "derived": [(c.path, c.template) for c in columns if c.template],
    }
    lines = [f"{label}: {_labelled(pairs)}" for label, pairs in preamble.items() if pairs]
    for group in lookups:
        rows = dict.fromkeys(_rows(group))
        lines += [f"{len(rows)} values of {notation.dotted(group[0].path)}, with {_names(group[1:])}:"]
        lines += [" " + row for row in rows]
    gaps = _gaps(placed)
    odd = _hard_to_count(gaps) if headed else set(range(len(placed[0].cells)))
    legend = " (- = absent)" if gaps.keys() - odd else ""
    lines += [*notes, *[f"columns: {_names(placed)}{legend}"] * headed]
    return lines + _body(placed, sparse, heading, odd)


def _place(column: Column) -> tuple[bool, bool]:
    """A record's own fields, which name it, come before those of its parts, and arrays last."""
    return notation.EACH in column.path, len(column.path) > 1 and column.path[0][0] != "["


def _gaps(columns: list[Column]) -> dict[int, set[int]]:
    """For each row that lacks a value, the positions at which it does."""
    gaps: dict[int, set[int]] = {}
    for position, column in enumerate(columns):
        if column.partial or ABSENT in column.counts:
            for row in compress(count(), map((ABSENT, COVERED).__contains__, column.cells)):
                gaps.setdefault(row, set()).add(position)
    return gaps


def _hard_to_count(gaps: dict[int, set[int]]) -> set[int]:
    """The rows that would hold three dashes running."""
    return {row for row, places in gaps.items() if any({at + 1, at + 2} <= places for at in places)}


def _labelled(pairs: list[tuple[Path, str]]) -> str:
    """Tables come last, so that no field is left far below the line that it belongs to."""
    return notation.fields(sorted(pairs, key=lambda pair: "\n" in pair[1]))


def _names(columns: list[Column]) -> str:
    return notation.fields([(column.path, "") for column in columns])


def _rows(columns: list[Column]) -> list[str]:
    cells = [[cell or ABSENT for cell in c.cells] if c.partial else c.cells for c in columns]
    if len(columns) > _MANY_COLUMNS:  # braces like the header's tell the reader where in a long row it is
        for parent, (first, *others) in groupby(range(len(columns)), lambda at: columns[at].path[:-1]):
            if parent and first and others:
                cells[first] = ["{" + cell for cell in cells[first]]
                cells[others[-1]] = [cell + "}" for cell in cells[others[-1]]]
    return list(map(" ".join, zip(*cells, strict=True)))


def _body(placed: list[Column], sparse: list[Column], heading: Column | None, odd: set[int]) -> list[str]:
    """A line for each row. Those in `odd` name every field, between braces."""
    rows = _rows(placed)
    exceptions: dict[int, list[tuple[Path, str]]] = {}
    for column in sparse:
        if not column.constant:
            for row, cell in enumerate(column.cells):
                if cell and cell != column.default:
                    exceptions.setdefault(row, []).append((column.path, cell))
    for row, pairs in exceptions.items():
        rows[row] += "" if row in odd else " " + _labelled(pairs)
    for row in odd:
        pairs = [(column.path, column.cells[row]) for column in placed if column.cells[row] not in (ABSENT, COVERED)]
        rows[row] = "{" + _labelled(pairs + exceptions.get(row, [])) + "}"
    if heading:
        name, previous = notation.dotted(heading.path), None
        for row, cell in enumerate(heading.cells):
            if cell != previous:
                rows[row] = f"# {name}={cell}\n{rows[row]}"
            previous = cell
    return rows


def _lookups(columns: list[Column]) -> list[list[Column]]:
    """Groups of columns that change together, such as a repeated sub-object's. The first names the group."""
    alike: dict[tuple[int, ...], list[Column]] = {}
    for column in columns:
        if 3 * len(column.counts) <= 2 * len(column.cells) and not column.partial and ABSENT not in column.counts:
            numbers = {cell: number for number, cell in enumerate(column.counts)}
            alike.setdefault(tuple(map(numbers.__getitem__, column.cells)), []).append(column)
    groups = []
    for first, *others in alike.values():
        repeats = 1 - len(first.counts) / len(first.cells)
        saved = sum(column.size for column in others) * repeats - sum(map(len, first.counts))
        if saved > 2 * _WORTH_A_LINE:
            groups.append([first, *others])
    return groups


def _heading(columns: list[Column]) -> Column | None:
    """The column, if any, whose runs of one value are best said once above their rows."""

    def saved(column: Column) -> float:
        rows = len(column.cells)
        if column.partial or 3 * len(column.counts) > rows or ABSENT in column.counts:
            return 0
        starts = [column.cells[0], *compress(column.cells[1:], map(ne, column.cells, column.cells[1:]))]
        cost = sum(map(len, starts)) + len(starts) * (len(notation.dotted(column.path)) + 16)
        return column.size - cost if 3 * len(starts) <= rows else 0

    best = max(columns, key=saved)
    return best if len(columns) > 1 and saved(best) > _WORTH_A_LINE else None
