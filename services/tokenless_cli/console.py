"""What a command may read and write. Commands never touch `sys` or `os.environ` themselves."""

from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO, NamedTuple

if TYPE_CHECKING:
    from tokenless.events.envelope import Origin
    from tokenless.runtime import Runtime


class Console(NamedTuple):
    """One caller's streams and variables."""

    stdin: BinaryIO
    stdout: BinaryIO
    stderr: BinaryIO
    env: Mapping[str, str]
    cwd: Path = Path()
    origin: "Origin | None" = None
    """Set if another process may have made this same call, or may yet."""
    lend_runtime: Callable[..., AbstractContextManager["Runtime"]] | None = None
    """The resident process's way to a runtime on the stores that it keeps open."""

    def write(self, text: str) -> None:
        """Write to stdout, giving back unchanged any bytes that were not UTF-8 when they were read."""
        self.stdout.write(text.encode(errors="surrogateescape"))

    def tell(self, line: str) -> None:
        """Write a line to stderr."""
        self.stderr.write(f"{line}\n".encode(errors="backslashreplace"))
        self.stderr.flush()

    def warn(self, message: str) -> None:
        """Report a problem that does not stop the command."""
        self.tell(f"tokenless: {message}")
