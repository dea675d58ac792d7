"""Bytes, errors and headers pass as they are, to the configured upstream alone."""

import gzip
import json
import re
import socket
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from http.client import HTTPConnection, IncompleteRead
from pathlib import Path

import pytest

from support.cli import tokenless
from support.gateway import KEY, Conversation, Upstream, gateway, gateway_process, job_log, opened, send
from support.servers import eventually, free_port
from tokenless_gateway import transport

PING = b'event: ping\ndata: {"type": "ping"}\n\n'
MADE_UP = b'event: content_block_start\r\ndata: {"content_block": {"type": "made_up_block", "x": "\xff"}}\r\n\r\n'
MEASURE = "--measure-efficiency"


def fine(request):
    request.whole()


def test_an_event_arrives_before_the_upstream_sends_the_next():
    received = threading.Event()

    def answer(request):
        request.stream()
        request.chunk(PING)
        request.chunk(MADE_UP if received.wait(10) else b"too late")
        request.chunk(b"")

    with (
        Upstream(answer) as upstream,
        gateway(upstream.url, MEASURE) as url,
        opened(url, body=Conversation(stream=True).body) as response,
    ):
        assert response.read(len(PING)) == PING
        received.set()
        assert response.read() == MADE_UP


@pytest.mark.parametrize("status", [400, 401, 429, 500, 529])
def test_an_error_keeps_its_status_body_and_headers(status):
    headers = [("retry-after", "7"), ("x-should-retry", "false"), ("set-cookie", "a=1"), ("set-cookie", "b=2")]
    with (
        Upstream(lambda request: request.whole(status, b"slow  down\n", headers)) as upstream,
        gateway(upstream.url, MEASURE) as url,
    ):
        reply = send(url, body=Conversation().body)
    assert (reply.status, reply.body, len(upstream.seen)) == (status, b"slow  down\n", 1)
    assert [(name.lower(), value) for name, value in reply.headers.items()][2:] == [*headers, ("content-length", "11")]


def test_a_compressed_reply_is_not_unpacked():
    packed = gzip.compress(b'{"data": []}')
    with (
        Upstream(lambda request: request.whole(200, packed, [("content-encoding", "gzip")])) as upstream,
        gateway(upstream.url) as url,
    ):
        reply = send(url, "/v1/models", headers={"accept-encoding": "gzip"}, method="GET")
    assert (reply.body, reply.headers["content-encoding"]) == (packed, "gzip")


@pytest.mark.parametrize("method", ["GET", "HEAD", "POST", "PUT", "DELETE"])
def test_any_other_path_is_relayed_as_it_was_written(method):
    path, body = (
        "/v1/files/a%2Fb%0A//c?q=a%20b+c&q=%7e&flag",
        None if method in ("GET", "HEAD") else b"\0\xff" * 100_000,
    )
    with Upstream(fine) as upstream, gateway(f"{upstream.url}/base/") as url:
        assert send(url, path, body, method=method).status == 200
    [(seen_method, seen_path, _, seen_body)] = upstream.seen
    assert (seen_method, seen_path, seen_body) == (method, f"/base{path}", body or b"")


def test_the_upstream_gets_the_callers_headers_and_nothing_else(home, monkeypatch):
    (home / ".netrc").write_text("machine 127.0.0.1 login someone password not-the-callers")
    monkeypatch.setenv("ANTHROPIC_API_KEY", "not-the-callers")
    sent = {"anthropic-beta": "a,b", "x-tokenless-task": "t1", "connection": "x-hop", "x-hop": "1"}
    with (
        Upstream(lambda request: request.whole(headers=[("set-cookie", "who=first")])) as upstream,
        gateway(upstream.url.replace("127.0.0.1", "localhost")) as url,
    ):
        send(url, body=b"{}")
        send(url, body=b"{}", headers=sent)
    assert {name.lower(): value for name, value in upstream.seen[1][2].items()} == {
        "host": f"localhost:{upstream.server_port}",
        "accept-encoding": "identity",
        "content-length": "2",
        "x-api-key": KEY,
        "anthropic-beta": "a,b",
    }


def test_a_request_cannot_lead_to_another_server(monkeypatch):
    with Upstream(fine) as other, Upstream(lambda it: it.whole(307, b"", [("location", other.url)])) as upstream:
        monkeypatch.setenv("http_proxy", other.url)
        address = other.url.removeprefix("http://")
        with gateway(upstream.url) as url:
            for target in ("/v1/messages", f"//{address}/x", f"/@{address}/x", f"{other.url}/v1/messages"):
                reply = send(url, target, b"{}", {"host": address})
                assert (reply.status, reply.headers["location"]) == (307, other.url)
    assert (len(upstream.seen), other.seen) == (4, [])


def test_paths_choose_among_named_upstreams_and_name_the_task():
    with Upstream(fine) as upstream:
        named = [f"--upstream={name}={upstream.url}/{name}/v1" for name in ("codex", "chatgpt")]
        with gateway(upstream.url, *named) as url:
            send(url, "/tokenless/task/t-1/v1/models", method="GET")
            send(url, "/tokenless/task/t-1/tokenless/to/codex/responses", b"")
            send(url, "/tokenless/to/codex/v1/responses", b"")
            send(url, "/tokenless/to/codex/responses", b"", {"ChatGPT-Account-ID": "a"})
            refused = [send(url, path, b"").status for path in ("/tokenless/to/other/x", "/tokenless/task/a%20b/x")]
    paths = [path for _, path, _, _ in upstream.seen]
    assert paths == ["/v1/models", "/codex/v1/responses", "/codex/v1/responses", "/chatgpt/v1/responses"]
    assert refused == [404, 404]


@pytest.mark.parametrize(
    "body", [b"", b"{", b"[]", b'{"messages": 3}', b'{"messages": [7]}', b"\xff\xfe", b"[" * 100_000], ids=len
)
def test_a_request_that_we_cannot_read_is_for_the_provider_to_judge(body):
    with Upstream(lambda request: request.whole(400)) as upstream, gateway(upstream.url, MEASURE) as url:
        assert send(url, body=body).status == 400
    assert upstream.seen[0][3] == body


def test_a_request_over_the_limit_is_refused_before_it_is_read():
    with Upstream(fine) as upstream, gateway(upstream.url) as url:
        reply = send(url, body=b"", headers={"content-length": str(transport.MAX_REQUEST_BYTES + 1)})
    assert (reply.status, upstream.seen) == (413, [])
    assert "64 MiB" in json.loads(reply.body)["error"]["message"]


def test_a_reply_that_the_upstream_cuts_short_does_not_look_whole():
    received = threading.Event()

    def answer(request):
        request.stream()
        request.chunk(PING)
        request.close_connection = received.wait(10)

    with (
        Upstream(answer) as upstream,
        gateway(upstream.url) as url,
        opened(url, body=Conversation(stream=True).body) as response,
    ):
        assert response.read(len(PING)) == PING
        received.set()
        with pytest.raises(IncompleteRead):
            response.read()


@pytest.mark.parametrize("streaming", [False, True])
def test_a_client_that_leaves_cancels_its_upstream_request(streaming):
    asked, cancelled = threading.Event(), threading.Event()

    def answer(request):
        if streaming:
            request.stream()
            request.chunk(PING)
        asked.set()
        if request.rfile.read(1) == b"":
            cancelled.set()

    body = json.dumps(Conversation(stream=streaming).body)
    with Upstream(answer) as upstream, gateway(upstream.url, MEASURE) as url:
        client = HTTPConnection(url.removeprefix("http://"))
        client.request("POST", "/v1/messages", body)
        assert asked.wait(10)
        client.close()
        assert cancelled.wait(10)


def test_a_stream_under_way_outlasts_a_signal_to_stop():
    def answer(request):
        request.stream()
        process.terminate()
        eventually(lambda: socket.socket().connect_ex(("127.0.0.1", int(process.url.rpartition(":")[2]))))
        request.chunk(PING)
        request.chunk(b"")

    with Upstream(answer) as upstream, gateway_process(upstream.url) as process:
        assert send(process.url, body=Conversation(stream=True).body).body == PING
        process.wait(10)


def test_a_websocket_is_told_to_use_http():
    headers = {"connection": "Upgrade", "upgrade": "websocket", "sec-websocket-key": "a" * 22 + "=="}
    with Upstream(fine) as upstream, gateway(upstream.url) as url:
        assert (send(url, "/v1/responses", None, headers, "GET").status, upstream.seen) == (426, [])


def test_an_upstream_that_is_down_is_a_retryable_error_and_no_key_is_kept(home, tmp_path):
    down = f"http://127.0.0.1:{free_port()}"
    with (tmp_path / "log").open("w") as log, gateway_process(down, MEASURE, stderr=log) as process:
        assert process.url.startswith("http://127.0.0.1:")
        reply = send(process.url, f"/v1/messages?key={KEY}", Conversation().add(job_log(1)), {"authorization": KEY})
        assert send(process.url, body=b"", headers={"authorization": KEY * 1000}).status == 502
        assert send(process.url, body=b"", headers={"authorization": KEY * 5000}).status == 400
    assert (reply.status, reply.headers["retry-after"]) == (502, "1")
    assert down in json.loads(reply.body)["error"]["message"]
    assert down in (tmp_path / "log").read_text()
    assert (home / ".tokenless/stats.db").exists()
    assert not [path for path in tmp_path.rglob("*") if path.is_file() and KEY.encode() in path.read_bytes()]


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_fifty_streams_at_once_hold_with_flat_memory():
    event = b'data: {"type": "content_block_delta", "delta": {"text": "%s"}}\n\n' % (b"x" * 1000)
    together = threading.Barrier(50)

    def answer(request):
        if request.path == "/first/messages":
            return request.whole()
        request.stream()
        together.wait(30)
        for _ in range(json.loads(request.body)["bursts"]):
            request.chunk(event * 16)
        return request.chunk(b"")

    def peak_after(bursts):
        body = Conversation(stream=True, bursts=bursts).body
        with ThreadPoolExecutor(50) as clients:
            assert all(clients.map(lambda _: send(process.url, body=body).body == event * 16 * bursts, range(50)))
        return int(re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{process.pid}/status").read_text())[1]) * 1024

    with Upstream(answer) as upstream, gateway_process(upstream.url, MEASURE) as process:
        send(process.url, "/first/messages", Conversation().add(job_log(1)))  # which waits for all that is to be loaded
        before = peak_after(40)
        assert peak_after(160) - before < 50 * 160 * 16 * len(event) / 5


@pytest.mark.parametrize(
    ("argv", "cause"),
    [
        ((), "no upstream"),
        (("--upstream", "api.example"), "http:// or https://"),
        (("--upstream", f"http://me:{KEY}@127.0.0.1:1"), "no credentials"),
        (("--upstream", "http://127.0.0.1:1", "--upstream", "http://127.0.0.1:2"), "NAME=URL"),
        (("--upstream", "http://127.0.0.1:1", "--identity-prompt", "compact-v1"), "--identity-clause"),
    ],
)
def test_bad_flags_are_refused_with_their_cause(argv, cause):
    done = tokenless("gateway", "--port", "0", *argv)
    assert (done.status, cause in done.err, KEY in done.err) == (2, True, False)
