"""What a long JSON array holds, found a column at a time: the items that stand out and the fields that name them."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import chain, compress, count, islice, repeat
from typing import Any, NamedTuple

from tokenless.compress import jsontext, signals

_MAX_FIELDS = 48
_MAX_NESTING = 3
_MAX_PER_COLUMN = 200
_MAX_CATEGORIES = 12
_NAME_CHARS = 200
_SCANNED_CHARS = 400
_NAMING_KEY = r"(?i:(?:^|[._ -])(?:name|title|path|id|key|number|login|slug|sku|email))$|[a-z](?:Name|Id|ID)$"


class Profile(NamedTuple):
    """The findings for one array. A column is a dotted field name and its value in each item."""

    notable: list[int]
    """Indexes of failures, rare values and outliers, one of each sort ahead of any repeat."""
    naming: dict[str, Sequence[Any]]
    """Columns that tell the items apart, best first."""
    categorical: dict[str, Sequence[Any]]
    """Columns with only a few short values."""


def profile(items: Sequence[Any]) -> Profile:
    """Examine `items`, in time proportional to their number."""
    findings: list[list[int]] = []
    naming, categorical = {}, {}
    for name, column, is_field in _columns(items, "", _MAX_NESTING):
        counts = Counter(column)
        findings += [_failures(column, counts), *_rare(column, counts), _outliers(column, counts)]
        if is_field and name and max(map(len, map(str, counts))) <= _NAME_CHARS:
            if 1 < len(counts) <= min(_MAX_CATEGORIES, len(items) // 2):
                categorical[name] = column
            elif len(counts) > len(items) // 2 and (type(column[0]) is str or re.search(_NAMING_KEY, name)):
                naming[name] = column
    ranked = sorted(naming, key=lambda name: (not re.search(_NAMING_KEY, name), len(str(naming[name][0]))))
    findings = sorted(filter(None, findings), key=len)
    notable = dict.fromkeys(chain((found[0] for found in findings), *findings))
    return Profile(list(notable), {name: naming[name] for name in ranked}, categorical)


def _columns(values: Sequence[Any], name: str, nesting: int) -> Iterator[tuple[str, Sequence[Any], bool]]:
    """Hashable columns, each with whether it holds a field's own values or only a trait such as the set of keys."""
    types = set(map(type, values))
    if types.isdisjoint((dict, list)):
        yield name, values, True
        return
    if types != {dict}:
        yield name, [_trait(value) for value in values], False
    if dict in types and nesting:
        records = values if types == {dict} else [value if type(value) is dict else {} for value in values]
        shapes: dict[tuple[str, ...], int] = {}
        yield name, list(map(shapes.setdefault, map(tuple, records), count())), False
        for key, _ in Counter(chain.from_iterable(shapes)).most_common(_MAX_FIELDS >> 2 * (_MAX_NESTING - nesting)):
            column = list(map(dict.get, records, repeat(key)))
            yield from _columns(column, f"{name}.{key}" if name else key, nesting - 1)
    if list in types and nesting:
        rows = [value if type(value) is list else () for value in values]
        for at in range(min(max(map(len, rows)), _MAX_FIELDS >> 2 * (_MAX_NESTING - nesting))):
            column = [row[at] if at < len(row) else None for row in rows]
            yield from _columns(column, f"{name}[{at}]", nesting - 1)


def _trait(value: Any) -> Any:
    return (type(value), bool(value)) if isinstance(value, dict | list) else value


def _where(column: Sequence[Any], wanted: set[Any]) -> list[int]:
    if not wanted:
        return []
    return list(islice(compress(count(), map(wanted.__contains__, column)), _MAX_PER_COLUMN))


def _failures(column: Sequence[Any], counts: Counter[Any]) -> list[int]:
    texts = [value for value in counts if type(value) is str]
    lines = "\n".join([text[:_SCANNED_CHARS].replace("\n", " ") for text in texts])
    failing = {texts[at] for at in islice(signals.reporting_lines(lines), _MAX_PER_COLUMN)}
    # What most items say is no news.
    return _where(column, failing) if sum(counts[text] for text in failing) * 2 <= len(column) else []


def _rare(column: Sequence[Any], counts: Counter[Any]) -> list[list[int]]:
    """Per value of a column that mostly repeats itself: where it is if it is rare, and else where it first is."""
    if not 1 < len(counts) <= max(len(column) // 4, 2):
        return []
    ranked = counts.most_common()
    if len(ranked) > _MAX_CATEGORIES:
        if sum(times for _, times in ranked[:_MAX_CATEGORIES]) * 10 < len(column) * 9:
            return []
        return [_where(column, {value for value, _ in ranked[_MAX_CATEGORIES - 1 :]})]
    return [_where(column, {value}) if times * 20 <= len(column) else [column.index(value)] for value, times in ranked]


def _outliers(column: Sequence[Any], counts: Counter[Any]) -> list[int]:
    numbers = sorted([value for value in counts if type(value) is jsontext.Number], key=float)
    if len(numbers) < _MAX_CATEGORIES:
        return []
    low, high = float(numbers[len(numbers) // 4]), float(numbers[len(numbers) * 3 // 4])
    reach = 3 * (high - low)
    ends = numbers[:2] + numbers[-2:]
    return _where(column, {number for number in ends if not low - reach <= float(number) <= high + reach})
