"""What a process does before it compresses for others."""

import multiprocessing
import os
import threading

from tokenless.compress import engine, tokens
from tokenless.compress.view import Output


def detach() -> None:
    """Make this worker outlive Ctrl-C, but not its parent."""
    os.setpgid(0, 0)  # Ctrl-C goes to the whole group, and the parent needs its workers to drain
    threading.Thread(target=_follow_parent, daemon=True).start()


def warm() -> None:
    """Load what the first call would otherwise wait for."""
    tokens.count(engine.classify(Output("The vocabulary and the kinds load on first use.")))


def _follow_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)  # it was killed, and nobody is left to send or read anything
