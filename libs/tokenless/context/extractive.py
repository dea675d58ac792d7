"""`extractive-v1`: under context pressure, all but the last two tool exchanges make way for a notice."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from tokenless.context import dialects, estimates
from tokenless.context.decisions import EXTRACTIVE, RETRIEVAL_OUTPUT_TOKENS, Decision, Economics, Evidence
from tokenless.context.request import Dialect, Json, Message, Request, digest, encode
from tokenless.errors import StoreError

_SOFT_PRESSURE, _HARD_PRESSURE = 50, 70
_KEPT_EXCHANGES = 2
_MAX_ARCHIVES = 8
_FUTURE_REQUESTS = 2
_SAMPLE_HANDLE = "obs_" + "0" * 32
_LIMITATION = "Secrets, images and malformed tool arguments are redacted, so this is not an exact backup."


class Archive(NamedTuple):
    """The messages at `indices`, archived when the history had `length` messages with this `fingerprint`."""

    indices: tuple[int, ...]
    tokens: int
    notice: str
    length: int
    fingerprint: str


@dataclass
class Archiver:
    """The archives of one conversation. `store` keeps a document and returns its handle, or raises `StoreError`."""

    store: Callable[[Json], str]
    active: Archive | None = None
    count: int = 0

    def decide(self, request: Request, evidence: Evidence, reader: str, obstacle: str = "") -> tuple[Request, Decision]:
        """The request to send, and why. `reader` is the tool that reads archives; an `obstacle` forbids a new one."""
        active = self.active
        rewritten = bool(active and _fingerprint(request.messages[: active.length]) != active.fingerprint)
        if rewritten:
            self.active = None
        sent = self.applied(request)
        decision = Decision(
            EXTRACTIVE, "unchanged", obstacle, economics=estimates.economics(evidence, _FUTURE_REQUESTS)
        )
        if not obstacle:
            decision = self._consider(decision, request, estimates.request_tokens(sent), evidence, reader)
        if decision.decision == "archive_created":
            sent = self.applied(request)
        elif self.active:
            decision = decision._replace(decision="archive_reused")
        elif rewritten and decision.reason == "below_soft_pressure":
            decision = decision._replace(reason="history_rewrite")
        decision = decision._replace(
            removed_estimated_tokens=self.active.tokens if self.active else 0,
            messages_archived=len(self.active.indices) if self.active else 0,
            archive_count=self.count,
            history_rewrite_detected=rewritten,
        )
        return sent, decision

    def applied(self, request: Request) -> Request:
        """`request` without the messages of the active archive, if it still starts with those."""
        active = self.active
        if active and _fingerprint(request.messages[: active.length]) == active.fingerprint:
            return _without(request, active.indices, active.notice)
        return request

    def _consider(self, blank: Decision, request: Request, size: int, evidence: Evidence, reader: str) -> Decision:
        pressure = estimates.pressure(size, estimates.limit_of(evidence))
        if pressure < _SOFT_PRESSURE:
            return blank._replace(reason="below_soft_pressure")
        indices = tuple(at for exchange in exchanges(request)[:-_KEPT_EXCHANGES] for at in exchange)
        if not indices or (self.active and indices == self.active.indices):
            return blank._replace(reason="no_additional_completed_groups" if self.active else "no_completed_groups")
        if self.count >= _MAX_ARCHIVES:
            return blank._replace(reason="archive_limit")
        tokens = estimates.tokens_of(request.messages[at] for at in indices)
        smaller = estimates.request_tokens(_without(request, indices, _notice(indices, tokens, reader, _SAMPLE_HANDLE)))
        if smaller >= size:
            return blank._replace(decision="deferred", reason="no_token_reduction")
        doubt, economics = _estimate(blank.economics, size - smaller, tokens, smaller)
        blank = blank._replace(economics=economics)
        if doubt and pressure < _HARD_PRESSURE:
            return blank._replace(decision="deferred", reason=doubt)
        try:
            notice = _notice(indices, tokens, reader, self.store(_document(request, indices)))
        except StoreError:
            return blank._replace(reason="archive_upgrade_failed" if self.active else "archive_failed")
        self.active = Archive(indices, tokens, notice, len(request.messages), _fingerprint(request.messages))
        self.count += 1
        reason = "hard_context_pressure" if pressure >= _HARD_PRESSURE else "estimated_cost_favorable"
        return blank._replace(decision="archive_created", reason=reason)


def exchanges(request: Request) -> list[range]:
    """Where each turn of the assistant stands that made calls and got exactly one result for each."""
    messages, found, end = request.messages, [], 0
    while (start := end) < len(messages):
        end += 1
        if messages[start].role != "assistant":
            continue
        while request.dialect == Dialect.RESPONSES and end < len(messages) and messages[end].role == "assistant":
            end += 1
        asked = [call.id for message in messages[start:end] for call in message.calls]
        while end < len(messages) and messages[end].results:
            end += 1
        answered = [result.call_id for message in messages[start:end] for result in message.results]
        # Messages takes a system message only between a user's and the assistant's.
        anchors = request.dialect == Dialect.MESSAGES and end < len(messages) and messages[end].role == "system"
        if asked and len(set(asked)) == len(asked) and sorted(asked) == sorted(answered) and not anchors:
            found.append(range(start, end))
    return found


def _estimate(known: Economics, saved: int, archived: int, sent: int) -> tuple[str, Economics]:
    """Why archiving may not pay, if there is a doubt, and the figures."""
    hit, miss, output = known.cache_hit_per_million, known.cache_miss_per_million, known.output_per_million
    if hit is None or miss is None or output is None:
        return "quote_unavailable", known
    if known.preceding_cached_tokens is None:
        return "cache_evidence_unavailable", known
    savings = _FUTURE_REQUESTS * saved * min(hit, miss) / 1e6
    rebuild = min(known.preceding_cached_tokens, sent) * max(miss - hit, 0)
    penalty = (archived * max(hit, miss) + rebuild + RETRIEVAL_OUTPUT_TOKENS * output) / 1e6
    figures = known._replace(estimated_savings=savings, estimated_penalty=penalty)
    return "" if savings > penalty else "estimated_cost_not_favorable", figures


def _notice(indices: Sequence[int], tokens: int, reader: str, handle: str) -> str:
    return (
        f"[{len(indices)} earlier assistant and tool messages (about {tokens} tokens) were archived: handle={handle} ."
        f" System and user messages and the latest tool exchanges remain. To read the archive, call {reader}.]"
    )


def _without(request: Request, indices: Sequence[int], notice: str) -> Request:
    gone, kept = set(indices), []
    for at, message in enumerate(request.messages):
        if at not in gone:
            kept.append(message.source)
        elif message.role == "user" and (
            said := [part for part in message.source["content"] if part.get("type") != "tool_result"]
        ):
            kept.append(message.source | {"content": said})
    first = next(at for at, message in enumerate(request.messages) if message.role in ("user", "assistant"))
    # Most models of Messages take no system message there, and to add to `system` would void its cache.
    kept.insert(first, {"role": "user" if request.dialect == Dialect.MESSAGES else "system", "content": notice})
    document = request.document | {dialects.history_field(request.dialect): kept}
    return dialects.read(request.dialect, request.body, document)


def _document(request: Request, indices: Sequence[int]) -> Json:
    messages = [{"original_index": at, "message": _redacted(request.messages[at].source)} for at in indices]
    return {
        "schema_version": 1,
        "record_type": "extractive_context_archive",
        "limitation": _LIMITATION,
        "messages": messages,
    }


def _redacted(value: Any) -> Any:
    if isinstance(value, list):
        return [*map(_redacted, value)]
    if not isinstance(value, dict):
        return value
    if value.get("type") in dialects.IMAGE_PARTS:
        return {"type": value["type"], "data": "[REDACTED image]"}
    if isinstance(arguments := value.get("arguments"), str) and not dialects.is_json(arguments):
        value = value | {"arguments": "[REDACTED malformed arguments]"}
    return {name: _redacted(item) for name, item in value.items()}


def _fingerprint(messages: Sequence[Message]) -> str:
    """Blind to cache marks and to how a text is wrapped, which hosts change from one request to the next."""
    parts = []
    for message in messages:
        parts += [message.role, *(text.value for text in message.texts)]
        parts += [encode((call.id, call.name, call.given)).decode() for call in message.calls]
        parts += [text.value for result in message.results for text in result.texts]
    return digest(*parts)
