"""Edits TOML in place, with the functions that `jsonc` has.

A table is added and cut as text where that can be done. tomlkit gives a table the comment of the next one, and puts a
new table among dotted keys, where it takes over the keys that follow.
"""

import re
import tomllib
from contextlib import suppress
from functools import reduce
from operator import getitem
from typing import Any

import tomlkit

from tokenless.hosts.setup.jsonc import Keys

EMPTY = ""

_PAIRS = r"(?:(?:[ \t]*(?:#.*)?\n)*+[ \t]*[^\s\[#].*\n?)*+"
"""The lines of a table up to its last value. Comments after that belong to the next table."""

loads = tomllib.loads


def add(text: str, parent: Keys, key: str | None, value: object) -> str:
    """`text` with the table `value` under `key` in the table at `parent`."""
    nested: Any = reduce(lambda inner, name: {name: inner}, reversed([*parent, key]), value)
    appended = text + ("\n" if text else "") + tomlkit.dumps(nested)
    with suppress(tomllib.TOMLDecodeError):  # an inline table is closed to additions
        loads(appended)
        return appended
    document: Any = tomlkit.parse(text)
    reduce(getitem, parent, document)[key] = value
    return tomlkit.dumps(document)


def remove(text: str, parent: Keys, key: str | int) -> str:
    """`text` without one key of the table at `parent`."""
    document: Any = tomlkit.parse(text)
    del reduce(getitem, parent, document)[key]
    edited = tomlkit.dumps(document)
    name = re.escape(".".join(map(str, [*parent, key])))
    cut = re.sub(rf"\n\[{name}[.\]].*\n{_PAIRS}", "", f"\n{text}")[1:]
    with suppress(tomllib.TOMLDecodeError):
        if loads(cut) == loads(edited):
            return cut
    return edited
