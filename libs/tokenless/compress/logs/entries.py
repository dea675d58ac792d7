"""What log entries have in common whatever their format: a time, a level, words."""

import re
from collections.abc import Sequence

from tokenless.compress import signals
from tokenless.compress.signals import Severity

MONTH = "(?:Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)"
WEEKDAY = "(?:Mon|Tue|Wed|Thu|Fri|Sat|Sun)"

_HEAD_CHARS = 160
_TIME = r"\d\d?:\d\d:\d\d(?:[.,:]\d+)?"
_CLOCK = re.compile(r":\d\d:\d\d")
_STAMP = re.compile(
    rf"""
      (?<![\w.]) (?: \d{{1,4}}[-/.](?:\d\d?|{MONTH})[-/.]\d{{1,4}}(?:[T:]|,?\ (?:-\ )?)
                   | (?:{WEEKDAY},?\ )?(?:{MONTH}\ +\d\d?|\d\d?\ {MONTH}),?\ (?:\d{{4}}\ )?
                   | [IWEF]\d{{4}}(?:\d{{4}})?\ | \d\d-\d\d\  ) {_TIME}
    | ^(?:[\w.-]+\ +\|\ |\d+\ +)?\[?
      (?:{_TIME}|\ *\d+\.\d{{6}}\]|1\d{{9}}(?:\.\d+|\d{{3}})?\b|\d{{6,8}}[ T-]\d\d:?\d\d:?\d\d)
    """,
    re.VERBOSE,
)
_LEVEL = re.compile(
    r"(?:^(?:[\w.-]+ +\| )?\[?|\b(?:level|lvl|severity)=\"?)"
    r"(?:TRACE|DEBUG|INFO?|NOTICE|WARN(?:ING)?|ERRO?R?|FATAL|CRITICAL|(?<=[=\"\[])(?:debug|info|warn(?:ing)?|error))\b"
)


def starts_entry(line: str) -> bool:
    """Whether `line` opens with a time or a level, as opposed to continuing the entry above it."""
    if line.startswith(("  ", "\t")):
        return bool(_STAMP.match(line.lstrip()[:_HEAD_CHARS]))
    return bool(_stamp(line) or (_LEVEL.search if "=" in line else _LEVEL.match)(line, 0, _HEAD_CHARS))


def _stamp(line: str) -> re.Match[str] | None:
    """Only a time of day can stand past the start, and looking for one first spares most lines the slow search."""
    return (_STAMP.search if _CLOCK.search(line, 0, _HEAD_CHARS) else _STAMP.match)(line, 0, _HEAD_CHARS)


def has_message(line: str) -> bool:
    """Whether an entry says something after its time, unlike a file's date in `stat` or a line of `git blame`."""
    match = _stamp(line)
    return not (match and re.match(r"(?: ?[-+]\d{4})?(?:$| +\d+\)(?: |$))", line[match.end() :]))


def stamp_columns(line: str) -> range:
    """Which of the line's words hold its time."""
    match = _stamp(line)
    if not match:
        return range(0)
    source = re.match(r"[\w.-]+ +\| |\d{1,7} +(?=\d\d:)|", match[0])  # a container's name or a process id
    start = match.start() + (source.end() if source else 0)
    return range(len(words(line[:start] + "x")) - 1, len(words(line[: match.end()])))


def words(line: str) -> list[str]:
    """The line's fields. An access log's user agent is one field, however many spaces it has."""
    if '" "' not in line:
        return line.split()
    before, _, rest = line.partition('" "')
    agent, quote, after = rest.partition('"')
    return [*f'{before}"'.split(), f'"{agent}{quote}', *after.split()]


def columns(lines: list[str]) -> list[Sequence[str]] | None:
    """The `words` of `lines` by column, or None if they are not equally many."""
    text = " \0 ".join(lines)
    if '" "' in text or text.count("\0") >= len(lines):
        rows = list(map(words, lines))
        return list(zip(*rows, strict=True)) if len(set(map(len, rows))) == 1 else None
    # One split and a slice for each column is several times as fast as a list for each line.
    found, step = text.split(), len(lines[0].split()) + 1
    if len(found) != step * len(lines) - 1 or found[step - 1 :: step].count("\0") != len(lines) - 1:
        return None
    return [found[at::step] for at in range(step - 1)]


def message(line: str, stamp: range) -> tuple[str, ...]:
    """The line's words without those of its time."""
    found = words(line)
    return (*found[: stamp.start], *found[stamp.stop :])


def severity(line: str) -> Severity:
    """How much lines like this one matter. Counts are ignored, since "errors=0" may be "errors=3" in the next."""
    if letter := re.match(r"([EFW])\d{4,8} |[\d:. -]{18,} ([EFW])[ /]", line):
        return Severity.WARNING if "W" in letter.groups() else Severity.FAILURE
    found = signals.severity(line.replace("0", "1"))
    routine = found and re.search(r"\b(?:INFO|DEBUG|TRACE)\b|level=(?:info|debug)", line[:_HEAD_CHARS])
    return Severity.WARNING if routine else found
