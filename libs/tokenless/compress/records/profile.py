"""What a long JSON array holds, found a column at a time: the items that stand out and the fields that name them."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, compress, count, islice, repeat
from operator import itemgetter
from typing import Any, NamedTuple

from tokenless.compress import jsontext, signals

_MAX_FIELDS = 64
_MAX_NESTING = 8
_MAX_PER_COLUMN = 200
_MAX_CATEGORIES = 12
_MAX_COUNTED = 50
_MAX_INNER_NAMES = 2_000
_LONG_COLUMN = 20_000
"""No view has the room to name more items than this."""
_SAMPLE = 1_000
_NAME_CHARS = 200
_SCANNED_CHARS = 400
_IN_IDS_AND_TIMES = b"0123456789abcdefABCDEF-:.+TZ "
_ONES = str.maketrans("0123456789", "1" * 10)
_NAMING_KEY = r"(?i:(?:^|[._ -])(?:name|title|path|id|key|number|login|slug|sku|email))$|[a-z](?:Name|Id|ID)$"
_INNER_NAME = r"\[\]\.(?:name|title)$"


class Profile(NamedTuple):
    """The findings for one array. A column is a dotted field name and its value in each item."""

    notable: list[int]
    """Indexes of failures, rare values and outliers, one of each sort ahead of any repeat."""
    naming: dict[str, Sequence[Any]]
    """Columns that tell the items apart, best first."""
    categorical: dict[str, Sequence[Any]]
    """Columns with only a few short values."""


class _Column(NamedTuple):
    """The values at one path, each beside the index of the item that holds it."""

    name: str
    values: Sequence[Any]
    owners: Sequence[int]
    is_field: bool = True
    """False if the values are not one item's each, or are only a trait such as the set of keys."""


def profile(items: Sequence[Any]) -> Profile:
    """Examine `items`, in time proportional to their size."""
    failures: list[list[int]] = []
    oddities: list[list[int]] = []
    naming, categorical = {}, {}
    for name, values, owners, is_field in _columns(_Column("", items, range(len(items))), _MAX_NESTING):
        if _seldom_repeats(values):
            failures.append([owners[at] for at in _where(values, _failing(values))])
            oddities.append([owners[at] for at in _outliers(values, values)])
            continue
        counts = Counter(values)
        failing = _failing(counts)
        if sum(map(counts.__getitem__, failing)) * 2 <= len(items):  # what most items say is no news
            failures.append([owners[at] for at in _where(values, failing)])
        oddities += [[owners[at] for at in found] for found in (*_rare(values, counts), _outliers(values, counts))]
        if is_field and name and len(values) == len(items) and max(map(len, map(str, counts))) <= _NAME_CHARS:
            if 1 < len(counts) <= min(_MAX_COUNTED, len(items) // 2):
                categorical[name] = values
            elif len(counts) > len(items) // 2 and (type(values[0]) is str or re.search(_NAMING_KEY, name)):
                naming[name] = values
        elif re.search(_INNER_NAME, name) and len(values) <= min(2 * len(counts), _MAX_INNER_NAMES):
            naming[name] = _by_owner(values, owners, len(items))
    ranked = sorted(
        naming, key=lambda name: (not re.search(_NAMING_KEY, name), name.count("."), len(str(naming[name][0])))
    )
    findings = [*sorted(filter(None, failures), key=len), *sorted(filter(None, oddities), key=len)]
    notable = dict.fromkeys(chain((found[0] for found in findings), *findings))
    return Profile(list(notable), {name: naming[name] for name in ranked}, categorical)


def _seldom_repeats(values: Sequence[Any]) -> bool:
    """Whether this is a long column of ids or measurements. Counting them would be most of the work, for nothing."""
    if len(values) < _LONG_COLUMN:
        return False
    sample = values[:: len(values) // _SAMPLE]
    return 10 * len(set(sample)) > 9 * len(sample)


def _by_owner(values: Sequence[Any], owners: Sequence[int], size: int) -> list[list[Any]]:
    grouped: list[list[Any]] = [[] for _ in range(size)]
    for value, owner in zip(values, owners, strict=True):
        grouped[owner].append(value)
    return grouped


def _columns(column: _Column, nesting: int) -> Iterator[_Column]:
    """The columns of hashable values at and below `column`."""
    types = set(map(type, column.values))
    if types.isdisjoint((dict, list)):
        yield column
        return
    if types != {dict}:
        yield column._replace(values=list(map(_trait, column.values)), is_field=False)
    for kind, parts in (dict, _fields), (list, _elements):
        if kind in types and nesting:
            alike = column if len(types) == 1 else _filtered(column, [type(value) is kind for value in column.values])
            for part in parts(alike):
                yield from _columns(part, nesting - 1)


def _filtered(column: _Column, chosen: list[bool]) -> _Column:
    return column._replace(values=list(compress(column.values, chosen)), owners=list(compress(column.owners, chosen)))


def _fields(objects: _Column) -> Iterator[_Column]:
    shapes: dict[tuple[str, ...], int] = {}
    yield objects._replace(values=list(map(shapes.setdefault, map(tuple, objects.values), count())), is_field=False)
    for key, times in Counter(chain.from_iterable(shapes)).most_common(_MAX_FIELDS):
        having = objects if times == len(shapes) else _filtered(objects, [key in value for value in objects.values])
        name = f"{objects.name}.{key}" if objects.name else key
        yield having._replace(name=name, values=list(map(itemgetter(key), having.values)))


def _elements(arrays: _Column) -> Iterator[_Column]:
    """Short arrays of one length are rows, with a column per position. Others are pooled."""
    lengths = list(map(len, arrays.values))
    if len(set(lengths)) == 1 and lengths[0] <= _MAX_FIELDS:
        for at in range(lengths[0]):
            yield arrays._replace(name=f"{arrays.name}[{at}]", values=list(map(itemgetter(at), arrays.values)))
    else:
        owners = list(chain.from_iterable(map(repeat, arrays.owners, lengths)))
        yield _Column(f"{arrays.name}[]", list(chain.from_iterable(arrays.values)), owners, is_field=False)


def _trait(value: Any) -> Any:
    return (type(value), bool(value)) if isinstance(value, dict | list) else value


def _where(column: Sequence[Any], wanted: set[Any]) -> list[int]:
    if not wanted:
        return []
    return list(islice(compress(count(), map(wanted.__contains__, column)), _MAX_PER_COLUMN))


def _of_type(kind: type, values: Iterable[Any]) -> list[Any]:
    return [value for value in values if type(value) is kind]


def _failing(values: Iterable[Any]) -> set[str]:
    texts = _of_type(str, values)
    if not "".join(texts).encode(errors="replace").translate(None, _IN_IDS_AND_TIMES):
        return set()
    lines = "\n".join(texts)
    if lines.count("\n") >= len(texts) or max(map(len, texts)) > _SCANNED_CHARS:
        lines = "\n".join([text[:_SCANNED_CHARS].replace("\n", " ") for text in texts])
    # Thousands of distinct values are often a few templates, which are far quicker to clear.
    templates = set(lines.translate(_ONES).split("\n"))
    if len(templates) * 4 < len(texts) and not any(map(signals.is_failure, templates)):
        return set()
    return {texts[at] for at in islice(signals.reporting_lines(lines), _MAX_PER_COLUMN)}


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


def _outliers(column: Sequence[Any], distinct: Iterable[Any]) -> list[int]:
    written = _of_type(jsontext.Number, distinct)
    if len(written) < _MAX_CATEGORIES:
        return []
    numbers = list(map(float, written))
    ordered = sorted(numbers)
    low, high = ordered[len(ordered) // 4], ordered[len(ordered) * 3 // 4]
    reach = 3 * (high - low)
    far = [number for number in ordered[:2] + ordered[-2:] if not low - reach <= number <= high + reach]
    return _where(column, {written[numbers.index(number)] for number in far})
