"""Takes `efficiency-v1.jsonl` into the ledger. What a log left unknown or malformed arrives as unknown."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import Any, NamedTuple

import msgspec
from google.protobuf.descriptor import FieldDescriptor
from google.protobuf.message import Message

from tokenless.compress.markers import stash_key
from tokenless.efficiency import attempts, diagnostics, records, tasks, trials
from tokenless.efficiency.records import Json, Record, Tool
from tokenless.efficiency.trials import Trial
from tokenless.errors import InvalidInputError
from tokenless.events.envelope import safe_id
from tokenless.events.sql import Sql
from tokenless.v1.efficiency_pb2 import ModelRequested, TaskFinished
from tokenless.v1.events_pb2 import Event

AGENT = "import"

_FACTS = {record_type: fact for fact, record_type in tasks.RECORD_TYPES.items()}
_MAX_CHARS = 1000  # where the format cuts names, so that no event can carry a payload
_DECODER = msgspec.json.Decoder(float_hook=float)

Logged = Mapping[str, Sequence[tuple[str, Event]]]
"""By task id, each event and the place of its line."""


class Arrivals(NamedTuple):
    """The events that the ledger lacks, and the tasks that were left out because it measured them itself."""

    events: list[Event]
    measured_here: list[str]


def read(paths: Iterable[Path], given: Iterable[Trial] = ()) -> Logged:
    """The logs' events. A record gets the same id whenever and wherever it is imported.

    Any trials `given` must cover the logs: once both are in the ledger, nothing could tell that one was left out.
    """
    found, owners = defaultdict(list), {task_id: trial for trial in given for task_id in trial.task_ids}
    for place, record, line in records.read(paths):
        if owners:
            attempts.require_listed(place, record, owners)
        found[record.task_id].append((place, _event(record, _DECODER.decode(line))))
    return found


def arrivals(sql: Sql, logged: Logged) -> Arrivals:
    """What to add so that nothing counts twice. A record that contradicts the ledger's is an error."""
    found = Arrivals([], [])
    for task_id, events in logged.items():
        held = {event.id: event for part in tasks.read(sql, task_id).parts for event in part.events}
        if any(event.agent_id != AGENT for event in held.values()):
            found.measured_here.append(task_id)
            continue
        for place, event in events:
            if event.id not in held:
                found.events.append(event)
            elif held[event.id] != event:
                raise InvalidInputError(
                    f"{place}: the ledger has a different record with this task id, type and number"
                )
    return found


def judgments(sql: Sql, given: Sequence[Trial], study: str, arriving: Iterable[Event] = ()) -> list[Event]:
    """The events that make `given` the latest judgments of `study`, if a report would then accept it."""
    held = {trial.trial_id: trial for trial in trials.recorded(sql, study)}
    names = {trial.trial_id for trial in given}
    trials.check([*(trial for name, trial in held.items() if name not in names), *given])
    new = defaultdict(list)
    for event in arriving:
        new[event.task_id].append(event)
    for trial in given:
        for task_id in trial.task_ids:
            events = tasks.read(sql, task_id).events + new[safe_id(task_id)]
            attempts.require_model(trial, tasks.Task(task_id, events))
    return [trials.event(trial, study) for trial in given]


def _event(record: Record, fields: Json) -> Event:
    name = _FACTS[fields["record_type"]]
    identity = stash_key(msgspec.json.encode([record.task_id, name, records.number(record)]))
    event = Event(id=f"{AGENT}-{identity}", agent_id=AGENT, task_id=safe_id(record.task_id))
    with suppress(KeyError, TypeError, ValueError):
        milliseconds = round(datetime.fromisoformat(fields["recorded_at_utc"]).timestamp() * 1000)
        event.time_unix_nano = milliseconds * 10**6 if records.is_count(milliseconds * 10**6) else 0
    fact = getattr(event, name)
    _fill(fact, fields | {"route": fields["billed_route"]} if "billed_route" in fields else fields)
    if isinstance(record, Tool) and diagnostics.repetition_status(record.repetition) == "invalid":
        fact.repetition.comparison_status = "invalid"
    if isinstance(fact, ModelRequested | TaskFinished):
        _fill(fact.usage, {"cache_write_tokens": fields.get("cache_write_tokens")})
        fact.usage.unknown_bucket = _has_more(fields.get("usage"), attempts.USAGE_KEYS)
        fact.route.price.unknown_bucket = _has_more(fields["route"].get("price"), attempts.PRICE_KEYS)
    return event


def _has_more(value: object, keys: frozenset[str]) -> bool:
    return isinstance(value, dict) and not value.keys() <= keys


def _fill(message: Message, fields: Json) -> None:
    """Copy each value that has its field's name and type."""
    message.SetInParent()
    known = message.DESCRIPTOR.fields_by_name
    for name, value in fields.items():
        if (field := known.get(name)) is None:
            continue
        if not (field.is_repeated or field.message_type):
            if (scalar := _scalar(field, value)) is not None:
                setattr(message, name, scalar)
        elif not field.message_type and isinstance(value, list):
            getattr(message, name).extend(filter(None, (_scalar(field, each) for each in value)))
        elif field.message_type and isinstance(value, dict):
            if field.is_repeated:
                entry = field.message_type.fields_by_name["value"]
                pairs = ((key[:_MAX_CHARS], _scalar(entry, each)) for key, each in value.items())
                getattr(message, name).update({key: each for key, each in pairs if each is not None})
            else:
                _fill(getattr(message, name), value)


def _scalar(field: Any, value: object) -> object:
    if field.type == FieldDescriptor.TYPE_STRING:
        if field.name in attempts.RATES:
            return str(value).strip()[:_MAX_CHARS] if type(value) in (int, float, str) else None
        return value[:_MAX_CHARS] if isinstance(value, str) else None
    if field.type == FieldDescriptor.TYPE_BOOL:
        return value if isinstance(value, bool) else None
    return value if records.is_count(value) or (field.type == field.TYPE_DOUBLE and type(value) is float) else None
