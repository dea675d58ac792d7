"""Whole studies, through the real gateway to a scripted provider."""

import itertools
import json
import os
import pty
import select
import signal
import subprocess
import sys
import threading
from decimal import Decimal
from pathlib import Path

import pytest
import tomlkit

from support.cli import EXECUTABLE, ROOT, tokenless
from support.provider import Provider, Raw
from tokenless_cli.study import definition

KIT = ROOT / "examples" / "study"

# The task's first line says what to do. A lean agent sends far less, and cannot do what is hard.
AGENT = r"""
import json, os, socket, sys, time
task, lean = sys.argv[1] if sys.argv[1:] else sys.stdin.read(), "LEAN" in os.environ
address, _, path = os.environ["ANTHROPIC_BASE_URL"][7:].partition("/")
while "offline" not in task:
    said = task + "." * (100 if lean else 4000)
    body = json.dumps({"model": os.environ.get("MODEL", "m"), "messages": [{"role": "user", "content": said}]})
    with socket.create_connection(address.split(":")) as peer:
        peer.sendall(f"POST /{path}/v1/messages HTTP/1.0\r\ncontent-length: {len(body)}\r\n\r\n{body}".encode())
        status = peer.makefile().read()[9:12]
    if status != "500" and "loop" not in task:
        break
open("runs", "a").write("x")
if "hang" in task:
    print(os.getpid(), flush=True)
    time.sleep(60)
if not (lean and "hard" in task) and ("twice" not in task or "nothing was done" in task):
    open("done", "w")
"""
CHECK = 'touch "$1/checked"; test -e "$1/done" || { echo nothing was done; exit 1; }'
PRICES = '[m]\ncurrency = "USD"\ninput = 1000\noutput = 0\ncache_read = 0\n'  # a full call costs about 1


class Study:
    def __init__(self, folder):
        self.folder, self.file, self.out = folder, folder / "study.toml", folder / "out"
        self.argv = ["efficiency", "study", str(self.file), "-o", str(self.out)]
        (folder / "fixture").mkdir(parents=True)
        for name, text in {"agent.py": AGENT, "check.sh": CHECK, "prices.toml": PRICES, "fixture/a": "a"}.items():
            (folder / name).write_text(text)

    def write(self, *tasks, limits=None, **top):
        table = {
            "agent": "{python} -S {here}/agent.py",
            "check": "sh check.sh {work}",
            "fixture": "fixture",
            "prices": "prices.toml",
            "limits": {"spend": 100, "attempt_spend": 3} | (limits or {}),
            "variant": {"baseline": {}, "lean": {"env": {"LEAN": 1}}},
            "case": {f"c{number}": {"task": task} for number, task in enumerate(tasks)},
        }
        self.file.write_text(tomlkit.dumps(table | top))

    def run(self, *tasks, **settings):
        if tasks:
            self.write(*tasks, **settings)
        return tokenless(*self.argv)

    def signalled(self, provider, at, *numbers):
        """Run it as a process that gets signals during request number `at`, which only one Ctrl-C lets end."""
        ended = threading.Event()

        def script(_):
            if len(provider.requests) == at:
                for number in numbers:
                    process.send_signal(number)
                    next((line for line in process.stderr if "stopping" in line), None)
                if numbers != (signal.SIGINT,):
                    ended.wait(30)
            return "done"

        provider.script = script
        with subprocess.Popen([EXECUTABLE, *self.argv], stderr=subprocess.PIPE, text=True) as process:
            process.wait(60)
        ended.set()
        return process.returncode

    @property
    def report(self):
        return json.loads((self.out / "report.json").read_text())

    @property
    def trials(self):
        return {each["trial_id"]: each for each in self.report["trials"]}

    def read(self, name):
        return (self.out / "trials" / name).read_text()


@pytest.fixture
def provider(monkeypatch):
    with Provider(lambda _: "done") as provider:
        for name in ("ANTHROPIC_BASE_URL", "OPENAI_BASE_URL"):
            monkeypatch.setenv(name, provider.url)
        yield provider


@pytest.fixture
def study(tmp_path, provider):
    return Study(tmp_path / "my study")


def test_an_interrupted_study_resumes_and_finds_that_cheaper_with_more_failures_is_not_better(study, provider):
    study.write(*["easy"] * 2, *["hard"] * 6, limits={"attempts": 1})
    assert study.signalled(provider, 5, signal.SIGINT) == 130
    assert len(provider.requests) == 5

    done = study.run()

    assert (done.status, len(provider.requests)) == (0, 16)
    baseline, lean = study.report["cohorts"]
    assert (baseline["outcomes"], lean["outcomes"]) == ({"success": 8}, {"success": 2, "failure": 6})
    assert Decimal(lean["cost_per_correct_task"]) < Decimal(baseline["cost_per_correct_task"]) / 2
    billed = Decimal(sum(request.input_tokens for request in provider.requests)) / 1000
    assert Decimal(baseline["total_cost_estimate"]) + Decimal(lean["total_cost_estimate"]) == billed
    assert "lean against baseline: worse" in done.out
    assert [len(request.raw) > 4000 for request in provider.requests] == [True, False, False, True] * 4
    assert (study.run().out, len(provider.requests)) == (done.out, 16)


@pytest.mark.parametrize("numbers", [(signal.SIGKILL,), (signal.SIGINT, signal.SIGINT)], ids=["kill", "ctrl-c twice"])
def test_an_attempt_that_was_cut_short_is_kept_charged_in_full_and_made_again(study, provider, numbers):
    study.write("easy", limits={"attempts": 1, "spend": 5})
    assert study.signalled(provider, 1, *numbers) in (-signal.SIGKILL, 130)

    capped = study.run()
    assert (capped.status, len(provider.requests)) == (1, 1)
    assert "3.0000 USD counts as spent" in capped.out

    assert study.run("easy", limits={"attempts": 1, "spend": 10}).status == 0
    trial = study.trials["c0.1.baseline"]
    assert (trial["attempts"], trial["judgment"], trial["total_cost_estimate"]) == (2, "success", None)
    assert "unknown_billing" in study.report["statistics"]["comparisons"][0]["reasons"]
    assert study.read("c0.1.baseline/2/work/runs") == "x"


def test_a_repair_goes_on_from_the_failed_attempt_and_is_billed_to_its_trial(study):
    assert study.run("twice", repeats=2, agent="{python} -S {here}/agent.py {prompt}").status == 0
    assert list(study.trials) == ["c0.1.baseline", "c0.1.lean", "c0.2.lean", "c0.2.baseline"]
    for name, trial in study.trials.items():
        assert (trial["attempts"], trial["priced_attempts"], trial["judgment"]) == (2, 2, "success")
        assert [study.read(f"{name}/{number}/work/runs") for number in (1, 2)] == ["x", "xx"]
    assert not list(study.out.rglob("checked"))
    assert os.listdir(study.folder / "fixture") == ["a"]


def test_no_call_goes_out_past_an_attempts_allowance_and_no_attempt_starts_past_the_cap(study, provider):
    done = study.run("loop", limits={"spend": 5, "attempt_spend": 2})
    assert (done.status, len(provider.requests)) == (1, 4)
    assert "attempt 2 failed (reached attempt_spend), cost 2." in done.err
    assert "Incomplete, with 1 of 2 trials to go" in done.out
    assert study.report["limitations"][0].startswith("Incomplete")


@pytest.mark.parametrize(
    ("task", "model", "currency", "calls", "cause"),
    [
        ("loop", "unlisted", "USD", 1, "a call to unlisted cost unknown (price unavailable)"),
        ("easy", "m", "eur", 1, "needs an exact amount of EUR"),
        ("offline", "m", "USD", 0, "no model call of the agent's was answered"),
    ],
)
def test_a_cost_that_cannot_be_known_stops_the_study(study, provider, monkeypatch, task, model, currency, calls, cause):
    monkeypatch.setenv("MODEL", model)
    done = study.run(task, limits={"currency": currency})
    assert (done.status, len(provider.requests)) == (1, calls)
    assert cause in done.err
    (kept,) = json.loads((study.out / "judgments.json").read_text())["trials"]
    assert (kept["judgment"], len(kept["task_ids"])) == ("unjudged", 1)


def test_one_server_error_is_charged_for_and_a_run_of_them_stops_the_study(study, provider):
    failure = Raw(500, {}, [b"{}"])
    replies = itertools.cycle([failure, "done"])
    provider.script = lambda _: next(replies)
    done = study.run("easy", "loop")
    assert "c0.1.baseline attempt 1 passed, cost at least 1.0" in done.err
    assert "; 3.0000 of 100 USD used" in done.err
    assert (done.status, len(provider.requests)) == (1, 10)
    assert "3 calls broke off at an unknown cost" in done.err


def test_an_agent_and_a_checker_are_stopped_when_their_time_is_up(study):
    limits = {"attempts": 1, "attempt_seconds": 2, "check_seconds": 0.1}
    variants = {"baseline": {}, "quick": {"agent": "{python} -S {here}/agent.py easy"}}
    done = study.run("hang", limits=limits, check="sleep 60", variant=variants)
    assert "c0.1.baseline attempt 1 failed (out of time)" in done.err
    assert "did not end within 0.1 s" in study.read("c0.1.quick/1/check.log")
    with pytest.raises(ProcessLookupError):
        os.kill(int(study.read("c0.1.baseline/1/answer.txt")), 0)


def test_a_check_that_could_not_run_is_repeated_without_paying_again(study, provider):
    check = ["sh", "-c", "test -e ready || exit 127"]
    assert "could not start a command" in study.run("easy", check=check).err
    (study.folder / "ready").touch()
    assert (study.run().status, len(provider.requests)) == (0, 2)


def test_a_checker_that_changed_during_an_attempt_judges_nothing(study, provider):
    provider.script = lambda _: str((study.folder / "check.sh").write_text("true"))
    assert "checker of `case.c0` changed" in study.run("easy").err


def test_an_attempt_on_another_model_stays_in_the_report(study, monkeypatch):
    (study.folder / "prices.toml").write_text(PRICES + PRICES.replace("[m]", "[n]"))
    study.run("twice", limits={"spend": 3})
    monkeypatch.setenv("MODEL", "n")
    assert study.run("twice").status == 0
    assert study.report["cohorts"][0]["attempts"] == 2
    assert "mixed_settings" in study.report["statistics"]["comparisons"][0]["reasons"]


def test_results_are_not_resumed_under_other_conditions(study):
    study.run("easy", repeats=2)
    for key, tasks, change in [
        ("repeats", ["easy"], {"repeats": 1}),
        ("margin", ["easy"], {"margin": 0.5}),
        ("limits.attempts", ["easy"], {"limits": {"attempts": 3}}),
        ("variant.lean", ["easy"], {"variant": {"baseline": {}, "lean": {}}}),
        ("case.c0", ["other"], {}),
        ("case.c1", ["easy", "easy"], {}),
    ]:
        assert f"`{key}` is not as it was" in study.run(*tasks, **{"repeats": 2} | change).err


def test_results_go_in_no_folder_that_is_in_use(study, provider):
    study.write("easy")
    for folder, cause in [("fixture/out", "inside a fixture"), (".", "holds something other")]:
        assert cause in tokenless(*study.argv, "-o", study.folder / folder).err
    provider.script = lambda _: seen.append(study.run().err) or "done"
    seen = []
    study.run()
    assert "another run is using" in seen[0]


@pytest.mark.parametrize(
    ("change", "named"),
    [
        ({"repeets": 2}, "unknown key `repeets`"),
        ({"repeats": "2"}, "`repeats`: Expected `int`"),
        ({"limits": {"Spend": 1}}, "`limits`: unknown key `Spend`"),
        ({"limits": {"spend": "5,00"}}, "`limits.spend`"),
        ({"limits": {"spend": float("nan")}}, "`limits.spend`"),
        ({"limits": {"attempt_spend": 101}}, "`limits.attempt_spend`"),
        ({"case": {"a": {"prompt": "x"}}}, "`case.a`: unknown key `prompt`"),
        ({"case": {"a": {"task": ""}}}, "`case.a.task`: is empty"),
        ({"case": {"a": {}}}, "`case.a`: missing key `task`"),
        ({"case": {"a": {"task": "x", "held_out": "yes"}}}, "`case.a.held_out`"),
        ({"case": {"a": {"task": "x", "held_out": True}}}, "none is in this split"),
        ({"case": {"../a": {"task": "x"}}}, "the name '../a'"),
        ({"variant": {"a": {}, "b": {}}}, "[variant.baseline]"),
        ({"variant": {"baseline": {}, "b": {"gateway": "--shell"}}}, "`variant.b.gateway`: unrecognized"),
        ({"variant": {"baseline": {}, "b": {"env": {"A": []}}}}, "`variant.b.env"),
        ({"agent": "sh -c 'echo {prompt}'"}, "`agent`: {prompt} must be an argument of its own"),
        ({"agent": "run {promt}"}, "`agent`: {promt} is not one of"),
        ({"agent": "run 'x"}, "`agent`: No closing quotation"),
        ({"agent": "no-such-agent"}, "cannot run the agent 'no-such-agent'"),
        ({"fixture": "absent"}, "`fixture`: "),
        ({"check": "sh fixture/a"}, "inside the fixture"),
        ({"check": "sh {here}/chekc.sh"}, "chekc.sh does not exist"),
        ({"check": "no-such-checker"}, "`check`: cannot run"),
        ({"prices": "absent.toml"}, "cannot read the prices"),
    ],
)
def test_a_mistake_in_the_file_is_named_before_anything_is_spent(study, provider, change, named):
    done = study.run("easy", **change)
    assert (done.status, provider.requests) == (2, [])
    assert named in done.err
    assert not (study.out / "trials").exists()


def test_a_file_saved_on_windows_reads_the_same(study):
    study.write("one\ntwo")
    clean = definition.load(study.file, None)
    study.file.write_text(study.file.read_text(), "utf-8-sig", newline="\r\n")
    assert definition.load(study.file, None) == clean


def test_the_kit_runs_with_no_key_shows_progress_and_says_that_it_proves_nothing(tmp_path):
    screen, terminal = pty.openpty()
    argv = [EXECUTABLE, "efficiency", "study", KIT / "study.toml", "--split", "all"]
    env = {"HOME": str(tmp_path), "PATH": f"{Path(sys.executable).parent}:{os.defpath}", "TERM": "xterm"}
    with subprocess.Popen(argv, cwd=tmp_path, env=env, stdout=subprocess.PIPE, stderr=terminal, text=True) as process:
        shown = b""
        while b"report.json" not in shown and process.poll() is None:
            shown += os.read(screen, 4096) if select.select([screen], [], [], 0.1)[0] else b""
        out = process.stdout.read()
    os.close(screen), os.close(terminal)
    assert b"50%" in shown
    assert out.count("12 of 12") == 2
    assert "prove nothing about real savings" in out
    report = json.loads((tmp_path / "study-results/all/report.json").read_text())
    assert "prove nothing" in report["limitations"][0]
    baseline, compressed = (each["source_bytes_before_provider_encoding"]["tool"] for each in report["cohorts"])
    assert compressed < baseline


def test_the_kit_holds_four_cases_out_and_passes_no_case_for_doing_nothing():
    held, rest = (definition.load(KIT / "study.toml", split).cases for split in (True, False))
    assert (len(held), len(rest), len(held | rest)) == (4, 8, 12)
    for case in held | rest:
        done = subprocess.run([sys.executable, KIT / "check.py", case, KIT / "shop", os.devnull], capture_output=True)
        assert (done.returncode, b"Traceback" in done.stderr) == (1, False)
