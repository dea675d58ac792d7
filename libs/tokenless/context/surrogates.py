"""Carries the escape of half a surrogate pair, such as a host leaves when it cuts a text, through a JSON parser.

No UTF-8 holds such a half, so the `\\u` of its escape is swapped for noncharacters, which no text should hold.
"""

import re

MASK = "\ufdd0\ufdef\ufdd1"

_HALF = rb"[dD][89a-fA-F][0-9a-fA-F]{2}"
# An escaped backslash and a whole pair are matched only to be stepped over.
_ESCAPE = re.compile(rb"\\(?:\\|u[dD][89abAB]\w\w\\u[dD][c-fC-F]\w\w|u(%b))" % _HALF)
_MASKED = re.compile(rb"%b(?=%b)" % (MASK.encode(), _HALF))


def masked(body: bytes) -> bytes:
    """JSON with each lone half made ordinary text."""
    return _ESCAPE.sub(lambda found: MASK.encode() + found[1] if found[1] else found[0], body)


def unmasked(body: bytes) -> bytes:
    """JSON with its lone halves back."""
    return _MASKED.sub(rb"\\u", body)
