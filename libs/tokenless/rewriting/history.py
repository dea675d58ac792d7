"""One request's tool results, and the pins that decide what is sent for them."""

from collections.abc import Mapping

from tokenless.context import pins
from tokenless.context.pins import WHOLE, Entry, Pin
from tokenless.context.request import Request
from tokenless.errors import StoreError
from tokenless.rewriting.pins import Conversation, Held, Pins
from tokenless.settings import Warn


class PinsUnreadableError(StoreError):
    """What was sent before is not known, so the request must be retried, not forwarded."""


class History:
    """Reads the pins of `conversation`. Without a `store` nothing can be pinned, and so nothing is changed."""

    def __init__(self, request: Request, conversation: Conversation, store: Pins | None, warn: Warn) -> None:
        self.request = request
        self.conversation = conversation
        self.entries = pins.entries_of(request)
        self.new = [entry for entry in self.entries if entry.at >= request.newest_turn]
        self.intact: dict[str, Entry] = {}
        self.is_first = all(message.role != "assistant" for message in request.messages)
        self._store = store
        self._warn = warn
        self.held, self._unsaved = self._read(store) if store else (Held({}), {})
        self.pins = self._unsaved | self.held.pins
        self.is_fork = any(pin != WHOLE for pin in self._unsaved.values())

    def settle_the_past(self) -> None:
        """Pin what a fork inherits, and as whole the old results that nobody has pinned."""
        if self._unsaved:
            self.pin(self._unsaved)

    def pin(self, new: Mapping[str, Pin]) -> bool:
        """Whether all of `new` now stands because of this call. Either way `pins` has what does stand."""
        if self._store is None:
            return False
        try:
            earlier = self._store.add(self.conversation, new)
        except StoreError as error:
            self._warn(f"leaving new results as they are, since they cannot be pinned: {error}")
            return False
        self.pins |= {**new, **earlier}
        return not earlier

    def apply(self, entry: Entry) -> None:
        """Give `entry` its pinned text. Entries must come in order."""
        pins.apply(entry, self.pins, self.intact)

    def _read(self, store: Pins) -> tuple[Held, dict[str, Pin]]:
        newest = self.request.newest_turn
        try:
            held = store.load(self.conversation)
            unknown = [entry.key for entry in self.entries if entry.at < newest and entry.key not in held.pins]
            inherited = store.inherited(self.conversation, unknown[-1]) if unknown else {}
        except StoreError as error:
            raise PinsUnreadableError(f"this conversation's pins cannot be read: {error}") from error
        found = dict.fromkeys(unknown, WHOLE) | inherited
        return held, {key: pin for key, pin in found.items() if key not in held.pins}
