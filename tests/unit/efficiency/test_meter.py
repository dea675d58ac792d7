import json
import threading
import time
from contextlib import closing
from decimal import Decimal

import pytest

from support.events import stats_db, unexpected
from support.measuring import ASK, exchange, message, ran, recorded, request, use
from tokenless import settings
from tokenless.context.request import Dialect
from tokenless.efficiency import tracker
from tokenless.efficiency.meter import Meter
from tokenless.efficiency.tally import Tally
from tokenless.errors import StoreError
from tokenless.stats.ledger import Ledger

START = b"data: " + json.dumps({"message": message() | {"stop_reason": None}}).encode() + b"\n\n"


def finished(meter):
    meter.close()
    return recorded()


def test_each_user_turn_of_a_chat_is_a_task(meter):
    history = [ASK, *ran(use("a"))]
    exchange(meter, request(), message(use("a")))
    exchange(meter, request(), message(use("other")))  # the same question, in another chat
    exchange(meter, request(*history))
    exchange(meter, request(*history, {"role": "assistant", "content": "done"}, ASK))
    meter.flush()
    first, other, second = recorded()
    assert (first.summary.turns, first.summary.tool_calls, first.summary.receipt_outcome) == (2, 1, "pass")
    assert (second.summary.turns, second.summary.tool_calls) == (1, 0)
    assert (str(first.cost), str(other.cost)) == ("0.0066 USD", "at least 0.0033 USD (missing task summary)")


def test_a_client_may_answer_before_the_stream_is_closed(meter):
    early = meter.begin(request(), {})
    early.respond(200, {})
    early.feed(b"data: %b\n\n" % json.dumps(message(use("a"))).encode())
    exchange(meter, request(ASK, *ran(use("a"))))
    early.end(cut=True)
    [task] = finished(meter)
    assert (str(task.cost), task.summary.receipt_outcome) == ("0.0066 USD", "pass")


def test_a_turn_is_followed_when_the_provider_holds_the_history(meter):
    usage = {"input_tokens": 5, "output_tokens": 1, "input_tokens_details": {"cached_tokens": 0}}
    reply = {"status": "completed", "usage": usage}
    call = {"type": "function_call", "call_id": "a", "name": "shell"}
    exchange(meter, request(dialect=Dialect.RESPONSES), reply | {"output": [call]})
    result = {"type": "function_call_output", "call_id": "a", "output": "x"}
    exchange(meter, request(result, dialect=Dialect.RESPONSES, previous_response_id="r"), reply)
    [task] = finished(meter)
    assert [(tool.tool_name, tool.repetition.comparison_status) for tool in task.tools] == [("shell", "unavailable")]


def test_repetition_ignores_key_order_and_errors_run_across_tools(meter):
    calls = [use("a", x=1, y=2), use("b", y=2, x=1), use("c", "Read", x=1, y=2), use("d", "Read", x=2)]
    history = [ASK]
    for call in calls:
        exchange(meter, request(*history), message(call))
        history += ran(call, failed=call["id"] in "bc")
    exchange(meter, request(*history))
    [task] = finished(meter)
    seen = [tool.repetition for tool in task.tools]
    assert [each.consecutive_same_call_count for each in seen] == [1, 2, 1, 1]
    assert [each.consecutive_returned_error_count for each in seen] == [0, 1, 2, 0]
    assert [each.comparison_status for each in seen] == ["first_call", "compared", "compared", "compared"]


def test_tiers_go_by_each_request_and_not_by_the_sum(meter):
    for task_id, sizes in (("small", (150_000, 150_000)), ("large", (300_000,))):
        for size in sizes:
            reply = message(input_tokens=size, output_tokens=0)
            exchange(meter, request(model="claude-sonnet-4-5"), reply, headers={"x-tokenless-task": task_id})
    assert {task.id: str(task.cost) for task in finished(meter)} == {"small": "0.9 USD", "large": "1.8 USD"}


@pytest.mark.parametrize(
    ("status", "expected"),
    [(529, "0.0066 USD"), *((status, "at least 0.0066 USD (usage missing or partial)") for status in (504, None))],
)
def test_retries_join_their_call_and_only_refusals_are_known_to_be_free(meter, status, expected):
    exchange(meter, request(), message(use("a")))
    for answer in (status, 429, 200):
        exchange(meter, request(ASK, *ran(use("a"))), status=answer)
    [task] = finished(meter)
    retries = task.summary.retries
    assert (len(task.requests), len(task.tools), retries.retries, retries.rate_limited, retries.attempts) == (
        2,
        1,
        2,
        1,
        4,
    )
    assert str(task.cost) == expected


def test_a_request_that_is_never_answered_is_recorded_as_an_error(meter):
    exchange(meter, request(), b'{"error": "private cause"}', status=401)
    [task] = finished(meter)
    assert (task.requests[0].result, task.summary.receipt_outcome) == ("error", "fail")
    assert str(task.cost) == "unknown (no model call was answered)"


def test_a_cut_stream_leaves_a_lower_bound_and_its_retry_stays_in_the_task(meter):
    exchange(meter, request(stream=True), START, cut=True)
    exchange(meter, request())
    [task] = finished(meter)
    assert [each.finish_reason for each in task.requests] == ["interrupted", "stop"]
    assert (task.cost.exact, task.summary.usage.evidence) == (False, "partial")


def test_no_content_header_or_key_is_recorded(meter):
    headers = {"x-api-key": "private-key", "x-tokenless-task": "t"}
    tools = [{"name": "Bash", "description": "private description", "input_schema": {}}]
    call = use("a", "sk-private-12345678\x1b", command="private command")
    upstream = "https://private:private@llm.example/private?key=private"
    exchange(meter, request(system="private rule", tools=tools), message(call), headers=headers, upstream=upstream)
    exchange(meter, request(ASK, *ran(call)), b"private error", status=400, headers=headers)
    [task] = finished(meter)
    assert task.tools[0].tool_name == "[REDACTED]\\x1b"
    assert b"private" not in b"".join(path.read_bytes() for path in stats_db().parent.glob("stats.db*"))


def test_sizes_and_schema_identity(meter):
    for tools in ([], [], [{"name": "a", "input_schema": {}}]):
        exchange(meter, request(system="é", tools=tools), task_id="t")
    first, second, third = finished(meter)[0].requests
    assert (first.sizes.system_bytes, first.sizes.user_bytes, first.sizes.total_bucket_bytes) == (2, 16, 20)
    assert first.tool_schema.identity == "fnv1a64:09612b07b5ecb5a5"  # of "[]"
    assert not first.tool_schema.HasField("same_as_previous_request")
    assert (second.tool_schema.same_as_previous_request, third.tool_schema.same_as_previous_request) == (True, False)


def test_a_failed_write_warns_and_is_counted_and_the_cost_survives(monkeypatch):
    def keep(ledger, event, real=Ledger.keep):
        if event.HasField("model_requested"):
            raise StoreError("the disk is full")
        real(ledger, event)

    monkeypatch.setattr(Ledger, "keep", keep)
    warnings = []
    exchange(meter := Meter(settings.load(unexpected), warnings.append), request(), task_id="t")
    [task] = finished(meter)
    assert warnings == ["a measurement was dropped: the disk is full (task 't')"]
    assert (task.requests, task.summary.recorder.records_dropped_before_summary) == ([], 1)
    assert task.cost.amounts == {"USD": Decimal("0.0033")}


def test_a_corrupt_journal_only_drops_records():
    stats_db().parent.mkdir()
    stats_db().write_bytes(b"no database" * 100)
    warnings = []
    with closing(Meter(settings.load(unexpected), warnings.append)) as meter:
        exchange(meter, request())
    assert meter.dropped == len(warnings) == 3


def test_a_fault_in_measuring_makes_the_cost_a_lower_bound(monkeypatch):
    warnings = []
    exchange(meter := Meter(settings.load(unexpected), warnings.append), request(), task_id="t")
    meter.flush()
    monkeypatch.setattr(Tally, "open_request", lambda *_: {}["private"])
    exchange(meter, request(), task_id="t")
    assert str(finished(meter)[0].cost) == "at least 0.0033 USD (usage missing or partial)"
    assert warnings == ["a measurement was dropped: measuring failed with KeyError"]


def test_a_stuck_meter_holds_up_no_caller_and_sheds_requests(monkeypatch):
    monkeypatch.setattr("tokenless.efficiency.meter._MAX_BACKLOG", 10)
    meter, stuck = Meter(settings.load(unexpected), [].append), threading.Event()
    meter.submit(lambda _: stuck.wait(30))
    for _ in range(20):
        exchange(meter, request(), task_id="t")
    stuck.set()
    [task] = finished(meter)
    assert (task.summary.turns + meter.dropped, task.cost.exact) == (20, False)


def test_abandoned_tasks_leave_nothing_behind(monkeypatch):
    monkeypatch.setattr(tracker, "MAX_OPEN_TASKS", 5)
    with closing(Meter(settings.load(unexpected), unexpected, recording=False)) as meter:
        for number in range(100):
            exchange(meter, request(), message(use(f"call{number}")))
            exchange(meter, request(model=f"m{number}"), status=500)
            meter.begin(request(), {})

        def held(it):
            return len(it._tasks), len(it._links) + len(it._under_way)

        assert meter.ask(held) == (5, 5)
        meter.submit(lambda it: it.expire(time.monotonic() + tracker.IDLE_SECONDS))
        assert meter.ask(held) == (0, 0)
    assert not stats_db().exists()


def test_evidence_has_the_prices_and_the_last_cache_read(meter):
    assert meter.evidence(request(model="no-such-model"), {}) == (None,) * 7
    exchange(meter, request(), message(cache_read_input_tokens=40), task_id="t")
    meter.flush()
    assert meter.evidence(request(), {}, task_id="t") == ("USD", 0.3, 3, 3.75, 15, 1_000_000, 40)
    assert meter.evidence(request(cache_control={"ttl": "1h"}), {}).cache_write == 6
