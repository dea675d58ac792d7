"""A study's results folder, which is all that resuming needs."""

import fcntl
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Literal, TypeVar

import msgspec
from blake3 import blake3

from tokenless import dotfile
from tokenless.errors import InvalidInputError, StoreError
from tokenless_cli.study.definition import Study, Trial

Ending = Literal["exited", "out_of_time", "out_of_money", "unpriced", "interrupted"]

_T = TypeVar("_T")


class Attempt(msgspec.Struct):
    """One run of the agent. It is saved before the agent starts, so one that was killed reads as interrupted."""

    number: int
    task_id: str
    ending: Ending = "interrupted"
    passed: bool | None = None

    @property
    def counts(self) -> bool:
        """Whether the agent had its chance. Any other attempt is paid for, and made again."""
        return self.ending not in ("interrupted", "unpriced")


class Results:
    """The attempts so far."""

    def __init__(self, root: Path, study: Study) -> None:
        self.root = root
        self.data_dir = root / "data"
        self.revisions = {case: study.revision(case) for case in study.cases}
        self.attempts = {trial: self._attempts(trial) for trial in study.trials()}
        self._allowed = study.top.limits.attempts
        self._hold_equal(study)

    def folder(self, trial: Trial, attempt: Attempt) -> Path:
        """Where an attempt's files are."""
        return self.root / "trials" / trial.id / str(attempt.number)

    def begin(self, trial: Trial, task_id: str) -> Attempt:
        """Add an attempt to a trial."""
        attempts = self.attempts[trial]
        attempts.append(Attempt(attempts[-1].number + 1 if attempts else 1, task_id))
        self.save(trial, attempts[-1])
        return attempts[-1]

    def save(self, trial: Trial, attempt: Attempt) -> None:
        """Record how far an attempt has come."""
        write(self.folder(trial, attempt) / "attempt.json", attempt)

    def latest(self, trial: Trial) -> Attempt | None:
        """The last attempt that counts."""
        return next((attempt for attempt in reversed(self.attempts[trial]) if attempt.counts), None)

    def judgment(self, trial: Trial) -> str:
        """It is unjudged until a check passes or no attempt is left."""
        checks = [attempt.passed for attempt in self.attempts[trial]]
        return "success" if True in checks else "failure" if checks.count(False) >= self._allowed else "unjudged"

    def _attempts(self, trial: Trial) -> list[Attempt]:
        files = (self.root / "trials" / trial.id).glob("*/attempt.json")
        return sorted((_read(file, Attempt) for file in files), key=lambda attempt: attempt.number)

    def _hold_equal(self, study: Study) -> None:
        """Trials made under other conditions cannot be compared with these, and none may drop out of the study."""
        top, file = study.top, self.root / "conditions.json"
        now = msgspec.json.decode(
            msgspec.json.encode(
                {name: getattr(top, name) for name in ("margin", "thinking", "cache_condition", "scripted_provider")}
                | {f"limits.{name}": value for name, value in msgspec.structs.asdict(top.limits).items()}
                | {f"variant.{name}": _digest(variant) for name, variant in study.variants.items()}
                | {f"case.{name}": revision for name, revision in self.revisions.items()}
            )
        )
        del now["limits.spend"]
        if (self.root / "trials").exists():
            then = _read(file, dict)
            changed = [key for key in then | now if then.get(key) != now.get(key)]
            if {each.name for each in (self.root / "trials").glob("[!.]*")} - {trial.id for trial in self.attempts}:
                changed = changed or ["repeats"]
            if changed:
                raise InvalidInputError(
                    f"`{changed[0]}` is not as it was for the trials in {self.root}; restore it, or use a new --output"
                )
        write(file, now)


@contextmanager
def opened(root: Path, study: Study) -> Iterator[Results]:
    """The results in `root`, which no other run may have open."""
    root = root.resolve()
    if any(root.is_relative_to(study.fixture(case)) for case in study.cases):
        raise InvalidInputError(f"{root} is inside a fixture; choose another --output")
    if root.exists() and not (root / "lock").exists() and any(root.iterdir()):
        raise InvalidInputError(f"{root} holds something other than a study's results; choose another --output")
    root.mkdir(mode=0o700, parents=True, exist_ok=True)
    with (root / "lock").open("a") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise StoreError(f"another run is using {root}") from None
        (root / ".gitignore").write_text("*\n")
        yield Results(root, study)


def write(file: Path, value: object) -> None:
    """Replace a JSON file, whole or not at all."""
    dotfile.write(file, msgspec.json.format(msgspec.json.encode(value)).decode() + "\n")


def _read(file: Path, kind: type[_T]) -> _T:
    try:
        return msgspec.json.decode(file.read_bytes(), type=kind)
    except msgspec.DecodeError as error:
        raise StoreError(f"cannot read {file}: {error}") from None


def _digest(variant: object) -> str:
    """A variant's variables may hold a key."""
    return blake3(msgspec.json.encode(variant, order="sorted")).hexdigest(8)
