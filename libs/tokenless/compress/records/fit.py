"""Finds the most generous limits under which a document's view fits."""

import sys
from collections.abc import Callable
from typing import NamedTuple

from tokenless.compress.records import prose
from tokenless.compress.records.writer import Limits, Writer
from tokenless.compress.view import AppliedOperation, Draft, Output

_LITTLE = 250
"""Fewer characters than this may not pay for the line that says how to get them back."""
_LEAST_ROW_CHARS = 12
_ROW_CHARS = 110
_TEXT_CHARS = 3000
_WORTH_OMITTING = 1 / 30
"""The share of an output that omissions of any sort must save, since one retrieval costs all of it."""
_WORTH_CUTTING = 1 / 8
"""The share of an output that cutting its texts must save, since any of them may be what was asked for."""
_ATTEMPTS = 6


class _Attempt(NamedTuple):
    text: str
    left_out: int
    dropped_rows: bool


def fit(output: Output, writer: Writer, write: Callable[[], str], *, tabular: bool = False) -> Draft:
    """The draft that `write` makes with `writer`."""

    def attempt(limits: Limits | None) -> _Attempt:
        writer.limits, writer.left_out, writer.dropped_rows = limits, 0, False
        return _Attempt(write(), writer.left_out, writer.dropped_rows)

    text, left_out, dropped_rows = _best(output, writer, attempt, tabular) if output.may_omit else attempt(None)
    folded, cut = (
        (AppliedOperation.TABULAR_COMPACTION, AppliedOperation.TABULAR_ROW_REDUCTION)
        if tabular
        else (AppliedOperation.JSON_CLEANUP, AppliedOperation.JSON_RECORD_REDUCTION)
    )
    operations = [folded, *[cut] * dropped_rows]
    if left_out and not dropped_rows and not tabular:
        operations.append(AppliedOperation.JSON_TRUNCATION)
    # A lone surrogate can only have come from an escape, and goes back to being one.
    text = text if text.isascii() else text.encode(errors="backslashreplace").decode()
    return Draft(text + "\n", tuple(operations), lossless=not left_out, omits_little=left_out < _LITTLE)


def _best(output: Output, writer: Writer, attempt: Callable[[Limits | None], _Attempt], tabular: bool) -> _Attempt:
    room = max(output.max_view_chars - 200, 200)
    limits = Limits(_ROW_CHARS, _TEXT_CHARS, room // _LEAST_ROW_CHARS, shared=len(output.text) > 40 * room)
    view = attempt(limits)
    if len(view.text) > room:
        return _squeezed(view, limits, room, writer, attempt)
    little = min(room - len(view.text), _WORTH_OMITTING * len(output.text))
    if 0 < view.left_out <= little and len((whole := attempt(None)).text) <= len(view.text) + little:
        return whole
    # Whoever asked for a flat table chose its columns, so they stay whole while there is room.
    spare = min(room - len(view.text), room if tabular else _WORTH_CUTTING * len(output.text))
    if 0 < prose.chars_cut(view.text) <= spare:
        whole = attempt(limits._replace(text_chars=sys.maxsize))
        return whole if len(whole.text) <= room else view
    return view


def _squeezed(
    view: _Attempt, limits: Limits, room: int, writer: Writer, attempt: Callable[[Limits], _Attempt]
) -> _Attempt:
    """Tighten `limits`, under which `view` was too long."""
    if writer.longest <= limits.rows or not view.dropped_rows:
        # Every record's name comes before any record's details.
        for row_chars in (chars for chars in (_ROW_CHARS // 3, 0) if chars * writer.longest <= room):
            limits = limits._replace(row_chars=row_chars, text_chars=_TEXT_CHARS // 6, whole_rows=False)
            if len((view := attempt(limits)).text) <= room:
                return view
        if len(view.text) < 4 * room:
            view = attempt(limits._replace(rows=int(0.8 * writer.longest * room / len(view.text)), shared=True))
    # Most rows must go in any case, and a sample of whole rows tells more than a longer list of names.
    limits = Limits(_ROW_CHARS, _TEXT_CHARS, room // 300)
    for _ in range(_ATTEMPTS):
        if len(view.text) <= room:
            break
        view = attempt(limits)
        limits = Limits(limits.row_chars // 2, limits.text_chars // 2, limits.rows // 2, whole_rows=False)
    return view
