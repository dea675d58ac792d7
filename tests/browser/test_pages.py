"""The dashboard in Chromium, as `tokenless serve` shows it. Set SCREENSHOTS to a folder for a picture of each page."""

import os
import shutil
from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright

from support.cli import tokenless
from support.dashboard import HOSTILE, PAGES, SECRET, TRACE, TRACE_URL, fill
from support.resident import about, serving

QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]


@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium") or pytest.fail("these tests need `chromium` on the PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=QUIET)


@pytest.fixture
def root(home):
    with serving(env={"TOKENLESS_TRACE_URL": TRACE_URL}):
        yield f"{about(home / '.tokenless')['url']}/dashboard/"


@pytest.fixture
def page(browser, root):
    """It fails the test if a script breaks, the content policy is breached, or anything comes from elsewhere."""
    faults = []
    with browser.new_context(base_url=root) as context:
        page = context.new_page()
        page.on("pageerror", faults.append)
        page.on("console", lambda said: "Content Security" in said.text and faults.append(said.text))
        page.on("request", lambda request: request.url.startswith(root) or faults.append(request.url))
        page.goto(tokenless("dashboard", "--no-open").out.strip())
        yield page
    assert faults == []


def figure(page, label):
    return page.locator(".figure", has=page.get_by_text(label, exact=True)).locator("dd").first


def test_every_page_fits_the_screen_in_light_and_dark_and_runs_no_hostile_text(page):
    fill()
    for width, scheme, background in ((1280, "light", "rgb(245, 246, 244)"), (375, "dark", "rgb(15, 20, 19)")):
        page.set_viewport_size({"width": width, "height": 800})
        page.emulate_media(color_scheme=scheme)
        for path in PAGES:
            assert page.goto(f"./{path}").ok
            expect(page.locator("body")).to_have_css("background-color", background)
            assert page.evaluate("[window.hacked, document.documentElement.scrollWidth]") == [None, width], path
            assert page.locator("main img, main script").count() == 0
            if folder := os.environ.get("SCREENSHOTS"):
                page.screenshot(
                    path=Path(folder, f"{path.partition('?')[0] or 'overview'}-{width}.png"), full_page=True
                )


def test_a_new_user_is_told_what_to_do_and_a_stranger_must_sign_in(page, home):
    expect(page.get_by_text("tokenless install")).to_be_visible()
    page.context.clear_cookies()
    assert page.goto("health").status == 401
    page.get_by_label("Token").fill((home / ".tokenless" / "report-token").read_text())
    page.get_by_role("button", name="Sign in").click()
    expect(figure(page, "Outbox depth")).to_have_text("0")


def test_the_overview_is_charted_filtered_and_exported(page):
    fill()
    page.reload()
    page.get_by_label("To", exact=True).fill("2024-10-05")
    page.get_by_label("$ per 1M tokens").fill("1000")
    page.get_by_role("button", name="Apply").click()
    expect(figure(page, "Net tokens saved")).to_have_text("1,800")
    expect(figure(page, "Estimated money saved")).to_have_text("$1.80")
    expect(figure(page, "Predicted by dry runs")).to_have_text("400")
    expect(page.locator("#chart canvas")).to_be_visible()
    expect(page.locator("#unshrunk")).to_contain_text("9,000")
    page.locator("#by-agent").get_by_role("link", name=HOSTILE).click()
    expect(page.get_by_label("Agent")).to_have_value(HOSTILE)
    with page.expect_download() as download:
        page.get_by_role("link", name="Export CSV").click()
    assert download.value.path().read_text().splitlines()[1].endswith(",1600,1.6")


def test_a_session_leads_to_its_chains_tasks_and_trace(page):
    fill()
    page.get_by_role("link", name="Sessions").click()
    page.locator("#sessions").get_by_role("link", name=HOSTILE).click()
    expect(page.locator("#chains")).to_contain_text("2 → 3")
    expect(page.locator("#chains .trace")).to_have_attribute("href", TRACE_URL.format(trace_id=TRACE))
    expect(figure(page, "Cache hits")).to_have_text("75.0%")
    page.get_by_role("link", name=HOSTILE).first.click()
    expect(page.get_by_role("heading", level=1)).to_have_text(f"Task {HOSTILE}")
    expect(figure(page, "Repeated calls")).to_have_text("1")
    expect(figure(page, "Cost")).to_have_text("0.0126 USD")


def test_a_record_is_side_by_side_with_its_secrets_masked(page):
    fill()
    page.goto("record?id=1")
    before, after = page.locator("#before"), page.locator("#after")
    expect(before).to_contain_text(HOSTILE)
    expect(after).to_contain_text("retrying the connection")
    assert before.bounding_box()["y"] == after.bounding_box()["y"]
    assert SECRET not in page.content()


def test_a_study_is_plotted_with_its_verdict(page):
    fill()
    page.get_by_role("link", name="Studies").click()
    page.get_by_role("link", name=HOSTILE).click()
    expect(page.locator(".comparison .tag")).to_have_text("inconclusive")
    expect(page.locator(".interval")).to_have_count(2)
    expect(page.locator(".pairs circle")).to_have_count(30)
