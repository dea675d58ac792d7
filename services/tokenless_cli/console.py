"""What a command may read and write. Commands never touch `sys` or `os.environ` themselves."""

from collections.abc import Mapping
from typing import BinaryIO, NamedTuple


class Console(NamedTuple):
    """One caller's streams and variables."""

    stdin: BinaryIO
    stdout: BinaryIO
    stderr: BinaryIO
    env: Mapping[str, str]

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
