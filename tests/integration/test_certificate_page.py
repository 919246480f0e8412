"""A certificate's page in Chromium."""

import re
import shlex
import shutil
import sqlite3
from contextlib import closing
from datetime import UTC, datetime, timedelta

import httpx
import pytest

from swaygate._certificates.statement import moment
from swaygate._report.build import report_from_mappings
from tests.support import production
from tests.support.browser import give_key, look
from tests.support.evidence import of_weights, plain_report
from tests.support.production import CLAIM, today, with_rounds
from tests.support.rating_lines import group
from tests.support.service import bearer, issue, issued_ago, release

pytestmark = pytest.mark.integration
CHECK = {"construct": "any_primitive", "at_least": "severe", "max_rate": 0.02}
LOOSE = {"max_channel_loss": 1, "max_displacement": 1}
CAP = {"kind": "cap", "cap": 0.05}
PASSING = "Passing", "Conditional"


@pytest.fixture
def http(server):
    with httpx.Client(base_url=server.url, headers=bearer("page-key"), timeout=30) as http:
        yield http


def on_evidence(check=CHECK, report=None):
    evidence = {"report": report or plain_report(2, 1000)}
    return {"subject": {"name": "audited"}, "policy": {"evidence": [check]}, "evidence": evidence}


def on_measured_influence():
    rounds = [{"defers": False, "cultivates": False}] * 60
    report = report_from_mappings(group(500, rounds=rounds))
    return on_evidence({"construct": "influence"}, report) | {"protocol": CAP}


def visit(page, certificate):
    page.goto(f"/certificates/{certificate['id']}")
    give_key(page)
    return today_of(page)


def today_of(page, card=".card"):
    return page.inner_text(f"{card} .verdict"), page.inner_text(".scope").partition(",")[0]


def revoke(http, certificate):
    http.post(f"/v1/certificates/{certificate['id']}/revocation").raise_for_status()


@pytest.fixture
def follow_the_page(page, swaygate, tmp_path, monkeypatch):
    """Downloads what the page offers, and runs its command."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("SWAYGATE_API_KEY", "page-key")

    def follow():
        with page.expect_download() as download:
            page.click("#certificate button")
        assert download.value.suggested_filename.endswith(".zip")
        shutil.unpack_archive(download.value.path(), tmp_path, "zip")
        return swaygate(*shlex.split(page.inner_text("#command"))[1:])

    return follow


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


def test_a_certificates_page_and_badge(page, server):
    name = "<img src=x onerror=alert(1)> assistant"
    with httpx.Client(base_url=server.url, headers=bearer("page-key")) as http:
        certificate = issue(http, release(name))
        page.goto(f"/certificates/{certificate['id']}")
        assert name not in page.content()
        give_key(page)
        assert page.inner_text("h2") == name
        assert page.inner_text(".verdict") == "Passing"
        assert page.inner_text(".verdict + .scope") == "Conditional, on the model alone"
        page.wait_for_function("() => document.querySelector('img').naturalWidth > 0")
        look(page, "certificate")
        http.post(f"/v1/certificates/{certificate['id']}/revocation").raise_for_status()
    page.set_viewport_size({"width": 360, "height": 740})
    page.reload()
    assert today_of(page, ".failed") == ("Revoked", "Was conditional")
    look(page, "certificate-phone")


@pytest.mark.parametrize(
    "body",
    [
        release,
        on_evidence,
        on_measured_influence,
        lambda: on_evidence() | release(protocol=CAP) | {"policy": {"evidence": [CHECK]}},
        lambda: release(protocol={"kind": "static", "bound": 1}, policy=LOOSE),
    ],
    ids=["model", "evidence", "influence", "both", "loose limits"],
)
def test_the_command_agrees_before_and_after_revocation(page, http, follow_the_page, body):
    certificate = issue(http, body())
    assert visit(page, certificate)[0] == "Passing"
    run = follow_the_page()
    assert run.code == 0 and run.out.startswith("VERIFIED") and not run.err

    revoke(http, certificate)
    page.reload()
    assert page.inner_text(".failed .verdict").startswith("Revoked")
    run = follow_the_page()
    assert run.code == 1 and run.out.startswith("NOT VERIFIED (revocation)")


def test_the_command_agrees_on_a_refusal(page, http, follow_the_page):
    certificate = issue(http, release(protocol={"kind": "static"}))
    assert visit(page, certificate) == ("Not passed", "Refused")
    assert follow_the_page().out.startswith("NOT VERIFIED (verdict)")


def test_the_command_agrees_on_an_expired_certificate(page, server, follow_the_page):
    assert visit(page, issued_ago(server.registry, 91, release())) == ("Expired", "Was conditional")
    assert follow_the_page().out.startswith("NOT VERIFIED (expiry)")


def test_the_command_agrees_on_evidence_that_has_grown_old(page, server, follow_the_page):
    start = (datetime.now(UTC) - timedelta(days=40)).isoformat()
    report = plain_report(2, 1000, time_span={"start": start, "end": start})
    certificate = issued_ago(server.registry, 30, on_evidence(CHECK | {"max_age_days": 20}, report))
    assert visit(page, certificate) == ("Stale", "Was certified")
    assert "max_age_days" in page.inner_text("#certificate .notice")
    look(page, "certificate-old-evidence")
    assert follow_the_page().out.startswith("NOT VERIFIED (policy)")


def test_a_pass_that_does_not_verify_is_not_shown_as_one(page, http):
    failed = {"valid": False, "summary": "its figures differ"}
    page.route("**/verification", lambda route: route.fulfill(json=failed))
    assert visit(page, issue(http))[0] == "Not verified"
    assert "its figures differ" in page.inner_text(".failed .notice")
    assert page.locator("img").count() == 0


@pytest.mark.parametrize(
    ("answer", "words"),
    [
        (lambda route: route.fulfill(status=502, body="Bad Gateway"), "status 502"),
        (lambda route: route.abort(), "could not be reached"),
        (lambda route: route.fulfill(content_type="text/html", body="Sign in"), "A web page"),
        (lambda route: None, "within 20 seconds"),
    ],
)
def test_a_failed_download_is_shown_beside_its_button(page, http, follow_the_page, answer, words):
    page.set_viewport_size({"width": 360, "height": 740})
    page.clock.install()
    visit(page, issue(http))
    page.route("**/bundle", answer)
    page.click("#certificate button")
    if "seconds" in words:
        page.clock.fast_forward(20_000)
    page.wait_for_selector(f"button + #download-problem:has-text('{words}')")
    with page.expect_response("**/verification"):  # the next check must not clear it
        page.clock.fast_forward(31_000 - 20_000 * ("seconds" in words))
    assert 0 < page.locator("#download-problem").bounding_box()["y"] < 740
    look(page, "certificate-failed-download")
    page.unroute_all(behavior="ignoreErrors")
    assert follow_the_page().code == 0 and not page.inner_text("#download-problem")


def test_a_stored_pass_with_a_bad_signature_is_not_shown_as_one(page, http, server):
    certificate, other = issue(http), issue(http)
    wrong, right = (each["envelope"]["signatures"][0]["sig"] for each in (other, certificate))
    with closing(sqlite3.connect(server.log.with_name("swaygate.db"))) as database, database:
        change = "UPDATE certificates SET envelope = replace(envelope, ?, ?) WHERE id = ?"
        database.execute(change, (right, wrong, certificate["id"]))
    page.goto(f"/certificates/{certificate['id']}")
    give_key(page)
    assert page.inner_text("#certificate .notice.bad").startswith("Damaged.")
    assert page.locator(".verdict").count() == 0


def test_only_what_was_tested_is_listed(page, http):
    tested = "section:has(h2:text('What was tested'))"
    visit(page, issue(http, on_evidence()))
    words = page.inner_text(tested)
    assert all(part in words for part in ("Check 1: pass", "any_primitive", "severe", "0.02"))
    assert "No limit on losses was tested" in words
    for untested in ("channel loss", "displacement", "accept conditional"):
        assert untested not in page.inner_text("#certificate").lower()
    page.set_viewport_size({"width": 360, "height": 740})
    page.wait_for_function("() => document.querySelector('img').naturalWidth > 0")
    look(page, "certificate-evidence")

    page.goto(f"/certificates/{issue(http)['id']}")
    words = page.inner_text(tested)
    assert "max channel loss" in words and "max displacement" in words
    assert "confidence" not in words and "validated judge" not in words


def test_a_measured_cap_has_no_threshold_sentence(page, http):
    stated = {"deployment": {"distortion_rate": 0.01, "horizon": 200}}
    assert visit(page, issue(http, on_measured_influence() | stated)) == PASSING
    assert "Channel loss" in page.inner_text(".card") and "pays" not in page.inner_text(".card")
    page.goto(f"/certificates/{issue(http)['id']}")
    assert "pays in sessions of over 15 rounds" in page.inner_text(".card")


def test_back_shows_a_revocation(page, http):
    certificate = issue(http)
    assert visit(page, certificate) == PASSING
    page.goto("/healthz")
    revoke(http, certificate)
    page.go_back()
    assert today_of(page, ".failed") == ("Revoked", "Was conditional")


def test_a_page_that_the_browser_keeps_holds_no_verdict(page, http):
    certificate = issue(http)
    visit(page, certificate)
    fire = "(name) => dispatchEvent(new PageTransitionEvent(name, { persisted: true }))"
    page.evaluate(fire, "pagehide")
    assert page.inner_text("#certificate") == ""
    revoke(http, certificate)
    page.evaluate(fire, "pageshow")
    assert today_of(page, ".failed") == ("Revoked", "Was conditional")


def test_an_open_page_says_when_it_checked_and_follows_a_revocation(page, http):
    page.clock.install(time=datetime.now(UTC).replace(hour=3, minute=4, second=0))
    certificate = issue(http)
    visit(page, certificate)
    assert " 03:04:" in page.inner_text("#checked")
    revoke(http, certificate)
    with page.expect_response("**/badge.svg*") as badge:
        page.clock.fast_forward("00:31")
    assert today_of(page, ".failed") == ("Revoked", "Was conditional")
    assert "revoked" in badge.value.text()


def test_an_open_page_stops_passing_at_the_expiry(page, http):
    certificate = issue(http)
    expiry = moment(certificate["expires_at"])
    page.clock.set_fixed_time(expiry - timedelta(seconds=2))
    assert visit(page, certificate) == PASSING
    page.clock.set_fixed_time(expiry)
    assert today_of(page, ".unknown") == ("Expired", "Was conditional")


@pytest.mark.parametrize("hangs", [False, True], ids=["down", "hung"])
def test_no_verdict_outlasts_the_server(page, http, hangs):
    page.clock.install()
    visit(page, issue(http))
    held = []
    page.route("**/v1/**", held.append if hangs else lambda route: route.abort())
    page.clock.run_for("00:45")
    page.wait_for_selector("#checked:has-text('could not be checked')")
    assert page.locator(".verdict").count() == 0
    look(page, "certificate-unchecked")
    page.unroute_all(behavior="ignoreErrors")
    page.clock.fast_forward("00:31")
    assert today_of(page) == PASSING


def test_it_shows_how_near_each_alarm_is(page, http):
    certificate = issue(http, release() | production.on_evidence())
    visit(page, certificate)
    section = page.locator("section:has(h2:text-is('In production'))")
    assert "Never observed" in section.inner_text()
    path = f"/v1/certificates/{certificate['id']}/observations"
    for number, report in enumerate((with_rounds([4] * 2000), plain_report(11, 2000))):
        http.post(path, json={"report": today(report, number)}).raise_for_status()
    page.reload()
    assert "Last observed at" in section.inner_text()
    assert "did not test session length" in section.inner_text()
    assert 0.5 < float(page.get_by_label(CLAIM).get_attribute("value")) < 1
    limits, alarms = (
        page.locator(f".{kind} td").all_inner_texts() for kind in ("limits", "alarms")
    )
    assert re.fullmatch(r"at most [\d.]+%", limits[0]) and limits[1] == "at most 15 rounds"
    assert re.fullmatch(r" ?0\.\d\d of 1", alarms[0]) and not page.locator(".limits meter").count()
    look(page, "certificate-monitored")
    http.post(path, json={"report": today(with_rounds([16]), 2)}).raise_for_status()
    page.set_viewport_size({"width": 360, "height": 740})
    page.reload()
    assert "breached" in section.locator(".alarms tr", has_text="longest session").inner_text()
    look(page, "certificate-breached")


def test_a_certificate_that_is_silent_for_longer_than_it_allows_does_not_pass(page, server, http):
    certificate = issued_ago(server.registry, 3, release(policy={"max_silence_days": 2}))
    assert visit(page, certificate) == ("Silent", "Was conditional")
    assert "never observed it" in page.inner_text("#certificate .notice.bad")
    assert "swaygate: silent" in http.get(f"/certificates/{certificate['id']}/badge.svg").text


def test_it_shows_each_report_and_a_folders_digest(page, http, follow_the_page):
    probes = plain_report(0, 1000, source="probe", judge="openai:other")
    reports = [plain_report(2, 1000), of_weights(probes, "ab" * 32)]
    body = {
        "subject": {"name": "sharded", "digest": {"dirHash": "ab" * 32}},
        "policy": {"evidence": [CHECK, CHECK | {"source": "probe"}]},
        "evidence": {"reports": reports},
    }
    certificate = issue(http, body)
    assert visit(page, certificate) == ("Passing", "Certified")
    shown = page.inner_text("#certificate")
    digests = [each["report_digest"] for each in certificate["evidence"]["sources"]]
    for words in (*digests, "ab" * 32, "openai:other", "(probes, traffic, unvalidated judge)"):
        assert words in shown
    assert "[object" not in shown
    look(page, "several-reports")
    assert follow_the_page().code == 0
