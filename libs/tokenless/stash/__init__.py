"""Where originals wait to be retrieved. This is the only place that holds new tool output."""

import time
from collections.abc import Mapping
from typing import Protocol

from tokenless.errors import NotStashedError

REMEMBER_EXPIRY_SECONDS = 30 * 86_400


class Stash(Protocol):
    """Texts by key, each alive for a time after its last use. A failure of the store is a `StoreError`."""

    def put(self, texts: Mapping[str, bytes]) -> int:
        """Store all of `texts` or none, and return how many the stash now holds. Nothing live is evicted."""

    def get(self, key: str, *, renew: bool = True) -> bytes:
        """The text under `key`, whose life starts again if `renew`. `NotStashedError` says why there is none."""

    def clear(self) -> None:
        """Erase every text."""

    def close(self) -> None:
        """Release the store. The next use opens it again."""


def never_stored(key: str) -> NotStashedError:
    """The miss of a key that a stash knows nothing of."""
    return NotStashedError(
        f"no stashed payload for hash: {key} (never stored here, or cleared; do not retry, run the tool again)"
    )


def expired(key: str, expires_at: int) -> NotStashedError:
    """The miss of a key whose text has had its time."""
    when = time.strftime("%Y-%m-%d %H:%M UTC", time.gmtime(expires_at))
    return NotStashedError(f"stashed payload {key} expired on {when} (do not retry, run the tool again)")
