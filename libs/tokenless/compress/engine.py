"""Chooses the view of a tool's output, and uses it only if it costs fewer tokens than the original."""

import re
from collections.abc import Collection
from typing import NamedTuple

from tokenless.compress import kinds, markers, tokens
from tokenless.compress.clip import clip
from tokenless.compress.jsontext import collector_paused
from tokenless.compress.view import VIEW_LINE, AppliedOperation, ContentType, Draft, Output

MIN_CHARS = 200
"""Smaller results stay exact: one extra turn to recover a detail would cost more than any saving."""

EXACT_COUNT_CHARS = 1_000_000
"""Above this an original is counted only as far as it takes to show that its view is smaller."""

_PARTS_HINT = " (or a part: --grep RE, --lines A-B)"
_SHORT_CHARS = 8_000
_FOOTER_CHARS = 150
_COLOUR = re.compile(r"""\x1b(?!(?<==['"]\x1b)\[[0-9;]*m['"])(?:\[[0-9;:]*m|\[K|\(B)""")
"""Any colour code but one that a script assigns to a variable."""


class View(NamedTuple):
    """A draft that is cheaper than its original, with the exact token counts where they are known."""

    draft: Draft
    before_tokens: int | None
    after_tokens: int


class Choice(NamedTuple):
    """What an output was recognised as, and its view if one is cheaper."""

    content_type: ContentType | None = None
    view: View | None = None
    exact: bool = False
    """No view was tried, because the text has to stay as it is."""


def weigh(original: str, draft: Draft | None) -> View | None:
    """Accept `draft` if it is fewer o200k_base tokens than `original`."""
    if draft is None or draft.text == original:
        return None
    after = tokens.count(draft.text)
    if len(original) <= EXACT_COUNT_CHARS:
        before = tokens.count(original)
        return View(draft, before, after) if after < before else None
    at_least = 0
    for start in range(0, len(original), EXACT_COUNT_CHARS):
        at_least += tokens.count(original[start : start + EXACT_COUNT_CHARS]) - 16  # a cut may split a few tokens
        if at_least > after:
            return View(draft, None, after)
    return None


def is_view(text: str) -> bool:
    """Whether `text` ends as our views do, and so has been shortened once already."""
    last_line = text[-_FOOTER_CHARS:].rstrip().rpartition("\n")[2]
    return last_line.startswith("If needed, ") and bool(markers.find_keys(last_line))


def classify(output: Output) -> ContentType:
    """What `output` looks like, without making a view of it."""
    return next(kinds.recognising(output._replace(text=_as_displayed(output.text)))).CONTENT_TYPE


@collector_paused()
def best_view(output: Output, instruction: str, disabled: Collection[str] = ()) -> Choice:
    """Find the view of `output`.

    `instruction` says how to retrieve the original; without one nothing is left out. `disabled` names kinds whose
    text is to stay as it is.
    """
    shown = output._replace(text=_as_displayed(output.text), may_omit=bool(instruction), disabled_kinds=disabled)
    kind, draft = kinds.first_draft(shown)
    if draft is None:
        return Choice(kind.CONTENT_TYPE, exact=True)
    view = weigh(output.text, _finish(draft, output, instruction))
    # The instruction may eat what omitting saved, and a fold needs none.
    if not draft.lossless and (view is None or draft.omits_little or len(output.text) < _SHORT_CHARS):
        folded = kind.draft(shown._replace(may_omit=False))
        view = _cheaper(output, view, folded and _finish(folded, output, ""))
    return Choice(kind.CONTENT_TYPE, view)


def clipped_view(output: Output, instruction: str) -> View | None:
    """The ends and failures of a text that has no view, for a reader who would otherwise get only its start."""
    draft = Draft(_as_displayed(output.text), (AppliedOperation.BUILD_LOG_REDUCTION,), lossless=False)
    return weigh(output.text, _finish(draft, output, instruction))


def _cheaper(output: Output, view: View | None, folded: Draft | None) -> View | None:
    """`folded` unless `view`, which leaves something out, costs fewer tokens."""
    if view is None or folded is None:
        return view or weigh(output.text, folded)
    if len(folded.text) > min(output.max_view_chars, 2 * len(view.draft.text)):
        return view
    after = tokens.count(folded.text)
    return View(folded, view.before_tokens, after) if after <= view.after_tokens else view


def _as_displayed(text: str) -> str:
    text = text.removeprefix("\ufeff")
    if "\x1b" in text:
        text = _COLOUR.sub("", text)
    # Mixed line endings are left alone, since they may be the very thing that a diff is about.
    if "\r" in text and text.count("\r\n") == text.count("\n"):
        text = text.replace("\r\n", "\n")
    return text


def _finish(draft: Draft, output: Output, instruction: str) -> Draft | None:
    if "\x1b" in output.text and _COLOUR.search(output.text):
        draft = draft._replace(operations=(AppliedOperation.TERMINAL_CLEANUP, *draft.operations))
    if not draft.operations:
        return None
    if instruction and draft.operations != (AppliedOperation.TERMINAL_CLEANUP,):
        draft = _within(output.max_view_chars, draft)
    if draft.lossless:
        return draft
    if "in shell:" in instruction and len(output.text) >= _SHORT_CHARS:
        instruction += _PARTS_HINT
    body = draft.text.rstrip("\n")
    return draft._replace(text=f"{body}\n{instruction}\n")


def _within(limit: int, draft: Draft) -> Draft:
    room = limit if draft.lossless else limit - _FOOTER_CHARS
    if len(draft.text) <= room:
        return draft
    return draft._replace(text=clip(draft.text, max(limit - _FOOTER_CHARS, MIN_CHARS), VIEW_LINE), lossless=False)
