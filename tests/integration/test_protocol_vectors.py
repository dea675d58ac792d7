"""Tokenless 0.8.4's recorded calls get answers of the same shape, exit code and arithmetic."""

import json

import pytest

from support.cli import VECTORS, tokenless
from support.samples import key_in
from tokenless.compress import tokens

# Where we answer otherwise on purpose, and with what.
DISPOSITIONS = {
    "applied_file_read_json": "passthrough",  # a printed file stays exact
    "applied_cleanup_structured_slot": "no_savings",  # it shrank only by dropping fields for their names
    "no_savings": "applied",
    "applied_diff_opt_in": "no_savings",  # a small diff stays exact
    "passthrough_diff_default": "no_savings",
    "applied_truncation": "no_savings",  # 200 numbers fit in a view, and each may be the one that is wanted
    "recoverability_unavailable": "no_savings",
    "passthrough_stack_trace": "applied",
    "tool_error_failed_tests": "applied",
    "exit1_json_lines": "applied",
}
COLOURS = ["red", "green", "blue", "grey", "pink", "teal", "gold", "lime", "navy", "plum", "rust", "sand"]
EXITS = {"exit1_json_lines": 0, "unknown_input_field": 0}


def cases(name):
    return json.loads((VECTORS / f"{name}.json").read_text())


def each(name):
    return pytest.mark.parametrize("case", cases(name), ids=lambda case: case["name"])


def call(case):
    done = tokenless("compress", stdin=case.get("stdin", json.dumps(case.get("request"))), env=case.get("env"))
    assert done.status == EXITS.get(case["name"], case["exit"]), done.err
    if done.status:
        assert done.out == ""
        assert done.err.startswith(":".join(case["stderr"].split(":")[:2]).split(" (")[0].strip())
        return None
    assert done.out.count("\n") == 1
    response = json.loads(done.out)
    if case["response"]:
        assert response | {"result": None} == case["response"] | {"result": None}
        assert list(response["result"]) == list(case["response"]["result"])
    return response["result"]


@each("protocol-post-tool")
def test_post_tool(case):
    result = call(case)
    content = case["request"]["input"]["content"]
    recorded = (case["response"] or {}).get("result", {})
    assert result["disposition"] == DISPOSITIONS.get(case["name"], recorded.get("disposition"))
    assert result["before_tokens"] == recorded.get("before_tokens", tokens.estimate(content))
    assert result.get("content_type") == recorded.get("content_type", result.get("content_type"))
    assert result.get("additional_context", "").split(" (")[0] == recorded.get("additional_context", "").split(" (")[0]
    if result["disposition"] == "applied":
        assert result["applied_operations"]
        assert result["after_tokens"] == tokens.estimate(result["output"])
        assert tokens.count(result["output"]) < tokens.count(content)
        assert tokenless("retrieve", *result["stash_keys"]).out == content
    else:
        assert (result["output"], result["applied_operations"], result["stash_keys"]) == (content, [], [])
        assert result["recoverability"] == "lossless"


@each("protocol-malformed")
def test_malformed_envelope(case):
    result = call(case)
    if case["response"]:
        assert result == case["response"]["result"]


def test_before_model_and_retrieve():
    # The recorded description only repeats itself, which needs no marker; give it commentary that does.
    commentary = " ".join(f"The {colour} team likes to use it on a slow day." for colour in COLOURS)
    text = (VECTORS / "protocol-before-model-and-retrieve.json").read_text()
    recorded = json.loads(text.replace("Never call this twice.", f"{commentary} Never call this twice."))
    [their_key] = recorded[0]["response"]["result"]["visible_markers"]
    key = key_in(json.dumps(call(recorded[0])["tools"]))
    for case in recorded:
        case = json.loads(json.dumps(case).replace(their_key, key).replace(their_key.upper(), key.upper()))
        result, request = call(case), case["request"]["input"]
        if result and "tools" in result:
            theirs = case["response"]["result"]
            assert result["visible_markers"] == theirs["visible_markers"]
            assert (result["tools"] == request["tools"]) == (theirs["tools"] == request["tools"])
        elif result:
            assert result["hash"] == key
            assert json.loads(result["payload"]) == recorded[0]["request"]["input"]["tools"]


@each("protocol-pre-tool")
def test_pre_tool_leaves_the_command_as_the_agent_wrote_it(case):
    result = call(case | {"exit": 0})
    arguments = case["request"]["input"]["arguments"]
    assert result == {"arguments": arguments, "action": "passthrough", "output_optimization": "none"}


@pytest.mark.parametrize(
    ("script", "cause"),
    [
        (None, "RTK executable is unavailable"),
        ("echo rtk 0.34.9", "is not RTK 0.35.0 or later"),
        ('echo rtk 0.49.0; [ "$1" = --version ] || exit 101', "RTK failed with exit status 101"),
    ],
)
def test_pre_tool_passes_through_when_rtk_is_missing_old_or_broken(tmp_path, monkeypatch, script, cause):
    monkeypatch.setenv("PATH", str(tmp_path))
    if script:
        (tmp_path / "rtk").write_text(f"#!/bin/sh\n{script}\n")
        (tmp_path / "rtk").chmod(0o755)
    request = json.dumps(cases("protocol-pre-tool")[0]["request"])
    done = tokenless("compress", stdin=request, env={"TOKENLESS_RTK_ENABLED": "1"})
    assert (done.status, json.loads(done.out)["result"]["action"]) == (0, "passthrough")
    assert cause in done.err
