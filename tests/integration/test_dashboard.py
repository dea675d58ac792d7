"""The dashboard over HTTP. `tests/browser` has what needs a browser."""

import csv
import html
import io
import json
import os
import signal
import time
from contextlib import closing

import httpx
import pytest
from fastapi.testclient import TestClient

from support.cli import tokenless
from support.dashboard import DAY, HOSTILE, PAGES, SECRET, calls, fill
from support.events import compressed, record, unexpected
from support.resident import about
from tokenless import settings
from tokenless.stats.local import LocalStats
from tokenless.stats.projection import DAY_NS
from tokenless_report import app
from tokenless_report.dashboard import formats, tickets

TOKEN = "made-up"


@pytest.fixture
def stranger(monkeypatch):
    monkeypatch.setenv("TOKENLESS_DASHBOARD_HOSTS", "Reports.example, other.example")
    current = settings.load(unexpected)
    with closing(LocalStats(current, unexpected)) as stats:
        yield TestClient(app.create(stats, TOKEN, current.suite), "http://127.0.0.1/dashboard/")


@pytest.fixture
def client(stranger):
    assert stranger.post("enter", data={"token": TOKEN}).status_code == 200
    return stranger


def exported(client, page, **filters):
    text = client.get(page, params={"format": "csv", **filters}).content.decode("utf-8-sig")
    return list(csv.DictReader(io.StringIO(text)))


def test_every_page_needs_the_token(stranger):
    for page in [*PAGES, "?format=csv", "enter?ticket=9999999999.0.0"]:
        assert stranger.get(page, headers={"Authorization": "Bearer wrong"}).status_code == 401
    assert stranger.post("enter", data={"token": "wrong"}).status_code == 401
    assert stranger.get("", headers={"Authorization": f"Bearer {TOKEN}"}).status_code == 200


def test_a_link_works_once_and_its_cookie_opens_only_pages(stranger):
    link = f"enter?ticket={tickets.issue(TOKEN, tickets.LINK)}"
    assert stranger.get(link).status_code == 200
    [cookie] = stranger.cookies.values()
    assert stranger.get("http://127.0.0.1/v1/summary", headers={"Authorization": f"Bearer {cookie}"}).status_code == 401
    stranger.cookies.clear()
    assert stranger.get(link).status_code == 401


def test_a_ticket_is_for_one_token_and_use_and_expires(monkeypatch):
    ticket, now = tickets.issue(TOKEN, tickets.LINK), time.time()
    assert not tickets.is_valid("other", tickets.LINK, ticket)
    assert not tickets.is_valid(TOKEN, tickets.COOKIE, ticket)
    monkeypatch.setattr(time, "time", lambda: now + 301)
    assert not tickets.is_valid(TOKEN, tickets.LINK, ticket)


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Host": "localhost:80"}, 200),
        ({"Host": "[::1]:80"}, 200),
        ({"Host": "reports.example", "Origin": "https://reports.example"}, 200),
        ({"Host": "unknown.example"}, 403),
        ({"Host": "["}, 403),
        ({"Origin": "http://127.0.0.1:1"}, 403),
        ({"Origin": "null"}, 403),
    ],
)
def test_host_and_origin_are_checked(stranger, headers, status):
    assert stranger.get("", headers={"Authorization": f"Bearer {TOKEN}", **headers}).status_code == status


def test_signing_in_leads_only_to_our_own_pages(stranger):
    for target, reached in (("/dashboard/tasks", "/dashboard/tasks"), ("//unknown.example/", "/dashboard/")):
        reply = stranger.post("enter", data={"token": TOKEN, "next": target}, follow_redirects=False)
        assert reply.headers["location"] == reached


def test_empty_pages_say_what_to_do(client):
    for page, advice in {"": "install", "sessions": "install", "tasks": "wrap", "studies": "efficiency"}.items():
        assert f"tokenless {advice}" in client.get(page).text
    assert "Nothing matches" in client.get("?agent=nobody").text


def test_every_page_keeps_text_as_text_and_hides_secrets(client):
    fill()
    for page in PAGES:
        shown = client.get(page)
        sheet = client.get(f"{page}{'&' if '?' in page else '?'}format=csv")
        assert (shown.status_code, sheet.status_code) == (200, 200), page
        assert "<img src=x" not in shown.text
        assert page == "health" or HOSTILE in html.unescape(shown.text), page
        assert SECRET not in shown.text + sheet.text
        assert '"=1+1' not in sheet.text


def test_the_days_add_up_to_the_summary_and_keep_predictions_apart(client):
    record(*reversed(calls()))
    days = [(row["day"], int(row["saved"]), int(row["predicted"])) for row in exported(client, "")]
    assert days == [("2024-10-04", 1500, 0), ("2024-10-05", 300, 400)]
    assert json.loads(tokenless("stats", "summary", "--json").out)["net"]["saved_tokens"] == 1800


@pytest.mark.parametrize(
    ("filters", "saved", "session"),
    [
        ({"since": "2024-10-05", "agent": ""}, 300, "plain"),
        ({"until": "2024-10-04"}, 1500, f"'{HOSTILE}"),
        ({"agent": "codex"}, 300, "plain"),
        ({"tool": HOSTILE}, 1600, f"'{HOSTILE}"),
        ({"kind": "json"}, 300, "plain"),
    ],
)
def test_filters_narrow_the_overview_and_the_sessions(client, filters, saved, session):
    record(*calls())
    assert [int(row["saved"]) for row in exported(client, "", **filters)] == [saved]
    assert [row["session"] for row in exported(client, "sessions", **filters)] == [session]


def test_older_sessions_are_on_the_next_page(client):
    record(*(compressed(20, 10, f"s{n}", at=DAY * DAY_NS + n) for n in range(30)))
    before = DAY * DAY_NS + 5
    assert f"before={before}" in client.get("sessions").text
    found = exported(client, "sessions") + exported(client, "sessions", before=before)
    assert [row["session"] for row in found] == [f"s{n}" for n in reversed(range(30))]


@pytest.mark.parametrize(
    ("page", "status", "cause"),
    [
        ("?agnet=x", 400, "agnet"),
        ("?since=yesterday", 400, "since"),
        ("?price=nan", 400, "price"),
        ("record?id=x", 404, "Record not found"),
        ("session?id=x", 404, "Nothing is recorded"),
        ("task?id=x", 404, "Nothing was measured"),
        ("study?id=x", 400, "no judgments"),
        ("nowhere", 404, "no such page"),
    ],
)
def test_a_bad_request_names_its_cause(client, page, status, cause):
    reply = client.get(page)
    assert (reply.status_code, cause in reply.text) == (status, True)


@pytest.mark.parametrize("text", ["=A1", "+A1", "-A1", "@A1", " =A1", "\t=A1", "a;=A1", "a\n=A1"])
def test_a_formula_is_exported_as_text_and_a_number_as_a_number(text):
    _, (cell, number) = csv.reader(io.StringIO(formats.spreadsheet([{"text": text, "number": -5}])))
    assert (cell.replace("'", ""), number) == (text, "-5")
    assert cell[:-3].rstrip(" ").endswith("'")


def test_the_command_starts_a_server_and_prints_a_link_without_the_token(home):
    folder = home / ".tokenless"
    link = tokenless("dashboard", "--no-open").out.strip()
    try:
        assert (folder / "report-token").read_text() not in link
        assert "Nothing is recorded yet" in httpx.get(link, follow_redirects=True, timeout=30, trust_env=False).text
    finally:
        os.kill(about(folder)["pid"], signal.SIGTERM)
