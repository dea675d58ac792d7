"""How scalars, keys and paths are spelled.

Spaces separate everything, because a space joins the next word's token and a comma, tab or bar does not.
"""

import re
from collections.abc import Iterable, Iterator
from functools import lru_cache
from itertools import groupby
from json.encoder import encode_basestring

from tokenless.compress.jsontext import NUMBER

Path = tuple[str, ...]
"""The steps to a field, each already spelled: `name`, `"a.b"`, `[0]` or `(json)`."""

ABSENT = "-"
"""The cell of a record that lacks the field."""

COVERED = ""
"""The cell of a field that another column speaks for in this row, such as `user.name` where `user=null`."""

EMBEDDED = "(json)"
"""The step from a string into the JSON that it holds."""

EACH = "[]"
"""The step to every item of a short array. The cell is an array too, with a value for each item."""

_CONTROL = r"\x00-\x1f\x7f\x85\u2028\u2029"
_SPACE = r" \xa0\u1680\u2000-\u200a\u202f\u205f\u3000"
"""The rest of what `\\s` matches. Spelled out, it makes a class that is read several times as fast."""
_BARE_KEY = re.compile(rf'[^\s{_CONTROL}"`=.{{}}\[\]()]+').fullmatch
_BARE_STRING = re.compile(
    rf'(?!(?:-|null|true|false|NaN|-?Infinity|{NUMBER})\Z|[#`]|\w++=)[^{_SPACE}{_CONTROL}"{{}}\[\]]++'
).fullmatch
_BARE_TEXT = re.compile(rf'(?!-\Z|[#`"])[^\s{_CONTROL}]+').fullmatch
_NEEDS_ESCAPES = re.compile(rf"[`{_CONTROL}]").search


@lru_cache(4096)
def key(name: str) -> str:
    """A key, quoted only if it could be taken for a path or for punctuation."""
    return name if _BARE_KEY(name) else encode_basestring(name)


def string(value: str) -> str:
    """A JSON string, quoted only if it could be taken for another type or for more than one value."""
    return value if _BARE_STRING(value) else encode_basestring(value)


def text(value: str) -> str:
    """A cell of a table that has no types. Backticks keep quotes and backslashes as the tool printed them."""
    if _BARE_TEXT(value):
        return value
    if ('"' in value or "\\" in value) and not _NEEDS_ESCAPES(value):
        return f"`{value}`"
    return encode_basestring(value)


def template(before: str, reference: str, after: str) -> str:
    """A string made of another field between fixed texts."""
    whole = before + reference + after
    return whole if _BARE_STRING(f"{before}_{after}") else encode_basestring(whole)


@lru_cache(4096)
def dotted(path: Path) -> str:
    """`a.b[0].c`."""
    return "".join([step if step[0] == "[" else "." + step for step in path]).removeprefix(".")


def fields(pairs: Iterable[tuple[Path, str]]) -> str:
    """`a=1 b{c=2 d.e=3}`: neighbours share their parent's name. A field with no text is only named."""
    return " ".join(_parts(pairs, 0))


def _parts(pairs: Iterable[tuple[Path, str]], depth: int) -> Iterator[str]:
    for (step, is_last), group in groupby(pairs, lambda pair: (pair[0][depth], len(pair[0]) == depth + 1)):
        if is_last:
            yield from (f"{step}={value}" if value else step for _, value in group)
        elif len(inner := list(_parts(group, depth + 1))) > 1:
            yield f"{step}{{{' '.join(inner)}}}"
        else:
            yield step + inner[0] if inner[0][0] == "[" else f"{step}.{inner[0]}"
