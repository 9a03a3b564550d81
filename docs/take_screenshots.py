"""Take the manual's pictures of the app again: `python docs/take_screenshots.py`, with Chromium installed.

Start `kobo demo` first, and pass the app's address if it is not the usual one.
"""

import shutil
import sys
from pathlib import Path

from playwright.sync_api import Page, sync_playwright

IMAGES = Path(__file__).parent / "images"


def save(page: Page, name: str, height: int) -> None:
    page.set_viewport_size({"width": 1440, "height": height})
    page.wait_for_load_state("networkidle")
    page.screenshot(path=IMAGES / f"{name}.png")


def main(address: str = "http://127.0.0.1:8000") -> None:
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(base_url=address)
        page.goto("/")
        save(page, "overview", 860)
        page.goto("/agents")
        save(page, "agents", 720)
        page.get_by_role("link", name="news_reader").first.click()
        save(page, "agent", 900)
        page.goto("/questions?show=settled&search=SIMT")
        page.locator("main tbody a").first.click()
        save(page, "question", 900)


if __name__ == "__main__":
    main(*sys.argv[1:])
