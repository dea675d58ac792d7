"""Calls a service over HTTP, on the standard library alone: a command's start-up is most of its time."""

import hashlib
import json
from collections.abc import Mapping
from contextlib import closing
from http.client import HTTPConnection, HTTPException, HTTPSConnection
from urllib.parse import urlsplit

from tokenless.errors import StoreError, TokenlessError
from tokenless.suite import failures

DIGEST_HEADER = "tokenless-token-digest"

_CONNECTIONS: dict[str, type[HTTPConnection]] = {"http": HTTPConnection, "https": HTTPSConnection}


def call(
    url: str, path: str, token: str, seconds: float, body: bytes | None = None, headers: Mapping[str, str] = {}
) -> bytes:
    """GET `path`, or POST `body` to it. No redirect is followed and no proxy used, so the token goes only to `url`."""
    if not (token.isascii() and token.isprintable()):
        raise StoreError("the token holds a character that no token has")
    try:
        service = urlsplit(url if "://" in url else f"http://{url}")
        kind = _CONNECTIONS[service.scheme]
        connection = kind(service.hostname or "", service.port or kind.default_port, timeout=seconds)
    except (KeyError, ValueError, HTTPException):
        raise StoreError("the service's URL must look like http://host:port, or https://...") from None
    where = f"{connection.host}:{connection.port}"
    try:
        with closing(connection):
            sent = {"Authorization": f"Bearer {token}".rstrip(), **headers}
            connection.request("GET" if body is None else "POST", service.path.rstrip("/") + path, body, sent)
            response = connection.getresponse()
            answer = response.read()
    except (OSError, ValueError, HTTPException) as error:
        cause = getattr(error, "strerror", None) or type(error).__name__
        raise StoreError(f"no answer from {where} ({cause})") from error
    if response.status != 200:
        raise _failure(where, response.status, answer)
    return answer


def digest(token: str) -> str:
    """What a server keeps of a token. Looking this up, not the token, also gives away nothing by its timing."""
    return hashlib.sha256(token.encode(errors="surrogateescape")).hexdigest()


def _failure(where: str, status: int, answer: bytes) -> TokenlessError:
    try:
        described = json.loads(answer)
        return failures.rebuild(described["kind"], described["detail"])
    except (ValueError, LookupError, TypeError):
        return StoreError(f"{where} refused the token" if status == 401 else f"{where} answered with status {status}")
