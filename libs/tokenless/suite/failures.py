"""Our errors on the wire, so that a remote call fails as the local one would."""

from tokenless.errors import InvalidInputError, NotStashedError, StatsNotFoundError, StoreError, TokenlessError

_KINDS = {
    "invalid_input": (400, InvalidInputError),
    "not_stashed": (404, NotStashedError),
    "not_found": (404, StatsNotFoundError),
    "unavailable": (503, StoreError),
    "refused": (422, TokenlessError),
}


def describe(error: TokenlessError) -> tuple[int, str]:
    """The HTTP status and the kind of `error`."""
    return next((status, kind) for kind, (status, error_type) in _KINDS.items() if isinstance(error, error_type))


def rebuild(kind: str, detail: str) -> TokenlessError:
    """The error that a service described."""
    return _KINDS.get(kind, _KINDS["unavailable"])[1](detail)
