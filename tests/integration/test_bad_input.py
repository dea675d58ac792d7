"""Whatever is wrong with the content or the stores, the original comes back and the cause is named."""

import json
import shlex
import sqlite3
import subprocess
import sys
import time

import pytest

from support.cli import EXECUTABLE, tokenless, tokenless_process
from support.samples import INTEGERS, PYTEST_FAILURE, key_in, post_tool, post_tool_request, summary
from tokenless import runtime
from tokenless.compress import engine

DEEP = "[" * 100_000 + "]" * 100_000


@pytest.fixture
def data_dir(home):
    folder = home / ".tokenless"
    folder.mkdir()
    return folder


@pytest.mark.parametrize("command", ["filter", "compress", "compress-response", "compress-toon"])
def test_input_over_64_mib_is_refused(command):
    done = tokenless(command, stdin=b" " * (64 * 2**20 + 1))
    assert (done.status, done.out) == (2, "")
    assert "64 MiB" in done.err


@pytest.mark.parametrize("command", ["filter", "compress-response", "compress-schema", "compress-toon"])
def test_fault_35_bytes_that_are_not_utf8_pass_through(command):
    original = b'{"name":   "caf\xe9",  "n": ' + INTEGERS.encode() + b"}\n"
    done = tokenless(command, stdin=original)
    assert (done.status, done.raw) == (0, original)
    assert "not valid UTF-8" in done.err


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_fault_35_a_bom_or_utf16_gives_the_same_result(encoding):
    document = json.dumps({"city": "Zürich", "tags": ["a", "b"], "n": None}, indent=4)
    assert tokenless("compress-response", stdin=document.encode(encoding)) == tokenless(
        "compress-response", stdin=document
    )


def test_utf16_earns_no_more_saving_than_utf8():
    for encoding in ("utf-8", "utf-16"):
        tokenless("filter", stdin=PYTEST_FAILURE.encode(encoding))
    records = json.loads(tokenless("stats", "list", "--json").out)
    assert [record["before_chars"] for record in records] == [len(PYTEST_FAILURE.encode())] * 2


@pytest.mark.parametrize("end", ["", "\n"])
def test_a_nul_near_the_start_does_not_make_a_text_utf16(end):
    done = tokenless("filter", stdin=f".\0./a\0\n{PYTEST_FAILURE}{end}")
    assert done.err == ""
    assert tokenless("retrieve", key_in(done.out), "--grep", "rootdir").out.endswith("rootdir: /tmp/shop\n")


def test_crlf_gives_the_same_view():
    clean, windows = (tokenless("filter", stdin=PYTEST_FAILURE.replace("\n", end)).out for end in ("\n", "\r\n"))
    assert clean.splitlines()[:-1] == windows.splitlines()[:-1]


@pytest.mark.parametrize("text", [True, False])
@pytest.mark.parametrize("content", [DEEP, PYTEST_FAILURE + "\ud83d"], ids=["deep", "surrogate"])
def test_fault_34_odd_content_passes_through(content, text):
    result = post_tool(content, text=text)
    assert (result["output"], result["stash_keys"]) == (content, [])
    assert "passing the original through" in result["stderr"]


@pytest.mark.parametrize("document", ['{"a":1e400}', '"\\ud83d"', "[" * 128 + "]" * 128, DEEP], ids=range(4))
def test_fault_34_odd_json_is_no_error(document):
    done = tokenless("compress-response", stdin=document)
    assert done.status == 0
    assert done.out == document + "\n" or "tokenless retrieve" in done.out


def test_a_20_mb_line_comes_back():
    line = "lorem-ipsum " * (20_000_000 // 12)
    assert tokenless("filter", stdin=line).out == line


def test_invalid_utf8_in_a_request_is_content_not_a_malformed_envelope():
    request = post_tool_request("caf@ " * 100).encode().replace(b"@", b"\xe9")
    output = json.loads(tokenless("compress", stdin=request).out)["result"]["output"]
    assert output.encode(errors="surrogateescape") == b"caf\xe9 " * 100


@pytest.mark.parametrize("content", ["[INFO] starting the service … [done]\n" * 9, '{"id": 1}\n{"id": 2}\n' * 20])
def test_fault_33_text_that_opens_like_json_is_no_error(content):
    assert post_tool(content, text=False)["disposition"] in ("applied", "passthrough", "no_savings")


@pytest.mark.parametrize("store", ["stash.db", "stats.db"])
def test_fault_09_a_corrupt_store_cuts_nothing_and_is_left_alone(data_dir, store):
    garbage = b"this is not a database " * 200
    (data_dir / store).write_bytes(garbage)
    done = tokenless("compress-response", stdin=INTEGERS)
    assert (done.status, done.out) == (0, INTEGERS + "\n")
    assert f"{store}: file is not a database" in done.err
    assert (data_dir / store).read_bytes() == garbage


def test_a_locked_stash_cuts_nothing(data_dir):
    tokenless("compress-response", stdin=INTEGERS)
    holder = sqlite3.connect(data_dir / "stash.db", isolation_level=None)
    holder.execute("BEGIN IMMEDIATE")
    result = post_tool(PYTEST_FAILURE)
    holder.close()
    assert (result["output"], result["disposition"]) == (PYTEST_FAILURE, "recoverability_unavailable")
    assert "locked" in result["stderr"]


@pytest.mark.parametrize("store", ["stash.db", "stats.db"])
def test_a_read_only_store_cuts_nothing_and_still_gives_up_what_it_holds(data_dir, store):
    key = key_in(tokenless("filter", stdin=PYTEST_FAILURE).out)
    with open(data_dir / store, "r+b") as file:  # a write version that SQLite does not know binds even root
        file.seek(18)
        file.write(b"\3")
    done = tokenless("compress-response", stdin=INTEGERS)
    assert (done.status, done.out) == (0, INTEGERS + "\n")
    assert f"{store}: attempt to write a readonly database" in done.err
    back = tokenless("retrieve", key)
    assert (back.out, "shortened" in back.err) == (PYTEST_FAILURE, False)
    assert summary()["total"]["records"] == 1


@pytest.mark.parametrize("room", [1000, 2**15], ids=["to open", "to write"])
def test_a_disk_with_no_room_cuts_nothing_and_loses_nothing(room):
    key = key_in(tokenless("filter", stdin=PYTEST_FAILURE).out)
    done = tokenless_process("filter", stdin=PYTEST_FAILURE * 10, room=room)
    assert (done.status, done.out) == (0, PYTEST_FAILURE * 10)
    assert "stash.db: disk I/O error" in done.err
    assert (tokenless("retrieve", key).out, summary()["total"]["records"]) == (PYTEST_FAILURE, 1)


def test_a_full_stash_cuts_nothing():
    content = PYTEST_FAILURE * 200
    result = post_tool(content, env={"TOKENLESS_STASH_MAX_MB": "1"})
    assert result["output"] == content
    assert "the stash is full" in result["stderr"]


@pytest.mark.parametrize("folder", ["relative/folder", "/", "/tmp/../etc", "/dev/null/tokenless"])
def test_an_unusable_data_directory_cuts_nothing(folder):
    result = post_tool(PYTEST_FAILURE, env={"TOKENLESS_DATA_DIR": folder})
    assert result["output"] == PYTEST_FAILURE
    assert folder in result["stderr"]


def test_a_bug_of_ours_lets_the_original_through_and_quotes_none_of_it(monkeypatch):
    monkeypatch.setattr(engine, "best_view", lambda output, *_: {}[output.text])
    result = post_tool(PYTEST_FAILURE)
    assert result["output"] == PYTEST_FAILURE
    assert result["stderr"] == "tokenless: passing the original through: compression failed with KeyError\n"


def test_work_past_the_time_limit_stops(monkeypatch):
    laps = []

    def endless(*_):
        while True:
            laps.append(time.sleep(0.005))

    monkeypatch.setattr(engine, "best_view", endless)
    monkeypatch.setattr(runtime, "TIME_LIMIT_SECONDS", 0.05)
    result = post_tool(PYTEST_FAILURE * 50)
    stopped_at = len(laps)
    time.sleep(0.1)
    assert (result["disposition"], result["output"]) == ("timeout", PYTEST_FAILURE * 50)
    assert len(laps) <= stopped_at + 1


@pytest.mark.skipif(sys.platform != "linux", reason="writes to /dev/full")
@pytest.mark.parametrize(
    ("line", "status", "error"),
    [("stats summary > /dev/full", 1, "Error: [Errno 28] No space left on device\n"), ("run -- true <&-", 0, "")],
    ids=["stdout is full", "stdin is closed"],
)
def test_an_unusable_stream_gives_no_traceback(line, status, error):
    done = subprocess.run(f"{shlex.quote(EXECUTABLE)} {line}", shell=True, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (status, error)
