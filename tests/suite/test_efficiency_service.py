import json
from contextlib import closing

import pytest

from support import services
from support.cli import tokenless
from support.efficiency_logs import VECTORS, flags, reported
from support.services import over_http
from tokenless.efficiency import importing, trials
from tokenless.stats.postgres import PostgresStore

TOKEN = "report-token"
STUDY = VECTORS / "06-mixed-settings"
NAME = "s&2 é"


@pytest.fixture(scope="module")
def report(nats_server, postgres_server, tmp_path_factory):
    with services.database(postgres_server, "efficiency") as url:
        events = [event for task in importing.read([STUDY / "measurements.jsonl"]).values() for _, event in task]
        events += [trials.event(trial, NAME) for trial in trials.load(STUDY / "judgments.json")]
        with closing(PostgresStore(url)) as store:
            store.migrate()
            store.append(events[::-1])
        env = {"TOKENLESS_NATS_URL": nats_server, "TOKENLESS_POSTGRES_URL": url, "TOKENLESS_REPORT_TOKEN": TOKEN}
        with services.healthy("report", env | {"HOME": str(tmp_path_factory.mktemp("report"))}) as process:
            yield process


@pytest.mark.parametrize("options", [(), ("--margin", 0.3, "--seed", 7), ("--no-statistics",)])
def test_postgres_gives_the_report_of_the_logs(report, options):
    remote = {"TOKENLESS_REPORT_URL": report.url, "TOKENLESS_REPORT_TOKEN": TOKEN}
    expected = reported(*flags(STUDY), *options)
    assert reported("--study", NAME, *options, env=remote) == expected
    assert reported(*flags(STUDY)[2:], *options, env=remote) == expected
    assert tokenless("efficiency", "report", "--study", NAME, "--local", env=remote).status == 2


@pytest.mark.parametrize(
    ("query", "body", "cause"),
    [("", None, "no judgments"), ("?margin=nan", None, "margin"), ("?studdy=a", None, "studdy"), ("", b"\n{", "s:2")],
)
def test_a_bad_request_is_told_its_cause(report, query, body, cause):
    status, answer = over_http(report, f"/v1/efficiency{query}", TOKEN, body)
    assert (status, cause in json.loads(answer)["detail"]) == (400, True)


@pytest.mark.parametrize("body", [None, b"{}"])
def test_a_stranger_is_refused(report, body):
    assert over_http(report, "/v1/efficiency", None, body)[0] == 401
