"""What the hosts run: `tool.py N` prints a log of N lines, and `tool.py` alone is an MCP server of such things."""

import json
import sys


def log(lines):
    entries = [
        f"2026-03-01T10:{n // 60 % 60:02}:{n % 60:02}Z INFO worker handled job {n} in {n * 7 % 90} ms"
        for n in range(lines)
    ]
    return "\n".join([*entries, "2026-03-01T11:00:00Z ERROR worker lost the ledger lock"])


def result(request):
    if request["method"] == "initialize":
        version = request["params"]["protocolVersion"]
        return {
            "protocolVersion": version,
            "capabilities": {"tools": {}},
            "serverInfo": {"name": "demo", "version": "1"},
        }
    if request["method"] == "tools/list":
        schema = {"type": "object", "properties": {"lines": {"type": "integer"}}}
        return {
            "tools": [
                {
                    "name": "log",
                    "description": "Read the log.",
                    "inputSchema": schema,
                    "annotations": {"readOnlyHint": True},
                }
            ]
        }
    if request["method"] == "tools/call":
        return {"content": [{"type": "text", "text": log(request["params"]["arguments"]["lines"])}]}
    return None


def serve():
    for request in map(json.loads, sys.stdin):
        if "id" in request:
            answer = result(request)
            body = {"result": answer} if answer else {"error": {"code": -32601, "message": "no such method"}}
            print(json.dumps({"jsonrpc": "2.0", "id": request["id"], **body}), flush=True)


if __name__ == "__main__":
    print(log(int(sys.argv[1]))) if sys.argv[1:] else serve()
