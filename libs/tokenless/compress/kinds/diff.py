"""Unified diffs, alone or within `git show` and `git log -p`. Every changed line stays; context is cropped."""

import re
from collections.abc import Iterator
from itertools import groupby
from typing import NamedTuple

from tokenless.compress.context_diff import as_unified
from tokenless.compress.view import AppliedOperation, ContentType, Draft, Output, omitted

CONTENT_TYPE = ContentType.DIFF
DATA_FILE = False

_SAMPLE_CHARS = 30_000
_MIN_CHARS = 2_000
"""A small diff is usually the agent's own edit, which it reads in its surroundings."""
_USUAL_CONTEXT = 3
_MIN_GAP = 3
"""Fewer context lines than this cost less than the hunk header that would replace them."""
_MIN_GENERATED_CHARS = 3_000
_RESERVED_CHARS = 400
_FOOTER_CHARS = 150
_MIN_SAVING = 0.08
"""Below this share, the context is worth more than its tokens."""

_START = re.compile(r"^--- .*\n\+\+\+ .*\n@@ -\d", re.MULTILINE)
_CONTEXT_FORMAT_START = r"(?:(?:diff|Only in) .*\n){0,20}\*\*\* .*\n--- .*\n\*{15}"
_HUNK = r"@@ -(\d{1,9})(?:,(\d{1,9}))? \+(\d{1,9})(?:,(\d{1,9}))? @@(.*)"
_REPEATED_HEADER = r"(?m)^diff --git .*\n(?:(?:new|deleted) file mode 100644\n)?index \w+\.\.\w+.*\n(?=--- )"
_GENERATED = (
    r"(?:[.-]lock(?:\.json|\.yaml|\.hcl)?|/go\.sum|shrinkwrap\.json|\.min\.(?:js|css)|\.(?:js|css)\.map)(?:\t|$)"
)


class _Hunk(NamedTuple):
    """`old` and `new` number its first line on each side."""

    old: int
    new: int
    section: str
    lines: list[str]


class _File(NamedTuple):
    """Hunks, and the lines that lead up to them: the file's header, and perhaps a commit's."""

    lead: list[str]
    hunks: list[_Hunk]


def recognises(output: Output) -> bool:
    """Whether the text is a diff, as opposed to a test report or a page that quotes one."""
    if re.match(_CONTEXT_FORMAT_START, output.text):
        return True
    start = _START.search(output.text, 0, _SAMPLE_CHARS) if "\n@@ -" in output.text[:_SAMPLE_CHARS] else None
    return bool(
        start and (start.start() < 200 or re.match(r"commit \w|diff -|From \w{40}|Index: | \S.* \| ", output.text))
    )


def draft(output: Output) -> Draft:
    """The same diff with one line of context, and without the header lines that repeat the file's name."""
    if not output.may_omit or len(output.text) < _MIN_CHARS:
        return Draft(output.text, (), lossless=True)
    is_context_format = re.match(_CONTEXT_FORMAT_START, output.text)
    files = list(_parse((as_unified(output.text) if is_context_format else output.text).split("\n")))
    limit = output.max_view_chars - _RESERVED_CHARS
    chosen = any(_leading_context(hunk) > _USUAL_CONTEXT for file in files for hunk in file.hunks)
    for context in (len(output.text), 1, 0) if chosen else (1, 0):
        sections, cropped = _sections(files, context)
        if sum(len(lead) + len(body) for lead, body, _ in sections) <= limit:
            break
    note = omitted(cropped, "context line") if cropped else ""
    text = "".join(_within(sections, limit)) + note
    if len(output.text) <= limit and len(output.text) - len(text) < len(output.text) * _MIN_SAVING + _FOOTER_CHARS:
        return Draft(output.text, (), lossless=True)
    return Draft(text, (AppliedOperation.DIFF_REDUCTION,), lossless=False)


def _parse(lines: list[str]) -> Iterator[_File]:
    file, at = _File([], []), 0
    while at < len(lines):
        follows_header = file.hunks or (file.lead and file.lead[-1].startswith("+++ "))
        if follows_header and (hunk := _read_hunk(lines, at)):
            file.hunks.append(hunk)
            at += len(hunk.lines)
        elif file.hunks:
            yield file
            file = _File([lines[at]], [])
        else:
            file.lead.append(lines[at])
        at += 1
    yield file


def _read_hunk(lines: list[str], start: int) -> _Hunk | None:
    """The hunk whose header is at `start`, if its body has just the lines that the header promises."""
    header = re.match(_HUNK, lines[start])
    if not header:
        return None
    old, new = int(header[2] or 1), int(header[4] or 1)
    hunk = _Hunk(int(header[1]) + (not old), int(header[3]) + (not new), header[5], [])
    for at in range(start + 1, len(lines)):
        mark = lines[at][:1]
        if mark != "\\" and (old == new == 0 or mark not in (" ", "+", "-")):
            break
        old -= mark in " -"
        new -= mark in " +"
        hunk.lines.append(lines[at])
    return hunk if old == new == 0 else None


def _leading_context(hunk: _Hunk) -> int:
    return next((at for at, line in enumerate(hunk.lines) if line[0] != " "), 0)


def _sections(files: list[_File], context: int) -> tuple[list[tuple[str, str, int]], int]:
    """Each file's lead, its hunks and its number of changed lines; and how many context lines were cropped."""
    generated = [bool(file.hunks and re.search(_GENERATED, file.lead[-1])) for file in files]
    asked_for = all(flag or not file.hunks for flag, file in zip(generated, files, strict=True))
    sections, cropped = [], 0
    for file, is_generated in zip(files, generated, strict=True):
        lead = "".join(f"{line}\n" for line in file.lead if file.hunks or line or file is not files[-1])
        lead = re.sub(_REPEATED_HEADER, "", lead)
        changed = [line for hunk in file.hunks for line in hunk.lines if line[0] in "+-"]
        if is_generated and not asked_for and sum(map(len, changed)) > _MIN_GENERATED_CHARS:
            sections.append((lead, f"{omitted(len(changed), 'changed line')} in this generated file\n", len(changed)))
            continue
        hunks = [part for hunk in file.hunks for part in _crop(hunk, context)]
        cropped += sum(len(hunk.lines) for hunk in file.hunks) - sum(len(hunk.lines) for hunk in hunks)
        sections.append((lead, "".join(map(_render, hunks)), len(changed)))
    return sections, cropped


def _crop(hunk: _Hunk, context: int) -> Iterator[_Hunk]:
    """`hunk` as hunks with `context` lines around each change, still numbered truly."""
    old, new, section, lines = hunk
    part = _Hunk(old, new, section, [])
    runs = [list(run) for _, run in groupby(lines, lambda line: line[0] == " ")]
    for at, run in enumerate(runs):
        head, tail = (context if at else 0), (context if at < len(runs) - 1 else 0)
        gap = run[head : max(len(run) - tail, 0)]
        at_edge = at in (0, len(runs) - 1)
        ends_file = at + 1 < len(runs) and runs[at + 1][0][0] == "\\"
        if run[0][0] == " " and len(gap) >= (1 if at_edge else _MIN_GAP) and not ends_file:
            if at:
                yield part._replace(lines=part.lines + run[:head])
            # Git's own rule: a hunk is headed by the last line above it that starts with a name.
            passed = [*part.lines, *run[:head], *gap]
            names = [line for line in passed if line[0] in " -" and re.match(r"[^\W\d]|\$", line[1:])]
            section = f" {names[-1][1:81]}".rstrip() if names and section else section
            skipped = head + len(gap)
            part = _Hunk(old + skipped, new + skipped, section, run[skipped:])
        else:
            part.lines.extend(run)
        old += sum(line[0] in " -" for line in run)
        new += sum(line[0] in " +" for line in run)
    if part.lines:
        yield part


def _render(hunk: _Hunk) -> str:
    sides = []
    for start, marks in ((hunk.old, " -"), (hunk.new, " +")):
        count = sum(line[0] in marks for line in hunk.lines)
        sides.append(str(start) if count == 1 else f"{start - (not count)},{count}")
    return "\n".join([f"@@ -{sides[0]} +{sides[1]} @@{hunk.section}", *hunk.lines, ""])


def _within(sections: list[tuple[str, str, int]], limit: int) -> Iterator[str]:
    """Every file's header, and the hunks of as many files as fit, the smallest first."""
    room = limit - sum(len(lead) for lead, _, _ in sections)
    if sum(len(body) for _, body, _ in sections) > room:
        room -= len(sections) * len(omitted(10_000, "changed line"))
    shown = {}
    for at in sorted(range(len(sections)), key=lambda at: len(sections[at][1])):
        _, body, changed = sections[at]
        if len(body) > room:
            body = body[: body.rfind("\n", 0, max(room, 0)) + 1]
            left = changed - len(re.findall(r"(?m)^[+-]", body))
            body += f"{omitted(left, 'changed line')}\n" if left else ""
            room = 0
        shown[at] = body
        room -= len(body)
    return (lead + shown[at] for at, (lead, _, _) in enumerate(sections))
