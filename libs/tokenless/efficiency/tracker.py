"""Sorts model calls into tasks, joins retries to their call, and sees from the next request what the tools did."""

import os
import time
from collections import OrderedDict, deque
from collections.abc import Sequence
from dataclasses import dataclass, field

import msgspec

from tokenless.context.decisions import Decision
from tokenless.context.request import Request, digest
from tokenless.efficiency import cost
from tokenless.efficiency.prices import Billed, Prices
from tokenless.efficiency.replies import Reply
from tokenless.efficiency.tally import Tally, Write
from tokenless.efficiency.times import milliseconds
from tokenless.v1.efficiency_pb2 import ModelRequested, ToolCalled
from tokenless.v1.events_pb2 import Event

IDLE_SECONDS = 3600
MAX_OPEN_TASKS = 2000

_MAX_LINKS = 512  # of one task: calls that were never answered, and failures that were never retried
_MAX_CONVERSATIONS = 4096

Link = tuple[str, str]
"""What ties a later request to a task: a scope, and a tool call's id or the digest of a place in a conversation."""


@dataclass(eq=False)
class Attempt:
    """One HTTP exchange. The transport's thread writes `status`, `encoding` and `chunks`; the rest is the tracker's."""

    who: Event
    billed: Billed
    began: float = field(default_factory=time.monotonic)
    status: int | None = None
    encoding: str = ""
    chunks: deque[bytes] = field(default_factory=deque)
    reply: Reply | None = None
    task: "OpenTask | None" = None
    call: ModelRequested = field(default_factory=ModelRequested)
    conversation: str = ""
    place: str = ""

    @property
    def scope(self) -> str:
        """Some providers number their tool calls, so an id is only looked for within a named task or a session."""
        return self.who.task_id or self.who.session_id


@dataclass(eq=False)
class OpenTask:
    """A task that has no summary yet."""

    id: str
    tally: Tally
    named: bool
    active: float
    reports_tools: bool = False
    """Its harness tells us of each tool call."""
    under_way: set[Attempt] = field(default_factory=set)
    awaited: dict[Link, tuple[str, float]] = field(default_factory=dict)
    """The tool calls that have no result yet: their name, and when we saw them."""
    failed: dict[Link, Attempt | None] = field(default_factory=dict)
    """Where a retry may come. One that got no reply is held here, unrecorded, so that its retries can join it."""


class Tracker:
    """The open tasks, least recently active first. It belongs to one thread."""

    def __init__(self, prices: Prices, write: Write) -> None:
        self._prices, self._write = prices, write
        self._tasks: OrderedDict[str, OpenTask] = OrderedDict()
        self._links: dict[Link, OpenTask] = {}
        self._under_way: set[Attempt] = set()
        self._cached: OrderedDict[str, int | None] = OrderedDict()

    def start(self, who: Event, first: Billed, began: float) -> OpenTask:
        """The open task that `who` names, or a new one."""
        if task := self._tasks.get(who.task_id):
            return task
        envelope = Event()
        envelope.CopyFrom(who)
        envelope.task_id = who.task_id or new_task_id()
        tally = Tally(envelope, first, began, self._prices, self._write)
        task = self._tasks[envelope.task_id] = OpenTask(envelope.task_id, tally, bool(who.task_id), began)
        return task

    def begin(self, attempt: Attempt, request: Request, conversation: str, decisions: Sequence[Decision]) -> None:
        """A request is on its way."""
        results = list(request.results(request.newest_turn))
        answered = [(attempt.scope, result.call_id) for result in results]
        said = [text.value for message in request.messages[-1:] for text in message.texts]
        attempt.conversation = conversation
        attempt.place = digest(conversation, request.model, str(len(request.messages)), *said, *map(str, answered))
        if any(link not in self._links for link in answered):
            for other in list(self._under_way):  # a client can answer a stream before the transport has closed it
                self.read(other)
        place = (attempt.scope, attempt.place)
        linked = next(filter(None, map(self._links.get, (*answered, place))), None)
        is_new = linked is None and attempt.who.task_id not in self._tasks
        task = attempt.task = linked or self.start(attempt.who, attempt.billed, attempt.began)
        self._touch(task, attempt.began)
        for link, result in zip(answered, results, strict=True):
            name, since = task.awaited.pop(link, ("", None))
            self._unlink(task, link)
            if (name or is_new) and not task.reports_tools:
                made = request.calls.get(result.call_id)
                call = ToolCalled(
                    outcome="error" if result.failed else "returned_unclassified",
                    elapsed_ms=None if since is None else milliseconds(since, attempt.began),
                    elapsed_is_upper_bound=since is not None,
                )
                arguments = msgspec.json.encode(made.arguments, order="sorted") if made else b""
                task.tally.tool(call, made.name if made else name, arguments, result.call_id)
        self._unlink(task, place)
        if earlier := task.failed.pop(place, None):
            attempt.call, attempt.began = earlier.call, earlier.began
            attempt.call.retries.retries += 1
            attempt.call.retries.attempts += 1
        else:
            attempt.call = task.tally.open_request(request, decisions)
        task.under_way.add(attempt)
        self._under_way.add(attempt)

    def read(self, attempt: Attempt, at: float | None = None) -> Reply:
        """Take in the reply's bytes so far, and wait for the results of the tools that it calls."""
        if attempt.status is None:
            return Reply()
        reply = attempt.reply = attempt.reply or Reply(attempt.encoding)
        reply.feed(b"".join(attempt.chunks.popleft() for _ in range(len(attempt.chunks))))
        if at is not None:
            reply.close()
        if (task := attempt.task) and attempt in task.under_way:
            for call_id, name in reply.unclaimed_calls():
                task.awaited[attempt.scope, call_id] = name, at or time.monotonic()
                self._links[attempt.scope, call_id] = task
            while len(task.awaited) > _MAX_LINKS:
                self._unlink(task, link := next(iter(task.awaited)))
                del task.awaited[link]
        return reply

    def end(self, attempt: Attempt, at: float, *, cut: bool) -> None:
        """The exchange is over. A turn of a chat ends with the first reply that asks for no tool."""
        if (task := attempt.task) and attempt in task.under_way:
            self._settle(task, attempt, at, cut=cut)
            if not (task.named or task.under_way or task.failed or attempt.call.finish_reason == "tool_use"):
                self.finish(task.id, None, at)

    def finish(self, task_id: str, outcome: str | None, at: float, *, cancelled: bool = False) -> None:
        """Write the summary of a task, if it is open. Whatever is still under way counts as cut."""
        if task := self._tasks.get(task_id):
            for attempt in list(task.under_way):
                self._settle(task, attempt, at, cut=True)
            del self._tasks[task_id]
            for link in list(task.failed):
                self._give_up(task, link)
            for link in task.awaited:
                self._unlink(task, link)
            task.tally.finish(outcome, at, cancelled=cancelled)

    def expire(self, now: float) -> None:
        """Finish the tasks that have gone quiet, and the oldest of too many."""
        while task := next(iter(self._tasks.values()), None):
            if len(self._tasks) <= MAX_OPEN_TASKS and now - task.active < IDLE_SECONDS:
                break
            self.finish(task.id, None, task.active)

    def lose(self, attempt: Attempt) -> None:
        """A request could not be measured, so its task's cost is no longer known."""
        task = attempt.task or self.start(attempt.who, attempt.billed, attempt.began)
        task.under_way.discard(attempt)
        self._under_way.discard(attempt)
        task.tally.lose_request()

    def cached_tokens(self, conversation: str) -> int | None:
        """The cache reads of a conversation's last call, if they were measured and it had no retry."""
        return self._cached.get(conversation)

    def _settle(self, task: OpenTask, attempt: Attempt, at: float, *, cut: bool) -> None:
        reply, call, status = self.read(attempt, at), attempt.call, attempt.status or 0
        task.under_way.remove(attempt)
        self._under_way.remove(attempt)
        self._touch(task, at)
        attempt.billed, attempt.reply = attempt.billed._replace(variant=reply.variant), None
        replied = 200 <= status < 300
        # After a time-out, a lost connection or a fault of the server's, the model may have run.
        refused = (300 <= status < 500 and status not in (408, 499)) or status in (503, 529)
        earlier_may_be_billed = call.retries.retries > 0 and not call.refused
        call.refused = refused and not earlier_may_be_billed
        call.usage.CopyFrom(cost.add_usage(cost.no_usage(), reply.usage) if earlier_may_be_billed else reply.usage)
        call.retries.rate_limited += status == 429
        call.elapsed_ms = milliseconds(attempt.began, at)
        call.result = "response" if replied and not reply.failed else "error"
        if call.result == "response":
            call.finish_reason = reply.finish_reason or ("interrupted" if cut else "missing")
        if replied:
            task.tally.close_request(call, attempt.billed)
        if call.finish_reason in ("", "interrupted"):
            self._expect_retry(task, (attempt.scope, attempt.place), None if replied else attempt)
        sure = call.usage.evidence == "measured" and call.usage.HasField("cached_tokens") and not call.retries.retries
        self._cached[attempt.conversation] = call.usage.cached_tokens if sure else None
        self._cached.move_to_end(attempt.conversation)
        if len(self._cached) > _MAX_CONVERSATIONS:
            self._cached.popitem(last=False)

    def _expect_retry(self, task: OpenTask, place: Link, held: Attempt | None) -> None:
        self._give_up(task, place)
        task.failed[place], self._links[place] = held, task
        if len(task.failed) > _MAX_LINKS:
            self._give_up(task, next(iter(task.failed)))

    def _give_up(self, task: OpenTask, place: Link) -> None:
        self._unlink(task, place)
        if held := task.failed.pop(place, None):
            task.tally.close_request(held.call, held.billed)

    def _unlink(self, task: OpenTask, link: Link) -> None:
        if self._links.get(link) is task:
            del self._links[link]

    def _touch(self, task: OpenTask, at: float) -> None:
        task.active = max(task.active, at)
        self._tasks.move_to_end(task.id)


def new_task_id() -> str:
    """An id that sorts by time."""
    return f"{time.time_ns():016x}-{os.urandom(6).hex()}"
