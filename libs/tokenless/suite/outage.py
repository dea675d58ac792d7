"""Tells of an outage without repeating itself at every retry."""

from tokenless.settings import Warn


class Outage:
    """Warns when the trouble starts, and again only when its cause changes."""

    def __init__(self, warn: Warn) -> None:
        self._warn = warn
        self._said = ""

    def report(self, message: str) -> None:
        """Note one more failure."""
        if message != self._said:
            self._warn(message)
        self._said = message

    def end(self) -> None:
        """Note a success, after which the same failure is news again."""
        self._said = ""
