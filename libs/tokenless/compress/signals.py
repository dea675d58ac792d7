"""Whether a line or a value reports a failure or a warning.

The answers decide only what a view keeps, never what it says, so they lean towards yes.
"""

import re
from collections.abc import Iterator
from enum import IntEnum
from functools import cache
from itertools import groupby


class Severity(IntEnum):
    """How much a piece of text matters to a reader who is looking for trouble."""

    ROUTINE = 0
    WARNING = 1
    FAILURE = 2


# Stems match inside names too (TypeError, OOMKilled, ERR_CONNECTION_REFUSED). Each starts with a literal and checks
# its left edge afterwards, which lets `re` skip ahead by first letter.
_STEMS = {
    Severity.FAILURE: r"""
        err(?:or|no|eur|o\b|\b(?<![a-z]err)|_(?<![a-z]err_)) fail(?!over|safe) fatal exception panic traceback crash
        crit(?:ical|\b) severe\b emerg\b abort denied refused reject forbidden unauthori[sz]ed un(?:reach|avail)able
        un(?:healthy|handled|caught|expected|resolved) unable\ to undefined\ (?:ref|sym) invalid illegal corrupt
        cannot can't could(?:\ not|n't) not\ (?:found|ok\b|permitted|allowed) no\ (?:such|space) timed\ ?out
        timeout(?![\w=:-]) out\ of\ memory killed seg(?:fault|mentation\ f) core\ dumped deadlock exceeded broken
        backoff evicted reset\ by\ peer fehl(?:er|geschlagen) échec échou fall(?:o\b|ó|id|it) falh fout\b błąd ошибк
        сбой не\ удалось помилк 错误 錯誤 失败 失敗 异常 異常 無法 无法 拒绝 超时 致命 エラー 例外 오류 실패 에러
        ✗ ✘ ✖ ❌
    """,
    Severity.WARNING: r"""
        warn wrn\b deprecat caution retry(?:ing|\b) degraded missing mismatch conflict expired suspended throttl
        insufficient unsupported vulnerab not\ ?ready avertissement advertencia aviso avviso waarschuwing ostrzeżenie
        предупрежд 警告 경고 ⚠
    """,
}
_NONE_BEFORE = r"(?:(?<![\w.:/-])0|\bno|\bzero|\bwithout) $"
_NONE_AFTER = r"""[a-z]{0,6}(?:\(s\))?["']?(?: ?[:=] ?(?:0(?![\w.])|null\b|none\b|false\b|\[\]|""))"""
_BLOCK_CHARS = 1 << 16


@cache
def _stems(level: Severity) -> re.Pattern[str]:
    """The stems under their first letters, so that `re` tries only the few that can match."""
    stems = sorted(re.split(r"(?<!\\)\s+", _STEMS[level].strip()))
    groups = groupby(stems, lambda stem: stem[0])
    return re.compile("|".join(f"{first}(?:{'|'.join(stem[1:] for stem in group)})" for first, group in groups))


@cache
def _negations() -> tuple[re.Pattern[str], re.Pattern[str]]:
    return re.compile(_NONE_BEFORE), re.compile(_NONE_AFTER)


def _find(lowered: str, level: Severity, start: int = 0) -> int:
    """Where `lowered` first reports `level`, or -1. "0 errors" and "failed=0" report nothing."""
    before, after = _negations()
    for match in _stems(level).finditer(lowered, start):
        at = match.start()
        if not before.search(lowered, max(at - 8, 0), at) and not after.match(lowered, match.end()):
            return at
    return -1


def is_failure(text: str) -> bool:
    """Whether `text` says that something went wrong."""
    return _find(text.lower(), Severity.FAILURE) >= 0


def severity(text: str) -> Severity:
    """The worst thing that `text` reports. It is falsy for routine text."""
    lowered = text.lower()
    for level in (Severity.FAILURE, Severity.WARNING):
        if _find(lowered, level) >= 0:
            return level
    return Severity.ROUTINE


def without_names(line: str) -> str:
    """`line` less its paths, options and compound names: a package called http-errors, or -Werror, reports nothing."""
    return re.sub(r"(?<!\S)(?:-\S++|[^\s/]*+/\S++|[\w+.]++(?:[-_][\w+.]++)++(?!\S))", "", line)


def reporting_lines(text: str, level: Severity = Severity.FAILURE) -> Iterator[int]:
    """The indexes, in `text.split("\\n")`, of the lines with a word of `level`. Lazy, and quicker than asking each."""
    index = start = 0
    while start < len(text):
        end = text.find("\n", start + _BLOCK_CHARS) + 1 or len(text)
        block, seen = text[start:end].lower(), 0
        while (at := _find(block, level, seen)) >= 0:
            index += block.count("\n", seen, at)
            yield index
            seen = block.find("\n", at) + 1 or len(block)
            index += 1
        index += block.count("\n", seen)
        start = end
