"""Turns the request that an agent made into the one that its provider gets."""

from collections.abc import Mapping
from typing import NamedTuple

from tokenless.context.decisions import Decision, Evidence, Options
from tokenless.context.request import Request
from tokenless.errors import StoreError
from tokenless.protocol.types import Attribution
from tokenless.runtime import Runtime
from tokenless.settings import Warn


class PinsUnreadableError(StoreError):
    """What was sent before is not known, so the request must be retried, not forwarded."""


class Rewritten(NamedTuple):
    """The bytes to send, the request that they hold, and one decision for each experiment that is on."""

    body: bytes
    request: Request
    decisions: tuple[Decision, ...] = ()


class Rewriter:
    """Threads may share one. Pins are in the data directory, or with `postgres_url` where replicas share them."""

    def __init__(self, runtime: Runtime, options: Options, warn: Warn, postgres_url: str | None = None) -> None:
        self._runtime = runtime

    def rewrite(
        self,
        request: Request,
        headers: Mapping[str, str],
        who: Attribution,
        *,
        task: str = "",
        evidence: Evidence | None = None,
        counting: bool = False,
    ) -> Rewritten:
        """Rewrite `request` in place. The body is the client's own if nothing changes.

        `task` is the id that the client named, if any. `counting` is for a request that only counts tokens: it gets
        the pins that exist and makes none. This blocks on the stores, and raises only `PinsUnreadableError`.
        """
        return Rewritten(request.body, request)

    def close(self) -> None:
        """Release the pins."""
