"""The backstop for a view that is still too long: keep its start, its end and its failures."""

from collections.abc import Iterable
from itertools import islice

from tokenless.compress import signals
from tokenless.compress.view import omitted

_NOTE_CHARS = len(omitted(10**9, "character")) + 2
_MAX_FAILURES_READ = 20_000
_NO_DIGITS = str.maketrans("", "", "0123456789")


def clip(text: str, limit: int, unit: str = "line") -> str:
    """`text` within `limit` characters, as whole lines with each gap noted. Only a giant line is cut, in its middle.

    A limit too small for even one note gives just that note. `unit` is what the notes call a line.
    """
    if len(text) <= limit:
        return text
    ending = "\n" if text.endswith("\n") else ""
    lines = text.removesuffix("\n").split("\n")
    if len(lines) == 1:
        return clip_line(lines[0], limit - len(ending)) + ending
    chosen = _Selection(lines, limit - _NOTE_CHARS, widest=max(limit // 4, 2 * _NOTE_CHARS))
    forwards, backwards = range(len(lines)), range(len(lines) - 1, -1, -1)
    chosen.take((forwards[-1], 0), limit)
    chosen.take(backwards, limit // 8)
    chosen.take(forwards, limit // 8)
    failures = _failures(text, lines)
    chosen.take(failures, limit // 2)
    chosen.take((near for at in failures for near in (at + 1, at - 1, at + 2) if near in forwards), limit // 8)
    chosen.take(backwards, chosen.room // 2)
    chosen.take(forwards, chosen.room)
    return "\n".join(chosen.shown(unit)) + ending


def clip_line(line: str, limit: int) -> str:
    """`line` within `limit` characters: both ends, around a note of how much stood between them."""
    if len(line) <= limit:
        return line
    side = max(limit - _NOTE_CHARS, 0) // 2
    return f"{line[:side]} {omitted(len(line) - 2 * side, 'character')} {line[len(line) - side :]}"


def _failures(text: str, lines: list[str]) -> list[int]:
    """The failure lines, each new message ahead of any repeat, so that a flood cannot hide a rare one."""
    found = list(islice(signals.reporting_lines(text), _MAX_FAILURES_READ))
    firsts = {lines[at][:200].translate(_NO_DIGITS): at for at in reversed(found)}
    return sorted(firsts.values()) + found


class _Selection:
    """The lines kept so far, and the room left once they and the notes between them are paid for."""

    def __init__(self, lines: list[str], room: int, widest: int) -> None:
        self.room = room
        self._lines = lines
        self._widest = widest
        self._kept: dict[int, str] = {}

    def take(self, indexes: Iterable[int], share: int) -> None:
        """Keep lines in the order given, until one no longer fits in `share` characters."""
        floor = max(self.room - share, 0)
        for at in indexes:
            if at in self._kept:
                continue
            line = clip_line(self._lines[at], self._widest)
            gaps_added = 1 - sum(near in self._kept or not 0 <= near < len(self._lines) for near in (at - 1, at + 1))
            cost = len(line) + 1 + gaps_added * _NOTE_CHARS
            if self.room - cost < floor:
                return
            self.room -= cost
            self._kept[at] = line

    def shown(self, unit: str) -> list[str]:
        """The kept lines in their own order, with a note for each gap."""
        shown, following = [], 0
        for at in [*sorted(self._kept), len(self._lines)]:
            if at > following:
                shown.append(omitted(at - following, unit))
            if at in self._kept:
                shown.append(self._kept[at])
            following = at + 1
        return shown
