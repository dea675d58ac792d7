"""What the gateway does with a model call, apart from carrying it."""

import asyncio
from collections.abc import Mapping
from typing import NamedTuple

from tokenless.context import dialects
from tokenless.context.decisions import Options
from tokenless.protocol.types import Attribution
from tokenless.rewriting.rewriter import Rewriter
from tokenless.runtime import Runtime
from tokenless.settings import Settings, Warn
from tokenless_gateway.routes import Route


class Plan(NamedTuple):
    """What the flags ask for."""

    options: Options = Options()
    measure: bool = False


class Call:
    """One request on its way."""

    def __init__(self, body: bytes = b"") -> None:
        self.body = body

    def answered(self, status: int, headers: Mapping[str, str]) -> None: ...
    def passed(self, chunk: bytes) -> None: ...
    def completed(self) -> None: ...
    def end(self) -> None: ...


class Calls:
    """Rewrites model calls."""

    def __init__(self, settings: Settings, plan: Plan, warn: Warn) -> None:
        self._runtime = Runtime(settings, warn, "gateway")
        self._rewriter = Rewriter(self._runtime, plan.options, warn)

    def reads(self, path: str) -> bool:
        return dialects.dialect_of(path) is not None

    async def begin(self, route: Route, headers: Mapping[str, str], body: bytes) -> Call:
        dialect = dialects.dialect_of(route.url.path)
        if not (dialect and (request := dialects.parse(dialect, body))):
            return Call(body)
        who = Attribution("gateway", request.session(headers))
        return Call((await asyncio.to_thread(self._rewriter.rewrite, request, headers, who)).body)

    def close(self) -> None:
        self._rewriter.close()
        self._runtime.close()
