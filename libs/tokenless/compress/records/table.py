"""Lays columns out as a table that says each repeated thing once and loses nothing."""

from collections import Counter
from collections.abc import Sequence
from itertools import compress
from operator import ne

from tokenless.compress.records import notation
from tokenless.compress.records.columns import Field
from tokenless.compress.records.notation import ABSENT, COVERED, Path

_WORTH_A_LINE = 60
"""The characters that a heading or a look-up table must save to earn the reader's extra step."""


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
        self.nested = any("\n" in cell or cell[0] == "{" or cell[:2] == "[{" for cell in self.counts)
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


def derive(columns: list[Column]) -> None:
    """Give a template to each column that is another column, or a link or path made from one."""
    varying = [c for c in columns if len(c.counts) > 1 and not c.overrides and ABSENT not in c.counts]
    varying.sort(key=lambda column: column.size)  # a source comes before what is made of it, so there is no cycle
    for position, column in enumerate(varying):
        if column.cost < _WORTH_A_LINE or (len(column.counts) == 2 and column.size < 6 * len(column.cells)):
            continue
        row = column.cells.index(next(iter(column.counts)))
        cell, distinct = column.cells[row], len(column.counts)
        for source in varying[:position]:
            if len(source.counts) != distinct or source.cells[row].strip('"') not in cell:
                continue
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


def lay_out(columns: list[Column], notes: Sequence[str], *, every_row: bool) -> list[str]:
    """The lines of a table: what holds for all rows, then `notes`, the names of the columns, and the rows."""
    stored = [column for column in columns if not column.template]
    placed = [column for column in stored if not column.sparse]
    lookups = _lookups(placed)
    looked_up = {column for group in lookups for column in group[1:]}
    placed = [column for column in placed if column not in looked_up]
    placed = placed or [max((c for c in stored if not c.overrides), key=lambda c: (not c.nested, -c.counts[ABSENT]))]
    sparse = [column for column in stored if column.sparse and column is not placed[0]]
    heading = _heading(placed)
    placed = [column for column in placed if column is not heading]

    usual = [column for column in sparse if column.default not in (ABSENT, COVERED)]
    preamble = {
        "all" if every_row else "all shown": [(c.path, c.default) for c in usual if c.constant and not c.partial],
        "unless stated": [(c.path, c.default) for c in usual if not c.constant or c.partial],
        "derived": [(c.path, c.template) for c in columns if c.template],
    }
    lines = [f"{label}: {notation.fields(pairs)}" for label, pairs in preamble.items() if pairs]
    for group in lookups:
        rows = dict.fromkeys(_rows(group))
        lines += [f"{len(rows)} values of {notation.dotted(group[0].path)}, with {_names(group[1:])}:"]
        lines += [" " + row for row in rows]
    legend = " (- = absent)" if any(ABSENT in c.counts or c.partial for c in placed) else ""
    lines += [*notes, f"columns: {_names(placed)}{legend}"]
    return lines + _body(_rows(placed), sparse, heading)


def _names(columns: list[Column]) -> str:
    return notation.fields([(column.path, "") for column in columns])


def _rows(columns: list[Column]) -> list[str]:
    cells = [[cell or ABSENT for cell in c.cells] if c.partial else c.cells for c in columns]
    return list(map(" ".join, zip(*cells, strict=True)))


def _body(rows: list[str], sparse: list[Column], heading: Column | None) -> list[str]:
    exceptions: dict[int, list[tuple[Path, str]]] = {}
    for column in sparse:
        if not column.constant:
            for row, cell in enumerate(column.cells):
                if cell and cell != column.default:
                    exceptions.setdefault(row, []).append((column.path, cell))
    for row, pairs in exceptions.items():
        rows[row] += " " + notation.fields(pairs)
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
