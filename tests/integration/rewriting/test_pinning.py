import json
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from support.conversations import Chat, rewriting, source, suite_log
from tokenless.compress import engine, markers
from tokenless.context.pins import WHOLE, Pin
from tokenless.context.request import Dialect
from tokenless.errors import StoreError
from tokenless.hosts.results import ToolCall
from tokenless.protocol.types import Attribution
from tokenless.rewriting.pins import Conversation, Pins, SqliteTables
from tokenless.rewriting.rewriter import PinsUnreadableError
from tokenless.stats.local import LocalStats

LOG = suite_log()
OFF = {"TOKENLESS_COMPRESSION_ENABLED": "0"}


@pytest.fixture
def rewriter(tmp_path):
    with rewriting(tmp_path) as rewriter:
        yield rewriter


def query(file, statement):
    with closing(sqlite3.connect(file)) as db, db:
        return db.execute(statement).fetchall()


def booked(folder):
    return [row[0] for row in query(folder / "stats.db", "SELECT disposition FROM calls")]


def original(rewriter, view):
    return rewriter.runtime.retrieve_text(markers.parse_key(view), Attribution("test"))


@pytest.mark.parametrize("dialect", Dialect)
def test_a_failed_result_is_shortened_booked_once_and_nothing_else_changes(rewriter, tmp_path, dialect):
    chat = Chat(dialect, made_up={"a": [1]}).ran(LOG, is_error=True)
    [view] = chat.results(rewriter)
    assert json.loads(chat.send(rewriter).body) == Chat(dialect, made_up={"a": [1]}).ran(view, is_error=True).document
    assert "ledger.db is locked" in view
    assert len(view) < len(LOG) / 4
    assert booked(tmp_path) == ["applied"]
    assert original(rewriter, view) == LOG


def test_a_view_outlasts_restarts_settings_and_the_way_a_host_wraps_it(tmp_path):
    with rewriting(tmp_path) as first:
        [view] = Chat().ran(LOG).results(first)
    chat = Chat(tools=["Bash"]).ran([{"type": "text", "text": LOG, "cache_control": {}}]).ran(suite_log(200))
    with rewriting(tmp_path, env=OFF) as second:
        assert chat.results(second) == [view, suite_log(200)]
    with rewriting(tmp_path) as third:
        assert chat.results(third) == [view, suite_log(200)]


def test_history_that_predates_the_gateway_goes_as_the_very_same_bytes(rewriter):
    chat = Chat().ran(LOG).ran("ok", "true")
    assert chat.send(rewriter).body == chat.request().body


def test_a_result_that_went_whole_after_a_timeout_stays_whole(rewriter, monkeypatch):
    def stall(*_):
        raise TimeoutError

    with monkeypatch.context() as patch:
        patch.setattr(engine, "best_view", stall)
        assert Chat().ran(LOG).results(rewriter) == [LOG]
    assert Chat().ran(LOG).results(rewriter) == [LOG]


def test_a_fork_inherits_pins_and_another_conversation_does_not(rewriter):
    [view] = Chat().ran(LOG).results(rewriter)
    assert Chat(session="fork").ran(LOG).ran("ok").results(rewriter) == [view, "ok"]
    assert not markers.find_keys(*Chat(session="other", tools=["Bash"]).ran(LOG).results(rewriter))


def test_racing_requests_send_one_view_and_book_it_once(rewriter, tmp_path):
    with ThreadPoolExecutor(6) as pool:
        views = set(pool.map(lambda _: Chat().ran(LOG).results(rewriter)[0], range(6)))
    assert len(views - {LOG}) == len(views) == 1
    assert booked(tmp_path) == ["applied"]


def test_counting_tokens_uses_pins_and_makes_none(rewriter):
    chat = Chat().ran(LOG)
    assert chat.results(rewriter, counting=True) == [LOG]
    assert chat.results(rewriter) == chat.results(rewriter, counting=True) != [LOG]


def test_unreadable_pins_refuse_the_request(rewriter, tmp_path):
    (tmp_path / "pins.db").write_bytes(b"not a database" * 100)
    with pytest.raises(PinsUnreadableError):
        Chat().ran(LOG).send(rewriter)


def test_what_cannot_be_pinned_goes_whole_and_books_no_saving(rewriter, tmp_path, monkeypatch):
    def refuse(*_):
        raise StoreError("read-only")

    monkeypatch.setattr(SqliteTables, "writing", refuse)
    assert Chat().ran(LOG).results(rewriter) == [LOG]
    assert booked(tmp_path) == []


def test_clearing_statistics_keeps_pins_and_a_live_conversation_gets_its_originals_back(rewriter):
    [view] = Chat().ran(LOG).results(rewriter)
    with closing(LocalStats(rewriter.runtime.settings, print)) as stats:
        stats.clear()
    assert Chat().ran(LOG).ran("ok").results(rewriter)[0] == view
    assert original(rewriter, view) == LOG


def test_use_of_a_conversation_renews_its_originals(rewriter, tmp_path):
    [view] = Chat().ran(LOG).results(rewriter)
    query(tmp_path / "pins.db", "UPDATE conversations SET renewed_at = 1")
    query(tmp_path / "stash.db", "UPDATE leases SET expires_at = 1")
    Chat().ran(LOG).ran("ok").send(rewriter)
    assert original(rewriter, view) == LOG


def test_pins_expire_with_disuse_and_a_full_store_evicts_none(tmp_path):
    now = [0]
    used, idle, late = (Conversation(name, name) for name in "abc")
    with closing(Pins(SqliteTables(tmp_path), 1_000, 1_000, lambda: now[0])) as pins:
        pins.add(used, {"k": Pin("view")})
        pins.add(idle, {"k": WHOLE})
        with pytest.raises(StoreError, match="full"):
            pins.add(late, {"k": Pin("x" * 900)})
        now[0] = 2_000
        pins.renew(used)
        assert (pins.load(used).pins, pins.load(idle).pins) == ({"k": Pin("view")}, {})


def test_the_hosts_status_lines_and_reminders_are_kept(rewriter):
    head = "Chunk ID: 1f\nWall time: 4.1 seconds\nProcess exited with code 1\nOutput:\n"
    tail = "\n\n<system-reminder>\n" + "Do not push.\n" * 40 + "</system-reminder>\n"
    [view] = Chat().ran(head + LOG + tail).results(rewriter)
    assert view.startswith(head)
    assert view.endswith(tail)
    assert "test_case_150 " not in view


@pytest.mark.parametrize(
    ("tools", "in_shell", "way"),
    [(["Bash"], False, None), (["Read"], True, None), (["Bash"], True, "run in shell")],
)
def test_content_is_left_out_only_where_this_agent_can_retrieve(tmp_path, tools, in_shell, way):
    with rewriting(tmp_path, shell_retrieval=in_shell) as rewriter:
        [view] = Chat(tools=tools).ran(LOG).results(rewriter)
    assert way in view if way else "omitted" not in view and not markers.find_keys(view)


def test_files_and_retrieved_originals_stay_exact(rewriter):
    for tool, command in [("Read", "run.log"), ("Bash", "tokenless retrieve 1f"), ("x_tokenless_retrieve", "1f")]:
        assert Chat(session=tool).ran(LOG, command, tool).results(rewriter) == [LOG]


def test_what_a_hook_has_shortened_is_neither_changed_nor_booked_again(rewriter, tmp_path):
    hook = ToolCall(rewriter.runtime, Attribution("claude-code", "one", "call_1"), "Bash", False, "ls")
    folded = hook.view(json.dumps([{"id": n, "state": "open", "owner": "shop"} for n in range(300)]))
    assert not markers.find_keys(folded)
    assert Chat().ran(folded).results(rewriter) == [folded]
    assert booked(tmp_path) == ["applied"]


def read(rewriter, chat, text):
    return chat.ran(text, "cart.py", "Read").results(rewriter)[-1]


def test_an_identical_reread_is_a_pointer_and_a_changed_one_is_exact(rewriter):
    chat, edited = Chat(), source().replace("total_30", "sum_30")
    sent = [read(rewriter, chat, text) for text in (source(), edited, source(), source())]
    assert sent == [source(), edited, source(), "[Same output as the previous run of this call, above]"]


def test_a_pointer_gives_way_to_the_text_once_the_host_drops_what_it_points_to(rewriter):
    chat = Chat()
    read(rewriter, chat, source())
    read(rewriter, chat, source())
    chat.messages[2]["content"][0]["content"] = "[cleared]"
    assert chat.results(rewriter) == ["[cleared]", source()]


def test_nothing_points_to_results_that_the_provider_may_drop(rewriter):
    chat = Chat(context_management={"edits": [{"type": "clear_tool_uses_20250919"}]})
    assert [read(rewriter, chat, source()) for _ in range(2)] == [source()] * 2


def test_a_rerun_is_shown_as_what_changed_even_with_no_way_to_retrieve(rewriter):
    chat = Chat(tools=["Bash"]).ran(source(), "./generate")
    chat.send(rewriter)
    view = chat.ran(source().replace("total_30", "sum_30"), "./generate").results(rewriter)[-1]
    assert "[58 lines as in the previous run]" in view
    assert "def sum_30(cart):" in view
    assert len(view) < 400


def test_a_model_that_asks_again_after_a_pointer_gets_the_file(rewriter):
    chat = Chat()
    assert [read(rewriter, chat, source()) == source() for _ in range(3)] == [True, False, True]


def test_a_read_never_points_to_a_shortened_print_of_the_file(rewriter):
    log = "".join(f"2030-01-01T00:{n // 60:02}:{n % 60:02}Z INFO served request {n}\n" for n in range(600))
    chat = Chat().ran(log, "cat run.log")
    assert chat.results(rewriter) != [log]
    assert read(rewriter, chat, log) == log


def test_a_fault_of_ours_leaves_new_results_whole_and_old_ones_as_pinned(rewriter, monkeypatch):
    [view] = Chat().ran(LOG).results(rewriter)
    monkeypatch.setattr(rewriter.runtime, "compress", None)
    assert Chat().ran(LOG).ran(suite_log(200)).results(rewriter) == [view, suite_log(200)]
    assert "TypeError" in rewriter.warnings[0]


@pytest.mark.parametrize("dialect", Dialect)
def test_half_a_surrogate_pair_passes_exactly_and_costs_no_pin(rewriter, dialect):
    cut = suite_log(200) + "\\ud83d 😀 \ud83d"
    [view] = Chat(dialect).ran(LOG).results(rewriter)
    sent = Chat(dialect).ran(LOG).ran(cut, "echo \udc00").send(rewriter)
    assert json.loads(sent.body) == Chat(dialect).ran(view).ran(cut, "echo \udc00").document


def test_a_fork_of_a_compacted_conversation_inherits_its_pins(rewriter):
    Chat().ran("ok").send(rewriter)
    compacted, fork = Chat().ran(LOG), Chat(session="fork").ran(LOG).ran("ok")
    for chat in (compacted, fork):
        chat.messages[0]["content"] = "A summary of the work so far."
    [view] = compacted.results(rewriter)
    assert fork.results(rewriter)[0] == view != LOG


def test_the_markers_that_a_fork_inherits_work_at_once(rewriter, tmp_path):
    [view] = Chat().ran(LOG).results(rewriter)
    query(tmp_path / "stash.db", "UPDATE leases SET expires_at = 1")
    Chat(session="fork").ran(LOG).ran("ok").send(rewriter)
    assert original(rewriter, view) == LOG


def test_results_are_shortened_where_a_provider_gives_every_call_one_id(rewriter):
    chat = Chat().ran(LOG)
    chat.send(rewriter)
    chat.calls = 0
    assert len(chat.ran(suite_log(200)).results(rewriter)[1]) < len(LOG) / 4


@pytest.mark.parametrize(
    ("dialect", "caller"), [(Dialect.MESSAGES, "code_execution_20250825"), (Dialect.RESPONSES, "program")]
)
def test_what_the_providers_own_code_asked_for_stays_exact_and_nothing_points_to_it(rewriter, dialect, caller):
    chat = Chat(dialect)
    for kind in (caller, "direct"):
        call = chat.ran(LOG).messages[-2]
        call.get("content", [call])[0]["caller"] = {"type": kind}
        sent = chat.results(rewriter)
    assert sent[0] == LOG != sent[1]
    assert "ledger.db is locked" in sent[1]
