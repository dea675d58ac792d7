"""Lists of qualified names, such as the tests that a runner collected: neighbours in one scope share a line."""

import re

from tokenless.compress.listings import paths
from tokenless.compress.view import AppliedOperation, ContentType, Draft, Output

CONTENT_TYPE = ContentType.PLAIN_TEXT
DATA_FILE = False

LEGEND = "[a::{x y} stands for the lines a::x and a::y]"

_SAMPLE_CHARS = 6_000
_MIN_NAMES = 20
_NAME = re.compile(r"([\w./-]++(?:::\w++(?=::))*+::)([^\s{}]++)")


def recognises(output: Output) -> bool:
    """Whether nearly every line is a name with its scope, and nothing else."""
    lines = output.text[:_SAMPLE_CHARS].split("\n")
    return sum(bool(_NAME.fullmatch(line)) for line in lines) >= max(_MIN_NAMES, len(lines) * 0.8)


def draft(output: Output) -> Draft | None:
    """The names by scope. A list that overflows is left to the kinds that can cut one."""
    lines = output.text.split("\n")
    if any(line.endswith("}") for line in lines):
        return None
    entries = ((match[1], match[2]) if (match := _NAME.fullmatch(line)) else (line, "") for line in lines)
    text = "\n".join([LEGEND, *paths.braced(entries)])
    if output.may_omit and len(text) > output.max_view_chars:
        return None
    return Draft(text, (AppliedOperation.SEARCH_PATH_SHARING,), lossless=True)
