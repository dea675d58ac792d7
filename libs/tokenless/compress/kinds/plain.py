"""Text from a tool that no other kind knows. Only general folds apply, and only plain noise is left out."""

import re
from collections.abc import Iterator
from itertools import groupby, pairwise

from tokenless.compress import fold, forms, signals
from tokenless.compress.view import VIEW_LINE, AppliedOperation, ContentType, Draft, Output, omitted

CONTENT_TYPE = ContentType.PLAIN_TEXT
DATA_FILE = False

_MIN_NOISE_RUN = 30
_KEPT_AT_EACH_END = 3
_MIN_SAVING = 0.1
"""Below this share, the tool's own lines are worth more than the tokens."""
_RESERVED_CHARS = 200
_MANY_LINES = 1_000
_AUTHORED = r"""(?x)
    \s*+(?:/[*/]|(?:\#++|--|"|;++|%++|\.\.|dnl)\s|<!--|["]{3}) | (?:.*+\n){0,20}?[ \t]++\#\ \w
  | \s*+\[[\w.:" -]++\]\s++[\w.-]++\ ?=
"""
"""A text that opens with a comment, a heading or a section of settings is someone's file."""
_NUMBERS_AND_BARS = b"0123456789#=>.*- "


def recognises(output: Output) -> bool:
    """Any text."""
    return True


def draft(output: Output) -> Draft:
    """The text with its repeats folded, or as it is if that saves little."""
    exact = Draft(output.text, (), lossless=True)
    lines = output.text.split("\n")
    if re.match(_AUTHORED, output.text) or fold.has_notes(lines):
        return exact
    kept = list(_without_noise(output.text, lines)) if output.may_omit else lines
    text, lossless = "\n".join(fold.fold_marked(kept)), kept == lines
    if len(text) <= fold.MAX_CHARS_COMPARED:
        text = "\n".join(forms.without_padding(text.split("\n")))
    is_flood = output.may_omit and len(text) > fold.MAX_CHARS_COMPARED and len(lines) > _MANY_LINES
    if len(text) > len(output.text) * (1 - _MIN_SAVING) and not is_flood:
        return exact
    if output.may_omit and len(text) > output.max_view_chars - _RESERVED_CHARS:
        unit = "line" if lossless else VIEW_LINE
        text, lossless = fold.fold_within(kept, output.max_view_chars - _RESERVED_CHARS, unit), False
    return Draft(text, (AppliedOperation.BUILD_LOG_REDUCTION,), lossless)


def _without_noise(text: str, lines: list[str]) -> Iterator[str]:
    """`lines`, less the middle of each long run that only counts upwards or downwards."""
    shapes = text.encode(errors="replace").translate(None, _NUMBERS_AND_BARS).split(b"\n")
    at = 0
    for _, same in groupby(shapes):
        run = lines[at : at + len(list(same))]
        at += len(run)
        if len(run) >= _MIN_NOISE_RUN and _is_progress(run):
            gap = omitted(len(run) - 2 * _KEPT_AT_EACH_END, "similar line")
            run[_KEPT_AT_EACH_END:-_KEPT_AT_EACH_END] = [gap]
        yield from run


def _is_progress(run: list[str]) -> bool:
    """Whether the lines are a sentence around a counter. Settings, names and measurements are data, and stay."""
    first = run[0]
    if len(first.split()) < 2 or not re.search(r"[^\W\d]{3}", first) or signals.severity(re.sub(r"\d", "1", first)):
        return False
    if len(set(run)) == 1:
        return False
    if re.search(r"\d ?%.*(?:ETA|eta|/s|\d/\d)|\d ?(?:/|of) ?\d.*\d ?%|[#=]{5}", run[-1][:300]):
        return True
    columns = zip(*([int(number) for number in re.findall(r"\d{1,18}", line)] for line in run), strict=False)
    return all(len({b - a for a, b in pairwise(column)}) == 1 for column in columns)
