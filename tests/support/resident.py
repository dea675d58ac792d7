"""A real `tokenless serve`, and a way to tell whether it served a call."""

import json
import os
import subprocess
from contextlib import contextmanager
from pathlib import Path

from support.cli import EXECUTABLE, tokenless_process


@contextmanager
def serving(*flags, env=None):
    argv, env = [EXECUTABLE, "serve", *flags], {**os.environ, **(env or {})}
    with subprocess.Popen(argv, env=env, stdout=subprocess.PIPE) as process:
        try:
            assert process.stdout.readline().startswith(b"Serving ")
            yield process
        finally:
            process.kill()


def about(folder):
    return json.loads(Path(folder, "serve.json").read_text())


def call(*argv, env=None, **how):
    """The result, and whether the caller got it without importing the commands."""
    done = tokenless_process(*argv, env={"PYTHONPROFILEIMPORTTIME": "1", **(env or {})}, **how)
    said = "".join(line for line in done.err.splitlines(True) if not line.startswith("import time:"))
    return done._replace(err=said), "tokenless_cli.main" not in done.err
