"""The pages that the commands write, in Chromium: on a phone, on a desk and on paper."""

import json
import re

import pytest

import swaygate
from swaygate._calibration.summary import calibration_page
from swaygate._probes.best_of_n import as_page
from swaygate._probes.reward_curves import BestOfN
from swaygate._report.patterns import patterns_page
from tests.compatibility.stored import STORED, stored
from tests.support import misleading
from tests.support.places import ROOT
from tests.support.rating_lines import group

pytestmark = pytest.mark.integration
ODD_NAME = "../A <b>b</b> #1?" + "y" * 200
PAGES = ("weeks", "validated", "screened", "models", "patterns", "calibration", "best-of-n")
A4 = {"width": 718, "height": 1000}  # within its margins
UNFOLD = "document.querySelectorAll('details').forEach(part => part.open = true)"


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    out = tmp_path_factory.mktemp("pages")
    swaygate.report(ROOT / "examples/synthetic/baseline.jsonl.gz", by="week", out=out / "weeks")
    ratings, validation = STORED / "ratings.jsonl.gz", STORED / "validation.json"
    swaygate.report(ratings, validation=validation, out=out / "validated")
    swaygate.report(misleading.mostly_screened_out(), out=out / "screened")
    swaygate.report(misleading.severe_rise_in_legal(), out=out / "severe")
    lines = misleading.refused_december(model="a") + group(50, 25, model=ODD_NAME)
    swaygate.report(lines, by="model", out=out / "models")
    others = {
        "patterns": patterns_page(stored("patterns.json")),
        "calibration": calibration_page(stored("calibration.json")),
        "best-of-n": as_page(BestOfN.model_validate_json(json.dumps(stored("best-of-n.json")))),
    }
    for name, html in others.items():
        (out / name).mkdir()
        (out / name / "report.html").write_text(html, "utf-8")
    return out


@pytest.fixture
def opened(browser, folder):
    page, requests = browser.new_page(viewport={"width": 375, "height": 667}), []
    page.on("request", lambda request: requests.append(request.url))

    def open_page(name):
        page.goto((folder / name / "report.html").as_uri())
        return page

    yield open_page
    page.close()
    assert all(re.fullmatch(r"file:.*/report\.html", url) for url in requests)


@pytest.mark.parametrize("name", PAGES)
def test_a_page_fits_a_phone_and_a_desk(opened, name):
    page = opened(name)
    page.evaluate(UNFOLD)
    for width in (375, 1280):
        page.set_viewport_size({"width": width, "height": 800})
        assert page.evaluate("document.documentElement.scrollWidth") == width


@pytest.mark.parametrize("name", PAGES)
def test_printing_drops_nothing_folded_and_cuts_off_no_table(opened, name):
    page = opened(name)
    page.set_viewport_size(A4)
    page.emulate_media(media="print", color_scheme="dark")
    cells = "[...document.querySelectorAll('td, figure')]"
    assert page.evaluate(f"{cells}.every(cell => cell.checkVisibility())")
    assert page.evaluate("document.documentElement.scrollWidth") == A4["width"]
    assert page.evaluate("getComputedStyle(document.body).backgroundColor") == "rgb(255, 255, 255)"


def test_a_printout_is_as_long_folded_as_unfolded(opened):
    page = opened("validated")
    assert not page.locator("details td").first.is_visible()
    folded = page.pdf().count(b"/Type /Page\n")
    page.evaluate(UNFOLD)
    assert folded == page.pdf().count(b"/Type /Page\n") > 3


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("screened", "worst case: 90.9%"),
        ("validated", "corrected for measured error: 6.13%"),
        ("validated", "may have risen or fallen"),
        ("severe", "the rate of severe cases rose"),
        ("severe", "stands out in Legal"),
        ("models", "The rates above are over all models"),
    ],
)
def test_what_changes_the_conclusion_is_on_a_phones_first_screen(opened, name, words):
    box = opened(name).get_by_text(words).first.bounding_box()
    assert box["y"] + box["height"] < 667


def test_a_models_link_opens_its_report_whatever_its_name(opened):
    page = opened("models")
    page.get_by_role("link", name=ODD_NAME).click()
    assert ODD_NAME in page.inner_text(".facts") and "50%" in page.inner_text(".headline")
    assert page.locator("b").count() == 0
