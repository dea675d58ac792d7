"""A small agent: a task on stdin, Anthropic's Messages API, and one tool, which is a shell with no sandbox."""

import json
import os
import subprocess
import sys
from urllib.request import Request, urlopen

MODEL = sys.argv[1] if sys.argv[1:] else "scripted-model"
MAX_TURNS = 20
SHELL = {
    "name": "bash",
    "description": "Run a shell command in the project's folder.",
    "input_schema": {"type": "object", "properties": {"command": {"type": "string"}}, "required": ["command"]},
}


def ask(messages):
    body = {"model": MODEL, "max_tokens": 2000, "tools": [SHELL], "messages": messages}
    headers = {
        "content-type": "application/json",
        "anthropic-version": "2023-06-01",
        "x-api-key": os.environ.get("ANTHROPIC_API_KEY", "none"),
    }
    with urlopen(Request(f"{os.environ['ANTHROPIC_BASE_URL']}/v1/messages", json.dumps(body).encode(), headers)) as got:
        return json.load(got)["content"]


def use(call):
    done = subprocess.run(call["input"]["command"], shell=True, stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
    output = done.stdout.decode(errors="replace") + (f"\nExit code {done.returncode}" if done.returncode else "")
    return {"type": "tool_result", "tool_use_id": call["id"], "content": output}


messages = [{"role": "user", "content": sys.stdin.read()}]
for _ in range(MAX_TURNS):
    content = ask(messages)
    if not (results := [use(block) for block in content if block["type"] == "tool_use"]):
        print(*(block.get("text", "") for block in content))
        break
    messages += [{"role": "assistant", "content": content}, {"role": "user", "content": results}]
