import contextlib
import json
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tokenless.compress.select import Selection, select

TEXT = "one\r\ntwo\r\nthree\r\nfour"
DOCUMENT = '{"items":[{"name":"a","n":1.10},{"name":"b"},{"name":"c"}],"x.y":{"$ref":null},"text":"{\\"k\\":[7]}"}'


@pytest.mark.parametrize(
    ("selection", "part"),
    [
        (Selection(), TEXT),
        (Selection(lines="2-3"), "two\r\nthree\r\n"),
        (Selection(lines="3-"), "three\r\nfour"),
        (Selection(lines="-1"), "one\r\n"),
        (Selection(lines="4"), "four"),
        (Selection(lines=" 4 , 99"), "four"),
        (Selection(chars="6-8"), "two"),
        (Selection(grep="e$"), "1:one\n3:three\n"),
        (Selection(grep="(?i)E$", lines="2-"), "3:three\n"),
        (Selection(grep="five"), "No line matches five\n"),
    ],
)
def test_lines_characters_and_patterns(selection, part):
    assert select(TEXT, selection) == part


@pytest.mark.parametrize(
    ("path", "part"),
    [
        ("$.items[1].name", "b"),
        (".items[].name", '"a"\n"b"\n"c"\n'),
        ("items[*].n", "1.10\n"),
        ("items[-1]", '{"name":"c"}\n'),
        ("items.0.name", "a"),
        ("items[1:].name", '"b"\n"c"\n'),
        ("$['x.y'].$ref", "null\n"),
        ('."x.y"', '{"$ref":null}\n'),
        ("text.k[0]", "7\n"),
        ("$..name", '"a"\n"b"\n"c"\n'),
        (".", DOCUMENT + "\n"),
    ],
)
def test_paths_in_each_common_spelling(path, part):
    assert select("\ufeff" + DOCUMENT, Selection(path=path)) == part


def test_json_lines_are_an_array_and_repeated_keys_all_answer():
    assert select('{"a":1}\r\n\r\n{"a":2,"a":3}\r\n', Selection(path=".[1].a")) == "2\n3\n"


@pytest.mark.parametrize(
    ("text", "selection", "cause"),
    [
        (TEXT, Selection(lines="0-2"), "count from 1"),
        (TEXT, Selection(lines="3-2"), "end before it starts"),
        (TEXT, Selection(lines="9-"), "the last line is 4"),
        (TEXT, Selection(chars="a-b"), "must look like"),
        (TEXT, Selection(grep="f("), "missing \\)"),
        (TEXT, Selection(path="a"), "neither"),
        (DOCUMENT, Selection(path="item"), 'keys \\["items"'),
        (DOCUMENT, Selection(path="items[3]"), "length 3"),
        (DOCUMENT, Selection(path="items[?(@.n)]"), "cannot read path"),
        ("[" * 100_000, Selection(path="[0]"), "nested too deeply"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_bad_selection_names_its_cause(text, selection, cause):
    with pytest.raises(ValueError, match=cause):
        select(text, selection)


def test_a_long_line_gives_a_window_whose_position_can_be_asked_for():
    text = "é\n" + json.dumps([{"id": n, "name": f"ü{n}"} for n in range(5_000)], ensure_ascii=False)
    span, window = re.fullmatch(r"2 \(chars (\S+)\):…(.*)…\n", select(text, Selection(grep="ü2500"))).groups()
    assert "ü2500" in window
    assert select(text, Selection(chars=span)) == window


def test_a_backtracking_pattern_does_not_hang():
    assert select("a" * 100_000 + "\ud83d", Selection(grep="(a+)+$")).startswith("No line matches")


def test_a_flood_of_matches_stops_and_says_so():
    assert select("x\n" * 1_000, Selection(grep="x")).splitlines()[-1].startswith("[stopped after 200 matches")


@given(st.sampled_from(Selection._fields), st.text("$.[]*'\":-019aitems\\( ", max_size=12))
def test_any_selection_gives_text_or_a_value_error(field, written):
    with contextlib.suppress(ValueError):
        assert isinstance(select(DOCUMENT, Selection(**{field: written})), str)
