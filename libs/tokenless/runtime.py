"""The one place that joins compression, the stash and the journal.

A view leaves here only once its original is stashed and its event is kept. Any failure lets the original through.
"""

from collections.abc import Callable
from typing import TYPE_CHECKING, NamedTuple

from tokenless.compress import markers, tokens
from tokenless.compress.engine import Choice, View
from tokenless.compress.jsontext import collector_paused
from tokenless.compress.markers import RecoveryMethod
from tokenless.compress.view import ContentType
from tokenless.encoding import as_text, is_utf16
from tokenless.errors import InvalidInputError, NotStashedError, StoreError, TokenlessError
from tokenless.events.envelope import Origin, describe, new_event, safe_id
from tokenless.protocol.types import Attribution, BeforeModelRequest, Disposition, PostToolRequest, Recoverability
from tokenless.settings import Settings, Warn
from tokenless.stash import Stash
from tokenless.stash.sqlite import SqliteStash
from tokenless.stats.figures import OFFERED
from tokenless.stats.ledger import Ledger
from tokenless.v1.events_pb2 import Event, OriginalRetrieved, OutputCompressed

if TYPE_CHECKING:
    from tokenless.compress.select import Selection
    from tokenless.suite.compressor import RemoteCompressor

MAX_INPUT_BYTES = 64 * 2**20
TIME_LIMIT_SECONDS = 10.0

_TIMED_CHARS = 250_000  # less than this takes milliseconds, and is not worth a thread

Chooser = Callable[[str, str], Choice]
"""Picks the view of a text, given the instruction that retrieves it (empty if nothing may be left out)."""


class Call(NamedTuple):
    """A text to compress, and what the journal is to know about it."""

    operation: str
    content: str | bytes
    attribution: Attribution
    recovery: RecoveryMethod = RecoveryMethod()
    tool_name: str = ""
    content_origin: str = ""
    failed: bool = False
    stash: bool = True
    request: PostToolRequest | BeforeModelRequest | None = None
    """The same call in Protocol v2, if a remote compressor may serve it."""
    shown: str | None = None
    """What the host would show in place of a text that is too long for it. Savings are counted against this."""
    claim: Callable[[str | None], bool] | None = None
    """Told of the view, if any, once its original is stashed. Unless it agrees, nothing is booked or replaced."""


class Outcome(NamedTuple):
    """What became of a call. `view` is there when it was applied, and when a dry run predicts it."""

    disposition: Disposition
    content_type: ContentType | None = None
    view: View | None = None
    stash_keys: tuple[str, ...] = ()
    stash_size: int | None = None
    stash_errors: int = 0
    exact: bool = False
    """No view was tried."""

    @property
    def emitted(self) -> str | None:
        """The text that replaces the original, if any does."""
        return self.view.draft.text if self.view and self.disposition == Disposition.APPLIED else None

    @property
    def recoverability(self) -> Recoverability:
        """Whether what the caller gets holds all the data, and if not, whether the rest can be had."""
        if self.view is None or self.emitted is None or self.view.draft.lossless:
            return Recoverability.LOSSLESS
        return Recoverability.RETRIEVABLE if self.stash_keys else Recoverability.UNRECOVERABLE


def require_key(hash_or_marker: str) -> str:
    """The stash key that a hash or a marker names."""
    key = markers.parse_key(hash_or_marker)
    if key is None:
        raise TokenlessError(f"invalid stash hash: {hash_or_marker[:80]!r} (expected 24 hex digits, or a marker)")
    return key


def require_size(size: int) -> None:
    """Refuse an input that is over the limit."""
    if size > MAX_INPUT_BYTES:
        raise InvalidInputError(f"the input is over the limit of {MAX_INPUT_BYTES >> 20} MiB")


class Runtime:
    """Serves calls against one stash and one journal. `interface` names the caller in retrieval events.

    A service gives its own `stash`, and a `record` that stands in for `Ledger.record`.
    """

    def __init__(
        self,
        settings: Settings,
        warn: Warn,
        interface: str,
        stash: Stash | None = None,
        record: Callable[[Event], None] | None = None,
        origin: Origin | None = None,
    ) -> None:
        self.settings = settings
        self._origin = origin
        self._warn = warn
        self._interface = interface
        if stash is None and settings.stash_db:
            stash = SqliteStash(settings.stash_db, settings.stash_seconds, settings.stash_bytes)
        self._usable_stash = stash
        self._ledger = Ledger(settings, warn)
        self._keep_event = record or self._ledger.record
        self._remote = _remote(settings, warn) if settings.suite.compressor_url else None

    def compress(self, call: Call, choose: Chooser) -> Outcome:
        """Choose the view of `call`, stash what it stands for, and record the call whatever comes of it."""
        data = call.content if isinstance(call.content, bytes) else call.content.encode(errors="surrogatepass")
        require_size(len(data))
        event = self._event(call.attribution)
        if self._remote and self.settings.compression and (served := self._remote.compress(call, event)):
            return served
        fact = event.output_compressed
        fact.before.CopyFrom(describe(data))
        if baseline := call.shown or (is_utf16(data) and as_text(data, "replace")):  # sizes are of UTF-8
            fact.before.bytes = len(baseline.encode(errors="replace"))
            fact.before.estimated_tokens = tokens.estimate_bytes(fact.before.bytes)
        outcome = self._decide(call, choose, fact.before.key)
        if outcome.view and call.stash:
            outcome = self._keep(outcome, fact.before.key, data)
        if call.failed and outcome.view is None:
            outcome = outcome._replace(disposition=Disposition.TOOL_ERROR)
        if call.claim and not call.claim(outcome.emitted):
            return Outcome(Disposition.PASSTHROUGH, outcome.content_type)
        self._describe(fact, call, outcome)
        if not self._record(event) and outcome.emitted is not None:
            return Outcome(Disposition.PASSTHROUGH, outcome.content_type)
        return outcome

    def stash(self, originals: list[bytes]) -> None:
        """Keep `originals` retrievable for a full lifetime from now, or raise `StoreError`."""
        self._stash.put({markers.stash_key(data): data for data in originals})

    def has_shortened(self, who: Attribution) -> bool:
        """Whether this machine's statistics hold a view of the result of this tool use."""
        return self._ledger.has_view(safe_id(who.session_id or ""), safe_id(who.tool_use_id or ""))

    def retrieve(self, hash_or_marker: str, who: Attribution, selection: "Selection | None" = None) -> bytes:
        """A stashed original, or the selected part of it. What is handed back is charged against the savings."""
        key = require_key(hash_or_marker)
        event = self._event(who)
        fact = event.original_retrieved
        fact.CopyFrom(OriginalRetrieved(key=key, outcome="error", source=self._interface))
        try:
            payload = self._stash.get(key)
        except (NotStashedError, StoreError) as error:
            if self._remote:
                return self._retrieve_remotely(self._remote, key, selection, event, error)
            fact.outcome = "miss" if isinstance(error, NotStashedError) else "error"
            self._record(event)
            raise
        try:
            if selection and any(part is not None for part in selection):
                payload = _select(payload, selection)
            fact.outcome, fact.tokenizer_id = "hit", tokens.BYTES_ID
            fact.payload_tokens = tokens.estimate_bytes(len(payload))
            return payload
        finally:
            self._record(event)

    def retrieve_text(self, hash_or_marker: str, who: Attribution, selection: "Selection | None" = None) -> str:
        """`retrieve`, for callers that deal in text."""
        return self.retrieve(hash_or_marker, who, selection).decode(errors="backslashreplace")

    def charge_definition(self, definition: str, who: Attribution) -> None:
        """Charge the retrieve tool's definition against the savings, as what it hands back is."""
        if self.settings.compression:
            event, cost = self._event(who), tokens.estimate(definition)
            event.original_retrieved.CopyFrom(
                OriginalRetrieved(
                    outcome=OFFERED, source=self._interface, payload_tokens=cost, tokenizer_id=tokens.BYTES_ID
                )
            )
            self._record(event)

    def rewrite(self, command: str, who: Attribution) -> str | None:
        """RTK's form of a shell command, if the user turned that on and RTK has one."""
        if not self.settings.rtk or self.settings.lossless:
            return None
        from tokenless import rtk

        try:
            return rtk.rewrite(command, who, self.settings, self._warn)
        except TokenlessError as error:
            self._warn(f"leaving the command as it is: {error}")
            return None

    def close(self) -> None:
        """Release the stores."""
        if self._usable_stash:
            self._usable_stash.close()
        self._ledger.close()

    @property
    def _stash(self) -> Stash:
        if self._usable_stash is None:
            raise StoreError("there is no stash without a usable data directory")
        return self._usable_stash

    def _retrieve_remotely(
        self, remote: "RemoteCompressor", key: str, selection: "Selection | None", event: Event, here: TokenlessError
    ) -> bytes:
        """The compressor books whatever it answers."""
        try:
            return remote.retrieve(key, selection, event)
        except NotStashedError as there:
            raise (here if str(there) == str(here) else type(here)(f"{here}; at the compressor: {there}")) from None
        except StoreError as error:
            self._record(event)
            raise StoreError(f"{key} is not to be had here, and the remote compressor failed: {error}") from None

    def _decide(self, call: Call, choose: Chooser, key: str) -> Outcome:
        """The boundary around compression: whatever goes wrong in there, the original goes through."""
        instruction = "" if self.settings.lossless else call.recovery.instruction(key)
        try:
            text = as_text(call.content)
            choice = _in_time(choose, text, instruction)
            if not (choice.view or choice.exact or instruction) and call.content_origin:
                # Tell a host that declared no way to retrieve when that is what cost it the saving.
                cut = _in_time(choose, text, RecoveryMethod.shell().instruction(key))
                if cut.view:
                    return Outcome(Disposition.RECOVERABILITY_UNAVAILABLE, choice.content_type)
        except TokenlessError:
            raise
        except Exception as error:  # noqa: BLE001
            self._warn(f"passing the original through: {_cause(error)}")
            return Outcome(Disposition.TIMEOUT if isinstance(error, TimeoutError) else Disposition.PASSTHROUGH)
        if choice.view:
            disposition = Disposition.APPLIED if self.settings.compression else Disposition.DRY_RUN
        else:
            untouched = choice.exact or choice.content_type == ContentType.PLAIN_TEXT
            disposition = Disposition.PASSTHROUGH if untouched else Disposition.NO_SAVINGS
        return Outcome(disposition, choice.content_type, choice.view, exact=choice.exact)

    def _keep(self, outcome: Outcome, key: str, original: bytes) -> Outcome:
        """Stash the original for retrieval, and both texts for `stats show`."""
        applied = outcome.disposition == Disposition.APPLIED
        texts = {key: original} if applied or self.settings.stats else {}
        if self.settings.stats and outcome.view:
            view = outcome.view.draft.text.encode()
            texts[markers.stash_key(view)] = view
        try:
            size = self._stash.put(texts) if texts else None
        except StoreError as error:
            self._warn(f"passing the original through: {error}")
            refused = Outcome(Disposition.RECOVERABILITY_UNAVAILABLE, outcome.content_type)
            return (refused if applied else outcome)._replace(stash_errors=1)
        return outcome._replace(stash_keys=(key,), stash_size=size) if applied else outcome

    def _describe(self, fact: OutputCompressed, call: Call, outcome: Outcome) -> None:
        fact.operation = call.operation
        fact.disposition = outcome.disposition
        fact.dry_run = not self.settings.compression
        fact.tool_name = safe_id(call.tool_name)
        fact.content_type = outcome.content_type or ""
        fact.content_origin = call.content_origin
        fact.recoverability = outcome.recoverability
        fact.tokenizer_id = tokens.BYTES_ID
        if outcome.stash_size is not None:
            fact.stash_size = outcome.stash_size
        if outcome.stash_keys or outcome.stash_errors:
            fact.stash_writes, fact.stash_errors = len(outcome.stash_keys), outcome.stash_errors
        if outcome.view is None:
            fact.after.CopyFrom(fact.before)
            return
        draft, before_tokens, after_tokens = outcome.view
        fact.after.CopyFrom(describe(draft.text.encode(), after_tokens))
        fact.applied_operations.extend(draft.operations)
        if before_tokens is not None:
            fact.before.exact_tokens = before_tokens
        if draft.unrecoverable_cuts:
            fact.unrecoverable_truncations = draft.unrecoverable_cuts

    def _event(self, who: Attribution) -> Event:
        own = (who.traceparent,) if who.traceparent else ()
        event = new_event(
            who.agent_id,
            who.session_id,
            who.tool_use_id,
            traceparents=own + self.settings.traceparents,
            tracestate="" if own else self.settings.tracestate,
        )
        if who.task_id:
            event.task_id = safe_id(who.task_id)
        if self._origin:
            self._origin.stamp(event)
        return event

    def _record(self, event: Event) -> bool:
        try:
            self._keep_event(event)
        except StoreError as error:
            effect = ", so nothing is shortened" if event.HasField("output_compressed") else ""
            self._warn(f"cannot record this call{effect}: {error}")
            return False
        return True


def _remote(settings: Settings, warn: Warn) -> "RemoteCompressor":
    from tokenless.suite.compressor import RemoteCompressor

    return RemoteCompressor(settings, warn)


def _in_time(choose: Chooser, text: str, instruction: str) -> Choice:
    if not text.isascii():
        text.encode()  # a lone surrogate has no token count, and no view could be stashed
    if len(text) < _TIMED_CHARS:
        return choose(text, instruction)
    from tokenless.deadline import within

    return within(TIME_LIMIT_SECONDS, lambda: collector_paused()(choose)(text, instruction))


def _cause(error: Exception) -> str:
    """Why compression failed. An exception's own message may quote the text, which no log may hold."""
    match error:
        case UnicodeDecodeError() | UnicodeEncodeError():
            return f"the text is not valid {error.encoding.upper()} ({error.reason} at position {error.start})"
        case RecursionError():
            return "the text nests too deep"
        case TimeoutError():
            return f"compression took over {TIME_LIMIT_SECONDS:g} s"
    return f"compression failed with {type(error).__name__}"


def _select(payload: bytes, selection: "Selection") -> bytes:
    from tokenless.compress.select import select

    try:
        return select(as_text(payload), selection).encode(errors="backslashreplace")
    except ValueError as error:
        raise InvalidInputError(str(error)) from None
