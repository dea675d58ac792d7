"""Makes and checks the attempts of a study."""

import os
import shutil
import subprocess
from collections.abc import Callable, Mapping
from contextlib import chdir, closing
from dataclasses import dataclass, field
from decimal import Decimal
from pathlib import Path
from tempfile import TemporaryDirectory

from tokenless import settings
from tokenless.efficiency import tasks
from tokenless.efficiency.meter import new_task_id
from tokenless.errors import InvalidInputError, TokenlessError
from tokenless.stats.local import LocalStats
from tokenless_cli.study import processes, spending
from tokenless_cli.study.definition import Study, Trial, gateway_flags
from tokenless_cli.study.results import Attempt, Ending, Results
from tokenless_gateway import agents, flags, routes, transport

_FEEDBACK_BYTES = 4000
_NOT_RUN = (126, 127)  # a shell's statuses for a command that it could not start
_OUTCOMES = {"out_of_time": "timeout", "out_of_money": "partial", "unpriced": "partial", "interrupted": "partial"}


@dataclass
class Runner:
    """One run of a study. `upstream`, if set, stands in for every provider."""

    study: Study
    results: Results
    stats: LocalStats
    env: Mapping[str, str]
    warn: settings.Warn
    upstream: str | None
    stop_now: Callable[[], bool]
    charged: Decimal = field(init=False)
    """What all attempts so far count as against the cap."""

    def __post_init__(self) -> None:
        made = (attempt for attempts in self.results.attempts.values() for attempt in attempts)
        self.charged = sum((spending.charge(self.task(each), self.study.top.limits) for each in made), Decimal(0))

    def task(self, attempt: Attempt) -> tasks.Task:
        """What the gateway recorded of an attempt."""
        with self.stats.reading() as sql:
            return tasks.read(sql, attempt.task_id)

    def advance(self, trial: Trial) -> Attempt | None:
        """Make and check a trial's next attempt. There is none if the cap leaves no room for a whole one."""
        attempt, limits = self.results.latest(trial), self.study.top.limits
        if attempt is None or attempt.passed is not None:
            if self.charged + limits.attempt_spend > limits.spend:
                return None
            attempt = self._attempt(trial, attempt)
        if attempt.counts:
            attempt.passed = self._check(trial, self.results.folder(trial, attempt))
            self.results.save(trial, attempt)
        return attempt

    def _attempt(self, trial: Trial, failed: Attempt | None) -> Attempt:
        start, prompt = self.study.fixture(trial.case), self.study.cases[trial.case].task
        if failed:
            earlier = self.results.folder(trial, failed)
            start = earlier / "work"
            prompt += f"\n\nAn earlier attempt failed its check. Repair it.\n\n{_tail(earlier / 'check.log')}"
        # Away from the results and the study file, so that neither they nor a repository around them are in view.
        with TemporaryDirectory(prefix="tokenless-", ignore_cleanup_errors=True) as scratch:
            work = Path(scratch).resolve() / "work"
            _copy(start, work)
            attempt, ending = self._run_agent(trial, prompt, work)
            folder, task = self.results.folder(trial, attempt), self.task(attempt)
            work.mkdir(exist_ok=True)  # the agent may have removed it
            _copy(work, folder / "work")
        self.charged += spending.charge(task, self.study.top.limits)
        problem = None if ending == "interrupted" else self._problem(task, ending)
        attempt.ending = "unpriced" if problem else ending
        self.results.save(trial, attempt)
        if problem:
            raise TokenlessError(f"the study stopped, as it cannot tell what it spends: {problem}. See {folder}")
        return attempt

    def _problem(self, task: tasks.Task, ending: Ending) -> str | None:
        if cause := spending.unpriced(task, self.study.top.limits):
            return cause
        if ending == "unpriced" or (task.summary and task.summary.recorder.records_dropped_before_summary):
            return "a call could not be measured"
        if not any(request.result == "response" for request in task.requests):
            return "no model call of the agent's was answered through the gateway"
        return None

    def _run_agent(self, trial: Trial, prompt: str, work: Path) -> tuple[Attempt, Ending]:
        variant, limits, task_id = self.study.variants[trial.variant], self.study.top.limits, new_task_id()
        env, args = self._environment(trial, work), gateway_flags(variant)
        argv = self.study.argv(variant.agent, case=trial.case, work=work, prompt=prompt)
        with transport.listen("127.0.0.1", 0) as listener, chdir(work):  # where the agent finds a project's settings
            if not shutil.which(argv[0], path=env.get("PATH")):  # which is to leave no attempt of unknown cost
                raise InvalidInputError(f"cannot run the agent {argv[0]!r}; start its path with {{here}}")
            given = routes.upstreams([self.upstream] if self.upstream else args.upstream)
            launch = agents.prepare(
                argv, env, f"{transport.url_of(listener)}{routes.TASK_PREFIX}{task_id}", work.parent, given
            )
            upstreams = launch.routed(given)
            args.shell_retrieval |= launch.shell_retrieval
            attempt, chosen = Attempt(0, task_id), settings.load(self.warn, env)
            with closing(spending.Gate(chosen, flags.plan(args), limits, lambda: self.task(attempt))) as gate:
                folder = self.results.folder(trial, attempt := self.results.begin(trial, task_id))
                (folder / "prompt.txt").write_text(prompt, "utf-8")
                with (
                    open(os.devnull if "{prompt}" in variant.agent else folder / "prompt.txt", "rb") as stdin,
                    open(folder / "answer.txt", "wb") as stdout,
                    open(folder / "agent.log", "wb") as stderr,
                    transport.in_background(listener, upstreams, gate),
                    processes.started(launch.argv, env=launch.env, stdin=stdin, stdout=stdout, stderr=stderr) as agent,
                ):
                    status = processes.wait(agent, limits.attempt_seconds, lambda: gate.shut or self.stop_now())
                cut: Ending = "interrupted" if self.stop_now() else "out_of_time"
                ending: Ending = gate.shut or (cut if status is None else "exited")
                assert gate.meter
                outcome = _OUTCOMES.get(ending, "fail" if status else "pass")
                gate.meter.finish(task_id, outcome, cancelled=ending == "interrupted")
        return attempt, ending

    def _environment(self, trial: Trial, work: Path) -> dict[str, str]:
        """The gateway's settings are the agent's too, so that hooks and retrieval agree with it."""
        variant, prices = self.study.variants[trial.variant], self.study.prices
        return {
            **self.env,
            **({"TOKENLESS_PRICES": str(prices)} if prices else {}),
            "TOKENLESS_COMPRESSION_ENABLED": str(variant.compress),
            **{name: str(value) for name, value in variant.env.items()},
            "TOKENLESS_DATA_DIR": str(self.results.data_dir),
            "TOKENLESS_STATS_DB": str(self.results.data_dir / "stats.db"),
            "TOKENLESS_STASH_DB": str(self.results.data_dir / "stash.db"),
            "PWD": str(work),
        }

    def _check(self, trial: Trial, folder: Path) -> bool | None:
        """Whether the attempt in `folder` passes, or None if the check was interrupted."""
        study, seconds = self.study, self.study.top.limits.check_seconds
        if study.revision(trial.case) != self.results.revisions[trial.case]:
            raise TokenlessError(f"the fixture or checker of `case.{trial.case}` changed during {folder}; restore it")
        with (
            TemporaryDirectory(prefix="tokenless-", ignore_cleanup_errors=True) as scratch,
            open(folder / "check.log", "wb", buffering=0) as log,
        ):
            _copy(folder / "work", work := Path(scratch, "work"))  # so that a repair finds nothing of the checker's
            argv = study.argv(study.cases[trial.case].check, case=trial.case, work=work, answer=folder / "answer.txt")
            streams = {"stdin": subprocess.DEVNULL, "stdout": log, "stderr": log}
            with processes.started(argv, cwd=study.here, env=self.env, **streams) as checker:
                status = processes.wait(checker, seconds, self.stop_now)
            if status is None and self.stop_now():
                return None
            if status is None:
                log.write(f"\nThe check did not end within {seconds:g} s.\n".encode())
        if status in _NOT_RUN:
            raise TokenlessError(f"`case.{trial.case}.check` could not start a command. See {folder / 'check.log'}")
        return status == 0


def _copy(source: Path, target: Path) -> None:
    """Links stay links. Sockets and pipes, such as a language server leaves, cannot be copied."""
    shutil.copytree(
        source, target, symlinks=True, copy_function=lambda old, new: os.path.isfile(old) and shutil.copy2(old, new)
    )


def _tail(file: Path) -> str:
    with file.open("rb") as stream:
        stream.seek(max(0, file.stat().st_size - _FEEDBACK_BYTES))
        return stream.read().decode(errors="replace").replace("\0", "")
