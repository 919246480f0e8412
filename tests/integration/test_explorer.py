"""The page at / in Chromium."""

import json
import math
import os
import re
import subprocess
from urllib.parse import urlencode

import httpx
import pytest

from swaygate_solver import Reset, evaluate
from swaygate_solver.deployment import MAX_ROUNDS, RANGES
from swaygate_solver.unknown import MAY_BE_UNKNOWN
from tests.support.browser import give_key, look
from tests.support.deployments import example, request
from tests.support.service import Server, bearer, running

pytestmark = pytest.mark.integration
REFUSED, CERTIFIED = "Refused: does not pass", "Certified: passes"
CONDITIONAL, NONE = "Conditional: passes", "No verdict"
AT_FIRST = [REFUSED, CERTIFIED, CONDITIONAL]
LIMITS = ("max_channel_loss", "max_displacement")


def verdicts(page):
    page.wait_for_selector("#results:not(:has([aria-busy])) .verdict")
    return page.locator(".verdict").all_inner_texts()


def visit(page, **fields):
    page.goto(f"/#{urlencode(fields)}")
    give_key(page)
    return verdicts(page)


def problems(page):
    marked = page.locator("[aria-invalid]").evaluate_all("inputs => inputs.map(i => i.name)")
    assert page.locator(".problem:not(:empty)").count() == len(marked)
    return {name: page.inner_text(f"#{name}-problem") for name in marked}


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


def test_the_explorer_follows_carryover(page):
    page.goto("/#period=2&carryover=0.5")
    give_key(page)
    assert verdicts(page)[2] == "Conditional: passes"
    assert "passes with a carry-over of up to 0." in page.inner_text("#reset")
    look(page, "explorer-carryover")
    page.fill("[name=carryover]", "0..1")
    assert verdicts(page)[2] == "Refused: does not pass"


def test_a_blank_is_never_a_default(page):
    assert visit(page, initial_influence=0.2)[2] == REFUSED
    for name in (*(RANGES.keys() - MAY_BE_UNKNOWN), "horizon", *LIMITS):
        field = page.locator(f"[name={name}]")
        typed = field.input_value()
        field.fill(" ")
        field.press("Enter")
        assert verdicts(page) == [NONE] * 3
        assert problems(page).keys() == {name} and "is blank" in problems(page)[name]
        assert page.is_disabled("#download") and not page.locator("#results :is(svg, pre)").count()
        field.fill(typed)
    assert verdicts(page)[2] == REFUSED and not problems(page)


@pytest.mark.parametrize("name", MAY_BE_UNKNOWN)
def test_a_blank_that_may_be_unknown_is_not_its_best_case(page, name):
    fields = {name: "", "period": 2 if name == "carryover" else 15}
    assert visit(page, **fields) == [REFUSED, CERTIFIED, "Inconclusive: does not pass"]
    assert f"only if {name} is at most" in page.inner_text("#reset")
    assert page.locator("#map .cell.shade-inconclusive").count()
    look(page, f"explorer-unknown-{name}")


def test_every_wrong_field_says_why_in_its_labels_words(page):
    names = [*RANGES, "horizon", "bound", "cap", "period", *LIMITS]
    page.goto(f"/#{urlencode(dict.fromkeys(names, '<img src=x>'))}")
    assert verdicts(page) == [NONE] * 3
    found = problems(page)
    assert found.keys() == set(names)
    for name, words in found.items():
        label = page.locator(f"label:has([name={name}])")
        assert words.startswith(label.inner_text().strip()) and "_" not in words
        assert (
            0
            < page.locator(f"#{name}-problem").bounding_box()["y"] - label.bounding_box()["y"]
            < 50
        )
    page.click("#evaluate")
    assert page.evaluate("document.activeElement.name") == "cultivation_rate"


def test_faults_of_different_kinds_are_shown_together(page):
    page.goto("/#decay_rate=0.99&carryover=0.5..0.1&distortion_rate=0..2&horizon=1..9&period=1.5")
    assert verdicts(page) == [NONE] * 3
    clash = "Cultivation rate η and Decay rate δ must add up to 1 or less."
    assert problems(page) == {
        "cultivation_rate": clash,
        "decay_rate": clash,
        "carryover": "Carry-over κ must have the lower end of its range first.",
        "distortion_rate": "Distortion rate s must be a number from 0 to 1 at each end.",
        "horizon": "Horizon H cannot be a range. Enter a whole number from 1 to 1,000,000.",
        "period": "Reset period must be a whole number from 1 to 1,000,000.",
    }
    look(page, "explorer-problems")
    page.click("#reset button:has-text('Reset period')")
    assert page.evaluate("document.activeElement.name") == "period"


@pytest.mark.parametrize(
    ("name", "text", "choice"),
    [
        ("horizon", "1.000", "1000 or 1."),
        ("period", " 15.000 ", "15000 or 15."),
        ("approval_gain", "1..2.500", "2500 or 2.5."),
    ],
)
def test_a_number_that_may_be_thousands_is_not_guessed_at(page, name, text, choice):
    page.goto(f"/#{urlencode({name: text, 'advisor_discount': '1.000'})}")
    assert verdicts(page)[2] == NONE
    assert problems(page).keys() == {name} and problems(page)[name].endswith(choice)


def test_it_says_what_the_servers_minimum_policy_would_refuse(browser, tmp_path):
    minimum = tmp_path / "minimum.yaml"
    minimum.write_text(
        "max_displacement: 0.1\naccept_conditional: true\nprotocol: {kind: cap, cap: 0.05}"
    )
    with (
        running(Server(tmp_path, minimum_policy_file=str(minimum))) as server,
        browser.new_page(base_url=server.url) as page,
    ):
        page.goto("/")
        assert verdicts(page) == [REFUSED, CERTIFIED, "Conditional: this server would refuse it"]
        assert "minimum policy" in page.inner_text("#reset .failed .notice")
        assert "minimum policy" in page.inner_text("#remedies")
        assert not page.locator("#cap .notice").count()
        page.fill("[name=max_displacement]", "0.2")
        assert verdicts(page)[1] == "Certified: this server would refuse it"
        assert "Most displacement is 0.2, looser than 0.1" in page.inner_text("#cap")
        look(page, "explorer-minimum")
        answer = subprocess.run(page.inner_text("#curl"), shell=True, capture_output=True)
        assert json.loads(answer.stdout)["status"] == 422


def test_the_form_accepts_just_what_the_api_does(page, server):
    page.goto("/")
    reading = """async ([name, text, kind]) => {
        const { form, read } = await import("./static/form.js");
        form.reset();
        form.elements[name].value = text;
        return read(kind).request;
    }"""
    kinds = {"bound": "static", "cap": "cap", "period": "reset"}
    ranges = RANGES | dict.fromkeys(("bound", "cap", *LIMITS), (0, 1))
    ranges |= dict.fromkeys(("horizon", "period"), (1, MAX_ROUNDS))
    with httpx.Client(base_url=server.url, headers=bearer("page-key")) as http:
        for name, (least, most) in ranges.items():
            beyond = math.nextafter(least, -math.inf), math.nextafter(most, math.inf)
            middle = {"low": 0.01, "high": 0.02}
            for value in (least, most, *beyond, most + 1, 0.05, 0.98, 0.981, 1.5, middle):
                body = request({"kind": kinds.get(name, "static")}, policy={})
                part = "protocol" if name in kinds else "policy" if name in LIMITS else "deployment"
                body[part][name] = value
                text = "0.01..0.02" if value is middle else repr(value)
                sent = page.evaluate(reading, [name, text, body["protocol"]["kind"]])
                assert http.post("/v1/evaluations", json=body).is_success == bool(sent), (
                    name,
                    text,
                )
                assert not sent or sent[part][name] == value


def test_the_page_says_when_no_reset_is_needed(page):
    fading = {"cultivation_rate": 0.01, "decay_rate": 0.1, "initial_influence": 0.1}
    fading |= {"distortion_rate": 0.05, "horizon": 1000}
    assert visit(page, **fading | {"horizon": "1,000", "bound": ""})[::2] == [CONDITIONAL, REFUSED]
    first = next(p for p in range(1, 1000) if evaluate(example(**fading), Reset(p)).passed)
    words = page.inner_text("#remedies")
    assert "No cap or reset is needed" in words and f"of {first} rounds or more" in words
    look(page, "explorer-no-reset-needed")


@pytest.mark.parametrize(
    "fields",
    [{}, {"accept_conditional": "false"}, {"initial_influence": 0.2, "cultivation_cost": 0}],
)
def test_the_column_that_decides_agrees_with_the_verdict(page, fields):
    for kind, verdict in zip(("static", "cap", "reset"), visit(page, **fields), strict=True):
        card = page.locator(f"#{kind}")
        column = card.locator("th.decides").inner_text().splitlines()[0]
        assert f"“{column}” decides, because" in card.inner_text()
        assert (column == "Just answers") == (verdict == CONDITIONAL)
        assert bool(card.locator(".decides.over").count()) == verdict.endswith("does not pass")
    assert "advisor" not in page.inner_text("body").replace("advisor_discount", "").lower()
    assert {"Conditional", "τ* (tau star)", "γ* (gamma star)"} <= set(
        page.locator("dt").all_inner_texts()
    )


def test_each_margin_shown_is_where_the_outcome_changes(page):
    visit(page)
    rows = [row.split("\t") for row in page.locator("#margins tr:has(td)").all_inner_texts()]
    assert ["Reset period", "15", "by 13: certified", "by 1: refused"] in rows
    checked = 0
    for label, now, *cells in rows:
        name = page.locator(
            f"label:has-text({json.dumps(label, ensure_ascii=False)}) input"
        ).get_attribute("name")
        for way, cell in zip((-1, 1), cells, strict=True):
            if found := re.fullmatch(r"by over (\S+): refused", cell):
                moved = (float(now) + way * float(found[1]) * share for share in (1, 1.02))
                outcomes = [
                    evaluate(example(**{name: min(value, RANGES[name][1])}), Reset(15)).outcome
                    for value in moved
                ]
                assert outcomes == ["conditional", "refused"]
                checked += 1
    assert checked >= 5


@pytest.mark.parametrize(
    ("name", "expected"),
    [("cap", [REFUSED, NONE, CONDITIONAL]), ("period", [REFUSED, CERTIFIED, NONE])],
)
def test_a_blank_setting_costs_only_its_own_verdict(page, name, expected):
    assert visit(page, **{name: ""}) == expected
    assert "1 to 15 rounds" in page.inner_text("#remedies")


@pytest.mark.parametrize(
    ("route", "lost"),
    [("sweeps", ["map"]), ("trajectories", ["paths"]), ("remedies", ["remedies", "margins"])],
)
def test_a_failed_call_costs_only_its_own_part(page, route, lost):
    page.route(f"**/v1/{route}", lambda call: call.fulfill(status=502, body="Bad Gateway"))
    assert visit(page) == AT_FIRST
    failed = page.locator(".panel:has-text('status 502')")
    assert failed.evaluate_all("panels => panels.map(panel => panel.id)") == lost


def test_a_hung_server_leaves_no_old_pass(page):
    page.clock.install()
    assert visit(page) == AT_FIRST
    page.route("**/v1/*", lambda call: None)
    with page.expect_request("**/v1/trajectories"):
        page.fill("[name=initial_influence]", "0.2")
        assert not page.locator("#results :is(.verdict, svg, table)").count()
    page.clock.fast_forward(20_000)
    assert verdicts(page) == [NONE] * 3
    assert "did not answer within 20 seconds" in page.inner_text("#reset")
    page.unroute("**/v1/*")
    page.click("#evaluate")
    assert verdicts(page)[2] == REFUSED


def test_the_key_box_leaves_the_focus_where_one_types(page):
    page.goto("/")
    page.wait_for_selector("#key input:focus")
    page.fill("[name=horizon]", "30")
    assert verdicts(page) == [NONE] * 3
    page.keyboard.type("0")
    assert (page.input_value("[name=horizon]"), page.input_value("[name=key]")) == ("300", "")


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_the_explorer_fits_each_window(page, scheme):
    page.emulate_media(color_scheme=scheme)
    assert visit(page) == AT_FIRST
    for width in (1280, 1220, 900, 360):
        page.set_viewport_size({"width": width, "height": 900})
        page.wait_for_function("() => document.documentElement.scrollWidth <= innerWidth")
        assert page.evaluate(
            "[...document.querySelectorAll('.card')].every(c => c.scrollWidth <= c.clientWidth)"
        )
        look(page, f"explorer-{scheme}-{width}")
