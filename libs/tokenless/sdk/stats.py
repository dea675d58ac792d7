"""Typed access to the statistics of one data directory, or of a fleet."""

import logging
import os
from collections.abc import Mapping
from dataclasses import fields, is_dataclass
from datetime import datetime
from enum import EnumType
from types import MappingProxyType, UnionType
from typing import Any, Literal, TypeVar, cast, get_args, get_origin

from tokenless import settings
from tokenless.errors import InvalidInputError, StoreError
from tokenless.sdk.stats_types import StatsComparison, StatsDiff, StatsDiffSort, StatsRecord, StatsStatus, StatsSummary
from tokenless.stats import source
from tokenless.stats.queries import Query
from tokenless.stats.reports import Filter

_Result = TypeVar("_Result")
_warn = logging.getLogger("tokenless").warning


class TokenlessStats:
    """The reports of `tokenless stats`. It holds no file open between calls, so threads may share one.

    Without a `data_dir`, they come from the report service if one is set.
    """

    def __init__(self, data_dir: str | os.PathLike[str] | None = None) -> None:
        found = settings.load(_warn, data_dir=data_dir)
        self._settings = source.local(found) if data_dir else found

    @property
    def status(self) -> StatsStatus:
        """Whether the database opens. This never raises."""
        place = str(self._settings.data_dir or ""), str(self._settings.stats_db or "")
        try:
            summary = self.summary()
        except StoreError as error:
            return StatsStatus(*place, available=False, error=str(error), records=None)
        return StatsStatus(*place, True, None, summary.total.records + summary.dry_run_records_excluded)

    def summary(self, limit: int | None = None) -> StatsSummary:
        """The savings of every record, or of the newest `limit`."""
        _require(1, limit=limit)
        return _typed(StatsSummary, source.ask(self._settings, _warn, Query("summary", limit=limit)))

    def list(self, limit: int = 20) -> tuple[StatsRecord, ...]:
        """The newest records, without their text."""
        _require(1, limit=limit)
        return _typed(tuple[StatsRecord, ...], source.ask(self._settings, _warn, Query("list", limit=limit)))

    def show(self, record_id: int, *, raw: bool = False) -> StatsRecord:
        """One record with its text, in which secrets are masked unless `raw`."""
        _require(1, record_id=record_id)
        return _typed(StatsRecord, source.show(self._settings, _warn, record_id, raw=raw))

    def diff(
        self,
        *,
        record_id: int | None = None,
        session_id: str | None = None,
        tool_use_id: str | None = None,
        limit: int = 20,
        sort: StatsDiffSort | Literal["saved", "time"] = StatsDiffSort.SAVED,
        context: int = 3,
        raw: bool = False,
    ) -> StatsDiff:
        """The chains of a record, a session, or a tool use in a session. `limit` and `sort` apply to a session."""
        _require(1, record_id=record_id, limit=limit)
        _require(0, context=context)
        if (record_id is None) == (session_id is None) or (record_id and tool_use_id is not None):
            raise InvalidInputError("give either record_id, or session_id with or without tool_use_id")
        if "" in (session_id, tool_use_id):
            raise InvalidInputError("session_id and tool_use_id cannot be empty")
        chosen = Filter(session_id=session_id, tool_use_id=tool_use_id)
        query = Query("diff", chosen, limit, record_id, StatsDiffSort(sort).value)
        return _typed(StatsDiff, source.ask(self._settings, _warn, query, context=context, raw=raw))

    def compare(
        self, baseline_session_id: str, tokenless_session_id: str, *, limit: int | None = None
    ) -> StatsComparison:
        """A dry-run session beside an active one."""
        _require(1, limit=limit)
        if not baseline_session_id or not tokenless_session_id:
            raise InvalidInputError("a session id cannot be empty")
        query = Query("compare", limit=limit, baseline=baseline_session_id, active=tokenless_session_id)
        return _typed(StatsComparison, source.ask(self._settings, _warn, query))


def _require(lowest: int, **numbers: int | None) -> None:
    for name, number in numbers.items():
        if number is not None and (type(number) is not int or number < lowest):
            raise InvalidInputError(f"{name} must be a {'positive' if lowest else 'non-negative'} integer")


def _typed(kind: type[_Result], report: Any) -> _Result:
    return cast(_Result, _convert(kind, report))


def _convert(kind: Any, value: Any) -> Any:
    """A part of a report, as the type that its field declares."""
    origin, arguments = get_origin(kind), get_args(kind)
    if value is None:
        return None
    if origin is UnionType:
        return _convert(arguments[0], value)
    if origin is tuple:
        return tuple(_convert(arguments[0], item) for item in value)
    if origin is Mapping:
        return MappingProxyType({_convert(arguments[0], key): _convert(arguments[1], value[key]) for key in value})
    if isinstance(kind, EnumType):
        return next((member for member in cast(Any, kind) if member == value), value)
    if isinstance(kind, type) and is_dataclass(kind):
        return kind(**{field.name: _convert(field.type, value.get(field.name)) for field in fields(kind)})
    return datetime.fromisoformat(value) if kind is datetime else value
