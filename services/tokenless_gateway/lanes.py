"""Rewrites a request here, or in a worker process if it is large: compression holds the GIL, and so every stream."""

import logging
import multiprocessing
from collections.abc import Mapping
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from contextlib import closing
from functools import partial
from typing import NamedTuple

from tokenless.context import dialects
from tokenless.context.decisions import Decision, Evidence, Options
from tokenless.context.request import Dialect, Request, decode
from tokenless.protocol.types import Attribution
from tokenless.rewriting.rewriter import Rewriter, Rewritten
from tokenless.runtime import Runtime
from tokenless.settings import Settings, Warn
from tokenless_service import workers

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
    """Threads may share one. A worker is to this process as a replica is: they agree through the pins."""

    warm = staticmethod(workers.warm)

    def __init__(self, settings: Settings, options: Options, postgres_url: str | None) -> None:
        self._new_lane = partial(_Lane, settings, options, postgres_url)
        self._here = self._new_lane(log.warning)
        self._pool: ProcessPoolExecutor | None = None

    def rewrite(self, request: Request, job: Job) -> Rewritten:
        """See `Rewriter.rewrite`."""
        new = sum(len(text.value) for result in request.results(request.newest_turn) for text in result.texts)
        if new <= LARGE_RESULTS_CHARS or job.counting:
            return self._here.rewrite(request, job)
        context = multiprocessing.get_context("spawn")
        pool = self._pool = self._pool or ProcessPoolExecutor(_WORKERS, context, workers.detach)
        try:
            body, decisions, warnings = pool.submit(_work, self._new_lane, request.dialect, request.body, job).result()
        except BrokenProcessPool:
            self._pool = None
            log.warning("a worker died, perhaps for lack of memory; the new results go whole")
            return self._here.rewrite(request, job._replace(counting=True))
        for warning in warnings:
            log.warning("%s", warning)
        return Rewritten(body, dialects.read(request.dialect, body, decode(body)), decisions)

    def close(self) -> None:
        """End the workers, and release the stores."""
        if self._pool:
            self._pool.shutdown()
        self._here.close()


def _work(
    new_lane: partial[_Lane], dialect: Dialect, body: bytes, job: Job
) -> tuple[bytes, tuple[Decision, ...], list[str]]:
    warnings: list[str] = []
    with closing(new_lane(warnings.append)) as lane:
        sent = lane.rewrite(dialects.read(dialect, body, decode(body)), job)
    return sent.body, sent.decisions, warnings
