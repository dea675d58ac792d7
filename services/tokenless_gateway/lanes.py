"""Rewrites a request here, or in a worker process if it is large: compression holds the GIL, and so every stream."""

import logging
import multiprocessing
import threading
from collections.abc import Mapping
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from contextlib import closing
from functools import partial
from typing import NamedTuple

from tokenless.context import dialects
from tokenless.context.decisions import CACHE_AWARE, EXTRACTIVE, Evidence, Options
from tokenless.context.request import Dialect, Request
from tokenless.protocol.types import Attribution
from tokenless.rewriting.rewriter import Rewriter, Rewritten
from tokenless.runtime import Runtime
from tokenless.settings import Settings, Warn
from tokenless_service import workers

ARCHIVING = frozenset({EXTRACTIVE, CACHE_AWARE})
LARGE_RESULTS_CHARS = 250_000

_AGENT_ID = "gateway"
_WORKERS = 2

log = logging.getLogger("tokenless")


class Job(NamedTuple):
    """What is known of a request beside its body. Header names are in lower case."""

    headers: Mapping[str, str]
    task: str
    counting: bool
    evidence: Evidence | None = None


class _Lane:
    def __init__(self, settings: Settings, options: Options, postgres_url: str | None, warn: Warn) -> None:
        self._runtime = Runtime(settings, warn, _AGENT_ID)
        self._rewriter = Rewriter(self._runtime, options, warn, postgres_url)

    def rewrite(self, request: Request, job: Job) -> Rewritten:
        who = Attribution(_AGENT_ID, request.session(job.headers), traceparent=job.headers.get("traceparent"))
        return self._rewriter.rewrite(
            request, job.headers, who, task=job.task, evidence=job.evidence, counting=job.counting
        )

    def close(self) -> None:
        self._rewriter.close()
        self._runtime.close()


class Lanes:
    """Threads may share one. A worker only makes a request's pins, which this process then finds in place."""

    def __init__(self, settings: Settings, options: Options, postgres_url: str | None) -> None:
        self._here = _Lane(settings, options, postgres_url, log.warning)
        # An archive lasts only as long as the process that made it.
        pinning = options._replace(experiments=options.experiments - ARCHIVING)
        self._new_lane = partial(_Lane, settings, pinning, postgres_url)
        self._pool: ProcessPoolExecutor | None = None
        self._lock = threading.Lock()

    def rewrite(self, request: Request, job: Job) -> Rewritten:
        """See `Rewriter.rewrite`."""
        new = sum(len(text.value) for result in request.results(request.newest_turn) for text in result.texts)
        if new > LARGE_RESULTS_CHARS and not job.counting:
            try:
                for warning in (
                    self._workers().submit(_pin, self._new_lane, request.dialect, request.body, job).result()
                ):
                    log.warning("%s", warning)
            except Exception as error:  # noqa: BLE001 - the boundary around a worker: the old results need their pins
                job = job._replace(counting=True)
                log.warning("the new results go whole: a worker failed with %s", type(error).__name__)
                if isinstance(error, BrokenProcessPool | OSError):
                    self._pool = None
        return self._here.rewrite(request, job)

    def close(self) -> None:
        """End the workers, and release the stores."""
        if self._pool:
            self._pool.shutdown()
        self._here.close()

    def _workers(self) -> ProcessPoolExecutor:
        with self._lock:
            context = multiprocessing.get_context("spawn")
            self._pool = self._pool or ProcessPoolExecutor(_WORKERS, context, workers.detach)
            return self._pool


def _pin(new_lane: partial[_Lane], dialect: Dialect, body: bytes, job: Job) -> list[str]:
    warnings: list[str] = []
    with closing(new_lane(warnings.append)) as lane:
        if request := dialects.parse(dialect, body):
            lane.rewrite(request, job)
    return warnings
