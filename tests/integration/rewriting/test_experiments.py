import json
import re
import sqlite3
from contextlib import closing

import pytest

from support.conversations import SYSTEM, Chat, rewriting, source
from tokenless.compress import markers
from tokenless.context import extractive
from tokenless.context.decisions import CACHE_AWARE, COMPACT_IDENTITY, EXTRACTIVE, MARGINS, OVERLAP, Evidence
from tokenless.context.request import Dialect
from tokenless.protocol.types import Attribution
from tokenless.tools.observations import Observations

PRICES = Evidence("USD", cache_hit=0.3, cache_miss=3, cache_write=3.75, output=15, preceding_cached_tokens=1_000)
THINKING = {"type": "thinking", "thinking": "Hm.", "signature": "made-up"}


def reads(count, dialect=Dialect.MESSAGES, lines=60, **fields):
    chat = Chat(dialect, **fields)
    for n in range(count):
        chat.ran(source(f"part{n}", lines), f"part{n}.py", "Read")
    return chat


def verdict(sent):
    [decision] = sent.decisions
    return decision.decision, decision.reason


def test_no_experiment_is_on_by_default(tmp_path):
    with rewriting(tmp_path, context_window=8_000, identity="Hi.") as rewriter:
        sent = reads(30).send(rewriter, evidence=PRICES)
    assert (sent.body, sent.decisions) == (reads(30).request().body, ())


@pytest.mark.parametrize("dialect", Dialect)
def test_under_pressure_old_exchanges_are_archived_readable_and_deleted_at_the_end(tmp_path, dialect):
    chat = reads(8, dialect)
    chat.messages[2]["made_up"] = "sk-" + "a" * 30
    with rewriting(tmp_path, EXTRACTIVE, context_window=10_000) as rewriter:
        sent = chat.send(rewriter)
        assert verdict(sent) == ("archive_created", "hard_context_pressure")
        assert (sent.decisions[0].messages_archived, sent.decisions[0].user_messages_preserved) == (12, 1)
        assert len(extractive.exchanges(sent.request)) == len([*sent.request.results()]) == 2
        assert SYSTEM.encode() in sent.body
        assert b"Fix the shop." in sent.body
        archive = Observations(tmp_path).read(re.search(r"obs_\w+", sent.body.decode())[0])
        assert len(json.loads(archive)["messages"]) == 12
        assert "part3_30" in archive
        assert "sk-aaa" not in archive
        assert chat.send(rewriter, counting=True).body == sent.body
        assert verdict(chat.ran("ok").send(rewriter)) == ("archive_reused", "below_soft_pressure")
    assert not [*tmp_path.glob("observations/*/*")]
    with rewriting(tmp_path, EXTRACTIVE, context_window=10_000) as restarted:
        assert verdict(chat.send(restarted)) == ("unchanged", "state_unavailable")


@pytest.mark.parametrize(
    ("window", "evidence", "expected"),
    [
        (None, PRICES, ("unchanged", "context_window_unknown")),
        (100_000, PRICES, ("unchanged", "below_soft_pressure")),
        (15_000, Evidence(), ("deferred", "quote_unavailable")),
        (15_000, PRICES._replace(preceding_cached_tokens=None), ("deferred", "cache_evidence_unavailable")),
        (15_000, PRICES, ("deferred", "estimated_cost_not_favorable")),
        (15_000, PRICES._replace(cache_hit=3), ("archive_created", "estimated_cost_favorable")),
    ],
)
def test_moderate_pressure_archives_only_on_a_favourable_estimate(tmp_path, window, evidence, expected):
    with rewriting(tmp_path, EXTRACTIVE, context_window=window) as rewriter:
        assert verdict(reads(8).send(rewriter, evidence=evidence)) == expected


def test_a_rewritten_history_drops_the_archive_and_a_users_words_are_never_archived(tmp_path):
    chat = reads(8)
    chat.messages[2]["content"].append({"type": "text", "text": "Keep the API."})
    with rewriting(tmp_path, EXTRACTIVE, context_window=10_000) as rewriter:
        body = chat.send(rewriter).body
        assert b"Keep the API." in body
        assert b"part0_" not in body
        assert verdict(reads(1).send(rewriter)) == ("unchanged", "history_rewrite")


def test_a_run_makes_at_most_eight_archives(tmp_path):
    with rewriting(tmp_path, EXTRACTIVE, context_window=2_000) as rewriter:
        sent = [reads(count).send(rewriter) for count in range(3, 12)]
    assert verdict(sent[-1]) == ("archive_reused", "archive_limit")


def long_run(**fields):
    chat = reads(4, lines=400, **fields)
    for _ in range(40):
        chat.ran("ok", "true")
    return chat


@pytest.mark.parametrize("experiment", [EXTRACTIVE, CACHE_AWARE])
def test_nothing_is_archived_under_a_signature_or_without_a_way_back(tmp_path, experiment):
    signed = long_run()
    signed.messages[-2]["content"].insert(0, THINKING)
    with rewriting(tmp_path, experiment, context_window=10_000) as rewriter:
        for chat, reason in [(signed, "thinking_signature"), (long_run(tools=["Read"]), "retrieval_unavailable")]:
            sent = chat.send(rewriter, evidence=PRICES)
            assert (verdict(sent), sent.body) == (("unchanged", reason), chat.request().body)


def test_a_step_that_pays_back_is_taken_once_and_outlasts_the_flag(tmp_path):
    chat = long_run()
    with rewriting(tmp_path, CACHE_AWARE) as rewriter:
        assert verdict(chat.send(rewriter)) == ("deferred", "quote_unavailable")
        dear = PRICES._replace(cache_hit=0.01)
        assert verdict(chat.send(rewriter, evidence=dear)) == ("deferred", "estimated_cost_not_favorable")
        assert verdict(chat.send(rewriter, evidence=PRICES)) == ("archive_created", "estimated_cost_favorable")
        assert verdict(chat.send(rewriter, evidence=PRICES)) == ("archive_reused", "step_too_small")
    with rewriting(tmp_path) as plain:
        stub = chat.results(plain)[0]
        assert stub.startswith("[800 lines omitted]\n")
        assert plain.runtime.retrieve_text(markers.parse_key(stub), Attribution("test")) == source("part0", 400)


def test_an_expired_cache_makes_archiving_free(tmp_path):
    with rewriting(tmp_path, CACHE_AWARE) as rewriter:
        long_run().send(rewriter)
        with closing(sqlite3.connect(tmp_path / "pins.db")) as db, db:
            db.execute("UPDATE conversations SET renewed_at = renewed_at - 400")
        assert verdict(long_run().send(rewriter)) == ("archive_created", "cache_expired")


def test_overlapping_reads_point_to_unchanged_lines_though_their_numbers_moved(tmp_path):
    def numbered(text):
        return "".join(f"{n:6}\t{line}\n" for n, line in enumerate(text.splitlines(), 1))

    chat = Chat().ran(numbered(source()), "cart.py", "Read")
    with rewriting(tmp_path, OVERLAP) as rewriter:
        assert verdict(chat.send(rewriter)) == ("unchanged", "no_overlap")
        chat.ran(numbered("import tax\n" + source()), "cart.py", "Read")
        assert verdict(chat.send(rewriter)) == ("overlap_folded", "lines_in_context")
        assert chat.results(rewriter)[1].splitlines() == [
            "     1\timport tax",
            "     2\tdef total_0(cart):",
            "[118 lines as in the previous read]",
            "   121\t    return sum(item.price * 59 for item in cart)",
        ]


@pytest.mark.parametrize("dialect", Dialect)
def test_only_the_first_clause_changes_and_only_from_the_first_request_on(tmp_path, dialect):
    def swapped(chat):
        return json.loads(json.dumps(chat.document).replace(SYSTEM, "You are Example. Never push."))

    chat, begun = Chat(dialect), Chat(dialect, session="begun").ran("other")
    with rewriting(tmp_path, COMPACT_IDENTITY, identity="You are Example.") as rewriter:
        assert json.loads(chat.send(rewriter).body) == swapped(chat)
        assert verdict(begun.send(rewriter)) == ("unchanged", "history_predates")
    with rewriting(tmp_path) as plain:
        assert json.loads(chat.ran("ok").send(plain).body) == swapped(chat)


@pytest.mark.parametrize(("experiment", "turns"), [(EXTRACTIVE, 8), (CACHE_AWARE, 60), (COMPACT_IDENTITY, 0)])
def test_no_experiment_changes_a_request_in_a_dry_run(tmp_path, experiment, turns):
    chat, off = reads(turns), {"TOKENLESS_COMPRESSION_ENABLED": "0"}
    with rewriting(tmp_path, experiment, env=off, context_window=10_000, identity="Hi.") as rewriter:
        sent = chat.send(rewriter, evidence=PRICES)
    assert (sent.body, verdict(sent)) == (chat.request().body, ("unchanged", "dry_run"))


@pytest.mark.parametrize(
    ("tool", "command", "is_trimmed"),
    [("Read", "cart.py", True), ("Bash", "nl -ba cart.py", True), ("Bash", "cat cart.py", False)],
)
def test_only_the_padding_of_a_tools_own_line_numbers_is_trimmed(tmp_path, tool, command, is_trimmed):
    padded, bare = (
        "".join(f"{n:{width}}\t{line}\n" for n, line in enumerate(source().splitlines(), 1)) for width in (6, 1)
    )
    chat = Chat().ran(padded, command, tool)
    with rewriting(tmp_path, MARGINS) as rewriter:
        assert chat.results(rewriter) == [bare if is_trimmed else padded]
        assert verdict(chat.send(rewriter))[0] == ("margins_trimmed" if is_trimmed else "unchanged")
