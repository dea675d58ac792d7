"""A model request in terms that all dialects share.

It is a set of handles on the parsed JSON, so setting a text changes that one string and nothing else.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from functools import cached_property
from typing import Any, NamedTuple

import msgspec
from blake3 import blake3

Json = dict[str, Any]

decode = msgspec.json.Decoder(float_hook=msgspec.Raw).decode
"""Parses JSON. A number with a fraction or exponent stays a `msgspec.Raw`, so it is written as it was spelled."""
encode = msgspec.json.Encoder().encode

_SESSION_HEADERS = ("x-claude-code-session-id", "thread-id", "session-id", "x-opencode-session-id")


class Dialect(StrEnum):
    """A model API. The value is how its path ends."""

    MESSAGES = "/messages"
    CHAT = "/chat/completions"
    RESPONSES = "/responses"


@dataclass(slots=True)
class Text:
    """One string of the request, which can be replaced."""

    holder: Json
    name: str

    @property
    def value(self) -> str:
        """The string as it now stands."""
        return self.holder[self.name]  # type: ignore[no-any-return]

    @value.setter
    def value(self, text: str) -> None:
        self.holder[self.name] = text


class Tool(NamedTuple):
    """A tool on offer. One of the provider's own that has no name is named for its type."""

    name: str
    description: str
    parameters: Any


@dataclass(slots=True)
class Call:
    """A tool call. `given` is its arguments as the dialect holds them: a value, JSON text or free text."""

    id: str
    name: str
    given: Any
    by_program: bool = False
    """Code that the provider runs made the call, and gets the result in the model's stead."""

    @property
    def arguments(self) -> Any:
        """The arguments, parsed if they are JSON."""
        try:
            return decode(self.given) if isinstance(self.given, str) else self.given
        except (ValueError, RecursionError):
            return self.given

    @property
    def argument_bytes(self) -> int:
        """The size of the arguments as text."""
        return utf8_size(self.given) if isinstance(self.given, str) else len(encode(self.given))


@dataclass(slots=True)
class Result:
    """A tool's result. `failed` is the dialect's own flag, which only Messages has."""

    call_id: str
    texts: list[Text]
    failed: bool = False


@dataclass(slots=True)
class Message:
    """A message, or in Responses an input item. `role` is system, user, assistant or tool."""

    source: Json
    role: str
    texts: list[Text] = field(default_factory=list)
    """What it says, apart from tool results."""
    calls: list[Call] = field(default_factory=list)
    results: list[Result] = field(default_factory=list)
    reasoning_bytes: int = 0
    images: list[int] = field(default_factory=list)
    """The length of each image's inline data, in results too."""
    signed: bool = False
    """It holds thinking whose signature may bind all that comes before."""


class Sizes(NamedTuple):
    """UTF-8 bytes by section, under the names of the efficiency log."""

    system_bytes: int
    user_bytes: int
    assistant_bytes: int
    tool_bytes: int
    tool_schema_bytes: int
    reasoning_bytes: int
    image_base64_bytes: int


@dataclass
class Request:
    """A parsed request. `body` is what the client sent, and `document` what the handles point into."""

    dialect: Dialect
    body: bytes
    document: Json
    system: list[Text]
    """The system text that stands outside `messages`."""
    messages: list[Message]
    tools: list[Tool]

    @property
    def model(self) -> str:
        """The model that is asked for."""
        return str(self.document.get("model") or "")

    @property
    def stream(self) -> bool:
        """Whether the answer is to be streamed."""
        return self.document.get("stream") is True

    @property
    def is_signed(self) -> bool:
        """Whether a thinking signature binds the history, or the answer may bring one that does."""
        thinking = self.document.get("thinking")
        asked = self.dialect == Dialect.MESSAGES and isinstance(thinking, dict) and thinking.get("type") != "disabled"
        return asked or any(message.signed for message in self.messages)

    @cached_property
    def calls(self) -> dict[str, Call]:
        """The tool calls by id. Where a provider reuses an id, the last."""
        return {call.id: call for message in self.messages for call in message.calls}

    @cached_property
    def newest_turn(self) -> int:
        """Where the messages start that the model has not yet answered."""
        at = len(self.messages)
        while at and self.messages[at - 1].role == "assistant" and not self.messages[at - 1].calls:
            at -= 1  # a prefill
        if any(message.signed for message in self.messages[at:]):
            return len(self.messages)
        while at and self.messages[at - 1].role != "assistant":
            at -= 1
        return at

    @cached_property
    def tool_schema(self) -> bytes:
        """The tools as compact JSON, with the keys inside `parameters` sorted."""
        rows = [
            tool._asdict() | {"parameters": msgspec.Raw(msgspec.json.encode(tool.parameters, order="sorted"))}
            for tool in self.tools
        ]
        return encode(rows)

    @cached_property
    def opening(self) -> str:
        """A digest of the first thing that the user said, which a forked or resumed conversation shares."""
        first = next((message.texts for message in self.messages if message.role == "user"), [])
        return digest(*(text.value for text in first))

    def results(self, start: int = 0) -> Iterator[Result]:
        """The tool results in order, from the message at `start`."""
        return (result for message in self.messages[start:] for result in message.results)

    def session(self, headers: Mapping[str, str]) -> str | None:
        """The host's own name for the session, if it gave one. Header names are in lower case."""
        return next(filter(None, map(headers.get, _SESSION_HEADERS)), None)

    def conversation(self, headers: Mapping[str, str], task: str = "") -> str:
        """A digest that names one agent's history. A subagent has its own."""
        if session := self.session(headers):
            return digest(session, headers.get("x-claude-code-agent-id", ""))
        return digest(task, self.opening, "")

    def sizes(self) -> Sizes:
        """The sections as they now stand, so after rewriting they are what is sent."""
        said = {"system": _size(self.system), "user": 0, "assistant": 0, "tool": 0}
        reasoning = images = 0
        for message in self.messages:
            said[message.role] += _size(message.texts)
            for call in message.calls:
                said["tool"] += utf8_size(call.id + call.name) + call.argument_bytes
            for result in message.results:
                said["tool"] += utf8_size(result.call_id) + _size(result.texts)
            reasoning += message.reasoning_bytes
            images += sum(message.images)
        system, user, assistant, tool = said.values()
        return Sizes(system, user, assistant, tool, len(self.tool_schema), reasoning, images)


def utf8_size(text: str) -> int:
    """The bytes of `text` in UTF-8."""
    return len(text) if text.isascii() else len(text.encode())


def digest(*parts: str) -> str:
    """A short name for a sequence of texts."""
    return blake3("\0".join(parts).encode(errors="surrogatepass")).hexdigest(12)


def _size(texts: list[Text]) -> int:
    return sum([utf8_size(text.value) for text in texts])
