"""The programs that a study starts, none of which may outlast its turn."""

import os
import select
import signal
import subprocess
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from tokenless.errors import InvalidInputError, TokenlessError

_POLL_SECONDS = 0.05
_GRACE_SECONDS = 3
_PROVIDER_SECONDS = 30


@contextmanager
def started(argv: Sequence[str], **options: Any) -> Iterator["subprocess.Popen[bytes]"]:
    """A program in a session of its own, which Ctrl-C does not reach. It and its children end with the block."""
    try:
        process = subprocess.Popen(argv, start_new_session=True, **options)
    except OSError as error:
        raise InvalidInputError(f"cannot run {argv[0]!r}: {error.strerror}") from None
    with process:
        try:
            yield process
        finally:
            for number in (signal.SIGTERM, signal.SIGKILL):
                with suppress(ProcessLookupError, PermissionError, subprocess.TimeoutExpired):
                    os.killpg(process.pid, number)
                    process.wait(_GRACE_SECONDS)


def wait(process: "subprocess.Popen[bytes]", seconds: float, enough: Callable[[], object]) -> int | None:
    """The exit status, or None once the time is up or there has been `enough`."""
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline and not enough():
        with suppress(subprocess.TimeoutExpired):
            return process.wait(_POLL_SECONDS)
    return None


@contextmanager
def provider(argv: Sequence[str], cwd: Path) -> Iterator[str]:
    """The URL that a scripted provider prints. Its stdin closes when we end, even by a kill."""
    with started(argv, cwd=cwd, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        assert process.stdout
        ready = select.select([process.stdout], [], [], _PROVIDER_SECONDS)[0]
        if not (url := ready and ready[0].readline().decode(errors="replace").strip()):
            raise TokenlessError("`scripted_provider` printed no URL")
        yield url
