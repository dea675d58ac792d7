"""A JSON object per line: records, structured logs and the event streams of test runners and compilers."""

import re
from typing import Any

from tokenless.compress import jsontext
from tokenless.compress.view import ContentType, Draft, Output

CONTENT_TYPE = ContentType.JSON
DATA_FILE = True

_TEXT = "(text)"


def recognises(output: Output) -> bool:
    """Text that is mostly objects, each starting at the margin."""
    head = output.text[:200_000]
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
    except (ValueError, RecursionError):
        return None
    writer = Writer(records)
    return fit(output, writer, lambda: writer.document(records))


def _records(text: str) -> list[Any]:
    if text.startswith("{\n"):  # indented objects one after another, as jq prints them
        return list(jsontext.loads("[" + text.replace("\n}\n{", "\n},{") + "]"))
    records = []
    with jsontext.collector_paused():
        for line in text.split("\n"):
            try:
                record = jsontext.loads(line) if line.startswith("{") else {_TEXT: line}
            except ValueError:
                record = {_TEXT: line}
            if line.strip():
                records.append(record)
    if 4 * sum(_TEXT in record for record in records) > len(records):
        raise ValueError("too many lines are not JSON")
    return records
