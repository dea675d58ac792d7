"""Pools of worker processes. Compression holds the GIL, so in a thread it would stall every other request."""

import asyncio
import multiprocessing
import os
import time
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from functools import partial

from prometheus_client import Counter, Gauge

from tokenless.errors import StoreError, TokenlessError
from tokenless.settings import Settings
from tokenless.suite import telemetry
from tokenless_compressor import worker
from tokenless_compressor.worker import Done, Job

SMALL_BYTES = 256 * 1024

_MAX_IN_HAND = 256

_IN_HAND = Gauge("tokenless_compressor_requests_in_hand", "Requests being served or waiting for a worker", ["lane"])
_CALLS = Counter("tokenless_compressor_calls", "Calls that were booked", ["operation", "outcome"])


class _Lane:
    def __init__(self, name: str, settings: Settings, workers: int) -> None:
        self._new_pool = partial(
            ProcessPoolExecutor, workers, multiprocessing.get_context("spawn"), worker.start, (settings,)
        )
        self.pool = self._new_pool()
        self._workers = workers
        self._in_hand = 0
        _IN_HAND.labels(name).set_function(lambda: self._in_hand)

    async def warm(self) -> None:
        await asyncio.gather(*(asyncio.wrap_future(self.pool.submit(os.getpid)) for _ in range(self._workers)))

    async def serve(self, job: Job) -> Done:
        if self._in_hand >= _MAX_IN_HAND:
            raise StoreError(f"the compressor is busy with {_MAX_IN_HAND} requests")
        pool = self.pool
        self._in_hand += 1
        try:
            return await asyncio.wrap_future(pool.submit(worker.serve, job))
        except BrokenProcessPool:
            if self.pool is pool:
                worker.log.error("a worker died, perhaps for lack of memory; starting new ones")
                self.pool = self._new_pool()
            raise StoreError("a worker of the compressor died") from None
        finally:
            self._in_hand -= 1


class Lanes:
    """Large requests have workers of their own, so that no small one waits for them."""

    def __init__(self, settings: Settings) -> None:
        self._small = _Lane("small", settings, workers=min(max(os.cpu_count() or 0, 2), 4))
        self._large = _Lane("large", settings, workers=2)

    async def warm(self) -> None:
        """Start the workers for small requests, which could not wait for that. The others start when needed."""
        await self._small.warm()

    async def serve(self, job: Job) -> bytes:
        """The response to `job`."""
        start, job = time.time_ns(), job._replace(span_id=telemetry.reserve_span_id())
        done = await (self._small if len(job.body) <= SMALL_BYTES else self._large).serve(job)
        # The span is made afterwards, since its parent may be named inside the request.
        with telemetry.span(
            f"compress {done.operation}", telemetry.SpanKind.SERVER, parent=done.trace, start=start
        ) as span:
            span.set_attributes({"tokenless.host": job.host, "tokenless.request_bytes": len(job.body)})
            if isinstance(done.response, TokenlessError):
                raise done.response
            if done.event:
                outcome = done.event.output_compressed.disposition or done.event.original_retrieved.outcome
                span.set_attributes({"tokenless.event_id": done.event.id, "tokenless.outcome": outcome})
                _CALLS.labels(done.operation, outcome).inc()
            return done.response

    def close(self) -> None:
        """End the workers."""
        for lane in (self._small, self._large):
            lane.pool.shutdown(cancel_futures=True)
