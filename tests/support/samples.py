"""Outputs and requests that several test modules use."""

import json
import re

from support.cli import ROOT, tokenless

PYTEST_FAILURE = (ROOT / "examples" / "pytest-failure.txt").read_text()
RUFF_REPORT = (ROOT / "examples" / "ruff-report.json").read_text()
INTEGERS = json.dumps(list(range(1000, 1400)))


def key_in(view):
    return re.search(r"(?:retrieve |hash_or_marker=)([0-9a-f]{24})", view)[1]


def envelope(operation, fields, **attribution):
    attribution = {"agent_id": "test"} | attribution
    return json.dumps({"protocol_version": 2, "operation": operation, "attribution": attribution, "input": fields})


def post_tool_request(content, recovery="shell", text=True, **fields):
    defaults = {
        "result_kind": "tool",
        "tool_name": "Bash",
        "content": content,
        "status": "success",
        "content_origin": "command_output",
        "output_optimization": "none",
        "capabilities": {"replace_output": True, "replace_with_text": text, "recovery": {"kind": recovery}},
    }
    return envelope("post_tool", defaults | fields)


def post_tool(content, env=None, **fields):
    done = tokenless("compress", stdin=post_tool_request(content, **fields), env=env)
    assert done.status == 0, done.err
    return json.loads(done.out)["result"] | {"stderr": done.err}


def summary():
    return json.loads(tokenless("stats", "summary", "--json").out)
