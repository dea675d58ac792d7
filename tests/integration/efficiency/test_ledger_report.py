import json
from contextlib import closing

import pytest

from support.cli import tokenless
from support.efficiency_logs import SETTINGS, VECTORS, flags, record, reported, summary, trial, write
from support.events import stats_db, unexpected
from support.measuring import MODEL, exchange, message, request
from tokenless import settings
from tokenless.efficiency.meter import Meter

STUDY = VECTORS / "01-paired-repairs"
DECLARED = [f"--setting={name}={value}" for name, value in SETTINGS.items() if name != "model"]


def imported(folder, *more):
    result = tokenless("efficiency", "import", *flags(folder)[1:], *more)
    assert result.status == 0, result.err
    return result.err


def judge(name, *task_ids, variant="baseline", more=()):
    given = "--pair", "p", "--case", "c", "--variant", variant, "--evidence", "private/check.txt", *DECLARED
    return tokenless("efficiency", "judge", name, "success", *given, "--task", *task_ids, *more)


@pytest.fixture
def meter(tmp_path, monkeypatch):
    prices = tmp_path / "prices.toml"
    prices.write_text(f'[{MODEL}]\ncurrency = "EUR"\ninput = 2\noutput = 10\ncache_read = 0.2\ncache_write = 2.5\n')
    monkeypatch.setenv("TOKENLESS_PRICES", str(prices))
    with closing(Meter(settings.load(unexpected), unexpected)) as made:
        yield made


@pytest.mark.parametrize("name", ["01-paired-repairs", "04-dropped-records", "05-old-records", "06-mixed-settings"])
def test_an_imported_study_gives_the_report_of_its_logs(name):
    imported(VECTORS / name)
    assert reported() == reported(*flags(VECTORS / name)[2:]) == reported(*flags(VECTORS / name))


def test_imported_gaps_stay_gaps_and_show_what_is_known():
    imported(VECTORS / "02-unknown-billing")
    ledger, logs = reported()["trials"], reported(*flags(VECTORS / "02-unknown-billing"))["trials"]
    for key in ("billing_gaps", "total_cost_estimate", "priced_attempt_subtotal"):
        assert [row[key] for row in ledger] == [row[key] for row in logs]
    assert float(ledger[1]["known_cost_lower_bound"]["USD"]) > float(logs[1]["known_cost_lower_bound"]["USD"])


def test_the_ledger_prices_an_imported_task_in_any_currency(tmp_path):
    write(tmp_path, [summary("1-baseline", currency="EUR")], [trial(1, "baseline")])
    imported(tmp_path)
    assert [reported()["trials"][0][key] for key in ("currency", "total_cost_estimate")] == ["EUR", "0.001"]


def test_importing_again_counts_nothing_twice():
    imported(STUDY)
    assert "Imported 0 new records" in imported(STUDY)
    assert reported() == reported(*flags(STUDY))


def test_a_log_that_contradicts_the_ledger_imports_nothing(tmp_path):
    write(tmp_path, [summary("1-baseline")], [trial(1, "baseline")])
    imported(tmp_path)
    before = reported()
    write(tmp_path, [record("request", "1-baseline"), summary("1-baseline", 5)], [])
    result = tokenless("efficiency", "import", tmp_path / "measurements.jsonl")
    assert (result.status, "jsonl:2: the ledger has a different record" in result.err) == (2, True)
    assert reported() == before


def test_cache_writes_and_any_currency_are_priced_and_survive_export(meter, tmp_path):
    exchange(meter, request(), message(cache_creation_input_tokens=2000, cache_read_input_tokens=500), task_id="a")
    exchange(meter, request(), status=429, task_id="refused")
    meter.finish("a"), meter.finish("refused")
    assert judge("t", "a", "refused").status == 0
    before = reported()
    parts = {"uncached_input": "0.002", "cached_input": "0.0001", "output": "0.0002", "cache_write": "0.005"}
    assert before["trials"][0]["priced_attempt_subtotal"] == parts | {"total": "0.0073"}
    assert [before["cohorts"][0][key] for key in ("currency", "cost_per_correct_task")] == ["EUR", "0.0073"]

    log = tmp_path / "log.jsonl"
    tokenless("efficiency", "export", "-o", log)
    assert "this ledger measured itself" in tokenless("efficiency", "import", log).err
    assert reported() == before
    tokenless("stats", "clear", "--yes")
    assert "left out" not in tokenless("efficiency", "import", log).err
    judge("t", "a", "refused")
    assert reported()["cohorts"][0]["cost_per_correct_task"] == "0.0073"


def test_a_task_with_no_summary_shows_its_known_spend(meter):
    exchange(meter, request(), task_id="a")
    meter.flush()
    judge("t", "a", more=("--setting", f"model={MODEL}"))
    (row,) = reported()["trials"]
    assert (row["billing_gaps"], row["total_cost_estimate"]) == ({"missing_task_summary": 1}, None)
    assert row["known_cost_lower_bound"] == {"EUR": "0.0022"}
    assert "at least 0.0022 EUR" in tokenless("efficiency", "report", "--format", "text").out


def test_the_latest_judgment_stands_and_its_evidence_is_not_stored():
    imported(STUDY)
    again = "efficiency", "judge", "delivery-01-baseline", "Failure"
    assert "`evidence` must point" in tokenless(*again).err
    assert tokenless(*again, "--evidence", "private/check.txt").status == 0
    row = reported()["trials"][0]
    assert (row["trial_id"], row["judgment"], row["task_ids"]) == ("delivery-01-baseline", "failure", ["d1-b"])
    stored = b"".join(path.read_bytes() for path in stats_db().parent.glob("stats.db*") if path.is_file())
    assert (b"delivery-01-baseline" in stored, b"private/check.txt" in stored) == (True, False)


def test_a_judgment_that_would_spoil_the_study_is_refused():
    imported(STUDY)
    before = reported()
    for result, cause in (
        (judge("t", "d1-b"), "listed once"),
        (judge("t", "d1-b", more=("--study", "s", "--setting", "model=other")), "which is 'model-a'"),
        (judge("t", "absent"), "--setting model=VALUE"),
        (judge("\udcff", "d1-b"), "UTF-8"),
        (tokenless("efficiency", "judge", "t", "unjudged"), "needs --pair, --case, --variant, --task"),
    ):
        assert (result.status, cause in result.err) == (2, True), result.err
    assert reported() == before


def test_studies_are_kept_apart():
    imported(STUDY, "--study", "first")
    assert judge("t", "d1-b", more=("--study", "second")).status == 0
    assert [len(reported("--study", name)["trials"]) for name in ("first", "second")] == [6, 1]
    assert "no judgments outside a named study" in tokenless("efficiency", "report").err


def test_an_import_keeps_no_field_that_the_format_lacks(tmp_path):
    write(tmp_path, [record("tool", "1-baseline", result="private text")], [trial(1, "baseline")])
    imported(tmp_path)
    assert json.loads(tokenless("efficiency", "export", "-o", "-").out).keys().isdisjoint({"result"})


@pytest.mark.parametrize("folder", sorted(VECTORS.glob("reject/*")), ids=lambda folder: folder.name)
def test_what_the_report_rejects_is_not_imported(folder):
    result = tokenless("efficiency", "import", *flags(folder)[1:])
    assert (result.status, str(folder) in result.err) == (2, True)
    assert tokenless("efficiency", "export", "-o", "-").out == ""
