"""The providers' own Python clients run a task of several turns through the gateway."""

import anthropic
import openai
import pytest

from support.gateway import KEY, gateway, job_log, records
from support.provider import OUTPUT_TOKENS, Call, Provider, steps

TOOLS = ("job", "tokenless_retrieve")
SCHEMA = {"type": "object"}
PROMPT = {"role": "user", "content": "Find why the job fails."}


def messages(url, stream):
    tools = [{"name": name, "input_schema": SCHEMA} for name in TOOLS]
    ask = {"model": "claude-opus-5-6", "max_tokens": 100, "tools": tools, "messages": (history := [PROMPT])}
    with anthropic.Anthropic(base_url=url, api_key=KEY) as client:
        while True:
            if stream:
                with client.messages.stream(**ask) as events:
                    [block] = events.get_final_message().content
            else:
                [block] = client.messages.create(**ask).content
            if block.type == "text":
                assert client.messages.count_tokens(model=ask["model"], tools=tools, messages=history).input_tokens
                return block.text
            result = {"type": "tool_result", "tool_use_id": block.id, "content": job_log(len(history))}
            history += [{"role": "assistant", "content": [block]}, {"role": "user", "content": [result]}]


def chat(url, stream):
    tools = [{"type": "function", "function": {"name": name, "parameters": SCHEMA}} for name in TOOLS]
    ask = {"model": "gpt-5.5", "tools": tools, "messages": (history := [PROMPT])}
    with openai.OpenAI(base_url=f"{url}/v1", api_key=KEY) as client:
        while True:
            if stream:
                with client.chat.completions.stream(**ask, stream_options={"include_usage": True}) as events:
                    message = events.get_final_completion().choices[0].message
            else:
                message = client.chat.completions.create(**ask).choices[0].message
            if not message.tool_calls:
                return message.content
            result = {"role": "tool", "tool_call_id": message.tool_calls[0].id, "content": job_log(len(history))}
            history += [message, result]


def responses(url, stream):
    tools = [{"type": "function", "name": name, "parameters": SCHEMA} for name in TOOLS]
    ask = {"model": "gpt-5.5", "tools": tools, "input": (history := [PROMPT])}
    with openai.OpenAI(base_url=f"{url}/v1", api_key=KEY) as client:
        while True:
            if stream:
                with client.responses.stream(**ask) as events:
                    reply = events.get_final_response()
            else:
                reply = client.responses.create(**ask)
            if reply.output_text:
                return reply.output_text
            [call] = reply.output
            history += [
                call,
                {"type": "function_call_output", "call_id": call.call_id, "output": job_log(len(history))},
            ]


@pytest.mark.parametrize("stream", [True, False])
@pytest.mark.parametrize("client", [messages, chat, responses])
def test_a_client_completes_its_task_and_the_recorded_usage_is_the_providers(client, stream):
    script = steps(Call("job", {"run": 1}), Call("job", {"run": 2}), "the lock")
    with Provider(script) as provider, gateway(provider.url, "--measure-efficiency") as url:
        assert client(url, stream) == "the lock"

    first, _ = provider.requests[-1].results
    assert provider.requests[1].results == [first]
    assert "lost the ledger lock" in first
    assert len(first) < len(job_log(1)) / 2
    reported = [(request.input_tokens, OUTPUT_TOKENS) for request in provider.requests]
    recorded = [record["usage"] for record in records("request")]
    assert [(usage["prompt_tokens"], usage["completion_tokens"]) for usage in recorded] == reported
    [task] = records("task")
    assert (task["usage"]["evidence"], task["usage"]["prompt_tokens"]) == ("measured", sum(n for n, _ in reported))
