"""The official client, through `tokenless mcp`, to a server on the official SDK, in both eras of the protocol."""

import json
import os
import queue
import socket
import subprocess
import time

import pytest
from mcp import MCPError, types

from support.mcp_client import DEMO, proxy
from support.samples import key_in

pytestmark = pytest.mark.xdist_group("mcp-proxy")
TRACEPARENT = "00-4bf92f3577b34da6a3ce929d0e0e4736-00f067aa0ba902b7-01"
notifications = queue.Queue()


async def agree(_, request):
    return types.ElicitResult(action="accept", content={"agreed": request.message == "Really?"})


async def sample(_, request):
    text = f"{request.messages[0].content.text} in {request.max_tokens}"
    return types.CreateMessageResult(role="assistant", model="mock", content=types.TextContent(text=text))


async def roots(_):
    return types.ListRootsResult(roots=[types.Root(uri="file:///project")])


async def note(message):
    notifications.put(message)


@pytest.fixture(scope="module", params=["auto", "legacy"])
def session(request, tmp_path_factory):
    servers = {"demo": DEMO | {"env": {"DEMO_TOKEN": "${UNSET:-fallback}"}, "excludeTools": ["di*"]}}
    host = {"elicitation_callback": agree, "message_handler": note}
    host |= {"sampling_callback": sample, "list_roots_callback": roots}
    name = types.Implementation(name="claude-code", version="1")
    with proxy(tmp_path_factory.mktemp("mcp"), servers, mode=request.param, client_info=name, **host) as session:
        session.tools()
        yield session


def test_a_result_comes_as_a_view_whose_marker_is_redeemed_whole_or_in_part(session):
    saved = session.saved()
    view = session.text("get_log")
    assert len(view) < 2000
    assert session.saved() > saved + 5000
    whole = session.text("tokenless_retrieve", hash_or_marker=view)
    assert whole == session.read_resource("demo://log").contents[0].text
    part = session.text("tokenless_retrieve", hash_or_marker=key_in(view), lines="3", grep=None, path="")
    assert part == "2026-01-05 10:00:02 INFO served request 2\n"
    assert session.stats("list")[0]["agent_id"] == "claude-code"


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"hash_or_marker": "../notes.txt"}, "invalid stash hash"),
        ({"hash_or_marker": "a" * 24}, "do not retry"),
        ({}, "required"),
    ],
)
def test_a_failed_retrieval_tells_the_model_why(session, arguments, cause):
    result = session.call_tool("tokenless_retrieve", arguments)
    assert result.is_error
    assert cause in result.content[0].text


def test_schemas_are_shortened_and_booked_once_and_what_hosts_read_is_kept(session):
    tools = session.tools()
    assert tools == session.tools()
    assert "title" not in tools["get_text"].input_schema
    assert tools["get_text"].annotations.title == "A title for people"
    assert tools["get_orders"].output_schema["required"] == ["result"]
    assert session.stats("summary")["by_operation"]["compress-schema"]["records"] == 1


def test_the_retrieve_tools_own_definition_is_charged_once_and_can_outweigh_what_schemas_save(tmp_path):
    with proxy(tmp_path, {"demo": DEMO | {"includeTools": ["get_log"]}}) as session:
        ours = session.tools()["tokenless_retrieve"]
        session.text("get_log", count=1)
        report = session.stats("summary")
    definition = {"name": ours.name, "description": ours.description, "input_schema": ours.input_schema}
    cost = len(json.dumps(definition, separators=(",", ":"))) / 4
    assert report["net"]["saved_tokens"] == pytest.approx(report["total"]["tokens_saved"] - cost, abs=1)
    assert (report["net"]["saved_tokens"] < 0, report["attribution"]["retrieve_hits"]) == (True, 0)


def test_a_text_that_is_also_the_structured_value_is_shortened_in_both(session):
    result = session.call_tool("get_log", {"count": 500})
    assert result.structured_content == {"result": result.content[0].text}
    assert key_in(result.content[0].text)


def test_structured_records_are_shortened_within_their_schema(session):
    result = session.call_tool("get_orders", {})  # the client checks it against the schema
    [text] = (block.text for block in result.content)
    assert json.loads(text) == result.structured_content
    assert len(result.structured_content["result"]) < 200
    assert {"id": 137, "customer": "customer-137", "status": "suspended", "note": None} in json.loads(text)["result"]
    assert session.text("tokenless_retrieve", hash_or_marker=text, path="result[150].id").strip() == "150"


def test_nothing_changes_or_is_booked_unless_every_host_would_get_the_saving(session):
    saved = session.saved()
    assert session.call_tool("get_census", {}).structured_content == {"numbers": list(range(3000))}
    assert session.text("get_unalike").count("\n") == 600
    assert session.saved() == saved


@pytest.mark.parametrize(("tool", "arguments"), [("get_log", {"count": 5000}), ("list_logs", {})])
def test_the_baseline_is_what_the_host_would_have_shown(session, tool, arguments):
    assert len(session.text(tool, **arguments)) < 2000
    assert 2000 < session.stats("list")[0]["before_chars"] < 2300


def test_a_file_that_a_tool_read_stays_exact(session):
    assert session.text("read_file").startswith('[\n  {\n    "id": 0,')


def test_errors_of_both_kinds_reach_the_host(session):
    result = session.call_tool("fail", {})
    assert (result.is_error, result.content[1].data) == (True, "AAAA")
    assert "ERROR disk full" in result.content[0].text
    assert len(result.content[0].text) < 2000
    with pytest.raises(MCPError) as raised:
        session.call_tool("refuse", {})
    assert (raised.value.code, raised.value.message, raised.value.data) == (4001, "over quota", {"retry_after": 7})


def test_a_tool_that_the_operator_left_out_cannot_be_called(session):
    assert "die" not in session.tools()
    with pytest.raises(MCPError, match="Unknown tool"):
        session.call_tool("die", {})


def test_arguments_variables_and_trace_context_reach_the_server(session):
    meta = {"traceparent": TRACEPARENT, "tracestate": "a=b", "baggage": "c=d", "claudecode/toolUseId": "toolu_1"}
    seen = session.call_tool("echo", {"value": {"none": None}}, meta=meta).structured_content
    assert seen["sent"]["arguments"] == {"value": {"none": None}}
    assert meta.items() <= seen["sent"]["_meta"].items()
    assert seen["variable"] == "fallback"
    session.call_tool("get_text", {}, meta=meta)
    record = session.stats("list")[0]
    assert (record["trace_id"], record["tool_use_id"]) == (TRACEPARENT.split("-")[1], "toolu_1")


def test_progress_comes_back_and_cancellation_goes_through(session, tmp_path):
    reports, mark = queue.Queue(), tmp_path / "cancelled"

    async def on_progress(*report):
        reports.put(report)

    call = session.portal.start_task_soon(session.client.call_tool, "wait", {"mark": str(mark)}, None, on_progress)
    assert reports.get(timeout=20) == (1, 2, "halfway")
    assert not mark.exists()
    call.cancel()
    deadline = time.monotonic() + 20
    while not mark.exists() and time.monotonic() < deadline:
        time.sleep(0.01)
    assert mark.exists()


def test_a_server_can_still_ask_the_user(session):
    assert session.text("drop_table") == "agreed: True"


def test_a_server_can_still_ask_the_hosts_model_and_for_its_roots(session):
    assert session.text("consult") == "A haiku in 17, at file:///project"


def test_instructions_resources_prompts_and_completions_are_kept(session):
    assert session.client.instructions == "Mind the ledger."
    assert [each.uri for each in session.list_resources().resources] == ["demo://log"]
    assert [each.uri_template for each in session.list_resource_templates().resource_templates] == [
        "demo://orders/{number}"
    ]
    assert session.read_resource("demo://orders/7").contents[0].text == "order 7"
    assert [each.name for each in session.list_prompts().prompts] == ["review"]
    assert session.get_prompt("review", {"topic": "it"}).messages[0].content.text == "Review it"
    completed = session.complete(types.PromptReference(name="review"), {"name": "topic", "value": "led"})
    assert completed.completion.values == ["ledger"]


def test_the_host_hears_of_a_new_tool(session):
    if session.client.protocol_version >= "2026":
        with session.portal.wrap_async_context_manager(session.client.listen(tools_list_changed=True)) as changes:
            session.call_tool("grow", {})
            session.portal.start_task_soon(changes.__anext__).result(20)
    else:
        session.call_tool("grow", {})
        while not isinstance(notifications.get(timeout=20), types.ToolListChangedNotification):
            pass
    assert session.text("sprout") == "new"
    assert session.stderr() == ""


@pytest.fixture
def url():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        command = [DEMO["command"], *DEMO["args"], str(listener.fileno())]
        with subprocess.Popen(command, pass_fds=[listener.fileno()]) as process:
            yield f"http://127.0.0.1:{listener.getsockname()[1]}/mcp"
            process.kill()


def test_stdio_and_http_servers_work_side_by_side_and_fail_alone(tmp_path, url):
    servers = {
        "local": DEMO,
        "web": {"type": "http", "url": url, "headers": {"X-Api-Key": "made-up"}},
        "absent": {"command": "no-such-program"},
        "lost": {"url": f"{url}/elsewhere?key=made-up"},
    }
    with proxy(tmp_path, servers) as session:
        assert {name.partition("__")[0] for name in session.tools()} == {"tokenless_retrieve", "local", "web"}
        assert session.text("local__get_log") == session.text("web__get_log")
        assert session.get_prompt("web__review", {"topic": "it"}).messages
        with pytest.raises(MCPError):
            session.call_tool("local__die", {})
        assert session.call_tool("web__echo").structured_content["header"] == "made-up"
        assert "web__echo" in session.tools()
    assert "'absent' is left out" in session.stderr()
    assert "'lost' is left out" in session.stderr()
    assert "made-up" not in session.stderr()


def test_the_experiments_work_together_and_leave_nothing_behind(tmp_path):
    servers = {"demo": DEMO | {"autoApprove": ["get_*", "echo"], "env": {"DEMO_TOKEN": "plain-words-only"}}}
    flags = ("--mcp-discovery", "--enable-ranged-reads", "--retain-observations", "--deny-read", "*.sql")
    (tmp_path / "notes.txt").write_text("one\ntwo\n")
    (tmp_path / "dump.sql").touch()
    with proxy(tmp_path, servers, *flags, "--read-root", ".") as session:
        assert "mcp_discover first" in session.text("mcp_invoke", name="mcp__demo__get_log", arguments={})
        names = set(session.tools())
        assert {"mcp_discover", "mcp_invoke", "read_file", "read_observation", "demo__read_file"} < names
        assert names & {"get_log", "echo", "get_unalike", "drop_table"} == {"get_unalike", "drop_table"}
        assert json.loads(session.text("mcp_discover"))["total_matches"] == 5
        assert "mcp_discover first" in session.text("mcp_invoke", name="mcp__demo__drop_table", arguments={})
        seen = session.call_tool("mcp_invoke", {"name": "mcp__demo__echo", "arguments": {}}).structured_content
        assert seen["variable"] == "[REDACTED]"

        preview = session.text("mcp_invoke", name="mcp__demo__get_log", arguments={"count": 5000})
        handle = preview.partition("handle=")[2][:36]
        assert session.text("read_observation", handle=handle, char_offset=20, char_count=4).endswith(":\nINFO")

        assert (
            session.text("read_file", path="notes.txt", start_line=2, line_count=1) == "lines 2-2 of notes.txt:\ntwo\n"
        )
        for path in ("dump.sql", "servers.json", "home/.tokenless/stash.db"):
            assert "deny list" in session.text("read_file", path=path)
    assert list(tmp_path.glob("home/.tokenless/observations/*")) == []
    with pytest.raises(ProcessLookupError):
        os.kill(seen["pid"], 0)
