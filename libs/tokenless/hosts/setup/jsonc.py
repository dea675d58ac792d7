"""Edits JSON, with comments and trailing commas, in place: every character outside the edit stays."""

import json
import re
from collections.abc import Sequence
from typing import Any, NamedTuple

EMPTY = "{}\n"

_STRING = r'"(?:[^"\\\n]|\\.)*+"?'
_COMMENT = re.compile(rf"{_STRING}|(//[^\n]*|/\*.*?\*/)|/\*.*", re.DOTALL)
_TRAILING_COMMA = re.compile(rf"{_STRING}|[\[{{]\s*,|(,)(?=\s*[\]}}])")
_BETWEEN = re.compile(r"[\s,:]*")
_DECODER = json.JSONDecoder()

Keys = Sequence[str | int]


class _Member(NamedTuple):
    key: str | int
    start: int
    value: int
    end: int


def loads(text: str) -> Any:
    """The data. An error names its line and column."""
    return json.loads(_blank(_TRAILING_COMMA, _blank(_COMMENT, text)))


def add(text: str, parent: Keys, key: str | None, value: object) -> str:
    """`text` with `value` last in the container at `parent`: under `key`, or as a list's item if that is None."""
    code = _blank(_COMMENT, text)
    opener, members, closer = _container(code, parent)
    outer = _indent(text, opener)
    step = re.search(r'^[ \t]+(?=")', code, re.MULTILINE)
    unit = step[0] if step else "  "
    name = "" if key is None else f"{json.dumps(key)}: "
    if members and "\n" not in text[opener:closer]:
        member = f" {name}{json.dumps(value, ensure_ascii=False)}"
    else:
        inner = _indent(text, members[-1].start) if members else outer + unit
        member = f"\n{name}{json.dumps(value, indent=unit, ensure_ascii=False)}".replace("\n", f"\n{inner}")
    at = len(text[:closer].rstrip())  # after a comment on the last member, which is to stay beside it
    if not members:
        return text[:at] + member + (text[at:] if "\n" in text[at:closer] else f"\n{outer}{text[closer:]}")
    last = members[-1].end
    if "," in code[last:closer]:
        return f"{text[:at]}{member},{text[at:]}"
    return f"{text[:last]},{text[last:at]}{member}{text[at:]}"


def remove(text: str, parent: Keys, key: str | int) -> str:
    """`text` without one member of the container at `parent`. It undoes `add`."""
    code = _blank(_COMMENT, text)
    opener, members, closer = _container(code, parent)
    index = max(index for index, member in enumerate(members) if member.key == key)
    member, following = members[index], members[index + 1 : index + 2]
    start = len(text[: member.start].rstrip())
    comma = code.find(",", member.end, following[0].start if following else closer)
    rest = text[member.end :] if comma < 0 else text[member.end : comma] + text[comma + 1 :]
    if code[start - 1] != text[start - 1] and "\n" in text[start : member.start] and not re.match(r"\s*\n", rest):
        start = member.start  # what follows would otherwise join the comment on the line above
    if len(members) == 1 and start == opener + 1 and rest.lstrip()[0] in "]}":
        rest = rest.lstrip()
    if comma < 0 and index:
        before = code.index(",", members[index - 1].end)
        return text[:before] + text[before + 1 : start] + rest
    return text[:start] + rest


def _blank(pattern: re.Pattern[str], text: str) -> str:
    """Spaces in place of the group that `pattern` finds, so that positions stay."""
    return pattern.sub(lambda found: re.sub(".", " ", found[0]) if found[1] else found[0], text)


def _container(code: str, keys: Keys) -> tuple[int, list[_Member], int]:
    """Where the container at `keys` opens, its members, and where it closes."""
    code = _blank(_TRAILING_COMMA, code)
    opener = _skip(code, 0)
    for key in keys:
        opener = {member.key: member.value for member in _members(code, opener)}[key]
    members = _members(code, opener)
    return opener, members, _skip(code, members[-1].end if members else opener + 1)


def _members(code: str, opener: int) -> list[_Member]:
    members: list[_Member] = []
    at = opener + 1
    while code[start := _skip(code, at)] not in "]}":
        key, at = _DECODER.raw_decode(code, start) if code[opener] == "{" else (len(members), start)
        value = _skip(code, at)
        at = _DECODER.raw_decode(code, value)[1]
        members.append(_Member(key, start, value, at))
    return members


def _skip(code: str, at: int) -> int:
    found = _BETWEEN.match(code, at)
    return found.end() if found else at


def _indent(text: str, at: int) -> str:
    line = text[text.rfind("\n", 0, at) + 1 : at]
    return line[: len(line) - len(line.lstrip())]
