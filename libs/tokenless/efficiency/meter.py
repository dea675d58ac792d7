"""Measures model calls on a thread of its own, so that no caller waits and no failure reaches an agent.

exchange = meter.begin(request, headers, upstream=url, task_id=name)   # as the request goes out
exchange.respond(status, response_headers)
exchange.feed(chunk)                                                   # before each chunk is passed on
exchange.end(cut=False)                                                # always, in a `finally`
"""

import math
import re
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import Future
from contextlib import suppress
from datetime import UTC, datetime
from queue import Empty, SimpleQueue
from typing import TypeVar

from tokenless.context.decisions import Decision, Evidence
from tokenless.context.request import Request
from tokenless.efficiency.cost import DEFAULT_TTL
from tokenless.efficiency.prices import Billed, Prices, context_window
from tokenless.efficiency.tracker import Attempt, Tracker, new_task_id
from tokenless.errors import StoreError
from tokenless.events.envelope import new_event, safe_id
from tokenless.settings import Settings, Switch, Warn
from tokenless.stats.ledger import Ledger
from tokenless.v1.events_pb2 import Event

__all__ = ["TASK_HEADER", "Exchange", "Meter", "new_task_id"]

TASK_HEADER = "x-tokenless-task"

_MAX_BACKLOG = 1024
_BYTES_PER_READ = 2**15
_MAX_UNREAD_BYTES = 2**18
_SWEEP_SECONDS = 60
_EVIDENCE_SECONDS = 0.25

_T = TypeVar("_T")
Job = Callable[[Tracker], object]


class Meter:
    """Measures for any number of threads. Only making one can raise: `InvalidInputError`, for a bad price catalog.

    One that is not `recording` writes nothing, and only gathers `evidence`.
    """

    def __init__(self, settings: Settings, warn: Warn, *, agent_id: str = "gateway", recording: bool = True) -> None:
        self.dropped = 0
        """How many records were lost."""
        self._settings, self._warn, self._agent_id, self._recording = settings, warn, agent_id, recording
        self._prices = Prices(settings.prices)
        # Asking for measurements outranks `stats disable`, which would leave nothing to read.
        self._ledger = Ledger(settings._replace(stats=Switch(True)), warn)
        self._jobs: SimpleQueue[tuple[Job, Attempt | None] | None] = SimpleQueue()
        self._thread = threading.Thread(target=self._work, name="tokenless-meter", daemon=True)
        self._thread.start()

    def begin(
        self,
        request: Request,
        headers: Mapping[str, str],
        *,
        upstream: str = "",
        task_id: str | None = None,
        session_id: str | None = None,
        decisions: Sequence[Decision] = (),
    ) -> "Exchange":
        """Tell of a request as it is sent, which must not change afterwards. Header names are in lower case."""
        task_id = task_id or headers.get(TASK_HEADER)
        who = self.envelope(task_id, session_id or request.session(headers), headers)
        attempt, conversation = (
            Attempt(who, Billed(request.model, upstream)),
            request.conversation(headers, who.task_id),
        )
        if self._jobs.qsize() > _MAX_BACKLOG:  # each waiting job holds a whole request
            return self._skip(attempt, "measuring has fallen behind")
        self.submit(lambda tracker: tracker.begin(attempt, request, conversation, decisions), attempt)
        return Exchange(self, attempt)

    def unreadable(self, task_id: str | None) -> "Exchange":
        """`begin`, for a model request that could not be parsed. Its task's cost becomes a lower bound."""
        attempt = Attempt(self.envelope(task_id, None, {}), Billed(""))
        return self._skip(attempt, "a model request could not be read")

    def evidence(
        self, request: Request, headers: Mapping[str, str], *, upstream: str = "", task_id: str | None = None
    ) -> Evidence:
        """The prices and cache reads that an experiment decides by. This alone waits, briefly, for the last reply."""
        conversation = request.conversation(headers, safe_id(task_id or headers.get(TASK_HEADER, "")))
        price = self._prices.quote(Billed(request.model, upstream), datetime.now(UTC))
        writes = price.cache_write_rates
        write = writes.get("1h") if re.search(rb'"ttl":\s*"1h"', request.body) else writes.get(DEFAULT_TTL)
        hit, miss, write_rate, output = (
            float(rate) if rate else None
            for rate in (price.input_cache_hit, price.input_cache_miss, write, price.output)
        )
        cached = self.ask(lambda tracker: tracker.cached_tokens(conversation), _EVIDENCE_SECONDS)
        window = context_window(request.model, upstream)
        return Evidence(price.currency or None, hit, miss, write_rate, output, window, cached)

    def finish(self, task_id: str, outcome: str | None = None, *, cancelled: bool = False) -> None:
        """End a named task, and wait until it can be read. `outcome` is pass, fail, partial, skip or timeout."""
        now = time.monotonic()
        self.ask(lambda tracker: tracker.finish(safe_id(task_id), outcome, now, cancelled=cancelled))

    def flush(self) -> None:
        """Wait until all that was told so far has been dealt with."""
        self.ask(lambda _: None)

    def close(self) -> None:
        """Finish every open task, and release the journal."""
        self.submit(lambda tracker: tracker.expire(math.inf))
        self._jobs.put(None)
        self._thread.join()
        self._ledger.close()

    def envelope(self, task_id: str | None, session_id: str | None, headers: Mapping[str, str]) -> Event:
        """Whom a task's events are booked to. A request's own trace context outranks the launcher's."""
        own = headers.get("traceparent", "")
        who = new_event(
            self._agent_id,
            session_id,
            None,
            traceparents=(own, *self._settings.traceparents),
            tracestate="" if own else self._settings.tracestate,
        )
        if task_id:
            who.task_id = safe_id(task_id)
        return who

    def submit(self, job: Job, attempt: Attempt | None = None) -> None:
        """Run `job` on the meter's thread, in turn. If it fails, `attempt` is lost."""
        self._jobs.put((job, attempt))

    def ask(self, question: Callable[[Tracker], _T], seconds: float | None = None) -> _T | None:
        """`submit`, and wait for the answer. There is none after a failure, a time-out or `close`."""
        answer: Future[_T | None] = Future()

        def job(tracker: Tracker) -> None:
            found = None
            try:
                found = question(tracker)
            finally:
                answer.set_result(found)

        if self._thread.is_alive():
            self.submit(job)
            with suppress(TimeoutError):
                return answer.result(seconds)
        return None

    def _work(self) -> None:
        tracker = Tracker(self._prices, self._write)
        while True:
            with suppress(Empty):
                if (waiting := self._jobs.get(timeout=_SWEEP_SECONDS)) is None:
                    return
                self._run(tracker, *waiting)
                del waiting  # it may hold a request
            self._run(tracker, lambda tracker: tracker.expire(time.monotonic()), None)

    def _run(self, tracker: Tracker, job: Job, attempt: Attempt | None) -> None:
        """The boundary around measuring. An exception's own message may quote content, so it is not shown."""
        try:
            job(tracker)
        except Exception as error:  # noqa: BLE001
            self._drop(f"measuring failed with {type(error).__name__}")
            if attempt:
                self._run(tracker, lambda tracker: tracker.lose(attempt), None)

    def _skip(self, attempt: Attempt, cause: str) -> "Exchange":
        self.submit(lambda _: self._drop(cause))
        self.submit(lambda tracker: tracker.lose(attempt))
        return Exchange(self, None)

    def _write(self, event: Event) -> bool:
        try:
            if self._recording and self._settings.stats_db is None:
                raise StoreError("there is no usable data directory")
            if self._recording:
                self._ledger.keep(event)
        except StoreError as error:
            self._drop(f"{error} (task {event.task_id!r})")
            return False
        return True

    def _drop(self, cause: str) -> None:
        self.dropped += 1
        with suppress(OSError):  # the full disk may be the one that stderr is on
            self._warn(f"a measurement was dropped: {cause}")


class Exchange:
    """One request and its reply. Each method but `catch_up` returns at once, and does nothing after `end`."""

    def __init__(self, meter: Meter, attempt: Attempt | None) -> None:
        self._meter, self._attempt = meter, attempt
        self._unread = 0
        self.behind = False
        """Bytes come faster than they are read. The caller can bound the memory that they take by `catch_up`."""

    def respond(self, status: int, headers: Mapping[str, str]) -> None:
        """The reply has begun. An error's body is never read."""
        if (attempt := self._attempt) and attempt.status is None:
            attempt.encoding = headers.get("content-encoding", "")
            attempt.status = status
            if not 200 <= status < 300:
                self.end()

    def feed(self, chunk: bytes) -> None:
        """The next bytes of the reply, still content-encoded."""
        if attempt := self._attempt:
            attempt.chunks.append(chunk)
            self._unread += len(chunk)
            if self._unread >= _BYTES_PER_READ:
                self._unread, self.behind = 0, sum(map(len, attempt.chunks.copy())) > _MAX_UNREAD_BYTES
                self._meter.submit(lambda tracker: tracker.read(attempt), attempt)

    def catch_up(self) -> None:
        """Wait until the bytes so far have been read."""
        self.behind = False
        self._meter.flush()

    def end(self, *, cut: bool = False) -> None:
        """The exchange is over. It is `cut` if either side hung up or failed."""
        attempt, self._attempt, now = self._attempt, None, time.monotonic()
        if attempt:
            self._meter.submit(lambda tracker: tracker.end(attempt, now, cut=cut), attempt)
