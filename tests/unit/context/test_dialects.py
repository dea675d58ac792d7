import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from support.conversations import SYSTEM, Chat
from tokenless.context import dialects, results
from tokenless.context.request import Call, Dialect, encode


@pytest.mark.parametrize("dialect", Dialect)
def test_every_dialect_reads_as_the_same_calls_results_and_sizes(dialect):
    request = Chat(dialect).ran("old", "ls").ran("né", "pwd").request()
    [newest] = request.results(request.newest_turn)
    assert request.calls[newest.call_id].arguments == {"command": "pwd"}
    assert [text.value for text in newest.texts] == ["né"]
    assert request.sizes()[:3] == (len(SYSTEM), len("Fix the shop."), 0)
    assert request.tools[0].name == "Bash"


def test_numbers_and_unknown_fields_are_written_as_they_came():
    body = b'{"x":[1.10,1e400,123456789012345678901234567890],"messages":[{"role":"user","content":[{"type":"new"}]}]}'
    assert encode(dialects.parse(Dialect.MESSAGES, body).document) == body


NAMES = st.sampled_from(["messages", "input", "role", "content", "type", "tools", "text", "tool_calls", "output"])
LEAVES = st.none() | st.integers() | st.sampled_from(["user", "assistant", "tool_result", "tool_use", "text", "image"])
VALUES = st.recursive(LEAVES, lambda inner: st.lists(inner, max_size=3) | st.dictionaries(NAMES, inner, max_size=4))


@given(st.sampled_from(Dialect), VALUES)
def test_any_json_is_either_refused_or_kept_whole(dialect, value):
    if request := dialects.parse(dialect, json.dumps(value).encode()):
        assert min(request.sizes()) >= 0
        assert json.loads(encode(request.document)) == value


PIECES = ["Exit code 1\n", "<system-reminder>", "</system-reminder>", "\n", "x", "Wall time: 1\n", "Output:\n"]


@given(st.lists(st.sampled_from(PIECES)).map("".join))
def test_a_frame_holds_all_of_its_text_and_no_reminder_is_in_its_body(text):
    framed = results.Framed.of(text)
    assert "".join(framed) == text
    assert "<system-reminder>" not in framed.body


@pytest.mark.parametrize(
    ("name", "given", "is_file"),
    [
        ("Read", {"file_path": "a.json"}, True),
        ("mcp__fs__read_text_file", {"path": "a.csv"}, True),
        ("str_replace_based_edit_tool", {"command": "view"}, True),
        ("shell", {"command": ["bash", "-lc", "cat a.py"]}, True),
        ("exec", 'const r = await tools.exec_command({cmd: "sed -n 1,9p a.py"}); text(r)', True),
        ("Bash", {"command": "make | tail"}, False),
        ("list_threads", {}, False),
    ],
)
def test_file_reads_are_told_from_other_calls(name, given, is_file):
    assert results.shows_file(Call("1", name, given)) is is_file


@given(st.lists(st.sampled_from(["\ud83d", "\ude00", "😀", "\\", "u", "d83d", '"'])).map("".join))
def test_halves_of_surrogate_pairs_are_written_as_they_came(text):
    body = json.dumps({"messages": [{"role": "user", "content": text}]}).encode()
    assert json.loads(dialects.written(dialects.parse(Dialect.MESSAGES, body))) == json.loads(body)
