"""What the HTTP interfaces share: bearer tokens, and errors as JSON. The base install is enough for it."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any

import uvicorn
from fastapi import Depends, FastAPI, HTTPException, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer
from pydantic import BaseModel

from tokenless import __version__
from tokenless.errors import InvalidInputError, StoreError, TokenlessError
from tokenless.suite.failures import describe
from tokenless.suite.http import digest

_BEARER = HTTPBearer(auto_error=False)


class Failure(BaseModel):
    """Why a request was not served. A 401 has only `detail`."""

    kind: str | None = None
    detail: str


FAILURES: dict[int | str, dict[str, Any]] = {"default": {"model": Failure, "description": "A failure"}}


class Server(uvicorn.Server):
    """Leaves signals to its caller."""

    @contextmanager
    def capture_signals(self) -> Iterator[None]:
        """uvicorn would raise the signal again, and kill the process before the rest has drained."""
        yield


def application(name: str) -> FastAPI:
    """An app that answers our errors with their status. It has no pages, which would load scripts from elsewhere."""
    app = FastAPI(
        title=f"Tokenless {name}",
        version=__version__,
        docs_url=None,
        redoc_url=None,
        telemetry={"tracing": False, "metrics": False, "logs": False},  # ours leave out probes and exceptions' messages
    )

    @app.exception_handler(TokenlessError)
    async def refuse(_: Request, error: TokenlessError) -> JSONResponse:
        status, kind, detail = describe(error)
        return JSONResponse({"kind": kind, "detail": detail}, status)

    @app.exception_handler(RequestValidationError)
    async def explain(request: Request, error: RequestValidationError) -> JSONResponse:
        causes = (f"{cause['loc'][-1]}: {cause['msg']}" for cause in error.errors())
        return await refuse(request, InvalidInputError("; ".join(causes)))

    return app


def read_hosts(path: str) -> dict[str, str]:
    """The hosts' names by digest, from a file with a name and a digest on each line."""
    try:
        text = Path(path).read_text("utf-8-sig")
    except (OSError, ValueError) as error:
        raise StoreError(f"cannot read TOKENLESS_HOSTS_FILE: {error}") from None
    rows = [line.partition("#")[0].split() for line in text.splitlines()]
    if bad := [number for number, row in enumerate(rows, 1) if row and (len(row) != 2 or len(row[1]) != 64)]:
        raise StoreError(f"line {bad[0]} of TOKENLESS_HOSTS_FILE is not a name and the SHA-256 of a token")
    return {hashed.lower(): name for name, hashed in filter(None, rows)}


def bearer(holders: Callable[[], Mapping[str, str]]) -> Callable[..., str]:
    """A dependency that names the holder of a request's token, or answers 401. `holders` gives names by digest."""

    def holder(given: Annotated[HTTPAuthorizationCredentials | None, Depends(_BEARER)]) -> str:
        if given and (name := holders().get(digest(given.credentials))):
            return name
        raise HTTPException(401, "a valid bearer token is needed", {"WWW-Authenticate": "Bearer"})

    return holder
