"""JSON read and written without changing it: numbers stay as written, and repeated keys all survive."""

import json
from json.encoder import encode_basestring
from typing import Any, NoReturn


class Number(str):
    """A JSON number, held as its text. Test for it before `str`."""

    __slots__ = ()


class RepeatedKey(str):
    """A key that its object already has. It equals only itself, so a dict holds it beside the first."""

    __slots__ = ()
    __hash__ = object.__hash__

    def __eq__(self, other: object) -> bool:
        return self is other


def _object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    members = dict(pairs)
    if len(members) < len(pairs):
        members = {}
        for key, value in pairs:
            members[RepeatedKey(key) if key in members else key] = value
    return members


def _refuse(constant: str) -> NoReturn:
    raise ValueError(f"{constant} is not JSON")


_DECODER = json.JSONDecoder(parse_int=Number, parse_float=Number, parse_constant=_refuse, object_pairs_hook=_object)


def loads(text: str) -> Any:
    """Parse one document. Raises `ValueError` if it is not JSON, and `RecursionError` if it nests too deep."""
    return _DECODER.decode(text)


def dumps(value: Any) -> str:
    """Write what `loads` gave, or plain Python values, as compact JSON."""
    if isinstance(value, str):
        return value if type(value) is Number else encode_basestring(value)
    if isinstance(value, dict):
        return "{" + ",".join([f"{encode_basestring(key)}:{dumps(item)}" for key, item in value.items()]) + "}"
    if isinstance(value, list | tuple):
        return "[" + ",".join(map(dumps, value)) + "]"
    return json.dumps(value)
