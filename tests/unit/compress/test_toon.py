import json

import pytest
import toon_format
from hypothesis import given
from hypothesis import strategies as st

from tokenless.compress import jsontext, toon

TRICKY = st.text(st.sampled_from('a1.0-e ,:|"\\\n\t[]{}#\ufdd0'), max_size=8) | st.sampled_from(["true", "null", "007"])
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers(-(2**53), 2**53) | st.floats(-1e9, 1e9) | TRICKY,
    lambda inner: st.lists(inner, max_size=4) | st.dictionaries(TRICKY, inner, max_size=4),
)


def test_records_become_a_table():
    draft = toon.encode(jsontext.loads('{"users":[{"id":1,"tag":null},{"id":2,"tag":"007"}],"o":{"k":""}}'))
    assert draft.text == 'users[2]{id,tag}:\n  1,null\n  2,"007"\no:\n  k: ""'
    assert draft.lossless


@given(VALUES)
def test_our_decoder_and_the_reference_one_give_back_the_value(value):
    draft = toon.encode(jsontext.loads(json.dumps({"v": value})))
    if draft is not None:
        assert toon.decode(draft.text) == json.dumps({"v": value}, indent=2, ensure_ascii=False)
        assert toon_format.decode(draft.text) == {"v": value}


@given(VALUES)
def test_the_reference_encoder_is_understood(value):
    assert json.loads(toon.decode(toon_format.encode({"v": value}))) == {"v": value}


@pytest.mark.parametrize("written", ["1e21", "1e400", "1.10", "-0", "12345678901234567.89", "1234567890" * 3, "[{}]"])
def test_fault_08_values_come_back_as_written(written):
    source = f'{{"n":{written}}}'
    assert "".join(toon.decode(toon.encode(jsontext.loads(source)).text).split()) == source


@pytest.mark.parametrize("source", ['{"a":1,"a":2}', '{"a":"\\ud83d"}', "{}"])
def test_what_toon_cannot_hold_is_not_encoded(source):
    assert toon.encode(jsontext.loads(source)) is None


def test_numbers_among_words_stay_text():
    assert json.loads(toon.decode('\ufeffa: port 80 or 1.10\r\nb: "1.10"')) == {"a": "port 80 or 1.10", "b": "1.10"}


def test_invalid_toon_names_the_line():
    with pytest.raises(ValueError, match="line 1"):
        toon.decode("a[3]: 1,2")
