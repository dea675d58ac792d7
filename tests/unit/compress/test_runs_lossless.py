"""With no way to retrieve, the view of a run decodes to the same lines. Only listed diagnostics may change order."""

import re
from itertools import groupby

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from support.unfold import unfold
from tokenless.compress.runs import pipeline
from tokenless.compress.view import Output

DIAGNOSTIC = r"([^\s:(]+)(:\d+:\d+|\(\d+,\d+\))(: .*)"
UNDER_FILE = r" +(\d+:\d+)  +((?:error|warning) .*)"


def decode(view):
    lines = unfold(view.split("\n"))
    return [place for at, line in enumerate(lines) for place in places(line, lines[at - 1])]


def places(line, previous):
    if listed := re.fullmatch(r" ((?:\d+:\d+ )+)(\S.*)", line):
        return [f" {position}  {listed[2]}" for position in listed[1].split()]
    if not (same := re.fullmatch(r"  \[same at (.*)\]", line)):
        return [line]
    message = re.fullmatch(DIAGNOSTIC, previous)[3]
    files = [re.fullmatch(r"([^:(]+):?(.*)", part).groups() for part in same[1].split("; ")]
    return [f"{path}{':' * (at[0] != '(')}{at}{message}" for path, positions in files for at in positions.split()]


def data(lines):
    lines = [re.sub("  +", "  ", " " + line) if re.fullmatch(UNDER_FILE, line) else line for line in lines]
    runs = groupby(lines, lambda line: bool(re.fullmatch(f"{DIAGNOSTIC}|{UNDER_FILE}", line)))
    return [sorted(run) if listed else list(run) for listed, run in runs]


def made_of(*parts):
    return st.tuples(*map(st.sampled_from, parts)).map("".join)


MESSAGES = [": error: no member named ‘total’ in the structure of the cart", ": warning: unused", ": note: here"]
LINES = st.one_of(
    made_of(["a.c", "src/b.ts"], [":1:2", ":30:4", "(5,6)"], MESSAGES),
    made_of(["  1:2   ", " 30:4  "], ["error    Missing semicolon     semi", "warning  1:2 is odd  odd"]),
    made_of(["", "  ", "tests/test_ledger_of_the_shop.py::"], ["", "^", "a.c: In f:", "x" * 90, "test_a PASSED"]),
    st.text(st.characters(exclude_characters="\r\n\x1b"), max_size=8),
)
LOOK_ALIKES = [
    "  [same at a.c:1:2]",
    "[previous 2 lines repeated 2 more times]",
    "[continues for 2 lines as the first time]",
    "[repeated 3 more times]",
    '[4 lines starting "a"]',
    " 1:2 3:4 error  x",
]
RUNS = st.lists(st.lists(LINES, min_size=1, max_size=6), min_size=1, max_size=4).flatmap(
    lambda blocks: st.lists(st.sampled_from(blocks), min_size=1, max_size=12)
)


def lossless(lines):
    draft = pipeline.draft(Output("\n".join(lines), may_omit=False))
    assert draft.lossless
    return draft.text


@given(RUNS)
@example([["first line of a block", "y" * 90, "z" * 90], ["between"], ["first line of a block", "y" * 90, "z" * 90]])
def test_the_view_decodes_to_the_same_lines(blocks):
    lines = [line for block in blocks for line in block]
    view = lossless(lines)
    assert view == "\n".join(lines) or data(decode(view)) == data(lines)


@given(RUNS, st.sampled_from(LOOK_ALIKES))
def test_text_with_our_own_notation_stays_as_it_is(blocks, look_alike):
    lines = [line for block in [*blocks, [look_alike], *blocks] for line in block]
    assert lossless(lines) == "\n".join(lines)


def test_each_fold_applies():
    block = ["first line of a block", "y" * 90, "z" * 90]
    lines = [*block, "a.c:1:2: error: x", "b.c:3:4: error: x", "", *block, *["p" * 50, "q" * 50] * 9]
    assert lossless(lines).split("\n")[3:] == [
        "a.c:1:2: error: x",
        "  [same at b.c:3:4]",
        "",
        block[0],
        "[continues for 2 lines as the first time]",
        "p" * 50,
        "q" * 50,
        "[previous 2 lines repeated 8 more times]",
    ]


def test_redrawn_lines_are_given_as_a_terminal_shows_them():
    assert lossless(["\x1b[?25lpkg 10%\r\x1b[2Kpkg 100%\r", "one\rtwo"]) == "pkg 100%\none\ntwo"


@pytest.mark.parametrize("frames", [["disk sda 91% full", "disk sdb 12% full"], ["1,5%", "2,7%"], ["tax 19%", "done"]])
def test_only_a_frame_that_the_next_one_redraws_goes(frames):
    assert lossless(["\r".join(frames)]) == "\n".join(frames)
