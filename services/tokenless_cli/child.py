"""Runs a command and holds back the output that a model is going to read, without ever losing any."""

import os
import resource
import select
import signal
import stat
import subprocess
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO, NoReturn

from tokenless.runtime import MAX_INPUT_BYTES
from tokenless_cli.console import Console

_FORWARDED = (signal.SIGHUP, signal.SIGINT, signal.SIGQUIT, signal.SIGTERM, signal.SIGUSR1, signal.SIGUSR2)
_POLL_SECONDS = 0.05
_READ_BYTES = 2**20


class Held:
    """One of the command's streams on its way to `destination`."""

    def __init__(self, destination: BinaryIO) -> None:
        self.destination = destination
        self.data = bytearray()
        self.source, self.inlet = os.pipe()
        self._released = False

    def fileno(self) -> int:
        """For `select`."""
        return self.source

    def pull(self) -> bool:
        """Take what has arrived, and say whether more may. Past the limit on any input, it all goes through."""
        part = os.read(self.source, _READ_BYTES)
        self.data += part
        if self._released or len(self.data) > MAX_INPUT_BYTES:
            self.release()
        return bool(part)

    def release(self) -> None:
        """Write what is held, and hold no more."""
        self._released = True
        self.destination.write(self.data)
        self.destination.flush()
        self.data = bytearray()


class Child:
    """A running command. If our `streams` are given, its output is held; two that share a destination stay one."""

    def __init__(
        self, argv: Sequence[str], env: Mapping[str, str], streams: tuple[BinaryIO, BinaryIO] | None = None
    ) -> None:
        out, err, merged = None, None, False
        if streams:
            stdout, stderr = streams
            merged = os.path.sameopenfile(stdout.fileno(), stderr.fileno())
            out = Held(stdout) if _is_shown(stdout, merged) else None
            err = out if merged else Held(stderr) if _is_shown(stderr, merged) else None
        self.held = [each for each in ([out] if merged else [out, err]) if each]
        self._open = list(self.held)
        self._signals: list[int] = []
        for number in _FORWARDED:
            if signal.getsignal(number) != signal.SIG_IGN:  # as under nohup, which the command is to inherit
                signal.signal(number, lambda number, _: self._signals.append(number))
        # Our own descriptors close on exec; the others are the caller's, such as `<(...)` or make's job server.
        to_out, to_err = (each.inlet if each else None for each in (out, err))
        self._process = subprocess.Popen(argv, env=env, stdout=to_out, stderr=to_err, close_fds=False)
        for each in self.held:
            os.close(each.inlet)

    def wait(self) -> int:
        """The exit status, or minus the number of the signal that killed the command."""
        while (status := self._process.poll()) is None:
            if self._open:
                self._pull(_POLL_SECONDS)
            else:
                with suppress(subprocess.TimeoutExpired):
                    self._process.wait(_POLL_SECONDS)
            self._forward_signals()
        self._pull(0)  # what is left in the pipes
        self._pull(0)  # their ends
        self._forward_signals()
        return status

    def leave(self) -> None:
        """Let a background process that still has a stream write on to it, as it could without us."""
        for each in self._open:
            subprocess.Popen(["/bin/cat"], stdin=each.source, stdout=each.destination, stderr=subprocess.DEVNULL)

    def _pull(self, seconds: float) -> None:
        for each in select.select(self._open, [], [], seconds)[0]:
            if not each.pull():
                self._open.remove(each)

    def _forward_signals(self) -> None:
        while self._signals:
            if not _came_from_keyboard(number := self._signals.pop(0)):
                self._process.send_signal(number)
            for each in self.held:  # SIGKILL may be next
                each.release()


def not_started(program: str, error: OSError, console: Console) -> int:
    """Say why a command did not start, and return the status that a shell would."""
    console.warn(f"cannot run {program!r}: {error.strerror}")
    return 127 if isinstance(error, FileNotFoundError) else 126


def die_of(number: int) -> NoReturn:
    """End as the command did, which a caller can tell from an exit status."""
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))  # ours would overwrite the command's
    with suppress(OSError):  # SIGKILL has no handler
        signal.signal(number, signal.SIG_DFL)
    os.kill(os.getpid(), number)
    os._exit(128 + number)


def _is_shown(stream: BinaryIO, merged: bool) -> bool:
    """Whether a stream goes to a host or a terminal, and not to a file or a program. A host's file takes both."""
    mode = os.fstat(stream.fileno()).st_mode
    if stat.S_ISFIFO(mode):
        return not _feeds_pipeline(stream)
    return stream.isatty() or stat.S_ISSOCK(mode) or (merged and stat.S_ISREG(mode))


def _feeds_pipeline(stream: BinaryIO) -> bool:
    """Whether a process of our group has this pipe as its stdin. Only Linux tells."""
    for process in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            ours = os.getpgid(int(process.name)) == os.getpgrp()
            if ours and os.path.samestat((process / "fd/0").stat(), os.fstat(stream.fileno())):
                return True
    return False


def _came_from_keyboard(number: int) -> bool:
    """The terminal signals the command too, and a second Ctrl-C would cut short its cleaning up."""
    with suppress(OSError), open("/dev/tty", "rb", buffering=0) as terminal:
        return number in (signal.SIGINT, signal.SIGQUIT) and os.tcgetpgrp(terminal.fileno()) == os.getpgrp()
    return False
