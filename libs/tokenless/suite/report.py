"""The report service's client."""

import json
from collections.abc import Callable, Mapping
from datetime import UTC, datetime, timedelta
from typing import Any
from urllib.parse import urlencode

from tokenless.errors import StoreError
from tokenless.events.envelope import safe_id
from tokenless.stats.figures import timestamp
from tokenless.stats.queries import Query
from tokenless.suite import http
from tokenless.suite.settings import SuiteSettings

EPOCH = datetime(1970, 1, 1, tzinfo=UTC)

_WAIT_SECONDS = 60


def ask(suite: SuiteSettings, query: Query) -> Any:
    """What `queries.answer` gives on the fleet's store, with its times in this machine's zone."""
    since_ns, until_ns, agent, session, tool_use_id, trace_id = query.chosen
    given = query._asdict() | {"name": None, "chosen": None, "since": _time(since_ns), "until": _time(until_ns)}
    given |= {"agent": agent, "session": session, "tool_use_id": tool_use_id, "trace_id": trace_id}
    return _call(suite, query.name, given, None, _in_local_time)


def ask_efficiency(suite: SuiteSettings, given: Mapping[str, object], judgments: bytes | None) -> dict[str, Any]:
    """The efficiency report on the fleet's tasks, as `judgments` judge them, or else as the fleet's ledger does."""
    report: dict[str, Any] = _call(suite, "efficiency", given, judgments, None)
    return report


def ask_savings(suite: SuiteSettings, given: Mapping[str, object]) -> dict[str, Any]:
    """What `savings.joined` gives on the fleet's store."""
    report: dict[str, Any] = _call(suite, "efficiency/savings", given, None, None)
    return report


def _call(
    suite: SuiteSettings, route: str, given: Mapping[str, object], body: bytes | None, hook: Callable[..., Any] | None
) -> Any:
    parameters = urlencode({name: safe_id(str(value)) for name, value in given.items() if value is not None})
    token = suite.require("report_token")
    try:
        answer = http.call(suite.report_url, f"/v1/{route}?{parameters}", token, _WAIT_SECONDS, body)
        return json.loads(answer, object_hook=hook)
    except (StoreError, json.JSONDecodeError, UnicodeError) as error:
        cause = error if isinstance(error, StoreError) else "its answer is not JSON"
        raise StoreError(f"the report service (TOKENLESS_REPORT_URL): {cause}") from None


def _time(time_ns: int | None) -> str | None:
    return (
        None if time_ns is None else (EPOCH + timedelta(microseconds=min(max(time_ns, 0), 2**63) // 1000)).isoformat()
    )


def _in_local_time(part: dict[str, Any]) -> dict[str, Any]:
    for key in ("timestamp", "started_at"):
        if isinstance(text := part.get(key), str):
            seconds = int(datetime.fromisoformat(text[:19] + text[29:]).timestamp())
            part[key] = timestamp(seconds * 10**9 + int(text[20:29]))
    return part
