"""The efficiency report: what each variant paid for a correctly completed task. Unknown is null, and never zero."""

import json
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from decimal import Context, Decimal, localcontext
from pathlib import Path
from statistics import median

from tokenless.efficiency import attempts, diagnostics, verdicts
from tokenless.efficiency.attempts import Attempt, Bill, Parts
from tokenless.efficiency.records import Json, Summary, is_count
from tokenless.efficiency.trials import BASELINE, Trial, check, recorded
from tokenless.efficiency.verdicts import Plan
from tokenless.errors import InvalidInputError
from tokenless.events.sql import Sql

__all__ = ["Plan", "of_ledger", "of_logs"]

_MONEY = Context(prec=28)
_QUOTED = ("status", "quote_at_utc", "confidence", "peak", "limitation")
_NOTES = {
    "top_level_composition_scope": "All variants together. Each cohort has its own figures.",
    "cost_basis": "Estimates from catalog rates for model tokens; not invoices.",
    "source_billing_attribution": "Unavailable: providers do not say which part of a request was cached.",
}
_LIMITATIONS = (
    "Judgments are taken as given. Their evidence is neither opened nor checked.",
    "No result shows that two variants are of equal quality, only that a loss is within the stated margin.",
    "A lower cost per success does not excuse more failures, and no result promotes a variant.",
    "An attempt that was neither recorded nor listed cannot be counted.",
    "Currencies are never added or converted, and the fees of tools' own services are left out.",
    "Rates are those of a task's start. The peak flag describes them, and multiplies nothing.",
    "Cache conditions are as declared: a local restart does not empty a provider's cache.",
    "Bytes are not tokens, and dropped records leave composition and streaks incomplete.",
    "An unclassified tool result may be a refusal or an error.",
)


def of_logs(paths: Iterable[Path], trials: list[Trial], plan: Plan | None = verdicts.DEFAULT) -> Json:
    """The report on `efficiency-v1.jsonl` files. Without a `plan` it has no statistics."""
    with localcontext(_MONEY):
        return _report(trials, attempts.from_logs(paths, check(trials)), plan)


def of_ledger(
    sql: Sql, trials: list[Trial] | None = None, plan: Plan | None = verdicts.DEFAULT, study: str = ""
) -> Json:
    """The report on tasks in the ledger, as `trials` judge them, or else as the ledger's judgments of `study` do."""
    if not (trials := trials or recorded(sql, study)):
        which = f"of the study {study!r}" if study else "outside a named study"
        raise InvalidInputError(f"the ledger has no judgments {which}; give --judgments, or run `efficiency judge`")
    with localcontext(_MONEY):
        return _report(trials, attempts.from_ledger(sql, check(trials)), plan)


def _report(trials: Sequence[Trial], found: Mapping[str, Attempt], plan: Plan | None) -> Json:
    rows = [_trial(trial, [found[task_id] for task_id in trial.task_ids]) for trial in trials]
    variants = defaultdict(list)
    for row in rows:
        variants[row["variant"]].append(row)
    baselines = {row["pair_id"]: row for row in variants.get(BASELINE, ())}
    candidates = sorted((row for row in rows if row["variant"] != BASELINE), key=lambda row: row["pair_id"])
    report = {
        "schema_version": 1,
        "automatic_promotion": False,
        **_NOTES,
        **diagnostics.pooled(found.values()),
        "trials": rows,
        "cohorts": [_cohort(variants[name], found) for name in sorted(variants)],
        "paired_comparisons": [_pair(baselines.get(row["pair_id"]), row) for row in candidates],
        "limitations": list(_LIMITATIONS),
    }
    return report | {"statistics": verdicts.statistics(report, plan)} if plan else report


def _trial(trial: Trial, tried: Sequence[Attempt]) -> Json:
    summaries = [attempt.summary for attempt in tried if attempt.summary]
    durations = [each.duration_ms for each in summaries if is_count(each.duration_ms)]
    turns = [each.turns for each in summaries if is_count(each.turns)]
    retries = [count for each in summaries if is_count(count := each.retries.get("retries"))]
    drops = [count for each in summaries if is_count(count := each.recorder.get("records_dropped_before_summary"))]
    return {
        "trial_id": trial.trial_id,
        "pair_id": trial.pair_id,
        "case_id": trial.case_id,
        "variant": trial.variant,
        "judgment": trial.judgment,
        "settings": trial.settings,
        "task_ids": trial.task_ids,
        "attempts": len(tried),
        **_billing([attempt.bill for attempt in tried]),
        "quote_metadata": [
            {"task_id": task_id} | {name: attempt.summary.route.price.get(name) for name in _QUOTED}
            for task_id, attempt in zip(trial.task_ids, tried, strict=True)
            if attempt.summary
        ],
        "duration_ms": sum(durations) if len(durations) == len(tried) else None,
        "turns": sum(turns) if len(turns) == len(tried) else None,
        "reported_retries": sum(retries) if len(retries) == len(tried) else None,
        "known_retry_subtotal": sum(retries),
        "retry_count_attempts": len(retries),
        "interrupted_request_records": sum(len(attempt.requests) for attempt in tried if not attempt.summary),
        "measurement_records_dropped": sum(drops),
        "drop_count_attempts": len(drops),
        **_cache(summaries),
    }


def _billing(bills: Sequence[Bill]) -> Json:
    priced = [bill for bill in bills if not bill.gap]
    gaps: dict[str, int] = {}
    for gap in filter(None, (bill.gap for bill in bills)):
        gaps[gap] = gaps.get(gap, 0) + 1
    totals = _by_currency(bill.amounts for bill in priced)
    currency = subtotal = None
    if len(totals) > 1:
        gaps["mixed_currencies"] = 1
    elif totals:
        (currency,) = totals
        split = [bill.parts for bill in priced if bill.parts]
        parts = map(_money, map(sum, zip(*split, strict=True))) if len(split) == len(priced) else [None] * 4
        subtotal = dict(zip(Parts._fields, parts, strict=True), total=totals[currency])
    return {
        "currency": currency,
        "priced_attempts": len(priced),
        "billing_gaps": gaps,
        "priced_attempt_subtotal": subtotal,
        "total_cost_estimate": totals[currency] if currency and not gaps else None,
        "known_cost_lower_bound": _by_currency(bill.amounts for bill in bills) if gaps else totals,
    }


def _cache(summaries: Iterable[Summary]) -> Json:
    usable = prompts = hits = 0
    for each in summaries:
        prompt, cached = each.usage.get("prompt_tokens"), each.usage.get("cached_tokens")
        if each.usage.get("evidence") == "measured" and is_count(prompt) and is_count(cached) and cached <= prompt:
            usable, prompts, hits = usable + 1, prompts + prompt, hits + cached
    return {
        "cache_fraction_attempts": usable,
        "cache_fraction_prompt_tokens": prompts,
        "reported_cache_hit_fraction": diagnostics.fraction(hits, prompts),
    }


def _cohort(rows: Sequence[Json], found: Mapping[str, Attempt]) -> Json:
    tried = [found[task_id] for row in rows for task_id in row["task_ids"]]
    outcomes = Counter(row["judgment"] for row in rows)
    spellings = {repr(row["settings"]): row["settings"] for row in rows}  # far quicker than JSON, and nearly all repeat
    settings = {json.dumps(each, sort_keys=True): each for each in spellings.values()}
    currencies = {row["currency"] for row in rows}
    currency = currencies.pop() if len(currencies) == 1 else None
    known = _by_currency(attempt.bill.amounts for attempt in tried)
    total = known[currency] if currency and all(row["total_cost_estimate"] for row in rows) else None
    turns = [row["turns"] for row in rows]
    return {
        "variant": rows[0]["variant"],
        "trials": len(rows),
        "attempts": len(tried),
        "outcomes": dict(outcomes),
        "settings": [settings[text] for text in sorted(settings)],
        "settings_homogeneous": len(settings) == 1,
        "currency": currency,
        "billing_complete": total is not None,
        "total_cost_estimate": total,
        "known_cost_lower_bound": known,
        "cost_per_correct_task": _money(Decimal(total) / outcomes["success"])
        if total and outcomes["success"]
        else None,
        "median_turns": None if None in turns else median(turns),
        **diagnostics.of_cohort(tried),
    }


def _pair(baseline: Json | None, candidate: Json) -> Json:
    matched, delta = False, None
    if baseline:
        matched = baseline["case_id"] == candidate["case_id"] and baseline["settings"] == candidate["settings"]
        before, after = baseline["total_cost_estimate"], candidate["total_cost_estimate"]
        if matched and before and after and baseline["currency"] == candidate["currency"]:
            delta = _money(Decimal(after) - Decimal(before))
    return {
        "pair_id": candidate["pair_id"],
        "candidate": candidate["variant"],
        "settings_match": matched,
        "baseline_judgment": baseline and baseline["judgment"],
        "candidate_judgment": candidate["judgment"],
        "cost_delta": delta,
    }


def _by_currency(spent: Iterable[Mapping[str, Decimal]]) -> dict[str, str]:
    sums: dict[str, Decimal] = {}
    for amounts in spent:
        for currency, amount in amounts.items():
            sums[currency] = sums.get(currency, 0) + amount
    return {currency: _money(sums[currency]) for currency in sorted(sums)}


def _money(amount: Decimal | int) -> str:
    return f"{_MONEY.normalize(amount):f}"
