"""Runs the `tokenless` command, in this process for speed or as a real one."""

import io
import os
import resource
import subprocess
import sys
from contextlib import redirect_stderr, redirect_stdout
from pathlib import Path
from typing import NamedTuple

from tokenless_cli.console import Console
from tokenless_cli.main import run

EXECUTABLE = str(Path(sys.executable).with_name("tokenless"))
ROOT = Path(__file__).parents[2]
VECTORS = ROOT / "tests" / "vectors" / "tokenless"


class Result(NamedTuple):
    status: int
    raw: bytes
    err: str

    @property
    def out(self):
        return self.raw.decode()


def _bytes(stdin):
    return stdin.encode() if isinstance(stdin, str) else stdin


def tokenless(*argv, stdin="", env=None):
    out, err = (io.TextIOWrapper(io.BytesIO(), write_through=True) for _ in range(2))
    console = Console(io.BytesIO(_bytes(stdin)), out.buffer, err.buffer, {**os.environ, **(env or {})})
    with redirect_stdout(out), redirect_stderr(err):
        try:
            status = run([str(word) for word in argv], console)
        except SystemExit as stop:
            status = stop.code
    return Result(status, out.buffer.getvalue(), err.buffer.getvalue().decode())


def tokenless_process(*argv, stdin="", env=None, room=None):
    """With `room`, the disk is as good as full: no file can be written past that many bytes."""
    done = subprocess.run(
        [EXECUTABLE, *map(str, argv)],
        input=_bytes(stdin),
        env={**os.environ, **(env or {})},
        capture_output=True,
        preexec_fn=room and (lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (room, room))),
    )
    return Result(done.returncode, done.stdout, done.stderr.decode())
