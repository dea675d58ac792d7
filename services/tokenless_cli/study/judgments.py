"""A study's results as a judgments file."""

from collections import defaultdict
from collections.abc import Iterator

import msgspec
from blake3 import blake3

from tokenless.efficiency import tasks
from tokenless.efficiency.attempts import measured_model
from tokenless.efficiency.records import Json
from tokenless.events.sql import Sql
from tokenless_cli.study.definition import Study
from tokenless_cli.study.results import Results


def of(study: Study, results: Results, sql: Sql) -> Json:
    """Every attempt that was begun, under its trial."""
    return {"schema_version": 1, "trials": list(_trials(study, results, sql))}


def _trials(study: Study, results: Results, sql: Sql) -> Iterator[Json]:
    models = {
        attempt.task_id: measured_model(tasks.read(sql, attempt.task_id))
        for attempts in results.attempts.values()
        for attempt in attempts
    }
    usual = next(filter(None, models.values()), "unknown")
    settings = {
        "thinking": study.top.thinking,
        "cache_condition": "scripted" if study.top.scripted_provider else study.top.cache_condition,
        "fixture_revision": blake3(msgspec.json.encode(results.revisions, order="sorted")).hexdigest(8),
    }
    for trial, attempts in results.attempts.items():
        if not attempts:
            continue
        last = results.latest(trial) or attempts[-1]
        main = models[last.task_id] or usual
        by_model = defaultdict(list)
        for attempt in attempts:
            by_model[models[attempt.task_id] or main].append(attempt.task_id)
        # A trial has one model. Attempts that used another stay in the totals, as a trial that nothing judges.
        for model, task_ids in by_model.items():
            apart = "" if model == main else f".{model}"
            yield {
                "trial_id": trial.id + apart,
                "pair_id": trial.pair_id + apart,
                "case_id": trial.case,
                "variant": trial.variant,
                "task_ids": task_ids,
                "judgment": "unjudged" if apart else results.judgment(trial),
                "evidence": str(results.folder(trial, last).relative_to(results.root)),
                "settings": {"model": model, **settings},
            }
