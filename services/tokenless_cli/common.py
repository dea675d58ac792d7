"""What the commands that compress have in common: their input, their flags and their runtime."""

import argparse
from collections.abc import Iterator
from contextlib import closing, contextmanager

from tokenless import settings
from tokenless.compress import tokens
from tokenless.encoding import is_utf16
from tokenless.errors import InvalidInputError
from tokenless.events.envelope import Origin
from tokenless.protocol.types import Attribution, Disposition
from tokenless.runtime import MAX_INPUT_BYTES, Outcome, Runtime, require_size
from tokenless_cli.console import Console


def whole_number(text: str) -> int:
    """An argument that is zero or more."""
    if not text.isdecimal():
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number")
    return int(text)


def add_file(parser: argparse.ArgumentParser) -> None:
    """Add `-f`."""
    parser.add_argument("-f", "--file", help="read this file instead of stdin")


def add_stash_db(parser: argparse.ArgumentParser) -> None:
    """Add `--stash-db`."""
    parser.add_argument("--stash-db", metavar="PATH", help="the stash to use, under the home or data directory")


def add_ids(parser: argparse.ArgumentParser) -> None:
    """Add the three flags that `attribution` reads."""
    parser.add_argument("--agent-id", metavar="ID", help="the agent to book this to (default: cli)")
    parser.add_argument("--session-id", metavar="ID", help="the session to book this to")
    parser.add_argument("--tool-use-id", metavar="ID", help="the tool call to book this to")


def attribution(args: argparse.Namespace, console: Console) -> Attribution:
    """Who the call is booked to: as its flags say, if it has any, or else as the agent's shell does."""
    agent, session, tool_use, task = (
        getattr(args, name, None) or console.env.get(f"TOKENLESS_{name.upper()}") or None
        for name in ("agent_id", "session_id", "tool_use_id", "task_id")
    )
    return Attribution(agent or "cli", session, tool_use, task_id=task)


def read_input(file: str | None, console: Console, *, may_be_empty: bool = False) -> bytes:
    """The bytes of `file`, or of stdin if there is none."""
    if file is None or file == "-":
        data = console.stdin.read(MAX_INPUT_BYTES + 1)
    else:
        try:
            with open(file, "rb") as stream:
                data = stream.read(MAX_INPUT_BYTES + 1)
        except OSError as error:
            raise InvalidInputError(f"Failed to open file {file!r}: {error.strerror}") from None
    require_size(len(data))
    if not data and not may_be_empty:
        raise InvalidInputError(f"The file {file!r} is empty" if file else "No input received on stdin")
    return data


@contextmanager
def open_runtime(args: argparse.Namespace, console: Console) -> Iterator[Runtime]:
    """The runtime for this caller's variables and flags."""
    chosen = settings.load(console.warn, console.env, stash_db=getattr(args, "stash_db", None))
    with (console.lend_runtime or _own_runtime)(chosen, console.warn, "cli", console.origin) as runtime:
        yield runtime


def _own_runtime(chosen: settings.Settings, warn: settings.Warn, name: str, origin: Origin | None) -> closing[Runtime]:
    return closing(Runtime(chosen, warn, name, origin=origin))


def emit(console: Console, original: bytes, outcome: Outcome, what: str, *, end: bytes = b"") -> None:
    """Print the view, or else the original and the reason. `end` is added unless the text has it."""
    before = tokens.estimate_bytes(len(original))
    if outcome.disposition == Disposition.DRY_RUN and outcome.view:
        after = tokens.estimate_bytes(len(outcome.view.draft.text.encode()))
        console.warn(f"dry-run mode (compression off): emitted original, predicted {before} -> {after} est. tokens")
    elif outcome.disposition == Disposition.NO_SAVINGS and what:
        console.warn(f"{what} did not reduce size ({before} est. tokens), outputting original")
    text = original if outcome.emitted is None else outcome.emitted.encode()
    console.stdout.write(text)
    if not text.endswith(end) and not is_utf16(text):  # one byte more would break it
        console.stdout.write(end)
