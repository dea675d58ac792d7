"""The exporter's writer, killed with SIGKILL at every point of an append."""

import gzip
import shutil
import signal
import subprocess
import sys
from contextlib import closing

import pytest

from tokenless.errors import StoreError
from tokenless_exporter.writer import Writer

LINES = [(name, b'{"id":"%s"}\n' % name.encode()) for name in "abcd"]
WIDTH = len(LINES[0][1])
DIE_PARTWAY = f"""
import os, sys
from pathlib import Path
from tokenless_exporter.writer import Writer

def die(self, file, text):
    file.write(text[: int(sys.argv[3])])
    os.kill(os.getpid(), 9)

Writer._append = die
Writer(Path(sys.argv[1]), Path(sys.argv[2])).write({LINES[1:3]})
"""


@pytest.fixture
def path(tmp_path):
    (tmp_path / "sls").mkdir()
    (tmp_path / "sls" / "x.jsonl").touch()
    return tmp_path / "sls" / "x.jsonl"


def write(path, lines):
    with closing(Writer(path, path.parent.with_name("state.db"))) as writer:
        return writer.write(lines)


def crash(path, after_bytes):
    command = [sys.executable, "-c", DIE_PARTWAY, path, path.parent.with_name("state.db"), str(after_bytes)]
    assert subprocess.run(command).returncode == -signal.SIGKILL


def joined(lines):
    return b"".join(line for _, line in lines)


@pytest.mark.parametrize("written", [0, 1, WIDTH - 2, WIDTH - 1, WIDTH, WIDTH + 8, 2 * WIDTH - 1, 2 * WIDTH])
def test_a_crash_anywhere_in_an_append_leaves_each_line_whole_and_once(path, written):
    write(path, LINES[:1])
    crash(path, written)
    crash(path, 0)
    write(path, LINES)
    assert path.read_bytes() == joined(LINES)


@pytest.mark.parametrize("rotate", [shutil.move, shutil.copy, None], ids=["renamed", "copied and truncated", "gzipped"])
def test_lines_that_were_rotated_away_after_a_crash_are_not_repeated(path, rotate):
    write(path, LINES[:1])
    crash(path, WIDTH)
    if rotate:
        rotate(path, path.with_name("old"))
    else:
        path.with_name("old.gz").write_bytes(gzip.compress(path.read_bytes()))
    path.write_bytes(b"")
    write(path, LINES)
    assert path.read_bytes() == joined(LINES[2:])


def test_a_late_duplicate_gets_no_line_though_the_first_is_long_gone(path):
    assert write(path, LINES + LINES) == 4
    path.write_bytes(b"")
    assert (write(path, LINES), path.read_bytes()) == (0, b"")


def test_another_programs_unfinished_line_is_closed_off(path):
    path.write_bytes(b'{"theirs":')
    write(path, LINES)
    assert path.read_bytes() == b'{"theirs":\n' + joined(LINES)


def test_a_missing_file_is_not_created_and_costs_no_line(path):
    path.unlink()
    with pytest.raises(StoreError, match=r"x\.jsonl does not exist"):
        write(path, LINES)
    assert not path.exists()
    path.touch()
    assert write(path, LINES) == 4
