"""An owner-only SQLite file with a format version, shared by threads and processes."""

import os
import sqlite3
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from tokenless.errors import StoreBusyError, StoreError

Migration = Callable[[sqlite3.Connection], None]


class Database:
    """Opens on first use. Its format version is the number of `migrations` applied, in `PRAGMA user_version`."""

    def __init__(self, path: Path, migrations: Sequence[Migration], wait_seconds: float) -> None:
        self.path = path
        self._migrations = migrations
        self._wait_seconds = wait_seconds
        self._lock = threading.RLock()
        self._connection: sqlite3.Connection | None = None
        self._opened_as: tuple[int, int] | None = None

    @contextmanager
    def connection(self) -> Iterator[sqlite3.Connection]:
        """The connection, in autocommit mode. Any failure of the store leaves as a `StoreError`."""
        with self._lock:
            try:
                yield self._current()
            except BrokenPipeError:
                raise  # the caller's own output, written while it reads
            except (sqlite3.Error, OSError) as error:
                raise (StoreBusyError if _is_busy(error) else StoreError)(f"{self.path}: {error}") from error

    @contextmanager
    def transaction(self) -> Iterator[sqlite3.Connection]:
        """The connection, holding the write lock until the block commits or rolls back."""
        with self.connection() as connection, connection:
            connection.execute("BEGIN IMMEDIATE")
            yield connection

    def erase_deleted(self) -> None:
        """Rewrite the file and empty its log, so that nothing deleted is left in their bytes."""
        with self.connection() as connection:
            connection.execute("VACUUM")
            blocked, _, _ = connection.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()
        if blocked:
            raise StoreBusyError(f"{self.path}: another process is reading it, so deleted text is not yet erased")

    def close(self) -> None:
        """Release the file. The next use opens it again."""
        with self._lock:
            if self._connection:
                self._connection.close()
            self._connection = None

    def _current(self) -> sqlite3.Connection:
        # Writes through a connection to a deleted file succeed and vanish, and one must not cross a fork.
        if self._connection is None or self._opened_as != self._identity():
            self.close()
            self._connection = self._open()
            self._opened_as = self._identity()
        return self._connection

    def _identity(self) -> tuple[int, int] | None:
        try:
            return os.getpid(), self.path.stat().st_ino
        except FileNotFoundError:
            return None

    def _open(self) -> sqlite3.Connection:
        self.path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        # Closing any descriptor of an existing file would drop this process's SQLite locks on it.
        with suppress(FileExistsError):
            self.path.touch(mode=0o600, exist_ok=False)
        for suffix in ("", "-wal", "-shm"):  # RTK makes all three readable by anyone
            with suppress(FileNotFoundError):
                if (mode := os.stat(f"{self.path}{suffix}").st_mode) & 0o077:
                    os.chmod(f"{self.path}{suffix}", mode & 0o700)
        connection = sqlite3.connect(
            self.path, timeout=self._wait_seconds, isolation_level=None, check_same_thread=False
        )
        try:
            self._use_write_ahead_log(connection)
            connection.execute("PRAGMA synchronous = NORMAL")
            connection.execute("PRAGMA secure_delete = ON")
            connection.execute("PRAGMA journal_size_limit = 8388608")
            self._migrate(connection)
        except BaseException:
            connection.close()
            raise
        return connection

    def _use_write_ahead_log(self, connection: sqlite3.Connection) -> None:
        # Processes that race to switch a new file get SQLITE_BUSY at once, without the usual wait.
        deadline = time.monotonic() + self._wait_seconds
        while True:
            try:
                connection.execute("PRAGMA journal_mode = WAL")
                return
            except sqlite3.OperationalError as error:
                if not _is_busy(error) or time.monotonic() > deadline:
                    raise
                time.sleep(0.005)

    def _migrate(self, connection: sqlite3.Connection) -> None:
        latest = len(self._migrations)
        if _version(connection) == latest:
            return
        with connection:
            connection.execute("BEGIN IMMEDIATE")
            version = _version(connection)
            if version > latest:
                raise StoreError(f"{self.path}: format {version} is from a newer release (this one reads {latest})")
            for migration in self._migrations[version:]:
                migration(connection)
            connection.execute(f"PRAGMA user_version = {latest}")


def _version(connection: sqlite3.Connection) -> int:
    return int(connection.execute("PRAGMA user_version").fetchone()[0])


def _is_busy(error: Exception) -> bool:
    return getattr(error, "sqlite_errorcode", 0) & 0xFF == sqlite3.SQLITE_BUSY
