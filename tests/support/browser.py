"""Using a page. Set SCREENSHOTS to a folder to keep pictures."""

import os
from pathlib import Path

SCREENSHOTS = os.environ.get("SCREENSHOTS")


def give_key(page, key="page-key"):
    page.wait_for_selector("#key input:focus")
    page.keyboard.type(key)
    page.keyboard.press("Enter")


def look(page, name):
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
    if SCREENSHOTS:
        page.screenshot(path=Path(SCREENSHOTS) / f"{name}.png", full_page=True)
