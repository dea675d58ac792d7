"""Turns the request that an agent made into the one that its provider gets."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import NamedTuple

from tokenless.compress.markers import RecoveryMethod
from tokenless.context import cache_aware, dialects, estimates, identity, margins, results
from tokenless.context.decisions import (
    CACHE_AWARE,
    COMPACT_IDENTITY,
    EXTRACTIVE,
    MARGINS,
    OVERLAP,
    Decision,
    Evidence,
    Options,
)
from tokenless.context.pins import WHOLE, Entry, Pin
from tokenless.context.request import Request, utf8_size
from tokenless.errors import StoreError
from tokenless.protocol.operations import RETRIEVE_TOOL
from tokenless.protocol.types import Attribution
from tokenless.rewriting.archives import Archives
from tokenless.rewriting.history import History, PinsUnreadableError
from tokenless.rewriting.pins import RENEWAL_SECONDS, Conversation, Pins, SqliteTables, Tables
from tokenless.rewriting.views import Viewer
from tokenless.runtime import Runtime
from tokenless.settings import Settings, Warn
from tokenless.tools.observations import READ_OBSERVATION

__all__ = ["PinsUnreadableError", "Rewriter", "Rewritten"]

_DRY_RUN = "dry_run"


class Rewritten(NamedTuple):
    """The bytes to send, the request that they hold, and one decision for each experiment that is on."""

    body: bytes
    request: Request
    decisions: tuple[Decision, ...] = ()


class Rewriter:
    """Threads may share one. Pins are in the data directory, or with `postgres_url` where replicas share them."""

    def __init__(self, runtime: Runtime, options: Options, warn: Warn, postgres_url: str | None = None) -> None:
        self._runtime = runtime
        self._options = options
        self._warn = warn
        self._applies = bool(runtime.settings.compression)
        self._pins = _open_pins(runtime.settings, postgres_url)
        self._archives = Archives(runtime.settings.data_dir)

    def rewrite(
        self,
        request: Request,
        headers: Mapping[str, str],
        who: Attribution,
        *,
        task: str = "",
        evidence: Evidence | None = None,
        counting: bool = False,
    ) -> Rewritten:
        """Rewrite `request` in place. The body is the client's own if nothing changes.

        `task` is the id that the client named, if any. `counting` is for a request that only counts tokens: it gets
        the pins that exist and makes none. This blocks on the stores, and raises only `PinsUnreadableError`.
        """
        conversation = Conversation(request.conversation(headers, task), request.opening)
        history = History(request, conversation, self._pins, self._warn)
        original = estimates.request_tokens(request) if self._options.experiments else 0
        clause = identity.first_clause(request)
        new = [] if counting else history.new
        for entry in history.entries[: len(history.entries) - len(new)]:
            history.apply(entry)
        sent, decisions = request, list[Decision]()
        if not counting:
            with self._boundary():
                self._keep_alive(history)
                who = who._replace(session_id=who.session_id or conversation.id, task_id=task or None)
                self._serve(history, new, who)
                decisions = self._compact_identity(history, clause)
        for entry in new:
            history.apply(entry)
        if swap := clause and history.pins.get(clause.key, WHOLE).text:
            clause.swap(swap)
        with self._boundary():
            if counting:
                sent = self._archives.applied(history)
            elif self._options.experiments:
                sent, decisions = self._experiment(history, headers, evidence or Evidence(), original, decisions)
        changed = (
            sent is not request or swap or any(entry.sent.value is not entry.original for entry in history.entries)
        )
        return Rewritten(dialects.written(sent) if changed else request.body, sent, tuple(decisions))

    def close(self) -> None:
        """Release the pins, and delete the archives of `extractive-v1`."""
        self._archives.close()
        if self._pins:
            self._pins.close()

    @contextmanager
    def _boundary(self) -> Iterator[None]:
        """What is pinned must go out whatever happens to the rest. An error's own message may quote the request."""
        try:
            yield
        except Exception as error:  # noqa: BLE001
            self._warn(f"changing nothing new in a request: rewriting failed with {type(error).__name__}")

    def _keep_alive(self, history: History) -> None:
        """The request holds every original, so one that has expired or was cleared comes back too."""
        if self._pins and (history.held.due or history.is_fork):
            try:
                self._pins.renew(history.conversation)
                self._stash(entry for entry in history.entries if entry.sent.value is not entry.original)
            except StoreError as error:
                self._warn(f"cannot renew a conversation's pins and originals: {error}")
        history.settle_the_past()

    def _serve(self, history: History, new: list[Entry], who: Attribution) -> None:
        if new and self._pins:
            Viewer(self._runtime, history, self._options, who, self._recovery(history.request)).serve(new)

    def _compact_identity(self, history: History, clause: identity.Clause | None) -> list[Decision]:
        """A conversation that began with the long clause keeps it: caches and signatures depend on that."""
        if COMPACT_IDENTITY not in self._options.experiments:
            return []
        other = self._options.identity
        shorter = clause and 0 < utf8_size(other) < utf8_size(clause.words)
        reason = "no_longer_clause" if not shorter else "history_predates" if self._applies else _DRY_RUN
        if clause and shorter and self._applies and history.is_first and clause.key not in history.pins:
            history.pin({clause.key: Pin(other)})
        if clause and clause.key in history.pins:
            return [Decision(COMPACT_IDENTITY, "identity_swapped", "shorter_clause")]
        return [Decision(COMPACT_IDENTITY, "unchanged", reason)]

    def _experiment(
        self, history: History, headers: Mapping[str, str], evidence: Evidence, original: int, made: list[Decision]
    ) -> tuple[Request, list[Decision]]:
        request = sent = history.request
        evidence = evidence._replace(context_window=self._options.context_window or evidence.context_window)
        if MARGINS in self._options.experiments:
            made = [_margins(history), *made]
        if OVERLAP in self._options.experiments:
            made = [_overlap(history), *made]
        if CACHE_AWARE in self._options.experiments:
            made = [self._archive_results(history, evidence), *made]
        if EXTRACTIVE in self._options.experiments:
            reader = results.offered(request, READ_OBSERVATION) or ""
            obstacle = self._obstacle(request, can_retrieve=bool(reader))
            obstacle = obstacle or ("" if evidence.context_window else "context_window_unknown")
            sent, decision = self._archives.decide(history, headers, evidence, reader, obstacle)
            made = [decision, *made]
        size = estimates.request_tokens(sent)
        return sent, [estimates.sized(decision, request, original, size, evidence) for decision in made]

    def _archive_results(self, history: History, evidence: Evidence) -> Decision:
        request, recovery = history.request, self._recovery(history.request)
        if obstacle := self._obstacle(request, can_retrieve=recovery.kind != "none"):
            chosen, decision = cache_aware.Step((), Decision(CACHE_AWARE, "unchanged", obstacle))
        else:
            idle = history.held.age_seconds - RENEWAL_SECONDS
            chosen, decision = cache_aware.plan(request, history.entries, evidence, idle)
        if chosen:
            try:
                self._stash(chosen)
                history.pin({entry.archive_key: Pin(cache_aware.stub(entry, recovery)) for entry in chosen})
            except StoreError as error:
                self._warn(f"nothing is archived: {error}")
            for entry in chosen:
                history.apply(entry)
            if not chosen[0].archived:
                decision = decision._replace(decision="unchanged", reason="archive_failed")
        return cache_aware.totalled(decision, history.entries)

    def _obstacle(self, request: Request, *, can_retrieve: bool) -> str:
        """What forbids taking anything out of this history."""
        if not self._applies:
            return _DRY_RUN
        if request.is_signed:
            return "thinking_signature"
        return "" if can_retrieve and not self._runtime.settings.lossless else "retrieval_unavailable"

    def _recovery(self, request: Request) -> RecoveryMethod:
        return results.recovery_of(request, RETRIEVE_TOOL, in_shell=self._options.shell_retrieval)

    def _stash(self, entries: Iterable[Entry]) -> None:
        if originals := [results.Framed.of(entry.original).body.encode() for entry in entries]:
            self._runtime.stash(originals)


def _margins(history: History) -> Decision:
    if any(margins.were_trimmed(entry.original, entry.sent.value) for entry in _new_reads(history)):
        return Decision(MARGINS, "margins_trimmed", "padded_numbers")
    return Decision(MARGINS, "unchanged", "no_padding")


def _new_reads(history: History) -> list[Entry]:
    return [entry for entry in history.new if entry.call and results.shows_file(entry.call)]


def _overlap(history: History) -> Decision:
    if any(entry.bases for entry in _new_reads(history)):
        return Decision(OVERLAP, "overlap_folded", "lines_in_context")
    return Decision(OVERLAP, "unchanged", "no_overlap")


def _open_pins(settings: Settings, postgres_url: str | None) -> Pins | None:
    tables: Tables | None = SqliteTables(settings.data_dir) if settings.data_dir else None
    if postgres_url:
        from tokenless.rewriting.postgres import PostgresTables

        tables = PostgresTables(postgres_url)
    return Pins(tables, settings.stash_seconds, settings.stash_bytes) if tables else None
