"""What every `Store` must do. Another backend imports these tests and replaces `new_store`."""

from itertools import count

import pytest
from hypothesis import given
from hypothesis import strategies as st

from support.events import compressed, retrieved, unexpected
from tokenless.errors import StatsNotFoundError
from tokenless.events import journal
from tokenless.events.envelope import new_event
from tokenless.stats import chains, reports
from tokenless.stats.reports import Filter
from tokenless.stats.sqlite import SqliteStore

CUT = {"recoverability": "retrievable"}
TRACE = "0af7651916cd43dd8448eb211c80319c"


@pytest.fixture
def new_store(tmp_path):
    names = count()
    return lambda: SqliteStore(tmp_path / f"{next(names)}.db", unexpected, 1)


@pytest.fixture
def store(new_store):
    return new_store()


def ask(store, report, *args, **options):
    with store.reading() as sql:
        return report(sql, *args, **options)


def net(store, *events):
    store.append(events)
    return ask(store, reports.summary)["net"]


@st.composite
def histories(draw):
    """Events with few distinct ids, texts and times, so that they chain, repeat and tie."""
    events = []
    for _ in range(draw(st.integers(1, 12))):
        before, at = draw(st.integers(2, 4)), draw(st.integers(1, 6))
        session, tool = draw(st.sampled_from([None, "s", "s"])), draw(st.sampled_from([None, "t", "t", "u"]))
        fields = draw(st.sampled_from([{}, CUT, CUT, {"dry_run": True}]))
        after = draw(st.sampled_from([None, before - 1, before - 1]))
        event = compressed(before, after, session, tool, at=at, **fields)
        event.id = f"{draw(st.integers(0, 9))}{len(events):02}"
        events.append(event if draw(st.integers(0, 5)) else retrieved(before, session, at=at))
    return events


@given(histories(), st.randoms())
def test_reports_are_the_same_when_events_come_late_twice_and_out_of_order(new_store, events, random):
    orderly, jumbled = new_store(), new_store()
    orderly.append(sorted(events, key=lambda event: (event.time_unix_nano, event.id)))
    deliveries = random.sample(events * 2, len(events) * 2)
    added = 0
    while deliveries:
        size = random.randint(1, 4)
        added += jumbled.append(deliveries[:size])
        del deliveries[:size]
    expected = ask(orderly, reports.summary)
    assert added == len(events)
    assert ask(jumbled, reports.summary) == expected
    assert ask(jumbled, reports.summary, Filter(since_ns=0)) == expected  # summed afresh, not from the running totals
    records = ask(jumbled, reports.newest)
    assert jumbled.rebuild() == len(events)
    assert (ask(jumbled, reports.summary), ask(jumbled, reports.newest)) == (expected, records)


def test_an_agent_stuck_in_a_loop_is_counted_right_when_its_events_come_backwards(store):
    calls = [compressed(9, 3, "s", "t", at=n + 1, **CUT) for n in range(6000)]
    store.append(calls[3000:])
    assert net(store, *calls[:3000])["reruns"] == 5999


def test_the_journal_gives_back_every_event_in_order_of_arrival(store):
    events = [compressed(9, 3, at=5), new_event("of a later release", None, None), retrieved(2), compressed(4, at=1)]
    store.append(events)
    assert ask(store, journal.read, 0, 10) == list(zip([1, 2, 3, 4], [1, None, 1, None], events, strict=True))
    assert [entry.seq for entry in ask(store, journal.read, 2, 1)] == [3]


def test_fault_22_the_summary_covers_every_record_unless_limited(store):
    sessions = [("base", True), ("live", False)]
    store.append([compressed(4, 3, session, dry_run=dry) for session, dry in sessions for _ in range(10_500)])
    assert ask(store, reports.summary)["total"]["records"] == 10_500
    assert ask(store, reports.summary, limit=7)["total"]["records"] == 7
    assert ask(store, reports.compare, "base", "live")["baseline_tokens"] == 42_000
    assert ask(store, reports.compare, "base", "live", limit=7)["baseline_tokens"] == 28


def test_fault_25_a_chain_counts_once_though_a_pipe_added_a_newline(store):
    middle = b"word" * 19
    overall = net(store, compressed(30, middle, "s", "t"), compressed(middle + b"\n", 10, "s", "t"))
    assert (overall["outputs"], overall["input_tokens"], overall["emitted_tokens"]) == (1, 30, 10)
    [chain] = ask(store, chains.of_session, Filter(session_id="s"))["chains"]
    assert (chain["status"], chain["before_tokens"], chain["after_tokens"]) == ("linked", 30, 10)
    store.append([compressed(30, 19, "base", "t", dry_run=True), compressed(30, 12, "base", "t", dry_run=True)])
    compared = ask(store, reports.compare, "base", "s")["net"]
    assert (compared["baseline_tokens"], compared["tokenless_tokens"], compared["same_workload"]) == (30, 10, True)


def test_a_stage_that_saved_nothing_does_not_break_its_chain(store):
    overall = net(store, compressed(30, 19, "s", "t"), compressed(19, None, "s", "t"), compressed(19, 10, "s", "t"))
    [chain] = ask(store, chains.of_session, Filter(session_id="s"))["chains"]
    assert (len(chain["stages"]), overall["input_tokens"], overall["saved_tokens"]) == (2, 30, 20)


def test_a_window_that_splits_a_chain_counts_the_stages_inside_it(store):
    store.append([compressed(30, 19, "s", "t"), compressed(19, 10, "s", "t")])
    overall = ask(store, reports.summary, limit=1)["net"]
    assert (overall["input_tokens"], overall["emitted_tokens"]) == (19, 10)


def test_fault_26_the_net_rate_is_over_all_traffic(store):
    assert net(store, compressed(100, 50), compressed(400), compressed(70, 7, dry_run=True))["saved_percent"] == 10
    assert ask(store, reports.summary)["total"]["tokens_saved_percent"] == 50
    assert len(ask(store, reports.newest)) == 2


def test_a_rerun_that_passes_through_whole_makes_the_cut_a_loss(store):
    overall = net(store, compressed(100, 30, "s", **CUT), compressed(100, None, "s", disposition="passthrough"))
    assert (overall["reruns"], overall["saved_tokens"]) == (1, -30)


def test_a_rerun_after_a_cut_is_a_cost_and_not_a_second_saving(store):
    overall = net(store, compressed(100, 30, "s", "t1", **CUT), compressed(100, 30, "s", "t2", **CUT))
    assert (overall["reruns"], overall["saved_tokens"], overall["saved_percent"]) == (1, 100 - 30 - 30, 40)


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ({"session": "s"}, {"session": "s"}),
        ({"session": "s", **CUT}, {"session": "other", **CUT}),
        (CUT, CUT),
        ({"session": "s", "operation": "compress-schema", **CUT},) * 2,
    ],
    ids=["nothing was cut", "another session", "no session", "schemas"],
)
def test_other_repeats_are_no_reruns(store, first, second):
    assert net(store, compressed(100, 30, **first), compressed(100, 30, **second))["reruns"] == 0


def test_growth_is_clamped_per_record_and_signed_in_the_net_figure_and_the_diff(store):
    assert net(store, compressed(100, 150, "s"), retrieved(10))["saved_tokens"] == -60
    assert ask(store, reports.summary)["total"]["tokens_saved_percent"] == 0
    assert ask(store, chains.of_record, 1)["chains"][0]["saved_percent"] == -50


@pytest.mark.parametrize(
    ("chosen", "tokens"),
    [
        (Filter(since_ns=20), [40, 20]),
        (Filter(since_ns=10, until_ns=30), [20, 10]),
        (Filter(agent_id="b\0"), [20]),
        (Filter(session_id="s"), [20, 10]),
        (Filter(trace_id=TRACE), [40]),
        (Filter(session_id="s", trace_id=TRACE), []),
        (Filter(session_id="' OR 1=1 --%s"), []),
    ],
)
def test_filters_choose_the_same_records_in_lists_and_sums(store, chosen, tokens):
    traced = compressed(40, 1, at=30, traceparent=f"00-{TRACE}-b7ad6b7169203331-01")
    store.append([compressed(10, 1, "s", at=10), compressed(20, 1, "s", agent="b\0", at=20), traced])
    assert [record["before_tokens"] for record in ask(store, reports.newest, chosen)] == tokens
    assert ask(store, reports.summary, chosen)["total"]["before_tokens"] == sum(tokens)


def test_a_retrieval_without_ids_is_charged_to_the_session_whose_text_it_was(store):
    cut = compressed(100, 30, "s", **CUT)
    key = cut.output_compressed.before.key
    store.append([cut, compressed(50, 5, "other", **CUT), retrieved(8, key=key), retrieved(1, "s", key=key)])
    choices = [Filter(session_id="s"), Filter(session_id="other"), Filter(agent_id="cli")]
    assert [ask(store, reports.summary, chosen)["net"]["retrieved_tokens"] for chosen in choices] == [9, 0, 9]


def test_exact_counts_are_summed_only_where_both_are_known(store):
    known, unknown = compressed(9, 3), compressed(9, 3)
    known.output_compressed.before.exact_tokens, known.output_compressed.after.exact_tokens = 11, 4
    unknown.output_compressed.after.exact_tokens = 4
    store.append([known, unknown])
    assert ask(store, reports.summary)["exact"] == {"records": 1, "before_tokens": 11, "after_tokens": 4}


def test_numbers_too_large_for_the_database_are_answered(store):
    store.append([compressed(9, 3)])
    assert len(ask(store, reports.newest, limit=10**30)) == 1
    assert ask(store, reports.summary, Filter(until_ns=10**30), 10**30)["total"]["records"] == 1
    with pytest.raises(StatsNotFoundError):
        ask(store, reports.find, 10**30)
