"""Our errors on the wire, so that a remote call fails as the local one would."""

from tokenless.errors import InvalidInputError, NotStashedError, StatsNotFoundError, StoreError, TokenlessError


class TooLargeError(InvalidInputError):
    """A message is more than its transport carries."""


_KINDS = {
    "too_large": (413, TooLargeError),
    "invalid_input": (400, InvalidInputError),
    "not_stashed": (404, NotStashedError),
    "not_found": (404, StatsNotFoundError),
    "unavailable": (503, StoreError),
    "refused": (403, TokenlessError),
}


def describe(error: Exception) -> tuple[int, str, str]:
    """The HTTP status, kind and detail of `error`. The message of one that is not ours may quote tool output."""
    for kind, (status, error_type) in _KINDS.items():
        if isinstance(error, error_type):
            return status, kind, str(error)[:2000].encode(errors="backslashreplace").decode()
    return 500, "unavailable", f"the service failed with {type(error).__name__}"


def rebuild(kind: str, detail: str) -> TokenlessError:
    """The error that a service described."""
    return _KINDS.get(kind, _KINDS["unavailable"])[1](detail)
