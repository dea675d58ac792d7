import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tokenless.compress import jsontext
from tokenless.compress.json_shrink import DEFAULT_LIMITS, Limits, shrink

INSTRUCTION = "If needed, run in shell: tokenless retrieve 0123456789abcdef01234567"
NUMBERS = list(range(1000, 1100))
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.text('ab \n"', max_size=40) | st.just("long text " * 60),
    lambda inner: (
        st.lists(inner, max_size=6)
        | st.dictionaries(st.sampled_from(["id", "name", "a", "_omitted"]), inner)
        | st.builds(lambda item, times: [item] * times, inner, st.integers(0, 6))
    ),
    max_leaves=25,
)


def shrunk(value, instruction=INSTRUCTION, **options):
    return shrink(jsontext.loads(json.dumps(value)), instruction, **options)


def users(count=100):
    return [{"id": n, "name": f"user-{n}", "state": "active"} for n in range(count)]


def walk(value, depth=0):
    yield value, depth
    for item in value.values() if isinstance(value, dict) else value if isinstance(value, list) else ():
        yield from walk(item, depth + 1)


@pytest.mark.parametrize(
    "source",
    [
        pytest.param('{"status":"failed","logs":["disk full on /var"],"stack":"prod-eu"}', id="fault_01"),
        pytest.param('{"user":"ann","deleted_at":null,"roles":[]}', id="fault_02"),
        pytest.param('{"rows":[[1,null,30],[2,"",41]]}', id="fault_03"),
        pytest.param('{"debug":true,"logging":{"level":"warn"},"plugins":[],"proxy":null}', id="fault_04"),
        pytest.param("[123456789012345678901234567890,12345678901234567.89,1.10]", id="fault_05"),
        pytest.param('{"Set-Cookie":"a=1","Set-Cookie":"b=2"}', id="fault_06"),
        pytest.param('{"a":1e400}', id="fault_34"),
    ],
)
def test_fields_positions_and_numbers_survive(source):
    draft = shrink(jsontext.loads(source), INSTRUCTION)
    assert (draft.text, draft.lossless) == (source, True)


def test_a_long_array_keeps_both_ends():
    assert json.loads(shrunk(NUMBERS).text) == [*NUMBERS[:32], f"60 items omitted. {INSTRUCTION}", *NUMBERS[-8:]]


def test_fault_09_without_a_stash_defaults_cut_nothing():
    assert json.loads(shrunk(NUMBERS, "").text) == NUMBERS


def test_fault_28_a_cut_that_cannot_be_undone_is_counted():
    draft = shrunk(NUMBERS, "", limits=DEFAULT_LIMITS)
    assert json.loads(draft.text)[32] == "<... 60 more items truncated, not stashed>"
    assert draft.unrecoverable_cuts == 1


def test_fault_12_thousands_of_arrays_give_one_instruction():
    text = shrunk({f"k{n}": NUMBERS[:70] for n in range(10_050)}).text
    assert text.count(INSTRUCTION) == 1
    assert "of 10050 keys omitted" in text
    assert len(text) <= 30_000


@pytest.mark.parametrize("limits", [Limits(), Limits(arrays=3)])
@pytest.mark.parametrize("odd", [{"state": "paused"}, {"name": "write failed"}, {"id": 10**9}, {"extra": None}])
def test_fault_14_the_odd_record_is_kept(odd, limits):
    records = users()
    records[57] |= odd
    assert records[57] in json.loads(shrunk(records, limits=limits).text)


def test_a_rare_value_is_found_inside_nested_objects_and_rows():
    records = [{"status": {"checks": [{"phase": "Pending" if n == 70 else "Running"}]}} for n in range(100)]
    assert records[70] in json.loads(shrunk(records).text)
    rows = [[n, "off" if n == 70 else "on"] for n in range(100)]
    assert rows[70] in json.loads(shrunk(rows).text)


def test_fault_15_a_long_string_keeps_both_ends():
    text = json.loads(shrunk({"s": "start " + "x" * 5_000 + "FATAL: disk full"}).text)["s"]
    assert text.startswith("start ")
    assert text.endswith("FATAL: disk full")
    assert f"… Truncated. {INSTRUCTION}" in text
    assert len(text) <= 4096


@pytest.mark.parametrize("limits", [Limits(), Limits(depth=1), Limits(arrays=0, tail=0)])
def test_fault_16_an_array_of_objects_holds_only_objects(limits):
    for array in (
        json.loads(shrunk(users(), limits=limits).text),
        json.loads(shrunk({"u": users()}, limits=limits).text)["u"],
    ):
        assert all(isinstance(item, dict) for item in array)


def test_omitted_records_are_still_named_and_counted():
    records = [user | {"state": ["on", "off"][user["id"] % 2]} for user in users()]
    view = json.loads(shrunk({"users": records}).text)
    note = view["users_omitted"]
    assert view["users"] == records[:24] + records[92:]
    assert (note["note"], note["indexes"]) == (f"68 of 100 records omitted. {INSTRUCTION}", "24-91")
    assert note["values"]["name"] == [user["name"] for user in records[24:92]]
    assert note["counts"] == {"state": {"on": 34, "off": 34}}


def test_huge_records_keep_their_names_and_those_of_their_members():
    groups = [
        {"name": f"group-{g}", "rules": [{"name": f"rule-{g}-{r}", "query": f"{g}+{r} " * 200} for r in range(g + 1)]}
        for g in range(30)
    ]
    text = shrunk(groups).text
    assert all(f'"{rule["name"]}"' in text for group in groups for rule in [group, *group["rules"]])


def test_a_long_constant_is_said_once():
    licence = "Licensed to the customer under the terms of the agreement of 2020"
    draft = shrunk([user | {"licence": licence} for user in users(10)])
    assert draft.text.count(licence) == draft.text.count(INSTRUCTION) == 1
    assert not draft.lossless


def test_deep_names_survive_the_default_depth():
    value = {"name": "needle", "about": "word " * 100}
    for _ in range(12):
        value = {"node": value}
    assert "needle" in shrunk(value).text
    assert "object truncated at depth 9. If needed" in shrunk(value, limits=Limits(depth=8)).text


def test_json_in_a_text_block_is_shrunk_and_stays_json():
    (block,) = json.loads(shrunk([{"type": "text", "text": json.dumps(users(), indent=2)}]).text)
    assert json.loads(block["text"])[0] == users()[0]
    assert "68 of 100 records omitted" in block["text"]


def test_fault_37_an_explicit_limit_holds():
    assert json.loads(shrunk(NUMBERS, limits=Limits(arrays=3, tail=1)).text) == [
        *NUMBERS[:3],
        f"96 items omitted. {INSTRUCTION}",
        1099,
    ]


@pytest.mark.parametrize("value", [users(20_000), {"k" * 50_000: 1}, [["x" * 4_000] * 30] * 30], ids=range(3))
def test_fault_39_output_is_bounded(value):
    text = shrunk(value).text
    assert len(text) <= 30_000
    assert INSTRUCTION in text


@given(
    VALUES,
    st.sampled_from(["", INSTRUCTION]),
    st.builds(Limits, *[st.none() | st.integers(0, n) for n in (300, 4, 2, 3)]),
)
def test_output_is_json_that_is_whole_or_says_that_it_is_not(value, instruction, limits):
    draft = shrunk([value], instruction, limits=limits, max_chars=1_000)
    view = json.loads(draft.text)
    if draft.lossless:
        assert view == [value]
    elif instruction:
        assert draft.text.count(instruction) == 1
        assert len(draft.text) <= 1_000
    else:
        assert draft.unrecoverable_cuts


@given(VALUES, st.integers(0, 300), st.sampled_from(["", INSTRUCTION]))
def test_no_string_outgrows_an_explicit_limit(value, limit, instruction):
    view = json.loads(shrunk({"v": value}, instruction, limits=Limits(strings=limit), max_chars=10**9).text)
    notes = ("omitted", "stands for")
    texts = [text for text, _ in walk(view["v"]) if isinstance(text, str) and not any(note in text for note in notes)]
    assert all(len(text) <= limit for text in texts)


def test_a_failure_and_an_outlier_are_found_among_very_many_distinct_values():
    records = [{"note": f"copied block {n}", "size": n} for n in range(25_000)]
    records[9_000]["note"], records[17_000]["size"] = "copy failed", 10**9
    text = shrink(jsontext.loads(jsontext.dumps(records)), "retrieve it").text
    assert '"copy failed"' in text
    assert '"copied block 17000"' in text
