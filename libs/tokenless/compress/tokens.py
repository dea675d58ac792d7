"""Token counts: exact o200k_base, which decides, and the two estimates that Tokenless's interface reports."""

import re
import sys
from collections.abc import Callable
from functools import cache
from typing import cast

HEURISTIC_ID = "heuristic-v1"
BYTES_ID = "utf8-bytes-v1"

_CJK_RUN = (
    "[\u3040-\u30ff\u3100-\u312f\u3400-\u4dbf\u4e00-\u9fff\uac00-\ud7af\uf900-\ufaff"
    "\U00020000-\U0002a6df\U0002a700-\U0002ebef\U00030000-\U0003134f]+"
)
_WORTH_THE_FAST_COUNTER = 8_000_000
"""The characters after which toktok, which counts several times as fast as rs-bpe, has made up for its slow start."""

_counted = 0


@cache
def _quick_to_load() -> Callable[[str], int]:
    from rs_bpe.bpe import openai

    return cast("Callable[[str], int]", openai.o200k_base().count)


def count(text: str) -> int:
    """The exact number of o200k_base tokens. The vocabulary ships in the wheels, whose counts agree."""
    global _counted
    _counted += len(text)
    if _counted < _WORTH_THE_FAST_COUNTER and sys.version_info < (3, 14):  # rs-bpe has no wheel from there on
        return _quick_to_load()(text)
    import toktok

    return int(toktok.batch_count([text], "o200k_base", threads=1)[0])


def prepare_for_many() -> None:
    """Load the fast counter now, in a process that will live long enough to need it."""
    global _counted
    _counted = _WORTH_THE_FAST_COUNTER
    count("")


def estimate(text: str) -> int:
    """Protocol v2's `heuristic-v1`: one token per CJK character and per four other characters."""
    cjk = 0
    if not text.isascii():
        wide = text.encode(errors="ignore").translate(None, bytes(range(128))).decode()
        cjk = sum(map(len, re.findall(_CJK_RUN, wide)))
    return cjk + -(-(len(text) - cjk) // 4)


def estimate_bytes(size: int) -> int:
    """The estimate in statistics and SLS lines: one token per four UTF-8 bytes."""
    return -(-size // 4)
