"""The passes in their order, and the small ones that tidy what a terminal or a runner drew."""

import re

from tokenless.compress import fold, repeats, signals
from tokenless.compress.frames import fold_frames
from tokenless.compress.runs import diagnostics, noise, shapes
from tokenless.compress.view import AppliedOperation, Draft, Output, omitted

_CURSOR = r"\x1b\[(?:\?25[lh]|[012]?K)"
_SOURCE_LINES_KEPT = 8
_OWN_NOTATION = rf"{fold.NOTE} | \ *+\[same\  | \ \d++:\d++\ \S"
_LONG_CHARS = 8_000
_LITTLE_SAVED = 0.85


def draft(output: Output) -> Draft | None:
    """The view of a test run, a build or a crash; or None if it is long and mostly something else, such as a log."""
    view = _view(output)
    is_ours = view.lossless or len(output.text) < _LONG_CHARS or len(view.text) < len(output.text) * _LITTLE_SAVED
    return view if is_ours else None


def _view(output: Output) -> Draft:
    lines = _as_drawn(output)
    if any(map(shapes.matcher(_OWN_NOTATION).match, lines)):  # a reader could not tell the tool's lines from ours
        return Draft(output.text, (), lossless=True)
    lines = diagnostics.group_under_files(lines)
    if output.may_omit:
        for shorten in (fold_frames, diagnostics.group_diagnostics, noise.count_noise, _trim_source, _shorten_rules):
            lines = shorten(lines)
    else:
        lines = diagnostics.group_adjacent(lines)
    text = "\n".join(fold.share_starts(repeats.fold_blocks(repeats.fold_repeats(lines))))
    return Draft(text, (AppliedOperation.BUILD_LOG_REDUCTION,), lossless=not output.may_omit)


def _as_drawn(output: Output) -> list[str]:
    """The lines, less the frames of progress that a terminal would have overwritten. Other overwritten text stays."""
    text = re.sub(_CURSOR, "", output.text) if "\x1b" in output.text else output.text
    if "\r" not in text:
        return text.split("\n")
    progress = shapes.matcher(shapes.METER, r".{0,200}?\d\ ?%").match
    lines: list[str] = []
    dropped = first_at = 0
    for line in text.split("\n"):
        *overwritten, last = [frame for frame in line.split("\r") if frame.strip()] or [line.replace("\r", "")]
        kept = [frame for frame in overwritten if not progress(frame) or signals.is_failure(frame)]
        first_at = first_at if dropped else len(lines)
        dropped += len(overwritten) - len(kept)
        lines += [*kept, last]
    if dropped and output.may_omit:
        lines.insert(first_at, omitted(dropped, "overwritten progress frame"))
    return lines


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


def _shorten_rules(lines: list[str]) -> list[str]:
    """Rules drawn across the terminal, which cost a token for every character or two unless they are plain ASCII."""
    rule = shapes.matcher(r"(_\ |[⎯─━═])\1{7,}+")
    return [rule.sub(r"\1\1\1", line) if rule.match(line) else line for line in lines]
