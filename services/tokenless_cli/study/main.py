"""Runs a study until it is finished, out of money or asked to stop, and reports on it."""

import signal
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path

from tokenless import settings
from tokenless.efficiency import report, report_text, trials
from tokenless.efficiency.prices import Prices
from tokenless.efficiency.records import Json
from tokenless.stats.local import LocalStats
from tokenless_cli.console import Console
from tokenless_cli.progress import progress
from tokenless_cli.study import judgments, processes, results
from tokenless_cli.study.definition import Study
from tokenless_cli.study.runner import Runner

SCRIPTED = "The provider was scripted: these results prove nothing about real savings or quality."

_INTERRUPTED = 128 + signal.SIGINT
_ENDINGS = {"out_of_time": " (out of time)", "out_of_money": " (reached attempt_spend)"}


class Stop:
    """Whether the user has asked to stop. To cut an attempt short can lose its cost, so one Ctrl-C lets it end."""

    soon = now = False

    @contextmanager
    def listening(self, console: Console) -> Iterator[None]:
        """Take the signals during the block, but for any that is ignored, as under nohup."""

        def handle(number: int, _: object) -> None:
            self.soon, self.now = True, self.soon or number != signal.SIGINT
            if not self.now:
                with suppress(RuntimeError):  # the signal came in the middle of another write
                    console.warn("stopping after this attempt; Ctrl-C again stops it now, which can lose its cost")

        with ExitStack() as stack:
            for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
                if signal.getsignal(number) != signal.SIG_IGN:
                    stack.callback(signal.signal, number, signal.signal(number, handle))
            yield


def run(study: Study, output: Path, console: Console) -> int:
    """Carry on with the study in `output`, and return the exit status."""
    Prices(study.prices)  # a mistake in the file is to be found before anything is spent
    stop, limits = Stop(), study.top.limits
    with ExitStack() as stack:
        kept = stack.enter_context(results.opened(output, study))
        chosen = settings.load(console.warn, console.env, data_dir=kept.data_dir)
        stats = stack.enter_context(closing(LocalStats(chosen, console.warn)))
        script = study.argv(study.top.scripted_provider)
        upstream = stack.enter_context(processes.provider(script, study.here)) if script else None
        runner = Runner(study, kept, stats, console.env, console.warn, upstream, lambda: stop.now)
        try:
            with stop.listening(console):
                left = _work(runner, stop, console)
        finally:
            with stats.reading() as sql:
                results.write(judged := kept.root / "judgments.json", judgments.of(study, kept, sql))
        if left and stop.soon:
            console.warn(f"stopped with {left} trials to go; the same command resumes the study")
            return _INTERRUPTED
        notes = [SCRIPTED] if script else []
        if left:
            notes.append(
                f"Incomplete, with {left} of {len(kept.attempts)} trials to go: {runner.charged:.4f} {limits.currency}"
                f" counts as spent, and another attempt could pass `limits.spend`. Raise it to resume."
            )
        with stats.reading() as sql:
            found: Json = report.of_ledger(sql, trials.load(judged), report.Plan(study.top.margin))
        results.write(kept.root / "report.json", found | {"limitations": notes + found["limitations"]})
    console.write(report_text.render(found) + "".join(f"{note}\n" for note in notes))
    console.tell(f"The attempts, judgments.json and report.json are in {output}")
    return 1 if left else 0


def _work(runner: Runner, stop: Stop, console: Console) -> int:
    """Run the trials that have no judgment, and return how many are left."""
    kept, limits = runner.results, runner.study.top.limits
    waiting = [trial for trial in kept.attempts if kept.judgment(trial) == "unjudged"]
    with progress(console, len(kept.attempts)) as bar:
        bar.advance(len(kept.attempts) - len(waiting))
        while waiting and not stop.soon and (attempt := runner.advance(trial := waiting[0])):
            result = {True: "passed", False: "failed", None: "interrupted"}[attempt.passed]
            bar.say(
                f"{trial.id} attempt {attempt.number} {result}{_ENDINGS.get(attempt.ending, '')},"
                f" cost {runner.task(attempt).cost}; {runner.charged:.4f} of {limits.spend} {limits.currency} used"
            )
            if kept.judgment(trial) != "unjudged":
                del waiting[0]
                bar.advance(1)
    return len(waiting)
