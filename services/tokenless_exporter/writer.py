"""Appends each event's line exactly once, though a file and a database cannot share a transaction.

New lines are first noted in the database, with the file's size. Then they are appended, and the note is removed. A note
that is found later means a crash in between, and what the file holds past that size shows how far the append got.
"""

import fcntl
import gzip
import os
import sqlite3
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from tokenless.database import Database
from tokenless.errors import StoreError

_WAIT_SECONDS = 5.0
_OTHERS_BYTES = 2**20  # what other programs may have appended between our note and our lines
_LONGEST_LINE = 2**19


def _m001_exported(connection: sqlite3.Connection) -> None:
    connection.execute("CREATE TABLE exported (id TEXT PRIMARY KEY) WITHOUT ROWID")
    connection.execute("CREATE TABLE owed (start INTEGER NOT NULL, lines BLOB NOT NULL)")


class Writer:
    """Writes to `path`, which it never creates, and remembers every event id in the database `state`."""

    def __init__(self, path: Path, state: Path) -> None:
        self._path = path
        self._state = Database(state, [_m001_exported], _WAIT_SECONDS)

    def write(self, lines: Sequence[tuple[str, bytes]]) -> int:
        """Append the lines whose event ids are new, and return how many were written. Fails as a `StoreError`."""
        with self._opened() as file, self._state.connection() as state:
            state.execute("PRAGMA synchronous = FULL")  # a line must not outlive its note in a power failure
            owed = [line for note in state.execute("SELECT * FROM owed").fetchall() for line in self._missing(*note)]
            with self._state.transaction():
                for event_id, line in lines:
                    if state.execute("INSERT OR IGNORE INTO exported VALUES (?)", (event_id,)).rowcount:
                        owed.append(line)
                start, unfinished = _last_line(file)
                owed.sort(key=lambda line: not line.startswith(unfinished))
                text = b"".join(owed)
                state.execute("DELETE FROM owed")
                state.execute("INSERT INTO owed VALUES (?, ?)", (start, text))
            # A line of ours that was torn is completed. Anything else that was left unfinished is closed off.
            self._append(file, text[len(unfinished) :] if text.startswith(unfinished) else b"\n" + text)
            state.execute("DELETE FROM owed")
        return len(owed)

    def close(self) -> None:
        """Release the database."""
        self._state.close()

    @contextmanager
    def _opened(self) -> Iterator[BinaryIO]:
        """The file that has the name now, so that rotation is followed."""
        try:
            with open(self._path, "a+b", 0, opener=lambda path, flags: os.open(path, flags & ~os.O_CREAT)) as file:
                fcntl.flock(file, fcntl.LOCK_EX)  # a second exporter would take our note for a crash
                yield file
        except FileNotFoundError:
            raise StoreError(f"{self._path} does not exist") from None
        except OSError as error:
            raise StoreError(f"{self._path}: {error.strerror or error}") from error

    def _append(self, file: BinaryIO, text: bytes) -> None:
        try:
            while text:
                text = text[file.write(text) :]
            os.fsync(file.fileno())
        except OSError as error:
            raise StoreError(f"{self._path}: {error.strerror}") from error

    def _missing(self, start: int, text: bytes) -> list[bytes]:
        """The noted lines that no file holds. Rotation may since have renamed, copied or compressed ours."""
        written: set[bytes] = set()
        for path in filter(Path.is_file, self._path.parent.iterdir()):
            opener = gzip.open if path.suffix == ".gz" else open
            with suppress(OSError, EOFError, zlib.error), opener(path, "rb") as file:
                file.seek(start)
                written.update(file.read(len(text) + _OTHERS_BYTES).splitlines())
        return [line + b"\n" for line in text.splitlines() if line not in written]


def _last_line(file: BinaryIO) -> tuple[int, bytes]:
    """Where the line after the last newline starts, and what there is of it."""
    file.seek(max(file.seek(0, os.SEEK_END) - _LONGEST_LINE, 0))
    unfinished = file.read().rpartition(b"\n")[2]
    return file.tell() - len(unfinished), unfinished
