from hypothesis import given
from hypothesis import strategies as st

from support.unfold import unfold
from tokenless.compress.fold import fold_lines

START = "uploading assets/images/thumbnails/"
NOTES = ["[repeated 3 more times] and so on", "[repeated 2 more times]", '[2 lines starting "a"]']


def test_repeats_are_counted():
    assert fold_lines(["waiting for the database"] * 9) == ["waiting for the database", "[repeated 8 more times]"]


def test_a_shared_start_is_said_once_and_a_failure_stays_whole():
    lines = [f"{START}{name}.png" for name in "abcdef"] + [f"{START}g.png failed"]
    assert fold_lines(lines) == [f'[6 lines starting "{START}"]', *(f" {name}.png" for name in "abcdef"), lines[-1]]


def test_short_runs_stay_as_they_are():
    assert fold_lines(["deploy", "build-07", "", ""]) == ["deploy", "build-07", "", ""]


runs = st.builds(
    lambda start, ends, times: [start + end for end in ends for _ in range(times)],
    st.sampled_from(["", START, START + "large/", '"] quoted \r start of a line ', "[3 lines] and so on "]),
    st.lists(st.text(" a/:\r", max_size=4) | st.just("error"), max_size=9),
    st.sampled_from([1, 1, 4]),
)


@given(st.lists(runs, max_size=5))
def test_folded_lines_decode_to_the_original(parts):
    lines = [line for part in parts for line in part]
    assert unfold(fold_lines(lines)) == lines


@given(runs, st.sampled_from(NOTES))
def test_text_that_looks_like_a_note_is_not_folded(lines, note):
    assert fold_lines([*lines, note]) == [*lines, note]
