"""Which columns of a table a reader needs, judged by their values. A name can save a column, never condemn one."""

import re
from collections.abc import Iterable
from enum import Enum, auto
from typing import Any

from tokenless.compress import signals
from tokenless.compress.records.notation import ABSENT, EMBEDDED
from tokenless.compress.records.table import Column

_NAMING = r"name|title|path|file|filename|login|number|key|slug|subject|sku|email"
_TELLING = (
    rf"(?:^|_)(?:{_NAMING}|status|state|phase|health|reason|message|msg|error|level|severity|type|kind|code|result"
    r"|count|total|line|row|version|image|namespace|replicas|ready|address|ip|size|value|amount|price|duration)s?$"
)
_OPAQUE = (
    r"(?:sha\d*[:-]|\w+://)?(?=[a-f-]*\d)[0-9a-f-]{16,}"
    r"|(?=.*\d)(?=(?:.*?[a-z][A-Z]){2})(?!.*[a-z]{7})[\w+/-]{16,}={0,2}|[\w+/]{7,}={1,2}"
)
_TIME = r"\d{4}-\d\d-\d\d[T ]\d\d:\d\d.*|1\d{9}(?:\d{3}){0,3}(?:\.\d+)?"
_SAMPLE = 5
_SMALL_TABLE = 1500
"""The characters that any table may spend on fields of no special standing, however few its rows."""
_LINK_FAMILY = 4


class Role(Enum):
    """What a column's values look like."""

    OPAQUE = auto()
    LINK = auto()
    TIME = auto()
    MEASURE = auto()
    NESTED = auto()
    PROSE = auto()
    PLAIN = auto()


def role(values: Iterable[Any]) -> Role:
    """The role of the first few values that are not empty, if they agree."""
    roles = []
    for value in values:
        if value and isinstance(value, str | dict | list | tuple):
            roles.append(_role(value))
            if len(roles) == _SAMPLE:
                break
    best = max(roles, key=roles.count, default=Role.PLAIN)
    return best if 2 * roles.count(best) > len(roles) else Role.PLAIN


def _role(value: Any) -> Role:
    if not isinstance(value, str):
        return Role.NESTED
    if len(value) < 8:
        return Role.PLAIN
    if value.startswith(("http://", "https://", "git://", "git@", "file://")) and " " not in value:
        return Role.LINK
    if re.fullmatch(_TIME, value):
        return Role.TIME
    if re.fullmatch(r"-?\d+\.\d{6,}(?:e-?\d+)?", value):
        return Role.MEASURE
    if not value.isdigit() and re.fullmatch(_OPAQUE, value[:100]):
        return Role.OPAQUE
    return Role.PROSE if len(value) > 100 else Role.PLAIN


def words(name: str) -> str:
    """A field's name as lower-case words joined by `_`."""
    return re.sub(r"(?<=[a-z])(?=[A-Z])|[\W_]+", "_", name).lower().strip("_")


def needed(columns: list[Column], row_chars: int) -> list[Column]:
    """The columns to show: what identifies a row or reports a failure, then the most telling that fit."""
    rows = len(columns[0].cells)
    roles = {column: role(column.values) for column in columns}
    kept = set(_identifying(columns, roles))
    room = row_chars * rows + (_SMALL_TABLE if row_chars else 0)
    taken: list[Role] = []
    for column in sorted(columns, key=lambda column: _rank(column, rows)):
        if column in kept:
            continue
        kind = roles[column]
        if column.overrides or _reports_failure(column, kind) or (row_chars and _is_records(column)):
            kept.add(column)
        elif column.cost <= room and not _is_noise(column, kind, taken):
            kept.add(column)
            room -= column.cost
            taken += [] if column.constant else [kind]
    for column in columns:
        if column in kept and column.source and column.source not in kept:
            column.template, column.source = "", None
    return [column for column in columns if column in kept] or columns[:1]


def _depth(column: Column) -> int:
    return sum(step[0] != "[" for step in column.path) + 4 * (EMBEDDED in column.path[1:])


def _rank(column: Column, rows: int) -> float:
    """Lower comes first: cheap, shallow, and named as things usually are that a reader asks about."""
    cost = (column.cost + len(column.path[-1])) / rows + 4
    return cost * 2.0 ** _depth(column) / (6 if re.search(_TELLING, words(column.path[-1])) else 1)


def _identifying(columns: list[Column], roles: dict[Column, Role]) -> list[Column]:
    """The first column that tells rows apart, and the nearest that are named as ids and names are."""
    rows = len(columns[0].cells)
    distinct = [
        column
        for column in columns
        if 2 * len(column.counts) > rows and not column.constant and 2 * column.counts[ABSENT] < rows
        if roles[column] in (Role.PLAIN, Role.OPAQUE)
    ]
    distinct.sort(key=_depth)
    ids = [column for column in distinct if re.search(r"(?:^|_)id$", words(column.path[-1]))]
    names = [column for column in distinct if re.search(rf"(?:^|_)(?:{_NAMING})$", words(column.path[-1]))]
    names = [column for column in names if _depth(column) == _depth(names[0])]
    found = [*distinct[:1], *ids[:1], *names[:3]]
    return found + [column.source for column in found if column.source]


def _reports_failure(column: Column, kind: Role) -> bool:
    if kind in (Role.OPAQUE, Role.LINK, Role.TIME, Role.MEASURE) or column.template:
        return False
    filled = sum(count for cell, count in column.counts.items() if cell not in (ABSENT, "null", '""', "[]", "{}"))
    if filled and column.counts.keys() - {"0", "false", "null", ABSENT} and signals.is_failure(column.path[-1]):
        return True
    # Where every row has its own text, some text is bound to mention an error.
    rare = [cell for cell in column.counts if cell != column.default] if column.sparse else []
    return signals.is_failure("\n".join(rare or (column.counts if len(column.counts) <= 8 and kind is Role.PLAIN else ())))


def _is_records(column: Column) -> bool:
    """Whether the cells are tables, which are the real rows of a grouped answer and choose their own columns."""
    return _depth(column) <= 2 and any("\n" in cell for cell in column.counts)


def _is_noise(column: Column, kind: Role, taken: list[Role]) -> bool:
    rows, depth = len(column.cells), _depth(column)
    if kind is Role.OPAQUE:
        return column.cost > 100 or depth > 1
    if kind is Role.LINK:
        return depth > 1 or taken.count(kind) >= 2 or (bool(column.template) and kind in taken)
    if kind is Role.TIME:
        return column.cost > 100 and taken.count(kind) >= (2 if rows < 12 else 1)
    if kind is Role.MEASURE:
        return rows >= 12 and taken.count(kind) >= 2
    return bool(column.template) and depth > 1


def link_family(members: dict[str, Any]) -> set[str]:
    """The keys of an object's links that only extend another of its links, if there are many. Cursors are not such."""
    links = {key: value for key, value in members.items() if type(value) is str and value.startswith("http")}
    if not _LINK_FAMILY < len(links) < 200:
        return set()
    stems = tuple(link + "/" for link in links.values())
    family = {key for key, link in links.items() if link.startswith(stems) and "=" not in link and " " not in link}
    return family if len(family) >= _LINK_FAMILY else set()
