"""Views that point to text which the model already has in the same request.

A run of lines is folded only if an earlier result was sent with those very lines, so no pointer leads to another.
Its first and last line stay, and between them there is only one thing that it can stand for.
"""

import heapq
import re
from collections.abc import Iterator, Sequence
from operator import itemgetter
from typing import NamedTuple

from tokenless.compress import engine
from tokenless.compress.engine import Choice, View
from tokenless.compress.view import AppliedOperation, ContentType, Draft
from tokenless.context import reruns
from tokenless.context.margins import unnumbered
from tokenless.context.pins import Entry
from tokenless.context.request import Call, Dialect, Request, encode
from tokenless.context.results import Framed, file_names, is_verbatim, label, shows_file, subject, words_of

_MIN_LINES = 8
_MIN_FOLDED_CHARS = 160
_LONG_LINE_CHARS, _LINE_END_CHARS = 600, 120
_MIN_SAVED_SHARE = 0.1
_MIN_RERUN_CHARS = 2_000
_MAX_SOURCES = 6
_MAX_LOOKED_BACK = 100
_MAX_CHARS = 200_000
_MAX_PLACES = 16
_UNORDERED = (ContentType.BUILD_LOG, ContentType.STACK_TRACE)
"""Where a line means the same wherever it stands. In data, code or a diff, its place is part of its meaning."""
_OPERATIONS = (AppliedOperation.DIFF_REDUCTION,)


class Pointing(NamedTuple):
    """A view, and the keys of the results that it points to."""

    view: View
    bases: tuple[str, ...]


class _Source(NamedTuple):
    key: str
    name: str
    lines: list[str]


_Places = dict[str, list[tuple[_Source, int]]]


def is_dependable(request: Request) -> bool:
    """Whether the model is shown all of the request. A provider may be told to drop old results by itself."""
    if request.dialect == Dialect.RESPONSES and request.document.get("truncation") == "auto":
        return False
    return not re.search(rb"clear_tool_uses|compact", encode(request.document.get("context_management")))


def point(
    body: str, call: Call, choice: Choice, earlier: Sequence[Entry], instruction: str, *, overlap: bool
) -> Pointing | None:
    """A view of `body` that leans on `earlier` results, if that beats `choice`.

    A file's text is only ever replaced as a whole, unless `overlap` is on. Without an `instruction` to retrieve it,
    all of `body` that `choice` shows can still be read in the request.
    """
    if len(body) < engine.MIN_CHARS:
        return None
    is_file = shows_file(call)
    if is_file and earlier and earlier[-1].bases and earlier[-1].call and _alike(call, earlier[-1].call):
        return None  # asking again right after a pointer says that the model wants the text itself
    if same := _same(body, call, earlier, exact=is_file):
        return _better(body, Draft(same[0], _OPERATIONS, lossless=True), same[1], choice.view)
    if (is_file and not overlap) or len(body) > _MAX_CHARS or body.count("\n") < _MIN_LINES:
        return None
    draft = choice.view.draft if choice.view else Draft(body, (), lossless=True)
    sources = list(_sources(call, earlier, is_file=is_file))
    text, bases = fold(draft.text, sources, numbered=is_file)
    operations = (*dict.fromkeys(draft.operations + _OPERATIONS),)
    best = _better(body, draft._replace(text=text, operations=operations), bases, choice.view) if bases else None
    if instruction and not is_file and choice.content_type in _UNORDERED and len(body) >= _MIN_RERUN_CHARS:
        last = next((entry for entry in reversed(earlier) if entry.call and _alike(call, entry.call)), None)
        if last and (changes := reruns.changes(body, last.original[:_MAX_CHARS], instruction)):
            draft = Draft(changes, _OPERATIONS, lossless=False)
            return _better(body, draft, (last.key,), best.view if best else choice.view) or best
    return best


def fold(text: str, sources: Sequence[tuple[str, str, str]], *, numbered: bool = False) -> tuple[str, tuple[str, ...]]:
    """`text` with the runs that it shares with `sources` (key, name, text) folded, and the keys that were used.

    In a `numbered` text, a run may have moved to other line numbers.
    """
    lines = text.split("\n")
    bare = unnumbered(text) if numbered else lines
    places: _Places = {}
    for key, name, sent in sources:
        source = _Source(key, name, unnumbered(sent) if numbered else sent.split("\n"))
        for at, line in enumerate(source.lines):
            places.setdefault(line, []).append((source, at))
    stop = len(text.rstrip().split("\n"))  # the last line holds a run's totals, or how to retrieve
    shown, bases, at = [], {}, 0
    while at < len(lines):
        shown.append(lines[at])
        if run := _run(bare, at, stop, places):
            source, length = run
            shown += [f"[{length - 2} lines as in {source.name}]", lines[at + length - 1]]
            bases[source.key] = True
            at += length - 1
        elif not numbered and at < stop - 1 and (holder := _long_line(lines[at], places)):
            shown[-1] = f"{lines[at][:_LINE_END_CHARS]}[…as in {holder.name}…]{lines[at][-_LINE_END_CHARS:]}"
            bases[holder.key] = True
        at += 1
    return "\n".join(shown), tuple(bases)


def _run(lines: list[str], start: int, stop: int, places: _Places) -> tuple[_Source, int] | None:
    """The source and length of the longest run from `start` that is worth folding."""
    found = places.get(lines[start], ())
    if not lines[start].strip() or len(found) > _MAX_PLACES:
        return None
    best, longest = None, 0
    for source, at in found:
        length, limit = 1, min(stop - start, len(source.lines) - at)
        while length < limit and lines[start + length] == source.lines[at + length]:
            length += 1
        while not lines[start + length - 1].strip():
            length -= 1
        if length > longest:
            best, longest = source, length
    run = lines[start : start + longest]
    if best is None or longest < 4 or sum(map(len, run[1:-1])) < _MIN_FOLDED_CHARS + len(best.name):
        return None
    for source, at in found:
        rival = source.lines[at : at + longest]
        if source.name == best.name and len(rival) == longest and rival[-1] == run[-1] and rival != run:
            return None
    return best, longest


def _long_line(line: str, places: _Places) -> _Source | None:
    """The source of a very long line, if nothing else under its name starts and ends as that does."""
    if len(line) < _LONG_LINE_CHARS or line not in places:
        return None
    source, start, end = places[line][0][0], line[:_LINE_END_CHARS], line[-_LINE_END_CHARS:]
    rivals = (places[other] for other in places if other.startswith(start) and other.endswith(end) and other != line)
    return None if any(rival.name == source.name for found in rivals for rival, _ in found) else source


def _same(body: str, call: Call, earlier: Sequence[Entry], *, exact: bool) -> tuple[str, tuple[str, ...]] | None:
    """The pointer to an equal result. That must be the last one of its call, or the name would fit two."""
    for at in range(len(earlier) - 1, -1, -1):
        entry = earlier[at]
        if not entry.call or len(entry.original) < len(body) or body not in entry.original:
            continue
        if Framed.of(entry.original).body != body or _is_superseded(entry, entry.call, earlier[at + 1 :]):
            continue
        if exact and entry.sent.value != entry.original and not (_alike(call, entry.call) or is_verbatim(entry.call)):
            continue
        name = "the previous run of this call" if _alike(call, entry.call) else f"the last {label(entry.call)}"
        return f"[Same output as {name}, above]", (entry.key,)
    return None


def _sources(call: Call, earlier: Sequence[Entry], *, is_file: bool) -> Iterator[tuple[str, str, str]]:
    """The few results most likely to be repeated: those whose calls share the most words, or a file's name."""
    words = file_names if is_file else words_of
    topic, noun = words(call), "read" if is_file else "run"
    ranked, name_of_same = [], f"the previous {noun}"
    for entry in reversed(earlier[-_MAX_LOOKED_BACK:]):
        if not entry.call or not (is_file or entry.call.name == call.name):
            continue
        alike = _alike(call, entry.call)
        if _MIN_FOLDED_CHARS < len(entry.sent.value) <= _MAX_CHARS:
            other = words(entry.call)
            if likeness := 2 if alike else len(topic & other) / (len(topic | other) or 1):
                name = f"{min(topic & other, default='')} above" if is_file else f"the output of {label(entry.call)}"
                ranked.append((likeness, entry, name_of_same if alike else name))
        name_of_same = f"an earlier {noun}" if alike else name_of_same
    for _, entry, name in heapq.nlargest(_MAX_SOURCES, ranked, key=itemgetter(0)):
        yield entry.key, name, entry.sent.value


def _is_superseded(entry: Entry, call: Call, later: Sequence[Entry]) -> bool:
    return any(other.call and other.call is not entry.call and _alike(call, other.call) for other in later)


def _alike(one: Call, other: Call) -> bool:
    return one.name == other.name and subject(one) == subject(other)


def _better(body: str, draft: Draft, bases: tuple[str, ...], rival: View | None) -> Pointing | None:
    """A pointer makes the model look back, which a slight saving does not pay for."""
    if not (view := engine.weigh(body, draft)):
        return None
    cost = rival.after_tokens if rival else view.before_tokens
    return Pointing(view, bases) if cost is None or view.after_tokens <= cost * (1 - _MIN_SAVED_SHARE) else None
