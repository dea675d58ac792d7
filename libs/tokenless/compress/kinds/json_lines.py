"""A JSON object or array per line: records, structured logs and the event streams of test runners and compilers."""

import re
from contextlib import suppress
from typing import Any

from tokenless.compress import jsontext
from tokenless.compress.view import ContentType, Draft, Output

CONTENT_TYPE = ContentType.JSON
DATA_FILE = True

_TEXT = "(text)"


def recognises(output: Output) -> bool:
    """Text that is mostly objects, each starting at the margin, or else an array to a line."""
    head = output.text[:200_000]
    if arrays := re.match(r"(?:\[.*\]\n){3}", head):
        with suppress(ValueError):  # a log's lines may be in brackets too
            return bool(_records(arrays[0]))
    if not re.search(r"\}[ \t\r]*+\n++\{", head):
        return False
    lines = head.split("\n", 100)[:100]
    return 4 * sum(line.startswith(('{"', "{ ")) for line in lines) >= 3 * sum(map(bool, lines)) or lines[0] == "{"


def draft(output: Output) -> Draft | None:
    """The records as a table. A line that is not JSON keeps its place, as a record with one field."""
    from tokenless.compress.records.fit import fit
    from tokenless.compress.records.writer import Writer

    try:
        records = _records(output.text)
    except ValueError:
        return None
    writer = Writer(records, stream=True)
    return fit(output, writer, lambda: writer.document(records))


def _records(text: str) -> list[Any]:
    if text.startswith("{\n"):  # indented objects one after another, as jq prints them
        return list(jsontext.loads("[" + text.replace("\n}\n{", "\n},{") + "]", allow_nan=True))
    with suppress(ValueError):  # one document parses faster than many, and its records share their keys
        records: list[Any] = jsontext.loads("[" + text.strip().replace("\n", ",\n") + "]", allow_nan=True)
        if len(records) == text.strip().count("\n") + 1 and set(map(type, records)) in ({dict}, {list}):
            return records
    records = [_record(line) for line in text.split("\n") if line.strip()]
    if 4 * sum(_TEXT in record for record in records) > len(records) or f'"{_TEXT}"' in text:
        raise ValueError("lines that are not JSON are too many, or could not be told from those that are")
    return records


def _record(line: str) -> Any:
    try:
        return jsontext.loads(line, allow_nan=True) if line.startswith("{") else {_TEXT: line}
    except ValueError:
        return {_TEXT: line}
