"""The errors that callers may catch. Each message names its cause and holds no tool output."""


class TokenlessError(Exception):
    """A valid request could not be served."""


class InvalidInputError(TokenlessError, ValueError):
    """The request itself is at fault, so repeating it cannot help."""


class StoreError(TokenlessError):
    """A store is full, locked, read-only, corrupt or out of reach."""


class StoreBusyError(StoreError):
    """Another writer held a store for longer than we wait."""


class NotStashedError(TokenlessError):
    """The stash has no text under a key."""


class StatsNotFoundError(TokenlessError, LookupError):
    """No record matches a statistics query."""
