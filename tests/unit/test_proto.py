import pytest
from hypothesis import given
from hypothesis import strategies as st

from support.samples import envelope, post_tool_request
from tokenless.errors import InvalidInputError
from tokenless.protocol import proto, wire
from tokenless.v1.calls_pb2 import CompressRequest

JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.text(),
    lambda inner: st.lists(inner) | st.dictionaries(st.text(), inner),
    max_leaves=8,
)
RECOVERY = st.sampled_from([{"kind": "none"}, {"kind": "shell"}, {"kind": "tool", "name": "fetch"}])
ENVELOPES = st.one_of(
    st.builds(post_tool_request, st.text(), text=st.booleans(), command=st.none() | st.text()),
    *(
        st.builds(envelope, st.just(operation), st.fixed_dictionaries(fields), session_id=st.none() | st.text())
        for operation, fields in {
            "before_model": {
                "tools": st.lists(JSON),
                "visible_context": JSON,
                "capabilities": st.fixed_dictionaries({"replace_tools": st.booleans(), "recovery": RECOVERY}),
            },
            "pre_tool": {
                "tool_name": st.text(),
                "arguments": JSON,
                "command_field": st.text(),
                "capabilities": st.just({}),
            },
            "retrieve": {
                "hash_or_marker": st.text(),
                "visible_markers": st.lists(st.text()),
                "grep": st.none() | st.text(),
            },
        }.items()
    ),
)


@given(ENVELOPES)
def test_a_request_is_the_same_in_json_and_protobuf(text):
    request = wire.decode_request(text.encode())
    assert proto.decode_request(proto.encode_request(request).SerializeToString())[0] == request


@given(st.binary())
def test_stray_bytes_are_invalid_input(data):
    with pytest.raises(InvalidInputError):
        proto.decode_request(data)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda message: message.ClearField("protocol_version"), "unsupported protocol_version 0"),
        (lambda message: message.post_tool.capabilities.ClearField("recovery"), "missing field 'recovery'"),
        (lambda message: message.post_tool.ClearField("status"), "input.status: unknown variant"),
        (lambda message: message.MergeFrom(CompressRequest(pre_tool={"arguments": b"{"})), "input.arguments"),
    ],
)
def test_protobuf_passes_the_checks_of_json(change, cause):
    message = proto.encode_request(wire.decode_request(post_tool_request("text").encode()))
    change(message)
    with pytest.raises(InvalidInputError, match=cause):
        proto.decode_request(message.SerializeToString())
