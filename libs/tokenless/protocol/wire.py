"""Protocol v2 as JSON. A request is checked against the fields of its type, so the schema is written once."""

from collections.abc import Collection, Mapping, Sequence
from enum import StrEnum
from types import UnionType
from typing import Any, get_args, get_origin

from tokenless.compress import jsontext
from tokenless.compress.markers import RecoveryMethod
from tokenless.errors import InvalidInputError
from tokenless.protocol.types import Attribution, BeforeModelRequest, PostToolRequest, PreToolRequest, RetrieveRequest

VERSION = 2
Request = BeforeModelRequest | PreToolRequest | PostToolRequest | RetrieveRequest
OPERATIONS: Mapping[str, type[Request]] = {
    "before_model": BeforeModelRequest,
    "pre_tool": PreToolRequest,
    "post_tool": PostToolRequest,
    "retrieve": RetrieveRequest,
}

_ENVELOPE = ("protocol_version", "operation", "attribution", "input")
_EXPECTED = {str: "a string", bool: "true or false", list: "an array", dict: "an object"}


def decode_request(data: bytes) -> Request:
    """Read one envelope."""
    return read_envelope(parse(data, "the envelope"))


def parse(data: bytes, where: str) -> Any:
    """Read JSON. Bytes that are not UTF-8 are kept, so that odd content can still be passed through."""
    try:
        return jsontext.loads(data.decode("utf-8-sig", "surrogateescape"))
    except RecursionError:
        raise _malformed(where, "it nests too deep") from None
    except ValueError as error:
        raise _malformed(where, str(error)) from None


def read_envelope(envelope: Any) -> Request:
    """Check a parsed envelope, and make its request."""
    version = _expect(dict, envelope, "the envelope").get("protocol_version")
    if version is not None and _whole_number(version, "protocol_version") != VERSION:
        raise InvalidInputError(f"unsupported protocol_version {version} (supported: {VERSION})")
    _check_fields(envelope, _ENVELOPE, _ENVELOPE, "the envelope")
    _whole_number(version, "protocol_version")
    kind = OPERATIONS[_one_of(OPERATIONS, envelope["operation"], "operation")]
    attribution = _record(Attribution, envelope["attribution"], "attribution", task_id=None)
    request: Request = _record(kind, envelope["input"], "input", attribution=attribution)
    return request


def operation(request: Request) -> str:
    """The name of the operation that `request` asks for."""
    return next(name for name, kind in OPERATIONS.items() if isinstance(request, kind))


def encode_response(request: Request, response: tuple[Any, ...]) -> bytes:
    """Write the envelope that answers `request`, as one line."""
    envelope = dict(zip(_ENVELOPE, (VERSION, operation(request), _fields(request.attribution)), strict=False))
    # The escape that Python writes for a lone surrogate is also JSON's.
    return (jsontext.dumps(envelope | {"result": _fields(response)}) + "\n").encode(errors="backslashreplace")


def _fields(record: Any) -> dict[str, Any]:
    return {
        name: sorted(value) if isinstance(value, frozenset) else value
        for name, value in record._asdict().items()
        if value is not None or type(record).__annotations__[name] is Any
    }


def _record(kind: Any, value: Any, where: str, **given: Any) -> Any:
    names = [name for name in kind._fields if name not in given]
    # A host must state its recovery method: assuming one would offer markers that cannot be redeemed.
    required = [name for name in names if name not in kind._field_defaults or name == "recovery"]
    _check_fields(_expect(dict, value, where), names, required, where)
    return kind(**given, **{name: _value(kind.__annotations__[name], value[name], f"{where}.{name}") for name in value})


def _value(kind: Any, value: Any, where: str) -> Any:
    if kind is Any:
        return value
    if isinstance(kind, UnionType):
        return None if value is None else _value(get_args(kind)[0], value, where)
    if get_origin(kind) in (Sequence, Collection):
        return tuple(_value(get_args(kind)[0], item, where) for item in _expect(list, value, where))
    if kind is RecoveryMethod:
        return _recovery(value, where)
    if issubclass(kind, tuple):
        return _record(kind, value, where)
    if issubclass(kind, StrEnum):
        return kind(_one_of(list(kind), value, where))
    return _whole_number(value, where) if kind is int else _expect(kind, value, where)


def _recovery(value: Any, where: str) -> RecoveryMethod:
    names = ("kind", "name") if _expect(dict, value, where).get("kind") == "tool" else ("kind",)
    _check_fields(value, names, names, where)
    if _one_of(("none", "shell", "tool"), value["kind"], f"{where}.kind") != "tool":
        return RecoveryMethod(value["kind"])
    name = _expect(str, value["name"], f"{where}.name")
    try:
        return RecoveryMethod.tool(name)
    except ValueError as error:
        raise _malformed(where, str(error)) from None


def _check_fields(value: dict[str, Any], known: Sequence[str], required: Sequence[str], where: str) -> None:
    for name in value:
        if isinstance(name, jsontext.RepeatedKey):
            raise _malformed(where, f"duplicate field {name[:80]!r}")
        if name not in known:
            raise _malformed(where, f"unknown field {name[:80]!r}, expected one of {', '.join(known)}")
    for name in required:
        if name not in value:
            raise _malformed(where, f"missing field {name!r}")


def _one_of(choices: Collection[str], value: Any, where: str) -> str:
    if _expect(str, value, where) not in choices:
        raise _malformed(where, f"unknown variant {value[:80]!r}, expected one of {', '.join(choices)}")
    return str(value)


def _whole_number(value: Any, where: str) -> int:
    if not (isinstance(value, jsontext.Number) and value.isdigit() and len(value) < 10):
        raise _malformed(where, "expected a whole number below one billion")
    return int(value)


def _expect(kind: type, value: Any, where: str) -> Any:
    if type(value) is not kind:
        raise _malformed(where, f"expected {_EXPECTED[kind]}")
    return value


def _malformed(where: str, cause: str) -> InvalidInputError:
    return InvalidInputError(f"malformed protocol payload: {where}: {cause}")
