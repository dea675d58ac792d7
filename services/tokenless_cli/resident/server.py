"""The life of the resident process: taking the socket, answering on it, and leaving it."""

import fcntl
import gc
import json
import os
import pkgutil
import secrets
import signal
import socket
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from importlib import import_module
from pathlib import Path

from tokenless import compress
from tokenless.compress import tokens
from tokenless.errors import StoreError, TokenlessError
from tokenless.settings import Settings
from tokenless_cli import entry
from tokenless_cli.console import Console
from tokenless_cli.resident import calls, companion

_TICK_SECONDS = 0.2
_PATIENCE_SECONDS = 2.0


def serve(settings: Settings, folder: Path, port: int, idle_seconds: float | None, console: Console) -> None:
    """Answer until a signal comes, nobody has called for `idle_seconds`, or the socket is no longer ours."""
    with ExitStack() as running:
        with _starting(folder):
            if other := entry.connect(folder, _PATIENCE_SECONDS):
                other.close()
                raise TokenlessError(f"a resident process already serves {folder}")
            token = _token(folder / "report-token")
            with _listen_on_loopback(port) as web:
                url = f"http://127.0.0.1:{web.getsockname()[1]}"
                running.enter_context(companion.running(settings, web, token, console))
            _warm_up()
            stopping = threading.Event()
            for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
                signal.signal(number, lambda *_: stopping.set())
            door = _Door(folder, url)
            running.callback(door.close)
        console.write(f"Serving {folder}. Reports are at {url}/v1/summary, for the token in {folder}/report-token\n")
        console.stdout.flush()
        _answer_calls(door, stopping, idle_seconds, console)


class _Door:
    """The socket, and the file that says who is behind it.

    It takes the place of any other, so a server that is dead, hung or of another version never keeps a good one out.
    """

    def __init__(self, folder: Path, url: str) -> None:
        self._path, self._about = folder / entry.SOCKET, folder / "serve.json"
        self._about.write_text(json.dumps({"pid": os.getpid(), "url": url}) + "\n")
        self._path.unlink(missing_ok=True)
        self.listener = socket.socket(socket.AF_UNIX)
        entry.reach(self.listener, "bind", str(self._path))
        self.listener.listen(socket.SOMAXCONN)
        self.listener.settimeout(_TICK_SECONDS)
        self._bound = self._path.stat()

    def is_ours(self) -> bool:
        with suppress(OSError):
            return os.path.samestat(self._bound, self._path.stat())
        return False

    def close(self) -> None:
        if self.is_ours():
            self._about.unlink(missing_ok=True)
            self._path.unlink(missing_ok=True)
        self.listener.close()


def _answer_calls(door: _Door, stopping: threading.Event, idle_seconds: float | None, console: Console) -> None:
    last_call, warn = time.monotonic(), console.warn
    while not stopping.is_set():
        try:
            peer, _ = door.listener.accept()
        except TimeoutError:
            if not door.is_ours() or (idle_seconds and time.monotonic() - last_call > idle_seconds):
                break
        except OSError:  # out of descriptors; callers make their own calls meanwhile
            time.sleep(_TICK_SECONDS)
        else:
            threading.Thread(target=calls.answer, args=(peer, warn), daemon=True).start()
            last_call = time.monotonic()
    door.close()
    deadline = time.monotonic() + _PATIENCE_SECONDS  # a caller still waiting for its stdin will make its own call
    while threading.active_count() > 1 and time.monotonic() < deadline:
        time.sleep(0.01)


@contextmanager
def _starting(folder: Path) -> Iterator[None]:
    """One server starts at a time, so that the next finds it answering."""
    os.umask(0o077)
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with (folder / "serve.lock").open("a") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            try:
                yield
            finally:
                fcntl.flock(lock, fcntl.LOCK_UN)  # closing is not enough, since the companion has a copy
    except OSError as error:
        raise StoreError(f"cannot serve {folder}: {error}") from None


def _token(path: Path) -> str:
    path.touch()
    path.chmod(0o600)
    if not (token := path.read_text("utf-8-sig", "replace").strip()):
        path.write_text(token := secrets.token_urlsafe())
    return token


def _listen_on_loopback(port: int) -> socket.socket:
    try:
        listener = socket.create_server(("127.0.0.1", port))
    except (OSError, OverflowError) as error:
        raise TokenlessError(f"cannot listen on port {port}: {error}") from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def _warm_up() -> None:
    """Load now what a call would load on first use."""
    for module in pkgutil.walk_packages(compress.__path__, f"{compress.__name__}."):
        import_module(module.name)
    for command in entry.SERVED:
        calls.parser(command)
    tokens.prepare_for_many()
    gc.freeze()
