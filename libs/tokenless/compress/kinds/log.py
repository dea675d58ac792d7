"""Application, system and access logs, in any format whose entries open with a time or a level."""

import re

from tokenless.compress.fold import fold_lines
from tokenless.compress.logs import entries
from tokenless.compress.view import AppliedOperation, ContentType, Draft, Output

CONTENT_TYPE = ContentType.BUILD_LOG
DATA_FILE = True

_SAMPLE_CHARS = 6_000
_MIN_ENTRIES = 5
_MIN_LINES_TO_GROUP = 40
"""Whoever asks for fewer lines than this means to read each, in order."""
_MIN_SAVING = 0.1
_MIN_SAVING_OF_GROUPS = 0.2
"""Below this share, the lines are worth more in their own order."""
_RESERVED_CHARS = 400


def recognises(output: Output) -> bool:
    """Whether most unindented lines open an entry, at the start or (past a banner or a long trace) further on."""
    text = output.text
    if _has_header(text[:_SAMPLE_CHARS].split("\n")):
        return False
    starts = {0, len(text) // 2, max(len(text) - _SAMPLE_CHARS, 0)} if len(text) > _SAMPLE_CHARS else {0}
    lines = [line for start in starts for line in text[start : start + _SAMPLE_CHARS].split("\n")[bool(start) :][:60]]
    opening = [line for line in lines if entries.starts_entry(line) and not re.match(r"[-dl][-rwxsStT]{9}|[|#/]", line)]
    outer = sum(not line[:1].isspace() for line in lines if line)
    worded = sum(line.count(" ") >= 3 and entries.has_message(line) for line in opening)
    return worded >= _MIN_ENTRIES and worded >= max(outer * 0.6, len(lines) * 0.08)


def draft(output: Output) -> Draft:
    """The templates with their values summarised; or, if nothing may be left out, with every value."""
    from tokenless.compress.logs import exact, summary

    lines = output.text.removesuffix("\n").split("\n")
    text, lossless = output.text, not output.may_omit
    if len(lines) >= _MIN_LINES_TO_GROUP:
        text = exact.tabulate(lines) if lossless else summary.summarise(lines, output.max_view_chars - _RESERVED_CHARS)
    if len(text) > len(output.text) * (1 - _MIN_SAVING_OF_GROUPS):
        text, lossless = "\n".join(fold_lines(output.text.split("\n"))), True
    if len(text) > len(output.text) * (1 - _MIN_SAVING):
        return Draft(output.text, (), lossless=True)
    return Draft(text, (AppliedOperation.BUILD_LOG_REDUCTION,), lossless)


def _has_header(lines: list[str]) -> bool:
    """Whether the first line names columns, which makes this a table with a time in each row."""
    first = lines[0][:1_000]
    if len(lines) < 3 or re.search(r"\b\d|: ", first):
        return False
    if first[:1].isspace() and not re.search(r"\||[A-Z]{3}  ", first):  # the middle of a stack trace
        return False
    delimited = any(0 < first.count(separator) <= lines[2].count(separator) for separator in ",;\t|")
    return delimited or len(re.findall(r"\S  +(?=\S)", first)) >= 2
