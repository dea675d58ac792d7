"""Tables that arrive as text: rows of untyped cells under a header, among lines that stay as they are."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from tokenless.compress.records.fit import fit
from tokenless.compress.records.writer import Writer
from tokenless.compress.view import Draft, Output


class TextTable(NamedTuple):
    """A header and its rows, all of one length."""

    names: Sequence[str]
    rows: list[list[str]]


def draft(output: Output, parts: list[str | TextTable]) -> Draft | None:
    """The view of tables and the lines around them, or None if it could be misread."""
    if any(isinstance(part, str) and re.fullmatch(r"\d+ rows", part) for part in parts):
        return None
    if any(isinstance(part, TextTable) and _headless(part) for part in parts):
        return None
    writer = Writer(None, typed=False)
    tables = sum(isinstance(part, TextTable) for part in parts)

    def write() -> str:
        texts = (
            part if isinstance(part, str) else "\n".join(writer.table(part.rows, tables, names=_distinct(part.names)))
            for part in parts
        )
        return "\n".join(texts)

    return fit(output, writer, write, tabular=True)


def _headless(table: TextTable) -> bool:
    """Whether what was taken for a header is only the first row: its cells turn up again below."""
    echoed = [name for at, name in enumerate(table.names) if name and any(row[at] == name for row in table.rows[:50])]
    return 3 * len(echoed) >= len(table.names)


def _distinct(names: Sequence[str]) -> list[str]:
    """A joined query repeats names, and `name=value` would not say which was meant: the second is `name#2`.

    A column with no name goes by its position.
    """
    seen: dict[str, None] = {}
    for position, name in enumerate(names, 1):
        label, number = name or f"#{position}", 1
        while label in seen:
            number += 1
            label = f"{name}#{number}"
        seen[label] = None
    return list(seen)
