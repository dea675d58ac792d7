"""`tokenless efficiency judge`: record how a trial turned out."""

from argparse import ArgumentParser, ArgumentTypeError, Namespace
from contextlib import closing
from typing import get_args

import msgspec

from tokenless import settings
from tokenless.efficiency import attempts, importing, tasks, trials
from tokenless.efficiency.records import Json
from tokenless.errors import InvalidInputError
from tokenless.events.sql import Sql
from tokenless.stats.local import LocalStats
from tokenless_cli.console import Console

_FLAGS = {"pair_id": "--pair", "case_id": "--case", "variant": "--variant", "task_ids": "--task"}


def configure(parser: ArgumentParser) -> None:
    """Add the flags."""
    flag = parser.add_argument
    flag("trial_id", metavar="TRIAL", help="its name; judging it again keeps the flags that are not given")
    flag("judgment", type=str.lower, choices=get_args(trials.Judgment))
    flag("--evidence", metavar="TEXT", help="where the check is; only its hash is kept")
    flag("--task", dest="task_ids", action="extend", nargs="+", metavar="ID", help="every attempt, failed ones too")
    flag("--pair", dest="pair_id", metavar="ID", help="shared with the trial that it is compared to")
    flag("--case", dest="case_id", metavar="ID", help="shared by all repeats of the same task")
    flag("--variant", metavar="NAME", help="baseline, or a candidate's name")
    about = "thinking, cache_condition, fixture_revision, model (default: as measured), or one of your own"
    flag("--setting", action="append", default=[], type=_setting, metavar="NAME=VALUE", help=about)
    flag("--study", default="", metavar="NAME", help="the study that it belongs to")


def run(args: Namespace, console: Console) -> None:
    """Record the judgment."""
    with closing(LocalStats(settings.load(console.warn, console.env), console.warn)) as stats:
        with stats.reading() as sql:
            trial = _trial(sql, args)
            events = importing.judgments(sql, [trial], args.study)
            unmeasured = [task_id for task_id in trial.task_ids if not tasks.read(sql, task_id).parts]
        stats.append(events)
    for task_id in unmeasured:
        console.warn(f"the task {task_id!r} has no records on this host, so its cost may be unknown")
    console.tell(f"Recorded {trial.trial_id!r} as {trial.judgment}")


def _trial(sql: Sql, args: Namespace) -> trials.Trial:
    earlier = (each for each in trials.recorded(sql, args.study) if each.trial_id == args.trial_id)
    fields: Json = next(map(msgspec.structs.asdict, earlier), {"settings": {}})
    fields |= {name: value for name in _FLAGS if (value := getattr(args, name)) is not None}
    if missing := [flag for name, flag in _FLAGS.items() if name not in fields]:
        raise InvalidInputError(f"a new trial needs {', '.join(missing)}")
    models = (attempts.measured_model(tasks.read(sql, task_id)) for task_id in fields["task_ids"])
    chosen = {"model": next(filter(None, models), "")} | fields["settings"] | dict(args.setting)
    if missing := [f"--setting {name}=VALUE" for name in trials.SETTINGS if not chosen.get(name)]:
        raise InvalidInputError(f"the trial needs {', '.join(missing)}")
    fields |= {"trial_id": args.trial_id, "judgment": args.judgment, "evidence": args.evidence, "settings": chosen}
    return trials.convert(fields)


def _setting(text: str) -> tuple[str, str]:
    name, equals, value = text.partition("=")
    if not (name.strip() and equals):
        raise ArgumentTypeError(f"{text!r} is not NAME=VALUE")
    return name.strip(), value.strip()
