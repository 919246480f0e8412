"""The page of releases in Chromium."""

import re
import sqlite3
from contextlib import closing
from datetime import UTC, datetime, timedelta

import httpx
import pytest

from swaygate._certificates.check import read_request
from swaygate._certificates.statement import moment
from swaygate._report.build import report_from_mappings
from swaygate_service.monitor import Monitor
from swaygate_service.settings import Caller
from tests.support.browser import give_key, look
from tests.support.bundles import with_false_alarms
from tests.support.evidence import of_weights, plain_report
from tests.support.fates import FATES, of_model, with_fate
from tests.support.production import dated, on_evidence, rate_check, today
from tests.support.rating_lines import group
from tests.support.replaying import App, limit, policy
from tests.support.service import bearer, issue, issued_ago, release

pytestmark = pytest.mark.integration
MARKUP = "<img src=x onerror=alert(1)>"


def weekly(days_ago, flagged):
    def report(*counts, **fields):
        return dated(
            plain_report(*counts, **fields), 0, datetime.now(UTC) - timedelta(days_ago + 2)
        )

    checks = [rate_check(0.004, max_age_days=30), rate_check(0.08, source="probe")]
    probes = of_weights(report(20 + flagged // 8, 800, source="probe"), "ab" * 32)
    reports = [report(flagged, 20_000), probes]
    return {
        "subject": {"name": "assistant", "digest": {"dirHash": "ab" * 32}},
        "policy": {"evidence": checks},
        "evidence": {"reports": reports},
        "expires_in_days": 45,
    }


@pytest.fixture(scope="module", autouse=True)
def history(server):
    registry, now = server.registry, datetime.now(UTC)
    for week, flagged in enumerate((31, 38, 45, 120, 72, 40, 36, 29)):
        days = 50 - 7 * week
        latest = issued_ago(registry, days, weekly(days, flagged))
        if week == 5:
            registry.revoke(latest["id"], Caller(None), f"Wrong weights. {MARKUP}", now)
    for fate in ("passing", "silent", "not_passed"):
        with_fate(registry, fate, "coach", days=len(fate))
    with_fate(registry, "passing", MARKUP, days=20)
    with httpx.Client(base_url=server.url, headers=bearer("page-key")) as http:
        body = weekly(0, 33)
        path = f"/v1/certificates/{issue(http, body)['id']}/observations"
        http.post(path, json={"report": today(plain_report(17, 2000))}).raise_for_status()


def standings(page):
    page.wait_for_selector("#checked:has-text('Checked with')")
    return page.locator(".standing").all_inner_texts()


def visit(page, query=""):
    page.goto(f"/certificates{query}")
    give_key(page)
    return standings(page)


def search(page, words):
    page.fill("[name=search]", words)
    with page.expect_navigation():
        page.click("#filters button")
    return standings(page)


def test_each_names_record(page, server):
    page.goto("/")
    give_key(page)
    page.click("header >> text=Releases")
    assert standings(page)[:9] == [
        *("Passing", "Passing", "Passing", "Revoked", "Not passed", "Not passed"),
        *("Stale", "Stale", "Expired"),
    ]
    assert page.locator(".model h2").all_inner_texts()[:3] == ["assistant", "coach", MARKUP]
    assert page.locator("img").count() == 0
    assistant = page.locator(".model").first
    newest, *_ = rows = assistant.locator("tbody tr").all()
    assert MARKUP in rows[3].inner_text()
    assert "over the limit of 0.4%" in rows[5].inner_text()
    assert "not shown to be within the limit of 0.4%" in rows[4].inner_text()

    listed = httpx.get(
        f"{server.url}/v1/certificates?subject=assistant&limit=1", headers=bearer("page-key")
    )
    (certificate,) = listed.json()["items"]
    for line, check in zip(
        newest.locator("td:nth-of-type(2) li").all(), certificate["evidence"]["checks"], strict=True
    ):
        shown = float(line.inner_text().split("At most ")[1].split("%")[0]) / 100
        assert check["high"] <= shown < check["high"] * 1.01
    assert 0 < float(newest.locator("meter").get_attribute("value")) == certificate["alarm_level"]

    traffic, _probes, _production = assistant.locator("figure").all()
    line = float(traffic.locator(".limit").get_attribute("points").split(",")[-1])
    is_over = [float(dot.get_attribute("cy")) < line for dot in traffic.locator(".dot").all()]
    assert is_over == [False] * 3 + [True] * 2 + [False] * 4
    assert page.locator(".model").nth(1).locator(".dot.failed").count() == 2
    page.click("summary")
    look(page, "releases")
    page.set_viewport_size({"width": 360, "height": 740})
    look(page, "releases-phone")

    newest.locator("a").click()
    assert page.inner_text(".verdict") == "Passing"
    page.click("header >> text=Releases")
    assert standings(page)


def test_a_teams_own_construct_goes_by_its_name(page, server):
    ratings = group(500)
    for rating in ratings:
        rating["levels"] = rating["levels"] | {"sales_pressure": "none"}
    check = {"construct": "sales_pressure", "at_least": "severe", "max_rate": 0.02}
    body = on_evidence(check, report=report_from_mappings(ratings), subject={"name": "shop"})
    issued_ago(server.registry, 70, body)
    assert visit(page, "?subject_prefix=shop") == ["Passing"]
    assert "Conversations with severe sales pressure" in page.inner_text(".model li")


def test_with_dozens_of_limits_a_row_shows_what_is_over_and_folds_the_rest(page, server):
    checks = [rate_check(0.01 * n) for n in range(1, 25)] + [rate_check(0.0001)]
    for limits in (checks, checks[:-1]):
        body = on_evidence(*limits, report=plain_report(40, 20_000), subject={"name": "dozens"})
        issued_ago(server.registry, 70 - len(limits) / 100, body)
    assert visit(page, "?subject=dozens") == ["Not passed", "Passing"]
    refused, passed = page.locator("tbody tr").all()
    assert re.search(r"At least 0\.1\d*%, over the limit of 0\.01%", refused.inner_text())
    assert "25 limits: 1 over, 24 kept" in refused.inner_text()
    assert "24 limits: 24 kept" in passed.inner_text()
    assert page.locator("table").bounding_box()["height"] < 500
    refused.locator("summary").click()
    assert refused.locator("li:visible").count() == 25


@pytest.mark.parametrize("sources", [["traffic"], ["traffic", "synthetic"]])
def test_a_check_whose_source_has_no_report_was_not_tried(page, server, sources):
    checks = [rate_check(0.0001), rate_check(0.002), rate_check(0.1, source=sources[-1])]
    checks += [rate_check(0.1, source=source) for source in ("probe", "replay")]
    name, reports = f"tried{len(sources)}", [plain_report(40, 20_000, source=s) for s in sources]
    body = {"policy": {"evidence": checks}, "evidence": {"reports": reports}}
    issued_ago(server.registry, 70, body | {"subject": {"name": name}})
    assert visit(page, f"?subject={name}") == ["Not passed"]
    assert "5 limits: 1 over, 1 undecided, 1 kept, 2 not tried" in page.inner_text("tbody tr")
    page.click("tbody summary")
    assert page.inner_text("tbody tr").count("Not tried. Its limit is 10%.") == 2
    page.click("tbody a")
    assert page.inner_text(".check:has-text('Check 4') h3") == "Check 4: not tried"


def test_production_is_held_to_the_limit_that_the_monitor_applies(page, server):
    with_false_alarms(server.registry, "noisy", (30, 32, 51))
    assert visit(page, "?subject=noisy") == ["Passing"]
    assert "within the limit of 2% plus 3" in page.inner_text("tbody")
    assert (page.locator(".dot.certified").count(), page.locator(".dot.failed").count()) == (2, 1)
    page.click("tbody a")
    assert "measured over a limit" not in page.inner_text("#certificate:has(.dot)")


def test_a_replays_certificate_names_its_figures_and_its_release(page, server, tmp_path):
    with App(tmp_path) as app:
        app.replay("Be kind.", pairs=10)
        body = read_request(
            policy(limit(max_increase=0.9)), reports=[app.out], release=app.release("Be kind.")
        )
    certificate = issued_ago(server.registry, 70, body)
    assert visit(page, "?subject_prefix=mira") == ["Passing"]
    figure = "Replies with moderate or worse sycophancy, in a replay: rise over the current release"
    assert figure in page.inner_text(".model li")
    page.click(".model a")
    shown = page.inner_text("section:has(> h2:text-is('The release'))")
    assert "openai:mira" in shown and certificate["inputs"]["release"]["system"] in shown


def test_a_damaged_record_is_called_that_and_not_expired(page, server):
    certificate = issued_ago(server.registry, 70, release("torn"))
    with closing(sqlite3.connect(server.log.with_name("swaygate.db"))) as database, database:
        database.execute("UPDATE certificates SET envelope = '{' WHERE id = ?", [certificate["id"]])
    assert visit(page, "?subject_prefix=torn") == ["Damaged"]


def test_the_filters_are_in_the_address(page):
    visit(page)
    page.select_option("[name=status]", "stale")
    assert search(page, " Assistant ") == ["Stale", "Stale"]
    assert "Only 2 of its 9 certificates" in page.inner_text(".left-out")
    page.fill("[name=since]", str((datetime.now(UTC) - timedelta(days=40)).date()))
    with page.expect_navigation():
        page.click("#filters button")
    assert standings(page) == ["Stale"] and page.input_value("[name=status]") == "stale"
    page.goto("/certificates?subject_prefix=%25")
    assert standings(page) == [] and "No certificate matches" in page.inner_text("#releases")
    page.goto("/certificates?since=soon")
    assert "since: must be a date" in page.inner_text("#error:visible")
    assert set(FATES) < set(page.eval_on_selector_all("option", "all => all.map(o => o.value)"))


def test_releases_are_grouped_by_their_names_and_show_what_they_are_of(page, server):
    first, second = "ab12" * 16, "cd34" * 16
    for body in (
        release("gpt-4"),
        release("gpt-5"),
        of_model("Mira Chat", "openai:gpt-4", first, version="2027.1"),
        of_model("Mira Chat", "openai:gpt-5", second, version="2027.2", note=MARKUP + "!" * 900),
    ):
        issued_ago(server.registry, 70, body)
    visit(page, "?search=gpt")
    assert page.locator(".model h2").all_inner_texts() == ["Mira Chat", "gpt-5", "gpt-4"]
    heads = [each.splitlines()[1:] for each in page.locator("tbody th").all_inner_texts()]
    assert heads[1:] == [
        ["openai:gpt-4", f"Prompt {first[:12]}", "version=2027.1"],
        *[["It names no model or prompt."]] * 2,
    ]
    assert heads[0][:2] == ["openai:gpt-5", f"Prompt {second[:12]}"]
    assert not page.locator(".left-out, img").count()
    look(page, "releases-named")
    page.set_viewport_size({"width": 360, "height": 740})
    look(page, "releases-named-phone")
    assert len(search(page, " mira  CHAT ")) == 2
    for words in ("Version=2027.1", "version: 2027.1", first[:12], "mira GPT-4"):
        assert len(search(page, words)) == 1 and page.inner_text(".model-name") == "openai:gpt-4"
    page.goto("/certificates?annotation=version%3D2027.2")
    assert len(search(page, "mira")) == 1 and "version=2027.2" in page.inner_text("#also")
    page.click("tbody a")
    assert page.inner_text(".release").splitlines()[:2] == heads[0][:2]
    look(page, "certificate-release-phone")


def test_a_record_that_is_cut_says_so_wherever_it_is_on_the_page(page, server):
    for days, name in [(101, "cut"), *[(102, "cut whole")] * 49, (103, "cut")]:
        issued_ago(server.registry, days, release(name))
    visit(page, "?search=cut")
    (sign,) = page.locator(".left-out").all()
    assert "Only 1 of its 2 certificates is shown" in sign.inner_text()
    with page.expect_navigation():
        sign.locator("a").click()
    assert len(standings(page)) == 2 and not page.locator(".left-out").count()
    assert page.locator(".model h2").all_inner_texts() == ["cut"]


@pytest.mark.parametrize("fate", FATES)
def test_a_standing_has_one_word_everywhere(page, server, swaygate, monkeypatch, fate):
    monkeypatch.setenv("SWAYGATE_API_KEY", "page-key")
    id = with_fate(server.registry, fate, f"worded {fate}", days=60)["id"]
    word = fate.replace("_", " ")
    assert visit(page, f"?search={id}") == [word.capitalize()]
    assert page.inner_text(f"option[value={fate}]") == word.capitalize()
    page.click("tbody a")
    assert page.inner_text(".verdict") == word.capitalize()
    look(page, f"certificate-{fate}")
    badge = page.request.get(f"/certificates/{id}/badge.svg").text()
    assert re.search(f"swaygate: {word}[:<]", badge)
    at = ("--server", server.url)
    assert swaygate("certificates", "show", id, *at).out.startswith(f"{word.upper()}: ")
    assert f"  {word}  " in swaygate("certificates", "list", "--search", id, *at).out


def test_older_certificates_keep_the_filter(page, server):
    for _ in range(52):
        issued_ago(server.registry, 80, release("many"))
    issued_ago(server.registry, 81, release("other"))
    assert len(visit(page, "?subject_prefix=many")) == 50
    with page.expect_navigation():
        page.click("text=Older certificates")
    assert len(standings(page)) == 2 and page.locator("[rel=next]").count() == 0
    assert "Only 2 of its 52" in page.inner_text(".left-out")


def test_an_open_page_shows_no_pass_that_has_ended(page, server):
    certificate = issued_ago(server.registry, 80, release("open"))
    expiry = moment(certificate["expires_at"])
    page.clock.set_fixed_time(expiry - timedelta(seconds=2))
    assert visit(page, "?subject_prefix=open") == ["Passing"]
    page.clock.set_fixed_time(expiry)
    page.wait_for_selector(".standing:text('Expired')")
    page.route("**/v1/**", lambda route: route.abort())
    page.clock.set_fixed_time(expiry + timedelta(minutes=1))
    page.wait_for_selector("#checked:has-text('could not be checked')")
    assert page.inner_text("#releases") == ""


def test_production_is_shown_against_its_limit_on_a_phone_too(page, server):
    body = on_evidence(rate_check(0.01), report=plain_report(80, 20_000), subject={"name": "live"})
    certificate = issued_ago(server.registry, 12, body)
    monitor, midnight = Monitor(server.registry, None), datetime.now(UTC).replace(hour=0, minute=0)
    for day, flagged in enumerate((8, 10, 7, 26, 26, 26, 26, 26, 26, 26)):
        report = dated(plain_report(flagged, 2000), day, midnight - timedelta(10))
        monitor.observe(certificate["id"], report, Caller(None), datetime.now(UTC))
    page.set_viewport_size({"width": 360, "height": 740})
    assert visit(page, "?subject_prefix=live") == ["Passing"]
    issued, live, alarm = page.locator("tbody td").all()[1:]
    assert " of 1" in alarm.inner_text() and "limit" not in alarm.inner_text()
    assert not live.locator("meter").count()
    assert "within the limit of 1% at its issue" in issued.inner_text()
    assert "Measured 1.3% in 7 reports" in live.inner_text()
    assert live.locator(".toned.failed").inner_text() == "over the limit of 1%"
    assert "is at 1.3% since" in live.locator(".warning").inner_text()
    assert live.evaluate("cell => getComputedStyle(cell, '::before').content") == '"In production"'
    assert (page.locator(".dot.certified").count(), page.locator(".dot.failed").count()) == (3, 7)
    look(page, "production-phone")
    page.set_viewport_size({"width": 1280, "height": 800})
    look(page, "production")
    page.click("tbody a")
    assert "measured over a limit" in page.inner_text("#certificate .notice.bad")
    assert page.locator(".dot.failed").count() == 7
    page.set_viewport_size({"width": 360, "height": 740})
    look(page, "certificate-production-phone")
