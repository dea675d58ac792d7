"""Starts a service and stops it cleanly. A service is `async def serve(service: Service)` in its package's `main`."""

import asyncio
import logging
import signal
import socket
from collections.abc import Callable, Coroutine, Mapping
from typing import Any, TypeVar

import uvicorn
from fastapi import FastAPI, Response
from fastapi.responses import JSONResponse
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest

from tokenless import settings
from tokenless.errors import InvalidInputError, TokenlessError
from tokenless.suite import telemetry
from tokenless_service import logs, web
from tokenless_service.requests import observed

PORTS = {"compressor": 8080, "report": 8081, "recorder": 8082, "exporter": 8083, "gateway": 8085}
DRAIN_SECONDS = 20

T = TypeVar("T")

log = logging.getLogger("tokenless")


class Service:
    """One process's settings, and its life from start to SIGTERM."""

    def __init__(self, name: str, env: Mapping[str, str]) -> None:
        self.name = name
        self.env = env
        self.settings = settings.load(log.warning, env)
        self.suite = self.settings.suite
        self.stopping = asyncio.Event()
        """Set by SIGTERM or SIGINT. Work in hand is to be finished, and no more taken."""
        self.checks: dict[str, Callable[[], bool]] = {}
        """`/healthz` is 200 while all of these hold. They are called on the event loop, and must not block."""
        self.serving = False

    async def run(self, *work: Coroutine[Any, Any, object], app: FastAPI | None = None) -> None:
        """Serve `app`, `/healthz` and `/metrics` beside `work`, until a signal comes or any of the work ends.

        Work then has `DRAIN_SECONDS` to notice `stopping` and return, after which it is cancelled.
        """
        server = web.Server(self._configure(self._with_probes(app)))
        listener = self._listen()
        self.serving = True
        tasks = [asyncio.create_task(each) for each in (server.serve([listener]), self.stopping.wait(), *work)]
        log.info("started", extra={"port": listener.getsockname()[1]})
        await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
        log.info("draining")
        self.stopping.set()
        server.should_exit = True
        finished, late = await asyncio.wait(tasks, timeout=DRAIN_SECONDS)
        for task in late:
            task.cancel()
        await asyncio.gather(*late, return_exceptions=True)
        for task in finished:
            task.result()

    async def unless_stopped(self, work: Coroutine[Any, Any, T]) -> T | None:
        """What `work` returns, or None if a signal to stop comes first, which cancels it."""
        task, stop = asyncio.create_task(work), asyncio.create_task(self.stopping.wait())
        done, pending = await asyncio.wait([task, stop], return_when=asyncio.FIRST_COMPLETED)
        for each in pending:
            each.cancel()
        return task.result() if task in done else None

    def _configure(self, app: FastAPI) -> uvicorn.Config:
        config = uvicorn.Config(
            observed(app),
            log_config=None,
            access_log=False,
            lifespan="off",
            ssl_certfile=self.suite.http_cert or None,
            ssl_keyfile=self.suite.http_key or None,
        )
        try:
            config.load()
        except OSError as error:
            raise InvalidInputError(f"cannot use TOKENLESS_HTTP_CERT and TOKENLESS_HTTP_KEY: {error}") from None
        return config

    def _listen(self) -> socket.socket:
        host, port = self.suite.http_bind or "127.0.0.1", self.suite.http_port or PORTS[self.name]
        try:
            listener = socket.create_server(
                (host, int(port)), family=socket.AF_INET6 if ":" in host else socket.AF_INET
            )
        except (OSError, ValueError, OverflowError) as error:
            raise TokenlessError(f"cannot listen on {host}:{port} (TOKENLESS_HTTP_BIND, _PORT): {error}") from None
        # asyncio does this only for sockets that it made. Without it a reply's body waits 40 ms behind its headers.
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        return listener

    def _with_probes(self, app: FastAPI | None) -> FastAPI:
        app = app or web.application(self.name)

        @app.get("/healthz", include_in_schema=False)
        async def health() -> Response:
            checks = {name: bool(check()) for name, check in self.checks.items()}
            return JSONResponse(checks, 200 if all(checks.values()) else 503)

        @app.get("/metrics", include_in_schema=False)
        def metrics() -> Response:
            return Response(generate_latest(), media_type=CONTENT_TYPE_LATEST)

        return app


def start(name: str, main: Callable[[Service], Coroutine[Any, Any, None]], env: Mapping[str, str]) -> int:
    """Run `main` as the whole of this process, and return its exit status."""
    logs.configure(name)
    try:
        with telemetry.tracing(name):
            asyncio.run(_until_signalled(Service(name, env), main))
    except TokenlessError as error:
        log.error("%s", error)
        return 2 if isinstance(error, InvalidInputError) else 1
    except Exception:
        log.exception("stopped by a fault")
        return 1
    return 0


async def _until_signalled(service: Service, main: Callable[[Service], Coroutine[Any, Any, None]]) -> None:
    for number in (signal.SIGTERM, signal.SIGINT):
        asyncio.get_running_loop().add_signal_handler(number, service.stopping.set)
    work = asyncio.create_task(main(service))
    await asyncio.wait([work, asyncio.create_task(service.stopping.wait())], return_when=asyncio.FIRST_COMPLETED)
    # Before `run` there is nothing to drain, and a wait for a server that is down might never end.
    if not (work.done() or service.serving):
        raise TokenlessError("stopped by a signal")
    await work
