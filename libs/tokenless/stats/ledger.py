"""Records events on an agent's path, where nothing may take long."""

import os
import threading

from tokenless.errors import StoreBusyError, StoreError
from tokenless.settings import Settings, Warn
from tokenless.stats import sls
from tokenless.stats.sqlite import SqliteStore
from tokenless.v1.events_pb2 import Event

_WAIT_SECONDS = 0.02
_SPOOLED_PER_CALL = 64


class Ledger:
    """Writes to `stats.db` and the SLS file, as far as the settings allow. Threads may share one."""

    def __init__(self, settings: Settings, warn: Warn) -> None:
        path = settings.stats_db if settings.stats or settings.relayed else None
        self._store = SqliteStore(path, warn, _WAIT_SECONDS, relayed=settings.relayed) if path else None
        self._counted = settings.stats.on
        self._sls_path = settings.sls_path if settings.sls and not settings.relayed else None
        self._warn = warn
        self._turn = threading.Lock()

    def record(self, event: Event) -> None:
        """Keep and log `event`. After a `StoreError` it is recorded nowhere, so its saving must not be taken."""
        self.keep(event)
        self.log(event)

    def keep(self, event: Event) -> None:
        """Journal `event`. Doing so twice does no harm."""
        # Without the file, no collector runs here.
        event.logged_locally = bool(self._sls_path and os.access(self._sls_path, os.F_OK))
        if self._store and not self._append(self._store, event):
            self._store.spool.add(event, counted=self._counted)

    def log(self, event: Event) -> None:
        """Write the SLS line of an event that was kept, if it has one."""
        if self._sls_path and event.logged_locally and (line := sls.line(event)):
            try:
                sls.append(self._sls_path, line)
            except OSError as error:
                self._warn(f"no SLS line was written to {self._sls_path}: {error.strerror or error}")

    def has_view(self, session_id: str, tool_use_id: str) -> bool:
        """Whether a view was applied in this tool use, as far as the statistics can tell."""
        if self._store is None:
            return False
        query = "SELECT 1 FROM calls WHERE session_id = ? AND tool_use_id = ? AND disposition = 'applied'"
        try:
            with self._store.reading() as sql:
                return bool(sql.run(query, (session_id, tool_use_id)))
        except StoreError:
            return False

    def close(self) -> None:
        """Release the database."""
        if self._store:
            self._store.close()

    def _append(self, store: SqliteStore, event: Event) -> bool:
        # Threads would otherwise queue, and each wait out another process's lock in turn.
        if not self._turn.acquire(timeout=_WAIT_SECONDS):
            return False
        try:
            store.take_in(store.spool.waiting(_SPOOLED_PER_CALL), [event], counted=self._counted)
        except StoreBusyError:
            return False
        finally:
            self._turn.release()
        return True
