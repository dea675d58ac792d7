"""Judged trials: in a judgments file, and as events in the ledger."""

import re
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta, Struct

from tokenless.compress.markers import stash_key
from tokenless.efficiency.records import Json, Name, broken_rule
from tokenless.errors import InvalidInputError
from tokenless.events.envelope import new_event, safe_id
from tokenless.events.sql import Sql
from tokenless.v1.events_pb2 import Event

BASELINE = "baseline"
SETTINGS = ("model", "thinking", "cache_condition", "fixture_revision")
MAX_BYTES = 2**26

Judgment = Literal["success", "partial", "failure", "unjudged"]

_MAX_TRIAL_BYTES = 2**16
_RULES = {
    "": "the file and each of its trials must be a JSON object",
    "schema_version": "must be the integer 1",
    "trials": "must be an array of one or more trials",
    "task_ids": "must be an array of one or more task ids",
    "judgment": "must be success, partial, failure or unjudged",
    "settings": "must be an object",
    ".*": "must be a string that is not empty",
}


class Trial(Struct, gc=False):
    """One judged task, with every attempt at it."""

    trial_id: Name
    pair_id: Name
    case_id: Name
    variant: Name
    task_ids: Annotated[list[Name], Meta(min_length=1)]
    judgment: Judgment
    settings: Json
    evidence: str | None = None
    place: str = msgspec.field(default="", name="$place")
    """The file and line that it came from, if any."""

    def fault(self, rule: str) -> InvalidInputError:
        """The error for a rule that it breaks."""
        return InvalidInputError(f"{self.place}{': ' * bool(self.place)}trial {self.trial_id!r}: {rule}")


class _File(Struct):
    schema_version: Literal[1]
    trials: Annotated[list[msgspec.Raw], Meta(min_length=1)]


_FILE, _TRIAL = msgspec.json.Decoder(_File), msgspec.json.Decoder(Trial)


def load(path: Path) -> list[Trial]:
    """The trials of a judgments file. An error names the file, line and rule."""
    try:
        with path.open("rb") as file:
            return parse(file.read(MAX_BYTES + 1), str(path))
    except OSError as error:
        raise InvalidInputError(f"{path}: cannot be read: {error.strerror}") from None


def parse(data: bytes, name: str) -> list[Trial]:
    """`load`, for the content of the file `name`."""
    if len(data) > MAX_BYTES:
        raise InvalidInputError(f"{name}: judgments must be at most {MAX_BYTES >> 20} MiB")
    data, found, offset, line = data.removeprefix(b"\xef\xbb\xbf"), [], 0, 1
    try:
        data.decode()
        for raw in _FILE.decode(data).trials:
            start = data.index(raw, offset)
            line, offset = line + data.count(b"\n", offset, start), start + 1
            found.append(_TRIAL.decode(raw))
            found[-1].place = f"{name}:{line}"
        return check(found)
    except UnicodeDecodeError as error:
        offset, rule = error.start, "the file must be UTF-8"
    except msgspec.ValidationError as error:
        rule = broken_rule(error, _RULES)
    except msgspec.DecodeError as error:
        byte = re.search(r"\(byte (\d+)\)", str(error))
        offset, rule = int(byte[1]) if byte else len(data), f"the file must be valid JSON ({error})"
    except RecursionError:
        rule = "the JSON is nested too deeply"
    line = data.count(b"\n", 0, offset) + 1
    raise InvalidInputError(f"{name}:{line}: {rule}")


def convert(fields: Json) -> Trial:
    """A trial from the keys that a judgments file would give it."""
    try:
        return _TRIAL.decode(msgspec.json.encode(fields))
    except UnicodeError:
        raise InvalidInputError("a trial's names and settings must be UTF-8") from None
    except msgspec.ValidationError as error:
        raise InvalidInputError(broken_rule(error, _RULES)) from None


def check(trials: list[Trial]) -> list[Trial]:
    """`trials`, if they can be one study."""
    names: set[str] = set()
    slots: dict[tuple[str, str], Trial] = {}
    owners: dict[str, Trial] = {}
    for trial in trials:
        if trial.trial_id in names:
            raise trial.fault("`trial_id` must be unique")
        names.add(trial.trial_id)
        if (other := slots.setdefault((trial.pair_id, trial.variant), trial)) is not trial:
            raise trial.fault(f"a pair has one trial of each variant, and {other.trial_id!r} is already this one")
        if trial.judgment != "unjudged" and not (trial.evidence or "").strip():
            raise trial.fault("`evidence` must point to the check, unless the judgment is unjudged")
        for name in SETTINGS:
            if not (isinstance(value := trial.settings.get(name), str) and value):
                raise trial.fault(f"`settings.{name}` must be a string that is not empty")
        for task_id in trial.task_ids:
            if task_id in owners:
                raise trial.fault(f"an attempt is listed once, and {owners[task_id].trial_id!r} has {task_id!r}")
            owners[task_id] = trial
    return trials


def shareable(trials: Iterable[Trial]) -> bytes:
    """A judgments file in which the evidence, which may be private, is only a hash."""
    hidden = [msgspec.structs.replace(trial, evidence=_evidence_key(trial), place="") for trial in trials]
    return msgspec.json.encode({"schema_version": 1, "trials": hidden})


def event(trial: Trial, study: str = "") -> Event:
    """The event that records `trial`. The study's name is its session."""
    judged = new_event("judge", study, None)
    fields = {name: getattr(trial, name) for name in ("trial_id", "pair_id", "case_id", "variant", "task_ids")}
    settings = {name: msgspec.json.encode(value).decode() for name, value in trial.settings.items()}
    fields |= {"judgment": trial.judgment, "evidence_key": _evidence_key(trial), "settings": settings}
    judged.MergeFrom(Event(trial_judged=fields))
    if judged.ByteSize() > _MAX_TRIAL_BYTES:
        raise trial.fault(f"the ledger takes at most {_MAX_TRIAL_BYTES >> 10} KiB of ids and settings for a trial")
    return judged


def recorded(sql: Sql, study: str = "") -> list[Trial]:
    """The trials of a study in the ledger, in the order first judged, each with its latest judgment."""
    query = (
        "SELECT body FROM events WHERE seq IN"
        " (SELECT seq FROM task_events WHERE fact = 'trial_judged' AND coalesce(session_id, '') = ?)"
    )
    events = [Event.FromString(body) for (body,) in sql.run(query, (safe_id(study),))]
    events.sort(key=lambda each: (each.time_unix_nano, each.id))
    latest = {each.trial_judged.trial_id: each.trial_judged for each in events}
    return [_from_fact(fact) for fact in latest.values()]


def _from_fact(fact: Any) -> Trial:
    settings = {name: msgspec.json.decode(value) for name, value in sorted(fact.settings.items())}
    names = fact.trial_id, fact.pair_id, fact.case_id, fact.variant
    return Trial(*names, list(fact.task_ids), fact.judgment, settings, fact.evidence_key)


def _evidence_key(trial: Trial) -> str:
    return stash_key(trial.evidence.encode(errors="replace")) if trial.evidence else ""
