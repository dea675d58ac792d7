"""The official client, through one `tokenless mcp`, to two of the protocol's reference servers from npm."""

import json
import queue
import shutil

import pytest
from mcp import types

from support.cli import EXECUTABLE, ROOT
from support.hosts import PACKAGES, ClaudeCode
from support.mcp_client import DEMO, proxy
from support.provider import Provider, steps
from support.samples import key_in, summary

pytestmark = pytest.mark.xdist_group("public-mcp")
EXAMPLES = ROOT / "examples"


def server(name, *args):
    return {
        "command": shutil.which("node"),
        "args": [f"{PACKAGES}/@modelcontextprotocol/server-{name}/dist/index.js", *args],
    }


@pytest.fixture(scope="module", params=["auto", "legacy"])
def session(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("mcp")
    servers = {"files": server("filesystem", str(EXAMPLES), str(ROOT / "libs")), "all": server("everything")}
    with proxy(folder, servers, mode=request.param) as session:
        session.tools()
        yield session


def test_a_log_is_shortened_within_its_schema_and_retrieved(session):
    result = session.call_tool("files__read_text_file", {"path": str(EXAMPLES / "access.log")})
    view = result.content[0].text
    assert result.structured_content == {"content": view}
    record = session.stats("list")[0]
    assert record["after_tokens"] < record["before_tokens"] / 2
    assert session.text("tokenless_retrieve", hash_or_marker=view) == (EXAMPLES / "access.log").read_text()


def test_source_stays_exact_and_the_servers_refusal_comes_through(session):
    source = ROOT / "libs" / "tokenless" / "runtime.py"
    assert session.text("files__read_text_file", path=str(source)) == source.read_text()
    refused = session.call_tool("files__read_text_file", {"path": str(ROOT / "README.md")})
    assert refused.is_error
    assert "Access denied" in refused.content[0].text


def test_structured_content_images_and_progress_come_through(session):
    weather = session.call_tool("all__get-structured-content", {"location": "Chicago"})
    assert json.loads(weather.content[0].text) == weather.structured_content
    assert "image" in [block.type for block in session.call_tool("all__get-tiny-image", {}).content]
    reports = queue.Queue()

    async def on_progress(done, total, _):
        reports.put((done, total))

    session.call_tool("all__trigger-long-running-operation", {"duration": 0.4, "steps": 2}, None, on_progress)
    assert reports.get(timeout=5) == (1, 2)


def test_resources_and_prompts_come_through(session):
    assert session.client.instructions.startswith("## all\n")
    assert session.read_resource(session.list_resources().resources[0].uri).contents[0].text
    assert "Resource 3" in session.read_resource("demo://resource/dynamic/text/3").contents[0].text
    assert "Paris" in session.get_prompt("all__args-prompt", {"city": "Paris"}).messages[0].content.text


def test_a_change_to_a_resource_comes_through(tmp_path):
    with proxy(tmp_path, {"all": server("everything")}) as session:
        uri = session.list_resources().resources[0].uri
        with session.portal.wrap_async_context_manager(session.client.listen(resource_subscriptions=[uri])) as changes:
            session.call_tool("toggle-subscriber-updates", {})
            assert session.portal.start_task_soon(changes.__anext__).result(20).uri == uri


def test_servers_of_both_eras_can_ask_the_host(tmp_path):
    async def roots(_):
        return types.ListRootsResult(roots=[types.Root(uri=EXAMPLES.as_uri())])

    async def agree(*_):
        return types.ElicitResult(action="accept", content={"agreed": True})

    servers = {"files": server("filesystem", str(ROOT)), "demo": DEMO}
    with proxy(tmp_path, servers, list_roots_callback=roots, elicitation_callback=agree) as session:
        assert any(str(EXAMPLES) in session.text("files__list_allowed_directories") for _ in range(200))
        assert session.text("demo__drop_table") == "agreed: True"


def test_claude_code_sends_the_proxys_view_and_retrieves_from_it(tmp_path):
    host = ClaudeCode(tmp_path)
    log = shutil.copy(EXAMPLES / "access.log", host.project)
    (file := tmp_path / "servers.json").write_text(json.dumps({"mcpServers": {"files": server("filesystem")}}))
    script = steps(
        host.mcp("tokenless", "read_text_file", path=log),  # allowed by the host's roots alone
        lambda request: host.mcp(
            "tokenless", "tokenless_retrieve", hash_or_marker=key_in(request.results[0]), lines="200"
        ),
    )
    with Provider(script) as provider:
        host.run(provider.url, servers={"tokenless": [EXECUTABLE, "mcp", "--config", str(file)]})
    view, line = provider.requests[-1].results
    original = (EXAMPLES / "access.log").read_text()
    assert len(view) < len(original) / 2
    assert original.splitlines()[199] in line
    assert summary()["net"]["saved_tokens"] > 0
