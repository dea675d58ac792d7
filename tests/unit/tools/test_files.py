import os
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tokenless import Attribution, InvalidInputError, TokenlessRuntime


def test_a_range_has_a_heading_and_the_lines_own_endings(root, call):
    (root / "a.txt").write_bytes(b"one\r\ntwo\rstill two\n\tthree ")
    assert call("read_file", path="a.txt", start_line=1, line_count=1) == "lines 1-1 of a.txt:\none\r\n"
    assert call("read_file", path="a.txt", start_line=3, line_count=1.0) == "lines 3-3 of a.txt:\n\tthree "
    ended = call("read_file", path="a.txt", start_line=2, line_count=9)
    assert ended == "lines 2-3 of a.txt (EOF reached):\ntwo\rstill two\n\tthree "


@given(text=st.text("ab é\n\r\u2028", min_size=1), count=st.integers(1, 4))
def test_consecutive_ranges_add_up_to_the_file(root, call, text, count):
    (root / "a.txt").write_bytes(text.encode())
    starts = range(1, text.removesuffix("\n").count("\n") + 2, count)
    parts = [call("read_file", path="a.txt", start_line=start, line_count=count) for start in starts]
    assert "".join(part.partition("\n")[2] for part in parts) == text == call("read_file", path="a.txt")


@pytest.mark.parametrize(
    ("content", "arguments", "cause"),
    [
        (b"a", {"start_line": 1}, "both"),
        (b"a", {"start_line": 0, "line_count": 1}, "invalid start_line"),
        (b"a", {"start_line": 100_001, "line_count": 1}, "invalid start_line"),
        (b"a", {"start_line": True, "line_count": 1}, "invalid start_line"),
        (b"a", {"start_line": 1, "line_count": 1001}, "invalid line_count"),
        (b"a", {"limit": 1}, "'limit' was unexpected"),
        (b"a\n", {"start_line": 2, "line_count": 1}, "has 1 lines"),
        (b"a\0", {}, "NUL"),
        (b"a" * 65_537 + b"\nb\n", {"start_line": 2, "line_count": 1}, "line 1 of a.txt is over 64 KiB"),
        ((b"a" * 3000 + b"\n") * 1000, {"start_line": 1, "line_count": 1000}, "over 2 MiB"),
        (b"a\n" * (2**22 + 1), {"start_line": 1, "line_count": 1}, "over 8 MiB"),
        (b'{"k": "-----BEGIN PRIVATE KEY-----\\nMadeUpMadeUp"}', {}, "private key"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_too_much_is_refused_and_never_trimmed(root, call, content, arguments, cause):
    (root / "a.txt").write_bytes(content)
    with pytest.raises(InvalidInputError, match=cause):
        call("read_file", path="a.txt", **arguments)


@pytest.mark.parametrize(
    "path",
    [
        ".env",
        "app/.ENV.local",
        "tls/server.key",
        ".ssh/config",
        "id_ed25519",
        ".git/config",
        "data/x",
        "private/a/b",
        "a.sql",
    ],
)
def test_secrets_and_our_own_data_are_refused_by_any_route(root, call, path):
    (root / path).parent.mkdir(parents=True, exist_ok=True)
    (root / path).write_text("made up")
    (root / "harmless.txt").symlink_to(root / path)
    for route in (path, "harmless.txt", str(root / path), f"../project/{path}"):
        with pytest.raises(InvalidInputError, match="deny list"):
            call("read_file", path=route)


def test_only_regular_files_inside_the_root_are_read(root, call):
    (outside := root.parent / "project-two.txt").write_text("made up")
    (root / "link").symlink_to(outside)
    os.mkfifo(root / "pipe")
    causes = dict.fromkeys(("../project-two.txt", str(outside), "link"), "outside the root")
    for path, cause in (
        causes | {"pipe": "regular", ".": "regular", "none": "No such file", "\0": "character"}
    ).items():
        with pytest.raises(InvalidInputError, match=cause):
            call("read_file", path=path)


def test_source_stays_exact_but_for_tokens_and_bad_bytes(root, call):
    (root / "a.py").write_bytes(b'def f(token: str): password = ask("plain-words-only", "sk-madeupmadeup")  # \xff')
    assert call("read_file", path="a.py") == (
        'def f(token: str): password = ask("[REDACTED]", "[REDACTED]")  # \ufffd\n'
        "[invalid UTF-8 was replaced with \ufffd]"
    )


def test_without_observations_a_long_file_keeps_its_two_ends(root):
    (root / "a.txt").write_text("a" * 16_000 + "b" * 5 + "c" * 16_000)
    with TokenlessRuntime() as runtime:
        text = runtime.toolbox(read_root=root).call("read_file", {"path": "a.txt"}, Attribution("test"))
    assert re.fullmatch(r"a{16000}\n\[5 chars omitted; digest=[0-9a-f]{16}\]\nc{16000}", text)
