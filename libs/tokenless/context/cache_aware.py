"""`cache-aware-v1`: old results make way for markers, in one large step, when the broken cache is paid for.

Taking R tokens out, with S left after the first of them, costs S x (write - read) once and saves R x read on each
request to come. How many will come is unknown; half of all runs go on for as long again as they have lasted.
"""

from collections.abc import Sequence
from itertools import accumulate
from typing import NamedTuple

from tokenless.compress.markers import RecoveryMethod, stash_key
from tokenless.compress.tokens import estimate_bytes
from tokenless.compress.view import omitted
from tokenless.context import estimates, surrogates
from tokenless.context.decisions import CACHE_AWARE, RETRIEVAL_OUTPUT_TOKENS, Decision, Evidence
from tokenless.context.pins import Entry
from tokenless.context.request import Dialect, Request, utf8_size
from tokenless.context.results import Framed, file_names, shows_file

_KEPT_TURNS = 8
_MIN_RESULT_TOKENS = 300
_MIN_STEP_TOKENS = 4_000
_MARKER_TOKENS = 40
_RETRIEVED_SHARE = 0.2
_HOUR = 3_600


class Step(NamedTuple):
    """The results to archive now, which may be none, and why."""

    entries: Sequence[Entry]
    decision: Decision


def plan(request: Request, entries: Sequence[Entry], evidence: Evidence, idle_seconds: float) -> Step:
    """The most profitable step. `idle_seconds` is the least time that has passed since the previous request."""
    turns = sorted({entry.at for entry in entries})
    known = estimates.economics(evidence, len(turns))
    old = _archivable(entries, before=turns[-_KEPT_TURNS] if len(turns) > _KEPT_TURNS else 0)
    removed = [*accumulate(_tokens(entry) - _MARKER_TOKENS for entry in reversed(old))][::-1]
    if not old or removed[0] < _MIN_STEP_TOKENS:
        return Step((), Decision(CACHE_AWARE, "unchanged", "step_too_small", economics=known))
    if idle_seconds > _cache_seconds(request):
        return Step(old, Decision(CACHE_AWARE, "archive_created", "cache_expired", economics=known))
    read, miss, output = evidence.cache_hit, evidence.cache_miss, evidence.output
    if read is None or miss is None or output is None:
        return Step((), Decision(CACHE_AWARE, "deferred", "quote_unavailable", economics=known))
    write = max(evidence.cache_write or 0, miss)
    rest = [*accumulate(map(estimates.message_tokens, reversed(request.messages)))][::-1]
    extra_turn = estimates.request_tokens(request) * read + RETRIEVAL_OUTPUT_TOKENS * output

    def figures(start: int) -> tuple[float, float]:
        rebuild = (rest[old[start].at] - removed[start]) * (write - read)
        retrievals = _RETRIEVED_SHARE * (removed[start] * write + (len(old) - start) * extra_turn)
        return removed[start] * read * len(turns) / 1e6, (rebuild + retrievals) / 1e6

    starts = (start for start, tokens in enumerate(removed) if tokens >= _MIN_STEP_TOKENS)
    start = max(starts, key=lambda start: figures(start)[0] - figures(start)[1])
    savings, penalty = figures(start)
    known = known._replace(estimated_savings=savings, estimated_penalty=penalty)
    if savings <= penalty:
        return Step((), Decision(CACHE_AWARE, "deferred", "estimated_cost_not_favorable", economics=known))
    return Step(old[start:], Decision(CACHE_AWARE, "archive_created", "estimated_cost_favorable", economics=known))


def totalled(decision: Decision, entries: Sequence[Entry]) -> Decision:
    """`decision` with all that is archived, now or earlier."""
    if not (archived := [entry.original for entry in entries if entry.archived]):
        return decision
    return decision._replace(
        decision=decision.decision if decision.decision == "archive_created" else "archive_reused",
        removed_estimated_tokens=estimate_bytes(sum(map(utf8_size, archived))),
        messages_archived=len(archived),
    )


def stub(entry: Entry, recovery: RecoveryMethod) -> str:
    """What stands for an archived result. The host's status lines and reminders stay."""
    framed = Framed.of(entry.original)
    note = omitted(framed.body.rstrip("\n").count("\n") + 1, "line")
    return framed.around(f"{note}\n{recovery.instruction(stash_key(framed.body.encode()))}")


def _archivable(entries: Sequence[Entry], before: int) -> list[Entry]:
    """The large results ahead of message `before`, but for what a remaining result points to, and files in use.

    A file is in use once a later call has named it: an agent comes back to what it edits, and needs the exact text.
    """
    found, needed, named = [], set[str](), set[str]()
    for entry in reversed(entries):
        files = file_names(entry.call) if entry.call else set()
        is_old = entry.at < before and not entry.archived and _tokens(entry) >= _MIN_RESULT_TOKENS
        is_old &= surrogates.MASK not in entry.original  # the stash could not give it back exactly
        if is_old and entry.key not in needed and not (files & named and entry.call and shows_file(entry.call)):
            found.append(entry)
        else:
            needed.update(entry.bases)
        named |= files
    return found[::-1]


def _tokens(entry: Entry) -> int:
    return estimate_bytes(utf8_size(entry.sent.value))


def _cache_seconds(request: Request) -> int:
    """The longest that the provider may keep this request's prefix. A stray match only makes us wait longer."""
    if request.dialect == Dialect.MESSAGES:
        return _HOUR if b'"1h"' in request.body else 300
    return 24 * _HOUR if b'"24h"' in request.body or b'"12h"' in request.body else _HOUR
