"""TOON written and read with numbers as they were spelled.

The `toons` library passes numbers through floats, so they cross it as strings behind a mark that the text lacks.
"""

import json
import re
from typing import Any

import toons

from tokenless.compress import jsontext
from tokenless.compress.view import AppliedOperation, Draft

_NUMBER = r"-?(?:0|[1-9][0-9]*+)(?:\.[0-9]++)?(?:[eE][+-]?[0-9]++)?"
# This also finds numbers among the words of a string, which is harmless: there the mark is simply removed again.
_BEFORE_NUMBER = rf"(?<![^\s,|:])(?={_NUMBER}(?![^\s,|]))"
_NONCHARACTERS = range(0xFDD0, 0xFDF0)


def encode(value: Any) -> Draft | None:
    """`value` as TOON, or None unless that decodes to the same JSON, key order and spelling of numbers included."""
    try:
        source = jsontext.dumps(value)
        mark = _unused_mark(source)
        text = toons.dumps(json.loads(source, parse_int=mark.__add__, parse_float=mark.__add__)).replace(mark, "")
        if not text or _to_json(text, indent=None) != source:
            return None
    except (ValueError, RecursionError):
        return None
    return Draft(text, (AppliedOperation.TOON,), lossless=True)


def decode(text: str) -> str:
    """The JSON that a TOON document stands for, indented by 2. Raises `ValueError` if it is not TOON."""
    try:
        return _to_json(text.removeprefix("\ufeff"), indent=2)
    except RecursionError:
        raise ValueError("TOON is nested too deeply") from None


def _to_json(text: str, indent: int | None) -> str:
    mark = _unused_mark(text)
    try:
        value = toons.loads(re.sub(_BEFORE_NUMBER, mark, text))
    except ValueError as error:
        raise ValueError(str(error).replace(mark, "")) from None
    marked = json.dumps(value, ensure_ascii=False, indent=indent, separators=(",", ": " if indent else ":"))
    return "".join(re.split(rf'"{mark}({_NUMBER})"(?!:)', marked)).replace(mark, "")


def _unused_mark(text: str) -> str:
    escaped = {int(code, 16) for code in re.findall(r"\\u([fF][dD][0-9a-fA-F]{2})", text)}
    for code in _NONCHARACTERS:
        if code not in escaped and chr(code) not in text:
            return chr(code)
    raise ValueError("the text holds every Unicode noncharacter from U+FDD0 to U+FDEF")
