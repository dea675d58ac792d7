import re

from hypothesis import given
from hypothesis import strategies as st

from tokenless.compress.clip import clip


def test_text_within_the_limit_is_unchanged():
    assert clip("a\nb\n", 4) == "a\nb\n"


def test_start_end_and_a_rare_failure_survive_a_flood_of_another():
    lines = [f"error: worker {n} is late" for n in range(5_000)]
    lines[3_000] = "FATAL: disk full"
    shown = clip("\n".join(["start", *lines, "end"]), 2_000).split("\n")
    assert (shown[0], shown[-1]) == ("start", "end")
    assert "FATAL: disk full" in shown


def test_fault_15_a_giant_line_keeps_both_ends():
    line = "begin " + "x" * 5_000 + " FATAL: disk full"
    head, count, tail = re.fullmatch(
        r"(begin x+) \[(\d+) characters omitted\] (x+ FATAL: disk full)", clip(line, 300)
    ).groups()
    assert len(head) + int(count) + len(tail) == len(line)


@given(st.lists(st.sampled_from(["", "fine", "it failed", "y" * 60]), min_size=2, max_size=200), st.integers(80, 900))
def test_kept_lines_are_whole_and_in_place_and_gaps_are_counted_truly(words, limit):
    lines = [f"{n} {word}"[:60] for n, word in enumerate(words)]
    clipped = clip("\n".join(lines) + "\n", limit)
    assert len(clipped) <= limit
    at = 0
    for line in clipped.splitlines():
        if gap := re.fullmatch(r"\[(\d+) lines? omitted\]", line):
            at += int(gap[1])
        else:
            assert line == lines[at]
            at += 1
    assert at == len(lines)
