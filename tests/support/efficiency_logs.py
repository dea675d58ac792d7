"""Makes `efficiency-v1.jsonl` records and judgments."""

import json

from support.cli import ROOT, tokenless

VECTORS = ROOT / "tests" / "vectors" / "efficiency"
SETTINGS = {"model": "model-a", "thinking": "low", "cache_condition": "uncontrolled", "fixture_revision": "kit-1"}

_SAMPLES = {
    record["record_type"]: record
    for line in reversed((VECTORS / "01-paired-repairs" / "measurements.jsonl").read_text().splitlines())
    if (record := json.loads(line))
}


def record(kind, task_id, **fields):
    return _SAMPLES[kind] | {"task_id": task_id} | fields


def summary(task_id, tokens=1000, **price):
    """It costs `tokens` millionths of a dollar."""
    route, usage = _SAMPLES["task"]["route"], _SAMPLES["task"]["usage"]
    route = route | {"price": route["price"] | {"input_cache_miss": 1} | price}
    usage = usage | {"prompt_tokens": tokens, "cached_tokens": 0, "completion_tokens": 0}
    return record("task", task_id, route=route, usage=usage)


def trial(pair, variant, judgment="success", **fields):
    name = f"{pair}-{variant}"
    names = {"trial_id": name, "pair_id": str(pair), "case_id": str(pair), "variant": variant, "task_ids": [name]}
    return names | {"judgment": judgment, "evidence": "private/check.txt", "settings": SETTINGS} | fields


def write(folder, records, trials):
    """The flags that report on them."""
    log, judgments = folder / "measurements.jsonl", folder / "judgments.json"
    with log.open("w", encoding="utf-8") as file:
        file.writelines(f"{each if isinstance(each, str) else json.dumps(each)}\n" for each in records)
    judgments.write_text(json.dumps({"schema_version": 1, "trials": trials}, indent=1))
    return flags(folder)


def flags(folder):
    return "--measurements", folder / "measurements.jsonl", "--judgments", folder / "judgments.json"


def reported(*argv, env=None):
    result = tokenless("efficiency", "report", *argv, env=env)
    assert (result.status, result.err) == (0, "")
    return json.loads(result.out)
