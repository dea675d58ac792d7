"""`tokenless run` changes what a model reads, and nothing else about a command."""

import json
import os
import shlex
import signal
import subprocess
import sys

import pytest

from support.cli import EXECUTABLE, ROOT, tokenless, tokenless_process
from support.samples import PYTEST_FAILURE, key_in, summary
from support.servers import eventually

FAILING = f"cat {shlex.quote(str(ROOT / 'examples' / 'pytest-failure.txt'))}; exit 1"
LONG_RUN = "for n in range(4000): print(f'tests/test_cart.py::test_case_{n} PASSED')\n"


def run(script, **how):
    return tokenless_process("run", "--", "sh", "-c", script, **how)


def shell(line, cwd):
    return subprocess.run(["sh", "-c", line.replace("RUN", f"{EXECUTABLE} run --")], cwd=cwd, capture_output=True)


def records():
    return json.loads(tokenless("stats", "list", "--json").out)


def test_the_view_is_printed_and_booked_and_the_status_kept():
    done = run(FAILING, env={"TOKENLESS_AGENT_ID": "coder"})
    [record] = records()
    assert (record["operation"], record["agent_id"]) == ("rewrite-command", "coder")
    assert (record["before_chars"], record["after_chars"]) == (len(PYTEST_FAILURE.encode()), len(done.raw))
    assert (done.status, done.out) == (1, tokenless("filter", "--exit-code=1", stdin=PYTEST_FAILURE).out)
    assert tokenless("retrieve", key_in(done.out)).out == PYTEST_FAILURE


def test_stdin_arguments_and_both_streams_are_the_command_s():
    done = tokenless_process("run", "sh", "-c", 'cat; echo "$@" >&2; exit 7', "sh", "--", "-h", stdin=b"caf\xe9")
    assert (done.status, done.raw) == (7, b"caf\xe9")
    assert done.err.endswith("-- -h\n")


def test_streams_that_share_a_destination_keep_their_order(tmp_path):
    assert shell("RUN sh -c 'echo 1; echo 2 >&2; echo 3' 2>&1", tmp_path).stdout == b"1\n2\n3\n"


@pytest.mark.parametrize("line", ["> got", "| cat > got", "2>&1 | cat > got"])
def test_a_file_or_a_program_gets_the_exact_bytes(tmp_path, line):
    shell(f"RUN sh -c {shlex.quote(FAILING)} {line}", tmp_path)
    assert (tmp_path / "got").read_text() == PYTEST_FAILURE
    assert records() == []


@pytest.mark.parametrize(("argv", "status"), [([], 2), (["--", "no-such-program"], 127), (["--", "/"], 126)])
def test_a_command_that_cannot_run_is_named(argv, status):
    done = tokenless_process("run", *argv)
    assert (done.status, done.out) == (status, "")
    assert (argv[-1] if argv else "no command") in done.err


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGTERM, signal.SIGPIPE])
def test_we_die_of_the_signal_that_killed_the_command(number):
    assert run(f"echo so far; kill -{number} $$")[:2] == (-number, b"so far\n")


def test_a_signal_reaches_the_command_and_lets_its_output_out_at_once(tmp_path):
    script = "trap 'echo cleaning up; read go; exit 3' TERM; echo so far; touch ready; while :; do sleep 0.02; done"
    argv = [EXECUTABLE, "run", "--", "sh", "-c", script]
    with subprocess.Popen(argv, cwd=tmp_path, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        eventually((tmp_path / "ready").exists)
        process.terminate()
        assert [process.stdout.readline() for _ in range(2)] == [b"so far\n", b"cleaning up\n"]
    assert process.returncode == 3


def test_a_background_process_neither_holds_us_up_nor_loses_its_output(tmp_path):
    script = "(until [ -e go ]; do sleep 0.02; done; echo late) & echo early"
    with subprocess.Popen([EXECUTABLE, "run", "sh", "-c", script], cwd=tmp_path, stdout=subprocess.PIPE) as process:
        assert process.wait(20) == 0
        (tmp_path / "go").touch()
        assert process.stdout.read() == b"early\nlate\n"


def test_output_past_the_limit_is_held_no_longer():
    size = 70 * 2**20
    argv = [EXECUTABLE, "run", "sh", "-c", f"head -c {size} /dev/zero; read go; echo end"]
    with subprocess.Popen(argv, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        assert process.stdout.read(size) == bytes(size)
        assert process.communicate()[0] == b"end\n"


def test_a_broken_store_loses_neither_output_nor_status():
    done = run(FAILING, env={"TOKENLESS_DATA_DIR": "/dev/null/tokenless"})
    assert (done.status, done.out) == (1, PYTEST_FAILURE)


@pytest.mark.parametrize("start", [LONG_RUN, "for n in range(9000): print(n * 7919 % 100_003)\n"], ids=["tests", "any"])
def test_the_real_end_of_a_long_failing_run_fits_the_host_and_is_booked_against_its_cut(start):
    script = start + "print('FAILED tests/test_cart.py::test_total - assert 3 == 4\\n1 failed, 4000 passed'); exit(1)"
    done = tokenless_process("run", sys.executable, "-c", script, env={"CLAUDECODE": "1"})
    assert "assert 3 == 4\n1 failed, 4000 passed" in done.out
    assert len(done.out) < 10_000
    assert records()[0]["before_chars"] == 10_000


@pytest.mark.parametrize(
    ("variable", "name", "baseline"),
    [
        ("CLAUDECODE", "case", 2150),
        ("GEMINI_CLI", "case", 40_000),
        ("OPENCODE", "case", 51_200),
        ("OPENCODE", "購物車", 51_200),
    ],
)
def test_the_baseline_is_what_the_host_would_show(variable, name, baseline):
    tokenless_process("run", sys.executable, "-c", LONG_RUN.replace("case", name), env={variable: "1"})
    assert records()[0]["before_chars"] == pytest.approx(baseline, abs=50)


@pytest.mark.parametrize(("command", "lines"), [("head -5", slice(5)), ("tail -3", slice(-3, None))])
def test_faults_10_19_and_23_a_part_of_a_file_is_exact_unstored_and_no_saving(tmp_path, home, command, lines):
    text = [f"SECRET_{n}=value-{n}\n" for n in range(300)]
    (tmp_path / ".env").write_text("".join(text))
    done = tokenless_process("run", *command.split(), tmp_path / ".env")
    assert done.out == "".join(text[lines])
    assert (records(), summary()["net"]["input_tokens"]) == ([], -(-len(done.raw) // 4))
    assert not any(b"SECRET" in file.read_bytes() for file in (home / ".tokenless").iterdir())
    assert os.stat(home / ".tokenless" / "stats.db").st_mode & 0o777 == 0o600
