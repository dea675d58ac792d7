import re

from hypothesis import given
from hypothesis import strategies as st

from tokenless.context import history, reruns

LINES = st.lists(st.sampled_from(["", *(letter * 90 for letter in "abcde")]), max_size=30)


@given(LINES, LINES, LINES, LINES)
def test_each_folded_run_has_exactly_one_reading(before, shared, after, other):
    earlier, lines = [*other, *shared, *after], [*before, *shared]
    folded = history.fold("\n".join(lines), [("key", "it", "\n".join(earlier))])[0].split("\n")
    read = []
    for at, line in enumerate(folded):
        if not (note := re.fullmatch(r"\[(\d+) lines as in it\]", line)):
            read.append(line)
            continue
        size, ends = int(note[1]) + 2, (folded[at - 1], folded[at + 1])
        runs = (earlier[start : start + size] for start in range(len(earlier) - size + 1))
        [middle] = {tuple(run[1:-1]) for run in runs if (run[0], run[-1]) == ends}
        read += middle
    assert "\n".join(read) == "\n".join(lines)


def test_a_rerun_keeps_new_lines_old_failures_with_their_cause_and_the_totals():
    steps = [f"step {n} of the build is now complete" for n in range(40)]
    failure, end = ["FAILED test_tax", "E   assert 3 == 4"], ["", "done", "1 failed"]
    text = "\n".join([*steps[::-1], "a new line", *failure, *end])
    shown = reruns.changes(text, "\n".join([*steps, *failure, *end]), "How.").splitlines()
    assert shown[1:] == ["[40 lines omitted]", "a new line", *failure, *end, "How."]


def test_a_long_line_is_cut_to_its_ends_only_if_they_fit_no_other():
    line, twin = (f"{'<' * 400}{middle}{'>' * 400}" for middle in "ab")
    assert "[…as in it…]" in history.fold(f"{line}\nend", [("key", "it", line)])[0]
    assert history.fold(f"{line}\nend", [("key", "it", f"{line}\n{twin}")]) == (f"{line}\nend", ())
