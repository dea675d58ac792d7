"""JSON read and written without changing it: numbers stay as written, and repeated keys all survive."""

import gc
import json
import re
from collections.abc import Iterator
from contextlib import contextmanager
from json.encoder import encode_basestring
from typing import Any, NoReturn

NUMBER = r"-?[0-9]+(?:\.[0-9]+)?(?:[eE][-+]?[0-9]+)?"
_WORDS = {"true": True, "false": False, "null": None}
_SPELLINGS = {value: word for word, value in _WORDS.items()}


class Number(str):
    """A JSON number, held as its text. Test for it before `str`."""

    __slots__ = ()


class RepeatedKey(str):
    """A key that its object already has. It equals only itself, so a dict holds it beside the first."""

    __slots__ = ()
    __hash__ = object.__hash__

    def __eq__(self, other: object) -> bool:
        return self is other


def members(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """An object from its keys and values, repeated keys included."""
    found = dict(pairs)
    if len(found) < len(pairs):
        found = {}
        for key, value in pairs:
            found[RepeatedKey(key) if key in found else key] = value
    return found


def _refuse(constant: str) -> NoReturn:
    raise ValueError(f"{constant} is not JSON")


_STRICT = json.JSONDecoder(parse_int=Number, parse_float=Number, parse_constant=_refuse, object_pairs_hook=members)
_LENIENT = json.JSONDecoder(parse_int=Number, parse_float=Number, object_pairs_hook=members)


@contextmanager
def collector_paused() -> Iterator[None]:
    """Parsed text has no cycles, and looking for them while millions of values are made would double the time."""
    was_on = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_on:
            gc.enable()


def loads(text: str, *, allow_nan: bool = False) -> Any:
    """Parse one document. Raises `ValueError` if it is not JSON, and `RecursionError` if it nests too deep.

    `allow_nan` reads the `NaN` and `Infinity` that Python and others write, as floats.
    """
    decoder = _LENIENT if allow_nan else _STRICT
    if len(text) < 100_000:
        return decoder.decode(text)
    with collector_paused():
        return decoder.decode(text)


def literal(text: str) -> Any:
    """What untyped `text` would be in JSON: a number, true, false or null, or else the string itself."""
    if text[-1:].isdigit():
        return Number(text) if re.fullmatch(NUMBER, text) else text
    return _WORDS.get(text, text)


def dumps(value: Any) -> str:
    """Write what `loads` gave, or plain Python values, as compact JSON."""
    if isinstance(value, dict):
        pairs = [
            f"{encode_basestring(key)}:{encode_basestring(item) if type(item) is str else dumps(item)}"
            for key, item in value.items()
        ]
        return "{" + ",".join(pairs) + "}"
    if isinstance(value, str):
        return value if type(value) is Number else encode_basestring(value)
    if isinstance(value, (list, tuple)):
        return "[" + ",".join(map(dumps, value)) + "]"
    return _SPELLINGS[value] if value is None or type(value) is bool else json.dumps(value)
