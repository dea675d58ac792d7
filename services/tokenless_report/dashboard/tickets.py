"""Proofs of the token that expire, so that the token itself is never in a URL, a process list or a cookie."""

import hmac
import secrets
import time

LINK, COOKIE = "link", "cookie"
SECONDS = {LINK: 300, COOKIE: 7 * 86_400}


def issue(token: str, use: str) -> str:
    """A ticket for one of the two uses."""
    claim = f"{int(time.time()) + SECONDS[use]}.{secrets.token_hex(8)}"
    return f"{claim}.{_signature(token, use, claim)}"


def is_valid(token: str, use: str, ticket: str) -> bool:
    """Whether `ticket` was issued for this token and use, and has time left."""
    claim, _, signature = ticket.rpartition(".")
    signed = ticket.isascii() and hmac.compare_digest(signature, _signature(token, use, claim))
    return signed and time.time() < int(claim.partition(".")[0])


def _signature(token: str, use: str, claim: str) -> str:
    return hmac.new(token.encode(), f"{use} {claim}".encode(), "sha256").hexdigest()
