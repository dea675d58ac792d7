import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tokenless.compress.kinds import search
from tokenless.compress.view import Output


def view(lines, **options):
    return search.draft(Output("\n".join(lines) + "\n", **options))


def test_each_match_stays_with_its_own_file_and_number():
    lines = ["cart.py:14:retries = 3", "cart.py:88:retries = 0", "grep: keys: Permission denied", "pay.py:2:retries"]
    assert view(lines).text == "cart.py\n14:retries = 3\n88:retries = 0\n\n" + "\n".join(lines[2:])


def test_context_keeps_its_exact_text_even_if_it_looks_like_a_match():
    lines = ["a-1-b.py-4-  x = 'c.py:9:'", "a-1-b.py:5:  hit", "--", "a-1-b.py:20:hit", "a-1-b.py-21-"]
    assert view(lines).text == "a-1-b.py\n|  x = 'c.py:9:'\n5:  hit\n--\n20:hit\n|\n"


def test_long_context_keeps_its_numbers():
    assert "\n9-x\n" in view(["a.py:1:hit", *(f"a.py-{n}-x" for n in range(2, 12))]).text


def test_headed_output_is_read_too():
    assert view(["a.py", "1-x", "2:hit", "", "b.py", "7:hit"]).text == "a.py\n|x\n2:hit\n\nb.py:7:hit"


def test_indentation_goes_only_with_a_note_and_a_way_back():
    lines = [f"a.py:{n * 2}:        call({n})" for n in range(1, 100)]
    assert view(lines).text.endswith("198:call(99)\n\n[indentation omitted]")
    assert not view(lines).lossless
    assert "198:        call(99)" in view(lines, may_omit=False).text


def test_an_overflow_keeps_every_file_and_says_where_the_other_matches_are():
    lines = [f"src/{name}.py:{n}:{'word ' * 12}" for name in "abc" for n in range(1, 41)]
    text = view(lines, max_view_chars=3_000).text
    assert len(text) <= 3_000
    assert re.findall(r"(?m)^src/(.)\.py$", text) == ["a", "b", "c"]
    assert text.count(f"[30 more lines omitted] at {','.join(map(str, range(11, 41)))}") == 3


def test_with_too_many_files_for_a_sample_each_is_counted_and_the_tools_own_lines_stay():
    complaints = ["grep: a: Permission denied", "grep: b: Is a directory"]
    lines = [f"{n}__.py:{at}:{n} {'word ' * 20}" for n in "abcdefghijklmnopqrst" for at in (1, 2)]
    shown = view([*complaints, *lines], max_view_chars=1_400).text.split("\n")
    assert (shown[0], shown[20:]) == ("a__.py [2 lines omitted]", complaints)


@pytest.mark.parametrize(
    "line",
    [
        "src/a.c:{}:5: error: expected ';'",
        "a.py:{}: note: see here",
        "src/a.ts({},2): error TS2551: no such property",
        "tests/test_a.py::test_{} PASSED",
        "Mar  1 10:00:{} web-1 sshd: opened",
        "api.log.1_13:53:{} INFO started",
        "src/a.py:{}",
        "https://example.org:{}/a",
    ],
)
def test_diagnostics_logs_and_counts_are_not_matches(line):
    assert not search.recognises(Output("\n".join(line.format(n) for n in range(10, 30))))


@pytest.mark.parametrize("line", ["src/a.py:{}:x = 1", "C:\\src\\a.py:{}:x", "src/a.py:x = {}", "a.py:{}:7:x"])
def test_layouts_are_recognised(line):
    assert search.recognises(Output("\n".join(line.format(n) for n in range(10, 30))))


def regrep(text):
    """The view as grep's own lines, without its separators."""
    lines = []
    for section in re.finditer(r"(?m)^(.*)((?:\n(?:[\d:|].*|--$))*)", text):
        path, body = section.groups()
        lines += [] if body or not path else [path]
        for block in f"{body}\n".split("\n--\n") if body else ():
            rows = [row for row in block.split("\n") if row]
            start = next((int(re.match(r"\d+", row)[0]) - at for at, row in enumerate(rows) if row[0].isdigit()), 0)
            for at, row in enumerate(rows):
                row = f"{start + at}-{row[1:]}" if row[0] == "|" else row
                lines.append(path + re.match(r"\d*([:-])", row)[1] * (row[0] != ":") + row)
    return lines


texts = st.sampled_from(["", " x", "--", "|x", "12:x", "b.py:3:x", "-4-", ":", "\r", "[indentation omitted]"])
paths = st.sampled_from(["a.py", "src/b.py", "c-1-d.py", "my notes.txt"])


@given(st.lists(st.tuples(paths, st.integers(1, 30), st.lists(st.tuples(st.sampled_from(":-"), texts), max_size=9))))
def test_numbered_output_decodes_to_the_original(blocks):
    lines = ["a.py:1:x"]
    for path, start, rows in blocks:
        lines += ["--", *(f"{path}{mark}{start + at}{mark}{text}" for at, (mark, text) in enumerate(rows))]
    draft = view(lines, may_omit=False)
    assert draft.lossless
    if draft.operations:
        assert regrep(draft.text) == [line for line in lines if line != "--"]


@given(st.lists(st.tuples(paths, texts), min_size=1))
def test_unnumbered_output_decodes_to_the_original(hits):
    lines = [f"{path}:{text}" for path, text in hits]
    assert regrep(view(lines, may_omit=False).text) == lines


def test_the_enclosing_function_keeps_its_number():
    lines = ["src/a.py=3=def pay():", "src/a.py:9:    retry()", "src/b.py=1=class B:", "src/b.py:2:    retry = 1"]
    assert search.recognises(Output("\n".join(lines)))
    assert view(lines).text == "src/a.py\n3=def pay():\n9:    retry()\n\nsrc/b.py\n1=class B:\n2:    retry = 1\n"


@pytest.mark.parametrize("row", ["src/a.py,B{},LOW,https://example.org/{}", "src/a.py|{}|https://example.org/{}"])
def test_the_colon_of_an_address_ends_no_path(row):
    assert not search.recognises(Output("\n".join(row.format(n, n) for n in range(9))))


def test_a_long_shared_folder_is_named_once_but_matched_text_stays_exact():
    folder = "/home/ann/shop/src/main/java/"
    text = view(
        [f"{folder}p{n}/A.java:7:open {folder}" if n == 5 else f"{folder}p{n}/A.java:7:x" for n in range(30)]
    ).text
    assert text.startswith(f"[…/ stands for {folder}]\n{folder}p0/A.java:7:x\n…/p1/A.java:7:x\n")
    assert f"…/p5/A.java:7:open {folder}\n" in text


def test_findings_with_no_label_are_grouped_by_file_and_a_compilers_are_left_to_their_own_kind():
    text = "".join(f"src/cart.py:{n}: teh ==> the\n" for n in range(1, 20))
    assert search.recognises(Output(text))
    assert not search.recognises(Output(text.replace(": teh", ": error: teh")))


def test_a_line_that_matches_in_many_files_is_said_once_with_all_its_places():
    line, names = "FROM registry.example/base/python:3.12-slim AS build", [f"shop{n}" for n in range(30)]
    lines = ["apps/web/Dockerfile:FROM node", *(f"apps/{name}/Dockerfile:{line}" for name in names), "7 more not shown"]
    merged = view(lines, may_omit=True)
    assert merged.text.split("\n")[1:] == [f"apps/{{{','.join(names)}}}/Dockerfile:{line}", lines[0], lines[-1]]
    assert not merged.lossless
    numbered = view([f"apps/{name}.txt:{n}:{line}" for n, name in enumerate(names)], may_omit=True)
    assert "apps/{shop0.txt:0,shop1.txt:1," in numbered.text


def test_matches_with_context_stay_in_their_files():
    lines = [f"shop{n}.py{row}" for n in range(30) for row in (":1:from shop.ledger import post_entry", f"-2-x = {n}")]
    assert "{" not in view(lines, may_omit=True).text
