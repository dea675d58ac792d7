import inspect
import re
import textwrap

import pytest
from hypothesis import given
from hypothesis import strategies as st

from support.unfold import unfold, unpadded
from tokenless.compress.kinds import plain, source
from tokenless.compress.view import Output

EXACT = {
    "python": inspect.getsource(textwrap.TextWrapper._wrap_chunks),
    "numbered": "".join(f"{n:6}\t{line}\n" for n, line in enumerate(inspect.getsource(textwrap.dedent).split("\n"))),
    "c": "#include <stdio.h>\nint main(void) {\n  puts(name);\n  return 0;\n}\n",
    "css": "".join(f".c{n} {{\n  color: red;\n  margin: 0;\n  padding: 0;\n  top: 0;\n}}\n" for n in range(9)),
    "makefile": ".PHONY: all\n" + "".join(f"part{n}.o: part{n}.c \n\tcc -c part{n}.c\n" for n in range(40)),
    "toml": '[project]\nname = "shop"\nversion = "1.0"\n\n[tool.ruff]\nline-length = 120\n',
    "compose": "services:\n  web:\n    image: nginx\n    ports:\n      - 80:80\n",
    "commented yaml": "# How many to run\nreplicas: 3\nimage: nginx\nport: 80\n",
    "prose": "# Shop\n\nThe shop sells what its owner has made during the week.\n",
}
DATA = {
    "kubectl": "kind: Pod\nmetadata:\n  creationTimestamp: null\n  name: web\ndata:\n  conf: |\n    # a comment\n",
    "csv": "id,note\n" + "".join(f"a,the parcel was left at the door of the house {n};\n" for n in range(9)),
    "columns": "NAME   NOTE\n"
    + "".join(f"{c}      the parcel was left at the door of the house\n" for c in "abcdefghij"),
}


@pytest.mark.parametrize("name", EXACT)
def test_code_settings_and_prose_are_recognised_and_stay_exact(name):
    output = Output(EXACT[name])
    assert source.recognises(output)
    assert source.draft(output).text == output.text


@pytest.mark.parametrize("name", DATA)
def test_a_tools_records_are_not_source(name):
    assert not source.recognises(Output(DATA[name]))


@pytest.mark.parametrize(
    "lines",
    [
        [f"FEATURE_{n}={'off' if n == 117 else 'on'}" for n in range(200)],
        [f"node-{n:02}" for n in range(90)],
        [f"sensor {n} reads {n * n % 17} degrees" for n in range(90)],
        [f"shard {n} failed" for n in range(90)],
    ],
)
def test_settings_names_measurements_and_failures_lose_nothing(lines):
    draft = plain.draft(Output("\n".join(lines)))
    assert draft.lossless
    assert unfold(draft.text.split("\n")) == lines


@pytest.mark.parametrize("line", ["copied block {n} of 100", "{n}% done at {speed} MB/s"])
def test_a_counter_keeps_its_ends(line):
    lines = [line.format(n=n, speed=n * n % 17) for n in range(100)]
    draft = plain.draft(Output("\n".join(lines)))
    assert draft.text.split("\n") == [*lines[:3], "[94 similar lines omitted]", *lines[-3:]]
    assert not draft.lossless


def test_a_gap_in_a_counter_is_not_hidden():
    assert plain.draft(Output("\n".join(f"copied block {n}" for n in range(100) if n != 50))).lossless


@given(st.lists(st.tuples(st.sampled_from(["", "copied the next block ", "\r"]), st.integers(0, 40)), max_size=4))
def test_with_no_way_back_the_view_decodes_to_the_original(runs):
    text = "\n".join(f"{start}{n}" for start, count in runs for n in range(count))
    assert unpadded(unfold(plain.draft(Output(text, may_omit=False)).text.split("\n"))) == unpadded(text.split("\n"))


def test_an_overflow_counts_the_lines_of_the_original():
    lines = [f"uploaded assets/images/thumbnails/{n * n}.png to the bucket of the shop" for n in range(2_000)]
    draft = plain.draft(Output("\n".join(lines), max_view_chars=3_000))
    shown = unfold(draft.text.split("\n"))
    gaps = [int(gap[1]) for line in shown if (gap := re.fullmatch(r"\[(\d+) lines omitted\]", line))]
    assert len(draft.text) <= 3_000
    assert len(set(shown) & set(lines)) + sum(gaps) == len(lines)


@pytest.mark.parametrize("opening", ["/* colours */", "# Colours", '" Vim syntax file'])
def test_text_that_opens_with_a_comment_is_not_folded(opening):
    text = "\n".join([opening, *(f"syn keyword shopColour contained nextgroup=x c{n * n}" for n in range(50))])
    assert plain.draft(Output(text)).text == text


def test_a_table_loses_its_padding_though_its_last_cells_differ_in_length_but_not_if_a_cell_is_empty():
    rows = [f"{'b' * (1 + n % 7):12}{n * 37:>6}   {'word ' * (n % 4)}end" for n in range(20)]
    assert plain.draft(Output("\n".join(rows))).text.split("\n") == [" ".join(row.split()) for row in rows]
    rows[9] = f"{'b':21}word end"
    assert plain.draft(Output("\n".join(rows))).text.split("\n") == rows


@pytest.mark.parametrize("start", ["[metadata]\nname = shop\n", "Sequence [\n\n\t# the mixer\n"])
def test_settings_that_no_recogniser_knows_stay_exact(start):
    text = start + "".join(f"    Programming Language :: Python :: 3.{n}\n" for n in range(30))
    assert plain.draft(Output(text)).text == text


def test_rows_keep_their_padding_if_a_column_under_the_header_is_empty_throughout():
    rows = [f"{'b' * (1 + n % 7):12}{n * 37:>16}   {'word ' * (n % 4)}end" for n in range(20)]
    text = "\n".join([f"{'payee':12}{'debit':>8}{'credit':>8}   note", "-" * 40, *rows])
    assert plain.draft(Output(text)).text == text
