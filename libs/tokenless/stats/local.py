"""The statistics of this machine, with the texts behind them. The command and the SDK both read through here."""

from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from functools import partial
from typing import Any

from tokenless.encoding import as_text
from tokenless.errors import NotStashedError, StoreError
from tokenless.events.sql import Sql
from tokenless.settings import Settings, Warn
from tokenless.stash.sqlite import SqliteStash
from tokenless.stats import content_diff, queries, reports
from tokenless.stats.projection import Call
from tokenless.stats.reports import Report
from tokenless.stats.sqlite import SqliteStore
from tokenless.v1.events_pb2 import Event

_WAIT_SECONDS = 5.0
_SIDES = ("before", "after")


class LocalStats:
    """`stats.db` and the stash beside it."""

    def __init__(self, settings: Settings, warn: Warn) -> None:
        if settings.stats_db is None or settings.stash_db is None:
            raise StoreError("there is no usable data directory")
        self._store = SqliteStore(settings.stats_db, warn, _WAIT_SECONDS, relayed=settings.relayed)
        self._stash = SqliteStash(settings.stash_db, settings.stash_seconds, settings.stash_bytes)
        self._data_dir = settings.data_dir
        self._warn = warn

    @contextmanager
    def reading(self) -> Iterator[Sql]:
        """What the functions in `reports` read, with waiting events taken in and other programs' rows adopted."""
        with self._store.reading():
            pass  # a store that will not open is an error; one that only refuses writes can still answer
        try:
            self._store.catch_up()
        except StoreError as error:
            self._warn(f"some calls are not counted yet: {error}")
        with self._store.reading() as sql:
            yield sql

    def show(self, record_id: int, *, raw: bool = False) -> Report:
        """A record with `before_text` and `after_text`, each None if it is no longer held."""
        with self.reading() as sql:
            call = reports.find(sql, record_id)
            held = {f"{side}_text": text for side in _SIDES if (text := self._text(sql, call, side)) is not None}
        texts = _masked(list(held.values()), raw=raw)
        return reports.record(call) | {"before_text": None, "after_text": None} | dict(zip(held, texts, strict=True))

    def answer(self, query: queries.Query, *, context: int = 3, raw: bool = False) -> Any:
        """See `queries.answer`. The diff of a record or a tool use compares their texts."""
        with self.reading() as sql:
            return queries.answer(sql, query, partial(self._content, sql, context=context, raw=raw))

    def append(self, events: Sequence[Event]) -> int:
        """See `Store.append`."""
        return self._store.append(events)

    def rebuild(self) -> int:
        """See `Store.rebuild`."""
        count = self._store.rebuild()
        self._store.catch_up()
        return count

    def backlog(self) -> int:
        """How many events are still to be relayed."""
        return self._store.backlog()

    def clear(self) -> int:
        """Erase the statistics and every stored text but the pins, and return how many events were kept to be relayed.

        A failure of one store does not spare the other.
        """
        from tokenless.rewriting.pins import Pins, SqliteTables
        from tokenless.tools import observations

        if self._data_dir:
            observations.erase(self._data_dir)
        try:
            return self._store.clear()
        finally:
            self._stash.clear()
            if self._data_dir:
                with closing(Pins(SqliteTables(self._data_dir), 0, 0)) as pins, suppress(StoreError):
                    pins.originals_erased()

    def close(self) -> None:
        """Release the files."""
        self._store.close()
        self._stash.close()

    def _content(self, sql: Sql, first: Call, last: Call, *, context: int, raw: bool) -> Report:
        if max(first.before_bytes, last.after_bytes) > content_diff.MAX_BYTES:
            return content_diff.omitted("content-too-large")
        before, after = self._text(sql, first, "before"), self._text(sql, last, "after")
        if before is None or after is None:
            return content_diff.omitted("missing-content")
        return content_diff.compare([before, after], context, partial(_masked, raw=raw))

    def _text(self, sql: Sql, call: Call, side: str) -> str | None:
        adopted = sql.run(f"SELECT CAST({side}_text AS BLOB) FROM stats WHERE id = ?", (call.record_id,))
        data, key = adopted[0][0] if adopted else None, call.before_key if side == "before" else call.after_key
        if data is None and key:
            try:
                data = self._stash.get(key, renew=False)
            except NotStashedError:
                return None
        return None if data is None else as_text(data, "backslashreplace")


def _masked(texts: list[str], *, raw: bool) -> list[str]:
    from tokenless.masking import mask  # slow to import, and no summary needs it

    texts = [text.encode(errors="backslashreplace").decode() for text in texts]  # JSON can spell a lone surrogate
    return texts if raw else mask(texts)
