"""Which columns of a table a reader needs, judged by their values. A name can save a column, never condemn one."""

import re
from collections import Counter
from collections.abc import Iterable
from enum import Enum, auto
from typing import Any, NamedTuple

from tokenless.compress import signals
from tokenless.compress.names import words
from tokenless.compress.records.notation import ABSENT, EACH, EMBEDDED
from tokenless.compress.records.table import Column


def _set(names: str) -> frozenset[str]:
    return frozenset(names.split())


_NAMING = _set("name title path file filename login number key slug subject sku email")
_CONDITION = _set("status state phase health reason message msg output level severity result outcome conclusion text")
_TELLING = (
    _NAMING
    | _CONDITION
    | _set(
        "type kind code count total line row version image namespace replica ready address ip size value amount price "
        "duration summary"
    )
)
_PLACE = (_set("file filename path uri"), _set("line row lineno"), _set("code rule symbol"))
_ADDRESS = _set("url uri link href permalink src")
_TROUBLE = _set("err error errors exception failure failures failed traceback warning warnings")
_NOTHING = {ABSENT, "0", "false", "null", '""', "[]", "{}"}
_SHAPES = re.compile(
    r"""(?P<LINK>(?:https?://|git://|git@|file://)\S*)
      | (?P<TIME>\d{4}-\d\d-\d\d[T\ ]\d\d:\d\d\S*(?:\ [-+\w]{1,6}){0,2}|1\d{9}(?:\d{3}){0,3}(?:\.\d+)?)
      | (?P<MEASURE>-?\d+\.\d{6,}(?:e-?\d+)?)
      | (?P<PLAIN>\d+)
      | (?P<OPAQUE>(?:sha\d*[:-]|\w+://)?(?=[a-f-]*\d)[0-9a-f-]{16,}
          | (?=[\w+/=-]*+$)(?=.*\d)(?=(?:.*?[a-z][A-Z]){2})(?!.*[a-z]{7})[\w+/-]{16,}={0,2}
          | [\w+/]{7,}={1,2})""",
    re.VERBOSE,
)
_PICTURES = (".png", ".jpg", ".jpeg", ".gif", ".webp", ".ico")
_SAMPLE = 3
_LINK_FAMILY = 4
_TEXT_ROOM = 100
"""With fewer characters than this to a row, even the start of a text would crowd out every short field."""


class Role(Enum):
    """What a column's values look like."""

    OPAQUE = auto()
    PICTURE = auto()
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
        if value and isinstance(value, (str, dict, list, tuple)):
            roles.append(_role(value))
            if len(roles) == _SAMPLE:
                break
    if len(roles) < 2:
        return roles[0] if roles else Role.PLAIN
    best = max(roles, key=roles.count)
    return best if 2 * roles.count(best) > len(roles) else Role.PLAIN


def _role(value: Any) -> Role:
    if type(value) is list and value and isinstance(value[0], str):
        value = value[0]
    if not isinstance(value, str):
        return Role.NESTED
    if len(value) < 8:
        return Role.PLAIN
    is_address = value.startswith(("http", "/")) and " " not in value
    if is_address and (value.partition("?")[0].endswith(_PICTURES) or "avatar" in value):
        return Role.PICTURE
    if shape := _SHAPES.fullmatch(value[:100]):
        return Role[str(shape.lastgroup)]
    return Role.PROSE if len(value) > 100 else Role.PLAIN


class _Candidate(NamedTuple):
    column: Column
    role: Role
    name: str
    """The last step of the column's path, as `words`."""
    depth: int
    """1 for the shallowest fields that vary, so that a wrapper around each record counts for nothing."""


def needed(columns: list[Column], room: int, *, own_fields: bool) -> list[Column]:
    """The columns to show: those that identify a row, state its condition or hold its text, then the most telling.

    `room` is the characters that the last sort may take. `own_fields` keeps the readable fields at the top of a record
    whatever they take.
    """
    top = min((_depth(column) for column in columns if not column.constant), default=1)
    candidates = _without_restated([_candidate(column, top) for column in columns])
    kept = {one.column for one in (*_identifying(candidates), *filter(_essential, candidates))}
    texts = [one for one in candidates if one.role is Role.PROSE and one.depth <= 2 and not one.column.sparse]
    if texts and room >= _TEXT_ROOM * len(columns[0].cells):
        kept.add(min(texts, key=lambda one: (one.depth, sum(len(str(text)) for text in one.column.values))).column)
    if own_fields:
        kept.update(_own(candidates, kept))
    room = max(room, min(sum(column.cost for column in columns) // 6, 2 * room))  # wide records earn more
    _fill(kept, [one for one in candidates if one.column.constant], room // 2)
    candidates = [one for one in candidates if not one.column.constant]
    # Leaving out a few readable fields saves less than one retrieval would cost, so the room stretches to hold all.
    if _fill(stretched := set(kept), candidates, 3 * room // 2):
        kept = stretched
    else:
        _fill(kept, candidates, room)
        _fill(kept, [one for one in candidates if _is_rare(one.column)], room // 2)
    for column in kept:
        if column.source and column.source not in kept:
            column.template, column.source = "", None
    parents = {column.path[:depth] for column in kept for depth in range(len(column.path))}
    shown = [column for column in columns if column in kept or (column.overrides and column.path in parents)]
    return columns if all(column.overrides for column in shown) else shown


def _candidate(column: Column, top: int) -> _Candidate:
    name, depth = words(column.path[-1]), max(_depth(column) - top + 1, 1)
    found = role(column.values[:1] if column.constant and not column.partial else column.values)
    if found is Role.PICTURE and (_ends_with(_NAMING, name) or (depth == 1 and name in _ADDRESS)):
        found = Role.PLAIN  # the picture is what the record is about
    return _Candidate(column, found, name, depth)


def _without_restated(candidates: list[_Candidate]) -> list[_Candidate]:
    """Less the parts whose every sentence is also in a text of their record, which renders them for reading."""
    texts = [one.column for one in candidates if one.role is Role.PROSE and one.depth == 1]

    def restated(part: Column, text: Column) -> bool:
        said = 0
        for cell, whole in zip(part.cells, text.cells, strict=True):
            sentences = [quoted for quoted in re.findall(r'"((?:[^"\\]++|\\.)*+)"', cell) if quoted.count(" ") > 2]
            if "omitted]" in cell or not all(sentence in whole for sentence in sentences):
                return False
            said += bool(sentences)
        return 2 * said > len(part.cells)

    return [one for one in candidates if not (one.column.nested and any(restated(one.column, text) for text in texts))]


def _own(candidates: list[_Candidate], kept: set[Column]) -> list[Column]:
    """Of a record's own fields: the short ones, its address, its first time, and each text that says something new."""
    # A part that holds most of a record, such as `fields` or `attributes`, is the record.
    ((part, size),) = Counter(one.column.path[0] for one in candidates).most_common(1)
    body = part if 2 * size > len(candidates) else None
    candidates = [c for c in candidates if c.depth <= 1 + (c.column.path[0] == body) and not c.column.constant]
    found = [one for one in candidates if one.role is Role.PLAIN and not one.column.source]
    links = [one for one in candidates if one.role is Role.LINK and not one.column.sparse]
    # A page for people is of more use than the same thing's place in an API.
    links.sort(key=lambda one: ("api" in one.column.cells[0], one.name not in _ADDRESS))
    found += (
        links[:1]
        + [one for one in candidates if one.role is Role.TIME and not (one.column.sparse or _is_noise(one, 0))][:1]
    )
    said: set[str] = set()
    texts = [one for one in candidates if one.role is Role.PROSE]
    for one in sorted(texts, key=lambda one: (one.column not in kept, one.column.size)):
        vocabulary = set(re.findall(r"\w{4,}", " ".join(str(text)[:2000] for text in one.column.values[:_SAMPLE])))
        if 2 * len(vocabulary & said) <= min(len(vocabulary), len(said)):  # else the same text in another markup
            found.append(one)
            said |= vocabulary
    return [one.column for one in found]


def is_readable(column: Column) -> bool:
    """Whether a column holds words, numbers or times."""
    return not column.nested and role(column.values) in (Role.PLAIN, Role.PROSE, Role.TIME, Role.MEASURE)


def worth_counting(columns: list[Column]) -> list[Column]:
    """The first columns that sort the rows into a few named classes."""
    few = [column for column in columns if 1 < len(column.counts) <= 5 and not column.nested and not column.overrides]
    return [column for column in few if all(cell.isalpha() for cell in column.counts)][:2]


def _is_rare(column: Column) -> bool:
    """Whether few rows have a value of their own, which is then what sets them apart."""
    return column.sparse and 0 < 3 * (column.counts.total() - column.counts[column.default]) <= len(column.cells)


def _depth(column: Column) -> int:
    return sum(step[0] not in "[(" for step in column.path) + 2 * (EMBEDDED in column.path[2:])


def _identifying(candidates: list[_Candidate]) -> list[_Candidate]:
    """The first column that tells rows apart, and the nearest that are named as ids and names are."""
    rows = len(candidates[0].column.cells)
    distinct = [
        one
        for one in sorted(candidates, key=lambda one: one.depth)
        if one.role in (Role.PLAIN, Role.OPAQUE) and 2 * len(one.column.counts) > rows > 2 * one.column.counts[ABSENT]
    ]
    ids = [one for one in distinct if _is_id(one)]
    names = [one for one in distinct if _ends_with(_NAMING, one.name)]
    found = [*distinct[:1], *ids[:1], *[one for one in names if one.depth == names[0].depth][:3]]
    if any(len(one.column.counts) == rows and not _ends_with(_PLACE[0], one.name) for one in names):
        return found
    # A finding has no name of its own, and is known by its file, line and rule.
    nearest = sorted(
        candidates, key=lambda one: (one.column.partial, one.depth, "end" in "".join(one.column.path).lower())
    )
    place = [next((one for one in nearest if _ends_with(part, one.name)), None) for part in _PLACE]
    return found + list(filter(None, place if place[1] else ()))


def _is_id(one: _Candidate) -> bool:
    return one.name == "id" or one.name.endswith("_id")


def _ends_with(names: frozenset[str], name: str) -> bool:
    last = name.rpartition("_")[2]
    return last in names or last.removesuffix("s") in names


def _essential(one: _Candidate) -> bool:
    """Whether a column states each row's condition, reports trouble, or holds the real records."""
    column = one.column
    if one.role in (Role.OPAQUE, Role.PICTURE, Role.LINK, Role.TIME, Role.MEASURE) or column.template:
        return False
    if one.depth <= 2 and one.name in _CONDITION:
        return True
    if not _TROUBLE.isdisjoint("_".join(map(words, column.path)).split("_")):
        return not _NOTHING.issuperset(column.counts)
    if one.role is Role.NESTED:
        # Tables within the rows of a grouped answer choose their own columns. A list that is seldom filled is news.
        return one.depth <= 2 and (column.default == "[]" or any("\n" in cell for cell in column.counts))
    # Where every row has its own text, some text is bound to mention an error.
    repeats = one.role is Role.PLAIN and len(column.counts) <= min(8, len(column.cells) // 2)
    return (repeats or column.sparse) and not column.constant and signals.is_failure("\n".join(column.counts)[:2000])


def _fill(kept: set[Column], candidates: list[_Candidate], room: int) -> bool:
    """Add to `kept` what fits in `room`: first the cheap, the shallow and the sorts that readers ask about.

    Says whether everything but noise and prose fitted.
    """

    def rank(one: _Candidate) -> tuple[bool, float]:
        column = one.column
        cost = (column.size if column.source else column.cost) / len(column.cells) + 10
        return bool(column.source), cost**0.5 * one.depth**2 / (6 if _ends_with(_TELLING, one.name) else 1)

    fitted = True
    taken: list[Role] = []
    seen = {ABSENT, *(cell for column in kept for cell in column.counts)}
    for one in sorted(candidates, key=rank):
        column = one.column
        if column in kept or (column.source and column.source not in kept):
            continue
        restates = one.depth > 1 and seen.issuperset(column.counts) and max(map(len, column.counts)) > 8
        if restates or _is_noise(one, taken.count(one.role)):
            continue
        if column.cost > room:
            fitted &= one.role is Role.PROSE
            continue
        kept.add(column)
        seen.update(column.counts)
        room -= column.cost + len(column.path[-1])
        taken += [] if column.constant else [one.role]
    return fitted


def _is_noise(one: _Candidate, alike: int) -> bool:
    """Whether a column adds little to the `alike` columns of its role that are already shown."""
    column = one.column
    many = len(column.cells) >= 12
    if one.role is Role.PICTURE:
        return column.cost > 100 or one.depth > 1
    if EACH in column.path and one.depth > 3 and not any(map(str.isalpha, "".join(column.cells[:_SAMPLE]))):
        return True  # bare numbers far inside a part, such as offsets
    if one.role is Role.OPAQUE:
        return column.cost > 100 or one.depth > (2 if _is_id(one) else 1)
    if one.role is Role.LINK:
        if column.sparse:
            return column.cost > 400 or (column.constant and one.depth > 1)
        return one.depth > 1 or alike >= (1 if column.template else 2)
    if one.role is Role.TIME:
        if many and column.size > 33 * len(column.cells) and len({cell[:15] for cell in column.counts}) == 1:
            return True  # nanoseconds within the same ten minutes, which the order of the rows tells as well
        return column.cost > 100 and alike >= (1 if many else 2)
    if one.role is Role.MEASURE:
        return many and alike >= 2
    return bool(column.template) and one.depth > 1


def link_family(members: dict[str, Any]) -> set[str]:
    """The keys of an object's links that only extend another of its links, if there are many. Cursors are not such."""
    links = {key: value for key, value in members.items() if type(value) is str and value.startswith("http")}
    if not _LINK_FAMILY < len(links) < 200:
        return set()
    stems = tuple(link + "/" for link in links.values())
    family = {key for key, link in links.items() if link.startswith(stems) and "=" not in link and " " not in link}
    return family if len(family) >= _LINK_FAMILY else set()
