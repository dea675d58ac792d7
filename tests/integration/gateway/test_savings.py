"""`tokenless efficiency savings`, on tasks that went through a real gateway."""

import json

import pytest

from support.cli import tokenless
from support.conversations import Chat
from support.gateway import Conversation, gateway, job_log, send
from support.provider import OUTPUT_TOKENS, Call, Provider
from support.samples import key_in

TRACE = "4bf92f3577b34da6a3ce929d0e0e4736"
NAMED = {"x-claude-code-session-id": "s", "traceparent": f"00-{TRACE}-00f067aa0ba902b7-01"}


def savings(*scope):
    done = tokenless("efficiency", "savings", "--json", *scope)
    assert done.status == 0, done.err
    return json.loads(done.out)


def work(url, task, outputs, headers=NAMED):
    """An agent whose tool calls give `outputs`. It yields after each request."""
    body = Conversation().body
    body["messages"][0]["content"] += task
    headers = headers | {"x-tokenless-task": task}
    for tool, output in [*outputs, (None, None)]:
        [call] = json.loads(send(url, body=body, headers=headers).body)["content"]
        yield
        result = {"type": "tool_result", "tool_use_id": call["id"], "content": output}
        body["messages"] += [
            {"role": "assistant", "content": [call | {"name": tool}]},
            {"role": "user", "content": [result]},
        ]


@pytest.fixture
def provider():
    with Provider(lambda _: Call("Bash", {"command": "./job"})) as made:
        yield made


@pytest.mark.parametrize("headers", [NAMED, {}], ids=["session", "anonymous"])
def test_savings_retrievals_share_and_cost_are_shown_together(provider, headers):
    with gateway(provider.url, "--measure-efficiency") as url:
        for _ in work(url, "t", [("Bash", job_log(1))], headers):
            if views := provider.requests[-1].results:
                part = tokenless("retrieve", key_in(views[0]), "--lines", "1-3").raw
    report = savings("--task", "t")
    before, after, retrieved = (-(-len(text) // 4) for text in (job_log(1), views[0], part))
    assert report["compression"]["retrievals"] == 1
    assert report["compression"]["saved_tokens"] == pytest.approx(before - after - retrieved, abs=1)
    sent = sum(request.input_tokens for request in provider.requests)
    assert report["input"]["prompt_tokens"] == sent
    assert float(report["bill"]["amounts"]["USD"]) == pytest.approx((sent * 3 + 2 * OUTPUT_TOKENS * 15) / 1e6)
    assert "Retrievals:  1, " in tokenless("efficiency", "savings", "--task", "t").out


def test_the_overall_figure_is_close_to_what_a_run_without_compression_sends_more(provider):
    outputs = [("Bash", job_log(1)), ("Read", job_log(2))] + [("Bash", "ok")] * 10
    for task, on in (("with", "1"), ("without", "0")):
        with gateway(provider.url, "--measure-efficiency", env={"TOKENLESS_COMPRESSION_ENABLED": on}) as url:
            list(work(url, task, outputs, {}))
    active, baseline = savings("--task", "with"), savings("--task", "without")
    true = 100 - 100 * active["input"]["bytes"] / baseline["input"]["bytes"]
    assert active["estimate"]["saved_percent"] == pytest.approx(true, abs=3)
    assert active["estimate"]["tool_percent"] == pytest.approx(baseline["input"]["tool_percent"], abs=1)
    assert (baseline["compression"], baseline["estimate"]) == (None, None)


def test_tasks_that_overlap_in_one_session_keep_their_own_savings(provider):
    with gateway(provider.url, "--measure-efficiency") as url:
        agents = (work(url, f"t{n}", [("Bash", job_log(n, 200 * n)), ("Bash", "ok")]) for n in (1, 2))
        list(zip(*agents, strict=True))
    first, second = (savings("--task", task)["compression"]["saved_tokens"] for task in ("t1", "t2"))
    assert second == pytest.approx(2 * first, rel=0.1)
    assert savings("--session", "s") == savings("--trace", TRACE.upper())
    assert savings("--session", "s")["compression"]["saved_tokens"] == first + second


def test_what_was_never_measured_is_an_error():
    done = tokenless("efficiency", "savings", "--task", "absent")
    assert (done.status, done.err) == (1, 'Error: nothing was measured for the task "absent"\n')


def test_tasks_whose_calls_have_the_same_ids_keep_their_own_savings_and_retrievals(provider):
    with gateway(provider.url, "--measure-efficiency") as url:
        for turn in range(2):
            for n in (1, 2):
                chat = Chat(session=None).ran(job_log(1)) if turn else Chat(session=None)
                send(url, body=chat.document, headers={"x-tokenless-task": f"t{n}"})
        key = key_in(provider.requests[-1].results[0])
        tokenless("retrieve", key, env={"TOKENLESS_TASK_ID": "t2"})
        for n in (1, 2):
            send(url, body=Chat().document, headers={"x-tokenless-task": f"t{n}"})
    booked = [savings("--task", task)["compression"] for task in ("t1", "t2")]
    assert [(each["outputs"], each["retrievals"]) for each in booked] == [(1, 0), (1, 1)]
