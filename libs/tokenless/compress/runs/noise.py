"""Passing tests and progress, counted. Whatever a failure or an unfinished run needs of them stays."""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import groupby

from tokenless.compress import signals
from tokenless.compress.runs import shapes

_TEST, _SUITE, _PROGRESS = "passing result", "passing suite", "progress line"
_START = "start"
_FILLER = "filler"
"""Blank lines, headings and timings, which go uncounted with the lines that they belong to."""

_MIN_PASSING = 10
"""Whoever runs fewer tests than this wants to see their names."""
_MIN_SAVED_CHARS = 60
_LONG_RUN = 12
_TIME_CHARS = 16


def count_noise(lines: list[str]) -> list[str]:
    """`lines` with each run of passing tests and progress lines replaced by a count."""
    roles = _roles(lines)
    counted: list[str] = []
    start = 0
    for noisy, group in groupby(roles, bool):
        end = start + len(list(group))
        if noisy:
            counted += _count_run(lines[start:end], roles[start:end], lines[end : end + 3])
        else:
            counted += lines[start:end]
        start = end
    return counted


def _roles(lines: list[str]) -> list[str]:
    """What each line is, or "" if it has to stay."""
    known = shapes.matcher(
        f"(?P<suite>{shapes.PASSING_SUITE})",
        f"(?P<test>{shapes.PASSING_TEST}|{shapes.PASSING_DOTS}|{shapes.PASSING_VERDICT})",
        f"(?P<start>{shapes.TEST_START})",
        f"(?P<progress>{shapes.PROGRESS}|{shapes.METER})",
        f"(?P<command>{shapes.COMMAND})",
        f"(?P<report>{shapes.FAILURE_REPORT})",
        r"(?P<filler>\s*+$)",
    )
    names = {"suite": _SUITE, "test": _TEST, "progress": _PROGRESS}
    # Some runners pad their lines, while for others a last space is all that marks a test as started.
    matches = {line: known.match(line) or (line[-1:] == " " and known.match(line.rstrip())) for line in set(lines)}
    groups = [(match and match.lastgroup) or "" for match in map(matches.__getitem__, lines)]
    roles = [names.get(group, group) for group in groups]
    _settle_progress(lines, roles)
    tally = _tally(lines, roles)
    if tally[_TEST] + tally[_SUITE] < _MIN_PASSING:
        return [role if role in (_PROGRESS, _FILLER) else "" for role in roles]
    _mark_timings(lines, roles)
    _keep_slowest(lines, roles)
    _mark_headings(lines, roles)
    return roles


def _settle_progress(lines: list[str], roles: list[str]) -> None:
    """A command is progress once its options have been seen. Trouble, and what a failing test printed, never is."""
    seen: set[tuple[str, ...]] = set()
    in_report = False
    for index, role in enumerate(roles):
        if role == "report" or (in_report and role in ("command", _PROGRESS)):
            roles[index], in_report = "", True
        elif role == "command":
            program, *words = lines[index].split()
            options = (re.sub(r"\d+", "", program), *(word for word in words if word[0] == "-"))
            roles[index] = _PROGRESS if options in seen else ""
            seen.add(options)
    progress = [index for index, role in enumerate(roles) if role == _PROGRESS]
    text = "\n".join([lines[index] for index in progress])
    for level in (signals.Severity.FAILURE, signals.Severity.WARNING):
        for number in signals.reporting_lines(text, level):
            if signals.severity(signals.without_names(lines[progress[number]])):
                roles[progress[number]] = ""


def _mark_timings(lines: list[str], roles: list[str]) -> None:
    """TAP follows a result with a block of details, which for a pass holds only its duration. Others rule it off."""
    detail = shapes.matcher(r"\ ++(?:---|\.\.\.|duration_ms:\ [\d.]++|type:\ '\w++'|1\.\.\d++)$|-{20,}+$")
    for index in range(1, len(lines)):
        if not roles[index] and roles[index - 1] in (_TEST, _FILLER) and detail.match(lines[index]):
            roles[index] = _FILLER if lines[index - 1].strip() else ""


def _keep_slowest(lines: list[str], roles: list[str]) -> None:
    """The slowest pass stays if it took a second or more, since it may be the next test to time out."""
    timed = shapes.matcher(r"[\ (\[](\d++(?:\.\d++)?)\ ?(ms|s|sec)[)\]]?$").search
    times = [
        (float(match[1]) / (1000 if match[2] == "ms" else 1), index)
        for index, role in enumerate(roles)
        if role in (_TEST, _SUITE) and (match := timed(lines[index].rstrip()[-_TIME_CHARS:]))
    ]
    seconds, slowest = max(times, default=(0, 0))
    if seconds >= 1:
        roles[slowest] = ""


def _mark_headings(lines: list[str], roles: list[str]) -> None:
    """An indented heading goes with its tests if all of them passed."""
    kept_depth = next_depth = -1  # of the nearest line below that stays, and of the noise straight below
    for index in reversed(range(len(lines))):
        line = lines[index]
        depth = len(line) - len(line.lstrip(" "))
        if roles[index]:
            next_depth = depth if roles[index] == _TEST else -1
        elif kept_depth <= depth == next_depth - 2 > 0 and not signals.severity(line):
            roles[index], next_depth = _FILLER, depth
        else:  # what a test prints starts at the margin, and closes no heading
            kept_depth, next_depth = depth or kept_depth, -1


def _count_run(run: list[str], roles: list[str], following: list[str]) -> Iterator[str]:
    solid = [index for index, line in enumerate(run) if line.strip()]
    if not solid:
        yield from run
        return
    first, last = solid[0], solid[-1]
    long_progress = roles.count(_PROGRESS) >= _LONG_RUN
    start = first + 1 if long_progress and roles[first] == _PROGRESS else first
    # The last line says how far a killed run got, or whose output or failure comes next.
    needed = roles[last] == _START or (len(following) < 3 and not shapes.count(following, shapes.TOTALS))
    needed |= roles[last] == _PROGRESS and (long_progress or signals.is_failure("\n".join(following)))
    end = last if needed else last + 1
    if sum(map(len, run[start:end])) < _MIN_SAVED_CHARS:
        yield from run
        return
    tally = _tally(run[start:end], roles[start:end])
    counts = [(tally[unit], unit) for unit in (_SUITE, _TEST, _PROGRESS) if tally[unit]] or [(end - start, _PROGRESS)]
    yield from run[:start]
    yield f"[{', '.join(f'{n} {unit}' + 's' * (n > 1) for n, unit in counts)} omitted]"
    yield from run[end:]


def _tally(lines: list[str], roles: list[str]) -> Counter[str]:
    tally = Counter(roles)
    dotted = shapes.matcher(shapes.PASSING_DOTS).match
    if tally[_TEST]:
        tally[_TEST] += sum(len(match["dots"]) - 1 for match in map(dotted, map(str.rstrip, lines)) if match)
    return tally
