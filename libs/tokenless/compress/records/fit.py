"""Finds the most generous limits under which a document's view fits."""

from collections.abc import Callable

from tokenless.compress.records.writer import Limits, Writer
from tokenless.compress.view import AppliedOperation, Draft, Output

_LITTLE = 250
"""Fewer characters than this may not pay for the line that says how to get them back."""
_LEAST_ROW_CHARS = 12
_ROW_CHARS = 110
_TEXT_CHARS = 3000
_ATTEMPTS = 6


def fit(output: Output, writer: Writer, write: Callable[[], str], *, tabular: bool = False) -> Draft:
    """The draft that `write` makes with `writer`."""
    text = _within_limits(output, writer, write) if output.may_omit else write()
    folded, cut = (
        (AppliedOperation.TABULAR_COMPACTION, AppliedOperation.TABULAR_ROW_REDUCTION)
        if tabular
        else (AppliedOperation.JSON_CLEANUP, AppliedOperation.JSON_RECORD_REDUCTION)
    )
    operations = [folded, *[cut] * writer.dropped_rows]
    if writer.left_out and not writer.dropped_rows and not tabular:
        operations.append(AppliedOperation.JSON_TRUNCATION)
    # A lone surrogate can only have come from an escape, and goes back to being one.
    text = text if text.isascii() else text.encode(errors="backslashreplace").decode()
    return Draft(text + "\n", tuple(operations), lossless=not writer.left_out, omits_little=writer.left_out < _LITTLE)


def _within_limits(output: Output, writer: Writer, write: Callable[[], str]) -> str:
    def attempt(limits: Limits | None) -> str:
        writer.limits, writer.left_out, writer.dropped_rows = limits, 0, False
        return write()

    room = max(output.max_view_chars - 200, 200)
    limits = Limits(_ROW_CHARS, _TEXT_CHARS, room // _LEAST_ROW_CHARS, shared=len(output.text) > 40 * room)
    text = attempt(limits)
    if len(text) > room and (writer.longest <= limits.rows or not writer.dropped_rows):
        # Every record's name comes before any record's details.
        for row_chars in (_ROW_CHARS // 3, 0) if len(text) < 2 * room else (0,):
            limits = limits._replace(row_chars=row_chars, text_chars=_TEXT_CHARS // 6, whole_rows=False)
            if len(text := attempt(limits)) <= room:
                return text
        if len(text) < 4 * room:
            text = attempt(limits._replace(rows=int(0.8 * writer.longest * room / len(text)), shared=True))
    if len(text) > room:
        # Most rows must go in any case, and a sample of whole rows tells more than a longer list of names.
        limits = Limits(_ROW_CHARS, _TEXT_CHARS, room // 300)
        for _ in range(_ATTEMPTS):
            if len(text := attempt(limits)) <= room:
                break
            limits = Limits(limits.row_chars // 2, limits.text_chars // 2, limits.rows // 2, whole_rows=False)
    return text
