"""Reads the transcripts of Claude Code and Codex into the steps of a conversation."""

from collections.abc import Hashable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from tokenless.context import dialects
from tokenless.context.request import Call, Dialect, Json, Message

CLAUDE_CODE, CODEX = "claude-code", "codex"


@dataclass(slots=True)
class Request:
    """A model call. Later lines may complete it. A forked session's copy of it has the same `key`."""

    key: Hashable
    time: str
    model: str
    reply: Json = field(default_factory=dict)
    """The ending and the usage, as the provider's API spells them."""


class Result(NamedTuple):
    """A tool's result, as the model got it."""

    key: Hashable
    host: str
    call: Call
    texts: list[str]
    failed: bool


class Compaction(NamedTuple):
    """The host replaced the history with a summary. It is `logged` if the request for that summary is."""

    logged: bool


Step = Request | Result | Compaction


class Reader:
    """Takes the lines of one transcript in order. Each subagent has a transcript of its own."""

    def __init__(self, name: str) -> None:
        self._calls: dict[str, Call] = {}
        self._latest: Request | None = None
        self._message_id = None
        self._turn, self._model, self._tier = name, "", None
        self._totals = None
        self._has_usage_records = False

    def read(self, line: Json) -> Iterator[Step]:
        """The steps that begin on a line. Most types of line have none."""
        match line:
            case {"type": "assistant", "message": {"model": model}} if model != "<synthetic>":
                yield from self._claude_reply(line)
            case {"type": "user", "message": message}:
                yield from self._results(CLAUDE_CODE, line.get("uuid"), _parsed(Dialect.MESSAGES, message))
            case {"type": "system", "subtype": "compact_boundary"}:
                yield Compaction(logged=False)
            case {"type": "compacted", "payload": _}:
                yield Compaction(logged=True)
            case {"type": str(kind), "payload": dict(payload)}:
                yield from self._codex(kind, payload, str(line.get("timestamp")))

    def _claude_reply(self, line: Json) -> Iterator[Step]:
        """A reply takes a line for each of its blocks. Each repeats the usage, and the last has the final count."""
        message = line["message"]
        self._calls |= {call.id: call for call in _parsed(Dialect.MESSAGES, message).calls}
        if self._latest is None or message["id"] != self._message_id:
            self._message_id = message["id"]
            key = str(message["id"]), str(line.get("uuid"))
            self._latest = Request(key, str(line.get("timestamp")), str(message["model"]))
            yield self._latest
        self._latest.reply = {"type": "message"} | {name: message.get(name) for name in ("stop_reason", "usage")}

    def _codex(self, kind: str, payload: Json, time: str) -> Iterator[Step]:
        match kind, payload:
            case "turn_context", _:
                self._turn, self._model = str(payload.get("turn_id", self._turn)), str(payload.get("model"))
                self._latest = None  # an interrupted reply never gets its usage
            case "event_msg", {"thread_settings": dict(chosen)}:
                self._tier = chosen.get("service_tier")
            case "response_item", _:
                message = _parsed(Dialect.RESPONSES, payload)
                self._calls |= {call.id: call for call in message.calls}
                if message.calls or payload.get("role") == "assistant" or payload.get("type") == "reasoning":
                    yield from self._open(str(payload.get("call_id") or payload.get("id") or time), time)
                yield from self._results(CODEX, self._turn, message)
            case "token_usage_record", {"usage": usage}:
                self._has_usage_records = True
                yield from self._close(usage, str(payload.get("response_id")), time)
            # Older versions log only this, after the results of the reply's own calls, and some more than once.
            case "event_msg", {"info": {"total_token_usage": totals, "last_token_usage": usage}}:
                if totals != self._totals and not self._has_usage_records:
                    self._totals = totals
                    yield from self._close(usage, str(totals), time)

    def _open(self, name: str, time: str) -> Iterator[Step]:
        if self._latest is None:
            self._latest = Request((self._turn, name), time, self._model)
            yield self._latest

    def _close(self, usage: Json, name: str, time: str) -> Iterator[Step]:
        yield from self._open(name, time)
        request, self._latest = self._latest, None
        if request:
            read, written = (usage.get(f"{kind}_input_tokens") for kind in ("cached", "cache_write"))
            details = {"input_tokens_details": {"cached_tokens": read, "cache_write_tokens": written}}
            request.reply = {"status": "completed", "service_tier": self._tier, "usage": usage | details}

    def _results(self, host: str, scope: object, message: Message) -> Iterator[Step]:
        for result in message.results:
            call = self._calls.pop(result.call_id, None) or Call(result.call_id, "unknown", "")
            yield Result((str(scope), call.id), host, call, [text.value for text in result.texts], result.failed)


def _parsed(dialect: Dialect, message: Json) -> Message:
    return dialects.read(dialect, b"", {dialects.history_field(dialect): [message]}).messages[0]
