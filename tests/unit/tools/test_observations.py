import re
import subprocess
import sys

import pytest

from support.cli import tokenless
from tokenless import Attribution, StoreError, TokenlessError
from tokenless.masking import scrub
from tokenless.tools.observations import Observations

WHO = Attribution("test")
LONG = "a" * 20_000 + "é😀 plain-words-only " + "z" * 20_000


def handle_in(preview):
    return re.search(r"handle=(obs_[0-9a-f]{32}) ", preview)[1]


def test_a_long_result_is_scrubbed_stored_privately_and_read_by_character(toolbox, call, root):
    head, marker, tail = toolbox.view("fetch", LONG, WHO).split("\n")
    handle = handle_in(marker)
    assert (head, tail) == ("a" * 2000, "z" * 2000)
    assert marker.startswith(f"[36014 chars omitted; handle={handle} scrubbed_bytes=40018 chars=40014;")
    middle = call("read_observation", handle=handle, char_offset=20_000, char_count=13)
    assert middle == f"chars 20000-20013 of 40014 for {handle}:\né😀 [REDACTED]"
    end = call("read_observation", handle=handle, char_offset=40_012, char_count=6000)
    assert end == f"chars 40012-40014 of 40014 for {handle} (end reached):\nzz"
    [file] = root.glob(f"data/observations/session-*/{handle}.txt")
    assert "plain-words" not in file.read_text()
    assert [path.stat().st_mode & 0o777 for path in (file, *file.parents[:3])] == [0o600, 0o700, 0o700, 0o700]
    toolbox.close()
    assert not file.parent.exists()
    with pytest.raises(StoreError, match="closed"):
        call("read_observation", handle=handle, char_offset=0, char_count=1)


def test_a_result_at_the_limit_is_not_stored(toolbox):
    assert "handle=" not in toolbox.view("fetch", "a" * 32_000, WHO)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"handle": "../stash.db"}, "not a handle"),
        ({"handle": "obs_" + "0" * 32}, "not a handle"),
        ({"char_offset": 40_014}, "past the end"),
        ({"char_offset": -1}, "invalid char_offset"),
        ({"char_count": 6001}, "invalid char_count"),
        ({"char_count": None}, "required"),
    ],
)
def test_a_bad_read_names_its_cause(toolbox, call, arguments, cause):
    good = {"handle": handle_in(toolbox.view("fetch", LONG, WHO)), "char_offset": 0, "char_count": 1}
    with pytest.raises(TokenlessError, match=cause):
        call("read_observation", **good | arguments)


@pytest.mark.parametrize(("size", "fitting"), [(32_001, 32), (4 * 2**20, 4), (4 * 2**20 + 1, 0)])
def test_at_a_quota_nothing_is_evicted_and_the_model_is_told(tmp_path, size, fitting):
    store, text = Observations(tmp_path), "a" * size
    handles = [store.add(text) for _ in range(fitting)]
    notice, head, _, tail = store.preview(text).split("\n")
    assert notice.startswith("[full observation unavailable: ")
    assert head == tail == "a" * 16_000
    assert all(store.read(handle) == text for handle in handles)


def test_a_changed_or_linked_file_is_refused(tmp_path):
    store = Observations(tmp_path)
    handle = store.add("text")
    [file] = tmp_path.glob("observations/*/*")
    file.write_text("tent")
    with pytest.raises(StoreError, match="changed"):
        store.read(handle)
    (tmp_path / "copy").write_text("text")
    file.unlink()
    file.symlink_to(tmp_path / "copy")
    with pytest.raises(StoreError, match="link"):
        store.read(handle)


def test_another_process_can_share_an_observation_for_as_long_as_it_lives(tmp_path):
    program = (
        "import pathlib, sys; from tokenless.tools.observations import Observations as O;"
        "d = pathlib.Path(sys.argv[1]);"
        "print(O(d, shared=True).add('archive'), O(d).add('private'), flush=True); input()"
    )
    with subprocess.Popen([sys.executable, "-c", program, tmp_path], stdin=-1, stdout=-1, text=True) as other:
        shared, private = other.stdout.readline().split()
        store = Observations(tmp_path)
        assert store.read(shared) == "archive"
        with pytest.raises(TokenlessError, match="not a handle"):
            store.read(private)
        other.kill()
    with pytest.raises(TokenlessError, match="not a handle"):
        store.read(shared)
    Observations(tmp_path)
    assert list(tmp_path.glob("observations/*")) == []


def test_stats_clear_erases_observations(home):
    Observations(home / ".tokenless").add("text")
    assert tokenless("stats", "clear", "--yes").status == 0
    assert list(home.glob(".tokenless/observations/*/*")) == []


@pytest.mark.parametrize(
    ("start", "length"),
    [
        *[("github_pat_", 22), ("ghp_", 36), ("ghh_", 36), ("AKIA", 16), ("AIza", 35), ("xoxb-", 10)],
        *[("glpat-", 20), ("npm_", 36), ("sk-", 8), ("csk-", 8), ("eyJa.b.", 1)],
    ],
)
def test_each_shape_of_token_is_scrubbed_from_a_word_boundary(start, length):
    token = start + "X" * length
    assert scrub(f"key={token};") == "key=[REDACTED];"
    assert scrub(f"a{token} {token[:-1]};") == f"a{token} {token[:-1]};"
