import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from support.samples import envelope, post_tool_request
from tokenless.errors import InvalidInputError
from tokenless.protocol import wire
from tokenless.protocol.types import PreToolResponse

JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.text(),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(), inner, max_size=3),
    max_leaves=8,
)


def pre_tool(arguments):
    return envelope("pre_tool", {"tool_name": "t", "arguments": arguments, "command_field": "c", "capabilities": {}})


def echo(text):
    request = wire.decode_request(text.encode())
    return wire.encode_response(request, PreToolResponse(request.arguments))


@given(JSON)
def test_arguments_come_back_as_they_came(arguments):
    assert json.loads(echo(pre_tool(arguments)))["result"]["arguments"] == arguments


def test_numbers_and_repeated_keys_come_back_as_written():
    written = '{"n":1.10,"n":1e400}'
    assert written.encode() in echo(pre_tool("@").replace('"@"', written))


@given(st.sampled_from(["", "attribution", "input"]), st.data(), JSON)
def test_any_value_in_any_field_is_read_or_clearly_refused(part, data, value):
    request = json.loads(post_tool_request("text"))
    fields = request[part] if part else request
    fields[data.draw(st.sampled_from(sorted(fields)))] = value
    try:
        message = type(wire.decode_request(json.dumps(request).encode())).__name__
    except InvalidInputError as error:
        message = str(error)
    assert message.startswith(("PostToolRequest", "malformed protocol payload: ", "unsupported protocol_version"))


def test_a_refusal_names_the_field():
    with pytest.raises(InvalidInputError, match=r"input\.status: unknown variant 'fine'"):
        wire.decode_request(post_tool_request("text", status="fine").encode())
