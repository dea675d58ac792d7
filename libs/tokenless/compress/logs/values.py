"""Describes the values that one variable of a template took."""

import re
from collections import Counter, defaultdict
from itertools import accumulate, islice

from tokenless.compress import signals
from tokenless.compress.logs.mining import mask

_DIGITS = r"\d{1,15}(?:\.\d+)?"
_NUMBER = re.compile(rf"(\D*?)((?:(?<!\w)-)?{_DIGITS})(\D*)")
_OPAQUE = re.compile(r"[0-9a-fA-F]{8}|(?=[a-zA-Z]{0,9}\d)[a-zA-Z0-9]{12}")
_FRAME = re.compile(r"""((?:[\w.-]+=|[A-Za-z]+:(?=\d))?["'(\[]*).*?(["')\],;:]*)""")
_ADDRESS = re.compile(r"(?<![\d.])(\d{1,3}(?:\.\d{1,3}){3}):\d{5}")
_PUNCTUATION = "()[],.;:"
_LISTED_NUMBERS = (4, 6, 20)
_LIST_CHARS = (100, 250, 800)
"""Both are indexed by severity."""
_NAMES_CHARS = 2_500
"""Which things a log names is its content, so names that fit in this are all listed."""
_FEW = 5
_MAX_VALUES_READ = 10_000
_MIN_LINES_FOR_RARITY = 20
_OUTLIER_FACTOR = 5


def describe(values: Counter[str], severity: signals.Severity, shown: set[str]) -> str:
    """A range `{2..90}`, or a list `{a|b|+4 more}` with counts, that is longer for graver and more frequent lines.

    `shown` holds the values that the view already has. Where there is no room for all, new ones go first.
    """
    if len(values) > _LISTED_NUMBERS[severity] and (numbers := _numbers(values)):
        low, high = (_NUMBER.split(pick(numbers, key=numbers.__getitem__)) for pick in (min, max))
        return f"{low[1]}{{{low[2]}..{high[2]}}}{low[3]}".strip(_PUNCTUATION)
    if len(values) > _MAX_VALUES_READ and values.total() == len(values):
        return f"{{{len(values)} values}}"
    before, after = frame(list(values))
    bare = {value[len(before) : len(value) - len(after)]: n for value, n in values.most_common(_MAX_VALUES_READ)}
    room = min(_LIST_CHARS[severity] + 6 * values.total(), 1_200)
    if sum(map(len, bare)) <= _NAMES_CHARS and are_names(values) and not are_ids(values):
        room = _NAMES_CHARS
    parts, covered = _listed(bare, room, severity, shown)
    if covered < len(values):
        parts.append(f"+{len(values) - covered} more" if parts else f"{len(values)} values")
    return f"{before}{{{'|'.join(parts)}}}{after}".strip(_PUNCTUATION)


def are_names(values: Counter[str]) -> bool:
    """Whether `values` name many different things, which differ in their words and not just in a number."""
    return len(values) > _FEW and len({re.sub(r"[\W\d_]+", "", value) for value in values}) > len(values) * 0.75


def are_ids(values: Counter[str]) -> bool:
    """Whether most of `values` are hashes or random ids."""
    return sum(bool(_OPAQUE.search(value)) for value in values) > len(values) / 2


def frame(values: list[str]) -> tuple[str, str]:
    """The key and punctuation that all `values` stand between, as in `user="…",`."""
    match = _FRAME.fullmatch(values[0])
    if not match or re.search(r"""["'()\[\]]""", values[0][match.end(1) : match.start(2)]):
        return "", ""  # taking one bracket of a pair would garble the value
    before, after = match.groups()
    if not all(value.startswith(before) for value in values):
        before = ""
    if not all(value.endswith(after, len(before)) for value in values):
        after = ""
    return before, after


def unusual(values: Counter[str]) -> list[str]:
    """The values whose lines deserve to be read whole: a far-out number, the odd failure, a rare value or form."""
    total = values.total()
    if total < _MIN_LINES_FOR_RARITY:
        return []
    if numbers := _numbers(values):
        ordered = sorted(numbers, key=numbers.__getitem__)
        far_out = (
            values[ordered[-1]] <= 2
            and numbers[ordered[-1]] > _OUTLIER_FACTOR * numbers[ordered[(len(ordered) - 1) // 2]] > 0
        )
        return ordered[-1:] if far_out else _rare(values, total)
    if len(values) > _MAX_VALUES_READ:
        return []
    names = list(values)
    failing = [names[at] for at in islice(signals.reporting_lines("\n".join(names)), _FEW + 1)]
    if 0 < len(failing) <= min(_FEW, len(names) - 1):
        return failing
    forms = _by_form(names)
    rare_forms = _rare(Counter({form: sum(map(values.__getitem__, alike)) for form, alike in forms.items()}), total)
    return _rare(values, total) or [forms[form][0] for form in rare_forms]


def _by_form(names: list[str]) -> dict[str, list[str]]:
    """`names` grouped by what is left without their numbers. An address loses only its port."""
    forms = defaultdict(list)
    for name in names:
        address = _ADDRESS.search(name)
        forms[address[1] if address else mask(name)].append(name)
    return forms


def _rare(counts: Counter[str], total: int) -> list[str]:
    rare = [value for value, count in counts.items() if count <= max(2, total // 500)]
    return rare if len(rare) <= _FEW and len(counts) * 8 <= total else []


def _numbers(values: Counter[str]) -> dict[str, float]:
    """The number in each value, if all are one number between the same text."""
    first = _NUMBER.fullmatch(next(iter(values)))
    if not first:
        return {}
    before, _, after = first.groups()
    written = "\n".join(values).removeprefix(before).removesuffix(after).split(f"{after}\n{before}")
    sign = "" if re.search(r"\w$", before) else "-?"
    whole = len(written) == len(values) and next(reversed(values)).endswith(after)
    if not whole or not re.fullmatch(rf"(?:{sign}{_DIGITS}\n)++", "\n".join([*written, ""])):
        return {}
    return dict(zip(values, map(float, written), strict=True))


def _listed(counts: dict[str, int], room: int, severity: signals.Severity, shown: set[str]) -> tuple[list[str], int]:
    """The entries of a list, and how many of the values they cover."""
    entries = {value: [value] for value in counts}
    common, failing = next(iter(counts)), severity is signals.Severity.FAILURE
    if _OPAQUE.search(common):
        # An id that never recurs is a request's; one that does names something, and is worth saying once.
        entries = {value: [value] for value in counts if value not in shown and (failing or counts[value] > 1)}
    elif len(counts) > 2 * _FEW and not failing:
        least = max(3, sum(counts.values()) // 50)
        forms = _by_form([value for value in counts if counts[value] < least])
        for alike in forms.values() if len(forms) * 3 <= len(counts) else ():
            if len(alike) > 3:
                for value in alike:
                    del entries[value]
                entries[f"like {alike[0]}"] = alike
    totals = {entry: sum(map(counts.__getitem__, covered)) for entry, covered in entries.items()}
    ranked = sorted(totals, key=lambda entry: -totals[entry])
    if len(ranked) > 2 * _FEW:
        ranked[3:] = [entry for entry in ranked[3:] if entry not in shown]
    kept = [entry for entry, used in zip(ranked, accumulate(map(len, ranked)), strict=True) if used <= room]
    shown.update(kept)
    parts = [entry if totals[entry] == 1 else f"{entry}×{totals[entry]}" for entry in kept]
    return parts, sum(len(entries[entry]) for entry in kept)
