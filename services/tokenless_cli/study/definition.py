"""The study file."""

import argparse
import difflib
import os
import re
import shlex
import shutil
import sys
import tomllib
from collections.abc import Iterator
from decimal import Decimal
from pathlib import Path
from typing import Annotated, Any, NamedTuple, NoReturn, TypeVar

import msgspec
from blake3 import blake3
from msgspec import Meta

from tokenless.efficiency import verdicts
from tokenless.efficiency.trials import BASELINE
from tokenless.errors import InvalidInputError
from tokenless_gateway import flags, routes

_PLACEHOLDER = re.compile(r"(?<!\$)\{(\w+)\}")
_ANYWHERE = ("here", "python")
_OF_A_CASE = (*_ANYWHERE, "case", "work")
_WORDING = {
    "Object contains unknown field": "unknown key",
    "Object missing required field": "missing key",
    "Expected `str` matching regex.*": "is empty, or has a character that cannot be passed on",
}

Text = Annotated[str, Meta(pattern=r"^[^\x00]+$")]
Command = Text | list[Annotated[str, Meta(pattern=r"^[^\x00]*$")]]
Seconds = Annotated[float, Meta(gt=0, le=7 * 86400)]

_T = TypeVar("_T")


class _Table(msgspec.Struct, forbid_unknown_fields=True):
    pass


class Limits(_Table):
    """What every variant is held to."""

    spend: Decimal
    attempt_spend: Decimal
    currency: Text = "USD"
    attempts: Annotated[int, Meta(ge=1, le=100)] = 2
    attempt_seconds: Seconds = 600
    check_seconds: Seconds = 120


class Variant(_Table):
    """One way to run the agent. `load` fills in what the file leaves out."""

    agent: Command = []
    compress: bool | None = None
    gateway: Command = []
    env: dict[Annotated[str, Meta(pattern=r"^[^=\x00]+$")], Annotated[str, Meta(pattern=r"^[^\x00]*$")] | int] = {}


class Case(_Table):
    """One task. `load` fills in what the file leaves out."""

    task: Text
    fixture: str = ""
    check: Command = []
    held_out: bool = False


class Definition(_Table):
    """The top of the file."""

    limits: Limits
    variant: dict[str, Any]
    case: dict[str, Any]
    agent: Command = []
    fixture: str = ""
    check: Command = []
    repeats: Annotated[int, Meta(ge=1, le=1000)] = 1
    margin: Annotated[float, Meta(gt=0, lt=1)] = verdicts.DEFAULT.margin
    thinking: Text = "default"
    cache_condition: Text = "uncontrolled"
    prices: str = ""
    scripted_provider: Command = []


class Trial(NamedTuple):
    """One variant's go at one case."""

    case: str
    repeat: int
    variant: str

    @property
    def pair_id(self) -> str:
        """What it shares with the other variants' trials."""
        return f"{self.case}.{self.repeat}"

    @property
    def id(self) -> str:
        """Also the name of its folder."""
        return f"{self.pair_id}.{self.variant}"


class Study(NamedTuple):
    """A checked study file. `here` is its folder, from which its paths start."""

    here: Path
    top: Definition
    variants: dict[str, Variant]
    cases: dict[str, Case]

    @property
    def prices(self) -> Path | None:
        """The study's own price catalog."""
        return self.here / os.path.expanduser(self.top.prices) if self.top.prices else None

    def trials(self) -> Iterator[Trial]:
        """In running order. Who goes first changes from case to case, and for each case from repeat to repeat."""
        names = sorted(self.variants, key=lambda name: name != BASELINE)
        for repeat in range(self.top.repeats):
            for index, case in enumerate(self.cases):
                first = (repeat + index) % len(names)
                yield from (Trial(case, repeat + 1, name) for name in names[first:] + names[:first])

    def argv(self, command: Command, **values: object) -> list[str]:
        """The words of a command, with its placeholders filled in. No value is searched for more of them."""
        values |= {"here": self.here, "python": sys.executable}
        return [_PLACEHOLDER.sub(lambda found: str(values.get(found[1], found[0])), word) for word in words(command)]

    def fixture(self, case: str) -> Path:
        """The folder that each trial of a case gets a copy of."""
        return (self.here / os.path.expanduser(self.cases[case].fixture)).resolve()

    def checker_files(self, case: str) -> list[Path]:
        """The files that the case's check names, apart from our own interpreter."""
        named = (self.here / word for word in self.argv(self.cases[case].check, case=case) if word != sys.executable)
        return [path.resolve() for path in named if os.path.isfile(path)]

    def revision(self, case: str) -> str:
        """A digest of the case, its fixture and its checker."""
        fixture, digest = self.fixture(case), blake3(msgspec.json.encode(self.cases[case]))
        files = [(path.relative_to(fixture), path) for path in sorted(fixture.rglob("*")) if path.is_file()]
        for name, path in (*files, *((Path(path.name), path) for path in self.checker_files(case))):
            if not {".git", "__pycache__"} & {*name.parts}:  # which merely looking at a project changes
                digest.update(os.fsencode(name) + blake3().update_mmap(path).digest())
        return digest.hexdigest(8)


def load(file: Path, held_out: bool | None) -> Study:
    """The study in `file`, with the cases of one split or, for None, of both."""
    try:
        top = _convert(tomllib.loads(file.read_text("utf-8-sig")), Definition, "")
        study = Study(file.resolve().parent, top, _tables(top.variant, Variant), _tables(top.case, Case))
        _check_top(study)
        for name in study.variants:
            _complete_variant(study, name)
        for name in study.cases:
            _complete_case(study, name)
    except OSError as error:
        raise InvalidInputError(f"cannot read {error.filename}: {error.strerror}") from None
    except (ValueError, RecursionError) as error:
        raise InvalidInputError(f"{file}: {error}") from None
    if cases := {name: case for name, case in study.cases.items() if held_out in (None, case.held_out)}:
        return study._replace(cases=cases)
    raise InvalidInputError(f"{file}: `case`: none is in this split")


def words(command: Command) -> list[str]:
    """A command's words. One given as a string is split as a shell would, but no shell runs it."""
    return shlex.split(command) if isinstance(command, str) else command


def gateway_flags(variant: Variant) -> argparse.Namespace:
    """The variant's flags for the gateway, which always measures."""

    class Parser(argparse.ArgumentParser):
        def error(self, message: str) -> NoReturn:
            raise ValueError(message)

    flags.add(parser := Parser(add_help=False, allow_abbrev=False))
    return parser.parse_args([*words(variant.gateway), "--measure-efficiency"])


def _convert(table: object, kind: type[_T], key: str) -> _T:
    try:
        return msgspec.convert(table, kind)
    except msgspec.ValidationError as error:
        problem, _, path = str(error).partition(" - at ")
        key = f"{key}{path.rpartition('$')[2].removesuffix('`')}".lstrip(".")
        for theirs, ours in _WORDING.items():
            problem = re.sub(theirs, ours, problem)
        raise ValueError(f"`{key}`: {problem}" if key else problem) from None


def _tables(tables: dict[str, Any], kind: type[_T]) -> dict[str, _T]:
    section = kind.__name__.lower()
    for name in tables:
        # Each names a folder, and some file systems ignore letter case.
        if not re.fullmatch(r"[a-z0-9][a-z0-9_-]{0,63}", name):
            raise ValueError(f"`{section}`: the name {name!r} must be up to 64 lower-case letters, digits, - and _")
    return {name: _convert(table, kind, f"{section}.{name}") for name, table in tables.items()}


def _check_top(study: Study) -> None:
    limits = study.top.limits
    limits.currency = limits.currency.strip().upper()
    for name in ("spend", "attempt_spend"):
        if not ((amount := getattr(limits, name)).is_finite() and 0 < amount < 10**12):
            raise ValueError(f"`limits.{name}`: must be an amount above zero")
    if limits.attempt_spend > limits.spend:
        raise ValueError("`limits.attempt_spend`: is more than `limits.spend`")
    if BASELINE not in study.variants or len(study.variants) < 2:
        raise ValueError(f"`variant`: there must be a [variant.{BASELINE}] and at least one other")
    if study.top.scripted_provider:
        _command(study, study.top.scripted_provider, "scripted_provider", _ANYWHERE)


def _complete_variant(study: Study, name: str) -> None:
    variant = study.variants[name]
    key = f"variant.{name}.agent" if variant.agent else "agent"
    variant.agent = _command(study, variant.agent or study.top.agent, key, (*_OF_A_CASE, "prompt"))
    if any("{prompt}" in word and word != "{prompt}" for word in variant.agent):  # or `sh -c` would run a task's text
        raise ValueError(f"`{key}`: {{prompt}} must be an argument of its own")
    if variant.compress is None:
        variant.compress = name != BASELINE
    try:
        flags.plan(args := gateway_flags(variant))
        routes.upstreams(args.upstream)
    except ValueError as error:
        raise ValueError(f"`variant.{name}.gateway`: {error}") from None


def _complete_case(study: Study, name: str) -> None:
    case = study.cases[name]
    check_key, fixture_key = (f"case.{name}.{key}" if getattr(case, key) else key for key in ("check", "fixture"))
    case.check = _command(study, case.check or study.top.check, check_key, (*_OF_A_CASE, "answer"))
    case.fixture = case.fixture or study.top.fixture
    if not case.fixture:
        raise ValueError(f"`case.{name}`: missing key `fixture`")
    if not (fixture := study.fixture(name)).is_dir():
        raise ValueError(f"`{fixture_key}`: {fixture} is not a folder")
    program = study.argv(case.check, case=name)[0]
    if not shutil.which(study.here / program if "/" in program else program):
        raise ValueError(f"`{check_key}`: cannot run {program!r}")
    for path in study.checker_files(name):
        if path.is_relative_to(fixture):
            raise ValueError(f"`{check_key}`: {path} is inside the fixture, where the agent would see it")


def _command(study: Study, command: Command, key: str, known: tuple[str, ...]) -> list[str]:
    try:
        found = words(command)
    except ValueError as error:
        raise ValueError(f"`{key}`: {error}") from None
    if not (found and found[0]):
        raise ValueError(f"`{key}`: a command is required")
    for name in _PLACEHOLDER.findall(" ".join(found)):
        meant = difflib.get_close_matches(name.lower(), (*_OF_A_CASE, "prompt", "answer", "task"), cutoff=0.75)
        if meant and name not in known:  # other braces are the command's own, as in awk's {print}
            raise ValueError(f"`{key}`: {{{name}}} is not one of {', '.join(f'{{{each}}}' for each in known)}")
    for word, path in zip(found, study.argv(found), strict=True):
        if re.fullmatch(r"\{here\}/[^\s{]+", word) and not os.path.exists(path):  # or every trial would fail, at a cost
            raise ValueError(f"`{key}`: {path} does not exist")
    return found
