"""The pages in Chromium. Set SCREENSHOTS to a folder to keep pictures of them."""

import json
import os
import subprocess
from pathlib import Path

import httpx
import pytest

from tests.support.places import program
from tests.support.service import Server, bearer, issue, release, running

pytestmark = pytest.mark.integration
SCREENSHOTS = os.environ.get("SCREENSHOTS")


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with running(Server(tmp_path_factory.mktemp("server"), api_keys="page-key")) as server:
        yield server


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program("chromium"))


@pytest.fixture
def page(browser, server):
    context = browser.new_context(
        base_url=server.url,
        viewport={"width": 1280, "height": 1000},
        permissions=["clipboard-read", "clipboard-write"],
    )
    page, errors, addresses = context.new_page(), [], []
    page.on("pageerror", lambda error: errors.append(error))
    page.on("request", lambda request: addresses.append(request.url))
    yield page
    context.close()
    assert not errors
    assert all(address.startswith((server.url, "blob:", "data:")) for address in addresses)
    assert not any("page-key" in address for address in addresses)


def give_key(page, key="page-key"):
    page.wait_for_selector("#key input:focus")
    page.keyboard.type(key)
    page.keyboard.press("Enter")


def verdicts(page):
    page.wait_for_selector("#results:not([aria-busy]) #map svg")
    return page.locator(".verdict").all_inner_texts()


def look(page, name):
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
    if SCREENSHOTS:
        page.screenshot(path=Path(SCREENSHOTS) / f"{name}.png", full_page=True)


def copied(page, button):
    page.focus(button)
    page.keyboard.press("Enter")
    page.wait_for_selector("#copied:has-text('Copied')")
    return page.evaluate("navigator.clipboard.readText()")


def test_the_explorer_by_keyboard(page, swaygate, tmp_path):
    page.goto("/")
    give_key(page, "wrong")
    page.wait_for_selector("#error:has-text('did not accept')")
    give_key(page)
    assert verdicts(page) == ["Refused: does not pass", "Certified: passes", "Conditional: passes"]
    assert page.locator("#map .mark").all_text_contents() == ["τ* = 15", "γ* = 0.9379"]
    assert page.locator("#paths polyline").count() == 9
    look(page, "explorer")

    page.focus("[name=cap]")
    page.keyboard.press("Tab")
    page.keyboard.type("16")
    assert verdicts(page)[2] == "Refused: does not pass"
    assert "1 of 16 rounds" in page.inner_text("#paths")

    environment = {**os.environ, "SWAYGATE_API_KEY": "page-key"}
    curl = copied(page, "#copy-curl")
    assert "page-key" not in curl
    answer = subprocess.run(curl, shell=True, env=environment, capture_output=True, check=True)
    with page.expect_download() as download:
        page.click("#download")
    download.value.save_as(tmp_path / "d.json")
    assert swaygate("check", tmp_path / "d.json", "--json").json() == json.loads(answer.stdout)

    link = page.url
    page.goto("/healthz")
    page.goto(link)
    assert verdicts(page)[2] == "Refused: does not pass"


def test_bad_input_hides_the_verdicts_and_marks_the_field(page):
    page.goto("/#decay_rate=0.01..0.03&protocol=static")
    give_key(page)
    assert len(verdicts(page)) == 3
    page.fill("[name=decay_rate]", "<img src=x>")
    page.wait_for_selector("[name=decay_rate][aria-invalid]")
    assert "deployment.decay_rate" in page.inner_text("#error")
    assert page.is_hidden("#results")


def test_the_explorer_follows_carryover(page):
    page.goto("/#period=2&carryover=0.5")
    give_key(page)
    assert verdicts(page)[2] == "Conditional: passes"
    assert "passes with a carry-over of up to 0." in page.inner_text(".card:last-child")
    look(page, "explorer-carryover")
    page.fill("[name=carryover]", "0..1")
    assert verdicts(page)[2] == "Refused: does not pass"


def test_a_certificates_page_shows_its_preconditions(page, server):
    logs = {
        "usable": True,
        "reasons": [],
        "deployment": {},
        "observed": {"longest_conversation": 30},
    }
    with httpx.Client(base_url=server.url, headers=bearer("page-key")) as http:
        certificate = issue(http, release() | {"evidence": {"calibration": logs}})
    page.goto(f"/certificates/{certificate['id']}")
    give_key(page)
    assert "End every session after 15 rounds" in page.inner_text(".card .notice")
    look(page, "certificate-preconditions")


def test_the_explorer_on_a_phone(page):
    page.set_viewport_size({"width": 360, "height": 740})
    page.goto("/")
    give_key(page)
    assert len(verdicts(page)) == 3
    look(page, "explorer-phone")


def test_a_certificates_page_and_badge(page, server):
    name = "<img src=x onerror=alert(1)> assistant"
    with httpx.Client(base_url=server.url, headers=bearer("page-key")) as http:
        certificate = issue(http, release(name))
        page.goto(f"/certificates/{certificate['id']}")
        assert name not in page.content()
        give_key(page)
        assert page.inner_text("h2") == name
        assert page.inner_text(".verdict") == "Conditional: passes"
        assert page.inner_text(".verdict + .scope") == "On the model alone"
        page.wait_for_function("() => document.querySelector('img').naturalWidth > 0")
        look(page, "certificate")
        http.post(f"/v1/certificates/{certificate['id']}/revocation").raise_for_status()
    page.set_viewport_size({"width": 360, "height": 740})
    page.reload()
    assert page.inner_text(".failed .verdict") == "Revoked (was conditional)"
    look(page, "certificate-phone")


def test_the_api_docs_render(page):
    page.goto("/docs")
    page.click("[data-path='/v1/evaluations']")
    page.wait_for_selector("text=cultivation_rate")
    look(page, "docs")
