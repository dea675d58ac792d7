import json
import os

import pytest
from hypothesis import given
from hypothesis import strategies as st

from support.cli import VECTORS
from tokenless.events.envelope import describe, new_event, safe_id, trace_ids

TRACEPARENT = "00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01"
IDS = st.builds(str.__add__, st.sampled_from(["", "x" * 254, "é" * 300]), st.text("a?~\0\ud800\udc80東", max_size=3))


@given(IDS, IDS)
def test_ids_become_storable_and_stay_distinct(one, other):
    safe = safe_id(one)
    assert len(safe.encode()) <= 256
    assert "\0" not in safe
    assert safe_id(safe) == safe
    assert (safe == safe_id(other)) == (one == other)


def test_an_event_names_its_process_and_leaves_out_empty_ids():
    event = new_event("агент", "", None)
    assert (event.agent_id, event.source_pid) == ("агент", os.getpid())
    assert not event.HasField("session_id")
    assert event.id != new_event("агент", "", None).id


@pytest.mark.parametrize(
    "case",
    [case for case in json.loads((VECTORS / "sls-cases.json").read_text()) if "TRACEPARENT" in case["env"]],
    ids=lambda case: case["name"],
)
def test_the_trace_context_is_the_one_that_tokenless_chose(case):
    recorded = json.loads((VECTORS / "sls.jsonl").read_text().splitlines()[case["line"] - 1])
    candidates = [case["env"].get(name, "") for name in ("TOKENLESS_TRACEPARENT", "TRACEPARENT")]
    ids = trace_ids(new_event("a", None, None, traceparents=candidates).traceparent) or (None, None)
    assert ids == (recorded.get("tokenless.trace_id"), recorded.get("tokenless.span_id"))


@pytest.mark.parametrize(
    ("traceparent", "state", "kept"),
    [(TRACEPARENT, "a=b", "a=b"), (TRACEPARENT + "\n", "a=b", ""), (TRACEPARENT, "a=\udc80", "")],
)
def test_tracestate_is_kept_only_if_it_and_its_traceparent_are_usable(traceparent, state, kept):
    assert new_event("a", None, None, traceparents=[traceparent], tracestate=state).tracestate == kept


def test_a_final_newline_changes_a_texts_key_but_not_its_link():
    bare, piped = describe("東京".encode(), 1), describe("東京\n".encode())
    assert (bare.bytes, bare.estimated_tokens, bare.exact_tokens) == (6, 2, 1)
    assert not piped.HasField("exact_tokens")
    assert bare.link == piped.link
    assert bare.key != piped.key
