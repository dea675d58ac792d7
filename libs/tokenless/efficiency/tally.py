"""The counters of one task, and the events that they give. Nothing of a request outlives the call that shows it."""

import os
import time
from collections.abc import Callable, Sequence
from datetime import UTC, datetime
from functools import lru_cache
from typing import Any
from urllib.parse import urlsplit

from blake3 import blake3

from tokenless.context.decisions import Decision
from tokenless.context.request import Request
from tokenless.efficiency import cost
from tokenless.efficiency.cost import Cost
from tokenless.efficiency.prices import Billed, Prices
from tokenless.efficiency.times import milliseconds
from tokenless.events.envelope import new_event, safe_id
from tokenless.masking import scrub
from tokenless.v1 import efficiency_pb2 as facts
from tokenless.v1.events_pb2 import Event

Write = Callable[[Event], bool]
"""Records an event, and says whether it could."""

_MAX_NAME_CHARS = 1000
_FAILURE_CLASSES = {"context_window": "context", "filtered": "filtered"}


class Tally:
    """One part of a task, for one thread. `who` is the envelope of its events, and `began` a monotonic time."""

    def __init__(self, who: Event, first: Billed, began: float, prices: Prices, write: Write) -> None:
        self._who, self._prices, self._write = who, prices, write
        self._part, self._began, self._quoted_at = time.time_ns(), began, datetime.now(UTC)
        self._main, self._largest = first, 0
        self._turns = self._tool_calls = self._dropped = self._same_calls = self._errors = 0
        self._seed, self._last_call = os.urandom(32), b""
        self._schema: str | None = None
        self._last_finish: str | None = None
        self._usage: facts.Usage | None = None
        self._retries = facts.Retries(retries=0, rate_limited=0)
        self._compaction = facts.Compaction(events=0, messages_elided=0, estimated_tokens_elided=0)
        self.cost = Cost()
        self._emit(Event(task_started=facts.TaskStarted(route=self._route(first))))

    def open_request(self, request: Request, decisions: Sequence[Decision]) -> facts.ModelRequested:
        """Number and describe a model call as it was sent."""
        self._turns += 1
        for decision in decisions:
            fields: dict[str, Any] = decision._asdict() | {"economics": decision.economics._asdict()}
            self._emit(Event(context_decided=facts.ContextDecided(request_seq=self._turns, **fields)))
        sizes, identity, previous = request.sizes(), _identity(request.tool_schema), self._schema
        self._schema = identity
        return facts.ModelRequested(
            request_seq=self._turns,
            sizes=facts.Sizes(**sizes._asdict(), total_bucket_bytes=sum(sizes)),
            tool_schema=facts.ToolSchema(
                tool_count=len(request.tools),
                canonical_json_bytes=sizes.tool_schema_bytes,
                identity=identity,
                same_as_previous_request=None if previous is None else identity == previous,
            ),
            retries=facts.Retries(retries=0, rate_limited=0, attempts=1),
        )

    def close_request(self, call: facts.ModelRequested, billed: Billed) -> None:
        """Price and record a call whose result and usage have been filled in."""
        call.route.CopyFrom(self._route(billed._replace(prompt_tokens=call.usage.prompt_tokens)))
        self.cost += cost.of_request(call)
        if not call.refused:
            self._usage = cost.add_usage(self._usage, call.usage)
        if call.sizes.total_bucket_bytes > self._largest:  # a host's side calls, such as for a title, are small
            self._main, self._largest = Billed(billed.model, billed.upstream), call.sizes.total_bucket_bytes
        self._retries.retries += call.retries.retries
        self._retries.rate_limited += call.retries.rate_limited
        if call.request_seq == self._turns:
            self._last_finish = call.finish_reason
        self._emit(Event(model_requested=call))

    def tool(self, call: facts.ToolCalled, name: str, arguments: bytes, tool_use_id: str | None) -> None:
        """Number and record a tool call, and compare it with the one before. `arguments` is sorted JSON, or empty."""
        name = _name(name)
        digest = arguments and blake3(name.encode() + b"\0" + arguments, key=self._seed).digest(8)
        previous, self._last_call = self._last_call, digest
        self._tool_calls += 1
        self._errors = self._errors + 1 if call.outcome == "error" else 0
        self._same_calls = self._same_calls + 1 if self._last_call == previous else 1
        compared = bool(previous and self._last_call)
        repetition = facts.Repetition(
            comparison_status="compared" if compared else "first_call" if self._last_call else "unavailable",
            same_as_previous_call=self._last_call == previous if compared else None,
            consecutive_same_call_count=self._same_calls if self._last_call else None,
            returned_error=call.outcome == "error",
            consecutive_returned_error_count=self._errors,
        )
        call.MergeFrom(facts.ToolCalled(tool_seq=self._tool_calls, tool_name=name, repetition=repetition))
        self._emit(Event(tool_called=call, tool_use_id=tool_use_id and safe_id(tool_use_id)))

    def compacted(self, messages: int, estimated_tokens: int) -> None:
        """Count a compaction that the harness made."""
        self._compaction.events += 1
        self._compaction.messages_elided += messages
        self._compaction.estimated_tokens_elided += estimated_tokens

    def lose_request(self) -> None:
        """Count a model call that could not be measured, so that the totals become lower bounds."""
        self._dropped += 1
        self._usage = cost.add_usage(self._usage, cost.no_usage())
        self.cost += Cost.unknown("usage_missing_or_partial")

    def finish(self, outcome: str | None, ended: float, *, cancelled: bool = False) -> None:
        """Write the summary. Without an `outcome`, the last model call decides it. `ended` is a monotonic time."""
        failure = _FAILURE_CLASSES.get(self._last_finish or "")
        if outcome is None:
            cancelled = self._last_finish == "interrupted"
            outcome = (
                "pass" if self._last_finish == "stop" else "fail" if failure or not self._last_finish else "partial"
            )
        self._retries.attempts = self._turns + self._retries.retries
        summary = facts.TaskFinished(
            route=self._route(self._main),
            receipt_kind="cancelled_turn" if cancelled else "task",
            receipt_outcome=outcome,
            failure_class=failure if outcome == "fail" else None,
            turns=self._turns,
            tool_calls=self._tool_calls,
            duration_ms=milliseconds(self._began, ended),
            usage=self._usage or cost.no_usage(),
            retries=self._retries,
            compaction=self._compaction,
            recorder=facts.Recorder(records_dropped_before_summary=self._dropped),
            bill=self.cost.to_bill(),
        )
        self._emit(Event(task_finished=summary))

    def _route(self, billed: Billed) -> facts.Route:
        model = _name(billed.model)
        host = urlsplit(billed.upstream).hostname  # the rest of a URL may hold a key
        price = self._prices.quote(billed._replace(model=model), self._quoted_at)
        return facts.Route(route_id=f"{host}/{model}" if host else model, model_id=model, price=price)

    def _emit(self, event: Event) -> None:
        event.MergeFrom(self._who)
        event.MergeFrom(new_event(self._who.agent_id, None, None))
        event.task_part = self._part
        self._dropped += not self._write(event)


def _name(text: str) -> str:
    """A model's or tool's name, with no secret and no control character."""
    scrubbed = scrub(text[: 2 * _MAX_NAME_CHARS])
    return "".join(each if each.isprintable() else ascii(each)[1:-1] for each in scrubbed)[:_MAX_NAME_CHARS]


@lru_cache(16)  # this is slow in Python, and a host sends the same few schemas again and again
def _identity(schema: bytes) -> str:
    value = 0xCBF29CE484222325
    for byte in schema:
        value = ((value ^ byte) * 0x100000001B3) & 0xFFFFFFFFFFFFFFFF
    return f"fnv1a64:{value:016x}"
