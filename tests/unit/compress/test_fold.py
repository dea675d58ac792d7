import pytest
from hypothesis import given
from hypothesis import strategies as st

from support.unfold import unfold, unpadded
from tokenless.compress.fold import fold_lines

START = "uploading assets/images/thumbnails/"
NAMES = [" ".join(letter * (1 + n % 4)) for n, letter in enumerate("abcdefghi")]
NOTES = ["[repeated 3 more times] and so on", "[repeated 2 more times]", '[2 lines starting "a"]']


def test_repeats_are_counted():
    assert fold_lines(["waiting for the database"] * 9) == ["waiting for the database", "[repeated 8 more times]"]


def test_a_shared_start_is_said_once_and_a_failure_stays_whole():
    lines = [f"{START}{name}" for name in NAMES] + [f"{START}g.png failed"]
    assert fold_lines(lines) == [f'[9 lines starting "{START}"]', *(f" {name}" for name in NAMES), lines[-1]]


def test_a_margin_is_taken_from_failures_too():
    lines = [f"==4711== {text}" for text in [*NAMES, "Invalid read"]]
    assert fold_lines(lines) == ['[10 lines starting "==4711== "]', *(f" {line[9:]}" for line in lines)]


def test_lines_of_one_form_become_rows():
    lines = [f"  ./vendor/shop/m{n}.js {n} [built] [code generated]" for n in range(12)]
    assert fold_lines(lines) == [
        lines[0],
        '[11 more lines: "  ./vendor/shop/{1} [built] [code generated]", filled in from each row]',
        *(f" m{n}.js {n}" for n in range(1, 12)),
    ]


def test_blocks_of_one_form_become_rows_but_one_that_failed_stays_whole():
    def block(n, state="healthy"):
        return [f"Volume v{n}", f"  mounted for the service of the shop at /srv/v{n}", f"  the state is {state}", ""]

    folded = fold_lines([line for n in range(12) for line in block(n)] + block(12, "corrupt"))
    assert folded[4] == "[11 more blocks: these 4 lines, filled in from each row]"
    assert folded[-5:] == [" Volume v11\tv11", *block(12, "corrupt")]


@pytest.mark.parametrize(
    "row",
    [
        lambda n: f"2026-03-01 payment to the shop {' ' * 12 * (n % 2)}{n + 10}.00",
        lambda n: f"import time of the module here | {'  ' * (n % 3)}m{n:02}",
        lambda n: "2026-03-01 payment to the shop " + ("ab\tcd ef", "ab cd\tef")[n % 2] + str(n),
        lambda n: f"+ 2026-03-01 payment to the shop {n}" + " " * (n % 4 == 3),
    ],
)
def test_spacing_that_tells_a_column_or_a_depth_is_kept(row):
    lines = list(map(row, range(30)))
    assert unfold(fold_lines(lines)) == lines


def test_a_recurring_ending_is_cut_to_its_first_words():
    advice = "W12 (info): Put quotes around this word, or the shell will split it at each space."
    lines = [line for n in range(9) for line in ("run " * n + "it", f"{'^' * (n + 1)} {advice}")]
    folded = fold_lines(lines)
    assert folded[1:4] == [lines[1], lines[2], "^^ W12 (info): Put [rest as before]"]
    assert unfold(folded) == lines
    failures = [line.replace("info", "error") for line in lines]
    assert fold_lines(failures) == failures


def test_the_line_that_a_repeated_block_refers_to_never_becomes_a_row():
    lines = [f"copied  v{n} to the second volume of the shop, as planned  " for n in range(12)]
    folded = fold_lines([*lines, "again", *lines[5:]])
    assert folded[-2:] == [lines[5], "[continues for 6 lines as the first time]"]
    assert folded.count(lines[5]) == 2
    assert unpadded(unfold(folded)) == unpadded([*lines, "again", *lines[5:]])


def test_a_recurring_folder_is_named_once():
    lines = [f"{name} in /home/ann/projects/the-shop/build-2026/src/a.c" for name in NAMES * 2]
    lines = [f"{line} {n}" for n, line in enumerate(lines)]
    folded = fold_lines(lines)
    assert folded[:3] == ["[…/ stands for /home/ann/projects/the-shop/build-2026/]", lines[0], "b b in …/src/a.c 1"]
    assert unfold(folded) == lines


WORDS = ["a", "7", "42", "x/y/", "x/y/z", "(x)", "('y'),", "{1}", '"', "error", "#", "\0", "[…]", "…/", "\t", " ", ""]
FIXED = ["one two three four five six seven eight nine ten eleven", "/srv/app/releases/2026-03-01/src/", "=>"]


@given(
    st.lists(
        st.sampled_from([*FIXED, *WORDS, "\n", "\n  ", "\n\n"])
        | st.lists(st.sampled_from(WORDS), min_size=1, max_size=3)
    ),
    st.sampled_from(["", " "]),
)
def test_records_decode_to_the_same_words(parts, gap):
    records = (gap.join(p if isinstance(p, str) else f"{p[n % len(p)]}{n}" for p in parts) for n in range(14))
    lines = "\n".join(records).split("\n")
    assert unpadded(unfold(fold_lines(lines))) == unpadded(lines)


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
    assert unpadded(unfold(fold_lines(lines))) == unpadded(lines)


@given(runs, st.sampled_from(NOTES))
def test_text_that_looks_like_a_note_is_not_folded(lines, note):
    assert fold_lines([*lines, note]) == [*lines, note]


def test_indentation_by_tabs_is_not_taken_for_a_value():
    lines = [f"\ta {n} was copied to the second volume of the shop" for n in range(12)]
    assert unfold(fold_lines(lines)) == lines != fold_lines(lines)


def test_a_quoted_name_keeps_both_its_quotes():
    lines = [f"a.py:{n}: unused name 'x{n}' (found with a confidence of 60%)" for n in range(12)]
    assert "'x5'" in fold_lines(lines)[6]
