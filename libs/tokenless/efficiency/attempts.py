"""The records and the bill of each attempt, from logs or from the ledger. The report cannot tell which."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from decimal import Decimal
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

import msgspec
from msgspec import Struct

from tokenless.efficiency import cost, log, records, tasks
from tokenless.efficiency.records import Context, Json, Record, Request, Summary, Tool, is_count
from tokenless.efficiency.trials import Trial
from tokenless.errors import InvalidInputError
from tokenless.events.sql import Sql
from tokenless.v1.efficiency_pb2 import ModelRequested

RATES = ("input_cache_miss", "input_cache_hit", "output")
USAGE_KEYS = frozenset(("usage_object_reported", "evidence", "prompt_tokens", "completion_tokens", "cached_tokens"))
PRICE_KEYS = frozenset(("status", "quote_at_utc", "unit", "currency", "confidence", "peak", "limitation", *RATES))

_VERSION_1_CURRENCIES = ("USD", "CNY")

_rate = lru_cache(256)(cost.decimal)


class Parts(NamedTuple):
    """A cost, by what was paid for."""

    uncached_input: Decimal
    cached_input: Decimal
    output: Decimal
    cache_write: Decimal = Decimal(0)


class Bill(Struct, frozen=True, gc=False):
    """What is known to have been spent, by currency. Without a `gap` it is the whole cost, in one currency."""

    amounts: Mapping[str, Decimal] = {}
    gap: str | None = None
    parts: Parts | None = None


class Attempt(Struct, gc=False):
    """One run. As it is first made, it stands for an id that has no records."""

    bill: Bill = Bill(gap="missing_attempt_records")
    summary: Summary | None = None
    requests: list[Request] = []
    tools: list[Tool] = []
    contexts: list[Context] = []

    def add(self, record: Record, currencies: Sequence[str] | None = None) -> None:
        """Take in a record. A summary is priced if it is in one of `currencies`, or else in any."""
        if isinstance(record, Summary):
            self.summary, self.bill = record, _priced(record.usage, record.route.price, currencies)
        elif self.summary is None:
            self.bill = _UNFINISHED
        if isinstance(record, Request):
            self.requests.append(record)
        elif isinstance(record, Tool):
            self.tools.append(record)
        elif isinstance(record, Context):
            self.contexts.append(record)


_UNFINISHED = Bill(gap="missing_task_summary")


def from_logs(paths: Iterable[Path], trials: Sequence[Trial]) -> dict[str, Attempt]:
    """The attempts of `trials`, by id, from logs that must hold no others."""
    owners = {task_id: trial for trial in trials for task_id in trial.task_ids}
    found = {task_id: Attempt() for task_id in owners}
    for place, record, _ in records.read(paths):
        require_listed(place, record, owners)
        found[record.task_id].add(record, _VERSION_1_CURRENCIES)
    return found


def require_listed(place: str, record: Record, owners: Mapping[str, Trial]) -> None:
    """Refuse a record of a log unless a trial lists its attempt, under the same model. `owners` is by task id."""
    if (trial := owners.get(record.task_id)) is None:
        raise InvalidInputError(f"{place}: every attempt must be in a trial's `task_ids`, and this one is in none")
    if not isinstance(record, Tool | Context) and record.route.model_id != trial.settings["model"]:
        rule = f"`route.model_id` must equal `settings.model` of trial {trial.trial_id!r} ({trial.place})"
        raise InvalidInputError(f"{place}: {rule}")


def from_ledger(sql: Sql, trials: Sequence[Trial]) -> dict[str, Attempt]:
    """The attempts of `trials`, by id, with each model call priced at its own rates."""
    found = {}
    for trial in trials:
        for task_id in trial.task_ids:
            task = tasks.read(sql, task_id)
            summary = task.summary
            require_model(trial, task)
            attempt = found[task_id] = Attempt()
            for fields in log.records(task):
                attempt.add(_record(fields, trial))
            if summary is None or summary.HasField("bill"):
                attempt.bill = _measured(task)
            elif attempt.bill.gap:  # an imported summary
                attempt.bill = Bill(task.cost.amounts, attempt.bill.gap)
    return found


def measured_model(task: tasks.Task) -> str:
    """The model of a finished task. An unfinished one may have got no further than a side call to another."""
    summary = task.summary
    return summary.route.model_id if summary else ""


def require_model(trial: Trial, task: tasks.Task) -> None:
    """Refuse a trial whose settings name another model than its attempt used."""
    if (model := measured_model(task)) and model != trial.settings["model"]:
        raise trial.fault(f"`settings.model` must be the model that {task.id!r} used, which is {model!r}")


def _record(fields: Json, trial: Trial) -> Record:
    try:
        record: Record = msgspec.convert(fields, Record)
    except msgspec.ValidationError as error:
        raise trial.fault(f"the ledger has a malformed record of {fields['task_id']!r}: {error}") from None
    return record


def _priced(usage: Json, price: Json, currencies: Sequence[str] | None) -> Bill:
    if gap := _usage_gap(usage) or _price_gap(price, currencies):
        return Bill(gap=gap)
    counts = usage["prompt_tokens"] - usage["cached_tokens"], usage["cached_tokens"], usage["completion_tokens"]
    rates = [rate for name in RATES if (rate := _rate(str(price.get(name)).strip())) is not None]
    if len(rates) < len(RATES):
        return Bill(gap="price_invalid")
    parts = Parts(*map(_charge, counts, rates))
    return Bill({price["currency"]: sum(parts, Decimal(0))}, None, parts)


def _usage_gap(usage: Json) -> str | None:
    if not usage.keys() <= USAGE_KEYS:
        return "unknown_usage_bucket"
    if usage.get("usage_object_reported") is not True or usage.get("evidence") != "measured":
        return "usage_missing_or_partial"
    if not (is_count(prompt := usage.get("prompt_tokens")) and is_count(usage.get("completion_tokens"))):
        return "invalid_usage"
    if not (is_count(cached := usage.get("cached_tokens")) and cached <= prompt):
        return "cache_split_missing_or_invalid"
    return None


def _price_gap(price: Json, currencies: Sequence[str] | None) -> str | None:
    if price.get("status") != "captured" or price.get("unit") != cost.UNIT:
        return "price_unavailable"
    if not price.keys() <= PRICE_KEYS:
        return "unknown_price_bucket"
    if not isinstance(price.get("peak"), bool):
        return "unsupported_peak_quote"
    if not (price.get("currency") in currencies if currencies else price.get("currency")):
        return "unsupported_currency"
    return None


def _measured(task: tasks.Task) -> Bill:
    whole, calls = task.cost, task.requests
    if whole.gaps:
        return Bill(whole.amounts, "missing_task_summary" if "missing_task_summary" in whole.gaps else min(whole.gaps))
    # Calls that were all refused cost nothing. With no call at all, the agent may have gone round the gateway.
    amounts = whole.amounts or {call.route.price.currency: Decimal(0) for call in calls if call.route.price.currency}
    if len(amounts) != 1:
        return Bill(amounts, "mixed_currencies" if amounts else "no_model_call_answered")
    parts = _parts(call for call in calls if not call.refused)
    return Bill(amounts, None, parts if sum(parts) == sum(amounts.values()) else None)  # a call's event may be lost


def _parts(calls: Iterable[ModelRequested]) -> Parts:
    sums: defaultdict[str, Decimal] = defaultdict(Decimal)
    for call in calls:
        usage, price, writes = call.usage, call.route.price, call.usage.cache_write_tokens
        for name, count, rate in (
            (
                "uncached_input",
                usage.prompt_tokens - usage.cached_tokens - sum(writes.values()),
                price.input_cache_miss,
            ),
            ("cached_input", usage.cached_tokens, price.input_cache_hit),
            ("output", usage.completion_tokens, price.output),
            *(("cache_write", count, price.cache_write_rates.get(ttl, "")) for ttl, count in writes.items()),
        ):
            sums[name] += _charge(count, _rate(rate) or Decimal(0))
    return Parts(*(sums[name] for name in Parts._fields))


def _charge(tokens: int, per_million: Decimal) -> Decimal:
    return (tokens * per_million).scaleb(-6)
