"""A scripted model provider on loopback: Anthropic Messages, OpenAI Chat Completions and OpenAI Responses.

    with Provider(steps(Call("Bash", {"command": "ls"}), "done")) as provider:
        ...  # Anthropic clients take provider.url, OpenAI's provider.url + "/v1"
    assert "README.md" in provider.requests[-1].results[0]

A script is a function from a `Request` to a step: a text, a `Call`, a list of those, or a `Raw` reply.
"""

import json
import threading
from collections.abc import Iterable
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple
from urllib.parse import urlsplit


class Call(NamedTuple):
    """A tool call. Responses alone has a `namespace`, which Codex wants for MCP tools."""

    name: str
    arguments: dict
    namespace: str | None = None


class Raw(NamedTuple):
    """A reply given byte for byte. Each chunk is sent as soon as `chunks` yields it."""

    status: int
    headers: dict
    chunks: Iterable[bytes]


class Request(NamedTuple):
    """What a client sent. Header names are in lower case."""

    path: str
    headers: dict
    raw: bytes
    body: dict

    @property
    def tools(self):
        """The names of the tools on offer."""
        return [tool.get("function", tool).get("name") for tool in self.body.get("tools") or ()]

    @property
    def results(self):
        """The text of each tool result in the conversation, oldest first."""
        items = self.body.get("messages") or self.body.get("input")
        found = []
        for item in items if isinstance(items, list) else ():
            if item.get("role") == "tool":
                found.append(item["content"])
            elif item.get("type", "").endswith("_call_output"):
                found.append(item["output"])
            elif isinstance(item.get("content"), list):
                found += [part.get("content", "") for part in item["content"] if part["type"] == "tool_result"]
        return [each if isinstance(each, str) else "\n".join(part.get("text", "") for part in each) for each in found]

    @property
    def input_tokens(self):
        """The usage that the provider reports for this request."""
        return len(self.raw) // 4


OUTPUT_TOKENS = 7


def steps(*planned):
    """A script that takes step N once N results are in. A step may be a function of the request.

    A request that offers no tools, such as a host's request for a title, gets a plain text.
    """

    def script(request):
        done = len(request.results)
        step = planned[done] if request.tools and done < len(planned) else "done"
        return step(request) if callable(step) else step

    return script


class Provider(ThreadingHTTPServer):
    """Serves `script` for the length of a `with` block, which then raises whatever the script raised."""

    def __init__(self, script, address=("127.0.0.1", 0)):
        super().__init__(address, _Handler)
        self.script = script
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.requests = []
        self.errors = []

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()
        if self.errors:
            raise self.errors[0]

    def reply(self, request):
        route = urlsplit(request.path).path
        if route.endswith("/count_tokens"):
            return _json(200, {"input_tokens": request.input_tokens})
        dialect = _DIALECTS.get(route.rpartition("/")[2])
        if dialect is None:
            return _json(404, {"error": {"message": f"no route {route}"}})
        self.requests.append(request)
        serial = len(self.requests)
        try:
            step = self.script(request)
        except Exception as error:  # noqa: BLE001
            self.errors.append(error)
            return _json(400, {"error": {"message": repr(error)}})  # clients do not retry a 400
        if isinstance(step, Raw):
            return step
        parts = {f"{serial}_{index}": part for index, part in enumerate(step if isinstance(step, list) else [step])}
        whole, events = dialect(request, serial, parts)
        if not request.body.get("stream"):
            return _json(200, whole)
        return Raw(200, {"content-type": "text/event-stream"}, map(_server_sent, events))


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        raw = self.rfile.read(int(self.headers["content-length"]))
        headers = {name.lower(): value for name, value in self.headers.items()}
        reply = self.server.reply(Request(self.path, headers, raw, json.loads(raw)))
        self.send_response(reply.status)
        for name, value in reply.headers.items():
            self.send_header(name, value)
        self.end_headers()
        for chunk in reply.chunks:
            self.wfile.write(chunk)

    def log_message(self, *_):
        pass


def _json(status, value):
    data = json.dumps(value).encode()
    return Raw(status, {"content-type": "application/json", "content-length": str(len(data))}, [data])


def _server_sent(event):
    if isinstance(event, str):
        return f"data: {event}\n\n".encode()
    name = f"event: {event['type']}\n" if "type" in event else ""
    return f"{name}data: {json.dumps(event)}\n\n".encode()


def _messages(request, serial, parts):
    blocks, events = [], []
    for index, (part_id, part) in enumerate(parts.items()):
        if isinstance(part, Call):
            start = {"type": "tool_use", "id": f"toolu_{part_id}", "name": part.name, "input": {}}
            delta = {"type": "input_json_delta", "partial_json": json.dumps(part.arguments)}
            blocks.append(start | {"input": part.arguments})
        else:
            start, delta = {"type": "text", "text": ""}, {"type": "text_delta", "text": part}
            blocks.append(start | {"text": part})
        events += [
            {"type": "content_block_start", "index": index, "content_block": start},
            {"type": "content_block_delta", "index": index, "delta": delta},
            {"type": "content_block_stop", "index": index},
        ]
    usage = {"input_tokens": request.input_tokens, "cache_read_input_tokens": 0, "cache_creation_input_tokens": 0}
    head = {"id": f"msg_{serial}", "type": "message", "role": "assistant", "model": request.body.get("model")}
    stop = {"stop_reason": "tool_use" if blocks[-1]["type"] == "tool_use" else "end_turn", "stop_sequence": None}
    opening = head | dict.fromkeys(stop) | {"content": [], "usage": usage | {"output_tokens": 1}}
    return head | stop | {"content": blocks, "usage": usage | {"output_tokens": OUTPUT_TOKENS}}, [
        {"type": "message_start", "message": opening},
        *events,
        {"type": "message_delta", "delta": stop, "usage": {"output_tokens": OUTPUT_TOKENS}},
        {"type": "message_stop"},
    ]


def _function(call):
    return {"name": call.name, "arguments": json.dumps(call.arguments)}


def _completions(request, serial, parts):
    calls = [
        {"id": f"call_{part_id}", "type": "function", "function": _function(part)}
        for part_id, part in parts.items()
        if isinstance(part, Call)
    ]
    message = {"role": "assistant", "content": "".join(p for p in parts.values() if isinstance(p, str)) or None}
    delta = dict(message)
    if calls:
        message["tool_calls"] = calls
        delta["tool_calls"] = [call | {"index": index} for index, call in enumerate(calls)]
    end = {"index": 0, "finish_reason": "tool_calls" if calls else "stop"}
    usage = {
        "prompt_tokens": request.input_tokens,
        "prompt_tokens_details": {"cached_tokens": 0},
        "completion_tokens": OUTPUT_TOKENS,
        "total_tokens": request.input_tokens + OUTPUT_TOKENS,
    }
    head = {"id": f"chatcmpl-{serial}", "created": 1, "model": request.body.get("model")}
    chunks = [{"choices": [{"index": 0, "delta": delta, "finish_reason": None}]}, {"choices": [end | {"delta": {}}]}]
    if (request.body.get("stream_options") or {}).get("include_usage"):
        chunks.append({"choices": [], "usage": usage})
    whole = head | {"object": "chat.completion", "choices": [end | {"message": message}], "usage": usage}
    return whole, [*(head | {"object": "chat.completion.chunk"} | chunk for chunk in chunks), "[DONE]"]


def _responses(request, serial, parts):
    items, events = [], []
    for index, (part_id, part) in enumerate(parts.items()):
        if isinstance(part, Call):
            item = {"type": "function_call", "id": f"fc_{part_id}", "call_id": f"call_{part_id}", **_function(part)}
            item |= {"namespace": part.namespace} if part.namespace else {}
            empty = {"arguments": ""}
            deltas = [{"type": "response.function_call_arguments.delta", "delta": item["arguments"]}]
        else:
            text = {"type": "output_text", "text": part, "annotations": []}
            item = {"type": "message", "id": f"msg_{part_id}", "role": "assistant", "content": [text]}
            empty = {"content": []}
            deltas = [
                {"type": "response.content_part.added", "content_index": 0, "part": text | {"text": ""}},
                {"type": "response.output_text.delta", "content_index": 0, "delta": part, "logprobs": []},
            ]
        items.append(item | {"status": "completed"})
        events += [
            {"type": "response.output_item.added", "output_index": index, "item": item | empty},
            *(delta | {"output_index": index, "item_id": item["id"]} for delta in deltas),
            {"type": "response.output_item.done", "output_index": index, "item": items[-1]},
        ]
    usage = {
        "input_tokens": request.input_tokens,
        "input_tokens_details": {"cached_tokens": 0, "cache_write_tokens": 0},
        "output_tokens": OUTPUT_TOKENS,
        "output_tokens_details": {"reasoning_tokens": 0},
        "total_tokens": request.input_tokens + OUTPUT_TOKENS,
    }
    head = {"id": f"resp_{serial}", "object": "response", "created_at": 1, "model": request.body.get("model")}
    head |= {"parallel_tool_calls": True, "tool_choice": "auto", "tools": []}
    whole = head | {"status": "completed", "output": items, "usage": usage}
    opening = {"type": "response.created", "response": head | {"status": "in_progress", "output": []}}
    events = [opening, *events, {"type": "response.completed", "response": whole}]
    return whole, [event | {"sequence_number": number} for number, event in enumerate(events)]


_DIALECTS = {"messages": _messages, "completions": _completions, "responses": _responses}
