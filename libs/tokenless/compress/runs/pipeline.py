"""The passes in their order, and the small ones that tidy what a terminal or a runner drew."""

import re

from tokenless.compress import repeats, signals
from tokenless.compress.fold import fold_lines
from tokenless.compress.frames import fold_frames
from tokenless.compress.runs import diagnostics, noise, shapes
from tokenless.compress.view import AppliedOperation, Draft, Output, omitted

_CURSOR = r"\x1b\[(?:\?25[lh]|[012]?K)"
_SOURCE_LINES_KEPT = 8
_OPERATIONS = (AppliedOperation.BUILD_LOG_REDUCTION,)


def draft(output: Output) -> Draft:
    """The view of a test run, a build or a crash."""
    text = re.sub(_CURSOR, "", output.text) if "\x1b" in output.text else output.text
    lines = text.split("\n")
    if "\r" in text:
        lines = [frame for line in lines for frame in _redrawn(line)]
    if re.search(rf"\n(?:{repeats.NOTE}|  \[same .*\])(?![^\n])", f"\n{text}"):  # ours, or too like it to tell apart
        return Draft(output.text, (), lossless=True)
    if output.may_omit:
        for shorten in (fold_frames, diagnostics.group_diagnostics, noise.count_noise, _trim_source, _shorten_rules):
            lines = shorten(lines)
    else:
        lines = repeats.fold_cycles(diagnostics.group_adjacent(lines))
    lines = fold_lines(repeats.fold_blocks(diagnostics.group_under_files(lines)))
    return Draft("\n".join(lines), _OPERATIONS, lossless=not output.may_omit)


def _redrawn(line: str) -> list[str]:
    """What was written between carriage returns, less the progress that a terminal would have overwritten."""
    *overwritten, last = [frame for frame in line.split("\r") if frame.strip()] or [""]
    progress = shapes.matcher(shapes.METER, r".{0,200}?\d\ ?%").match
    return [frame for frame in overwritten if not progress(frame) or signals.is_failure(frame)] + [last]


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
