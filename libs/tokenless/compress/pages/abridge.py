"""Fits long Markdown to a limit so that the reader still sees what each part is about, and so what to retrieve."""

import re
from bisect import bisect_right
from collections import Counter
from html import unescape
from itertools import accumulate, pairwise

from tokenless.compress import clip
from tokenless.compress.view import omitted

_LEGEND = "[Abridged: […] marks omitted sentences. Retrieve the section that you need before relying on it.]"
_NOTE_CHARS = 30
_LEAST_BLOCK_CHARS = 40
_MIN_SECTIONS = 4
_MAX_TIMES_OVER = 8
"""A longer page keeps so little of each section that its first paragraphs tell more whole."""
_CODE = r"(?ms)^ *+```.*?(?:^ *+```$|\Z)"
_BLOCK = rf"{_CODE}|^[^\n]++"
_SENTENCE_END = r"(?<!e\.g)(?<!i\.e)[.!?](?= [^a-z])|。"


def with_line_ranges(markdown: str, html: str, first_line: int) -> str:
    """`markdown` with each heading followed by the lines of `html` that its section takes, ready for `--lines`."""
    starts, at, line = [], 0, first_line
    for heading in re.finditer(r"(?is)<h[1-6][\s>](.{0,1000}?)</h[1-6]", html):
        line, at = line + html.count("\n", at, heading.start()), heading.start()
        starts.append((_letters(unescape(re.sub(r"<[^<>]*+>?", "", heading[0]))), line))
    starts.append(("", 1 + line + html.rstrip().count("\n", at)))
    counts = Counter(name for name, _ in starts)
    ranges = {
        name: f" [lines {a}-{b - 1}]" for (name, a), (_, b) in pairwise(starts) if counts[name] == 1 and a < b - 1
    }
    return re.sub(
        rf"{_CODE}|^(#++ [^\n]++)", lambda block: block[0] + ranges.get(_letters(block[1] or ""), ""), markdown
    )


def _letters(text: str) -> str:
    return "".join(filter(str.isalnum, text))


def abridged(markdown: str, limit: int) -> str:
    """Longer `markdown` within `limit`: the start of every paragraph if there is room, else of every section."""
    text = _fitted(markdown, limit - len(_LEGEND))
    return f"{text}\n{_LEGEND}"


def _fitted(markdown: str, limit: int) -> str:
    blocks = re.findall(_BLOCK, markdown)
    if _LEAST_BLOCK_CHARS * len(blocks) <= limit:
        stops = list(map(_stops, blocks))

        def text(allowance: int) -> str:
            return "\n".join(_start(block, ends, allowance) for block, ends in zip(blocks, stops, strict=True))

        if fitting := bisect_right(range(limit), limit, key=lambda allowance: len(text(allowance))):
            return text(fitting - 1)
    if len(markdown) <= _MAX_TIMES_OVER * limit:
        # What each thing is comes before any example of it.
        leads = (_start(block, _stops(block), 0) for block in blocks if not _is_code(block))
        samples = sum(map(_is_code, blocks))
        markdown = "\n".join([*[omitted(samples, "code sample")] * bool(samples), *leads])
    return clip.clip(_by_section(markdown, limit), limit)


def _stops(block: str) -> list[int]:
    """Where a block may end: code after any line, prose after any sentence, and a heading or a table's row nowhere."""
    if block.startswith(("#", "|")):
        return []
    if _is_code(block):
        return [match.start() for match in re.finditer("\n", block)][1:-1]
    return [match.end() for match in re.finditer(_SENTENCE_END, block) if match.end() > _LEAST_BLOCK_CHARS]


def _is_code(block: str) -> bool:
    return block.lstrip().startswith("```")


def _start(block: str, stops: list[int], allowance: int) -> str:
    """The sentences or lines of `block` that fit in `allowance`, and the first in any case."""
    if len(block) <= allowance or not stops:
        return block
    end = stops[max(bisect_right(stops, allowance) - 1, 0)]
    if len(block) - end < 2 * _NOTE_CHARS:
        return block
    if _is_code(block):
        lines = block.count("\n", end) - 1
        return f"{block[:end]}\n{omitted(lines, 'line')}\n```"
    return f"{block[:end]} […]"


def _by_section(markdown: str, limit: int) -> str:
    """Give every section the same allowance, so that a long page keeps all its headings and how each part begins."""
    sections: list[list[str]] = [[]]
    fenced = False
    for line in markdown.split("\n"):
        fenced ^= line.lstrip().startswith("```")
        if not fenced and re.match("#{1,6} ", line):
            sections.append([])
        sections[-1].append(line)
    sizes = [sum(map(len, lines)) + len(lines) for lines in sections]
    if len(sections) < _MIN_SECTIONS:
        return markdown
    room = limit
    # Shortest first, so that what one leaves unused goes to the longer ones.
    for done, index in enumerate(sorted(range(len(sections)), key=sizes.__getitem__)):
        allowance = room // (len(sections) - done)
        if sizes[index] > allowance:
            sections[index] = _opening(sections[index], allowance - _NOTE_CHARS)
        room -= sum(map(len, sections[index])) + len(sections[index])
    return "\n".join(line for lines in sections for line in lines)


def _opening(lines: list[str], allowance: int) -> list[str]:
    """A section's heading and the whole lines that fit after it."""
    count = max(sum(end <= allowance for end in accumulate(len(line) + 1 for line in lines)), 1)
    kept = lines[:count]
    if sum(line.lstrip().startswith("```") for line in kept) % 2:
        kept.append("```")
    rest = sum(map(bool, lines[count:]))
    return [*kept, omitted(rest, "line")] if rest else kept
