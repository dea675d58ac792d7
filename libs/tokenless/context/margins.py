"""The line numbers that a tool prints beside a file's text, and `margins-v1`, which sends them without padding."""

import re

from tokenless.compress import engine
from tokenless.compress.engine import View
from tokenless.compress.view import AppliedOperation, Draft
from tokenless.context.request import Call
from tokenless.context.results import command_of, is_verbatim, shows_file

_LINE_NUMBER = re.compile(r"(?m)^ *\d+(?:→|\t|: ?|\| ?)")
_PADDING = re.compile(r"(?m)^(?=[ \d]{6}[→\t]) +(?=\d)")
_NUMBERS_LINES = re.compile(r"\bnl\s|\bcat\s+-[a-z]*n")


def unnumbered(text: str) -> list[str]:
    """The lines without their numbers, if those count up by one. Any other number is the file's own text."""
    lines = text.split("\n")
    marks = [_LINE_NUMBER.match(line) for line in lines]
    numbers = [int(re.sub(r"\D", "", mark[0])[:9]) for mark in marks if mark]
    if 2 * len(numbers) < len(lines) or numbers != list(range(numbers[0], numbers[0] + len(numbers))):
        return lines
    return [line[mark.end() :] if mark else line for line, mark in zip(lines, marks, strict=True)]


def trimmed(body: str, call: Call) -> View | None:
    """A numbered file without the spaces before each number, which cost two tokens a line."""
    is_numbered = is_verbatim(call) or (shows_file(call) and _NUMBERS_LINES.search(command_of(call) or ""))
    if len(body) < engine.MIN_CHARS or not is_numbered or unnumbered(body) == body.split("\n"):
        return None
    return engine.weigh(body, Draft(_PADDING.sub("", body), (AppliedOperation.TERMINAL_CLEANUP,), lossless=True))


def were_trimmed(original: str, sent: str) -> bool:
    """Whether `sent` lacks the padding that `original` has."""
    return bool(_PADDING.search(original)) and not _PADDING.search(sent)
