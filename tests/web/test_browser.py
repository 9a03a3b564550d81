"""The main paths in Chromium: from an empty workspace, on the demo, and in the report's file."""

import os
import shutil
import socket
import threading
from contextlib import contextmanager

import numpy as np
import pytest
import uvicorn
from app_client import MARKUP, take
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect, sync_playwright
from simulated import as_csv, yes_no_log

from kobo import Workspace
from kobo.base.folder import find_folder
from kobo.cli.pipeline import run_refresh
from kobo.demo.building import build_demo
from kobo.demo.working_day import simulate_working_day
from kobo.web.app import build_app
from kobo.web.guard import Guard

pytestmark = pytest.mark.slow

QUIET = ["--disable-gpu", "--disable-background-networking", "--disable-component-update", "--no-first-run"]
DESKTOP, PHONE = {"width": 1366, "height": 800}, {"width": 390, "height": 800}
SLOW_MILLISECONDS = 240_000
LISTS_AND_FORMS = """
    / /agents?where=symbol=SIMT /compare /calls /questions /queue /work /signals /spending /add /new /audit
    /api /sign-in
"""


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium")):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("Chromium is not installed.")
    expect.set_options(timeout=30_000)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=QUIET)


@contextmanager
def watched_page(browser, base):
    """A page that must log no error, raise no alert and load nothing from elsewhere."""
    page, faults = browser.new_page(base_url=base, viewport=DESKTOP), []
    page.set_default_timeout(SLOW_MILLISECONDS)
    page.on("console", lambda message: message.type == "error" and faults.append(message.text))
    page.on("pageerror", faults.append)
    page.on("dialog", lambda dialog: (faults.append(dialog.type), dialog.accept()))
    page.on("request", lambda request: request.url.startswith((base, "data:")) or faults.append(request.url))
    yield page
    page.close()
    assert not faults


@contextmanager
def app_page(browser, workspace):
    server = uvicorn.Server(uvicorn.Config(build_app(workspace, Guard()), log_level="warning"))
    with socket.create_server(("127.0.0.1", 0)) as listening:
        base = f"http://127.0.0.1:{listening.getsockname()[1]}"
        (serving := threading.Thread(target=server.run, args=[[listening]], daemon=True)).start()
        try:
            with watched_page(browser, base) as page:
                yield page
        finally:
            server.should_exit = True
            serving.join()


def check_look(page):
    """Wide and light, and then narrow and dark: nothing serious by axe-core, and no sideways scroll."""
    for size, scheme in ((PHONE, "dark"), (DESKTOP, "light")):
        page.set_viewport_size(size)
        page.emulate_media(color_scheme=scheme)
        expect(page.locator("[data-figure]:empty")).to_have_count(0)
        found = Axe().run(page).response["violations"]
        serious = [
            (each["id"], each["nodes"][0]["html"])
            for each in found
            if each["impact"] in ("serious", "critical")
        ]
        assert not serious, (page.url, scheme)
        assert page.evaluate("document.documentElement.scrollWidth <= innerWidth"), page.url


def follow(page, name):
    page.get_by_role("link", name=name).first.click()
    page.wait_for_load_state()


def tab_to(page, text):
    for _ in range(60):
        page.keyboard.press("Tab")
        if page.evaluate("(e => (e.labels?.[0] ?? e).innerText.trim())(document.activeElement)").startswith(
            text
        ):
            return
    raise AssertionError(f"The keyboard does not reach {text!r}.")


def two_specialists():
    domains = np.resize(["law", "tax"], 200)
    skills = {"lawyer": np.where(domains == "law", 0.98, 0.3), MARKUP: np.where(domains == "tax", 0.98, 0.5)}
    log = yes_no_log(skills, 200, domain=domains)
    return as_csv(log.assign(cost_usd=np.where(log["agent"] == "lawyer", 0.01, 0.02)))


def test_an_upload_leads_from_an_empty_workspace_to_which_agent_for_what(browser, office, tmp_path):
    (log := tmp_path / "log.csv").write_text(two_specialists())
    with app_page(browser, office.workspace) as page:
        page.goto("/")
        check_look(page)
        follow(page, "Upload a log")
        page.get_by_label("File, or several").set_input_files(log)
        page.get_by_role("button", name="Read the file").click()
        expect(page.locator(".lead")).to_have_text("400 rows: 400 calls are graded.")
        check_look(page)
        page.get_by_role("button", name="import it").dblclick()
        expect(page.locator("#stages")).to_contain_text("Grading calls", timeout=SLOW_MILLISECONDS)
        expect(page.get_by_role("heading", name="Overview")).to_be_visible(timeout=SLOW_MILLISECONDS)
        expect(page.locator("#freshness")).to_contain_text("Refreshed")
        page.locator(".specialty", has_text="lawyer").get_by_role(
            "link", name="law", exact=False
        ).last.click()
        expect(page.locator(".lead")).to_contain_text("lawyer is the most likely to be right on law")

        cost_chart = page.locator("[data-figure]").last
        expect(cost_chart.locator(".textpoint").first).to_have_text(MARKUP)
        cost_chart.scroll_into_view_if_needed()
        cost_chart.locator(".point").last.hover(force=True)
        expect(cost_chart.locator(".hovertext")).to_contain_text("$0.010 a call")
        cost_chart.locator(".point").last.click(force=True)
        expect(page.get_by_role("heading", name="lawyer", exact=True)).to_be_visible()
        trend = page.locator("[data-figure]").first
        expect(trend.locator(".lines path, .js-line").first).to_be_attached()
        before = trend.evaluate("box => String(box.layout.xaxis.range)")
        trend.hover()
        trend.locator('[data-title="Zoom in"]').click()
        assert trend.evaluate("box => String(box.layout.xaxis.range)") != before


def test_a_question_is_typed_and_settled_by_keyboard_alone(browser, office):
    with app_page(browser, office.workspace) as page:
        page.goto("/")
        tab_to(page, "Or type a question")
        with page.expect_navigation():
            page.keyboard.press("Enter")
        tab_to(page, "Question")
        for typed in ("Ship by March?", "planner", "yes", "90", "critic"):
            page.keyboard.type(typed)
            page.keyboard.press("Tab")
        with page.expect_navigation():
            page.keyboard.type("no\n")
        tab_to(page, "yes")
        page.keyboard.press("ArrowDown")
        tab_to(page, "Record the outcome")
        page.keyboard.press("Enter")
        expect(page.locator("#calls tr", has_text="critic")).to_contain_text("Right")
        check_look(page)


def chart_heights(page):
    return page.locator("[data-figure]").evaluate_all("boxes => boxes.map(box => box.clientHeight)")


def test_a_leads_morning_on_the_demo(browser):
    workspace = Workspace(find_folder("demo").create())
    session = workspace.session()
    build_demo(session.folder, session.ledger)
    simulate_working_day(session)
    run_refresh(session.folder)
    with app_page(browser, workspace) as page:
        for address in LISTS_AND_FORMS.split():
            page.goto(address)
            check_look(page)

        page.goto("/agents")
        expect(page.locator(".js-plotly-plot")).to_have_count(2)
        page.set_viewport_size(PHONE)
        page.wait_for_function("() => document.querySelector('[data-figure] svg').clientWidth < innerWidth")
        assert chart_heights(page) == [320, 320]

        page.goto("/")
        page.get_by_role("button", name="Menu").click()
        follow(page, "Agents")
        expect(page.locator(".agents tr", has_text="coin_flipper").get_by_text("Drop")).to_be_visible()
        page.set_viewport_size(DESKTOP)
        page.get_by_label("Context").select_option("sector=technology")
        page.get_by_role("button", name="Show").click()
        expect(page.locator(".lead")).to_contain_text("sector_expert")
        follow(page, "See why")
        expect(page.locator("#steps")).to_contain_text("It does better in this context")
        check_look(page)

        page.goto("/queue")
        page.locator(".item", has_text="Announce the risk policy").get_by_role("link").click()
        check_look(page)
        draft = page.get_by_label("Draft")
        draft.fill(edited := draft.input_value().replace("Monday", "Tuesday"))
        page.get_by_role("button", name="Run exactly this").click()
        # The demo has no tool server.
        expect(page.get_by_role("alert")).to_have_text("The write did not happen.")
        expect(draft).to_have_value(edited)
        expect(page.locator("ins")).to_have_text("Tuesday")
        page.get_by_role("button", name="Approve").click()
        expect(page.get_by_role("status")).to_have_text("Approved with your small edit.")

        page.locator(".item", has_text="does technology").get_by_role("link").click()
        page.get_by_text("Or override it").click()
        check_look(page)
        (chosen,) = page.get_by_label("Your answer").select_option(index=1)
        page.get_by_label("Reason").select_option("stale_data")
        page.get_by_role("button", name="Override").click()
        follow(page, "Audit trail")
        follow(page, "Where does technology")
        expect(page.locator("main")).to_contain_text(f"overrode it with {chosen}")
        check_look(page)


def test_the_reports_file_draws_its_charts_offline(browser, office, tmp_path):
    take(office, two_specialists())
    office.run("report", "--html", report := tmp_path / "report.html")
    with watched_page(browser, report.as_uri()) as page:
        page.context.set_offline(True)
        page.goto(report.as_uri())
        expect(page.locator(".js-plotly-plot")).to_have_count(3)
        expect(page.locator(".legendtext", has_text="onerror")).to_have_text(MARKUP)
        check_look(page)
