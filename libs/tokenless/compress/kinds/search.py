"""Matches from grep, ripgrep and their like, regrouped so that each file is named once."""

import re
from collections.abc import Iterator
from itertools import groupby, pairwise
from typing import NamedTuple

from tokenless.compress.clip import clip, clip_line
from tokenless.compress.fold import share_folder
from tokenless.compress.forms import common_end, common_start
from tokenless.compress.view import AppliedOperation, ContentType, Draft, Output, omitted

CONTENT_TYPE = ContentType.SEARCH_RESULTS
DATA_FILE = False

_SAMPLE_CHARS, _SAMPLE_LINES = 4_000, 40
_MAX_MATCH_CHARS = 1_000
_MIN_INDENTED_MATCHES = 80
"""Indentation costs about a token a line, so with fewer lines the note and the way back cost more."""
_MAX_UNNUMBERED_CONTEXT = 6
_RESERVED_CHARS = 400
_MIN_MERGED_FILES = 5
_MAX_MERGED_SHARE = 0.7
"""Matches that are apart from their file's others are harder to find, which a slight saving does not pay for."""
_MERGED_LEGEND = "[{a,b}:text stands for the matches a:text and b:text]"
_BRACE_SYNTAX = frozenset("{,}")

_PATH = r"(?![\d\s])((?:[A-Z]:\\)?[^:\n\t]{1,300})"
_NUMBERED = re.compile(rf"^{_PATH}:(\d+):(.*)", re.MULTILINE)
_UNNUMBERED = r"^(?!\d|https?:)((?=[^:\s]*(?:/|\.[A-Za-z]))[^:\s(,]{1,300}+):(?!:|//)()(.*)"
_COULD_BE_A_HIT = r"\n(?:[^\s:][^:\n]*+:|\S*?\d[=-])"
_ROW = r"(\d+)([:=-])(.*)"
_SEARCHES = re.compile(r"(?:^|[\s|;&(/])(?:[efz]?grep|rg|ag|ack|ugrep)\s|^(?:grep|search)", re.IGNORECASE)
_DIAGNOSTIC = r":\d+:(?:\d+:)? [^\s*]"
"""Compilers and linters put one space after the place; grep puts none, or the line's own indentation."""


class _Hit(NamedTuple):
    """A line of a file. With no path, it is some other line that the tool printed."""

    path: str
    number: str
    mark: str
    """A colon for a match, a dash for context, an equals sign for the enclosing function."""
    text: str


def recognises(output: Output) -> bool:
    """Whether most lines name a file and quote from it."""
    sample = output.text[:_SAMPLE_CHARS]
    if sample.count(":") < 2 or len(re.findall(_COULD_BE_A_HIT, f"\n{sample}")) < sample.count("\n") // 4:
        return False
    asked = bool(_SEARCHES.search(output.command) or _SEARCHES.search(output.tool_name))
    if not asked and len(re.findall(_DIAGNOSTIC, sample)) > sample.count("\n") // 4 and _is_a_run(output):
        return False
    sample = "\n".join(sample.split("\n")[:_SAMPLE_LINES])
    hits = [hit for hit in _parse(sample) if hit.path or hit.text not in ("", "--")]
    named = [hit for hit in hits if re.fullmatch(r"[^=\"']+" if asked else r"\S*(?:/|\.[A-Za-z])\S*", hit.path)]
    if len(named) < max(2, len(hits) * 0.7):
        return False
    return sum(map(_quotes_a_file, named)) > len(named) / 2


def _is_a_run(output: Output) -> bool:
    """Findings that no other kind would take are grouped by file, as matches are."""
    from tokenless.compress.kinds import build, log, test_run

    return any(kind.recognises(output) for kind in (build, test_run, log))


def _quotes_a_file(hit: _Hit) -> bool:
    """Not a count from `grep -c`, nor a log's line, whose time may even look like a line number."""
    if hit.number:
        return not re.fullmatch(r"\d\d:\d\d:\d\d", f"{hit.path[-2:]}:{hit.number}:{hit.text[:2]}")
    return not re.search(r"^\d+$|\d\d:\d\d:\d\d", hit.text)


def draft(output: Output) -> Draft:
    """Each file's path, then its lines as `number:text`, as `rg --heading` prints them."""
    hits = _parse(output.text)
    if any(not hit.path and re.match(r"\d+[:=-]|[:|]|--$", hit.text) for hit in hits):
        return Draft(output.text, (), lossless=True)  # such a line would read as a match in the file above it
    shown, notes = _trimmed(hits) if output.may_omit else (hits, [])
    text, lossless = _text(shown, notes), shown == hits
    if output.may_omit and len(merged := _merged(shown)) < len(shown):
        shorter = f"{_MERGED_LEGEND}\n{_text(merged, notes)}"
        if len(shorter) + _RESERVED_CHARS < len(text) * _MAX_MERGED_SHARE:
            text, lossless = shorter, False  # the order of the matches is lost
    limit = output.max_view_chars - _RESERVED_CHARS
    if output.may_omit and len(text) > limit:
        text, lossless = _sampled(_by_file(shown), notes, limit), False
    return Draft(text, (AppliedOperation.SEARCH_PATH_SHARING,), lossless=lossless)


def _by_file(hits: list[_Hit]) -> list[list[_Hit]]:
    return [list(run) for _, run in groupby(hits, lambda hit: hit.path)]


def _text(hits: list[_Hit], notes: list[str]) -> str:
    return "\n".join(share_folder([*_render(_by_file(hits)), *notes]))


def _merged(hits: list[_Hit]) -> list[_Hit]:
    """With a line that matches in many files said once, after all its places. Context needs its match beside it."""
    if any(hit.mark not in ("", ":") or not _BRACE_SYNTAX.isdisjoint(hit.path) for hit in hits):
        return hits
    merged = []
    for by_name in (True, False):  # files of one name come first, since they share most of their paths
        alike: dict[tuple[str, str], list[_Hit]] = {}
        for hit in hits:
            alike.setdefault((hit.text, hit.path.rpartition("/")[2] if by_name else ""), []).append(hit)
        named = ([hit for hit in found if hit.path] for found in alike.values() if len(found) >= _MIN_MERGED_FILES)
        common = [found for found in named if len({hit.path for hit in found}) >= _MIN_MERGED_FILES]
        merged += [_Hit(_places(found), "", ":", found[0].text) for found in common]
        said = {hit for found in common for hit in found}
        hits = [hit for hit in hits if hit not in said]
    return merged + hits


def _places(hits: list[_Hit]) -> str:
    """As a shell writes them: the folders that all begin with, and those that all end with, outside braces."""
    places = [f"{hit.path}:{hit.number}" if hit.number else hit.path for hit in hits]
    start = "".join(common_start(*places).rpartition("/")[:2])
    places = [place.removeprefix(start) for place in places]
    end = "".join(common_end(*places).partition("/")[1:])
    return f"{start}{{{','.join(place.removesuffix(end) for place in places)}}}{end}"


def _parse(text: str) -> list[_Hit]:
    lines = text.removesuffix("\n").split("\n")
    row = re.compile(_ROW)
    if any(a and not _NUMBERED.match(a) and not row.match(a) and row.match(b) for a, b in pairwise(lines[:3])):
        return list(_parse_headed(lines, row))
    numbered = sum(bool(re.match(r"[^:]*(?::\\[^:]*)?[:=-]\d+[:=-]|--$", line)) for line in lines[:50])
    pattern = _NUMBERED if numbered > len(lines[:50]) / 2 else re.compile(_UNNUMBERED)
    matches = [pattern.match(line) for line in lines]
    paths = {match[1] for match in matches if match}
    has_context = pattern is _NUMBERED and not all(matches)
    hits = []
    for line, match in zip(lines, matches, strict=True):
        hit = _context(line, paths) if has_context else None
        hits.append(hit or (_Hit(match[1], match[2], ":", match[3]) if match else _Hit("", "", "", line)))
    return [hit for hit in hits if hit.path or hit.text != "--" or pattern is not _NUMBERED]


def _parse_headed(lines: list[str], row: re.Pattern[str]) -> Iterator[_Hit]:
    path = ""
    for line, following in pairwise([*lines, ""]):
        if path and (match := row.match(line)):
            yield _Hit(path, *match.groups())
        elif not path or line != "--":
            path = line if row.match(following) and not row.match(line) else ""
            if line and not path:
                yield _Hit("", "", "", line)


def _context(line: str, paths: set[str]) -> _Hit | None:
    """`path-12-text` or `path=12=text`. Paths and texts hold dashes too, so the path must be one that has a match."""
    for dashes in re.finditer(r"([-=])(?=(\d+)\1)", line[:320]):
        if line[: dashes.start()] in paths:
            return _Hit(line[: dashes.start()], dashes[2], dashes[1], line[dashes.end(2) + 1 :])
    return None


def _trimmed(hits: list[_Hit]) -> tuple[list[_Hit], list[str]]:
    """Without the middle of minified lines, and without indentation where no context gives it meaning."""
    hits = [
        hit._replace(text=clip_line(hit.text, _MAX_MATCH_CHARS)) if hit.text[_MAX_MATCH_CHARS:] else hit for hit in hits
    ]
    indented = sum(hit.text.startswith(("  ", "\t")) for hit in hits)
    if indented < _MIN_INDENTED_MATCHES or any(hit.mark == "-" for hit in hits):
        return hits, []
    return [_Hit(path, number, mark, text.lstrip()) for path, number, mark, text in hits], ["[indentation omitted]"]


def _render(files: list[list[_Hit]]) -> Iterator[str]:
    hits = [hit for file in files for hit in file]
    runs = (list(run) for mark, run in groupby(hits, lambda hit: hit.mark) if mark == "-")
    near = max(map(len, runs), default=0) <= _MAX_UNNUMBERED_CONTEXT
    has_context = any(hit.mark == "-" for hit in hits)
    for file in files:
        path, number, mark, text = file[0]
        if not path:
            yield from (hit.text for hit in file)
        elif len(file) == 1 and mark == ":":
            yield f"{path}:{_row(file[0])}" if number else f"{path}:{text}"
        else:
            yield from (path, *(_blocks(file, near) if has_context else map(_row, file)), "")


def _row(hit: _Hit) -> str:
    return hit.number + hit.mark + hit.text


def _blocks(file: list[_Hit], near: bool) -> Iterator[str]:
    """Runs of adjacent lines. Context that is `near` its match has a bar in place of its number."""
    for count, (_, run) in enumerate(groupby(enumerate(file), lambda pair: int(pair[1].number[:18]) - pair[0])):
        block = [hit for _, hit in run]
        bare = near and any(hit.mark == ":" for hit in block)
        yield from ["--"] if count else []
        yield from (f"|{hit.text}" if bare and hit.mark == "-" else _row(hit) for hit in block)


def _sampled(files: list[list[_Hit]], notes: list[str], limit: int) -> str:
    """As many matches from the top of each file as fit, and where the others are; at the least, counts by file."""
    matches = [[hit for hit in file if hit.mark != "-"] for file in files]
    if context := sum(map(len, files)) - sum(map(len, matches)):
        notes = [*notes, omitted(context, "context line")]
    matches = [file for file in matches if file]
    for most in (10_000, 300, 100, 60, 40, 25, 15, 10, 6, 3, 1) if len(matches) * 20 < limit else ():
        text = "\n".join([*(line for file in matches for line in _first_of(file, most)), *notes])
        if len(text) <= limit:
            return text
    counts = [f"{file[0].path} {omitted(len(file), 'line')}" for file in matches if file[0].path]
    counts += [*(hit.text for file in matches for hit in file if not hit.path), *notes]
    return clip("\n".join(counts), limit)


def _first_of(file: list[_Hit], most: int) -> list[str]:
    lines, rest = list(_render([file[:most]])), file[most:]
    if rest:
        places = ",".join(hit.number for hit in rest) if rest[0].number and len(rest) <= 100 else ""
        lines.insert(
            len(lines) - (not lines[-1]), omitted(len(rest), "more line") + (f" at {places}" if places else "")
        )
    return lines
