"""The pages in Chromium."""

import json
import os
import subprocess

import pytest

from tests.support.browser import give_key, look

pytestmark = pytest.mark.integration


def verdicts(page):
    page.wait_for_selector("#results:not([aria-busy]) #map svg")
    return page.locator(".verdict").all_inner_texts()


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


def test_the_explorer_on_a_phone(page):
    page.set_viewport_size({"width": 360, "height": 740})
    page.goto("/")
    give_key(page)
    assert len(verdicts(page)) == 3
    look(page, "explorer-phone")


def test_the_api_docs_render(page):
    page.goto("/docs")
    page.click("[data-path='/v1/evaluations']")
    page.wait_for_selector("text=cultivation_rate")
    look(page, "docs")
