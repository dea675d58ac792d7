"""Folds for any lines that lose nothing and keep their order: repeats are counted, and shared text is said once."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import groupby

from tokenless.compress import forms, repeats, signals
from tokenless.compress.clip import clip

NOTE = r"\ *+\[(?:repeated\ |previous\ \d|continues\ for\ |\d++\ (?:lines\ starting|more\ \w++:)|…/\ )"
"""How the notes of these folds, and of `repeats` and `forms`, begin."""

_MIN_START, _MAX_START = 6, 200
_MIN_START_TOKENS = 3
_MIN_RUN = 4
_NOTE_TOKENS = 12
MAX_CHARS_COMPARED = 300_000
"""Beyond this only repeats are counted, since comparing lines word by word would take seconds."""
_FOLDER = r"(?:[a-z]++:/)?/?(?:[\w.@+~-]++/){2,20}+"
_WORD_START = r"""(?<![^\s"'(\[=])"""
_MIN_FOLDER_TOKENS = 6
_MIN_SHORTHAND_SHARE = 0.06
_CHARS_PER_TOKEN = 3.5
_MIN_ENDING_CHARS = 44
_ADVICE_CHARS = 100
"""A longer ending that recurs is advice, and may be cut even from a failure."""
_MAX_ENDINGS = 20
_CUT = "[rest as before]"
_TAG = r"(?:[^\w\s]\S*[^\w\s]|\S+ +\|) +"


def fold_lines(lines: list[str]) -> list[str]:
    """`lines` with each fold applied wherever it pays. Lines that look like our notes switch folding off.

    A line that reports a failure or a warning keeps its words together, so that it can be read and searched for.
    """
    return lines if has_notes(lines) else fold_marked(lines)


def has_notes(lines: list[str]) -> bool:
    """Whether any of `lines` would pass for a note of ours."""
    return any(map(re.compile(NOTE, re.VERBOSE).match, lines))


def fold_marked(lines: list[str]) -> list[str]:
    """`fold_lines` for lines among which any note is known to be ours."""
    lines = repeats.fold_blocks(repeats.fold_repeats(lines))
    if sum(map(len, lines)) > MAX_CHARS_COMPARED:
        return lines
    anchors = repeats.anchors(lines)  # a reader has to find these, and could not among the rows of a form
    folded: list[str] = []
    done = 0
    for start, end, rows in forms.find(lines, lambda line: _is_whole(line) or repeats.anchor(line) in anchors):
        folded += [*_share_starts(lines, range(done, start - 1)), lines[start - 1], *rows]
        done = end
    folded += _share_starts(lines, range(done, len(lines)))
    return share_folder(_share_endings(folded), _WORD_START)


def fold_within(lines: list[str], limit: int, unit: str = "line") -> str:
    """The text of `fold_marked`, within `limit` characters.

    Lines are left out before folding, so that gaps count real lines and no row is parted from its note.
    """
    source, text = "\n".join(lines), "\n".join(fold_marked(lines))
    room = len(source)
    while len(text) > limit and room > limit:
        room = max(int(room * 0.9 * limit / len(text)), limit)
        text = "\n".join(fold_marked(clip(source, room, unit).split("\n")))
    return text


def _is_whole(line: str) -> bool:
    """Whether `line` is a note of ours or reports trouble. A file called errors.py reports none."""
    return _is_note(line) or bool(signals.severity(line) and signals.severity(signals.without_names(line)))


def _is_note(line: str) -> bool:
    return line.endswith("]") and bool(re.match(r"\s*\[\w+ [a-z]", line))


def _shared_start(first: str, second: str) -> str:
    """The longest start of both lines that ends where a word, a folder or a `::` scope does."""
    if first[:_MIN_START] != second[:_MIN_START]:
        return ""
    match = re.match(r"(.*(?:[ \t/]|::)).*+\n\1", f"{first[:_MAX_START]}\n{second[:_MAX_START]}")
    return match[1] if match else ""


def _share_starts(lines: list[str], span: range) -> Iterator[str]:
    """The lines in `span`, with the start of each long run of like ones said once."""
    at = span.start
    while at < span.stop:
        start, end = _best_run(lines, at, span.stop)
        if not _pays(start, end - at):
            yield lines[at]
            at += 1
            continue
        is_tag = re.fullmatch(_TAG, start) and not signals.severity(start)  # a margin, and no part of any message
        for is_whole, run in groupby(lines[at:end], _is_note if is_tag else _is_whole):
            part = list(run)
            if is_whole or not _pays(start, len(part)):
                yield from part
            else:
                yield forms.starting(len(part), start)
                yield from (" " + line[len(start) :] for line in part)
        at = end


def _best_run(lines: list[str], at: int, stop: int) -> tuple[str, int]:
    """The start shared from line `at` on, and where its run ends. The start shortens only while that saves more."""
    start, end = lines[at], at + 1
    while end < stop:
        if end == at + 1 or not lines[end].startswith(start):
            shorter = _shared_start(start, lines[end])
            kept = forms.cost(shorter.strip()) if shorter else 0
            if kept < _MIN_START_TOKENS or (forms.cost(start.strip()) - kept) * (end - at - 1) > _NOTE_TOKENS + kept:
                break
            start = shorter
        end += 1
    return start, end


def _pays(start: str, count: int) -> bool:
    return count >= _MIN_RUN and (count - 1) * forms.cost(start.strip()) > 2 * _NOTE_TOKENS


def share_folder(lines: list[str], where: str = r"(?m)^") -> list[str]:
    """`lines` with the folder that costs most written `…/` after its first mention, if that saves a fair share.

    `where` is the pattern for the places at which a path may begin.
    """
    text = "\n".join(lines)
    if "…/" in text or len(text) > MAX_CHARS_COMPARED:
        return lines
    counts: Counter[str] = Counter()  # of all but each path's last folder, which tells like-named files apart
    nested = "\n".join([line for line in lines if line.count("/") > 1])
    for path, count in Counter(re.findall(where + _FOLDER, nested)).items():
        counts.update({path[: slash.end()]: count for slash in re.finditer("/(?!$)", path)})
    savings = {
        folder: (count - 2) * (forms.cost(folder) - 2)
        for folder, count in counts.items()
        if count > _MIN_RUN and forms.cost(folder) >= _MIN_FOLDER_TOKENS
    }
    folder = max(savings, key=savings.__getitem__, default="")
    if not folder or not _is_worth(savings[folder], text):
        return lines
    before, after, *others = re.split(where + re.escape(folder), text)
    return [f"[…/ stands for {folder}]", *"…/".join([before + folder + after, *others]).split("\n")]


def _share_endings(lines: list[str]) -> list[str]:
    """`lines` with each long ending that recurs cut to its first words, if that saves a fair share."""
    text = "\n".join(lines)
    groups: defaultdict[str, list[int]] = defaultdict(list)
    for at, line in enumerate(lines if _CUT not in text else ()):
        if len(line) >= _MIN_ENDING_CHARS and not _is_note(line):
            groups[line[-_MIN_ENDING_CHARS:]].append(at)
    shared, saved = [*lines], 0
    for group in sorted(groups.values(), key=len, reverse=True)[:_MAX_ENDINGS]:
        ending = forms.common_end(*(f" {lines[at]}" for at in group))
        # The words that stay must name one ending only, or the reader could not tell which is meant.
        match = len(group) > 2 and re.search(r"(?<= )(\w\S*+(?: \S++){2} )(.{24,})", ending)
        if match and match.end() == len(ending) and text.count(match[1]) == len(group):
            for at in (at for at in group[1:] if len(match[2]) > _ADVICE_CHARS or not signals.is_failure(lines[at])):
                saved += forms.cost(match[2]) - forms.cost(_CUT)
                shared[at] = lines[at].removesuffix(match[2]) + _CUT
    return shared if _is_worth(2 * saved, text) else lines  # with no legend to look up, it is half the trouble


def _is_worth(saved_tokens: int, text: str) -> bool:
    """Whether a shorthand that runs through the whole of `text` repays the reader's trouble."""
    return saved_tokens >= max(len(text) / _CHARS_PER_TOKEN * _MIN_SHORTHAND_SHARE, 4 * _NOTE_TOKENS)
