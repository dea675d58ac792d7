import shutil
import sqlite3

import pytest

from support.cli import VECTORS
from support.stash_contract import DAY, Clock, StashContract
from tokenless.stash.sqlite import SqliteStash


@pytest.fixture
def clock():
    return Clock()


@pytest.fixture
def folder(tmp_path):
    return tmp_path / "data"


@pytest.fixture
def stash(folder, clock):
    stash = SqliteStash(folder / "stash.db", 7 * DAY, 100, clock)
    yield stash
    stash.close()


def on_disk(folder):
    return b"".join(file.read_bytes() for file in folder.iterdir())


class TestContract(StashContract):
    pass


def test_expired_text_leaves_the_file(stash, clock, folder):
    stash.put({"a": b"hunter2-fake"})
    clock.now += 8 * DAY
    stash.put({"b": b"other"})
    stash.close()
    assert b"hunter2-fake" not in on_disk(folder)


def test_clear_erases_the_bytes(stash, folder):
    stash.put({"a": b"hunter2-fake"})
    stash.clear()
    assert b"hunter2-fake" not in on_disk(folder)


def test_files_are_owner_only(stash, folder):
    stash.put({"a": b"text"})
    assert {path.stat().st_mode & 0o077 for path in (folder, *folder.iterdir())} == {0}


def test_a_deleted_folder_is_not_written_to_in_vain(stash, folder, clock):
    stash.put({"a": b"first"})
    shutil.rmtree(folder)
    stash.put({"b": b"second"})
    assert SqliteStash(folder / "stash.db", DAY, 100, clock).get("b") == b"second"


def test_tokenless_s_own_stash_opens_whole(stash, folder):
    folder.mkdir()
    theirs = sqlite3.connect(folder / "stash.db")
    theirs.executescript((VECTORS / "stash.sql").read_text())
    entries = theirs.execute("SELECT hash, payload FROM stash").fetchall()
    theirs.close()
    assert entries
    assert [(key, stash.get(key).decode()) for key, _ in entries] == entries
