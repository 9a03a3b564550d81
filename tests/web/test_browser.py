"""A lead's morning, in Chromium."""

import os
import shutil
import socket
import threading

import pytest
import uvicorn
from playwright.sync_api import expect, sync_playwright

from kobo.cli.pipeline import run_refresh
from kobo.web.app import build_app
from kobo.web.guard import Guard

pytestmark = pytest.mark.slow

QUIET = ["--disable-gpu", "--disable-background-networking", "--disable-component-update", "--no-first-run"]


@pytest.fixture
def page(office):
    if not (chromium := shutil.which("chromium")):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("Chromium is not installed.")
    server = uvicorn.Server(uvicorn.Config(build_app(office.workspace, Guard()), log_level="warning"))
    with socket.create_server(("127.0.0.1", 0)) as listening, sync_playwright() as playwright:
        (serving := threading.Thread(target=server.run, args=[[listening]], daemon=True)).start()
        browser = playwright.chromium.launch(executable_path=chromium, args=QUIET)
        yield browser.new_page(base_url=f"http://127.0.0.1:{listening.getsockname()[1]}")
        browser.close()
        server.should_exit = True
        serving.join()


def test_an_edit_and_an_override_move_autonomy_and_the_override_rate(office, page):
    draft = "We ship on Monday, after the tests have passed and the notes are written."
    office.server.script = lambda asked: {"answer": draft} if "task" in asked.given else {"text": draft}
    office.run("task", "Write the plan", "--type", "spec")
    office.workspace.council("Which day?", ["Monday", "Friday"], members=["pm", "critic"])

    page.goto("/")
    page.locator(".item", has_text="Write the plan").get_by_role("link", name="Review").click()
    page.get_by_label("Draft").fill(draft.replace("Monday", "Tuesday"))
    page.get_by_role("button", name="Show my changes").click()
    expect(page.locator("ins")).to_have_text("Tuesday,")
    page.get_by_role("button", name="Approve").click()
    expect(page.get_by_role("status")).to_have_text("Approved with your small edit.")

    page.locator(".item", has_text="Which day?").get_by_role("link", name="Review").click()
    page.get_by_role("button", name="Override with Friday").click()
    expect(page.get_by_role("alert")).to_contain_text("needs one of these reasons")
    page.get_by_label("Reason").select_option("stale_data")
    page.get_by_role("button", name="Override with Friday").click()
    expect(page.get_by_role("heading", name="Nothing needs you")).to_be_visible()
    assert office.stored("decision")[0]["action"] == "Friday"

    run_refresh(office.folder)
    page.goto("/agents")
    page.get_by_role("link", name="pm").click()
    expect(page.locator("#autonomy tr", has_text="spec")).to_contain_text("0.50")
    expect(page.locator("#overrides")).to_have_text("Overridden in 1 of 2 reviews (50%).")
