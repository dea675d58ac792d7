"""Chooses the view of a tool's output, and uses it only if it costs fewer tokens than the original."""

import re
from collections.abc import Collection
from typing import NamedTuple

from tokenless.compress import kinds, tokens
from tokenless.compress.view import AppliedOperation, ContentType, Draft, Output

MIN_CHARS = 200
"""Smaller results stay exact: one extra turn to recover a detail would cost more than any saving."""

EXACT_COUNT_CHARS = 1_000_000
"""Above this an original is counted only as far as it takes to show that its view is smaller."""

_PARTS_HINT = " (or a part: --grep RE, --lines A-B)"
_PARTS_HINT_CHARS = 8_000
_COLOUR = re.compile(r"\x1b(?:\[[0-9;:]*m|\[K|\(B)")


class View(NamedTuple):
    """A draft that is cheaper than its original, with the exact token counts where they are known."""

    draft: Draft
    before_tokens: int | None
    after_tokens: int | None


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


def classify(output: Output) -> ContentType:
    """What `output` looks like, without making a view of it."""
    kind = next(kinds.recognising(output._replace(text=_as_displayed(output.text))), None)
    return kind.CONTENT_TYPE if kind else ContentType.PLAIN_TEXT


def best_view(output: Output, instruction: str, disabled: Collection[str] = ()) -> tuple[ContentType, View | None]:
    """The type of `output`, and its view if one is cheaper.

    `instruction` says how to retrieve the original; without one nothing is left out. `disabled` names kinds whose
    text is to stay as it is.
    """
    shown = output._replace(text=_as_displayed(output.text), may_omit=bool(instruction))
    for kind in kinds.recognising(shown, disabled):
        if output.printed_file and not kind.DATA_FILE:
            return kind.CONTENT_TYPE, None
        draft = kind.draft(shown)
        if draft is None:
            continue
        view = weigh(output.text, _finish(draft, output, instruction))
        if view is None and not draft.lossless and (folded := kind.draft(shown._replace(may_omit=False))):
            view = weigh(output.text, _finish(folded, output, ""))  # the instruction ate the saving; a fold has none
        return kind.CONTENT_TYPE, view
    return classify(output), None


def _as_displayed(text: str) -> str:
    text = text.removeprefix("\ufeff")
    if "\x1b" in text:
        text = _COLOUR.sub("", text)
    # Mixed line endings are left alone, since they may be the very thing that a diff is about.
    if "\r\n" in text and text.count("\r\n") == text.count("\n"):
        text = text.replace("\r\n", "\n")
    return text


def _finish(draft: Draft, output: Output, instruction: str) -> Draft | None:
    if "\x1b" in output.text:
        draft = draft._replace(operations=(AppliedOperation.TERMINAL_CLEANUP, *draft.operations))
    if not draft.operations:
        return None
    if draft.lossless:
        return draft
    if "shell" in instruction and len(output.text) >= _PARTS_HINT_CHARS:
        instruction += _PARTS_HINT
    return draft._replace(text=f"{draft.text.rstrip(chr(10))}\n{instruction}\n")
