"""What the provider has cached stays as it is, and a failure of ours costs the agent nothing."""

import gzip
import json
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise

import pytest
import zstandard

from support.gateway import Conversation, gateway, job_log, records, send
from support.provider import Provider, steps
from tokenless import runtime, settings
from tokenless.context import dialects
from tokenless.context.decisions import Options
from tokenless.efficiency.meter import Meter
from tokenless_gateway import lanes
from tokenless_gateway.calls import Plan


@pytest.fixture
def provider():
    with Provider(steps()) as provider:
        yield provider


def fail(*_, error=RuntimeError):
    raise error


def test_each_request_begins_with_the_one_before_across_a_restart_with_other_settings(provider):
    talk = Conversation()
    for turns, env in (
        (range(15), {}),
        (range(15, 30), {"TOKENLESS_LOSSLESS": "1", "TOKENLESS_MAX_VIEW_CHARS": "900"}),
    ):
        with gateway(provider.url, env=env) as url:
            for turn in turns:
                newest = talk.add(job_log(turn, 60))["messages"][-1]["content"][0]
                newest["cache_control"] = {"type": "ephemeral"}
                send(url, body=talk.body)
                del newest["cache_control"]

    sent = [request.body for request in provider.requests]
    assert [body["messages"][-1]["content"][0].pop("cache_control") for body in sent] == [{"type": "ephemeral"}] * 30
    for before, after in pairwise(sent):
        assert after | {"messages": after["messages"][:-2]} == before
    assert sent[-1] | {"messages": []} == talk.body | {"messages": []}
    assert all(len(view) < len(job_log(turn, 60)) for turn, view in enumerate(provider.requests[-1].results[:15]))


def test_a_result_that_went_whole_after_a_time_out_goes_whole_ever_after(provider, monkeypatch):
    talk = Conversation()
    with gateway(provider.url) as url:
        with monkeypatch.context() as patch:
            patch.setattr(runtime, "_in_time", lambda *_: fail(error=TimeoutError))
            send(url, body=talk.add(job_log(1)))
        send(url, body=talk.body)
    with gateway(provider.url) as url:
        send(url, body=talk.add(job_log(2)))
    assert [request.results[0] for request in provider.requests] == [job_log(1)] * 3
    assert len(provider.requests[-1].results[1]) < len(job_log(2)) / 2


def test_only_the_text_of_a_tool_result_changes(provider):
    body = Conversation(made_up_field={"big": 2**80, "rate": "RATE"}).add(job_log(1))
    body["messages"][1]["content"][:0] = [
        {"type": "thinking", "thinking": job_log(2), "signature": "c2lnbmVk"},
        {"type": "made_up_block", "text": job_log(3)},
    ]
    with gateway(provider.url) as url:
        send(url, body=json.dumps(body).replace('"RATE"', "1.10").encode())
    [request] = provider.requests
    assert len(request.results[0]) < len(job_log(1)) / 2
    assert b"1.10" in request.raw
    body["messages"][2]["content"][0]["content"], body["made_up_field"]["rate"] = request.results[0], 1.1
    assert json.dumps(request.body) == json.dumps(body)


@pytest.mark.parametrize(("encoding", "pack"), [("gzip", gzip.compress), ("zstd", zstandard.compress)])
def test_a_packed_request_is_compressed_and_measured(provider, encoding, pack):
    body = pack(json.dumps(Conversation().add(job_log(1))).encode())
    with gateway(provider.url, "--measure-efficiency") as url:
        send(url, body=body, headers={"Content-Encoding": encoding})
    [request] = provider.requests
    assert "content-encoding" not in request.headers
    assert records("task")[0]["usage"]["prompt_tokens"] == request.input_tokens < len(job_log(1)) / 8


def test_a_count_of_tokens_is_of_what_was_sent_and_is_no_model_call(provider):
    body = Conversation().add(job_log(1))
    with gateway(provider.url, "--measure-efficiency") as url:
        send(url, body=body)
        count = json.loads(send(url, "/v1/messages/count_tokens?beta=true", body).body)["input_tokens"]
    assert (count, len(records("request"))) == (provider.requests[0].input_tokens, 1)


def test_pins_that_cannot_be_read_give_a_retryable_error_and_nothing_is_forwarded(provider, home):
    talk, pins = Conversation(), home / ".tokenless" / "pins.db"
    with gateway(provider.url) as url:
        send(url, body=talk.add(job_log(1)))
    kept = pins.read_bytes()
    pins.write_bytes(b"not a database" * 1000)
    with gateway(provider.url) as url:
        reply = send(url, body=talk.add(job_log(2)))
        assert (reply.status, reply.headers["retry-after"], len(provider.requests)) == (503, "1", 1)
        pins.write_bytes(kept)
        assert send(url, body=talk.body).status == 200
    assert provider.requests[1].results[0] == provider.requests[0].results[0]


def test_a_fault_of_ours_forwards_the_original(provider, monkeypatch, caplog):
    monkeypatch.setattr(dialects, "parse", fail)
    body = json.dumps(Conversation().add(job_log(1))).encode()
    with gateway(provider.url, "--measure-efficiency") as url:
        assert send(url, "/tokenless/task/t/v1/messages", body).status == 200
    assert provider.requests[0].raw == body
    assert "RuntimeError" in caplog.text
    assert records("task")[0]["usage"]["evidence"] != "measured"


def test_a_huge_result_is_compressed_elsewhere_while_others_are_served(provider, monkeypatch):
    huge, small = Conversation().add(job_log(1, 40_000)), Conversation().add("ok")
    here = runtime._in_time
    monkeypatch.setattr(
        runtime, "_in_time", lambda choose, text, how: fail() if len(text) > 100 else here(choose, text, how)
    )
    with gateway(provider.url) as url, ThreadPoolExecutor() as clients:
        slow = clients.submit(send, url, body=huge)
        assert [reply.status for reply in clients.map(lambda _: send(url, body=small), range(19))] == [200] * 19
        assert slow.result().status == 200
    assert len(provider.requests[-1].results[0]) in range(100, 30_000)


@pytest.mark.parametrize("error", [OSError, RuntimeError])
def test_when_no_worker_starts_the_new_result_goes_whole_and_the_old_one_as_before(provider, monkeypatch, error):
    monkeypatch.setattr(lanes, "ProcessPoolExecutor", lambda *_: fail(error=error))
    talk = Conversation()
    with gateway(provider.url) as url:
        for output in (job_log(1), job_log(2, 6000), "ok"):
            send(url, body=talk.add(output))
    first, second, third = (request.results for request in provider.requests)
    assert first != [job_log(1)]
    assert (second, third) == ([*first, job_log(2, 6000)], [*second, "ok"])


def test_a_failure_to_price_a_request_costs_it_no_pin(provider, monkeypatch):
    talk = Conversation()
    with gateway(provider.url, "--context-experiment", "cache-aware-v1") as url:
        send(url, body=talk.add(job_log(1)))
        monkeypatch.setattr(Meter, "evidence", lambda *_, **__: fail(error=KeyError))
        send(url, body=talk.add("ok"))
    first, second = (request.results for request in provider.requests)
    assert second == [*first, "ok"] != [job_log(1), "ok"]


@pytest.mark.parametrize(
    ("address", "vouched", "only_folds"), [("::1", False, False), ("0.0.0.0", False, True), ("0.0.0.0", True, False)]
)
def test_a_gateway_for_other_machines_offers_no_marker_unless_told_that_it_works(
    tmp_path, address, vouched, only_folds
):
    chosen = Plan(Options(shell_retrieval=vouched)).settings_at(address, settings.load(print, {"HOME": str(tmp_path)}))
    assert chosen.lossless is only_folds
