"""A stand-in for a model, which follows `script.toml`. Its usage is a quarter of the bytes, and it has no cache."""

import json
import re
import sys
import threading
import tomllib
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

SCRIPT = tomllib.loads(Path(__file__).with_name("script.toml").read_text())


def reply(messages):
    """The next command of the task's script. If a view hid what the script is after, finding it costs a turn."""
    script = next(steps for cue, steps in SCRIPT.items() if cue in messages[0]["content"])
    seen = [block["content"] for message in messages[2::2] for block in message["content"]]
    fact = next(filter(None, (re.search(script.get("find", ""), text) for text in reversed(seen))), None)
    steps = list(script["read"])
    if "find" in script and not any(re.search(script["find"], text) for text in seen[: len(steps)]):
        steps.append(script["else"])
    steps += script.get("then", [])
    found = " ".join(fact.groups()) if fact else ""
    if len(seen) >= len(steps):
        return {"type": "text", "text": script.get("answer", "Done.").replace("FOUND", found)}
    command = steps[len(seen)].replace("FOUND", found)
    return {"type": "tool_use", "id": f"toolu_{len(seen)}", "name": "bash", "input": {"command": command}}


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["content-length"]))
        block = reply(json.loads(body)["messages"])
        message = {
            "type": "message",
            "role": "assistant",
            "content": [block],
            "stop_reason": "end_turn" if block["type"] == "text" else "tool_use",
            "usage": {"input_tokens": len(body) // 4, "output_tokens": len(json.dumps(block)) // 4},
        }
        self.send_response(200)
        self.send_header("content-type", "application/json")
        self.send_header("content-length", str(len(data := json.dumps(message).encode())))
        self.end_headers()
        self.wfile.write(data)

    def log_message(self, *_):
        pass


server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
threading.Thread(target=server.serve_forever, daemon=True).start()
print(f"http://127.0.0.1:{server.server_port}", flush=True)
sys.stdin.read()  # until the study ends
