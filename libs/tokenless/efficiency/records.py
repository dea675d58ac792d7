"""Reads `efficiency-v1.jsonl`. The types hold what the report uses, and their annotations are the format's rules.

A field typed `Any` may be malformed without the log being refused: its figure is then unknown.
"""

import re
from collections.abc import Iterable, Iterator, Mapping
from functools import partial
from pathlib import Path
from typing import Annotated, Any, Literal, TypeGuard

import msgspec
from msgspec import Meta, Struct

from tokenless.errors import InvalidInputError

MAX_LINE_CHARS = 2**20

_MAX_COUNT = 2**63 - 1

Json = dict[str, Any]
Name = Annotated[str, Meta(min_length=1)]
_Count = Annotated[int, Meta(ge=0, le=_MAX_COUNT)]
_Sequence = Annotated[int, Meta(ge=1, le=_MAX_COUNT)]


class Route(Struct, gc=False):
    """The model that was asked."""

    model_id: Any = None


class PricedRoute(Route):
    """The model that was asked, and its rates."""

    price: Json = {}


class Sizes(Struct, gc=False, rename=lambda name: f"{name}_bytes"):
    """Bytes of a request, by source."""

    system: _Count | None = None
    user: _Count | None = None
    assistant: _Count | None = None
    tool: _Count | None = None
    tool_schema: _Count | None = None
    reasoning: _Count | None = None
    image_base64: _Count | None = None


class ToolSchema(Struct, gc=False):
    """Which tools a request offered."""

    identity: Any = None
    same_as_previous_request: Any = None


class _Record(Struct, tag_field="record_type", gc=False):
    schema_version: Literal[1]
    task_id: Name


class Start(_Record, tag="task_start"):
    """An attempt began."""

    route: Route


class Request(_Record, tag="request"):
    """A model call."""

    request_seq: _Sequence
    route: Route
    sizes: Sizes = msgspec.field(default_factory=Sizes)
    tool_schema: ToolSchema | list[Any] | str | int | float | bool | None = None  # any other JSON is ignored


class Tool(_Record, tag="tool"):
    """A tool call."""

    tool_seq: _Sequence
    tool_name: str
    outcome: str
    repetition: Any = msgspec.UNSET


class Context(_Record, tag="context"):
    """An experiment's decision about the history."""

    request_seq: _Sequence
    decision: str
    reason: str
    original_estimated_tokens: _Count
    sent_estimated_tokens: _Count


class Summary(_Record, tag="task"):
    """The totals of an attempt."""

    route: PricedRoute
    usage: Json = {}
    retries: Json = {}
    recorder: Json = {}
    turns: Any = None
    duration_ms: Any = None


Record = Start | Request | Tool | Context | Summary

_DECODER = msgspec.json.Decoder(Record, float_hook=float)  # with the hook, 1e400 is a bad rate and not a bad line
_RULES = {
    "": "a record must be a JSON object",
    "schema_version": "must be the integer 1",
    "record_type": "must be task_start, request, tool, context or task",
    "task_id": "must be a string that is not empty",
    ".*_seq": "must be an integer from 1",
    ".*_(bytes|tokens)": "must be an integer from 0 to 2^63 - 1",
    "tool_name|outcome|decision|reason": "must be a string",
    ".*": "must be an object",
}


def read(paths: Iterable[Path]) -> Iterator[tuple[str, Record, str]]:
    """Each record, between its place and its text. An error names the file, line and rule, and quotes no content."""
    seen: dict[tuple[str, type, int], str] = {}
    for path in paths:
        for place, line in _lines(path):
            record = _decode(line, place)
            key = record.task_id, type(record), number(record)
            if key in seen:
                rule = "an attempt has one record of each type and sequence number"
                raise InvalidInputError(f"{place}: {rule}, and this repeats {seen[key]}")
            seen[key] = place
            yield place, record, line


def number(record: Record) -> int:
    """Its sequence number, or 0 for a start or a summary."""
    return getattr(record, "request_seq", 0) or getattr(record, "tool_seq", 0)


def is_count(value: object) -> TypeGuard[int]:
    """Whether `value` is what the format calls an int, which neither `true` nor `2.0` is."""
    return type(value) is int and 0 <= value <= _MAX_COUNT


def broken_rule(error: msgspec.ValidationError, rules: Mapping[str, str]) -> str:
    """The field at fault, and the first of `rules` whose pattern is its name. msgspec's own message may quote input."""
    found = re.search(r"(?:missing required field `(\w+)`)?(?: - at `\$\.?([\w.\[\]]*)`)?$", str(error))
    field = ".".join(filter(None, found.group(2, 1))) if found else ""
    rule = next(rule for pattern, rule in rules.items() if re.fullmatch(pattern, field))
    return f"`{field}` {rule}" if field else rule


def _lines(path: Path) -> Iterator[tuple[str, str]]:
    name = str(path)
    try:
        with path.open(encoding="utf-8", errors="surrogateescape") as file:
            for count, line in enumerate(iter(partial(file.readline, MAX_LINE_CHARS), ""), 1):
                if len(line) == MAX_LINE_CHARS:
                    raise InvalidInputError(f"{name}:{count}: a line must be under {MAX_LINE_CHARS} characters")
                if line := line.lstrip("\ufeff").strip():  # logs that were joined have a byte order mark each
                    yield f"{name}:{count}", line
    except OSError as error:
        raise InvalidInputError(f"{name}: cannot be read: {error.strerror}") from None


def _decode(line: str, place: str) -> Record:
    try:
        record: Record = _DECODER.decode(line)
        return record
    except UnicodeError:
        rule = "the file must be UTF-8"
    except msgspec.ValidationError as error:
        rule = broken_rule(error, _RULES)
    except msgspec.DecodeError:
        rule = "a line must be one whole JSON object, and this one is malformed or cut short"
    except RecursionError:
        rule = "the JSON is nested too deeply"
    raise InvalidInputError(f"{place}: {rule}")
