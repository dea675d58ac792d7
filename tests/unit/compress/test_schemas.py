import json

import pytest
from hypothesis import given
from hypothesis import strategies as st
from jsonschema import Draft202012Validator
from jsonschema.validators import validator_for

from tokenless.compress import jsontext
from tokenless.compress.schemas import compress_schemas

INSTRUCTION = "If needed, call tool fetch with hash_or_marker=0123456789abcdef01234567"
COMMENTARY = " ".join(f"This is a handy way to {verb} the orders of a shop." for verb in "abcdefghijklmnop")
NAMES = st.sampled_from(["title", "examples", "description", "$comment"])
INSTANCES = st.recursive(
    st.none() | st.integers(0, 3) | st.sampled_from(["", "a"]),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(NAMES, inner, max_size=2),
    max_leaves=4,
)
SCHEMAS = st.recursive(
    st.booleans() | st.sampled_from([{"$ref": "#/$defs/A"}, {"$ref": "#/$defs/B", "type": "null"}, {"minimum": 2}]),
    lambda inner: st.fixed_dictionaries(
        {},
        optional={
            "title": st.just("Title"),
            "description": st.just(COMMENTARY),
            "examples": st.lists(INSTANCES, max_size=1),
            "properties": st.dictionaries(NAMES, inner, max_size=2),
            "required": st.lists(NAMES, max_size=1),
            "enum": st.lists(INSTANCES, min_size=1, max_size=3),
            "anyOf": st.lists(inner, min_size=1, max_size=2),
            "items": inner,
            "not": inner,
        },
    ),
    max_leaves=5,
)


def compressed(value, instruction=INSTRUCTION):
    return json.loads(compress_schemas(jsontext.loads(json.dumps(value)), instruction).text)


def described(description, **schema):
    return compressed({"name": "f", "description": description, "parameters": schema})["description"]


@given(SCHEMAS, st.lists(INSTANCES, min_size=5, max_size=10), st.sampled_from(["draft-07", "draft/2020-12"]))
def test_the_same_instances_validate(inner, instances, dialect):
    definitions = {"A": {"items": {"$ref": "#/$defs/C"}}, "B": {"title": "B"}, "C": {"type": "string"}}
    uri = (
        "http://json-schema.org/draft-07/schema#"
        if dialect == "draft-07"
        else f"https://json-schema.org/{dialect}/schema"
    )
    before = {"$schema": uri, "$defs": definitions, "allOf": [inner]}
    after = compressed({"name": "f", "inputSchema": before})["inputSchema"]
    old, new = (validator_for(schema, Draft202012Validator)(schema) for schema in (before, after))
    new.check_schema(after)
    assert [new.is_valid(instance) for instance in instances] == [old.is_valid(instance) for instance in instances]


@pytest.mark.parametrize(
    "shape",
    [
        lambda schema: {"type": "function", "function": {"name": "f", "parameters": schema}},
        lambda schema: [{"type": "function", "name": "f", "parameters": schema, "strict": True}],
        lambda schema: {"model": "m", "tools": [{"name": "f", "input_schema": schema}, {"type": "x", "title": "y"}]},
        lambda schema: [{"functionDeclarations": [{"name": "f", "description": "", "parametersJsonSchema": schema}]}],
        lambda schema: {"id": 1, "result": {"tools": [{"name": "f", "inputSchema": schema, "outputSchema": schema}]}},
    ],
)
def test_fault_36_every_shape_and_its_definitions_are_entered(shape):
    reference = {"title": {"$ref": "#/$defs/Name"}}
    before = {"title": "Args", "properties": reference, "$defs": {"Name": {"title": "Name"}, "Unused": {}}}
    assert compressed(shape(before)) == shape({"properties": reference, "$defs": {"Name": {}}})


def test_definitions_stay_when_an_anchor_may_lead_to_them():
    tool = {"name": "f", "parameters": {"$ref": "#here", "$defs": {"A": {"$anchor": "here"}}}}
    assert compressed(tool) == tool


@pytest.mark.parametrize(
    "rule",
    [
        pytest.param("One of `open` or `closed`.", id="fault_07"),
        pytest.param("Run `git  status. Then` again.", id="fault_07_spacing"),
        "Never call this twice.",
        "Don't pass a folder.",
        "Names hold 64 characters.",
        "Avoid these:\n- archives\n- drafts",
        "The fast mode skips checks.",
        "本番環境では使用禁止。",
    ],
)
def test_rules_survive_behind_any_amount_of_commentary(rule):
    text = described(f"{COMMENTARY}\n{rule}", properties={"mode": {"enum": ["fast"], "description": "How"}})
    assert text.endswith(f"{rule}… Truncated. {INSTRUCTION}")
    assert len(text) < len(COMMENTARY)


def test_code_blocks_keep_their_spacing():
    block = "```python\nif x:\n    go()\n\n```"
    assert described(f"Like   this:\n\n{block}") == f"Like this:\n{block}"


def test_stutter_goes_with_no_marker():
    assert described("Looks up an order. " * 20 + "Never twice.") == "Looks up an order. Never twice."


def test_without_a_way_back_no_information_goes():
    tool = {
        "name": "f",
        "description": COMMENTARY,
        "parameters": {"properties": {"a": {"examples": [1], "title": "Age"}}},
    }
    assert compressed(tool, "") == tool


def test_a_description_goes_only_if_it_repeats_the_name():
    properties = {"userId": {"description": "The user ID."}, "size": {"description": "Size (MB)"}}
    after = compressed({"name": "f", "parameters": {"properties": properties}})["parameters"]["properties"]
    assert after == {"userId": {}, "size": {"description": "Size (MB)"}}


def test_many_tools_carry_the_instruction_once_and_keep_their_safety_hints():
    hints = {"title": "Remove", "readOnlyHint": False, "destructiveHint": True}
    tool = {
        "name": "f",
        "description": "Removes.",
        "inputSchema": {},
        "annotations": hints,
        "icons": [{"src": "x" * 99}],
    }
    after = compressed([tool] * 5)
    assert json.dumps(after).count(INSTRUCTION) == 1
    assert after[1] == {
        "name": "f",
        "description": "Removes.",
        "inputSchema": {},
        "annotations": {"destructiveHint": True},
    }


@given(
    st.recursive(
        INSTANCES,
        lambda inner: st.dictionaries(
            st.sampled_from(
                [
                    "name",
                    "description",
                    "tools",
                    "inputSchema",
                    "properties",
                    "$defs",
                    "$ref",
                    "title",
                    "annotations",
                    "enum",
                ]
            ),
            inner,
        ),
    )
)
def test_malformed_tools_do_not_raise(value):
    assert type(compressed({"name": "f", "inputSchema": value, "annotations": value})) is dict
    assert type(compressed(value)) is type(value)
