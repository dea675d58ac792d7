"""Pins: what was once sent in place of a text, and so must be sent in its place ever after."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

from tokenless.context.request import Call, Request, Text, digest


class Pin(NamedTuple):
    """The text to send, or None for the original. `bases` are the keys of the results that it points to."""

    text: str | None = None
    bases: tuple[str, ...] = ()


WHOLE = Pin()


@dataclass(slots=True)
class Entry:
    """One text of one tool result, at message `at`. Its `call` is None if that is not in the request."""

    key: str
    original: str
    sent: Text
    call: Call | None
    failed: bool
    at: int
    bases: tuple[str, ...] = ()
    archived: bool = False

    @property
    def archive_key(self) -> str:
        """The key of the pin that outranks its own once it is archived."""
        return f"{self.key}-archived"


def entries_of(request: Request) -> list[Entry]:
    """Every text of every result that the model reads, in order.

    A key depends neither on cache marks nor on how the text is wrapped.
    """
    calls: dict[str, Call] = {}
    entries = []
    for at, message in enumerate(request.messages):
        for call in message.calls:
            calls[call.id] = call
        for result in message.results:
            asked = calls.get(result.call_id)
            for text in () if asked and asked.by_program else result.texts:
                key = digest(result.call_id, text.value)
                entries.append(Entry(key, text.value, text, asked, result.failed, at))
    return entries


def apply(entry: Entry, pins: Mapping[str, Pin], intact: dict[str, Entry]) -> None:
    """Give `entry` its pinned text, and add it to the `intact` ones, which later results may point to.

    If the host has dropped what a pin points to, the original goes. The prefix has changed before this point anyway.
    """
    if archived := pins.get(entry.archive_key):
        entry.sent.value, entry.archived = archived.text or entry.original, True
        return
    pin = pins.get(entry.key, WHOLE)
    if pin.text is not None:
        if not all(base in intact for base in pin.bases):
            return
        entry.sent.value, entry.bases = pin.text, pin.bases
    intact.setdefault(entry.key, entry)
