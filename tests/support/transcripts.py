"""Lines in the shapes that Claude Code and Codex write. tests/hosts/test_replay.py has the hosts write their own."""

import json

from support.cli import tokenless

TIME = "2026-06-01T10:00:00.000Z"


def reply(name, *calls, plain=0, read=0, written=0, output=10, model="claude-sonnet-4-6", **fields):
    """One line of a Claude Code reply. A call is its id, its tool and its arguments."""
    usage = {"input_tokens": plain, "cache_read_input_tokens": read, "cache_creation_input_tokens": written}
    content = [{"type": "tool_use", "id": call, "name": tool, "input": given} for call, tool, given in calls]
    message = {"id": name, "type": "message", "role": "assistant", "model": model, "content": content}
    message |= {"stop_reason": "tool_use" if calls else "end_turn", "usage": usage | {"output_tokens": output}}
    return {"type": "assistant", "uuid": f"line-{name}", "timestamp": TIME, "message": message | fields}


def result(call, text, failed=False):
    block = {"type": "tool_result", "tool_use_id": call, "content": text, "is_error": failed}
    return {"type": "user", "uuid": f"line-{call}", "message": {"role": "user", "content": [block]}}


def codex(kind, **payload):
    return {"timestamp": TIME, "type": kind, "payload": payload}


def write(file, lines):
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text("".join(json.dumps(line) + "\n" for line in lines))
    return file


def replayed(*paths, env=None):
    done = tokenless("replay", "--json", *paths, env=env)
    assert done.status == 0, done.err
    return json.loads(done.out)
