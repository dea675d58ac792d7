import json
from contextlib import closing

import jsonschema
import pytest

import tokenless as sdk
from support import services
from support.cli import tokenless, tokenless_process
from support.events import compressed, retrieved
from support.pipeline import journal
from support.servers import free_port
from support.services import over_http, over_nats
from tokenless.stats.postgres import PostgresStore
from tokenless.v1.calls_pb2 import ReportRequest, ReportResponse

TOKEN = "report-token"
TRACE = "4bf92f3577b34da6a3ce929d0e0e4736"
NOON = 1_800_014_400 * 10**9 + 123_456_789  # on 2027-01-15, UTC
DAY = 86_400 * 10**9
ODD = "s&2=?/ é%'"
EVENTS = [
    compressed(900, 300, "base", dry_run=True, at=NOON - DAY),
    compressed(900, 300, "s1", "t1", at=NOON, traceparent=f"00-{TRACE}-00f067aa0ba902b7-01"),
    compressed(300, 200, "s1", "t1", at=NOON + 1, operation="compress-toon"),
    compressed(50, None, "s1", "t2", at=NOON + 2),
    compressed(400, 100, "s1", "t3", agent="other", at=NOON + DAY),
    compressed(700, 100, ODD, at=NOON + DAY + 1),
    retrieved(40, "s1", at=NOON + DAY + 2),
]
FILTERS = [
    ("--since", "2027-01-16"),
    ("--until", "2027-01-16T00:00+02:00"),
    ("--agent", "other"),
    ("--trace-id", TRACE),
]
COMMANDS = [("summary",), ("list",), ("diff", "--session", "s1"), ("summary", "--compare", "base", "s1")]


@pytest.fixture(scope="module")
def report(nats_server, postgres_server, tmp_path_factory):
    with services.database(postgres_server, "report") as url:
        with closing(PostgresStore(url)) as store:
            store.migrate()
            store.append(EVENTS)
        env = {"TOKENLESS_NATS_URL": nats_server, "TOKENLESS_POSTGRES_URL": url, "TOKENLESS_REPORT_TOKEN": TOKEN}
        with services.healthy("report", env | {"HOME": str(tmp_path_factory.mktemp("report"))}) as process:
            yield process
            assert process.stop() == 0


@pytest.fixture
def remote(report):
    return {"TOKENLESS_REPORT_URL": report.url, "TOKENLESS_REPORT_TOKEN": TOKEN}


@pytest.mark.parametrize(
    "argv",
    [
        *COMMANDS,
        *((*command, *chosen) for command in COMMANDS for chosen in FILTERS),
        ("summary", "--limit", 2),
        ("list", "--session", ODD),
        ("list", "--session", "\udcff" * 300),
        ("list", "--limit", 0),
        ("list", "--since", "0001-01-02T00:00Z", "--until", "9999-01-01"),
        ("diff", "--session", "s1", "--sort", "time", "--limit", 1),
        ("diff", "--session", "absent"),
        ("diff", 99),
        ("diff", 1, "--agent", "other"),
    ],
    ids=lambda argv: ascii(argv)[:70],
)
def test_the_command_prints_what_it_would_locally(remote, argv):
    forms = [("stats", *argv), ("stats", *argv, "--json")]
    from_the_service = [tokenless(*form, env=remote) for form in forms]
    journal(EVENTS)
    assert from_the_service == [tokenless(*form) for form in forms]


@pytest.mark.parametrize("chosen", FILTERS)
def test_each_filter_narrows_a_diff(remote, chosen):
    assert (
        len(json.loads(tokenless("stats", "diff", "--session", "s1", "--json", *chosen, env=remote).out)["chains"]) == 1
    )


def test_times_are_in_the_readers_zone(remote):
    [record] = json.loads(
        tokenless_process("stats", "list", "--json", "--agent", "other", env=remote | {"TZ": "JST-9"}).out
    )
    assert record["timestamp"] == "2027-01-16T21:00:00.123456789+09:00"


def test_the_service_gives_figures_and_no_text(remote):
    journal(EVENTS)
    there, here = (
        json.loads(tokenless("stats", "diff", 2, "--json", *flag, env=remote).out) for flag in ([], ["--local"])
    )
    del here["chains"][0]["diff"]
    assert there == here
    refused = tokenless("stats", "show", 2, env=remote)
    assert (refused.status, "--local" in refused.err) == (2, True)


def test_the_dashboard_has_every_page_and_no_text(report):
    shown = {
        "": "Net tokens saved",
        "sessions?agent=other": "Latest records",
        "session?id=s1": "Latest chains",
        "record?id=2": "The report service has no text",
        "tasks": "No task has been measured",
        "studies": "No study has been judged",
        "health": "Parked events",
    }
    for page, text in shown.items():
        status, body = over_http(report, f"/dashboard/{page}", TOKEN)
        assert (status, text in body.decode()) == (200, True), page
        assert over_http(report, f"/dashboard/{page}")[0] == 401


def test_the_sdk_asks_the_service_unless_it_has_a_data_dir(remote, monkeypatch, home):
    for name, value in remote.items():
        monkeypatch.setenv(name, value)
    assert sdk.TokenlessStats().summary().total.records == 4
    assert sdk.TokenlessStats().diff(session_id="s1", tool_use_id="t1").chains[0].saved_tokens == 700
    assert sdk.TokenlessStats(home).summary().total.records == 0


@pytest.mark.parametrize(
    ("name", "parameters", "fields"),
    [
        ("summary", "agent=other", {"agent_id": "other"}),
        ("list", "since=2027-01-16", {"since_ns": NOON + DAY // 2}),
        ("diff", f"session=s1&trace_id={TRACE.upper()}", {"session_id": "s1", "trace_id": TRACE}),
        ("diff", "record_id=2", {"record_id": 2}),
        ("compare", "baseline=base&active=s1", {"baseline": "base", "active": "s1"}),
    ],
)
def test_nats_and_http_agree_and_keep_to_the_openapi_document(report, nats_server, name, parameters, fields):
    status, body = over_http(report, f"/v1/{name}?{parameters}", TOKEN)
    reply = over_nats(nats_server, f"tokenless.v1.report.{name}", ReportRequest(**fields).SerializeToString())
    assert (status, json.loads(body)) == (200, json.loads(ReportResponse.FromString(reply).json))
    document = json.loads(over_http(report, "/openapi.json")[1])
    schema = document["paths"][f"/v1/{name}"]["get"]["responses"]["200"]["content"]["application/json"]["schema"]
    jsonschema.validate(json.loads(body), schema | {"components": document["components"]})


@pytest.mark.parametrize(
    ("path", "cause"),
    [("summary?agnet=x", "agnet"), ("list?since=soon", "since"), ("list?limit=999999", "at most"), ("diff", "session")],
)
def test_a_bad_query_names_its_cause(report, path, cause):
    status, body = over_http(report, f"/v1/{path}", TOKEN)
    assert (status, cause in json.loads(body)["detail"]) == (400, True)


@pytest.mark.parametrize(("name", "body"), [("show", b""), ("summary", b"\xff"), ("compare", b"")])
def test_a_bad_query_on_nats_is_answered(report, nats_server, name, body):
    reply = ReportResponse.FromString(over_nats(nats_server, f"tokenless.v1.report.{name}", body))
    assert reply.failure.kind == "invalid_input"


def test_reports_need_the_token(report, remote):
    assert [over_http(report, "/v1/summary", token)[0] for token in (None, "wrong", TOKEN)] == [401, 401, 200]
    done = tokenless("stats", "summary", env=remote | {"TOKENLESS_REPORT_TOKEN": "wrong"})
    assert (done.status, "refused the token" in done.err) == (1, True)


def test_an_absent_service_is_an_error_and_not_local_figures(remote):
    done = tokenless("stats", "summary", env=remote | {"TOKENLESS_REPORT_URL": f"http://127.0.0.1:{free_port()}"})
    assert (done.status, done.out, "Connection refused" in done.err) == (1, "", True)


def test_the_client_loads_no_heavy_library(remote):
    loaded = tokenless_process("stats", "summary", env=remote | {"PYTHONPROFILEIMPORTTIME": "1"}).err.split()
    assert {"http.client", "asyncio", "nats", "psycopg", "fastapi", "opentelemetry"} & set(loaded) == {"http.client"}
