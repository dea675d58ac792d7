"""Turns records into columns, one for each path to a value."""

from collections.abc import Callable, Iterator
from itertools import chain, repeat
from typing import Any, NamedTuple

from tokenless.compress.jsontext import RepeatedKey
from tokenless.compress.records import notation
from tokenless.compress.records.notation import Path

MISSING: Any = type("Missing", (), {})()
"""The value of a field that a record lacks."""

ELSEWHERE: Any = type("Elsewhere", (), {})()
"""The value of a field that a parent's or a child's column speaks for."""

_SHORT_LIST = 3
_MAX_DEPTH = 12


class Embedded(NamedTuple):
    """The JSON that a string held."""

    value: Any


class Field(NamedTuple):
    """One path's value in every record."""

    path: Path
    values: list[Any]
    overrides: bool = False
    """Whether this holds the odd values, such as null, of a parent whose other values have columns of their own."""


Unwrap = Callable[[str], Any]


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
    types = set(map(type, values))
    if str in types and next(value for value in values if type(value) is str)[:2] in ('{"', "{\n", "[{"):
        values = [unwrap(value) if type(value) is str else value for value in values]
        types = set(map(type, values))
    for kind in (dict, list, Embedded):
        if kind not in types or len(path) >= _MAX_DEPTH:
            continue
        opens = [_opens(value) for value in values] if kind is list else [type(v) is kind and bool(v) for v in values]
        opened = values if all(opens) else [value for value, yes in zip(values, opens, strict=True) if yes]
        elsewhere = 0 if opened is values else sum(value is ELSEWHERE for value in values)
        if len(opened) < 2 or 2 * len(opened) < len(values) - elsewhere or not (children := _children(opened)):
            continue
        if len(opened) + elsewhere < len(values):
            yield Field(path, [ELSEWHERE if yes else value for value, yes in zip(values, opens, strict=True)], True)
        for step, column in children:
            if opened is not values:
                rest = iter(column)
                column = [next(rest) if yes else ELSEWHERE for yes in opens]
            yield from _expand((*path, step), column, unwrap)
        return
    yield Field(path, values)


def _opens(value: Any) -> bool:
    return type(value) is list and 0 < len(value) <= _SHORT_LIST and type(value[0]) is dict


def _children(parents: list[Any]) -> list[tuple[str, list[Any]]]:
    if type(parents[0]) is dict:
        return _members(parents)
    if type(parents[0]) is Embedded:
        return [(notation.EMBEDDED, [parent.value for parent in parents])]
    return [
        (f"[{index}]", [parent[index] if index < len(parent) else MISSING for parent in parents])
        for index in range(max(map(len, parents)))
    ]
