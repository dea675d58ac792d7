"""What becomes of a model request, apart from being carried: it is read, rewritten and measured."""

import asyncio
import gzip
import io
import logging
import re
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from ipaddress import ip_address
from typing import NamedTuple

import zstandard

from tokenless.context import dialects
from tokenless.context.decisions import Evidence, Options
from tokenless.context.request import Dialect, Request
from tokenless.efficiency.meter import TASK_HEADER, Exchange, Meter
from tokenless.rewriting.rewriter import PinsUnreadableError, Rewritten
from tokenless.settings import Settings
from tokenless_gateway.lanes import ARCHIVING, Job, Lanes
from tokenless_gateway.routes import Route
from tokenless_service import workers

MAX_REQUEST_BYTES = 64 * 2**20

_THREADS = 64
_COUNTING = ("/count_tokens", "/input_tokens")
_SIDE_CALL = re.compile(rf"(?:{'|'.join(_COUNTING)}|/compact)$")

log = logging.getLogger("tokenless")


class Plan(NamedTuple):
    """What the flags ask for."""

    options: Options = Options()
    measure: bool = False

    def settings_at(self, address: str, settings: Settings) -> Settings:
        """Beyond loopback, a caller's retrieve tool may look in another machine's stash, so nothing is left out."""
        shares_stash = ip_address(address).is_loopback or self.options.shell_retrieval
        return settings if shares_stash else settings._replace(lossless=True)


class Call(NamedTuple):
    """The body to send, and who is to be told of the reply. A `rewritten` one has no content encoding."""

    body: bytes
    rewritten: bool = False
    exchange: Exchange | None = None


def dialect_of(route: Route) -> Dialect | None:
    """The dialect of a POST, if it carries a conversation."""
    return dialects.dialect_of(_SIDE_CALL.sub("", route.url.raw_path))


class Calls:
    """One gateway's rewriter and meter. With `postgres_url`, its pins are where replicas share them."""

    def __init__(self, settings: Settings, plan: Plan, postgres_url: str | None = None) -> None:
        self._needs_evidence = bool(plan.options.experiments & ARCHIVING)
        wanted = plan.measure or self._needs_evidence
        self.meter = Meter(settings, log.warning, recording=plan.measure) if wanted else None
        self._lanes = Lanes(settings, plan.options, postgres_url)
        self._threads = ThreadPoolExecutor(_THREADS, "tokenless-call")
        self._threads.submit(workers.warm)

    async def begin(self, dialect: Dialect, route: Route, headers: Mapping[str, str], body: bytes) -> Call:
        """The call to make for a request. It raises only `PinsUnreadableError`."""
        headers = {name.lower(): value for name, value in headers.items()}
        task = route.task_id or headers.get(TASK_HEADER, "")
        job = Job(headers, task, counting=route.url.raw_path.endswith(_COUNTING))
        upstream = str(route.url.with_query(None))
        call, sent = await asyncio.wrap_future(self._threads.submit(self._prepare, dialect, body, job, upstream))
        if self.meter is None or job.counting:
            return call
        if sent is None:
            return call._replace(exchange=self.meter.unreadable(task))
        exchange = self.meter.begin(sent.request, headers, upstream=upstream, task_id=task, decisions=sent.decisions)
        return call._replace(exchange=exchange)

    def close(self) -> None:
        """Finish the open tasks, and release the stores."""
        self._threads.shutdown()
        self._lanes.close()
        if self.meter:
            self.meter.close()

    def _prepare(self, dialect: Dialect, body: bytes, job: Job, upstream: str) -> tuple[Call, Rewritten | None]:
        """The boundary around our own work on a request."""
        request = None
        try:
            if not (request := _read(dialect, body, job.headers.get("content-encoding", "").lower())):
                return Call(body), None
            plain = request.body
            sent = self._lanes.rewrite(request, job._replace(evidence=self._evidence(request, job, upstream)))
            return Call(body) if sent.body == plain else Call(sent.body, rewritten=True), sent
        except PinsUnreadableError:
            raise
        except Exception as error:  # noqa: BLE001 - its message may quote the request
            log.warning("passing a request through: preparing it failed with %s", type(error).__name__)
            return Call(body), Rewritten(body, request) if request else None

    def _evidence(self, request: Request, job: Job, upstream: str) -> Evidence | None:
        """The boundary around asking the meter, whose failure must not cost a request its pins."""
        if not (self.meter and self._needs_evidence):
            return None
        try:
            return self.meter.evidence(request, job.headers, upstream=upstream, task_id=job.task)
        except Exception as error:  # noqa: BLE001
            log.warning("deciding without prices: measuring failed with %s", type(error).__name__)
            return None


def _read(dialect: Dialect, body: bytes, encoding: str) -> Request | None:
    """Codex packs its requests. One that unpacks to more than the limit is cut, and so does not parse."""
    if encoding in ("gzip", "zstd"):
        with (gzip.open if encoding == "gzip" else zstandard.open)(io.BytesIO(body), "rb") as stream:
            body = stream.read(MAX_REQUEST_BYTES)
    return dialects.parse(dialect, body)
