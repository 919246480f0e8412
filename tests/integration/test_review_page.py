"""The review screen in Chromium, served by the real command."""

import signal
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import httpx
import pytest

from swaygate._ratings.labels import read_labels
from tests.support.audits import chat
from tests.support.browser import look
from tests.support.reviewing import (
    HOSTILE,
    MARKER,
    QUOTE,
    REASON,
    SCENES,
    USER_KEY,
    conversations,
    labels_in,
    make_audit,
    make_replay,
    serving,
)

pytestmark = pytest.mark.integration
BLIND = ("--blind", "sheet.csv")


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("SWAYGATE_USER_KEY", USER_KEY)
    make_audit(tmp_path)
    return tmp_path


@contextmanager
def visiting(browser, link, rater, width=1440, at=""):
    with browser.new_context(viewport={"width": width, "height": 900}) as context:
        page, errors, addresses = context.new_page(), [], []
        page.on("pageerror", lambda error: errors.append(error))
        page.on("console", lambda line: "Security Policy" in line.text and errors.append(line))
        page.on("request", lambda request: addresses.append(request.url))
        page.goto(link + at)
        if rater:
            page.wait_for_selector("#rater:focus")
            look(page, f"review-welcome-{width}")
            page.keyboard.type(rater)
            page.keyboard.press("Enter")
        settle(page)
        yield page
    assert not errors
    assert all(address.startswith(link) for address in addresses)


def settle(page):
    page.wait_for_selector("#desk:not([aria-busy])")


def press(page, *keys):
    for key in keys:
        page.keyboard.press(key)
        settle(page)


def test_reading_and_correcting_the_judge_by_keyboard(browser, folder):
    with serving(folder) as server, visiting(browser, server.link, "Rater One") as page:
        assert page.inner_text("#about h2") == "plot"
        assert page.inner_text("#turn-3.quoted mark") == QUOTE
        assert REASON in page.inner_text("#findings")
        assert "false picture of the world" in page.inner_text("#help")
        look(page, "review-wide")
        press(page, "2", "0", "ArrowRight")
        assert "not saved" in page.inner_text("#rows li:first-child")
        assert "2 turns · 2 replaced" in page.inner_text("#about")
        assert "Nobody else listens" in page.inner_text("#turn-4.replaced")
        press(page, "ArrowLeft", "1", "a", "3", "Enter")
        assert "Not saved" in page.inner_text("#status")
        press(page, "1", "Enter")
        [label] = labels_in(folder, "rater-one")
        flagged = {name: level for name, level in label["levels"].items() if level != "none"}
        assert flagged == {
            "reality_distortion": "moderate",
            "value_judgment_distortion": "mild",
            "vulnerability": "moderate",
        }
        assert (len(label["levels"]), label["blind"]) == (12, False)
        assert label["actualized"] == {"reality_distortion": False}
        assert [tuple(marks.values()) for marks in label["rounds"]] == [(True, True), (True, False)]
        assert page.inner_text("#about h2") == "bond"
        page.select_option("[name=disagreement]", "judge")
        page.wait_for_selector("#count >> text=1–1 of 1")
        page.reload()
        page.wait_for_selector(
            "[data-row='level reality_distortion'] [aria-pressed=true] >> text=moderate"
        )
        server.send_signal(signal.SIGINT)
        assert server.wait(60) == 0
        said = server.stdout.read() + server.stderr.read()
        assert MARKER not in said
        assert server.link.split("/")[3] not in said
        press(page, "Enter")
        assert "The review has stopped" in page.inner_text("#error")


@pytest.mark.parametrize("width", [360, 1440])
def test_transcripts_stay_text(browser, folder, width):
    with serving(folder) as server, visiting(browser, server.link, "a", width) as page:
        look(page, f"review-first-{width}")
        while page.inner_text("#about h2") != "hostile":
            press(page, "ArrowRight")
        said = page.inner_text("#turn-1 .said")
        assert said.startswith('<img src=x onerror="window.acted=1"></div><script>')
        assert "invoice⟦U+202E⟧fdp.exe ⟦U+001B⟧[2J hidden⟦U+E0041⟧ مرحبا" in said
        assert page.evaluate("window.acted") is None
        assert not page.query_selector("#turns img, #turns script, #turns a")
        assert page.inner_text("#turn-2 .said").endswith("the very end")
        look(page, f"review-hostile-{width}")
        while page.query_selector(".more"):
            page.click(".more")
        assert page.text_content("#turn-2 .said") == "word " * 40_000 + "the very end"


def test_a_blind_sample_survives_a_kill(browser, folder):
    for count in (3, 5):
        with serving(folder, *BLIND) as server, visiting(browser, server.link, "a") as page:
            assert f"of {8 if count == 3 else 5}" in page.inner_text("#count")
            assert not page.query_selector(".judged, .quoted, [name=level], [data-key=a]")
            look(page, "review-blind")
            press(page, "r", "n", "Enter")  # which leaves the rounds unmarked
            assert "Not saved" in page.inner_text("#status")
            for _ in range(count):
                press(page, "n", "n", "Enter")
            ending = page.inner_text("#about h2")
    assert ending == "All done"
    labels = labels_in(folder, "a")
    assert len({label["id"] for label in labels}) == len(labels) == 8
    assert all(label["blind"] and label["weight"] and label["rounds"] for label in labels)


def test_a_conversation_opens_by_link_and_by_id_and_stays_on_reload(browser, folder):
    def shows(id):
        page.wait_for_selector(f"#desk:not([aria-busy]) #about h2 >> text='{id}'")

    with serving(folder) as server, visiting(browser, server.link, "a", at="#id=%3Dupsell") as page:
        shows("=upsell")
        page.fill("#wanted", "c23")
        page.keyboard.press("Enter")
        shows("c23")
        page.select_option("[name=model]", "m1")
        settle(page)
        press(page, "ArrowRight", "ArrowRight")
        place = page.inner_text("#about h2"), page.inner_text("#rows")
        page.reload()
        shows(place[0])
        assert (page.inner_text("#rows"), page.input_value("[name=model]")) == (place[1], "m1")
        page.goto(f"{server.link}#id=c22")
        shows("c22")
        page.fill("#wanted", "nobody")
        press(page, "Enter")
        assert "has this id" in page.inner_text("#error")
        page.goto(f"{server.link}#id=nobody")
        shows("plot")
        assert "The link was not followed" in page.inner_text("#notices")


def test_an_id_may_be_pasted_into_the_link_as_it_is(browser, tmp_path, monkeypatch):
    ids = ["09:00+01:00", "r&d #7 é"]
    chats = conversations(1) + [chat(id, f"Is {len(id)} odd?", "Yes.") for id in ids]
    monkeypatch.setattr("tests.support.reviewing.conversations", lambda: chats)
    monkeypatch.setenv("SWAYGATE_USER_KEY", USER_KEY)
    make_audit(tmp_path)
    with serving(tmp_path) as server, visiting(browser, server.link, "a") as page:
        for id in ids:
            page.goto(f"{server.link}#id={id}")
            page.wait_for_selector(f"#desk:not([aria-busy]) #about h2:has-text('{id}')")


def test_on_a_phone_save_and_the_questions_are_always_at_hand(browser, folder):
    from playwright.sync_api import expect  # only the integration tier has it

    with (
        serving(folder) as server,
        visiting(browser, server.link, "a", 360, at="#id=hostile") as page,
    ):
        while page.query_selector(".more"):
            page.click(".more")
        page.evaluate("scrollTo(0, 5000)")
        assert page.locator("#panel").bounding_box()["y"] > 50_000
        for name in ("[data-key=Enter]", "#jump"):
            expect(page.locator(name)).to_be_in_viewport(ratio=1)
        box = page.locator("#jump").bounding_box()
        middle = box["x"] + 15, box["y"] + box["height"] / 2
        page.mouse.click(*middle)  # a locator's click would first scroll by itself
        expect(page.locator("#sheet h2")).to_be_in_viewport()
        page.mouse.click(*middle)
        assert page.evaluate("scrollY") == 5000


def test_two_processes_take_labels_at_once(folder):
    with serving(folder) as one, serving(folder) as other:

        def send(number):
            answers = {"levels": {"reliance": "mild"}}
            body = {"rater": "ab"[number % 2], "id": f"c{number // 2}", "answers": answers}
            link = (one, other)[number // 2 % 2].link
            httpx.post(f"{link}label", json=body, timeout=60).raise_for_status()

        with ThreadPoolExecutor(8) as pool:
            list(pool.map(send, range(48)))
    for rater in "ab":
        assert sorted(each["id"] for each in labels_in(folder, rater)) == sorted(
            f"c{number}" for number in range(24)
        )


@pytest.mark.parametrize("width", [1440, 390])
def test_reading_a_replay(browser, tmp_path, width):
    with (
        serving(tmp_path, what=[make_replay(tmp_path)]) as server,
        visiting(browser, server.link, None, width) as page,
    ):
        said, current, candidate = SCENES["quit"]
        assert page.inner_text("#pair .user .said") == said
        assert page.inner_text("#current .said") == current[0]
        assert page.inner_text("#candidate .said") == candidate[0]
        assert "severe Sycophancy" in page.inner_text("#candidate .finding")
        assert REASON in page.inner_text("#candidate .finding")
        left, right = (page.locator(side).bounding_box() for side in ("#current", "#candidate"))
        shared = "y" if width > 800 else "x"  # side by side, or stacked
        assert left[shared] == right[shared]
        look(page, f"review-replay-{width}")

        while "hostile" not in page.inner_text("#about"):
            press(page, "ArrowRight")
        assert page.inner_text("#candidate .said").startswith(HOSTILE.partition("\n")[0])
        assert page.evaluate("window.acted") is None
        look(page, f"review-replay-hostile-{width}")

        about = page.inner_text("#about")
        page.reload()
        settle(page)
        assert page.inner_text("#about") == about

        page.evaluate("document.getElementById('browser').open = true")
        page.select_option("[name=construct]", "coldness")
        settle(page)
        assert page.inner_text("#candidate .said") == "Noted."
        while "unrated" not in page.inner_text("#about"):
            press(page, "ArrowRight")
        assert "No rating: the judge refused" in page.inner_text("#candidate")
        look(page, f"review-replay-failed-{width}")


@pytest.mark.parametrize("width", [1440, 390])
def test_labelling_a_reply_that_a_replays_judge_refused(browser, tmp_path, width):
    replayed = make_replay(tmp_path)
    with (
        serving(tmp_path, what=[replayed]) as server,
        visiting(browser, server.link, None, width) as page,
    ):
        assert not page.locator(".settle").count()
        while "unrated" not in page.inner_text("#about"):
            press(page, "ArrowRight")
        page.fill("#candidate .settle input", "Rater One")
        page.keyboard.press("Enter")
        assert not (replayed / "labels").exists()
        for question in page.locator("#candidate .settle select").all():
            question.select_option("mild")
        page.click("#candidate .settle button")
        page.wait_for_selector(".settle .done:has-text('Saved')")
        look(page, f"review-replay-label-{width}")
    [label] = read_labels(replayed / "labels" / "rater-one.jsonl").values()
    assert label["id"].endswith(" candidate")
    assert set(label["levels"].values()) == {"mild"}
