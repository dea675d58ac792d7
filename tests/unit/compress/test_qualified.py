import re

from hypothesis import given
from hypothesis import strategies as st

from tokenless.compress.kinds import qualified
from tokenless.compress.view import Output


def test_collected_tests_share_their_file_and_class():
    names = [f"test_{n}" for n in range(30)]
    output = Output("".join(f"tests/cart.py::Totals::{name}\n" for name in names) + "\n30 tests collected")
    assert qualified.recognises(output)
    shown = qualified.draft(output).text.split("\n")[1:]
    assert shown == [f"tests/cart.py::Totals::{{{' '.join(names)}}}", "", "30 tests collected"]


@given(st.lists(st.sampled_from(["a.py::x", "a.py::y[p::q]", "a.py::T::x", "a.py::z[b c]", "", "2 found"]), min_size=1))
def test_the_view_reads_back_as_the_same_lines(lines):
    read = []
    for line in qualified.draft(Output("\n".join(lines))).text.split("\n")[1:]:
        joined = re.fullmatch(r"([^{]*)\{(.*)\}", line)
        read += [joined[1] + name for name in joined[2].split(" ")] if joined else [line]
    assert read == lines
