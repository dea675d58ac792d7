"""A harness measures its own calls, made with the official clients."""

import time

import anthropic
import openai
import pytest

from support.measuring import ASK, MODEL, message, recorded
from support.provider import OUTPUT_TOKENS, Provider, Raw
from tokenless import TokenlessRuntime


def creator(api, url):
    if api == "messages":
        return anthropic.Anthropic(base_url=url, api_key="made-up", max_retries=0).messages.create
    client = openai.OpenAI(base_url=f"{url}/v1", api_key="made-up", max_retries=0)
    return client.responses.create if api == "responses" else client.chat.completions.create


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize("api", ["messages", "chat", "responses"])
def test_recorded_usage_equals_what_the_provider_reported(api, stream):
    body = {"model": MODEL, "stream": stream} | {
        "messages": {"messages": [ASK], "max_tokens": 9},
        "chat": {"messages": [ASK], "stream_options": {"include_usage": True}},
        "responses": {"input": [ASK]},
    }[api]
    replies = iter([Raw(429, {}, [b"{}"]), "done"])
    with Provider(lambda _: next(replies)) as provider, TokenlessRuntime() as runtime, runtime.measure(MODEL) as task:
        create = creator(api, provider.url)
        with pytest.raises((anthropic.RateLimitError, openai.RateLimitError)), task.model_call(api, body):
            create(**body)
        with task.model_call(api, body) as call:
            for part in create(**body) if stream else [create(**body)]:
                call.add(part)
    [found] = recorded()
    usage = found.summary.usage
    assert (usage.prompt_tokens, usage.completion_tokens) == (provider.requests[-1].input_tokens, OUTPUT_TOKENS)
    assert (found.id, found.cost, task.cost.exact, found.summary.retries.rate_limited) == (task.id, task.cost, True, 1)


def test_a_harness_adds_tool_times_and_outcomes_and_keeps_its_exceptions():
    def work(task):
        with task.tool("shell", {"command": "make"}) as run:
            time.sleep(0.02)
            run.outcome = "command_exit_nonzero"
        with task.tool("shell", object()) as run:
            run.outcome = "private words"
        task.compacted(4, 900)
        with task.tool("read", {}):
            raise KeyError("private")

    with TokenlessRuntime() as runtime, pytest.raises(KeyError), runtime.measure(MODEL, session_id="s") as task:
        work(task)
    [found] = recorded(session_id="s")
    assert [tool.outcome for tool in found.tools] == ["command_exit_nonzero", "returned_unclassified", "error"]
    assert [tool.repetition.comparison_status for tool in found.tools] == ["first_call", "unavailable", "first_call"]
    assert found.tools[0].elapsed_ms >= 20
    assert (found.summary.receipt_outcome, found.summary.compaction.messages_elided) == ("fail", 4)


def test_a_request_that_cannot_be_read_makes_the_cost_a_lower_bound(caplog):
    with TokenlessRuntime() as runtime, runtime.measure(MODEL) as task:
        for body in ({"model": MODEL, "messages": [ASK]}, {"messages": object()}):
            with task.model_call("messages", body) as call:
                call.add(message())
    assert str(task.cost) == "at least 0.0033 USD (usage missing or partial)"
    assert "could not be read" in caplog.text
