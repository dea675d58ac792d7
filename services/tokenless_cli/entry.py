"""The entry point. It hands a call to the resident process if one answers, and otherwise makes it here.

An agent waits for every start, so this imports nothing that Python has not loaded already, but for `_socket`.

The resident process greets; the caller sends its arguments and variables; the resident process may ask for stdin, and
then answers or hangs up. A caller that takes the answer says so, and only then is the SLS line written.
"""

import _socket
import marshal
import os
import sys
import time

from tokenless import __version__

SERVED = ("hook", "filter", "retrieve", "compress", "compress-response", "compress-schema", "compress-toon")
GREETING = f"tokenless {__version__} {__file__}"
"""It names the installation too, whose libraries may give other bytes than another's."""
SOCKET = "serve.sock"
MAX_SERVED_BYTES = 250_000
"""More takes long enough to hold up other callers, and long enough that a start-up hardly adds to it."""
FAILURES = (OSError, EOFError, ValueError, TypeError)
"""What an exchange raises when the other side is gone, hung or not one of ours."""

_GREETING_SECONDS = 0.25
_ANSWER_SECONDS = 4.0
_MAX_ADDRESS_BYTES = 100


def main() -> int:
    """Run the process's own command line."""
    sys.stdin = sys.stdin or open(os.devnull)  # noqa: SIM115 - a launcher may have closed it
    try:
        argv, call_id, taken = sys.argv[1:], None, list[bytes]()
        if argv and argv[0] in SERVED and (resident := connect(_data_dir())):
            call_id = f"{time.time_ns():016x}{os.urandom(6).hex()}"
            if answer := _ask(resident, argv, call_id, taken):
                status, stdout, stderr = answer
                for stream, data in ((sys.stderr, stderr), (sys.stdout, stdout)):
                    stream.buffer.write(data)
                    stream.flush()
                os._exit(status)  # nothing is left to release, and an orderly exit takes 2 ms
            resident.close()
        return _run_here(argv, call_id, taken)
    except OSError as error:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # or Python tries to flush it again at exit
        if isinstance(error, BrokenPipeError):  # as in `| head`
            return 141
        print(f"Error: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130


def _run_here(argv: list[str], call_id: str | None, taken: list[bytes]) -> int:
    """A call that an agent waits for is over too soon to need its garbage collected, or an orderly exit."""
    import gc

    awaited = bool(argv) and argv[0] in SERVED
    if awaited:
        gc.disable()
    from tokenless_cli.main import run_here

    status = run_here(argv, call_id, *taken)
    if awaited:
        sys.stderr.flush()
        os._exit(status)
    return status


def connect(data_dir: str | os.PathLike[str], seconds: float = _GREETING_SECONDS) -> _socket.socket | None:
    """A connection to this user's resident process, if it is of this installation and answers in time."""
    path = os.path.join(data_dir, SOCKET)
    try:
        if os.stat(path).st_uid != os.geteuid():
            return None
        peer = _socket.socket(_socket.AF_UNIX)
    except OSError:
        return None
    try:
        peer.settimeout(seconds)
        reach(peer, "connect", path)
        if receive(peer) == GREETING:
            return peer
    except FAILURES:
        pass
    peer.close()
    return None


def reach(peer: _socket.socket, method: str, path: str) -> None:
    """Bind or connect to `path`. A long one is reached by way of its folder, so no other thread may be at work."""
    if len(os.fsencode(path)) <= _MAX_ADDRESS_BYTES:
        getattr(peer, method)(path)
        return
    here = os.open(".", os.O_RDONLY)
    try:
        os.chdir(os.path.dirname(path))
        getattr(peer, method)(os.path.basename(path))
    finally:
        os.fchdir(here)
        os.close(here)


def send(peer: _socket.socket, message: object) -> None:
    """Send one message of plain values."""
    data = marshal.dumps(message)  # type: ignore[arg-type]
    peer.sendall(len(data).to_bytes(4) + data)


def receive(peer: _socket.socket) -> object:
    """Wait for one message."""
    return marshal.loads(_read(peer, int.from_bytes(_read(peer, 4))))


def _read(peer: _socket.socket, size: int) -> bytes:
    data = b""
    while len(data) < size:
        if not (part := peer.recv(min(size - len(data), MAX_SERVED_BYTES))):
            raise EOFError
        data += part
    return data


def _data_dir() -> str:
    """Only where to look for the socket: the resident process resolves each caller's settings in full."""
    folder = os.environ.get("TOKENLESS_DATA_DIR") or os.environ.get("DSH_TOKENLESS_DATA_DIR") or "~/.tokenless"
    folder = os.path.expanduser(folder)
    return folder if os.path.isabs(folder) else os.devnull


def _ask(
    resident: _socket.socket, argv: list[str], call_id: str, taken: list[bytes]
) -> tuple[int, bytes, bytes] | None:
    """The status, stdout and stderr, or None if the call is to be made here. What it read of stdin is in `taken`."""
    try:
        resident.settimeout(_ANSWER_SECONDS)
        send(resident, (argv, dict(os.environ), os.getcwd(), call_id, os.getpid()))
        if isinstance(answer := receive(resident), int):
            taken.append(sys.stdin.buffer.read(answer))
            if len(taken[0]) > MAX_SERVED_BYTES:
                return None
            send(resident, taken[0])
            answer = receive(resident)
        if not isinstance(answer, tuple):
            return None
        status, stdout, stderr, has_sls_lines = answer
        if has_sls_lines:
            send(resident, "taken")
    except FAILURES:
        return None
    try:
        warnings = receive(resident) if has_sls_lines else b""
    except FAILURES:  # it may have written the lines, so the call must not be made again
        warnings = b""
    return status, stdout, stderr + warnings
