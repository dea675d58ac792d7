"""How `tokenless mcp` starts, reads its file and ends."""

import json
import signal
import subprocess

import pytest
from mcp import types

from support.cli import EXECUTABLE, tokenless
from support.mcp_client import proxy
from support.samples import PYTEST_FAILURE
from tokenless_mcp import config


def test_alone_it_offers_the_retrieve_tool_for_any_interfaces_markers(tmp_path):
    view = tokenless("filter", stdin=PYTEST_FAILURE).out
    with proxy(tmp_path) as session:
        assert list(session.tools()) == ["tokenless_retrieve"]
        assert session.text("tokenless_retrieve", hash_or_marker=view) == PYTEST_FAILURE
        assert session.stats("summary")["attribution"]["retrieve_hits"] == 1


def test_a_signal_ends_it_and_its_observations(tmp_path, home):
    (tmp_path / "long.txt").write_text("line\n" * 10_000)
    command = [EXECUTABLE, "mcp", "--enable-ranged-reads", "--read-root", tmp_path, "--retain-observations"]
    meta = {"io.modelcontextprotocol/protocolVersion": "2026-07-28", "io.modelcontextprotocol/clientCapabilities": {}}
    params = {"name": "read_file", "arguments": {"path": "long.txt"}, "_meta": meta}
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as process:
        print(
            json.dumps({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params}),
            file=process.stdin,
            flush=True,
        )
        assert "handle=obs_" in process.stdout.readline()
        process.terminate()
        assert process.wait(20) == -signal.SIGTERM
    assert list(home.glob(".tokenless/observations/*")) == []


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_the_file_is_read_as_users_save_it(tmp_path, encoding):
    text = """{"mcpServers": { // the usual
        "web": {"url": "http://127.0.0.1/mcp", "headers": {"Authorization": "Bearer ${env:KEY}"}, /* last */ },
        "tool": {"command": "serve", "args": ["--port", 80, "a,]"], "timeout": 5},
        "off": {"command": "${UNSET}", "disabled": true},
        "tokenless": {"command": "/usr/bin/tokenless", "args": ["mcp", "--config", "servers.json"]},
    }}"""
    (file := tmp_path / "servers.json").write_text(text, encoding, newline="\r\n")
    servers = config.load(file, {"KEY": "made-up"})
    assert list(servers) == ["web", "tool"]
    assert (servers["web"].url, servers["web"].headers) == ("http://127.0.0.1/mcp", {"Authorization": "Bearer made-up"})
    assert servers["tool"].args == ["--port", "80", "a,]"]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("{", "line 1 column 2"),
        ("[]", 'no "mcpServers" object'),
        ('{"mcpServers": {"a": {"env": {"KEY": "made-up"}}}}', 'a: Value error, it needs either "command" or "url"'),
        ('{"mcpServers": {"a": {"command": "x", "args": "-v"}}}', "a.args: Input should be a valid list"),
        ('{"mcpServers": {"a": {"command": "${UNSET}"}}}', "the variable UNSET is not set"),
    ],
)
def test_a_bad_file_is_refused_with_its_cause(tmp_path, text, cause):
    (file := tmp_path / "servers.json").write_text(text)
    done = tokenless("mcp", "--config", file)
    assert done.status == 2
    assert cause in done.err
    assert "made-up" not in done.err


def test_the_home_folder_is_never_the_root_by_default(home, monkeypatch):
    monkeypatch.chdir(home)
    assert "name one with --read-root" in tokenless("mcp", "--enable-ranged-reads").err


@pytest.mark.parametrize(
    ("keys", "tool", "approved"),
    [
        ({}, {"annotations": {"readOnlyHint": True}}, False),
        ({"autoApprove": ["*"]}, {"annotations": {"readOnlyHint": True}}, True),
        ({"autoApprove": ["*"]}, {}, False),
        ({"alwaysAllow": ["push"]}, {}, True),
        ({"trust": True}, {}, True),
        ({"trust": True}, {"_meta": {"anthropic/requiresUserInteraction": True}}, False),
    ],
)
def test_only_the_operator_can_waive_a_tools_approval(keys, tool, approved):
    server = config.ServerConfig.model_validate({"command": "serve"} | keys)
    listed = types.Tool.model_validate({"name": "push", "inputSchema": {"type": "object"}} | tool)
    assert server.needs_no_approval(listed) is approved
