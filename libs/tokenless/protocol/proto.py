"""Protocol v2 as protobuf. Fields have the names of the JSON form, and a request passes the same checks."""

from typing import Any

from google.protobuf.message import DecodeError, Message

from tokenless.compress import jsontext
from tokenless.errors import InvalidInputError
from tokenless.protocol import wire
from tokenless.protocol.types import Disposition, PostToolResponse
from tokenless.v1.calls_pb2 import CompressRequest, CompressResponse

MEDIA_TYPE = "application/x-protobuf"

_HOLD_JSON = ("tools", "visible_context", "arguments")


def encode_request(request: wire.Request) -> CompressRequest:
    """The message for `request`. A `ValueError` means that protobuf cannot hold it, as with a lone surrogate."""
    message = CompressRequest(protocol_version=wire.VERSION)
    _fill(message.attribution, request.attribution)
    _fill(getattr(message, wire.operation(request)), request)
    return message


def decode_request(data: bytes) -> tuple[wire.Request, CompressRequest]:
    """The request in `data`, and the message, which also says how to serve it."""
    try:
        message = CompressRequest.FromString(data)
    except DecodeError:
        raise InvalidInputError("the request is not a protobuf CompressRequest") from None
    if not (operation := message.WhichOneof("input")):
        raise InvalidInputError(f"the request has no input: one of {', '.join(wire.OPERATIONS)}")
    envelope = {
        "protocol_version": jsontext.Number(message.protocol_version),
        "operation": operation,
        "attribution": _plain(message.attribution),
        "input": _plain(getattr(message, operation)),
    }
    return wire.read_envelope(envelope), message


def encode_response(request: wire.Request, response: tuple[Any, ...]) -> bytes:
    """The message that answers `request`."""
    if isinstance(response, PostToolResponse) and response.disposition != Disposition.APPLIED:
        response = response._replace(output=None)  # type: ignore[arg-type]
    message = CompressResponse()
    _fill(getattr(message, wire.operation(request)), response)
    return message.SerializeToString()


def _fill(message: Any, record: Any) -> None:
    message.SetInParent()
    for name, field in message.DESCRIPTOR.fields_by_name.items():
        value = jsontext.dumps(getattr(record, name)) if name in _HOLD_JSON else getattr(record, name)
        if value is None:
            continue
        if field.message_type:
            _fill(getattr(message, name), value)
        elif field.is_repeated:
            getattr(message, name).extend(sorted(value) if isinstance(value, frozenset) else value)
        elif field.type == field.TYPE_BYTES:
            # In JSON, the escape that Python writes for a lone surrogate stands for it exactly.
            setattr(message, name, value.encode(errors="backslashreplace" if name in _HOLD_JSON else "strict"))
        else:
            setattr(message, name, value)


def _plain(message: Message) -> dict[str, Any]:
    """`message` as `jsontext` would give its JSON form."""
    fields = (field for field in message.DESCRIPTOR.fields if not field.has_presence or message.HasField(field.name))
    return {field.name: _value(field, getattr(message, field.name)) for field in fields}


def _value(field: Any, value: Any) -> Any:
    if field.name in _HOLD_JSON:
        return wire.parse(value or b"null", f"input.{field.name}")
    if field.message_type:
        return _plain(value)
    if field.is_repeated:
        return list(value)
    if isinstance(value, bytes):
        return value.decode(errors="surrogateescape")
    return jsontext.Number(value) if type(value) is int else value
