import json
import re
from decimal import Decimal

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from support.cli import tokenless
from support.efficiency_logs import SETTINGS, VECTORS, flags, record, reported, summary, trial, write

STUDIES = sorted(VECTORS.glob("0*"))
MONEY = {
    "uncached_input",
    "cached_input",
    "output",
    "total",
    "total_cost_estimate",
    "cost_per_correct_task",
    "cost_delta",
}
OPEN = {"outcomes", "billing_gaps", "comparison_status_counts", "decisions", "reasons", "tools", "settings"}


def assert_matches(found, expected, key=""):
    if isinstance(expected, dict):
        assert found.keys() == expected.keys() if key in OPEN else found.keys() >= expected.keys(), key
        for name in expected:
            assert_matches(found[name], expected[name], name)
    elif isinstance(expected, list):
        for pair in zip(found, expected, strict=True):
            assert_matches(*pair, key)
    elif expected == "<note>":
        assert isinstance(found, str), key
    elif key in MONEY and expected is not None:
        assert (type(found), Decimal(found)) == (str, Decimal(expected)), key
    else:
        assert found == (pytest.approx(expected, abs=1e-12) if type(expected) is float else expected), key


def refusal(*argv):
    result = tokenless("efficiency", "report", *argv)
    assert (result.status, result.out) == (2, "")
    assert re.fullmatch("Cannot compare: .+\n", result.err)
    return result.err


@pytest.mark.parametrize("folder", STUDIES, ids=lambda folder: folder.name)
def test_a_study_gives_what_nosis_gives(folder):
    assert_matches(reported(*flags(folder)), json.loads((folder / "expected.json").read_text()))


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("attempt-in-two-trials", "judgments.json:21: .*listed once"),
        ("duplicate-record", "jsonl:2: .*repeats .*jsonl:1"),
        ("model-mismatch", "jsonl:1: `route.model_id` must equal .*judgments.json:4"),
        ("no-evidence", "judgments.json:4: .*`evidence`"),
        ("pair-variant-twice", "judgments.json:21: .*one trial of each variant"),
        ("sequence-zero", "jsonl:2: `tool_seq` must be an integer from 1"),
        ("torn-last-line", "jsonl:2: .*cut short"),
        ("unassigned-attempt", "jsonl:2: every attempt must be in a trial"),
    ],
)
def test_a_rejection_names_the_file_the_line_and_the_rule(name, cause):
    assert re.search(cause, refusal(*flags(VECTORS / "reject" / name)))


ID = "1-baseline"


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        (record("task_start", ID, schema_version=True), "`schema_version`"),
        (record("task_start", ID, schema_version=1.0), "`schema_version`"),
        (record("task_start", ID, record_type="SECRET"), "`record_type`"),
        (record("task_start", ID, route="SECRET"), "`route` must be an object"),
        (record("task_start", ID, route={}), "`route.model_id`"),
        (record("task_start", ""), "`task_id`"),
        (record("task", ID, task_seq=2), "repeats"),
        (record("task", ID, usage=None), "`usage` must be an object"),
        (record("request", ID, sizes={"user_bytes": -1}), "`sizes.user_bytes`"),
        (record("request", ID, sizes={"user_bytes": "SECRET"}), "`sizes.user_bytes`"),
        (record("request", ID, sizes={"user_bytes": float("nan")}), "malformed"),
        (record("tool", ID, tool_name=None), "`tool_name`"),
        (record("request", ID, record_type="context"), "`decision`"),
        ('["SECRET"]', "a record must be a JSON object"),
        pytest.param('{"a":' + "[" * 900_000, "nested too deeply", id="deep"),
        pytest.param("SECRET" * 200_000, "must be under", id="long"),
    ],
)
def test_a_bad_line_is_refused_and_never_quoted(tmp_path, line, cause):
    message = refusal(*write(tmp_path, [summary(ID), "", line], [trial(1, "baseline")]))
    assert re.search(f"measurements.jsonl:3: .*{cause}", message)
    assert "SECRET" not in message


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"trial_id": ID}, "must be unique"),
        ({"judgment": "passed"}, "`judgment` must be success, partial"),
        ({"task_ids": []}, "`task_ids` must be an array"),
        ({"task_ids": ["a", "a"]}, "listed once"),
        ({"case_id": 4}, "`case_id` must be a string"),
        ({"settings": SETTINGS | {"thinking": ""}}, "`settings.thinking`"),
    ],
)
def test_a_bad_trial_is_refused_at_its_line(tmp_path, change, cause):
    argv = write(tmp_path, [], [trial(1, "baseline"), trial(2, "baseline") | change])
    assert re.search(f"judgments.json:21: .*{cause}", refusal(*argv))


@pytest.mark.parametrize("name", ["measurements.jsonl", "judgments.json"])
def test_a_file_that_is_absent_or_not_utf8_is_named(tmp_path, name):
    argv, path = write(tmp_path, [summary(ID)], [trial(1, "baseline")]), tmp_path / name
    path.write_text(path.read_text(), "utf-16")
    assert f"{name}:1: the file must be UTF-8" in refusal(*argv)
    path.unlink()
    assert f"{name}: cannot be read" in refusal(*argv)


def test_logs_may_be_split_joined_or_saved_on_windows(tmp_path):
    lines = (STUDIES[0] / "measurements.jsonl").read_text().splitlines()
    (tmp_path / "a").write_text("\r\n\r\n\ufeff".join(lines[::2]), "utf-8-sig")
    (tmp_path / "b").write_text("\n".join(lines[1::2]))
    argv = flags(STUDIES[0])
    assert reported("--measurements", tmp_path / "a", tmp_path / "b", *argv[2:]) == reported(*argv)


def test_a_line_separator_in_a_string_does_not_end_the_line(tmp_path):
    line = json.dumps(record("tool", ID, tool_name="a\u2028b"), ensure_ascii=False)
    assert list(reported(*write(tmp_path, [line], [trial(1, "baseline")]))["tools"]) == ["a\u2028b"]


@pytest.mark.parametrize("rate", ["1e308", "1e999", '"1e999999999"', '"NaN"', "true", "[]"])
def test_an_absurd_rate_is_a_billing_gap(tmp_path, rate):
    line = json.dumps(summary(ID, output="RATE")).replace('"RATE"', rate)
    (row,) = reported(*write(tmp_path, [line], [trial(1, "baseline")]))["trials"]
    assert (row["billing_gaps"], row["total_cost_estimate"]) == ({"price_invalid": 1}, None)


def paths(value):
    for key, inner in value.items() if isinstance(value, dict) else ():
        yield from ((key, *rest) for rest in [(), *paths(inner)])


def replaced(value, path, new):
    return value | {path[0]: replaced(value[path[0]], path[1:], new)} if path else new


FIELDS = [(kind, path) for kind in ("request", "tool", "task") for path in paths(record(kind, ID))]


@settings(max_examples=150, suppress_health_check=list(HealthCheck), deadline=None)
@given(st.sampled_from(FIELDS), st.sampled_from([None, True, -1, 2.5, 10**400, "", "x", [], [{}], {}, {"a": 1}]))
def test_any_value_in_any_field_gives_a_report_or_a_refusal(tmp_path, field, value):
    argv = write(tmp_path, [replaced(record(field[0], ID), field[1], value)], [trial(1, "baseline")])
    result = tokenless("efficiency", "report", *argv)
    assert json.loads(result.out)["trials"] if result.status == 0 else "jsonl:1: " in result.err


def study(count, price=500, failures=0):
    trials = [trial(n, "baseline") for n in range(count)]
    trials += [trial(n, "lean", "failure" if n < failures else "success") for n in range(count)]
    return [summary(each["trial_id"], price if each["variant"] == "lean" else 1000) for each in trials], trials


def verdict(tmp_path, records, trials, *more):
    (found,) = reported(*write(tmp_path, records, trials), *more)["statistics"]["comparisons"]
    return found


@pytest.mark.parametrize(
    ("made", "expected", "reasons"),
    [
        (study(40), "cheaper_with_quality_held", []),
        (study(12), "inconclusive", ["quality_not_shown"]),
        (study(40, price=1000), "inconclusive", ["saving_not_shown"]),
        (study(40, price=2000), "worse", ["higher_cost_per_success"]),
        (study(40, price=10, failures=8), "worse", ["lower_success_rate"]),
        (study(40, price=10, failures=40), "worse", ["lower_success_rate"]),
        (study(100, price=10, failures=1), "inconclusive", ["more_failures"]),
    ],
)
def test_a_verdict_gives_its_reasons(tmp_path, made, expected, reasons):
    found = verdict(tmp_path, *made)
    assert (found["verdict"], found["reasons"]) == (expected, reasons)


@pytest.mark.parametrize(
    ("records", "trials", "reason"),
    [
        ([], [trial("x", "lean")], "unknown_billing"),
        ([summary("x-lean")], [trial("x", "lean", "unjudged")], "unjudged_trials"),
        ([summary("x-lean")], [trial("x", "lean", settings=SETTINGS | {"thinking": "high"})], "mixed_settings"),
        ([summary("x-lean")], [trial("x", "lean", case_id="other")], "mixed_settings"),
        ([summary("x-lean", currency="CNY")], [trial("x", "lean")], "mixed_currencies"),
        ([], [], "unpaired_trials"),
    ],
)
def test_one_faulty_pair_denies_a_favourable_verdict(tmp_path, records, trials, reason):
    logged, judged = study(40)
    found = verdict(tmp_path, [*logged, summary("x-baseline"), *records], [*judged, trial("x", "baseline"), *trials])
    assert (found["verdict"], found["reasons"][0], found["more_pairs_needed"]) == ("inconclusive", reason, None)


def test_the_pairs_said_to_be_needed_are_just_enough(tmp_path):
    needed = 12 + verdict(tmp_path, *study(12))["more_pairs_needed"]
    assert verdict(tmp_path, *study(needed))["verdict"] == "cheaper_with_quality_held"
    assert verdict(tmp_path, *study(needed - 1))["verdict"] == "inconclusive"
    assert verdict(tmp_path, *study(12), "--margin", 0.25)["verdict"] == "cheaper_with_quality_held"
    assert "between 0 and 1" in refusal(*flags(tmp_path), "--margin", 10)


def test_the_seed_alone_moves_an_interval(tmp_path):
    records, trials = study(12, failures=2)
    found = verdict(tmp_path, records, trials)
    assert found == verdict(tmp_path, records[::-1], trials[::-1]) != verdict(tmp_path, records, trials, "--seed", 1)


def test_the_text_gives_the_verdict_and_keeps_names_from_the_terminal(tmp_path):
    records, trials = study(12)
    argv = write(tmp_path, records, [*trials, trial(0, "\x1b[2J\n")])
    text = tokenless("efficiency", "report", *argv, "--format", "text").out
    assert re.search(r"lean +12 of 12 +12 +3 +0.006 USD +0.0005 USD", text)
    assert "lean against baseline: inconclusive" in text
    assert "-50.0% (97.5% interval" in text
    assert "\x1b" not in text
