"""Edits TOML in place, with the functions that `jsonc` has.

A new table goes at the end as text. tomlkit would put it beside its siblings, where it takes over the comment of the
next table or, among dotted keys, the keys that follow.
"""

import tomllib
from functools import reduce
from operator import getitem
from typing import Any

import tomlkit

from tokenless.hosts.setup.jsonc import Keys

EMPTY = ""

loads = tomllib.loads


def add(text: str, parent: Keys, key: str | None, value: object) -> str:
    """`text` with the table `value` under `key` in the table at `parent`."""
    appended = text + ("\n" if text else "") + _table([*parent, key], value)
    try:
        loads(appended)
    except tomllib.TOMLDecodeError:  # the parent is an inline table, which is closed to additions
        document: Any = tomlkit.parse(text)
        reduce(getitem, parent, document)[key] = value
        return tomlkit.dumps(document)
    return appended


def remove(text: str, parent: Keys, key: str | int) -> str:
    """`text` without one key of the table at `parent`."""
    keys: list[Any] = [*parent, key]
    table = "\n" + _table(keys, reduce(getitem, keys, loads(text)))
    before, found, after = f"\n{text}".partition(table)
    if found:
        return (before + after)[1:]
    document: Any = tomlkit.parse(text)
    del reduce(getitem, parent, document)[key]
    return tomlkit.dumps(document)


def _table(keys: list[Any], value: object) -> str:
    nested: Any = reduce(lambda inner, key: {key: inner}, reversed(keys), value)
    return tomlkit.dumps(nested)
