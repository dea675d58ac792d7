"""The passes in their order, and the small ones that tidy what a terminal or a runner drew."""

import re
from itertools import pairwise

from tokenless.compress import fold, signals
from tokenless.compress.frames import fold_frames
from tokenless.compress.kinds import log
from tokenless.compress.runs import diagnostics, noise, shapes
from tokenless.compress.view import VIEW_LINE, AppliedOperation, Draft, Output, omitted

_CURSOR = r"\x1b\[(?:\?25[lh]|[012]?K)"
_SOURCE_LINES_KEPT = 8
_OWN_NOTATION = rf"{fold.NOTE} | \ *+\[same\  | \ \d++:\d++\ \S"
_LONG_CHARS = 8_000
_MANY_LINES = 1_000
_RESERVED_CHARS = 200
_LITTLE_SAVED = 0.9
_LONG_LIST_NAMES = 80
_LONG_LIST = rf"(?<![\w$.-])(?:[A-Za-z_$][\w$.-]{{0,60}}+, ){{{_LONG_LIST_NAMES},}}+"
_NAMES_KEPT = 12


def draft(output: Output) -> Draft | None:
    """The view of a test run, a build or a crash; or None if it is long and mostly something else, such as a log."""
    lines = _as_drawn(output)
    if any(map(shapes.matcher(_OWN_NOTATION).match, lines)):  # a reader could not tell the tool's lines from ours
        return Draft(output.text, (), lossless=True)
    lines = diagnostics.group_under_files(lines)
    operations = (AppliedOperation.BUILD_LOG_REDUCTION,)
    if not output.may_omit:
        return Draft("\n".join(fold.fold_marked(diagnostics.group_adjacent(lines))), operations, lossless=True)
    lines = _shorten_rules(lines)
    for shorten in (fold_frames, diagnostics.group_diagnostics, noise.count_noise, _trim_source, _shorten_lists):
        lines = shorten(lines)
    little = sum(map(len, lines)) + len(lines) > len(output.text) * _LITTLE_SAVED
    if little and len(output.text) >= _LONG_CHARS and (log.recognises(output) or len(lines) > _MANY_LINES):
        return None
    text = fold.fold_within(lines, output.max_view_chars - _RESERVED_CHARS, VIEW_LINE)
    return Draft(text, operations, lossless=False, omits_little=little)


def _as_drawn(output: Output) -> list[str]:
    """The lines, less the frames of progress that a terminal would have overwritten. Other overwritten text stays."""
    text = re.sub(_CURSOR, "", output.text) if "\x1b" in output.text else output.text
    if "\r" not in text:
        return text.split("\n")
    lines: list[str] = []
    dropped = first_at = 0
    for line in text.split("\n"):
        frames = [frame for frame in line.split("\r") if frame.strip()] or [line.replace("\r", "")]
        kept = [frame for frame, following in pairwise(frames) if not _is_redrawn(frame, following, output.may_omit)]
        first_at = first_at if dropped else len(lines)
        dropped += len(frames) - 1 - len(kept)
        lines += [*kept, frames[-1]]
    if dropped and output.may_omit:
        lines.insert(first_at, omitted(dropped, "overwritten progress frame"))
    return lines


def _is_redrawn(frame: str, following: str, may_omit: bool) -> bool:
    """Whether `frame` is only progress. With no way back, the next frame must also say the same but for amounts."""
    if not shapes.matcher(shapes.METER, r".{0,200}?\d\ ?%").match(frame) or signals.is_failure(frame):
        return False
    words = shapes.matcher(r"(?<![\w.])(?!(?i:[kmg]i?b|eta)\b)[^\W\d][\w.-]++").findall
    said = words(frame)
    return may_omit or (said == words(following)[: len(said)] and bool(said or shapes.count([frame], shapes.METER)))


def _trim_source(lines: list[str]) -> list[str]:
    """pytest quotes each function from its top down to the line marked ">". Keep its name and the lines nearby."""
    trimmed: list[str] = []
    definition = None
    for line in lines:
        if line.startswith(("    def ", "    async def ")) and definition is None:
            definition = len(trimmed)
        elif not line.startswith("    "):
            if definition is not None and line.startswith(">   "):
                far = trimmed[definition + 1 : -_SOURCE_LINES_KEPT]
                if len(far) >= _SOURCE_LINES_KEPT:
                    trimmed[definition + 1 : -_SOURCE_LINES_KEPT] = ["    " + omitted(len(far), "source line")]
            definition = None
        trimmed.append(line)
    return trimmed


def _shorten_lists(lines: list[str]) -> list[str]:
    return [re.sub(_LONG_LIST, _ends_of_list, line) if _is_long_list(line) else line for line in lines]


def _shorten_rules(lines: list[str]) -> list[str]:
    """A rule costs a token for every character or two, unless it is plain ASCII."""
    rule = shapes.matcher(r"(_\ |[⎯─━═])\1{7,}+")
    return [rule.sub(r"\1\1\1", line) if line.endswith("━━━") or rule.match(line) else line for line in lines]


def _is_long_list(line: str) -> bool:
    """A comparison is not one, since any of its items may be the one that differs."""
    return line.count(", ") >= _LONG_LIST_NAMES and not re.search(r"(?i)expected|actual|assert|[\[{]|^\s*[-+E] ", line)


def _ends_of_list(match: re.Match[str]) -> str:
    names = match[0].split(", ")
    return ", ".join([*names[:_NAMES_KEPT], omitted(len(names) - 2 * _NAMES_KEPT, "name"), *names[-_NAMES_KEPT:]])
