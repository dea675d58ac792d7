"""A part of a stashed original, so that one missing fact costs a few tokens."""

import re
from collections.abc import Iterator
from itertools import islice
from typing import Any, NamedTuple

from tokenless.compress import jsontext

_MAX_HITS = 200
_WHOLE_LINE_CHARS = 500
_WINDOW_CHARS = 100
_KEYS_LISTED = 30
_STEP = r"""(?x)
    (?P<descend>\.\.(?!\.)) | \.?(?P<every>\*|\[\s*\*?\s*\])
  | \.?\[\s*(?P<index>-?\d{1,18})\s*\] | \.?\[\s*(?P<slice>(?:-?\d{1,18})?:(?:-?\d{1,18})?)\s*\]
  | \.?\[\s*(?P<quoted>"(?:[^"\\]|\\.)*+"|'[^']*+')\s*\] | \.?(?P<dotted>"(?:[^"\\]|\\.)*+")
  | \.?(?P<name>[^.\[\]"'|*()]++)
"""


class Selection(NamedTuple):
    """What to take from a text. Several apply in the order path, lines, chars, grep; none takes all of it."""

    lines: str | None = None
    grep: str | None = None
    path: str | None = None
    chars: str | None = None


def select(text: str, selection: Selection) -> str:
    """The selected part of `text`. Raises `ValueError`, naming the cause, if the selection cannot be made."""
    first_line = first_char = 1
    if selection.path is not None:
        text = _at_path(text, selection.path)
    if selection.lines is not None:
        lines = re.findall(r"[^\n]*\n|[^\n]+", text)
        span = _span(selection.lines, len(lines), "line")
        first_line += span.start
        first_char += sum(map(len, lines[: span.start]))
        text = "".join(lines[span])
    if selection.chars is not None:
        span = _span(selection.chars, len(text), "character")
        first_line += text.count("\n", 0, span.start)
        first_char += span.start
        text = text[span]
    if selection.grep is not None:
        text = _grep(text, selection.grep, first_line, first_char)
    return text


def _span(written: str, size: int, unit: str) -> slice:
    match = re.fullmatch(r"([0-9]{0,18})(?:(-|–|:|,|\.\.)([0-9]{0,18}))?", "".join(written.split()))
    if not match or not (match[1] or match[3]):
        raise ValueError(f"{unit} range must look like 10-20, 10-, -20 or 10, not {written!r}")
    first = int(match[1] or 1)
    last = int(match[3] or max(size, first)) if match[2] else first
    if first < 1 or last < first:
        raise ValueError(f"{unit} range {written!r} must count from 1 and not end before it starts")
    if first > size:
        raise ValueError(f"{unit} {first} is past the end: the last {unit} is {size}")
    return slice(first - 1, last)


def _grep(text: str, pattern: str, first_line: int, first_char: int) -> str:
    import re2  # linear time, whatever pattern a model writes

    options = re2.Options()
    options.log_errors = False
    try:
        compiled = re2.compile(pattern, options)
    except re2.error as error:
        cause = error.args[0].decode(errors="replace")
        raise ValueError(f"bad pattern {pattern!r} (RE2 syntax: no lookaround or backreferences): {cause}") from None
    # RE2 reads UTF-8, which has no lone surrogates; each becomes one "?", so positions hold.
    searchable = text.encode(errors="replace").decode()
    hits = list(islice(_hits(searchable, compiled, first_line, first_char), _MAX_HITS + 1))
    if len(hits) > _MAX_HITS:
        hits[-1] = f"[stopped after {_MAX_HITS} matches; narrow the pattern or give a range]"
    shown = "\n".join(filter(None, hits))
    hint = r" (\| is a literal bar; | separates alternatives)" if r"\|" in pattern else ""
    return (shown or f"No line matches {pattern}{hint}") + "\n"


def _hits(text: str, pattern: Any, first_line: int, position: int) -> Iterator[str]:
    """A numbered line or window per match; an empty string for a match that the last window already shows."""
    for number, raw in enumerate(text.removesuffix("\n").split("\n"), first_line):
        line = raw.removesuffix("\r")
        if len(line) <= _WHOLE_LINE_CHARS:
            if pattern.search(line):
                yield f"{number}:{line}"
        else:
            end = 0
            for match in pattern.finditer(line):
                if 0 < match.end() <= end:
                    yield ""
                    continue
                start = max(match.start() - _WINDOW_CHARS, 0)
                end = min(match.end() + _WINDOW_CHARS, start + _WHOLE_LINE_CHARS, len(line))
                window = "…" * (start > 0) + line[start:end] + "…" * (end < len(line))
                yield f"{number} (chars {position + start}-{position + end - 1}):{window}"
        position += len(raw) + 1


def _at_path(text: str, path: str) -> str:
    """One string as its text; anything else as JSON, a value to a line.

    JSONPath libraries are no use here: they refuse jq's spelling and cannot step into JSON held in a string.
    """
    steps = _steps(path)
    try:
        values = [_document(text.removeprefix("\ufeff"))]
        for step in steps:
            parents = list(map(_opened, values))
            values = [child for parent in parents for child in _children(parent, step)]
            if not values:
                raise ValueError(f"nothing at {step[0]!r} in path {path!r}: {_describe(parents[0])}")
        if len(values) == 1 and type(values[0]) is str:
            return values[0]
        return "".join(f"{jsontext.dumps(value)}\n" for value in values)
    except RecursionError:
        raise ValueError("the JSON is nested too deeply for a path; select by pattern or characters") from None


def _steps(path: str) -> list[re.Match[str]]:
    rest = re.sub(r"^\$(?=[.\[]|$)", "", path.strip())
    steps, position = [], 0
    while rest[position:] not in ("", "."):
        step = re.compile(_STEP).match(rest, position)
        if step is None:
            raise ValueError(f'cannot read path {path!r} at {rest[position:]!r}; write it like .a[0].b, .a[]."b c"')
        steps.append(step)
        position = step.end()
    if sum(step.lastgroup == "descend" for step in steps) > 1:
        raise ValueError(f"path {path!r} may hold '..' only once")  # each one multiplies the work by the depth
    return steps


def _document(text: str) -> Any:
    try:
        return jsontext.loads(text)
    except ValueError as error:
        try:
            return [jsontext.loads(line) for line in text.split("\n") if line.strip()]
        except ValueError:
            raise ValueError(f"a path needs JSON or JSON Lines, and this is neither: {error}") from None


def _opened(value: Any) -> Any:
    if type(value) is str and value.lstrip().startswith(("{", "[")):
        try:
            return _document(value)
        except ValueError:
            return value
    return value


def _members(value: Any) -> list[Any]:
    return list(value.values()) if isinstance(value, dict) else value if isinstance(value, list) else []


def _descendants(value: Any) -> Iterator[Any]:
    yield value
    for member in _members(value):
        yield from _descendants(_opened(member))


def _children(value: Any, step: re.Match[str]) -> list[Any]:
    kind = step.lastgroup or ""
    written = step[kind]
    if kind == "descend":
        return list(_descendants(value))
    if kind == "every":
        return _members(value)
    if isinstance(value, list):
        if kind == "slice":
            return value[slice(*(int(end) if end else None for end in written.split(":")))]
        if re.fullmatch("-?[0-9]{1,18}", written) and -len(value) <= int(written) < len(value):
            return [value[int(written)]]
    if isinstance(value, dict):
        name = jsontext.loads(written) if written[0] == '"' else written.strip("'")
        return [item for key, item in value.items() if str(key) == name]
    return []


def _describe(value: Any) -> str:
    if isinstance(value, dict):
        keys = jsontext.dumps([key[:_WINDOW_CHARS] for key in islice(value, _KEYS_LISTED)])
        more = f" and {len(value) - _KEYS_LISTED} more" if len(value) > _KEYS_LISTED else ""
        return f"the object there has the keys {keys}{more}"
    if isinstance(value, list):
        return f"the array there has length {len(value)} and counts from 0"
    return "the value there is neither an object nor an array"
