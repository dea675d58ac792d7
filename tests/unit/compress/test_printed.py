import pytest
from hypothesis import given
from hypothesis import strategies as st

from tokenless.compress.printed import prints_files


@pytest.mark.parametrize(
    "command",
    [
        "cat Makefile",
        "/bin/cat 'a | b.txt' 2>/dev/null || true",
        "cd src && sed -n '10,40p;90,$p' app.py",
        "sed -n '/^def main/,/^$/p' app.py",
        "nl -ba app.py | sed -n 1,80p",
        "head -n 50 a.py; echo ---; tail -5 b.py 2>&1",
        "git -C repo show HEAD~2:src/app.py | head",
        "LC_ALL=C sudo cat /etc/hosts",
        "bash -lc 'cat a.py'",
        "(cd src\ncat a.py)",
        "for f in *.toml; do echo $f; cat $f; done",
        "awk 'NR>=5 && NR<=9' a.py",
        "ls src && cat src/a.py",
    ],
)
def test_commands_that_only_print_files(command):
    assert prints_files(command)


@pytest.mark.parametrize(
    "command",
    [
        "",
        "cd src",
        "make 2>&1 | tail -50",
        "ls -R | head",
        "cat a.json | jq .",
        "cat a.py && pytest",
        "cat a.py\npytest",
        "git show HEAD",
        "git show --format=%h:%s HEAD",
        "sed 's/a/b/' a.py",
        "cat <<EOF | python\nprint(1)\nEOF",
        "cat 'unclosed",
        "bash build.sh",
    ],
)
def test_commands_that_do_anything_else(command):
    assert not prints_files(command)


@given(
    st.lists(st.sampled_from(["cat", "sh", "git", "sed", "awk", "-c", "''", "'", "|", "&&", "(", "\\", "\n", "A=1"]))
)
def test_any_command_gets_an_answer(words):
    assert prints_files(" ".join(words)) in (True, False)
