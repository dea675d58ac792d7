"""Where originals wait to be retrieved. This is the only place that holds new tool output."""

from collections.abc import Mapping
from typing import Protocol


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
