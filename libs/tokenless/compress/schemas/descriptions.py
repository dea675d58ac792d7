"""The prose in tool definitions: what a caller must know stays, in whole sentences, and commentary goes."""

import re
from typing import Any

from tokenless.compress.names import words

_OPENING_CHARS = 200
_WORTH_CUTTING_CHARS = 40
_SENTENCE_END = re.compile(r" (?=[A-Z])(?<=[.!?] )(?<!\be\.g\. )(?<!\bi\.e\. )(?<!\bvs\. )(?<!\d\. )")
_ITEM = r" ?(?:[-*•]|\d+[.)]) "
_RULE = r"""(?ix)
    \b(?:must|never|always|only|not|no|none|cannot|without|unless|except|instead|avoid|prefer\w*|requir\w+|mandatory
    |need\ to|needs|ha(?:ve|s)\ to|ensure|make\ sure|be\ sure|before|after|first|until|once|either|exact\w*|one\ of
    |at\ (?:least|most)|up\ to|max\w*|min(?:imum)?|limit\w*|within|between|default\w*|omit\w*|otherwise|format\w*
    |deprecated|caution|careful\w*|warn\w*|important|note|danger\w*|irreversibl\w|permanent\w*|overwrit\w+|delet\w+
    |unsafe|insecure|risk\w*|arbitrary|destr\w+|secret\w*|sensitive|bill\w+|charge\w*|cost\w*|fail\w*|expir\w+
    |forbid\w*|prohibit\w*|disallow\w*|allowed|accept\w*|valid|invalid|support\w*|reject\w*|refus\w+|ignored|exclusive
    |absolute|relative|case.(?:in)?sensitive|encoded|unique|confirm\w*|approv\w+|permission\w*|should|shall
    |(?:milli)?seconds|minutes|bytes|utc|(?:if|when)\ (?:set|true|false|provided|specified|given|empty))\b
    |n['’]t\b|[`<>=]|\d|://|\b(?:e\.g|i\.e)\.|[^\x00-\x7f‐-‧→]
"""
"""Marks of a constraint, a warning or a literal. Text that is not English cannot be judged, so it counts too."""
_ENGLISH = r"(?i)\b(?:the|this|that|and|of|to|for|with|you|is|are)\b"
_FILLER = frozenset({"a", "an", "the", "of", "to", "for", "this", "s"})
_FILLER_CHARS = 20


def tidy(text: str) -> str:
    """`text` without spare white space or stuttered sentences. Code keeps its spacing."""
    if text.isprintable() and "  " not in text and "`" not in text:  # as most are
        return _without_repeats(text).strip()
    parts = re.split(r"(```.*?```|`[^`\n]*`)", text, flags=re.DOTALL)
    for index in range(0, len(parts), 2):
        lines = re.sub(r"[ \t]+", " ", parts[index].replace("\r\n", "\n"))
        lines = re.sub(r" ?\n(?: ?\n)*+(?: (?![-*•]))?", "\n", lines)  # a nested item keeps one space
        parts[index] = "\n".join(map(_without_repeats, lines.split("\n")))
    return "".join(parts).strip()


def _without_repeats(line: str) -> str:
    body = line.rstrip()
    sentences = _SENTENCE_END.split(body)
    if len(set(sentences)) == len(sentences):
        return line
    return (
        " ".join(now for last, now in zip([None, *sentences], sentences, strict=False) if now != last)
        + line[len(body) :]
    )


def shorten(text: str, terms: set[str]) -> str:
    """The opening of tidy `text` and each later sentence that states a rule or explains one of `terms`; then "…"."""
    if len(text) <= _OPENING_CHARS or "```" in text or not re.search(_ENGLISH, text):
        return text
    lines: list[str] = []
    heading, under_rule, position = "", False, 0
    # A line that starts in lower case continues a wrapped sentence.
    for line in re.split(r"\n(?![a-z]+[ ,.])", text):
        is_item = bool(re.match(_ITEM, line))
        # What a kept colon introduces is part of its sentence.
        under_rule = bool(lines) and ((under_rule and is_item) or (not heading and lines[-1].endswith(":")))
        kept = []
        for sentence in _SENTENCE_END.split(line):
            opening = position < _OPENING_CHARS and not (position and sentence.endswith(":"))
            if opening or under_rule or "`" in line or _matters(sentence, terms):
                kept.append(sentence)
            position += len(sentence) + 1
        if kept:
            lines += [heading] if heading and (is_item or not line.endswith(":")) else []
            lines.append(" ".join(kept))
            heading = ""
        elif not is_item:
            heading = line if line.endswith(":") else ""
    shortened = "\n".join(lines)
    return text if len(shortened) + _WORTH_CUTTING_CHARS > len(text) else shortened + "…"


def _matters(sentence: str, terms: set[str]) -> bool:
    body = re.sub(f"^{_ITEM}", "", sentence)
    return bool(re.search(_RULE, body)) or not terms.isdisjoint(re.findall(r"[\w-]+", body))


def restates(text: str, known: str) -> bool:
    """Whether `text` has no word that `known` lacks, as with "The user ID" for `user_id`."""
    if len(text) > 2 * len(known) + _FILLER_CHARS or not re.fullmatch(r"[\w\s.']*", text):
        return False
    return _words(text) <= _words(known) | _FILLER


def _words(text: str) -> set[str]:
    return set(words(text).split("_")) - {""}


def choices(schema: dict[str, Any]) -> set[str]:
    """The strings in a schema's `enum`."""
    listed = schema.get("enum")
    return {choice for choice in listed if isinstance(choice, str)} if isinstance(listed, list) else set()
