"""Stack traces of any language, with recursion said once and library frames counted."""

import re
from collections.abc import Iterator
from functools import cache
from itertools import groupby
from typing import NamedTuple

from tokenless.compress.repeats import cycles
from tokenless.compress.view import omitted

FRAME = r"""
    [ |]*+(?P<outermost_first>File\ "[^"\n]++",\ line\ \d|[^\s:]++:\d++:\ in\ [\w<])    # Python, pytest
  | [ \t]++at\ \S.*(?:\)|:\d++|:line\ \d++|\.jar:[^\]\n]{0,40}\]|na\])$                 # Node, JVM, .NET
  | \ *+❯\ .*:\d++$                                                                     # Vitest
  | [ \t]*+(?:from\ |\#\ )?(?:<internal:)?[^\s:]++:\d++:in\ [`'][^'\n]*+'$              # Ruby
  | \ *+\#\d++\ ++(?:0x[0-9a-f]++\ |[^\s(]++\(\d++\):\ |\[internal)                     # gdb, sanitizers, PHP
  | \#\d++\ ++[\w:]++\ \(.*\)\ at\ \S+:\d++$                                            # gdb, with no address
  | ==\d++==\ ++(?:at|by)\ 0x[0-9A-F]++:                                                # Valgrind
  | \ ++(?P<numbered>\d++):\ ++(?:0x[0-9a-f]++\ -\ |<.*>::|[a-z_][\w:{}<>]*+$)          # Rust
  | \t(?P<place>\S+\.(?:go|s)):\d++(?:\ \+0x[0-9a-f]++|$)                               # Go, under its function
"""
"""A line that marks a frame, for `re.VERBOSE`."""

# Each alternative captures the name by which a reader knows the library.
_LIBRARY = r"""
    (?:site-packages|dist-packages|node_modules|/vendor|/gems(?!/\d)|/registry/src/[^/]++)[/\\](@?[\w-]++)
  | /pkg/mod/(?:[^/@\s]++/){0,3}([^/@\s]++)@
  | /lib/(python|ruby)[\d.]*+/(?!site-|dist-|gems) | <(frozen|internal)[ :] | [ (](node):[a-z] | /(rustc)/
  | /(libc)[.-] | \ \.\.?/(sysdeps|nptl|csu)/ | \ __(libc)_ | /include/(c\+\+)/ | /usr/include/(\w++)/
  | /(libsanitizer|compiler-rt|valgrind)/
  | (?:/go[\w.@-]{0,40}+|/libexec)/src/(runtime|testing|net|sync|reflect|internal|os|io|bufio|syscall|database)/
  | \d:\ (?:0x\w++\ -\ )?<?(std|core|alloc|tokio)(?:::|\[)
  | at\ (?:[\w.@-]{0,60}+//?)?(?:
        (java|javax|jakarta|jdk|sun|kotlinx?|scala|junit|reactor|System|Microsoft|Xunit|NUnit)\.
      | (?:org|com|io)\.(junit|testng|opentest4j|assertj|mockito|gradle|springframework|hibernate|sun|fasterxml|netty
                        |(?:apache|eclipse|codehaus)\.\w++)\.)
"""
_TEST_CLASS = r"at (?!.{0,60}\b(?:junit|testng)\.)[\w./@-]{1,200}[a-z0-9](?:Tests?|IT)[.$]"
_LOCAL = r" {8,}+(?:\w++ = |\}+,?$)|No (?:locals|symbol table info available)\.$"
_KEPT_WITHOUT_OWN_CODE = 4
_NAMES_SHOWN = 5
_MIN_ADDRESSES = 6


class _Frame(NamedTuple):
    lines: tuple[str, ...]
    identity: str
    """The frame's text without its number, addresses or arguments, which differ at each turn of a recursion."""


@cache
def _patterns() -> tuple[re.Pattern[str], re.Pattern[str], re.Pattern[str]]:
    varying = r"^ *+#?\d++|0x[0-9a-f]++|\([^():]*+\)(?!:)"
    return re.compile(FRAME, re.VERBOSE), re.compile(_LIBRARY, re.VERBOSE), re.compile(varying)


def fold_frames(lines: list[str]) -> list[str]:
    """`lines` with each stack trace among them shortened. Messages, and the frames of the user's own code, all stay."""
    folded: list[str] = []
    done = 0
    for start, end, frames, outermost_first in _stacks(lines):
        folded += lines[done:start]
        folded += _fold_stack(frames, outermost_first)
        done = end
    return _without_addresses(folded + lines[done:]) if done else lines


def _without_addresses(lines: list[str]) -> list[str]:
    """A native frame that names its function and source line has no use for its address."""
    address = re.compile(r"^( *+#\d++ ++|==\d++== ++(?:at|by) )0x[0-9a-fA-F]++(?::| in) (?=.*\w:\d++\)?$)")
    placed = [at for at, line in enumerate(lines) if "0x" in line and address.match(line)]
    if len(placed) < _MIN_ADDRESSES:
        return lines
    lines = [address.sub(r"\1", line) for line in lines]
    end = len(lines) - (not lines[-1])
    return [*lines[:end], f"[{len(placed)} addresses of frames omitted]", *lines[end:]]


def _stacks(lines: list[str]) -> Iterator[tuple[int, int, list[_Frame], bool]]:
    """Each unbroken series of frames: where it starts and ends, its frames, and their order."""
    marker, _, varying = _patterns()
    frames: list[_Frame] = []
    start = end = 0
    outermost_first = False
    for index, match in enumerate(map(marker.match, lines)):
        if match is None or index < end:
            continue
        first = index - 1 if match["place"] and index > end else index
        if first > end or not frames:
            if frames:
                yield start, end, frames, outermost_first
            frames, start, outermost_first = [], first, bool(match["outermost_first"])
        end = index + 1
        if match["outermost_first"] or match["numbered"]:
            depth = match.end("numbered") if match["numbered"] else _indent(lines[index])
            while end < len(lines) and _indent(lines[end]) > depth:
                end += 1
        elif lines[index][0] == "#":
            while end < len(lines) and re.match(_LOCAL, lines[end]):
                end += 1
        text = "\n".join(lines[first:end])
        if match["place"]:  # Go prints arguments as machine words, of which only a leading nil tells a reader anything
            text = re.sub(r"\((?!0x0\b)[{\d][^()\n]{20,}+\)\n", "(...)\n", text)
        frames.append(_Frame(tuple(text.split("\n")), text if outermost_first else varying.sub("", text)))
    if frames:
        yield start, end, frames, outermost_first


def _indent(line: str) -> int:
    return len(line) - len(line.lstrip(" |"))


def _fold_stack(frames: list[_Frame], outermost_first: bool) -> Iterator[str]:
    first = frames[0].lines[0]
    indent = first.removesuffix(re.sub(r"^(?:==\d+==)?[ \t|]*", "", first))
    libraries = _libraries(frames)
    for start, end, repeats in cycles([frame.identity for frame in frames]):
        piece = frames[start:end]
        if repeats:
            yield from (line for frame in piece for line in frame.lines)
            subject = "frame" if len(piece) == 1 else f"{len(piece)} frames"
            yield f"{indent}[previous {subject} repeated {repeats} more times]"
        else:
            innermost = end == len(frames) if outermost_first else start == 0
            yield from _without_libraries(piece, libraries[start:end], indent, innermost, outermost_first)


def _without_libraries(
    frames: list[_Frame], libraries: list[str], indent: str, innermost: bool, outermost_first: bool
) -> Iterator[str]:
    if innermost:
        # Where it was raised, and the call by which the user's code entered the library, explain the message.
        outwards = range(len(frames))[:: -1 if outermost_first else 1]
        own = next((depth for depth, index in enumerate(outwards) if not libraries[index]), None)
        for index in outwards[:_KEPT_WITHOUT_OWN_CODE] if own is None else (outwards[0], outwards[max(own - 1, 0)]):
            libraries[index] = ""
    for hidden, group in groupby(zip(frames, libraries, strict=True), lambda pair: bool(pair[1])):
        run = list(group)
        if hidden and (len(run) > 1 or len(run[0][0].lines) > 1):
            names = list(dict.fromkeys(name for _, name in run))
            listed = ", ".join(names[:_NAMES_SHOWN]) + (", ..." if len(names) > _NAMES_SHOWN else "")
            yield f"{indent}{omitted(len(run), 'library frame')[:-1]}: {listed}]"
        else:
            yield from (line for frame, _ in run for line in frame.lines)


def _libraries(frames: list[_Frame]) -> list[str]:
    """Each frame's library, or "" for the user's own code.

    A package's name does not say who is working on it. A project is the user's if its own test is running or, among
    the many that a foundation hosts, if it is the innermost in a stack that would otherwise have no code of theirs.
    """
    names = list(map(_library, frames))
    pairs = zip(names, frames, strict=True)
    own = {name for name, frame in pairs if name and re.search(_TEST_CLASS, frame.lines[0])}
    if not own and all(names):
        own = {next((name for name in names if "." in name), "")}
    return ["" if name in own else name for name in names]


def _library(frame: _Frame) -> str:
    # A Python frame goes on to quote source, which says nothing of where the frame is.
    quotes_source = len(frame.lines) > 1 and frame.lines[1].lstrip(" ")[:3] != "at " and frame.lines[1][0] != "\t"
    match = _patterns()[1].search(frame.lines[0] if quotes_source else "\n".join(frame.lines))
    return match[match.lastindex or 0] if match else ""
