"""Writes a parsed document as a view, within limits on what may be left out."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from itertools import chain, pairwise
from typing import Any, NamedTuple

from tokenless.compress import jsontext
from tokenless.compress._profile import profile
from tokenless.compress.jsontext import Number, RepeatedKey
from tokenless.compress.records import notation, prose, relevance, summary, table
from tokenless.compress.records.columns import ELSEWHERE, MISSING, Embedded, Field, flatten
from tokenless.compress.records.relevance import Role
from tokenless.compress.records.table import Column
from tokenless.compress.view import omitted

_LITERALS = {None: "null", True: "true", False: "false", MISSING: notation.ABSENT, ELSEWHERE: notation.COVERED}
_MIN_TEXT_CHARS = 160
_MIN_COPY_CHARS = 80
_NAMES_SHOWN = 12


class Limits(NamedTuple):
    """How much a view may spend."""

    row_chars: int
    """Per row, on fields that neither identify it nor report a failure."""
    text_chars: int
    """On the long strings of one field, across all its records."""
    rows: int
    """Per array."""


class Writer:
    """Spells one document. With no `limits` it loses nothing; with them, `left_out` says roughly how many characters."""

    def __init__(self, document: Any, *, typed: bool = True) -> None:
        self.limits: Limits | None = None
        self.left_out = 0
        self.dropped_rows = False
        self._document = document
        self._string = notation.string if typed else notation.text
        self._typed = typed
        self._profiles: dict[int, tuple[object, list[int], list[str]]] = {}

    def document(self, value: Any) -> str:
        """A whole document: like `value`, but with a line for each member and no outer brackets."""
        if type(value) is dict and value and not self._map(value, 1):
            return "\n".join(self._members(value, 1))
        if type(value) is list and (lines := self.table(value)):
            return "\n".join(lines)
        return self.value(value)

    def value(self, value: Any, peers: int = 1) -> str:
        """Any value. `peers` is the number of like values that share the limit on text."""
        kind = type(value)
        if kind is str:
            return self._text(value, peers) if len(value) > _MIN_TEXT_CHARS else self._string(value)
        if kind is Number:
            return str(value)
        if kind is dict:
            return self._map(value, peers) or "{" + " ".join(self._members(value, peers)) + "}"
        if kind is list:
            return self._array(value, peers)
        if kind is Embedded:
            return "{" + self._member(notation.EMBEDDED, self.value(value.value, peers), value.value) + "}"
        return _LITERALS[value]

    def _text(self, text: str, peers: int) -> str:
        if type(inner := self._unwrap(text)) is Embedded:
            return self.value(inner, peers)
        if self.limits:
            if text[0] == "{" and self._restates_document(text):
                return self._omit(len(text), omitted(len(text), "char")[:-1] + ": JSON much like this document]")
            limit = max(self.limits.text_chars // peers, _MIN_TEXT_CHARS)
            short = prose.shorten(text, _MIN_TEXT_CHARS // 4 if relevance.role([text]) is Role.OPAQUE else limit)
            self.left_out += abs(len(text) - len(short))
            text = short
        return self._string(text)

    def _unwrap(self, text: str) -> Any:
        """The JSON that `text` holds, or else `text`. The spacing inside it is not data."""
        if self._typed and text[:1] in ("{", "[") and not (self.limits and self._restates_document(text)):
            with suppress(ValueError):
                return Embedded(jsontext.loads(text))
        return text

    def _restates_document(self, text: str) -> bool:
        quoted = set(text[:20_000].split('"')[1::2])
        return len(quoted) >= 12 and len(quoted & self._strings) >= 0.85 * len(quoted)

    @cached_property
    def _strings(self) -> set[str]:
        found: set[str] = set()
        pending = [self._document]
        for value in pending:
            if isinstance(value, str):
                found.add(value)
            elif isinstance(value, dict | list) and len(pending) < 100_000:
                pending += chain.from_iterable(value.items()) if isinstance(value, dict) else value[:1000]
        return found

    def _omit(self, chars: int, note: str) -> str:
        self.left_out += chars
        return note

    def _members(self, members: dict[str, Any], peers: int) -> Iterator[str]:
        links = relevance.link_family(members) if self.limits and len(members) > 4 else ()
        if self.limits and len(members) > 2 and (count := _bare_keys(members)) > 5:
            yield self._omit(20 * count, omitted(count, "valueless key"))
            return
        said: dict[str, str] = {}
        for name, value in members.items():
            if name not in links:
                key, text = notation.key(name), self.value(value, peers)
                if len(text) > _MIN_COPY_CHARS and '"' not in key and said.setdefault(text, key) != key:
                    yield f"{key}=${{{said[text]}}}"
                    continue
                if type(name) is RepeatedKey:
                    said.clear()
                yield self._member(key, text, value)
        if links:
            yield self._omit(sum(len(members[name]) for name in links), omitted(len(links), "link"))

    @staticmethod
    def _member(key: str, text: str, value: Any) -> str:
        if type(value) is dict and value and text[-2:] != "\n}":
            return f"{key}.{text[1:-1]}" if len(value) == 1 else key + text
        return f"{key}={text}"

    def _map(self, members: dict[str, Any], peers: int) -> str:
        """An object whose members are like records, as a table. Else nothing."""
        if len(members) < 4 or set(map(type, members.values())) != {dict} or RepeatedKey in map(type, members):
            return ""
        records = list(members.values())
        if 2 * sum(map(len, records)) < len(records) * len(set(chain.from_iterable(records))):
            return ""
        if self.limits and _bare_keys(members):
            return ""
        lines = self.table(records, peers, keys=list(members))
        return _bracketed("{", lines, "}") if lines else ""

    def _array(self, items: list[Any], peers: int) -> str:
        if self.limits and (text := summary.series(items, self.value)):
            return self._omit(8 * len(items), text)
        if lines := self.table(items, peers):
            return _bracketed("[", lines, "]")
        chosen, notes = self._choose_rows(items, peers)
        texts = [self.value(items[at], peers * len(chosen)) for at in chosen]
        return "[" + " ".join([*_with_gaps(texts, chosen, len(items), "item"), *notes]) + "]"

    def table(
        self, records: list[Any], peers: int = 1, *, keys: Sequence[str] = (), names: Sequence[str] = ()
    ) -> list[str]:
        """The lines of a table, or none if `records` do not make one. `keys` name the rows, `names` the columns."""
        if len(records) < 2 or type(records[0]) not in (dict, list):
            return []
        if not names and (len(records) - 1) * len(records[0]) < (8 if type(records[0]) is dict else 40):
            return []
        chosen, notes = self._choose_rows(records, peers, names)
        fields = flatten(records if len(chosen) == len(records) else [records[at] for at in chosen], self._unwrap)
        if not fields or (type(records[0]) is list and not names and len(fields) > len(records)):
            return []
        if names:
            fields = [field._replace(path=(notation.key(name),)) for name, field in zip(names, fields, strict=True)]
        if keys:
            fields.insert(0, Field(("(key)",), [keys[at] for at in chosen]))
        columns = [Column(field, self._cells(field.values, peers)) for field in fields]
        table.derive(columns)
        if self.limits:
            columns = self._choose_columns(columns, notes, flat=type(records[0]) is list)
        lines = table.lay_out(columns, notes)
        body = _with_gaps(lines[-len(chosen) :], chosen, len(records), "row")
        return [f"{len(records)} rows", *lines[: -len(chosen)], *body]

    def _cells(self, values: list[Any], peers: int) -> list[str]:
        types = set(map(type, values))
        if types == {Number}:
            return values
        if dict in types or list in types or Embedded in types or {str, Number} <= types:
            filled = sum(map(bool, values)) - values.count(MISSING) - values.count(ELSEWHERE)
            if self.limits and filled == len(values) and values.count(values[0]) == filled:
                filled = 1
            return [self.value(value, peers * max(filled, 1)) for value in values]
        distinct = dict.fromkeys(values)
        spelled = {value: self.value(value, peers * len(distinct)) for value in distinct}
        return list(map(spelled.__getitem__, values))

    def _choose_columns(self, columns: list[Column], notes: list[str], *, flat: bool) -> list[Column]:
        assert self.limits
        if (flat or not self._typed) and self.limits.row_chars:
            return columns  # whoever asked for a flat table chose its columns
        kept = relevance.needed(columns, self.limits.row_chars)
        dropped = [column for column in columns if column not in kept]
        if not dropped:
            return columns
        self.left_out += sum(column.cost for column in dropped)
        shallow = sorted(dropped, key=lambda column: len(column.path))[:_NAMES_SHOWN]
        listed = notation.fields([(column.path, "") for column in dropped if column in shallow])
        notes.append(f"{omitted(len(dropped), 'field')[:-1]}: {listed}{' …' * (len(shallow) < len(dropped))}]")
        for column in shallow:
            if len(column.cells) >= 12 and not column.template and relevance.role(column.values) is Role.MEASURE:
                notes.append(f"{notation.dotted(column.path)}: {summary.span(column.values, self.value)}")
        return kept

    def _choose_rows(self, items: list[Any], peers: int, names: Sequence[str] = ()) -> tuple[Sequence[int], list[str]]:
        """The indexes of the items to show and, if that is not all, counts per value over all of them."""
        if not self.limits or len(items) <= max(self.limits.rows // peers, 4):
            return range(len(items)), []
        room = max(self.limits.rows // peers, 4)
        if id(items) not in self._profiles:
            found = profile(items)
            labels = {f"[{at}]": name for at, name in enumerate(names)}
            notes = [
                f"{labels.get(name, name)} in all rows: {summary.counts(values, self.value)}"
                for name, values in found.categorical.items()
            ]
            self._profiles[id(items)] = (items, found.notable, notes)
        _, notable, notes = self._profiles[id(items)]
        ends = chain.from_iterable((2 * at, 2 * at + 1, len(items) - 1 - at) for at in range(room // 2))
        chosen = list(dict.fromkeys(chain((0, len(items) - 1), notable[: room * 3 // 4], ends)))[:room]
        self.dropped_rows = True
        self.left_out += 100 * (len(items) - len(chosen))
        return sorted(chosen), list(notes)


def _bracketed(opening: str, lines: list[str], closing: str) -> str:
    return opening + "\n".join(lines) + "\n" + closing


def _with_gaps(texts: list[str], chosen: Sequence[int], total: int, unit: str) -> list[str]:
    if len(chosen) == total:
        return texts
    shown = []
    for text, (previous, at) in zip(texts, pairwise([-1, *chosen]), strict=True):
        shown += [omitted(at - previous - 1, unit), text] if at > previous + 1 else [text]
    return shown


def _bare_keys(members: dict[str, Any]) -> int:
    """The number of keys in a tree of objects that holds no value at all, or else 0."""
    count = len(members)
    for value in members.values():
        if type(value) is not dict or (value and not (below := _bare_keys(value))):
            return 0
        count += below if value else 0
    return count
