"""Turns records into columns, one for each path to a value."""

from collections.abc import Callable, Iterator
from itertools import chain, compress, islice, repeat
from typing import Any, NamedTuple

from tokenless.compress.jsontext import RepeatedKey
from tokenless.compress.records import notation
from tokenless.compress.records.notation import Path

MISSING: Any = type("Missing", (), {})()
"""The value of a field that a record lacks."""

ELSEWHERE: Any = type("Elsewhere", (), {})()
"""The value of a field that a parent's or a child's column speaks for."""

_SHORT_LIST = 4
_MAX_DEPTH = 12


class Embedded(NamedTuple):
    """A value read in another way, such as a string as the JSON that it holds. `step` tells the reader how."""

    step: str
    value: Any


class Field(NamedTuple):
    """One path's value in every record."""

    path: Path
    values: list[Any]
    overrides: bool = False
    """Whether this holds the odd values, such as null, of a parent whose other values have columns of their own."""


Unwrap = Callable[[Any], Any]
"""Gives a value back, or something to show in its place."""


def flatten(records: list[Any], unwrap: Unwrap) -> list[Field]:
    """The fields of objects, or of arrays of one length. Empty if the records have too little in common."""
    types = set(map(type, records))
    if types == {dict} and all(records):
        children = _members(records)
    elif types == {list} and len(set(map(len, records))) == 1:
        children = [(f"[{index}]", list(values)) for index, values in enumerate(zip(*records, strict=True))]
    else:
        return []
    return [field for step, values in children for field in _expand((step,), values, unwrap)]


def _members(objects: list[dict[str, Any]]) -> list[tuple[str, list[Any]]]:
    keys = dict.fromkeys(chain.from_iterable(objects))
    # Objects used as maps have keys without end, and a column for each would take quadratic room.
    if len(keys) > min(500, 20 + 4 * sum(map(len, objects)) / len(objects)) or RepeatedKey in map(type, keys):
        return []
    return [(notation.key(key), list(map(dict.get, objects, repeat(key), repeat(MISSING)))) for key in keys]


def _expand(path: Path, values: list[Any], unwrap: Unwrap) -> Iterator[Field]:
    for first in values:
        if first and isinstance(first, (str, dict, list)):
            values = values if unwrap(first) is first else list(map(unwrap, values))
            break
    types = set(map(type, values))
    for kind in (dict, list, Embedded):
        if kind not in types or len(path) >= _MAX_DEPTH:
            continue
        opens = [type(value) is kind and bool(value) for value in values]
        opened = values if all(opens) else list(compress(values, opens))
        elsewhere = 0 if opened is values else values.count(ELSEWHERE)
        if len(opened) < 2 or 2 * len(opened) < len(values) - elsewhere:
            continue
        if not (children := list(_children(path, opened, unwrap))):
            continue
        if len(opened) + elsewhere < len(values):
            yield Field(path, [ELSEWHERE if yes else value for value, yes in zip(values, opens, strict=True)], True)
        for child in children:
            rest = iter(child.values)
            yield (
                child
                if opened is values
                else child._replace(values=[next(rest) if yes else ELSEWHERE for yes in opens])
            )
        return
    yield Field(path, values)


def _children(path: Path, parents: list[Any], unwrap: Unwrap) -> Iterator[Field]:
    if type(parents[0]) is dict:
        for step, values in _members(parents):
            yield from _expand((*path, step), values, unwrap)
    elif type(parents[0]) is Embedded:
        if len({parent.step for parent in parents}) == 1:
            yield from _expand((*path, parents[0].step), [parent.value for parent in parents], unwrap)
    elif (longest := max(map(len, parents))) <= _SHORT_LIST:
        items = list(chain.from_iterable(parents))
        # The levels of a tree read better as tables within tables.
        if set(map(type, items)) == {dict} and all(items) and not any(path[-1] in item for item in items):
            for field in _children((*path, notation.EACH if longest > 1 else "[0]"), items, unwrap):
                yield _regrouped(field, parents) if longest > 1 else field


def _regrouped(field: Field, parents: list[list[Any]]) -> Field:
    """A field of the items of many arrays, as a field with an array of values for each of the arrays."""
    rest = (MISSING if value is ELSEWHERE else value for value in field.values)
    groups = (list(islice(rest, len(parent))) for parent in parents)
    return Field(field.path, [MISSING if group.count(MISSING) == len(group) else group for group in groups])
