import json
from contextlib import closing
from decimal import Decimal

import pytest
from google.protobuf.json_format import ParseDict

from support.cli import VECTORS, tokenless
from support.events import unexpected
from support.measuring import ASK, MODEL, exchange, message, ran, recorded, request, use
from tokenless import settings
from tokenless.context.decisions import Decision
from tokenless.efficiency import log
from tokenless.efficiency.meter import Meter
from tokenless.efficiency.tasks import RECORD_TYPES, Task
from tokenless.v1.events_pb2 import Event

STUDIES = VECTORS.parent / "efficiency"


def study(name):
    lines = (STUDIES / name / "measurements.jsonl").read_text("utf-8-sig").splitlines()
    return [json.loads(line) for line in lines if line]


def exported(*flags):
    result = tokenless("efficiency", "export", "-o", "-", *flags)
    assert (result.status, result.err) == (0, "")
    return [json.loads(line, parse_float=Decimal) for line in result.out.splitlines()]


def keys(value, path=()):
    pairs = value.items() if isinstance(value, dict) else ()
    return {found for name, inner in pairs for found in {(*path, name)} | keys(inner, (*path, name))}


def version_1_amount(summary):
    usage, price = summary["usage"], summary["route"]["price"]
    if len(usage) != 5 or usage["evidence"] != "measured" or price["status"] != "captured":
        return None
    assert len(price) == 10
    fresh = (usage["prompt_tokens"] - usage["cached_tokens"]) * price["input_cache_miss"]
    rest = usage["cached_tokens"] * price["input_cache_hit"] + usage["completion_tokens"] * price["output"]
    return Decimal(fresh + rest) / 10**6


def test_each_record_has_every_key_that_nosis_writes(meter):
    decisions = [
        Decision("extractive-v1", "unchanged", "below_soft_pressure"),
        Decision("overlap-v1", "unchanged", "x"),
    ]
    exchange(meter, request(), message(use("a")), decisions=decisions)
    exchange(meter, request(ASK, *ran(use("a"))))
    meter.flush()
    records = exported()
    assert [each["record_type"] for each in records] == ["task_start", "context", "request", "tool", "request", "task"]
    assert records[1]["further_decisions"][0]["experiment"] == "overlap-v1"
    for record in records:
        theirs = next(each for each in study("06-mixed-settings") if each["record_type"] == record["record_type"])
        assert keys(theirs) - keys(record) == set()


@pytest.mark.parametrize(
    ("calls", "amount", "bill"),
    [
        ([(MODEL, {"cache_read_input_tokens": 1000})] * 2, Decimal("0.0072"), "0.0072"),
        ([(MODEL, {"cache_creation_input_tokens": 1000})], None, "0.00705"),
        ([("claude-sonnet-4-5", {"input_tokens": 300_000, "output_tokens": 0})], None, "1.8"),
        ([("claude-haiku-4-5", {}), (MODEL, {})], None, "0.0044"),
        ([(MODEL, {}), ("no-such-model", {})], None, "0.0033"),
        ([(MODEL, {"iterations": [{"type": "compaction"}]})], None, "0.0033"),
        ([("no-such-model", {})], None, None),
    ],
)
def test_version_1_gives_the_true_amount_or_none(meter, calls, amount, bill):
    for model, usage in calls:
        exchange(meter, request(model=model), message(**usage), task_id="t")
    meter.finish("t")
    records = exported()
    assert (version_1_amount(records[-1]), records[-1]["bill"]["amounts"].get("USD")) == (amount, bill)
    assert len({each["route"]["model_id"] for each in records}) == 1


def test_a_task_that_outlives_a_gateway_is_one_attempt():
    for last in (False, True):
        with closing(Meter(settings.load(unexpected), unexpected)) as meter:
            exchange(meter, request(), task_id="t\u2028")
            meter.flush()
            assert "task" not in [each["record_type"] for each in exported()]
        assert len(recorded()[0].parts) == 1 + last
    start, first, second, summary = exported("--task", "t\u2028")
    assert (start["record_type"], first["request_seq"], second["request_seq"]) == ("task_start", 1, 2)
    assert (summary["turns"], summary["retries"]["attempts"], version_1_amount(summary)) == (2, 2, Decimal("0.0066"))


def test_an_existing_log_is_not_overwritten_unasked(meter, tmp_path, monkeypatch):
    exchange(meter, request())
    meter.flush()
    monkeypatch.chdir(tmp_path)
    (path := tmp_path / "efficiency-v1.jsonl").write_text("earlier")
    assert (tokenless("efficiency", "export").status, path.read_text()) == (2, "earlier")
    assert tokenless("efficiency", "export", "--force").err == "Wrote 3 records to efficiency-v1.jsonl\n"
    assert len(path.read_text().splitlines()) == 3
    assert "No such file" in tokenless("efficiency", "export", "-o", "absent/log").err
    assert "has no records" in tokenless("efficiency", "export", "-o", "-", "--task", "other").err


@pytest.mark.parametrize("name", ["01-paired-repairs", "04-dropped-records", "06-mixed-settings"])
def test_the_facts_hold_a_nosis_log_and_give_its_costs(name):
    def as_fields(value):
        rates = {"input_cache_hit", "input_cache_miss", "output"}
        return {k: as_fields(v) if isinstance(v, dict) else str(v) if k in rates else v for k, v in value.items()}

    facts, attempts = {kind: fact for fact, kind in RECORD_TYPES.items()}, {}
    for record in study(name):
        event = ParseDict({facts[record["record_type"]]: as_fields(record)}, Event(), ignore_unknown_fields=True)
        attempts.setdefault(record["task_id"], Task(record["task_id"], [])).events.append(event)
        assert keys(record) <= keys(log.records(Task("t", [event]))[0])
    for trial in json.loads((STUDIES / name / "expected.json").read_text())["trials"]:
        costs = [attempts.get(task_id, Task(task_id, [])).cost for task_id in trial["task_ids"]]
        total = sum(each.amounts[trial["currency"]] for each in costs) if all(each.exact for each in costs) else None
        assert total == (trial["total_cost_estimate"] and Decimal(trial["total_cost_estimate"]))
