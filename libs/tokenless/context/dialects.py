"""Reads Anthropic Messages, OpenAI Chat Completions and Responses. What is not known here is left where it is."""

from collections.abc import Iterator
from typing import Any

from tokenless.context import surrogates
from tokenless.context.request import (
    Call,
    Dialect,
    Json,
    Message,
    Request,
    Result,
    Text,
    Tool,
    decode,
    encode,
    utf8_size,
)

IMAGE_PARTS = ("image", "image_url", "input_image")

_ROLES = {"system": "system", "developer": "system", "user": "user", "assistant": "assistant"}
_TEXT_PARTS = ("text", "input_text", "output_text")


def dialect_of(path: str) -> Dialect | None:
    """The API that a POST to `path`, without its query, calls."""
    return next((dialect for dialect in Dialect if path.rstrip("/").endswith(dialect)), None)


def parse(dialect: Dialect, body: bytes) -> Request | None:
    """The request in `body`, or None if it is not one, which is for the provider to say."""
    try:
        return read(dialect, body, _decoded(body))
    except (ValueError, RecursionError, TypeError, KeyError, AttributeError):
        return None


def written(request: Request) -> bytes:
    """The body of `request` as it now stands."""
    return surrogates.unmasked(encode(request.document))


def read(dialect: Dialect, body: bytes, document: Json) -> Request:
    """The request that `document` holds."""
    history = document.get("input", []) if dialect == Dialect.RESPONSES else document["messages"]
    tools = list(document.get("tools") or ())
    if isinstance(history, str):
        messages = [Message(document, "user", [Text(document, "input")])]
    else:
        messages = [*map(_item if dialect == Dialect.RESPONSES else _message, history)]
        tools += [tool for item in history if item.get("type") == "additional_tools" for tool in item.get("tools", ())]
    system = _texts(document, "instructions" if dialect == Dialect.RESPONSES else "system", Message(document, "system"))
    return Request(dialect, body, document, system, messages, list(_tools(tools)))


def history_field(dialect: Dialect) -> str:
    """The field of the document that holds the messages."""
    return "input" if dialect == Dialect.RESPONSES else "messages"


def is_json(text: str) -> bool:
    """Whether `text` parses."""
    try:
        decode(text)
    except (ValueError, RecursionError):
        return False
    return True


def _decoded(body: bytes) -> Any:
    try:
        return decode(body)
    except ValueError:
        return decode(surrogates.masked(body))


def _message(source: Json) -> Message:
    message = Message(source, _ROLES.get(source["role"], "tool"))
    texts = _texts(source, "content", message)
    if "tool_call_id" in source and message.role == "tool":
        message.results.append(Result(str(source["tool_call_id"]), texts))
    else:
        message.texts = texts
    for call in source.get("tool_calls") or ():
        called = call.get("function") or call.get("custom") or {}
        given = called.get("arguments", called.get("input"))
        message.calls.append(_call(call, call.get("id"), called.get("name"), given))
    message.reasoning_bytes += _size(source.get("reasoning_content") or source.get("reasoning"))
    # Routers that serve Claude in this dialect carry its signed thinking in these fields.
    message.signed |= bool(source.get("thinking_blocks") or source.get("reasoning_details"))
    return message


def _item(source: Json) -> Message:
    kind = source.get("type") or "message"
    if kind == "message" and "role" in source:
        return _message(source)
    message = Message(source, "tool" if kind.endswith("_output") or kind == "additional_tools" else "assistant")
    call_id = source.get("call_id") or source.get("id")
    if kind == "reasoning":
        parts = [*(source.get("summary") or ()), *(source.get("content") or ())]
        message.reasoning_bytes = sum(_size(part.get("text")) for part in parts)
        message.reasoning_bytes += _size(source.get("encrypted_content"))
    elif kind.endswith("_call_output"):
        message.results.append(Result(str(call_id), _texts(source, "output", message)))
    elif kind.endswith("_call") and "call_id" in source:
        given = next((source[name] for name in ("arguments", "input", "action", "operation") if name in source), None)
        message.calls.append(_call(source, call_id, source.get("name") or kind.removesuffix("_call"), given))
    return message


def _texts(holder: Json, name: str, message: Message) -> list[Text]:
    """The texts in a field that is a string or a list of parts. Parts of other kinds are noted in `message`."""
    content = holder.get(name)
    if isinstance(content, str):
        return [Text(holder, name)]
    texts = []
    for part in content if isinstance(content, list) else ():
        if not isinstance(part, dict):
            continue
        kind = part.get("type")
        if kind in _TEXT_PARTS and isinstance(part.get("text"), str):
            texts.append(Text(part, "text"))
        elif kind == "tool_use":
            message.calls.append(_call(part, part.get("id"), part.get("name"), part.get("input")))
        elif kind == "tool_result":
            failed = part.get("is_error") is True or part.get("status") == "failed"
            message.results.append(Result(str(part.get("tool_use_id")), _texts(part, "content", message), failed))
        elif kind in ("thinking", "redacted_thinking"):
            message.reasoning_bytes += _size(part.get("thinking") or part.get("data"))
            message.signed = True
        elif kind in IMAGE_PARTS:
            message.images.append(_inline_size(part))
        elif "stdout" in part:  # one command of a `shell_call_output`
            texts += [Text(part, stream) for stream in ("stdout", "stderr") if isinstance(part.get(stream), str)]
    return texts


def _call(source: Json, call_id: object, name: object, given: Any) -> Call:
    caller = source.get("caller")
    by_program = isinstance(caller, dict) and caller.get("type") != "direct"
    return Call(str(call_id), str(name), "" if given is None else given, by_program)


def _inline_size(image: Json) -> int:
    if "source" in image:
        return _size(image["source"].get("data"))
    url = image.get("image_url") or ""
    url = url if isinstance(url, str) else url.get("url", "")
    return len(url) - url.find(",") - 1 if url.startswith("data:") else 0


def _tools(listed: list[Json]) -> Iterator[Tool]:
    for entry in listed:
        if entry.get("type") == "namespace":
            yield from _tools(entry.get("tools", []))
            continue
        tool = entry.get("function") or entry.get("custom") or entry
        parameters = tool.get("input_schema", tool.get("parameters"))
        yield Tool(str(tool.get("name") or entry.get("type")), str(tool.get("description") or ""), parameters)


def _size(value: object) -> int:
    return utf8_size(value) if isinstance(value, str) else 0
