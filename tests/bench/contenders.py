"""The ways to answer Protocol v2 requests that `compression.py` times.

As a script it is the process of one library, perhaps in a peer's own Python, so it imports only the standard library.
"""

import http.client
import json
import os
import subprocess
import sys
import tempfile
import threading
import time
from pathlib import Path
from typing import NamedTuple
from urllib.parse import urlsplit

PATIENCE_SECONDS = 20
TOO_SLOW = f"over {PATIENCE_SECONDS} s"
SERVICE_PATH = "/v2/compress"
_RSS_UNIT = 1 if sys.platform == "darwin" else 1024
_SWITCHES = {
    "TOKENLESS_SLS_ENABLED": "0",
    "TOKENLESS_DIFF_COMPRESSION_ENABLED": "1",
    "TOKENLESS_HTML_EXTRACTION_ENABLED": "1",
    "HEADROOM_OFFLINE": "1",
    "HEADROOM_BEACON": "off",
}


class Run(NamedTuple):
    """Each request's elapsed and CPU seconds, the size of all the answers, and the peak memory in bytes if known."""

    seconds: list[tuple[float, float | None]]
    answered: int
    peak: int = 0
    failures: int = 0


class NoAnswerError(Exception):
    """A contender failed or ran out of time."""


def process(words, warm_up, requests):
    """A new process for each request, which it reads from stdin. The one for `warm_up` creates the stores."""
    with tempfile.TemporaryDirectory() as home:
        _, *runs = (_spawn(words, request, home) for request in (warm_up, *requests))
    seconds, answered, peaks, failures = zip(*runs, strict=True)
    return Run([each for (each,) in seconds], sum(answered), max(peaks), sum(failures))


def library(python, name, warm_up, requests):
    """One process that answers `warm_up` unmeasured and then each request, so that no cache has seen them."""
    with tempfile.TemporaryDirectory() as home:
        run = _spawn([python, __file__, name, *warm_up, "--", *requests], os.devnull, home)
        if run.failures:
            raise NoAnswerError("failed")
        return Run(*json.loads(Path(home, "stdout").read_text().splitlines()[-1]), run.peak)


def service(url, token, requests):
    """One connection to a running compressor."""
    parts = urlsplit(url)
    connect = http.client.HTTPSConnection if parts.scheme == "https" else http.client.HTTPConnection
    connection = connect(parts.netloc, timeout=PATIENCE_SECONDS, blocksize=1 << 20)
    seconds, answered = [], 0
    for request in requests:
        headers = {"Authorization": f"Bearer {token}", "Content-Length": request.stat().st_size}
        start = time.perf_counter()
        with request.open("rb") as body:
            connection.request("POST", parts.path.rstrip("/") + SERVICE_PATH, body, headers)
        response = connection.getresponse()
        if response.status != 200:
            raise NoAnswerError(f"HTTP {response.status}: {response.read(200).decode(errors='replace')}")
        while chunk := response.read(1 << 20):
            answered += len(chunk)
        seconds.append((time.perf_counter() - start, None))
    connection.close()
    return Run(seconds, answered)


def _spawn(words, stdin, home):
    """A child's peak memory is at least its parent's, so the caller must never have held a large input."""
    env = {"HOME": home, "TOKENLESS_DATA_DIR": f"{home}/data", **_SWITCHES}
    with open(stdin, "rb") as source, open(f"{home}/stdout", "wb") as sink:
        start = time.perf_counter()
        child = subprocess.Popen(words, stdin=source, stdout=sink, stderr=subprocess.DEVNULL, env=env, cwd=home)
        timer = threading.Timer(PATIENCE_SECONDS, child.kill)
        timer.start()
        _, status, usage = os.wait4(child.pid, 0)
        seconds = time.perf_counter() - start
        timer.cancel()
    child.returncode = os.waitstatus_to_exitcode(status)
    if seconds >= PATIENCE_SECONDS:
        raise NoAnswerError(TOO_SLOW)
    cpu = usage.ru_utime + usage.ru_stime
    return Run([(seconds, cpu)], os.path.getsize(f"{home}/stdout"), usage.ru_maxrss * _RSS_UNIT, bool(child.returncode))


def _sdk():
    from tokenless import BeforeModelRequest, TokenlessRuntime
    from tokenless.protocol.wire import decode_request

    runtime = TokenlessRuntime()

    def answer(request):
        if isinstance(request, BeforeModelRequest):
            return runtime.before_model(request).tools
        return runtime.post_tool(request).output

    def decode(data):
        request = decode_request(data)
        if isinstance(request, BeforeModelRequest):  # the SDK's callers hold plain Python values
            return request._replace(tools=json.loads(data)["input"]["tools"])
        return request

    return decode, answer


def _headroom():
    from headroom import compress

    def answer(fields):
        if "tools" in fields:  # its library call takes no tool definitions
            return fields["tools"]
        call = {"id": "1", "type": "function", "function": {"name": fields["tool_name"], "arguments": "{}"}}
        messages = [
            {"role": "user", "content": "Go on."},
            {"role": "assistant", "content": None, "tool_calls": [call]},
            {"role": "tool", "tool_call_id": "1", "content": fields["content"]},
        ]
        return compress(messages, protect_recent=0, kompress_model="disabled").messages[-1]["content"]

    return lambda data: json.loads(data)["input"], answer


def _serve(name, *paths):
    decode, answer = {"sdk": _sdk, "headroom": _headroom}[name]()
    seconds, answered = [], 0
    for path in paths:
        if path == "--":
            seconds, answered = [], 0
            continue
        request = decode(Path(path).read_bytes())
        start, cpu = time.perf_counter(), time.process_time()
        shown = answer(request)
        seconds.append((time.perf_counter() - start, time.process_time() - cpu))
        answered += len(json.dumps(shown))
    print(json.dumps([seconds, answered]))


if __name__ == "__main__":
    _serve(*sys.argv[1:])
