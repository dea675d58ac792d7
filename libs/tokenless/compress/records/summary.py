"""Says what many values hold without listing them: counts per value, ranges and outliers."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any

from tokenless.compress.jsontext import Number
from tokenless.compress.records import notation
from tokenless.compress.records.columns import ELSEWHERE, MISSING, Embedded
from tokenless.compress.records.table import Column

_MIN_SERIES = 24
_OUTLIERS = 6
_NUMBER = r"-?\d{1,30}(?:\.\d{1,30})?(?:[eE][-+]?\d{1,2})?"

Spell = Callable[[Any], str]


def _numeric(values: Sequence[Any]) -> bool:
    types = set(map(type, values))
    return types == {Number} or (types <= {Number, str} and all(map(re.compile(_NUMBER).fullmatch, values)))


def span(values: Sequence[Any], spell: Spell) -> str:
    """The least and the greatest of numbers or of dates."""
    texts = [value for value in values if isinstance(value, str) and value]
    order = float if _numeric(texts) else str
    return f"{spell(min(texts, key=order))} to {spell(max(texts, key=order))}"


def counts(values: Sequence[Any], spell: Spell, most: int) -> str:
    """Each value with its count. Past `most` values: the range of numbers and dates, or else how many there are."""
    if len(values) > 10_000 and set(map(type, values)) == {Number} and len(set(values[:1000])) > most:
        return span(values, spell)
    scalars = values
    if not {dict, list, Embedded}.isdisjoint(map(type, values)):
        scalars = [value for value in values if not isinstance(value, dict | list | Embedded)]
    tally = Counter(scalars)
    tally.pop(ELSEWHERE, None)
    if len(tally) <= most:
        parts = [f"{spell(value)} ×{times}" for value, times in tally.most_common()]
        return ", ".join(parts + [f"nested ×{len(values) - len(scalars)}"] * (len(scalars) < len(values)))
    present = [value for value in tally if value is not MISSING and value is not None]
    if _numeric(present) or all(re.match(r"\d{4}-\d\d-", str(value)) for value in present[:50]):
        return span(present, spell)
    return f"{len(tally)} different values"


def tally(path: notation.Path, values: Sequence[Any], spell: Spell) -> str:
    """The line that gives a column's counts."""
    return f"{notation.dotted(path)} in all rows: {counts(values, spell, most=50)}"


def ends(columns: Sequence[Column]) -> list[str]:
    """What the first rows and the last hold in `columns`. One end of a list is the newest, the best or the largest."""
    lines = []
    for label, row in (("first", 0), ("second", 1), ("last", -1)):
        if pairs := [
            (c.path, c.cells[row]) for c in columns if c.cells[row] not in (notation.ABSENT, notation.COVERED)
        ]:
            lines.append(f"{label} row also has: {notation.fields(pairs)}")
    return lines


def series(items: list[Any], spell: Spell) -> str:
    """Many measurements, or (time, measurement) pairs, by their ends, extremes and outliers. Else nothing."""
    if len(items) < _MIN_SERIES:
        return ""
    values = items
    if all(type(item) is list and len(item) == 2 for item in items):
        times, values = map(list, zip(*items, strict=True))
        if not _numeric(times) or times != sorted(times, key=float) or min(map(len, times)) < 9:
            return ""
    if not _numeric(values):
        return ""
    numbers = list(map(float, values))
    if values is items and 2 * len(set(numbers)) > len(numbers) and all(map(float.is_integer, numbers)):
        return ""  # whole numbers that seldom repeat are ids, and a range would not say which are there
    order = sorted(range(len(numbers)), key=numbers.__getitem__)
    low, median, high = (order[len(order) * quarter // 4] for quarter in (1, 2, 3))
    reach = 3 * (numbers[high] - numbers[low])
    outliers = [at for at in order[1:-1] if not numbers[low] - reach <= numbers[at] <= numbers[high] + reach]
    outliers.sort(key=lambda at: -abs(numbers[at] - numbers[median]))

    def point(at: int) -> str:
        return spell(items[at]) + (f" at [{at}]" if values is items else "")

    parts = [f"first {spell(items[0])}", f"last {spell(items[-1])}"]
    if numbers[order[0]] == numbers[order[-1]]:
        parts.append("all equal")
    else:
        parts += [f"min {point(order[0])}", f"median {spell(values[median])}", f"max {point(order[-1])}"]
    if outliers:
        parts.append(f"{len(outliers)} more outliers, farthest: " + " ".join(map(point, outliers[:_OUTLIERS])))
    return f"[{len(items)} values, omitted but for: {', '.join(parts)}]"
