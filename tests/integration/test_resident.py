"""A call gives the same bytes, and is recorded once, whatever state the resident process is in."""

import json
import os
import signal
import socket
import sqlite3
import subprocess
import sys
import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path
from urllib.error import HTTPError
from urllib.request import ProxyHandler, Request, build_opener

import pytest

from support.cli import EXECUTABLE, ROOT, tokenless, tokenless_process
from support.resident import about, call, serving
from support.samples import INTEGERS, PYTEST_FAILURE, RUFF_REPORT, key_in, post_tool_request, summary
from support.servers import eventually
from tokenless.stash.sqlite import SqliteStash
from tokenless_cli import entry

pytestmark = pytest.mark.xdist_group("resident")

TRACE = "00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01"
BASH_EVENT = {
    "hook_event_name": "PostToolUse",
    "tool_name": "Bash",
    "tool_input": {"command": "ruff check"},
    "tool_response": {"stdout": RUFF_REPORT, "stderr": ""},
}


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    """Its data directory's path is too long for a socket's address, and its own variables are not its callers'."""
    home = tmp_path_factory.mktemp("resident")
    folder = home / ("long-" * 30)
    env = {"HOME": str(home), "TZ": "UTC", "TOKENLESS_DATA_DIR": str(folder), "TOKENLESS_NATS_URL": ""}
    with serving(env=env | {"TOKENLESS_LOSSLESS": "1", "TRACEPARENT": TRACE.replace("0af7", "ffff")}) as process:
        yield process, folder


@pytest.fixture
def folder(server, monkeypatch):
    monkeypatch.setenv("TOKENLESS_DATA_DIR", str(server[1]))
    assert tokenless("stats", "clear", "--yes").status == 0
    return server[1]


@pytest.fixture
def sls(monkeypatch):
    with tempfile.NamedTemporaryFile(dir="/tmp") as file:
        monkeypatch.setenv("TOKENLESS_SLS_PATH", file.name)
        yield lambda: [json.loads(line) for line in Path(file.name).read_text().splitlines()]


def recorded():
    return summary()["total"]["records"]


def offer(folder, call_id, text, argv=("filter",)):
    """A caller's side of the exchange, as far as the answer."""
    peer = entry.connect(folder, 20)
    entry.send(peer, (list(argv), dict(os.environ), "/", call_id, os.getpid()))
    entry.receive(peer)
    entry.send(peer, text.encode())
    return peer, entry.receive(peer)


@pytest.mark.parametrize(
    ("argv", "stdin"),
    [
        (["filter", "--exit-code", "1"], PYTEST_FAILURE),
        (["filter"], b"caf\xe9 " * 100),
        (["compress"], post_tool_request(RUFF_REPORT)),
        (["compress"], "{"),
        (["compress-response"], INTEGERS),
        (["compress-schema"], "{}"),
        (["compress-toon"], RUFF_REPORT),
        (["hook", "claude-code"], json.dumps(BASH_EVENT)),
        (["retrieve", "0" * 24], ""),
    ],
    ids=range(9),
)
def test_a_served_call_gives_the_bytes_of_an_in_process_one(folder, argv, stdin):
    assert call(*argv, stdin=stdin) == (tokenless(*argv, stdin=stdin), True)


def test_the_entry_point_imports_next_to_nothing():
    script = "import sys; known = {*sys.modules}; import tokenless_cli.entry; print(*sorted({*sys.modules} - known))"
    imported = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert imported == ["_socket", "tokenless", "tokenless_cli", "tokenless_cli.entry"]


def test_each_caller_has_its_own_variables_and_trace_context(folder, sls):
    traced, served = call("filter", stdin=PYTEST_FAILURE, env={"TRACEPARENT": TRACE})
    assert served
    dry, served = call("filter", stdin=PYTEST_FAILURE, env={"TOKENLESS_COMPRESSION_ENABLED": "0"})
    assert (served, dry.out) == (True, PYTEST_FAILURE)
    assert call("retrieve", key_in(traced.out)) == ((0, PYTEST_FAILURE.encode(), ""), True)
    assert [line.get("tokenless.trace_id") for line in sls()] == [TRACE.split("-")[1], None]
    assert about(folder)["pid"] not in [line["tokenless.source_pid"] for line in sls()]


@pytest.mark.parametrize(
    ("argv", "stdin"),
    [
        (["filter", "--no-such-flag"], ""),
        (["filter", "--help"], ""),
        (["filter", "pytest-failure.txt"], ""),
        (["filter"], PYTEST_FAILURE * 60),
    ],
    ids=["usage", "help", "file", "large"],
)
def test_what_the_server_declines_is_done_in_process(folder, monkeypatch, argv, stdin):
    monkeypatch.chdir(ROOT / "examples")
    monkeypatch.setenv("COLUMNS", "80")
    assert call(*argv, stdin=stdin) == (tokenless(*argv, stdin=stdin), False)


def test_a_large_original_is_retrieved_in_process_and_charged_once(folder):
    original = PYTEST_FAILURE * 60
    done, served = call("retrieve", key_in(tokenless("filter", stdin=original).out))
    assert (done.out, served) == (original, False)
    assert summary()["attribution"]["retrieved_tokens"] == -(-len(done.raw) // 4)


def test_stdin_is_left_alone_by_a_command_that_does_not_read_it(folder):
    line = f"{EXECUTABLE} retrieve {'0' * 24}; cat"
    assert subprocess.run(line, shell=True, input=b"next", capture_output=True).stdout == b"next"


def test_a_huge_or_slow_caller_holds_up_no_other(folder):
    with subprocess.Popen([EXECUTABLE, "filter"], stdin=subprocess.PIPE, stdout=subprocess.DEVNULL) as huge:
        huge.stdin.write(PYTEST_FAILURE.encode() * 200)
        with ThreadPoolExecutor(19) as pool:
            done = list(pool.map(lambda _: tokenless_process("filter", stdin=PYTEST_FAILURE), range(19)))
        assert huge.poll() is None
    assert [key_in(each.out) for each in done] == [key_in(done[0].out)] * 19
    assert recorded() == 20


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_memory_is_flat_after_10_000_results(server, folder):
    def resident_mib_after(numbers):
        for n in numbers:
            text = PYTEST_FAILURE if n % 50 == 0 else ""
            peer, (status, *_) = offer(folder, f"{n:028x}", f"{text}{n}\n", ["filter", f"--session-id={n}"])
            peer.close()
            assert status == 0
        return int(Path(f"/proc/{server[0].pid}/statm").read_text().split()[1]) * os.sysconf("SC_PAGESIZE") / 2**20

    before = resident_mib_after(range(1000))
    assert resident_mib_after(range(1000, 10_000)) - before < 5


def test_a_stopped_server_is_passed_by(server, folder, sls):
    server[0].send_signal(signal.SIGSTOP)
    try:
        done, served = call("filter", stdin=PYTEST_FAILURE)
    finally:
        server[0].send_signal(signal.SIGCONT)
    assert (served, recorded(), len(sls())) == (False, 1, 1)
    assert tokenless("retrieve", key_in(done.out)).out == PYTEST_FAILURE


def test_a_call_that_both_sides_serve_is_recorded_and_logged_once(folder, sls, home, monkeypatch):
    def lose_the_answer(listener):
        with listener.accept()[0] as caller:
            entry.send(caller, entry.GREETING)
            call_id = entry.receive(caller)[3]
            entry.send(caller, -1)
            offer(folder, call_id, entry.receive(caller).decode())[0].close()

    monkeypatch.setenv("TOKENLESS_DATA_DIR", str(home))
    with socket.socket(socket.AF_UNIX) as listener, ThreadPoolExecutor() as pool:
        entry.reach(listener, "bind", str(home / entry.SOCKET))
        listener.listen()
        lost = pool.submit(lose_the_answer, listener)
        done, served = call("filter", stdin=PYTEST_FAILURE)
        lost.result()
    assert (served, recorded(), len(sls())) == (False, 1, 1)
    assert tokenless("retrieve", key_in(done.out)).out == PYTEST_FAILURE


@pytest.mark.parametrize("greeting", [None, "tokenless 0.0.1"], ids=["dead", "older"])
def test_a_stale_server_is_sent_nothing(home, greeting):
    heard = []

    def greet():
        with listener.accept()[0] as caller:
            entry.send(caller, greeting)
            heard.append(caller.recv(1))

    with socket.socket(socket.AF_UNIX) as listener:
        entry.reach(listener, "bind", str(home / entry.SOCKET))
        if greeting:
            listener.listen()
            threading.Thread(target=greet).start()
        done, served = call("filter", stdin=PYTEST_FAILURE, env={"TOKENLESS_DATA_DIR": str(home)})
    assert (served, done.out) == (False, tokenless("filter", stdin=PYTEST_FAILURE).out)
    assert heard == ([b""] if greeting else [])


def test_reports_are_for_the_holder_of_an_owner_only_token(folder):
    def get(token):
        request = Request(f"{about(folder)['url']}/v1/summary", headers={"Authorization": f"Bearer {token}"})
        with build_opener(ProxyHandler({})).open(request) as answer:
            return json.load(answer)

    call("filter", stdin=PYTEST_FAILURE)
    assert get((folder / "report-token").read_text()) == summary()
    with pytest.raises(HTTPError, match="401"):
        get("a-guess")
    assert [file.name for file in [folder, *folder.iterdir()] if file.stat().st_mode & 0o077] == []


def test_a_data_directory_has_one_server(folder):
    pid = about(folder)["pid"]
    second = tokenless_process("serve")
    assert (second.status, "already serves" in second.err) == (1, True)
    assert tokenless_process("serve", "--detach") == (0, b"", "")
    assert about(folder)["pid"] == pid


def test_a_port_in_use_is_named(folder, home):
    port = about(folder)["url"].rpartition(":")[2]
    done = tokenless_process("serve", "--port", port, env={"TOKENLESS_DATA_DIR": str(home)})
    assert (done.status, f"cannot listen on port {port}" in done.err) == (1, True)


def test_a_detached_server_deletes_expired_text_and_exits_when_idle(home):
    folder = home / ".tokenless"
    with closing(SqliteStash(folder / "stash.db", 1, 100, lambda: time.time() - 10)) as stash:
        stash.put({"key": b"old"})
    assert tokenless_process("serve", "--detach", "--idle-minutes", "0.01") == (0, b"", "")
    eventually((folder / entry.SOCKET).exists)
    eventually(lambda: not (folder / entry.SOCKET).exists())
    with closing(sqlite3.connect(folder / "stash.db")) as db:
        eventually(lambda: db.execute("SELECT * FROM texts").fetchall() == [])


def test_a_hung_server_is_replaced_and_leaves_when_it_wakes(home):
    with serving() as hung:
        hung.send_signal(signal.SIGSTOP)
        with serving() as fresh:
            hung.send_signal(signal.SIGCONT)
            assert hung.wait(20) == 0
            assert call("filter", stdin="text")[1]
            fresh.terminate()
            assert fresh.wait(20) == 0
    assert not (home / ".tokenless" / entry.SOCKET).exists()
