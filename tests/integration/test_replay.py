"""`tokenless replay` on transcripts whose figures can be worked out by hand."""

import json
import os
import pty
import subprocess
from contextlib import suppress
from decimal import Decimal

import pytest
import zstandard
from hypothesis import given
from hypothesis import strategies as st

from support.cli import EXECUTABLE, tokenless
from support.gateway import job_log
from support.transcripts import codex, replayed, reply, result, write
from tokenless.compress.tokens import count
from tokenless.efficiency.prices import Prices
from tokenless.replay.billing import charges
from tokenless.replay.transcripts import Request
from tokenless.replay.views import Saving

LOG = job_log(1)
SIZE = count(LOG)
FIRST, SECOND = 10_000, 10_100 + SIZE
CALL = ("c1", "Bash", {"command": "./job"})
SESSION = [
    reply("m1", written=FIRST, output=1, stop_reason=None),
    reply("m1", CALL, written=FIRST) | {"uuid": "second-block"},
    result("c1", LOG),
    reply("m2", read=FIRST, written=SECOND - FIRST),
    reply("m3", read=SECOND, written=100),
]
COMPACTION = {"type": "system", "subtype": "compact_boundary"}
READ, WRITE, OUTPUT = (Decimal(rate) / 10**6 for rate in ("0.3", "3.75", "15"))


@pytest.fixture
def saved():
    return SIZE - count(tokenless("filter", stdin=LOG).out)


@pytest.fixture
def file(tmp_path):
    return tmp_path / "logs" / "session.jsonl"


def test_a_saving_is_written_to_the_cache_once_and_then_read(file, saved):
    report = replayed(write(file, SESSION))
    assert report["tool_output"] == report["by_tool"]["Bash"] == report["by_kind"]["build_log"]
    assert (report["tool_output"]["tokens"], report["tool_output"]["saved_tokens"]) == (SIZE, saved)
    sent = report["input"]
    assert (sent["requests"], sent["input_tokens"], sent["saved_tokens"]) == (3, FIRST + 2 * SECOND + 100, 2 * saved)
    bill = report["bill"]["priced"]["USD"]
    assert Decimal(bill["cost"]) == (SECOND + 100) * WRITE + (FIRST + SECOND) * READ + 30 * OUTPUT
    assert Decimal(bill["saved"]) == saved * (WRITE + READ)
    assert (report["estimate"], report["bill"]["gaps"]) == (True, [])


def test_a_saving_is_written_again_when_the_cache_has_expired(file, saved):
    report = replayed(write(file, [*SESSION[:-1], reply("m3", read=FIRST, written=SECOND - FIRST + 100)]))
    assert Decimal(report["bill"]["priced"]["USD"]["saved"]) == 2 * saved * WRITE


@pytest.mark.parametrize(
    "later", [[COMPACTION, reply("m3", written=SECOND + 100)], [reply("m3", read=FIRST, written=50)]], ids=str
)
def test_a_saving_ends_with_a_compaction_or_a_rewind(file, saved, later):
    report = replayed(write(file, SESSION[:-1] + later))
    assert report["input"]["saved_tokens"] == saved
    assert report["bill"]["gaps"] == ["compaction_not_logged"] * (COMPACTION in later)


def test_a_subagent_has_a_context_of_its_own(file, saved):
    write(file, [reply("p1", written=FIRST), reply("p2", written=10 * FIRST)])
    write(file.with_suffix("") / "subagents" / "agent-a.jsonl", SESSION)
    report = replayed(file)
    assert (report["transcripts"], report["input"]["requests"], report["input"]["saved_tokens"]) == (2, 5, 2 * saved)


def test_what_a_fork_repeats_is_counted_once(file, saved):
    write(file, SESSION)
    write(file.with_name("a-fork.jsonl"), [*SESSION[:-1], reply("m3", output=0), reply("m4", read=SECOND, plain=9)])
    report = replayed(file.parent, file)
    assert (report["tool_output"]["results"], report["input"]["requests"]) == (1, 4)
    assert (report["input"]["requests_without_usage"], report["input"]["saved_tokens"]) == (0, 3 * saved)


@pytest.mark.parametrize(
    ("call", "failed"),
    [(CALL, True), (("c1", "Read", {}), False), (("c1", "Bash", {"command": "tokenless retrieve 0"}), False)],
)
def test_what_the_hook_leaves_alone_saves_nothing(file, call, failed):
    output = replayed(write(file, [reply("m1", call, plain=9), result("c1", LOG, failed)]))["by_kind"]["left_alone"]
    assert (output["tokens"], output["saved_tokens"]) == (SIZE, 0)


def test_an_output_that_the_host_cut_is_measured_against_its_preview(file):
    note = f"<persisted-output>\nOutput too large. Full output saved to: /moved/b1.txt\n\n{LOG[:2000]}"
    write(file, [SESSION[1], result("c1", note)])
    assert replayed(file)["tool_output"]["saved_tokens"] == 0
    (folder := file.with_suffix("") / "tool-results").mkdir(parents=True)
    (folder / "b1.txt").write_text(job_log(1, 2000))
    output = replayed(file)["tool_output"]
    assert 0 < output["saved_tokens"] < output["tokens"] == count(note)


def test_what_is_unknown_is_not_zero(file):
    write(file, [reply("m1", CALL, usage=None), result("c1", LOG)])
    report = replayed(file)
    assert (report["input"]["input_tokens"], report["input"]["saved_percent"]) == (None, None)
    assert (report["bill"]["amounts"], report["bill"]["priced"]) == ({}, {})
    assert tokenless("replay", file).out.count("unknown") == 2


def test_a_model_with_no_price_stays_out_of_the_bill_until_it_is_given_one(file, tmp_path):
    write(file, [*SESSION, reply("m4", plain=10**6, model="own\x1b[2J")])
    bill = replayed(file)["bill"]
    assert (bill["unpriced_requests"], bill["gaps"]) == (1, ["price_unavailable"])
    assert "No price is known for own\\u001b[2J;" in tokenless("replay", file).out
    (prices := tmp_path / "prices.toml").write_text('["own\\u001b[2J"]\ncurrency = "CNY"\ninput = 2\noutput = 0\n')
    assert replayed(file, env={"TOKENLESS_PRICES": str(prices)})["bill"]["amounts"] == bill["amounts"] | {"CNY": "2"}


def codex_session(*, usage_records):
    def usage(n, sent, cached):
        last = {"input_tokens": sent, "cached_input_tokens": cached, "output_tokens": 10}
        info = {"total_token_usage": {"total_tokens": n}, "last_token_usage": last}
        record = [codex("token_usage_record", response_id=f"r{n}", usage=last)] * usage_records
        return record, [codex("event_msg", type="token_count", info=info)] * 2

    (first, first_late), (second, second_late) = usage(1, FIRST, 0), usage(2, SECOND, FIRST)
    return [
        codex("turn_context", turn_id="t", model="gpt-5.5"),
        codex("response_item", type="function_call", name="exec_command", call_id="c", arguments='{"cmd": "./job"}'),
        *first,
        codex("response_item", type="function_call_output", call_id="c", output=f"Exit code: 0\nOutput:\n{LOG}"),
        *first_late,
        codex("response_item", type="message", role="assistant", id="m", content=[]),
        *second,
        *second_late,
    ]


@pytest.mark.parametrize("usage_records", [False, True])
def test_codex_usage_is_counted_once_in_either_form(file, saved, usage_records):
    sent = replayed(write(file, codex_session(usage_records=usage_records)))["input"]
    assert (sent["requests"], sent["input_tokens"], sent["cache_read_tokens"]) == (2, FIRST + SECOND, FIRST)
    assert sent["saved_tokens"] == saved


def test_the_usual_places_are_searched_and_nothing_is_stored(home, tmp_path):
    assert "no transcript" in tokenless("replay").err
    write(home / ".claude" / "projects" / "p" / "s.jsonl", SESSION)
    plain = write(tmp_path / "codex" / "sessions" / "2026" / "r.jsonl", codex_session(usage_records=True))
    plain.with_suffix(".jsonl.zst").write_bytes(zstandard.compress(plain.read_bytes()))
    plain.unlink()
    before = set(tmp_path.rglob("*"))
    assert replayed(env={"CODEX_HOME": str(tmp_path / "codex")})["tool_output"]["shortened"] == 2
    assert set(tmp_path.rglob("*")) == before


@pytest.mark.parametrize("bad", [json.dumps(SESSION[2])[:900], "[" * 5000, '{"type": "user", "message": 3}', "\udcff"])
def test_a_torn_or_malformed_line_is_named_and_skipped(file, bad):
    clean = replayed(write(file, SESSION))
    file.write_bytes(file.read_bytes() + bad.encode(errors="surrogateescape"))
    assert replayed(file) == clean | {"skipped_lines": 1}
    assert "from line 6" in tokenless("replay", file).err


def test_a_bom_crlf_and_blank_lines_change_nothing(file):
    clean = replayed(write(file, SESSION))
    file.write_bytes(b"\xef\xbb\xbf" + file.read_bytes().replace(b"\n", b"\r\n\r\n"))
    assert replayed(file) == clean


def test_half_a_character_does_not_stop_a_result_from_being_counted(file):
    assert replayed(write(file, [SESSION[1], result("c1", "cut \ud83d")]))["tool_output"]["tokens"] > 0


def test_what_is_no_transcript_is_refused(file):
    assert "neither a file nor a folder" in tokenless("replay", file).err
    done = tokenless("replay", write(file, [{"some": "data"}]))
    assert (done.status, done.out) == (2, "")


def test_a_terminal_gets_a_progress_bar(file):
    ours, theirs = pty.openpty()
    command, drawn = [EXECUTABLE, "replay", write(file, SESSION)], b""
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=theirs, env=os.environ | {"TERM": "xterm"}) as run:
        os.close(theirs)
        with suppress(OSError), open(ours, "rb", buffering=0) as screen:
            while data := screen.read(4096):
                drawn += data
        assert b"This is an estimate" in run.stdout.read()
    assert b"100%" in drawn


TOKENS = st.integers(0, 50_000)


@given(st.lists(st.tuples(TOKENS, TOKENS, TOKENS, TOKENS, TOKENS), max_size=6))
def test_no_usage_makes_a_saving_negative_or_larger_than_its_request(turns):
    steps = []
    for kept, saved, plain, read, written in turns:
        message = reply("m", plain=plain + 1, read=read, written=written)["message"]
        steps += [Saving("Bash", "log", kept + saved, saved), Request("m", "", message["model"], message)]
    for charge in charges(steps, Prices()):
        assert 0 <= charge.saved_tokens <= charge.input_tokens
        assert charge.lower_cost.exact
        assert 0 < charge.lower_cost.amounts["USD"] <= charge.cost.amounts["USD"]
