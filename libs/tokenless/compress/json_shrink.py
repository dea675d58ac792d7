"""JSON made smaller while it stays JSON of the same shape, for callers that cannot take a text view."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence, Sized
from itertools import chain, islice
from typing import Any, NamedTuple

from tokenless.compress import clip, jsontext
from tokenless.compress.records.profile import Profile, profile
from tokenless.compress.view import DEFAULT_MAX_VIEW_CHARS, AppliedOperation, Draft


class Limits(NamedTuple):
    """What the caller asked for. None means that it did not ask."""

    strings: int | None = None
    """The most characters in a string, its marker included."""
    arrays: int | None = None
    """The most items in an array, besides its tail."""
    tail: int | None = None
    depth: int | None = None
    """The depth of the deepest container that is kept. The root's is 0."""


DEFAULT_LIMITS = Limits(strings=4096, arrays=32, tail=8, depth=8)

_NO_LIMIT = 1 << 62


class _Level(NamedTuple):
    """How hard one attempt cuts."""

    strings: int = _NO_LIMIT
    arrays: int = _NO_LIMIT
    tail: int = 8
    depth: int = _NO_LIMIT
    members: int = _NO_LIMIT
    notable: int = 0
    """How many failures and rare items an array may keep beyond its limit."""
    names: float = 0
    """The share of the output that may go on naming the records that one array omits."""


_LEVELS = (
    _Level(4096, 32, 8, 32, _NO_LIMIT, 200, 0.6),
    _Level(1024, 16, 4, 32, _NO_LIMIT, 50, 0.6),
    _Level(400, 6, 2, 16, 200, 12, 0.6),
    _Level(240, 3, 1, 16, 100, 4, 0.6),
    _Level(240, 1, 0, 16, 100, 2, 0.6),
    _Level(160, 1, 0, 8, 100, 0, 0.6),
    _Level(160, 1, 0, 3, 50, 1, 0.6),
    _Level(160, 1, 0, 5, 30, 1, 0.02),
    _Level(160, 1, 0, 1, 10, 1),
    _Level(160, 1, 0, 0, 10),
)
"""Tried in turn until the output fits."""

_DEEP = 8
_DEEP_STRING_CHARS = 160
"""Below the default depth, strings are cut short; cutting whole subtrees there would lose records' names."""
_CONSTANT_CHARS = 48
_NAMING_COLUMNS = 4
_COUNTED_COLUMNS = 6
_NESTED_CHARS = 200
_COUNTED_CUT_CHARS = 120
_NOTE_KEY = "_omitted"


def shrink(
    value: Any,
    instruction: str,
    limits: Limits = Limits(),  # noqa: B008 (a tuple)
    max_chars: int = DEFAULT_MAX_VIEW_CHARS,
) -> Draft:
    """`value` as compact JSON within `limits`, each omission marked in place.

    With an `instruction` the default limits apply too, and tighten until the text fits `max_chars`.
    """
    asked = {name: limit for name, limit in limits._asdict().items() if limit is not None}
    if not instruction:
        return _Attempt(_Level(**asked), limits, "", _NO_LIMIT, {}).draft(value)
    found: dict[Any, Any] = {}
    for level in _LEVELS:
        bounds = asked if level is _LEVELS[0] else {name: min(asked[name], getattr(level, name)) for name in asked}
        try:
            draft = _Attempt(level._replace(**bounds), limits, instruction, max_chars, found).draft(value)
        except _TooLongError:
            continue
        if len(draft.text) <= max_chars:
            return draft
    text = jsontext.dumps(_with_note(type(value)() if isinstance(value, dict | list) else "", instruction))
    return Draft(text, (AppliedOperation.JSON_TRUNCATION,), lossless=False)


class _TooLongError(Exception):
    """An attempt has already outgrown the output, so the rest of a huge document need not be visited."""


class _Attempt:
    """One walk over the document. `found` carries parsed strings and profiles to the next, by their source's id."""

    def __init__(self, level: _Level, asked: Limits, instruction: str, max_chars: int, found: dict[Any, Any]) -> None:
        self._level = level
        self._asked = asked
        self._instruction = self._untold = instruction
        self._max_chars = self._room = max_chars
        self._found = found
        self._cuts: Counter[AppliedOperation] = Counter()

    def draft(self, value: Any) -> Draft:
        shrunk = self._value(value, 0)
        text = jsontext.dumps(shrunk)
        if self._cuts and self._instruction not in text:  # no marker had room for it
            text = jsontext.dumps(_with_note(shrunk, self._instruction))
        operations = (AppliedOperation.JSON_CLEANUP, *self._cuts)
        return Draft(text, operations, not self._cuts, 0 if self._instruction else self._cuts.total())

    def _note(self, what: str, unstashed: str, operation: AppliedOperation = AppliedOperation.JSON_TRUNCATION) -> str:
        """Count a cut and word its marker. Only the first marker carries the instruction."""
        self._cuts[operation] += 1
        instruction, self._untold = self._untold, ""
        return f"{what}. {instruction}" if instruction else what if self._instruction else unstashed

    def _spend(self, chars: int) -> None:
        self._room -= chars
        if self._room < 0:
            raise _TooLongError

    def _value(self, value: Any, depth: int) -> Any:
        self._spend(2)
        if type(value) is str:
            return self._string(value, depth)
        if not value or not isinstance(value, dict | list):
            return value
        if depth > self._level.depth:
            what = f"{'object' if isinstance(value, dict) else 'array'} truncated at depth {depth}"
            return self._note(what, f"<{what}>")
        if isinstance(value, dict):
            return self._object(value, depth)
        if _are_records(value):
            records, note = self._records(value, depth)
            return [*records, {_NOTE_KEY: note}] if note else records
        return self._items(value, depth)

    def _string(self, text: str, depth: int) -> str:
        limit, room = self._level.strings, self._room
        if (nested := self._nested(text, depth)) is not None:
            text = jsontext.dumps(self._value(nested, 0))
            limit = _NO_LIMIT if self._asked.strings is None else self._asked.strings
        elif depth > _DEEP and self._instruction and self._asked.depth is None and self._asked.strings is None:
            limit = _DEEP_STRING_CHARS
        if len(text) > limit:
            text = self._cut(text, limit)
        self._room = room - len(text)
        return text

    def _nested(self, text: str, depth: int) -> Any:
        """The JSON that `text` holds. A short one-line value is more likely a literal than a document."""
        if (depth and len(text) < _NESTED_CHARS and "\n" not in text) or not re.match(r"\s*[{\[]", text):
            return None
        if id(text) not in self._found:
            try:
                self._found[id(text)] = jsontext.loads(text)
            except (ValueError, RecursionError):
                self._found[id(text)] = None
        return self._found[id(text)]

    def _cut(self, text: str, limit: int) -> str:
        untold = self._untold
        marker = self._note("… Truncated", "… (truncated)") + " "
        if len(marker) + 2 > limit:
            self._untold, marker = untold, "…"[:limit]
        room = limit - len(marker)
        if room >= _COUNTED_CUT_CHARS:
            return re.sub(r"(?=\[\d+ \w+ omitted\])", marker, clip.clip(text, room), count=1)
        return text[: room - room // 2] + marker + text[len(text) - room // 2 :]

    def _object(self, members: dict[str, Any], depth: int) -> dict[str, Any]:
        pairs: Iterable[tuple[str, Any]] = members.items()
        if len(members) > self._level.members:
            keys = list(members)
            kept = self._kept(members, self._level.members - self._level.tail, self._level.notable)
            pairs = [(keys[at], members[keys[at]]) for at in kept]
        shown: dict[str, Any] = {}
        for key, value in pairs:
            self._spend(len(key))
            if depth < self._level.depth and isinstance(value, list) and _are_records(value):
                # A note beside the array leaves every element a true record.
                shown[key], note = self._records(value, depth + 1)
                if note:
                    shown[_free_key(key + _NOTE_KEY, members, shown)] = note
            else:
                shown[key] = self._value(value, depth + 1)
        if len(members) > self._level.members and (gone := [key for key in members if key not in shown]):
            what = f"{len(gone)} of {len(members)} keys omitted"
            shown[_free_key(_NOTE_KEY, members, shown)] = {"note": self._note(what, what)} | self._fitting(keys=gone)
        return shown

    def _items(self, items: list[Any], depth: int) -> list[Any]:
        shown, following = [], 0
        for at in [*self._kept_items(items, self._level.arrays), len(items)]:
            if gap := at - following:
                shown.append(self._note(f"{gap} item{'s' * (gap > 1)} omitted", _unstashed(gap)))
            shown += [self._value(item, depth + 1) for item in items[at : at + 1]]
            following = at + 1
        return shown

    def _records(self, records: list[dict[str, Any]], depth: int) -> tuple[list[Any], dict[str, Any] | None]:
        """The records to show, and a note on the rest. By default the tail counts towards the limit."""
        head = self._level.arrays
        if self._asked.arrays is None:
            head = max(head - self._level.tail, 1)
        kept = self._kept_items(records, head)
        same = _long_constants(records) if self._instruction and depth < self._level.depth else []
        shown: list[Any] = []
        for at in kept:
            dittos = dict.fromkeys(same, "(same)") if shown else {}
            record = self._value(records[at] | dittos, depth + 1)
            shown.append(record if isinstance(record, dict) else {_NOTE_KEY: record})
        if len(kept) < len(records):
            return shown, self._note_on_omitted(records, kept)
        if same and self._untold:
            return shown, {"note": self._note('"(same)" stands for the value in the first record', "")}
        return shown, None

    def _note_on_omitted(self, records: list[dict[str, Any]], kept: Sequence[int]) -> dict[str, Any]:
        gaps = [(a + 1, b) for a, b in zip([-1, *kept], [*kept, len(records)], strict=True) if b > a + 1]
        count = len(records) - len(kept)
        what = f"{count} of {len(records)} records omitted"
        note: dict[str, Any] = {
            "note": self._note(what, _unstashed(count), AppliedOperation.JSON_RECORD_REDUCTION),
            "indexes": ",".join(f"{start}-{end - 1}" if end > start + 1 else str(start) for start, end in gaps),
        }
        if self._asked.arrays is not None:
            return note

        def omitted(column: Sequence[Any]) -> list[Any]:
            return list(chain.from_iterable(column[start:end] for start, end in gaps))

        found = self._profile(records)
        if values := self._fitting(
            **{name: omitted(column) for name, column in islice(found.naming.items(), _NAMING_COLUMNS)}
        ):
            note["values"] = values
        tallies = {
            name: _tally(omitted(column)) for name, column in islice(found.categorical.items(), _COUNTED_COLUMNS)
        }
        if counts := self._fitting(**tallies):
            note["counts"] = counts
        self._spend(len(jsontext.dumps(note)))
        return note

    def _fitting(self, /, **columns: Sized) -> dict[str, Sized]:
        """As many whole columns as this level has room for."""
        room, fitting = self._level.names * self._max_chars, {}
        for name, column in columns.items():
            if len(column) <= room and (size := len(jsontext.dumps(column))) <= room:
                fitting[name] = column
                room -= size
        return fitting

    def _kept_items(self, items: list[Any], head: int) -> Sequence[int]:
        return self._kept(items, head, self._level.notable if self._asked.arrays is None else 0)

    def _kept(self, container: list[Any] | dict[str, Any], head: int, extra: int) -> Sequence[int]:
        """Both ends and what stands out. With no `extra` room, what stands out takes the places of the head's last."""
        size = len(container)
        tail_start = size - self._level.tail
        if head >= tail_start:
            return range(size)
        notable = [at for at in self._profile(container).notable if at < tail_start]
        if extra:
            front = {*range(head), *[at for at in notable if at >= head][:extra]}
        else:
            front = set(islice(dict.fromkeys(chain([0], notable, range(head))), head))
        return [*sorted(front), *range(tail_start, size)]

    def _profile(self, container: list[Any] | dict[str, Any]) -> Profile:
        if id(container) not in self._found:
            # The container is held too, so that its id is not reused.
            items = list(container.values()) if isinstance(container, dict) else container
            self._found[id(container)] = container, profile(items)
        found: Profile = self._found[id(container)][1]
        return found


def _are_records(items: list[Any]) -> bool:
    return set(map(type, items)) == {dict}


def _long_constants(records: list[dict[str, Any]]) -> list[str]:
    """The fields in which every one of several records has the same long string."""
    return [
        key
        for key, value in (records[0].items() if len(records) >= 4 else ())
        if type(value) is str and len(value) >= _CONSTANT_CHARS and all(other.get(key) == value for other in records)
    ]


def _tally(column: list[Any]) -> dict[str, int]:
    tally: Counter[str] = Counter()
    for value, times in Counter(column).items():
        tally[value if isinstance(value, str) else jsontext.dumps(value)] += times
    return tally


def _unstashed(count: int) -> str:
    return f"<... {count} more items truncated, not stashed>"


def _free_key(key: str, *taken: dict[str, Any]) -> str:
    while any(key in members for members in taken):
        key += "_"
    return key


def _with_note(value: Any, instruction: str) -> Any:
    note = f"… Truncated. {instruction}"
    if isinstance(value, dict):
        return value | {_free_key(_NOTE_KEY, value): note}
    if isinstance(value, list):
        return [*value, {_NOTE_KEY: note} if _are_records(value) else note]
    return value + note
