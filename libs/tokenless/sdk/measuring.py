"""Measuring for a harness that calls its model itself. It records what the gateway would, and knows the tools."""

import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal, Self, get_args

import msgspec

from tokenless.context import dialects
from tokenless.context.request import Dialect
from tokenless.efficiency.cost import Cost
from tokenless.efficiency.times import milliseconds
from tokenless.errors import InvalidInputError
from tokenless.v1.efficiency_pb2 import ToolCalled

if TYPE_CHECKING:
    from tokenless.efficiency.meter import Exchange, Meter
    from tokenless.efficiency.tally import Tally
    from tokenless.efficiency.tracker import OpenTask, Tracker

Api = Literal["messages", "chat", "responses"]
TaskOutcome = Literal["pass", "fail", "partial", "skip", "timeout"]
ToolOutcome = Literal[
    "error",
    "returned_unclassified",
    "file_created",
    "file_edited",
    "command_exit_zero",
    "command_exit_nonzero",
    "command_exit_unknown",
    "command_blocked",
    "command_denied",
    "command_cancelled_before_start",
    "command_cancelled_reaped",
    "command_cancelled_cleanup_incomplete",
    "command_timed_out_reaped",
    "command_timed_out_cleanup_incomplete",
]


@dataclass
class ToolRun:
    """A tool call under way. Set `outcome` if you know it; any text but a `ToolOutcome` counts as unclassified."""

    outcome: ToolOutcome = "returned_unclassified"


class ModelCall:
    """A model call under way."""

    def __init__(self, exchange: "Exchange") -> None:
        self._exchange = exchange

    def add(self, reply: object) -> None:
        """Show the reply, or each event of a stream in turn: a dict, or an object of the provider's client."""
        self._exchange.respond(200, {})
        self._exchange.feed(b"data: %b\n\n" % _json(reply))


class MeasuredTask:
    """One attempt at a task, from `TokenlessRuntime.measure`. Leaving its `with` block writes the summary."""

    def __init__(
        self, meter: "Meter", model: str, *, task_id: str | None, session_id: str | None, upstream: str, agent_id: str
    ) -> None:
        from tokenless.efficiency.meter import new_task_id  # the price data is slow to import
        from tokenless.efficiency.prices import Billed

        self.id = task_id or new_task_id()
        self.outcome: TaskOutcome = "pass"
        """How the loop ended, which says nothing of correctness. An exception makes it "fail"."""
        self.cost = Cost.unknown("missing_task_summary")
        """What its model calls cost, once it has ended."""
        self._meter, self._billed, self._began = meter, Billed(model, upstream), time.monotonic()
        self._who = meter.envelope(self.id, session_id, {})
        self._who.agent_id = agent_id
        self._parts: list[Tally] = []
        meter.submit(self._open)

    @contextmanager
    def model_call(self, api: Api, request: Mapping[str, Any]) -> Iterator[ModelCall]:
        """Measure a call with the body `request`. The same request, sent again after an error, is a retry."""
        if api not in get_args(Api):
            raise InvalidInputError(f"api is {api!r}, not one of {', '.join(get_args(Api))}")
        self._meter.submit(self._open)
        if parsed := dialects.parse(Dialect[api.upper()], _json(request)):
            exchange = self._meter.begin(parsed, {}, upstream=self._billed.upstream, task_id=self.id)
        else:
            exchange = self._meter.unreadable(self.id)
        try:
            yield ModelCall(exchange)
        except BaseException as error:
            if isinstance(status := getattr(error, "status_code", None), int):  # as the official clients name it
                exchange.respond(status, {})
            exchange.end(cut=True)
            raise
        exchange.respond(200, {})
        exchange.end()

    @contextmanager
    def tool(self, name: str, arguments: object, *, tool_use_id: str | None = None) -> Iterator[ToolRun]:
        """Time a tool call. An exception makes its outcome "error". The arguments are only compared with the last."""
        given, run, began = _json(arguments), ToolRun(), time.monotonic()
        try:
            yield run
        except Exception:
            run.outcome = "error"
            raise
        finally:
            outcome = run.outcome if run.outcome in get_args(ToolOutcome) else "returned_unclassified"
            elapsed = milliseconds(began, time.monotonic())
            self._tell(
                lambda tally: tally.tool(ToolCalled(outcome=outcome, elapsed_ms=elapsed), name, given, tool_use_id)
            )

    def compacted(self, messages_elided: int, estimated_tokens_elided: int) -> None:
        """Count a compaction of the harness's history."""
        self._tell(lambda tally: tally.compacted(messages_elided, estimated_tokens_elided))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        cancelled = kind is not None and not issubclass(kind, Exception)
        outcome = self.outcome if self.outcome in get_args(TaskOutcome) else "partial"
        if kind and outcome == "pass":
            outcome = "partial" if cancelled else "fail"
        self._meter.finish(self.id, outcome, cancelled=cancelled)
        self.cost = sum((tally.cost for tally in self._parts), Cost())

    def _tell(self, fact: Callable[["Tally"], None]) -> None:
        self._meter.submit(lambda tracker: fact(self._open(tracker).tally))

    def _open(self, tracker: "Tracker") -> "OpenTask":
        """The tracker finishes a task that goes quiet for long, and this then starts its next part."""
        task = tracker.start(self._who, self._billed, time.monotonic() if self._parts else self._began)
        task.reports_tools = True
        if task.tally not in self._parts:
            self._parts.append(task.tally)
        return task


def _json(value: object) -> bytes:
    """A copy that the caller cannot change, or nothing if `value` is not JSON."""
    try:
        return msgspec.json.encode(value, enc_hook=lambda each: each.model_dump(exclude_none=True), order="sorted")
    except (TypeError, ValueError, AttributeError, RecursionError):
        return b""
