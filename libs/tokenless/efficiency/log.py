"""Tasks as the lines of `efficiency-v1.jsonl`.

Version 1 prices a task's summed usage at one set of three rates. Where that would not give the true cost, `usage` gets
a sixth key, which makes a version 1 reader report the amount as unknown.
"""

from collections import Counter
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from typing import Any

import msgspec
from google.protobuf.message import Message

from tokenless.efficiency import cost
from tokenless.efficiency.cost import Cost
from tokenless.efficiency.tasks import RECORD_TYPES, Task
from tokenless.efficiency.times import utc_text
from tokenless.v1.efficiency_pb2 import ModelRequested, Price, Route, TaskFinished, TaskStarted, Usage

Json = dict[str, Any]

_EPOCH = datetime.fromtimestamp(0, UTC)
_ENCODER = msgspec.json.Encoder(decimal_format="number")
_SEQUENCES = {"request": "request_seq", "context": "request_seq", "tool": "tool_seq"}
_CONSTANTS: dict[str, Json] = {
    "Sizes": {"basis": "utf8_bytes_before_provider_encoding"},
    "ToolSchema": {
        "basis": "Compact JSON of the ordered tools, with the keys of their parameters sorted.",
        "limitation": "Shows a change of schema; proves neither token order, a cache hit nor integrity.",
    },
    "Retries": {"attempt_level_usage": "Usage is not split by retry."},
    "Economics": {"limitation": "An estimate, which cannot know how much work remains."},
    "Recorder": {"task_duration_basis": "Wall time from the start of measuring to the end of the task."},
    "TaskFinished": {"correctness_assessed": False},
}
_ONLY_IF_SET = {"preceding_cached_tokens", "occurred_at_unix_seconds"}  # of `compaction`


def lines(task: Task) -> Iterator[bytes]:
    """The task's records, each with its newline."""
    for record in records(task):
        line = _ENCODER.encode(record).decode()
        for separator in "\x85\u2028\u2029":  # some readers end a line at these
            line = line.replace(separator, f"\\u{ord(separator):04x}")
        yield f"{line}\n".encode()


def records(task: Task) -> list[Json]:
    """The task's records, with one start, one route and one series of numbers however many parts it had."""
    summary, route = task.summary, _main_route(task)
    found: dict[tuple[str, int], Json] = {}
    last: Counter[str] = Counter()
    for part in task.parts:
        before = last.copy()
        for event in part.events:
            name = event.WhichOneof("fact") or ""
            kind, fact = RECORD_TYPES[name], getattr(event, name)
            if kind == "task":
                if summary is None:
                    continue
                fact = summary
                found.pop((kind, 0), None)
            fields, number = _fact(fact, route, task), 0
            if series := _SEQUENCES.get(kind):
                number = fields[series] = fields[series] + before[series]
                last[series] = max(last[series], number)
            moment = utc_text(_EPOCH + timedelta(microseconds=event.time_unix_nano // 1000))
            record = {"schema_version": 1, "record_type": kind, "task_id": task.id, "recorded_at_utc": moment} | fields
            if (first := found.setdefault((kind, number), record)) is not record and kind == "context":
                first.setdefault("further_decisions", []).append(fields)  # version 1 allows one for each request
    return list(found.values())


def _main_route(task: Task) -> Route:
    if (summary := task.summary) is not None:
        return summary.route
    routes = [request.route for request in sorted(task.requests, key=lambda each: -each.sizes.total_bucket_bytes)]
    routes += [event.task_started.route for event in task.events if event.HasField("task_started")]
    return routes[0] if routes else Route()


def _fact(fact: Message, route: Route, task: Task) -> Json:
    fields = _json(fact)
    if isinstance(fact, TaskStarted | ModelRequested | TaskFinished):
        fields["route"] = _json(route)
    if isinstance(fact, ModelRequested) and fact.route != route:
        fields["billed_route"] = _json(fact.route)
    if isinstance(fact, ModelRequested | TaskFinished):
        true_cost = cost.of_request(fact) if isinstance(fact, ModelRequested) else task.cost
        fields["usage"] = _usage(fact.usage, route.price, true_cost)
        fields["cache_write_tokens"] = dict(sorted(fact.usage.cache_write_tokens.items()))
        fields["bill"] = _json(true_cost.to_bill())
    return fields


def _usage(usage: Usage, price: Price, true_cost: Cost) -> Json:
    fields = {
        name: value for name, value in _json(usage).items() if name not in ("cache_write_tokens", "unknown_bucket")
    }
    as_version_1_reads_it = cost.of_usage(Usage(**fields), price)
    if usage.unknown_bucket or (as_version_1_reads_it.exact and as_version_1_reads_it != true_cost):
        fields["billed_otherwise"] = True
    return fields


def _price(price: Price) -> Json:
    if price.status != "captured":
        return {"status": "unavailable", "evaluator_action": "Add the model to your price catalog, and measure again."}
    fields = _fields(price)
    del fields["cache_write_rates"], fields["invalid_peak"]
    if not price.unknown_bucket:
        del fields["unknown_bucket"]
    return fields | {
        name: cost.decimal(fields[name] or "") for name in ("input_cache_hit", "input_cache_miss", "output")
    }


def _json(message: Message) -> Json:
    return _price(message) if isinstance(message, Price) else _fields(message)


def _fields(message: Message) -> Json:
    """Every field under its own name. An absent value is null, and an absent object is left out."""
    fields: Json = {}
    for field in message.DESCRIPTOR.fields:
        value = getattr(message, field.name)
        if field.is_repeated:
            fields[field.name] = dict(sorted(value.items())) if field.message_type else list(value)
        elif not field.has_presence or message.HasField(field.name):
            fields[field.name] = _json(value) if field.message_type else value
        elif not (field.message_type or (message.DESCRIPTOR.name == "Compaction" and field.name in _ONLY_IF_SET)):
            fields[field.name] = None
    return fields | _CONSTANTS.get(message.DESCRIPTOR.name, {})
