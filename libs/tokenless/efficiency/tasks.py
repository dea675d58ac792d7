"""A measured task as any store has it: its events and its cost."""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from tokenless.efficiency import cost
from tokenless.efficiency.cost import Cost
from tokenless.events.sql import Sql
from tokenless.stats import task_index
from tokenless.v1.efficiency_pb2 import ModelRequested, TaskFinished, ToolCalled
from tokenless.v1.events_pb2 import Event

RECORD_TYPES = {
    "task_started": "task_start",
    "context_decided": "context",
    "model_requested": "request",
    "tool_called": "tool",
    "task_finished": "task",
}
"""The facts that measure a task, and what `efficiency-v1.jsonl` calls them."""


class Task(NamedTuple):
    """One attempt. Its events, oldest first, include the judgments and compressions that name it."""

    id: str
    events: list[Event]

    @property
    def requests(self) -> list[ModelRequested]:
        """Its model calls."""
        return [event.model_requested for event in self.events if event.HasField("model_requested")]

    @property
    def tools(self) -> list[ToolCalled]:
        """Its tool calls."""
        return [event.tool_called for event in self.events if event.HasField("tool_called")]

    @property
    def parts(self) -> list["Task"]:
        """What each measurer saw of it. There is one part unless it outlived a gateway or crossed replicas."""
        grouped = defaultdict(list)
        for event in self.events:
            if event.WhichOneof("fact") in RECORD_TYPES:
                grouped[event.task_part].append(event)
        return [Task(self.id, grouped[part]) for part in sorted(grouped)]

    @property
    def summary(self) -> TaskFinished | None:
        """Its totals, if every part has finished."""
        found = [summary for part in self.parts if (summary := _summary(part)) is not None]
        if not found or len(found) < len(self.parts):
            return None
        return found[0] if len(found) == 1 else _merged(found, self.cost)

    @property
    def cost(self) -> Cost:
        """What its model calls cost. Until it has finished, that is a lower bound."""
        parts = self.parts
        return sum(map(_cost, parts), Cost()) if parts else Cost.unknown("missing_attempt_records")


def read(sql: Sql, task_id: str) -> Task:
    """A task. One that was never recorded has no events, and an unknown cost."""
    return Task(task_id, task_index.events(sql, task_id))


def find(sql: Sql, *, session_id: str | None = None, trace_id: str | None = None) -> Iterator[Task]:
    """The whole of each task that touched a session or trace, or else every task, oldest first and one at a time."""
    tasks = (read(sql, task_id) for task_id in task_index.find(sql, session_id=session_id, trace_id=trace_id))
    return (task for task in tasks if task.parts)


def _summary(part: Task) -> TaskFinished | None:
    return next((event.task_finished for event in part.events if event.HasField("task_finished")), None)


def _cost(part: Task) -> Cost:
    summary = _summary(part)
    if summary is None:
        return sum(map(cost.of_request, part.requests), Cost.unknown("missing_task_summary"))
    if summary.HasField("bill"):
        return Cost.from_bill(summary.bill)
    return cost.of_usage(summary.usage, summary.route.price)


def _merged(summaries: list[TaskFinished], whole: Cost) -> TaskFinished:
    total = TaskFinished()
    total.CopyFrom(summaries[-1])
    total.route.CopyFrom(max(summaries, key=lambda each: each.usage.prompt_tokens).route)
    total.bill.CopyFrom(whole.to_bill())
    usage = None
    for each in summaries:
        usage = cost.add_usage(usage, each.usage) if Cost.from_bill(each.bill) != Cost() else usage
    total.usage.CopyFrom(usage or cost.no_usage())
    for each in summaries[:-1]:
        total.turns += each.turns
        total.tool_calls += each.tool_calls
        total.duration_ms += each.duration_ms
        for name in ("retries", "recorder", "compaction"):
            counts = getattr(total, name)
            for field, count in getattr(each, name).ListFields():
                setattr(counts, field.name, getattr(counts, field.name) + count)
    return total
