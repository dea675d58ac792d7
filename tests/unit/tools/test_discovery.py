import json

import pytest

from tokenless import InvalidInputError, RemoteTool


def remote(name, description="", **properties):
    return RemoteTool("git hub", name, description, {"type": "object", "properties": properties})


@pytest.fixture
def offer(toolbox):
    return lambda *tools: toolbox.discover(tools, lambda tool, arguments, _: f"{tool.remote_name} {arguments}")


@pytest.fixture
def discover(call):
    return lambda **arguments: json.loads(call("mcp_discover", **arguments))


def test_with_nothing_to_discover_neither_tool_is_offered(toolbox, offer):
    offer()
    assert list(toolbox.tools) == ["tokenless_retrieve", "read_file", "read_observation"]


def test_pages_are_sorted_filtered_and_counted(offer, discover):
    offer(*(remote(f"tool{n:02}", "Lists ISSUES" * (n % 2)) for n in reversed(range(20))))
    page = discover(query="issues", offset=1, limit=2)
    assert page.pop("tools")[0] == {
        "name": "mcp__git_hub__tool03",
        "remote_name": "tool03",
        "server": "git hub",
        "description": "Lists ISSUES",
        "parameters": {"type": "object", "properties": {}},
        "status": "available",
    }
    limits = {"max_results": 8, "max_item_bytes": 8192, "max_output_bytes": 24576}
    assert page == {"offset": 1, "returned": 2, "total_matches": 10, "next_offset": 3, "limits": limits}
    assert [discover(offset=at)["next_offset"] for at in (0, 12, 99)] == [8, None, None]


@pytest.mark.parametrize("arguments", [{"limit": 9}, {"limit": 0}, {"offset": -1}, {"query": "a" * 129}, {"page": 1}])
def test_bad_values_are_errors(offer, discover, arguments):
    offer(remote("a"))
    with pytest.raises(InvalidInputError):
        discover(**arguments)


def test_only_the_definition_that_was_discovered_can_be_invoked(offer, discover, call):
    def invoke():
        return call("mcp_invoke", name="mcp__git_hub__a", arguments={"n": None})

    offer(remote("a"))
    assert "mcp_discover first" in invoke()
    discover()
    assert invoke() == "a {'n': None}"
    offer(remote("a", "Now it deletes"))
    assert "mcp_discover first" in invoke()


def test_colliding_names_are_all_left_out(offer, discover, caplog):
    offer(remote("a.b"), remote("a_b"), remote("c" * 60 + "1"), remote("c" * 60 + "2"), remote("d"))
    assert [tool["remote_name"] for tool in discover()["tools"]] == ["d"]
    assert "mcp__git_hub__a_b" in caplog.text


def test_a_schema_is_given_whole_or_not_at_all(offer, discover, call):
    offer(
        remote("a", "x" * 8192),
        *(remote(name, "x" * 7000) for name in "bcde"),
        remote("f", **{"sk-madeup-one": {}, "sk-madeup-two": {}}),
        remote("g", "Uses plain-words-only"),
        remote("sk-madeupmadeup"),
    )
    text = call("mcp_discover")
    tools = json.loads(text)["tools"]
    statuses = [tool["status"].removeprefix("unavailable_") for tool in tools]
    assert statuses == [
        "metadata_too_large",
        *["available"] * 3,
        "page_size_limit",
        "sensitive_metadata",
        "available",
        "sensitive_metadata",
    ]
    assert [tool["parameters"] is None for tool in tools] == [status != "available" for status in statuses]
    assert len(text.encode()) <= 24576
    assert "madeup" not in text
    assert "plain-words" not in text
    for name in "aef":
        assert "mcp_discover first" in call("mcp_invoke", name=f"mcp__git_hub__{name}", arguments={})
    assert discover(query="hub__e")["tools"][0]["status"] == "available"
