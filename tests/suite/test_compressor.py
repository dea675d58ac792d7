import json
import os
import signal
import socket
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path
from types import SimpleNamespace

import psycopg
import pytest

import tokenless as sdk
from support import generated, servers, services
from support.cli import tokenless
from support.events import query, stats_db
from support.pipeline import on_bus, running, set_up
from support.samples import PYTEST_FAILURE, RUFF_REPORT, envelope, key_in, post_tool_request
from support.servers import eventually, free_port
from support.services import over_http, over_nats
from tokenless.protocol import proto, wire
from tokenless.suite.http import digest
from tokenless.v1.calls_pb2 import CompressResponse
from tokenless.v1.events_pb2 import Event

TRACEPARENT = "00-4bf92f3577b34da6a3ce929d0e0e4736-00f067aa0ba902b7-01"
IN_HAND = "tokenless_compressor_requests_in_hand"


def log_of(lines):
    return "".join(f"2027-01-02T10:00:{n % 60:02}Z INFO served /items/{n} in {n % 97} ms\n" for n in range(lines))


@pytest.fixture(scope="module")
def stack(postgres_server, tmp_path_factory):
    folder = tmp_path_factory.mktemp("compressor")
    (folder / "hosts").write_text(f"alpha {digest('token-a')}\nbeta {digest('token-b')}\n")
    with servers.nats_server() as nats, services.database(postgres_server, "compressor") as postgres:
        set_up(nats)
        env = {"HOME": str(folder), "TOKENLESS_NATS_URL": nats, "TOKENLESS_POSTGRES_URL": postgres}
        env["TOKENLESS_HOSTS_FILE"] = str(folder / "hosts")
        with running("service", "recorder", env=env), services.healthy("compressor", env) as process:
            yield SimpleNamespace(nats=nats, postgres=postgres, env=env, process=process, hosts=folder / "hosts")
            assert process.stop() == 0


def host(stack, transport="http", name="alpha"):
    env = {"TOKENLESS_COMPRESSOR_URL": stack.process.url, "TOKENLESS_TOKEN": f"token-{name[0]}"}
    return env | (
        {"TOKENLESS_NATS_URL": stack.nats.replace("://", f"://{name}:unchecked@")} if transport == "nats" else {}
    )


def post(process, body, token="token-a", **headers):
    return over_http(process, "/v2/compress", token, body.encode() if isinstance(body, str) else body, headers)


def answered(stack, transport):
    lines = over_http(stack.process, "/metrics")[1].decode().splitlines()
    name = f'tokenless_request_seconds_count{{status="200",transport="{transport}"}}'
    return sum(float(line.split()[-1]) for line in lines if line.startswith(name))


def recorded(stack, session):
    """A session's events, once everything that the compressor has journalled so far is in Postgres."""

    def events(session):
        with psycopg.connect(stack.postgres) as db:
            found = [Event.FromString(body) for (body,) in db.execute("SELECT body FROM events ORDER BY seq")]
        return [event for event in found if event.session_id == session]

    last = os.urandom(8).hex()
    tokenless("filter", "--session-id", last, stdin="last", env=host(stack))
    eventually(lambda: events(last), ignoring=psycopg.errors.UndefinedTable)
    return events(session)


@contextmanager
def frozen(process):
    os.kill(process._process.pid, signal.SIGSTOP)
    try:
        yield
    finally:
        os.kill(process._process.pid, signal.SIGCONT)


TOOLS = {
    "tools": [generated.tool()],
    "visible_context": ["<<tokenless:" + "a" * 24 + ">>"],
    "capabilities": {"replace_tools": True, "recovery": {"kind": "tool", "name": "fetch"}},
}
REQUESTS = [
    post_tool_request(PYTEST_FAILURE, status="error"),
    post_tool_request(RUFF_REPORT, text=False),
    post_tool_request(RUFF_REPORT, recovery="none"),
    post_tool_request("sh: 1: jq: command not found", status="error"),
    post_tool_request("\ufeff" + PYTEST_FAILURE + "\0"),
    envelope("before_model", TOOLS),
    envelope("before_model", TOOLS | {"tools": [{"name": "a"}]}),
]


@pytest.mark.parametrize("transport", ["http", "nats"])
@pytest.mark.parametrize("request_", REQUESTS, ids=range(len(REQUESTS)))
def test_the_command_prints_the_same_bytes_and_books_nothing_itself(stack, transport, request_):
    before = answered(stack, transport)
    remote = tokenless("compress", stdin=request_, env=host(stack, transport))
    assert not stats_db().exists()
    eventually(lambda: answered(stack, transport) == before + 1)
    assert remote == tokenless("compress", stdin=request_)


@pytest.mark.parametrize(
    "request_",
    [
        *REQUESTS,
        post_tool_request(PYTEST_FAILURE + "\udcff"),
        envelope("pre_tool", {"tool_name": "a", "arguments": [1.5], "command_field": "c", "capabilities": {}}),
    ],
    ids=range(len(REQUESTS) + 2),
)
def test_json_over_http_is_answered_as_the_command_answers(stack, request_):
    assert post(stack.process, request_) == (200, tokenless("compress", stdin=request_).raw)


@pytest.mark.parametrize(
    ("setting", "content"),
    [
        ({"TOKENLESS_LOSSLESS": "1"}, PYTEST_FAILURE),
        ({"TOKENLESS_MAX_VIEW_CHARS": "600"}, RUFF_REPORT),
        ({"TOKENLESS_COMPRESSION_ENABLED": "0"}, RUFF_REPORT),
        (
            {"TOKENLESS_SEARCH_PATH_SHARING_ENABLED": "0"},
            "".join(f"src/shop/cart.py:{n}:x{n} = 1\n" for n in range(1, 99)),
        ),
        ({}, PYTEST_FAILURE.encode("utf-16")),
        ({}, PYTEST_FAILURE.encode() + b"\xff"),
        ({}, ""),
    ],
    ids=range(7),
)
def test_the_hosts_settings_and_encodings_hold_remotely(stack, setting, content):
    assert tokenless("filter", stdin=content, env=host(stack) | setting) == tokenless(
        "filter", stdin=content, env=setting
    )


@pytest.mark.parametrize("transport", ["http", "nats"])
def test_a_remote_marker_is_redeemed_on_the_host_and_each_call_is_booked_once(stack, transport):
    env = host(stack, transport) | {"TRACEPARENT": TRACEPARENT, "TRACESTATE": "a=b", "TOKENLESS_SESSION_ID": transport}
    key = key_in(tokenless("filter", "--session-id", transport, stdin=PYTEST_FAILURE, env=env).out)
    assert tokenless("retrieve", key, env=env).out == PYTEST_FAILURE
    assert tokenless("retrieve", key, "--lines", "1", env=env).out == PYTEST_FAILURE.splitlines(True)[0]
    assert tokenless("retrieve", key, "--lines", "x", env=env).status == 2
    assert "do not retry" in tokenless("retrieve", "0" * 24, env=env).err
    events = recorded(stack, transport)
    outcomes = [event.output_compressed.disposition or event.original_retrieved.outcome for event in events]
    assert outcomes == ["applied", "hit", "hit", "error", "miss"]
    assert {(event.traceparent, event.tracestate) for event in events} == {(TRACEPARENT, "a=b")}
    assert not stats_db().exists()


def test_retrieve_looks_locally_first(stack):
    key, before = key_in(tokenless("filter", stdin=PYTEST_FAILURE).out), answered(stack, "http")
    assert tokenless("retrieve", key, env=host(stack)).out == PYTEST_FAILURE
    assert answered(stack, "http") == before


def test_the_sdk_compresses_and_retrieves_remotely(stack, monkeypatch):
    for name, value in host(stack, "nats").items():
        monkeypatch.setenv(name, value)
    with sdk.TokenlessRuntime() as runtime:
        result = runtime.filter(PYTEST_FAILURE)
        assert runtime.retrieve(result.stash_keys[0]) == PYTEST_FAILURE
    assert result.applied
    assert not stats_db().exists()


def test_what_nats_cannot_carry_goes_over_http(stack):
    content, before = log_of(25_000), answered(stack, "nats")
    done = tokenless("filter", stdin=content, env=host(stack, "nats"))
    assert (done.err, answered(stack, "nats"), stats_db().exists()) == ("", before, False)
    key = key_in(done.out)
    assert tokenless("retrieve", key, env=host(stack, "nats")).out == content
    request = proto.encode_request(sdk.RetrieveRequest(key, [key], sdk.Attribution("a"))).SerializeToString()
    assert (
        CompressResponse.FromString(over_nats(stack.nats, "tokenless.v1.compress.alpha", request)).failure.kind
        == "too_large"
    )


def test_http_serves_when_nats_is_out_of_reach(stack):
    env = host(stack) | {"TOKENLESS_NATS_URL": f"nats://127.0.0.1:{free_port()}"}
    assert (tokenless("filter", stdin=RUFF_REPORT, env=env).err, stats_db().exists()) == ("", False)


def test_a_token_that_is_not_the_nats_users_still_redeems_its_markers(stack):
    env, content = host(stack, "nats") | {"TOKENLESS_TOKEN": "token-b"}, log_of(301)
    assert tokenless("retrieve", key_in(tokenless("filter", stdin=content, env=env).out), env=env).out == content


def test_only_the_host_that_stashed_a_text_retrieves_it(stack):
    key = key_in(tokenless("filter", stdin=log_of(300), env=host(stack)).out)
    request = envelope("retrieve", {"hash_or_marker": key, "visible_markers": [key]})
    tokens = ("token-a", "token-b", "report-token", None)
    assert [post(stack.process, request, token)[0] for token in tokens] == [200, 404, 401, 401]


def test_a_new_host_needs_no_restart(stack):
    assert post(stack.process, REQUESTS[0], "token-g")[0] == 401
    stack.hosts.write_text(stack.hosts.read_text() + f"# added\r\n\r\ngamma\t{digest('token-g').upper()}\r\n")
    assert post(stack.process, REQUESTS[0], "token-g")[0] == 200


def test_bad_requests_name_their_cause_and_quote_no_text(stack):
    status, body = post(stack.process, post_tool_request("hunter2-fake")[:-5])
    assert (status, "malformed" in body.decode()) == (400, True)
    assert post(stack.process, b"", **{"Content-Length": str(64 * 2**20 + 1)})[0] == 413
    reply = over_nats(stack.nats, "tokenless.v1.compress.alpha", b"\xffhunter2-fake")
    assert CompressResponse.FromString(reply).failure.kind == "invalid_input"
    post(stack.process, post_tool_request("hunter2-fake\udcff" * 100))
    assert b"hunter2" not in body + reply + stack.process.said().encode() + over_http(stack.process, "/metrics")[1]


def test_64_mib_is_served_and_holds_up_no_small_request(stack):
    huge = post_tool_request(log_of(300_000)).encode().ljust(64 * 2**20)
    with ThreadPoolExecutor() as pool:
        slow = pool.submit(post, stack.process, huge)
        eventually(lambda: stack.process.metric(IN_HAND))
        assert [post(stack.process, REQUESTS[0])[0] for _ in range(10)] == [200] * 10
        assert not slow.done()
        assert slow.result()[0] == 200


def test_replicas_share_requests_and_markers_and_drain(stack):
    content = log_of(302)
    request = proto.encode_request(wire.decode_request(post_tool_request("small").encode())).SerializeToString()

    async def many(client):
        for _ in range(40):
            await client.request("tokenless.v1.compress.alpha", request, 30)

    with services.healthy("compressor", stack.env) as second, ThreadPoolExecutor() as pool:
        before = answered(stack, "nats")
        on_bus(stack.nats, many)
        assert 0 < second.metric("tokenless_request_seconds_count") == 40 - (answered(stack, "nats") - before) < 40
        key = key_in(tokenless("filter", stdin=content, env=host(stack) | {"TOKENLESS_COMPRESSOR_URL": second.url}).out)
        request = json.loads(post_tool_request(log_of(20_000))) | {
            "attribution": {"agent_id": "a", "session_id": "drain"}
        }
        in_flight = pool.submit(post, second, json.dumps(request))
        eventually(lambda: second.metric(IN_HAND))
        assert (second.stop(), in_flight.result()[0]) == (0, 200)
    assert tokenless("retrieve", key, env=host(stack)).out == content
    assert len(recorded(stack, "drain")) == 1


def test_a_late_answer_is_not_booked_twice(stack):
    env = host(stack, "nats")
    with frozen(stack.process):
        done = tokenless("filter", "--session-id", "late", stdin=PYTEST_FAILURE, env=env)
        assert "no answer within 2 s" in done.err
        assert tokenless("filter", stdin=PYTEST_FAILURE, env=env)[1:] == (done.raw, "")  # no second wait
    assert tokenless("retrieve", key_in(done.out), env=env).out == PYTEST_FAILURE
    (stats_db().parent / "compressor-timed-out").unlink()
    [there] = eventually(lambda: recorded(stack, "late"))
    assert query("SELECT event_id FROM calls WHERE session_id = 'late'") == [(there.id,)]
    assert tokenless("relay", "--once", env=env).status == 0
    assert len(recorded(stack, "late")) == 1


def test_a_failing_stash_leaves_the_call_to_the_host(stack):
    with psycopg.connect(stack.postgres, autocommit=True) as db:
        db.execute("ALTER TABLE stash_usage RENAME TO away")
        done = tokenless("filter", "--session-id", "broken", stdin=PYTEST_FAILURE, env=host(stack))
        result = json.loads(post(stack.process, post_tool_request(PYTEST_FAILURE))[1])["result"]
        db.execute("ALTER TABLE away RENAME TO stash_usage")
    assert tokenless("retrieve", key_in(done.out)).out == PYTEST_FAILURE
    assert recorded(stack, "broken") == []
    assert (result["disposition"], result["output"]) == ("recoverability_unavailable", PYTEST_FAILURE)


def workers(process):
    if not (tasks := list(Path(f"/proc/{process._process.pid}/task").glob("*/children"))):
        pytest.skip("the workers are found through /proc")
    return [int(pid) for task in tasks for pid in task.read_text().split() if is_worker(pid)]


def is_worker(pid):
    with suppress(OSError):
        return b"spawn_main" in Path(f"/proc/{pid}/cmdline").read_bytes()


def test_a_killed_replica_leaves_no_worker_and_a_survivor_relays_its_journal(stack):
    cut_off = stack.env | {"TOKENLESS_NATS_URL": f"nats://127.0.0.1:{free_port()}"}
    with running("service", "compressor", env=cut_off) as doomed:
        env = host(stack) | {"TOKENLESS_COMPRESSOR_URL": doomed.url}
        assert tokenless("filter", "--session-id", "orphan", stdin=PYTEST_FAILURE, env=env).err == ""
        assert (over_http(doomed, "/healthz")[0], recorded(stack, "orphan")) == (503, [])
        children = workers(doomed)
    assert children
    eventually(lambda: not any(map(is_worker, children)))
    eventually(lambda: recorded(stack, "orphan"))


def test_dead_workers_are_replaced(stack):
    for pid in workers(stack.process):
        with suppress(ProcessLookupError):
            os.kill(pid, signal.SIGKILL)
    eventually(lambda: post(stack.process, REQUESTS[0])[0] == 503)
    eventually(lambda: post(stack.process, REQUESTS[0])[0] == 200)
    assert "a worker died" in stack.process.said()


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"TOKENLESS_TOKEN": "wrong"}, "refused the token"),
        ({"TOKENLESS_TOKEN": "hunter2\nx"}, "token holds a character"),
        ({"TOKENLESS_COMPRESSOR_URL": "ftp://u:hunter2@127.0.0.1"}, "must look like"),
        (None, "Connection refused"),
    ],
)
def test_without_an_answer_the_host_does_the_work(stack, change, cause):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        env = host(stack) | (change or {"TOKENLESS_COMPRESSOR_URL": f"127.0.0.1:{closed.getsockname()[1]}"})
        done, missed = tokenless("filter", stdin=RUFF_REPORT, env=env), tokenless("retrieve", "0" * 24, env=env)
    assert query("SELECT disposition FROM calls ORDER BY seq") == [("applied",), ("error",)]
    assert (done.status, done.raw) == (0, tokenless("filter", stdin=RUFF_REPORT).raw)
    assert cause in done.err
    assert cause in missed.err
    assert "hunter2" not in done.err
