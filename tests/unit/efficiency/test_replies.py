import gzip
import json
import zlib

import brotli
import pytest
import zstandard
from hypothesis import given
from hypothesis import strategies as st

from tokenless.efficiency.replies import Reply

ANTHROPIC = {
    "input_tokens": 10,
    "cache_read_input_tokens": 700,
    "cache_creation_input_tokens": 290,
    "cache_creation": {"ephemeral_5m_input_tokens": 90, "ephemeral_1h_input_tokens": 200},
}
CHAT = {
    "prompt_tokens": 1000,
    "completion_tokens": 7,
    "prompt_tokens_details": {"cached_tokens": 700, "cache_write_tokens": 290},
}
SPLIT = {"cache_write_tokens": 290, "cache_write_tokens_details": {"ttl_30m_tokens": 90, "ttl_12h_tokens": 200}}
RESPONSE = {
    "status": "completed",
    "error": None,
    "output": [{"type": "function_call", "id": "fc", "call_id": "c1", "name": "Bash"}],
    "usage": {"input_tokens": 1000, "output_tokens": 7, "input_tokens_details": {"cached_tokens": 700} | SPLIT},
}
USE = {"type": "tool_use", "id": "c1", "name": "Bash"}
CALLS = {"tool_calls": [{"id": "c1", "function": {"name": "Bash"}}]}
WHOLE = {
    "messages": {
        "type": "message",
        "content": [USE],
        "stop_reason": "tool_use",
        "usage": ANTHROPIC | {"output_tokens": 7},
    },
    "chat": {"choices": [{"message": CALLS, "finish_reason": "tool_calls"}], "usage": CHAT},
    "responses": RESPONSE,
}
EVENTS = {
    "messages": [
        {"type": "message_start", "message": {"type": "message", "usage": ANTHROPIC | {"output_tokens": 1}}},
        {"type": "content_block_delta", "delta": {"text": '\u2028 é "usage": {"input_tokens": 5}'}},
        {"type": "content_block_start", "content_block": USE},
        {
            "type": "message_delta",
            "delta": {"stop_reason": "tool_use"},
            "usage": {"input_tokens": None, "output_tokens": 7},
        },
    ],
    "chat": [
        {"choices": [{"delta": CALLS, "finish_reason": None}], "usage": None},
        {"choices": [{"delta": {}, "finish_reason": "tool_calls"}], "usage": None},
        {"choices": [], "usage": CHAT},
    ],
    "responses": [
        {"type": "response.created", "response": {"status": "in_progress", "usage": None}},
        {"type": "response.output_item.done", "item": RESPONSE["output"][0] | {"status": "completed"}},
        {"type": "response.completed", "response": RESPONSE},
    ],
}
WRITES = {"messages": {"5m": 90, "1h": 200}, "chat": {"default": 290}, "responses": {"30m": 90, "12h": 200}}
ENCODERS = {
    "": bytes,
    "GZip": gzip.compress,
    "deflate": zlib.compress,
    "br": brotli.compress,
    "zstd": zstandard.compress,
    "gzip, br": lambda data: brotli.compress(gzip.compress(data)),
}


def stream(events, newline="\n", indent=None):
    texts = (json.dumps(event, ensure_ascii=False, indent=indent).replace("\n", "\ndata: ") for event in events)
    return "".join(f": ping\n\nevent: x\ndata: {text}\n\n" for text in texts).replace("\n", newline).encode()


def read(data, encoding="", size=2**20):
    reply = Reply(encoding)
    for start in range(0, len(data), size):
        reply.feed(data[start : start + size])
    reply.close()
    return reply


@pytest.mark.parametrize("api", WHOLE)
@given(st.sampled_from(list(ENCODERS)), st.sampled_from(["", "\n", "\r\n", "\r"]), st.integers(1, 400), st.booleans())
def test_usage_is_the_same_however_the_reply_travels(api, encoding, newline, size, indented):
    data = stream(EVENTS[api], newline, indented or None) if newline else b"\n" + json.dumps(WHOLE[api]).encode()
    reply = read(ENCODERS[encoding](data), encoding, size)
    usage = reply.usage
    assert (usage.evidence, usage.prompt_tokens, usage.cached_tokens, usage.completion_tokens) == (
        "measured",
        1000,
        700,
        7,
    )
    assert dict(usage.cache_write_tokens) == WRITES[api]
    assert (reply.finish_reason, reply.unclaimed_calls(), reply.failed) == ("tool_use", [("c1", "Bash")], False)


@pytest.mark.parametrize("api", WHOLE)
def test_a_reply_cut_at_any_byte_is_never_measured(api):
    for data in (stream(EVENTS[api]).rstrip(), json.dumps(WHOLE[api]).encode()):
        assert {read(data[:end]).usage.evidence for end in range(len(data))} <= {"unknown", "partial"}


@pytest.mark.parametrize(
    ("data", "encoding"),
    [
        (json.dumps(WHOLE["chat"]).encode(), "compress"),
        (json.dumps(WHOLE["chat"]).encode(), "gzip"),
        (stream(EVENTS["chat"][:2]) + b"data: [DONE]\n\n", ""),
        (b"<html>", ""),
        *(
            (json.dumps(WHOLE["chat"] | {"usage": usage}).encode(), "")
            for usage in (
                {"prompt_tokens": -1},
                {"prompt_tokens": "9"},
                {"prompt_tokens": 0, "completion_tokens": 0},
                [1],
            )
        ),
    ],
)
def test_unreadable_usage_is_unknown_and_not_zero(data, encoding):
    usage = read(data, encoding).usage
    assert (usage.evidence, usage.HasField("prompt_tokens")) == ("unknown", False)


KEYS = st.sampled_from(
    [
        "usage",
        "type",
        "message",
        "response",
        "choices",
        "delta",
        "content",
        "output",
        "status",
        "input_tokens",
        "id",
        "item",
    ]
)
VALUES = st.none() | st.integers() | st.sampled_from(["message", "tool_use", "completed"])


@given(st.recursive(VALUES, lambda inner: st.lists(inner) | st.dictionaries(KEYS, inner)))
def test_a_reply_of_any_shape_raises_nothing(document):
    for data in (json.dumps(document).encode(), stream([document])):
        assert read(data).usage.evidence in ("unknown", "partial")


@pytest.mark.parametrize(
    ("document", "reason"),
    [
        ({"stop_reason": "max_tokens"}, "truncated"),
        ({"stop_reason": "model_context_window_exceeded"}, "context_window"),
        ({"stop_reason": "private words"}, "unknown"),
        ({"choices": [{"finish_reason": "content_filter"}]}, "filtered"),
        ({"status": "incomplete", "incomplete_details": {"reason": "max_output_tokens"}}, "truncated"),
        ({"status": "completed"}, "stop"),
    ],
)
def test_finish_reasons_take_the_names_of_the_log(document, reason):
    assert read(json.dumps(document).encode()).finish_reason == reason


def test_an_error_in_a_stream_is_a_failure_with_a_lower_bound():
    reply = read(stream([EVENTS["messages"][0], {"type": "error", "error": {"type": "overloaded_error"}}]))
    assert (reply.failed, reply.usage.evidence, reply.usage.prompt_tokens) == (True, "partial", 1000)
