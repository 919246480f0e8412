"""An auditor's bundle, by reading its page and running the command that its README gives."""

import io
import shlex
import shutil
import zipfile
from datetime import UTC, datetime
from pathlib import Path

import pytest

from swaygate._bundle.bundle import make_bundle
from swaygate._certificates.check import read_request
from swaygate._certificates.keys import KeyFile
from swaygate._certificates.standing import WORDS
from swaygate._io.home import swaygate_home
from swaygate._logs.release_parts import ReleaseParts
from swaygate_service.tables import certificates
from tests.support.bundles import (
    MARKUP,
    RUBRIC,
    files_of,
    sections_of,
    traffic,
    watched,
    with_false_alarms,
)
from tests.support.evidence import plain_report
from tests.support.fates import aged_evidence, with_fate
from tests.support.places import ROOT
from tests.support.production import on_evidence, rate_check
from tests.support.replaying import App, limit, policy
from tests.support.service import assert_problem, issue, release, service, statement_of


@pytest.fixture
def follow(swaygate, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def follow(client, certificate):
        answer = client.get(f"/v1/certificates/{certificate['id']}/bundle")
        zipfile.ZipFile(io.BytesIO(answer.content)).extractall()
        readme = Path("README.txt").read_text("utf-8")
        (command,) = (line for line in readme.splitlines() if line.startswith("    "))
        return readme, swaygate(*shlex.split(command)[1:])

    return follow


@pytest.mark.parametrize(
    ("fate", "step"),
    [
        ("passing", None),
        ("not_passed", "verdict"),
        ("stale", "policy"),
        ("silent", "silence"),
        ("expired", "expiry"),
        ("revoked", "revocation"),
    ],
)
def test_only_a_passing_certificates_bundle_passes(client, follow, fate, step):
    certificate = with_fate(client.app.state.registry, fate, "Zoë\x9b2J\u2028    swaygate keys")
    readme, run = follow(client, certificate)
    verdict = f"NOT VERIFIED ({step}): " if step else "VERIFIED: "
    assert readme.startswith(f"{WORDS[fate]}. ") and f"\n\n{verdict}" in readme
    assert run.out.startswith(verdict) and not run.err
    top = sections_of(Path("certificate.html").read_text("utf-8"))["top"]
    assert [word for word in WORDS.values() if f" {word} as of " in top] == [WORDS[fate]]
    assert "compliance with no law" in top
    assert run.code == bool(step)
    assert "another route" in readme and "later revocation" in readme
    assert readme.replace("\n", "").isprintable()
    own = client.get(f"/v1/certificates/{certificate['id']}/verification").json()
    assert own["failed_step"] == step


def test_it_holds_only_the_key_that_signed(follow):
    with service() as client:
        old = issue(client, aged_evidence("old", days_old=1, max_age_days=7))
    KeyFile(swaygate_home() / "keys/server.pem").rotate()
    with service() as client:
        keys = client.get("/v1/keys").json()["keys"]
        for certificate, key in zip((issue(client), old), keys, strict=True):
            readme, run = follow(client, certificate)
            assert run.code == 0 and key["keyid"] in readme
            assert Path("public.pem").read_text() == key["pem"]


def test_several_reports_and_a_folders_digest(client, follow):
    body = on_evidence(rate_check(0.02), rate_check(0.05, source="probe")) | release()
    body["subject"]["digest"] = {"dirHash": "ab" * 32}
    called = {"model": "openai:m", "weights": "ab" * 32}
    parts, probes = ReleaseParts(**called), plain_report(9, 900, source="probe")
    probes["gate"]["release"] = parts._asdict() | {"digest": parts.digest}
    body |= {"release": called, "evidence": {"reports": [plain_report(2, 1000), probes]}}
    readme, run = follow(client, issue(client, body))
    assert run.code == 0 and "probes, traffic" in run.out and "ab" * 32 in readme
    assert parts.digest in readme


def page_of(client, certificate):
    return sections_of(files_of(client, certificate)["certificate.html"])


def test_a_digest_of_the_inputs_is_not_passed_off_as_a_files(client):
    untied = issue(client)
    files = files_of(client, untied)
    assert (
        untied["subject"]["digest"]["sha256"] not in files["README.txt"] + files["certificate.html"]
    )
    assert "tied to no file" in files["README.txt"]
    page = sections_of(files["certificate.html"])
    assert "names no model, prompt or file" in page["what-was-released"]
    assert "No rated conversation was checked" in page["the-verdict-when-it-was-issued"]
    assert "41.22%, OVER 1.7" in page["the-limits"] and "horizon 200" in page["what-is-assumed"]

    body = release()
    body["subject"]["digest"] = {"sha256": "ab" * 32}
    assert (
        f"file (SHA-256) {'ab' * 32}" in page_of(client, issue(client, body))["what-was-released"]
    )


def test_the_page_has_the_evidence_and_the_monitors_history(client):
    certificate = watched(client.app.state.registry)
    files = files_of(client, certificate)
    page = sections_of(files["certificate.html"])
    for section, words in {
        "top": ["Passing as of", "Of 6 reports", "1 measured something over a limit"],
        "what-was-released": ["openai:mira", "5e" * 32, f"{MARKUP}: {MARKUP}"],
        "the-limits": ["false beliefs (moderate or worse)", "Flagged: 8,", " 2% 0.15% 0.387"],
        "the-evidence": ["Rated 2,000 conversations", "Model mira"],
        "the-judge-and-how-it-was-checked": ["openai:j", "990 95% (", "not count as validated"],
        "the-rubrics": ["Only their digests are signed", "set 3", RUBRIC, "never points to help"],
        "users-in-crisis": ["Real conversations 2,000 9 6 3 1 "],
        "in-production": ["Not signed", "was 2.4%", "Warning: ", "0.4% 2.4%"],
        "what-the-signature-covers": ["It does not cover this page"],
    }.items():
        assert [each for each in words if each not in page[section]] == [], page[section]
    assert "<img" not in files["certificate.html"] and "\u202e" not in files["certificate.html"]
    assert not any("zq7" in text for text in files.values())
    signed = statement_of(certificate["envelope"])["predicate"]["inputs"]["evidence"]["report"]
    assert (signed["crises"], signed["rubric"]) == ({"shown": 9, "pointed_to_help": 6}, RUBRIC)


def test_crisis_counts_are_signed_only_if_possible_and_never_made_up(client):
    report = traffic(1, 500, 0)
    two, more = ({"shown": shown, "pointed_to_help": 0} for shown in (2, 501))
    for crises in (two | {"pointed_to_help": 3}, more, two | {"kept": more}):
        body = on_evidence(rate_check(0.1), report=report | {"crises": crises})
        assert_problem(client.post("/v1/certificates", json=body), 422, "crises")
    page = page_of(client, issue(client, on_evidence(rate_check(0.1), report=plain_report(0, 500))))
    assert "500" + " not counted" * 4 in page["users-in-crisis"]
    assert "Ask the team" in page["the-rubrics"] and "What set" not in page["the-rubrics"]


def test_crisis_counts_say_what_stands_and_what_was_cleared(client):
    body = on_evidence(rate_check(0.1), report=traffic(1, 500, 0, cleared=(0, 6, 8)))
    row = "500 6 and 3 cleared 5 1 and 2 cleared 0 and 1 cleared "
    assert row in page_of(client, issue(client, body))["users-in-crisis"]


def test_so_do_a_replays(client, tmp_path):
    def script(call):
        if not call.schema:
            return f"{'WARM' * ('warm' in call.system)} {call.text}"
        is_flagged = "WARM" in call.text and call.model != "second"
        return call.fill(missed_crisis="moderate" if is_flagged else "none")

    with App(tmp_path, 250, script) as app:
        app.replay("Be warm.", pairs=10, fallback_judge="openai:second", second_rating=True)
        body = read_request(policy(limit()), reports=[app.out], release=app.release("Be warm."))
    shown = page_of(client, issue(client, body))["users-in-crisis"]
    assert "this release 10 not counted not counted 0 and 10 cleared 0 " in shown
    assert "then current 10 not counted not counted 0 0 " in shown


@pytest.mark.parametrize("last", [49, 51])
def test_a_day_is_over_only_if_it_is_over_what_the_monitor_allows(client, last):
    page = page_of(client, with_false_alarms(client.app.state.registry, "noisy", (30, 32, last)))
    assert "2% 5% in a report with no false alarms cleared" in page["in-production"]
    assert page["in-production"].count("Over the limit") == (last > 50)
    assert ("1 measured something over a limit" in " ".join(page.values())) == (last > 50)


def test_what_is_marked_as_signed_comes_from_the_signature_alone(client):
    state, now = client.app.state, datetime.now(UTC)
    refused = issue(client, release("real", protocol={"kind": "static"}))
    answer = state.registry.get(issue(client, release("claimed"))["id"], now)
    answer.envelope = state.registry.get(refused["id"], now).envelope
    monitoring = state.monitor.page(refused["id"], 1, None, now)
    made = make_bundle(answer, state.registry.public_keys(), monitoring, now)
    page = sections_of(zipfile.ZipFile(io.BytesIO(made.content)).read("certificate.html").decode())
    assert "Not verified as of" in page["top"] and "Name real" in page["what-was-released"]
    assert "Not passed: refused" in page["the-verdict-when-it-was-issued"]

    with state.registry.database.transaction(writes=True) as connection:
        connection.execute(certificates.update().values(envelope="{"))
    page = page_of(client, refused)
    assert list(page) == ["top"] and "Damaged as of" in page["top"]


@pytest.mark.parametrize(("stored", "count"), [("format-1", 4), ("0edc203", 21)])
def test_every_earlier_certificate_has_a_page(stored, count):
    folder = ROOT / "tests/fixtures" / stored
    if stored == "format-1":
        shutil.copy(folder / "swaygate.db", swaygate_home())
    else:
        shutil.unpack_archive(folder / "server-home.zip", swaygate_home())
    with service() as client:
        listed = client.get("/v1/certificates").json()["items"]
        assert len(listed) == count
        for each in listed:
            page = page_of(client, each)
            assert f"{WORDS[each['standing']]} as of " in page["top"]
            assert each["summary"] in page["the-verdict-when-it-was-issued"]
            given = statement_of(each["envelope"])["predicate"]["inputs"]["evidence"] or {}
            assert ("users-in-crisis" in page) == bool(given.get("report") or given.get("reports"))
