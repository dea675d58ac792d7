"""Which records of a long array a reader needs: the failures, the rare ones, and one of each sort that repeats."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import chain, compress, count, filterfalse, islice, repeat
from operator import itemgetter
from typing import Any, NamedTuple

from tokenless.compress import jsontext, signals
from tokenless.compress.names import words
from tokenless.compress.records import notation, summary
from tokenless.compress.records.columns import MISSING, flatten
from tokenless.compress.records.profile import profile
from tokenless.compress.records.relevance import Role, role
from tokenless.compress.signals import Severity

_SORT = r"(?:log_)?(?:level|levelname|lvl|severity|type|action|event|reason|result|status|state|outcome|skipped)"
_MESSAGE = r"msg|message|output|log"
_PASSED = ("passed", "pass", "Passed", "PASS", "PASSED")
_MIN_EVENTS = 20
_MIN_REPEATS = 6
_UNUSUAL = 4
_MAX_TROUBLE = 30
_MAX_RELATED = 25
_MAX_NOTES = 30
_MAX_DESCRIBED = 12
_SAMPLE = 200


class Sample(NamedTuple):
    """Indexes of the records worth showing, best first, and notes on the whole array."""

    ranked: Sequence[int]
    notes: list[str]


def without_repeats(records: list[Any], spell: summary.Spell, *, stream: bool) -> Sample | None:
    """Test results less the passing ones, or events less the ones that repeat. None for any other records."""
    if len(records) < _MIN_REPEATS or type(records[0]) is not dict or set(map(type, records)) != {dict}:
        return None
    keys = {words(key): key for key in dict.fromkeys(chain.from_iterable(records[:_SAMPLE]))}
    sorts = [key for name, key in keys.items() if re.fullmatch(_SORT, name)]
    messages = [key for name, key in keys.items() if re.fullmatch(_MESSAGE, name)]
    if len(records) >= _MIN_EVENTS and messages and _are_events(records[:_SAMPLE], keys, stream):
        return _events(records, _groups(records, sorts, messages, keys.get("test")), len(messages), spell)
    for key in sorts:
        verdicts = _column(records, key)
        if sum(map(verdicts[:_SAMPLE].count, _PASSED)) >= _MIN_REPEATS:
            others = [at for at, verdict in enumerate(verdicts) if verdict not in _PASSED]
            return Sample(others or [0], [summary.tally((notation.key(key),), verdicts, spell)])
    return None


def _are_events(sample: list[dict[str, Any]], keys: dict[str, str], stream: bool) -> bool:
    """Whether records with a message tell what happened. Things that merely have one, and findings, all stay."""

    def has(*names: str) -> bool:
        return not keys.keys().isdisjoint(names)

    if any(role(_column(sample, key)) is Role.TIME for key in keys.values()):
        bare = len(keys) <= 3 or (stream and len(keys) <= 6)
        if bare or has("level", "levelname", "log_level", "lvl", "severity"):
            return True
    placed = has("line", "location", "range", "file", "filename", "path")
    return stream and has("action", "event", "reason", "type") and not placed and len(set(map(tuple, sample))) > 2


def notable(items: list[Any], spell: summary.Spell, names: Sequence[str]) -> Sample:
    """Failures, rare values and outliers, with counts per value. `names` are those of the columns of flat rows."""
    found = profile(items)
    labels = {f"[{at}]": notation.key(name) for at, name in enumerate(names)}
    notes = [
        summary.tally((labels.get(name, name),), values, spell)
        for name, values in found.categorical.items()
        if len(set(values[:1000])) <= _MAX_DESCRIBED or len(str(values[0])) < 12
    ]
    extremes: list[int] = []
    for name, values in islice(_measures(items, names), _MAX_DESCRIBED):
        with suppress(ValueError, TypeError):
            numbers = list(map(float, values))
            low, high = numbers.index(min(numbers)), numbers.index(max(numbers))
            if numbers[low] < numbers[high] and name not in map(labels.get, found.categorical, found.categorical):
                notes.append(f"{name} in all rows: {spell(values[low])} to {spell(values[high])}")
                extremes += [low, high]
    return Sample([*found.notable[:8], *extremes, *found.notable[8:]], notes[: 2 * _MAX_DESCRIBED])


def _measures(items: list[Any], names: Sequence[str]) -> Iterator[tuple[str, list[Any]]]:
    """The columns that start with a number."""
    for at, name in enumerate(names):
        if re.fullmatch(jsontext.NUMBER, items[0][at]):
            yield notation.key(name), list(map(itemgetter(at), items))
    if set(map(type, items)) == {dict}:
        for key, value in items[0].items():
            if type(value) is jsontext.Number:
                yield notation.key(key), _column(items, key)


def _column(records: list[dict[str, Any]], key: str) -> list[Any]:
    return list(map(dict.get, records, repeat(key), repeat(MISSING)))


def _texts(values: list[Any]) -> list[str]:
    if all(map(isinstance, values, repeat(str))):
        return values
    return [value if isinstance(value, str) else "" if value is MISSING else jsontext.dumps(value) for value in values]


def _groups(
    records: list[dict[str, Any]], sorts: list[str], messages: list[str], subject: str | None
) -> dict[tuple[str, ...], list[int]]:
    """The indexes of the records that say the same thing, but for numbers, hashes and the test that they are about."""
    columns = [_texts(_column(records, key)) for key in sorts]
    varying = re.compile(r"\d[\da-f.-]*+|\b[a-f]++\d[\da-f-]*+")
    for key in messages:
        texts = _texts(_column(records, key))
        if subject:
            texts = list(map(str.replace, texts, _texts(_column(records, subject)), repeat("")))
        masked = varying.sub("1", "\0".join(texts)).split("\0")
        columns.append(masked if len(masked) == len(texts) else texts)
    groups: dict[tuple[str, ...], list[int]] = {}
    for at, sort in enumerate(zip(*columns, map(str, map(len, records)), strict=True)):
        groups.setdefault(sort, []).append(at)
    return groups


def _severity(sort: tuple[str, ...], record: dict[str, Any]) -> Severity:
    # Pino and Bunyan write levels as numbers.
    numbered = {"40": Severity.WARNING, "50": Severity.FAILURE, "60": Severity.FAILURE}.get(str(record.get("level")))
    return numbered or signals.severity(" ".join(sort)[:1000])


def _events(
    records: list[dict[str, Any]], groups: dict[tuple[str, ...], list[int]], message_count: int, spell: summary.Spell
) -> Sample:
    kept: dict[Severity, list[int]] = {level: [] for level in reversed(Severity)}
    firsts, repeated = [], []
    echoes: set[int] = set()
    for sort, members in sorted(groups.items(), key=lambda group: len(group[1]))[-100_000:]:
        level = _severity(sort, records[members[0]])
        if level:
            firsts.append(members[0])
        if len(members) < _MIN_REPEATS:
            kept[level] += members
            continue
        group = [records[at] for at in members]
        unusual = _distinct(group) if level else profile(group).notable[:_UNUSUAL]
        kept[level] += [members[at] for at in (0, *unusual, *[-1] * bool(level))]
        if len(group) - len(unusual) > 2 * _MIN_REPEATS:
            repeated.append(group)
        if any(sort[-1 - message_count : -1]):
            echoes.update(members)
    related = filterfalse(echoes.__contains__, _related(records, kept[Severity.FAILURE][:_MAX_TROUBLE]))
    ranked = chain(firsts, [len(records) - 1], kept[Severity.FAILURE], related, *kept.values())
    return Sample(list(dict.fromkeys(ranked)), [_describe(group, spell) for group in repeated[: -_MAX_NOTES - 1 : -1]])


def _distinct(group: list[dict[str, Any]]) -> list[int]:
    """The first record of each that differs in more than its time and its hash."""
    keys = [key for key, value in group[0].items() if role([value]) not in (Role.TIME, Role.OPAQUE)]
    firsts: dict[str, int] = {}
    for at, record in enumerate(group[:1000]):
        firsts.setdefault(jsontext.dumps([record.get(key) for key in keys]), at)
    return list(firsts.values())[:_MAX_TROUBLE]


def _describe(group: list[dict[str, Any]], spell: summary.Spell) -> str:
    parts = [f"{len(group)} rows of one sort"]
    for path, values, _ in flatten(group, lambda value: value)[:_MAX_DESCRIBED]:
        if isinstance(values[0], dict | list) or role(values) is Role.OPAQUE:
            continue
        if values.count(values[0]) < len(values):
            short = all(len(str(value)) < 40 for value in values[:10])
            parts.append(f"{notation.dotted(path)}: {summary.counts(values, spell, most=6 if short else 2)}")
        elif values[0] and values[0] is not MISSING:
            parts.append(f"{notation.dotted(path)}={spell(values[0])}")
    return "; ".join(parts)


def _references(record: dict[str, Any]) -> Iterator[tuple[str, tuple[str, ...], str]]:
    """A record's ids: each one's name as `testID` and `test.id` share it, its keys, and its value."""
    for key, value in record.items():
        members = [((key, inner), item) for inner, item in value.items()] if type(value) is dict else [((key,), value)]
        for keys, item in members:
            if isinstance(item, str) and re.search(r"(?:^|_)(?:id|test|name)$", name := words("_".join(keys))):
                yield name, keys, item


def _related(records: list[dict[str, Any]], failures: list[int]) -> Iterator[int]:
    """The few other records about the same test, request or trace as a failure."""
    wanted: dict[str, dict[str, None]] = {}
    for at in failures:
        for name, _, value in _references(records[at]):
            wanted.setdefault(name, {})[value] = None
    sampled = (*records[:_SAMPLE], *map(records.__getitem__, failures)) if wanted else ()
    places = {keys: name for record in sampled for name, keys, _ in _references(record) if name in wanted}
    for keys, name in places.items():
        values = _column(records, keys[0])
        if keys[1:]:
            values = [value.get(keys[1]) if type(value) is dict else None for value in values]
        found: dict[str, list[int]] = {value: [] for value in wanted[name]}
        for at in compress(count(), [isinstance(value, str) and value in found for value in values]):
            found[values[at]].append(at)
        for places_of_one in found.values():
            if len(places_of_one) <= min(_MAX_RELATED, len(records) // 4):
                yield from places_of_one
