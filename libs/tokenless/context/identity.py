"""`compact-v1`: the first clause of the system prompt, which another may replace."""

import re
from typing import NamedTuple

from tokenless.context.request import Request, Text, digest

_CLAUSE = re.compile(r"\s*+([^\n]+?(?:[.!?;](?=\s|$)|[。！？]|(?=\r?\n)|$))")
_ATTRIBUTION = "x-anthropic-billing-header:"  # Claude Code's first block, which is for the provider


class Clause(NamedTuple):
    """Where the first clause stands."""

    text: Text
    start: int
    end: int

    @property
    def words(self) -> str:
        """The clause, with its closing mark."""
        return self.text.value[self.start : self.end]

    @property
    def key(self) -> str:
        """The key of its pin."""
        return digest("identity", self.words)

    def swap(self, other: str) -> None:
        """Put `other` in its place."""
        self.text.value = self.text.value[: self.start] + other + self.text.value[self.end :]


def first_clause(request: Request) -> Clause | None:
    """The system prompt up to the end of its first sentence or line."""
    leading = next((message for message in request.messages if message.role != "tool"), None)
    for text in request.system or (leading.texts if leading and leading.role == "system" else ()):
        if not text.value.startswith(_ATTRIBUTION) and (match := _CLAUSE.match(text.value)):
            return Clause(text, *match.span(1))
    return None
