"""Writes a parsed document as a view, within limits on what may be left out."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cached_property
from itertools import chain, pairwise, starmap
from typing import Any, NamedTuple

from tokenless.compress import jsontext, signals
from tokenless.compress.jsontext import Number, RepeatedKey
from tokenless.compress.records import notation, prose, relevance, rows, summary, table
from tokenless.compress.records.columns import ELSEWHERE, MISSING, Embedded, Field, flatten
from tokenless.compress.records.relevance import Role
from tokenless.compress.records.table import Column
from tokenless.compress.view import omitted

_GAPS = {MISSING: notation.ABSENT, ELSEWHERE: notation.COVERED}
_JSON_STARTS = ('{"', "{\n", "{ ", "[{", "[\n", '["')
_MIN_TEXT_CHARS = 160
_MIN_COPY_CHARS = 80
_MIN_ROWS = 4
_COUNTED_ROWS = 100
"""A reader cannot be trusted to count more rows than this."""
_NAMES_SHOWN = 12
_SPARE_ROWS = 12
"""Every table has the room of this many more rows, since there is little to gain by thinning a short one."""
_RARE_ROW_CHARS = 100
_BLOB_CHARS = 80
_FEW_TEXTS = 5
_MAX_COMPARED = 30


class Limits(NamedTuple):
    """How much a view may spend."""

    row_chars: int
    """Per row, on fields that neither identify it nor report a failure."""
    text_chars: int
    """On the long strings of one field, across all its records."""
    rows: int
    """Per array."""
    whole_rows: bool = True
    """Whether records keep their own readable fields, and a flat table every column that was asked for."""
    shared: bool = True
    """Whether the arrays of one field share `rows` between them."""

    def rows_for(self, peers: int) -> int:
        """The rows that each of `peers` like arrays may show."""
        return max(self.rows // peers if self.shared else self.rows, _MIN_ROWS)


class _Note(str):
    """What stands in the place of a value that is left out."""


class Writer:
    """Spells one document. With no `limits` it loses nothing; with them, about `left_out` characters.

    `ordered` keeps the members of a lone object in their order, which has meaning in XML.
    """

    def __init__(self, document: Any, *, typed: bool = True, stream: bool = False, ordered: bool = False) -> None:
        self.limits: Limits | None = None
        self.left_out = 0
        self.dropped_rows = False
        self.longest = 0
        """The least limit on rows at which every row worth showing is shown."""
        self._document = document
        self._string = notation.string if typed else notation.text
        self._typed = typed
        self._stream = stream
        self._ordered = ordered
        # Each entry holds its array, so that the array's id is not reused.
        self._samples: dict[tuple[int, bool], tuple[object, rows.Sample | None]] = {}

    def document(self, value: Any) -> str:
        """A whole document: like `value`, but with a line for each member and no outer brackets."""
        if type(value) is dict and value:
            return self._map(value, 1) or "\n".join(self._members(value, 1))
        if type(value) is list and (lines := self.table(value)):
            return "\n".join(lines)
        return self.value(value)

    def value(self, value: Any, peers: int = 1) -> str:
        """Any value. `peers` is the number of like values that share the limit on text."""
        kind = type(value)
        if kind is Number:
            return str(value)
        if kind is str and len(value) <= _MIN_TEXT_CHARS and value[:2] != '{"':
            return self._string(value)
        if kind is bool or value is None:
            return jsontext.dumps(value)
        value = self._unwrap(value)
        if type(value) is str:
            return self._string(self._shortened(value, peers))
        if type(value) is dict:
            return self._map(value, peers) or "{" + " ".join(self._members(value, peers, inline=True)) + "}"
        if type(value) is list:
            return self._array(value, peers)
        if type(value) is Embedded:
            return "{" + self._member(value.step, self.value(value.value, peers)) + "}"
        return value if type(value) is _Note else _GAPS[value] if value in _GAPS else jsontext.dumps(value)

    def _shortened(self, text: str, peers: int) -> str:
        if not self.limits or len(text) <= _MIN_TEXT_CHARS:
            return text
        limit = max(self.limits.text_chars // peers, _MIN_TEXT_CHARS)
        if peers <= _FEW_TEXTS:  # a string with few peers is often what was asked for: a page, a file, an issue's body
            limit *= 8
        elif signals.is_failure(text[:100]) and self.limits.row_chars:
            limit *= 3
        # A lone token may be a cursor, which is of use only whole.
        blob = (peers > 1 or len(text) > 4000) and " " not in text and relevance.role([text]) is Role.OPAQUE
        short = prose.without_tags(text) if len(text) < 4 * limit else text
        short = prose.shorten(short, _BLOB_CHARS if blob else limit)
        self.left_out += 0 if short == text else max(len(text) - len(short), 1)
        return short

    def _unwrap(self, value: Any) -> Any:
        """The JSON that a string holds, named values as an object, a note in place of filler, or else `value`."""
        if type(value) is str and value[:2] in _JSON_STARTS and self._typed:
            if self.limits and len(value) > 300 and self._restates_document(value):
                return self._omit(len(value), omitted(len(value), "char")[:-1] + ": JSON much like this document]")
            with suppress(ValueError):
                return Embedded(notation.EMBEDDED, jsontext.loads(value))
        elif self.limits and type(value) is dict and (count := _bare_keys(value)) > 5:
            return self._omit(20 * count, omitted(count, "valueless key"))
        elif self.limits and type(value) is list and len(value) < self.limits.rows and (named := _by_name(value)):
            self.left_out += 1  # the order of the items
            return named
        return value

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
        return _Note(note)

    def _members(self, members: dict[str, Any], peers: int, *, inline: bool = False) -> Iterator[str]:
        links = relevance.link_family(members) if self.limits and len(members) > 4 else ()
        if self.limits and len(members) > max(self.limits.rows_for(peers), _COUNTED_ROWS):
            chosen, _ = self._choose_rows(list(members.values()), peers)
            pairs = list(members.items())
            texts = [self._member(notation.key(pairs[at][0]), self.value(pairs[at][1], len(chosen))) for at in chosen]
            yield from _with_gaps(texts, chosen, len(pairs), "key")
            return
        if links:
            yield self._omit(sum(len(members[name]) for name in links), omitted(len(links), "link"))
        named = [(notation.key(name), self.value(value, peers)) for name, value in members.items() if name not in links]
        if RepeatedKey not in map(type, members):  # else order matters, and a name does not say which is meant
            named = _said_once(named, members)
            if inline and not self._ordered:  # a field after a table would be far from the line that it belongs to
                named.sort(key=lambda pair: "\n" in pair[1])
        yield from starmap(self._member, named)

    @staticmethod
    def _member(key: str, text: str) -> str:
        return key + text if text[0] == "{" and text != "{}" else f"{key}={text}"

    def _map(self, members: dict[str, Any], peers: int) -> str:
        """An object whose members are like records, as a table. Else nothing."""
        if len(members) < 4 or set(map(type, members.values())) != {dict} or RepeatedKey in map(type, members):
            return ""
        records = list(members.values())
        if 2 * sum(map(len, records)) < len(records) * len(set(chain.from_iterable(records))):
            return ""
        lines = self.table(records, peers, keys=list(members))
        return _bracketed("{", lines, "}") if lines else ""

    def _array(self, items: list[Any], peers: int) -> str:
        if self.limits and self.limits.shared and items and peers > 8 * self.limits.rows:  # deep in a large tree
            return self._omit(100 * len(items), omitted(len(items), "item"))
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
        if not names and not _repeats_enough(records):
            return []
        chosen, notes = self._choose_rows(records, peers, names)
        if len(chosen) < 2 and not names:
            return []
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
            columns = self._choose_columns(columns, notes, peers, flat=type(records[0]) is list)
            if _COUNTED_ROWS <= len(chosen) == len(records):
                notes += [summary.tally(c.path, c.values, self.value) for c in relevance.worth_counting(columns)]
        lines = table.lay_out(columns, notes, every_row=len(chosen) == len(records), typed=self._typed)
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
            with self._more_room(0 < 2 * filled <= len(values)):
                return [self.value(value, peers * max(filled, 1)).replace("\n", "\n ") for value in values]
        distinct = dict.fromkeys(values)
        peers *= sum(type(value) is str and len(value) > _MIN_TEXT_CHARS for value in distinct) or 1
        spelled = {value: self.value(value, peers) for value in distinct}
        return list(map(spelled.__getitem__, values))

    @contextmanager
    def _more_room(self, seldom_filled: bool) -> Iterator[None]:
        """What few records have, such as a rule's alerts, keeps some detail even where the records keep none."""
        limits = self.limits
        if limits and seldom_filled:
            self.limits = limits._replace(row_chars=max(limits.row_chars, _RARE_ROW_CHARS))
        yield
        self.limits = limits

    def _choose_columns(self, columns: list[Column], notes: list[str], peers: int, *, flat: bool) -> list[Column]:
        assert self.limits
        if flat and self.limits.whole_rows:
            return columns
        room = self.limits.row_chars * (len(columns[0].cells) + _SPARE_ROWS // peers)
        kept = relevance.needed(columns, room, own_fields=self.limits.whole_rows)
        dropped = [column for column in columns if column not in kept]
        if not dropped:
            return columns
        self.left_out += sum(column.cost for column in dropped)
        shallow = sorted(dropped, key=lambda column: len(column.path))[:_NAMES_SHOWN]
        listed = notation.fields([(column.path, "") for column in dropped if column in shallow])
        notes.append(f"{omitted(len(dropped), 'field')[:-1]}: {listed}{' …' * (len(shallow) < len(dropped))}]")
        for column in shallow:
            if len(column.counts) >= 12 and len(column.path) < 3 and relevance.role(column.values) is Role.MEASURE:
                notes.append(f"{notation.dotted(column.path)}: {summary.span(column.values, self.value)}")
        if not self.limits.whole_rows and peers == 1:
            notes += summary.ends([column for column in shallow if relevance.is_readable(column)])
        return kept

    def _choose_rows(self, items: list[Any], peers: int, names: Sequence[str] = ()) -> tuple[Sequence[int], list[str]]:
        """The indexes of the items to show and, if that is not all, counts per value over all of them."""
        if not self.limits or len(items) <= _MIN_ROWS:
            return range(len(items)), []
        room = self.limits.rows_for(peers)
        stream = self._stream and items is self._document
        sample = self._sample(items, False, lambda spell: rows.without_repeats(items, spell, stream=stream))
        if len(items) > _SPARE_ROWS:
            self.longest = max(self.longest, peers * len(sample.ranked if sample else items))
        if sample and not stream and 3 * len(items) < 4 * len(sample.ranked) <= 3 * room:
            sample = None  # too few repeats to be worth their gaps
        if sample:
            chosen = list(sample.ranked[:room])
        elif len(items) > room:
            sample = self._sample(items, True, lambda spell: rows.notable(items, spell, names))
            ends = chain.from_iterable((2 * at, 2 * at + 1, len(items) - 1 - at) for at in range(room // 2))
            ranked = chain((0, len(items) - 1), sample.ranked[: room * 3 // 4] if sample else (), ends)
            chosen = list(dict.fromkeys(ranked))[:room]
        if not sample or len(chosen) == len(items):
            return range(len(items)), []
        self.dropped_rows = True
        self.left_out += 100 * (len(items) - len(chosen))
        return sorted(chosen), list(sample.notes)

    def _sample(
        self, items: list[Any], forced: bool, take: Callable[[summary.Spell], rows.Sample | None]
    ) -> rows.Sample | None:
        """What `take` makes of `items`, which is the same under any limits and so is worked out once."""
        if (id(items), forced) not in self._samples:
            self._samples[id(items), forced] = (items, take(lambda value: self.value(value, len(items))))
        return self._samples[id(items), forced][1]


def _repeats_enough(records: list[Any]) -> bool:
    """Whether a table would save more than its header costs."""
    first = records[0]
    if type(first) is list:
        return (len(records) - 1) * len(first) >= 40
    return (len(records) - 1) * sum(len(value) + 1 if type(value) is dict else 1 for value in first.values()) >= 8


def _said_once(named: list[tuple[str, str]], members: dict[str, Any]) -> list[tuple[str, str]]:
    """Spelled members, where a long one that repeats an earlier one, or an item of a short array, only names it."""
    long = [at for at, (key, text) in enumerate(named) if len(text) > _MIN_COPY_CHARS and '"' not in key]
    said: list[tuple[str, Any]] = []
    for at in long[:_MAX_COMPARED]:
        key, value = named[at][0], members[named[at][0]]
        # Equality is quick, but takes 1 for "1".
        same = (name for name, other in said if other == value and jsontext.dumps(other) == jsontext.dumps(value))
        if first := next(same, None):
            named[at] = key, f"(same as {first})"
            continue
        said.append((key, value))
        if type(value) is list and len(value) <= _SPARE_ROWS:
            said += [(f"{key}[{index}]", item) for index, item in enumerate(value)]
    return named


def _bracketed(opening: str, lines: list[str], closing: str) -> str:
    return opening + "\n".join(lines) + "\n" + closing


def _with_gaps(texts: list[str], chosen: Sequence[int], total: int, unit: str) -> list[str]:
    if len(chosen) == total:
        return texts
    shown = []
    for text, (previous, at) in zip(texts, pairwise([-1, *chosen]), strict=True):
        shown += [omitted(at - previous - 1, unit), text] if at > previous + 1 else [text]
    return shown + [omitted(total - chosen[-1] - 1, unit)] * (chosen[-1] < total - 1)


def _by_name(items: list[Any]) -> Embedded | None:
    """An array of `{"name": n, "value": v}`, such as tags, headers or attributes, as an object."""
    if not items or type(items[0]) is not dict or len(items[0]) != 2:
        return None
    name, value = sorted(items[0], key=str.lower)
    if name.lower() not in ("key", "name") or value.lower() != "value":
        return None
    if not all(type(item) is dict and item.keys() == {name, value} and type(item[name]) is str for item in items):
        return None
    members = {item[name]: item[value] for item in items}
    return Embedded(f"({name}:{value})", members) if len(members) == len(items) else None


def _bare_keys(members: dict[str, Any]) -> int:
    """The number of keys in a tree of objects that holds no value at all, or else 0."""
    count = len(members)
    for value in members.values():
        if type(value) is not dict or (value and not (below := _bare_keys(value))):
            return 0
        count += below if value else 0
    return count
