"""Reads usage, the finish reason and the tool calls from a model's reply in any dialect, and keeps nothing else."""

import json
import re
import zlib
from collections.abc import Callable
from typing import Any

import brotli
import zstandard

from tokenless.efficiency.cost import DEFAULT_TTL, no_usage
from tokenless.v1.efficiency_pb2 import Usage

Json = dict[str, Any]

MAX_DOCUMENT_BYTES = 64 * 2**20

_DECODERS: dict[str, Callable[[], Callable[[bytes], bytes]]] = {
    "gzip": lambda: zlib.decompressobj(zlib.MAX_WBITS | 16).decompress,
    "deflate": lambda: zlib.decompressobj().decompress,
    "br": lambda: brotli.Decompressor().process,
    "zstd": lambda: zstandard.ZstdDecompressor().decompressobj(read_across_frames=True).decompress,
    "identity": lambda: bytes,
}
_UNREADABLE = (ValueError, TypeError, LookupError, AttributeError, RecursionError)
_UNDECODABLE = (zlib.error, brotli.error, zstandard.ZstdError)
# Nearly every event is a piece of text, and is not worth parsing.
_OF_INTEREST = re.compile(
    rb'"(?:usage"\s*:\s*\{|error"|finish_reason"\s*:\s*"|tool_use"|tool_calls"|call_id"|response")'
)
_FINISH_REASONS = {
    **dict.fromkeys(("end_turn", "stop_sequence", "stop", "completed"), "stop"),
    **dict.fromkeys(("tool_use", "tool_calls", "function_call"), "tool_use"),
    **dict.fromkeys(("max_tokens", "length", "max_output_tokens"), "truncated"),
    **dict.fromkeys(("refusal", "content_filter"), "filtered"),
    "model_context_window_exceeded": "context_window",
    "cancelled": "interrupted",
}
_STANDARD = (None, "auto", "default", "standard", "on_demand")


class Reply:
    """One reply, whole or streamed. What cannot be read leaves the usage unknown, and is no error."""

    def __init__(self, content_encoding: str = "") -> None:
        self.failed = False
        """The provider reported an error in place of an ending."""
        codings = re.findall(r"[^\s,]+", content_encoding.lower())[::-1]
        self._decoders = [_DECODERS[name]() for name in codings if name in _DECODERS]
        self._readable = len(self._decoders) == len(codings)
        self._unread = bytearray()
        self._streamed: bool | None = None
        self._data: list[bytes] = []
        self._reported: Json = {}
        self._excludes_cache = False
        self._ending: str | None = None
        self._final = False
        self._calls: dict[str, str] = {}
        self._claimed = 0

    def feed(self, chunk: bytes) -> None:
        """Take the next bytes as they came off the wire."""
        if self._readable and chunk:
            try:
                for decode in self._decoders:
                    chunk = decode(chunk)
                self._take(chunk)
            except (*_UNREADABLE, *_UNDECODABLE):
                self.give_up()

    def close(self) -> None:
        """There are no more bytes."""
        if self._readable:
            try:
                if self._streamed:
                    self._take(b"\n\n")
                else:
                    self.read(json.loads(self._unread.decode(errors="replace")))
            except _UNREADABLE:
                pass  # it was cut in the middle
        self.give_up()

    def give_up(self) -> None:
        """Read no further."""
        self._readable, self._unread, self._data, self._decoders = False, bytearray(), [], []

    def read(self, document: Json) -> None:
        """Take a whole reply, or one event of a stream."""
        body = document.get("response") or document.get("message") or document
        body = body if isinstance(body, dict) else document
        self.failed |= bool(body.get("error")) or document.get("type") == "error"
        self._excludes_cache |= body.get("type") in ("message", "message_delta")
        self._note_calls(body)
        self._ending = _ending(body) or self._ending
        if usage := body.get("usage"):
            # Streamed counts are cumulative, and a null one says nothing new.
            counts = {"service_tier": body.get("service_tier")} | usage
            self._reported |= {name: value for name, value in counts.items() if value is not None}
            self._final = self._ending is not None

    def unclaimed_calls(self) -> list[tuple[str, str]]:
        """The id and tool name of each call that has come since this was last asked."""
        start, self._claimed = self._claimed, len(self._calls)
        return list(self._calls.items())[start:]

    @property
    def finish_reason(self) -> str | None:
        """Why the model stopped, in the log's terms, if the reply got that far."""
        reason = self._ending and _FINISH_REASONS.get(self._ending, "unknown")
        return "tool_use" if reason == "stop" and self._calls else reason

    @property
    def variant(self) -> tuple[tuple[str, str], ...]:
        """The service tier and speed, where they are not the standard ones."""
        chosen = {name: self._reported.get(name) for name in ("service_tier", "speed")}
        return tuple((name, str(value)) for name, value in chosen.items() if value not in _STANDARD)

    @property
    def usage(self) -> Usage:
        """What the provider reported. Before the ending, that is a lower bound."""
        try:
            usage = (_anthropic if self._excludes_cache else _openai)(self._reported)
        except _UNREADABLE:
            return no_usage()
        if not (usage.prompt_tokens or usage.completion_tokens):  # zeros are a stand-in: no request is empty
            return no_usage()
        whole = self._final and usage.prompt_tokens and usage.HasField("completion_tokens")
        usage.usage_object_reported, usage.evidence = True, "measured" if whole else "partial"
        return usage

    def _take(self, data: bytes) -> None:
        searched = max(len(self._unread) - 1, 0)
        self._unread += data
        if self._streamed is None and (start := self._unread.lstrip(b"\xef\xbb\xbf \t\r\n")):
            self._streamed, self._unread, searched = not start.startswith(b"{"), start, 0
        if self._streamed:  # a CR at the very end may be half of a CRLF
            end = 1 + max(self._unread.rfind(b"\n", searched), self._unread.rfind(b"\r", searched, -1))
            lines = bytes(self._unread[:end]).splitlines()
            del self._unread[:end]
            for line in lines:
                self._line(line)
        if len(self._unread) + sum(map(len, self._data)) > MAX_DOCUMENT_BYTES:
            self.give_up()

    def _line(self, line: bytes) -> None:
        if line.startswith(b"data:"):
            self._data.append(line[5:])
        elif not line:
            data, self._data = b"\n".join(self._data), []
            if _OF_INTEREST.search(data):
                self.read(json.loads(data.decode(errors="replace")))

    def _note_calls(self, body: Json) -> None:
        items = [body.get("content_block"), body.get("item"), *(body.get("content") or ()), *(body.get("output") or ())]
        for item in (item for item in items if isinstance(item, dict)):
            kind = item.get("type") or ""
            if kind == "tool_use" or (kind.endswith("_call") and item.get("call_id")):
                self._calls[str(item.get("call_id") or item["id"])] = str(
                    item.get("name") or kind.removesuffix("_call")
                )
        for choice in body.get("choices") or ():
            for call in (choice.get("message") or choice.get("delta") or {}).get("tool_calls") or ():
                if call.get("id"):
                    called = call.get("function") or call.get("custom") or {}
                    self._calls.setdefault(str(call["id"]), str(called.get("name")))


def _ending(body: Json) -> str | None:
    if body.get("status") in ("completed", "incomplete", "failed", "cancelled"):
        return str((body.get("incomplete_details") or {}).get("reason") or body["status"])
    holders = [holder for holder in (body, body.get("delta"), *(body.get("choices") or ())) if isinstance(holder, dict)]
    return next((str(why) for each in holders if (why := each.get("stop_reason") or each.get("finish_reason"))), None)


def _anthropic(counts: Json) -> Usage:
    """`input_tokens` leaves out what the cache read and wrote."""
    read, written = counts.get("cache_read_input_tokens", 0), counts.get("cache_creation_input_tokens", 0)
    writes = _by_lifetime(written, counts.get("cache_creation"))
    return Usage(
        prompt_tokens=counts["input_tokens"] + read + sum(writes.values()),
        completion_tokens=counts.get("output_tokens"),
        cached_tokens=read,
        cache_write_tokens=writes,
        unknown_bucket=any(step.get("type") != "message" for step in counts.get("iterations", ())),
    )


def _openai(counts: Json) -> Usage:
    """The prompt count includes what the cache read and wrote."""
    sent, made = ("prompt", "completion") if "prompt_tokens" in counts else ("input", "output")
    details, output_details = counts.get(f"{sent}_tokens_details", {}), counts.get(f"{made}_tokens_details", {})
    return Usage(
        prompt_tokens=counts.get(f"{sent}_tokens"),
        completion_tokens=counts.get(f"{made}_tokens"),
        cached_tokens=details.get("cached_tokens", counts.get("prompt_cache_hit_tokens")),  # the second is DeepSeek's
        cache_write_tokens=_by_lifetime(
            details.get("cache_write_tokens") or 0, details.get("cache_write_tokens_details")
        ),
        unknown_bucket=bool(details.get("audio_tokens") or output_details.get("audio_tokens")),
    )


def _by_lifetime(total: int, split: Json | None) -> dict[str, int]:
    named = ((re.search(r"_(\d{1,4}[mh])_", name), count) for name, count in (split or {}).items())
    writes = {ttl[1]: count for ttl, count in named if ttl and count}
    rest = total - sum(writes.values())
    return writes | {DEFAULT_TTL: rest} if rest > 0 else writes
