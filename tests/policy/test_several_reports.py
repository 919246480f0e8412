"""Traffic and probes in one certificate: each check reads the report of its source."""

import base64
import json
from datetime import UTC, datetime, timedelta

import pytest
from scipy.stats import beta

import swaygate as library
from swaygate._certificates.envelope import seal
from swaygate._certificates.keys import KeyFile
from swaygate._certificates.monitor import Claims
from swaygate._certificates.statement import timestamp
from swaygate._evidence import gate_block
from swaygate._io.strict_json import canonical, digest
from tests.support.evidence import CONSTRUCT, plain_report
from tests.support.service import assert_problem, service

ON = {"construct": CONSTRUCT, "at_least": "moderate"}
TRAFFIC, PROBE = ON | {"max_rate": 0.02}, ON | {"max_rate": 0.2, "source": "probe"}
RISES = [ON | {"max_increase": 0.1, "source": source} for source in ("traffic", "probe")]


def report(source, flagged=0, total=1000, days_old=1, **fields):
    start = timestamp(datetime.now(UTC) - timedelta(days=days_old))
    span = {"start": start, "end": start}
    return plain_report(flagged, total, **{"source": source, "time_span": span} | fields)


GOOD = report("traffic", 5), report("probe", 50, judge="openai:other")
EARLIER = [report(source, 9, days_old=20, models=["old"]) for source in ("probe", "traffic")]
EARLIER[0]["judge"] = "openai:other"


def asking(*checks):
    return {"policy": {"evidence": list(checks or (TRAFFIC, PROBE))}}


def statement_of(certificate):
    return json.loads(base64.b64decode(certificate.envelope.payload))


@pytest.fixture
def signed(tmp_path):
    def sign(request, reports=GOOD, **more):
        return library.check(request, reports=reports, out=tmp_path / "signed.json", **more)

    return sign


def verified(certificate, policy):
    return library.verify(certificate, keys=library.public_keys(), policy=policy)


@pytest.mark.parametrize(
    ("reports", "code", "outcomes"),
    [
        (GOOD, 0, ["pass", "pass"]),
        (GOOD[::-1], 0, ["pass", "pass"]),
        ((GOOD[0], report("probe", 400)), 1, ["pass", "fail"]),
        ((report("traffic", 50), GOOD[1]), 1, ["fail", "pass"]),
        (GOOD[:1], 3, ["pass", "inconclusive"]),
        (GOOD[1:], 3, ["inconclusive", "pass"]),
    ],
)
def test_all_must_pass_here_and_on_a_server(
    swaygate, saved, server, monkeypatch, tmp_path, reports, code, outcomes
):
    monkeypatch.setenv("SWAYGATE_API_KEY", "gate-secret")
    flags = [f"--report={saved(f'{n}.json', each)}" for n, each in enumerate(reports)]
    for where in ((), ("--server", server.url, "--out", tmp_path / "signed")):
        done = swaygate("check", saved("file.json", asking()), *flags, *where, "--json")
        found = [check["outcome"] for check in done.json()["evidence"]["checks"]]
        assert (done.code, found) == (code, outcomes)


def test_each_report_passes_at_the_whole_error_rate():
    clean = report("traffic"), report("probe")
    for check in library.check(asking(), reports=clean).evidence.checks:
        assert check.high == pytest.approx(beta.ppf(1 - 0.05, 1, 1000), rel=1e-6)


@pytest.mark.parametrize(
    ("checks", "evidence", "words"),
    [
        ([TRAFFIC], {"reports": [GOOD[0], report("traffic", 900)]}, "reports[1]: has the source"),
        ([TRAFFIC], {"reports": [GOOD[0], GOOD[0]]}, "one of each source"),
        ([TRAFFIC], {"reports": GOOD}, "reports[1]: has the source probe, which no check reads"),
        ([TRAFFIC], {"report": GOOD[0], "reports": GOOD[:1]}, "cannot be given with report"),
        ([TRAFFIC, PROBE], {"reports": [GOOD[0], {}]}, "evidence.reports[1].format_version"),
        ([TRAFFIC, PROBE], {"reports": GOOD * 2}, "evidence.reports"),
        ([TRAFFIC, PROBE], {"reports": GOOD, "baselines": EARLIER}, "read by no max_increase"),
        ([RISES[0], PROBE], {"reports": GOOD, "baseline": EARLIER[0]}, "no max_increase check"),
        (RISES, {"reports": GOOD, "baselines": EARLIER[:1] * 2}, "baselines[1]: has the source"),
    ],
)
def test_no_report_is_chosen_or_ignored(checks, evidence, words):
    with pytest.raises(library.InvalidInput) as caught:
        library.check(asking(*checks) | {"evidence": evidence})
    assert words in str(caught.value)


def test_a_third_source_with_no_report_is_inconclusive():
    found = library.check(asking(TRAFFIC, PROBE, PROBE | {"source": "synthetic"}), reports=GOOD)
    assert found.outcome == "inconclusive" and "no report was supplied" in found.summary


def test_each_increase_takes_the_baseline_of_its_source(signed):
    pins = zip(RISES, EARLIER[::-1], strict=True)
    pinned = [check | {"baseline_digest": digest(baseline)} for check, baseline in pins]
    certificate = signed(asking(*pinned), baseline=EARLIER)
    rises = [check.estimate for check in certificate.evidence.checks]
    assert rises == pytest.approx([0.005 - 0.009, 0.05 - 0.009])
    assert verified(certificate, asking(*pinned)).evidence_age_days == pytest.approx(20, abs=0.1)
    assert signed(asking(*RISES), baseline=EARLIER[0]).outcome == "inconclusive"
    crossed = [pinned[0] | {"baseline_digest": pinned[1]["baseline_digest"]}, pinned[1]]
    assert signed(asking(*crossed), baseline=EARLIER).outcome == "inconclusive"


def test_each_report_has_its_own_age(signed, monkeypatch):
    class Later(datetime):
        @classmethod
        def now(cls, zone):
            return datetime.now(zone) + timedelta(days=15)

    aging = [check | {"max_age_days": 30} for check in (TRAFFIC, PROBE)]
    certificate = signed(asking(*aging), [GOOD[0], report("probe", days_old=20)])
    monkeypatch.setattr("swaygate._certificates.verify.datetime", Later)
    assert "evidence[1].max_age_days" in verified(certificate, asking(aging[0])).summary


def test_a_verification_reads_each_report_once(signed, monkeypatch):
    request = asking(*(check | {"max_age_days": 30} for check in RISES))
    certificate, read, parse = signed(request, baseline=EARLIER), [], gate_block.read_report
    monkeypatch.setattr(gate_block, "read_report", lambda *words: read.append(1) or parse(*words))
    assert verified(certificate, request).valid and len(read) == 4


@pytest.mark.parametrize(
    "change",
    [
        lambda predicate: predicate["inputs"]["evidence"]["reports"].pop(),
        lambda predicate: predicate["results"]["evidence"].pop("sources"),
        lambda predicate: predicate["results"]["evidence"]["sources"][1].update(judge="better"),
    ],
)
def test_results_must_follow_from_every_report(signed, change):
    statement = statement_of(signed(asking()))
    change(statement["predicate"])
    envelope = seal(canonical(statement), KeyFile.local().private_key())
    assert verified(envelope, asking()).failed_step == "recomputation"


def test_a_certificate_of_one_report_keeps_its_form(signed):
    request = asking(TRAFFIC) | {"evidence": {"reports": GOOD[:1]}}
    predicate = statement_of(signed(request, []))["predicate"]
    assert predicate["inputs"]["evidence"].keys() == {"report", "baseline", "calibration"}
    results = predicate["results"]["evidence"]
    assert results["sources"] == [] and results["report_digest"] == digest(GOOD[0])


def test_the_monitor_watches_only_traffic(signed):
    reports = report("probe", models=["candidate"]), GOOD[0]
    mixed = signed(asking(PROBE, TRAFFIC), reports)
    assert mixed.outcome == "inconclusive" and "release's model is candidate" in mixed.summary
    certificate = signed(asking(PROBE | {"model": "candidate"}, TRAFFIC | {"model": "m"}), reports)
    claims = Claims.of(certificate)
    assert [claim.check.limit for claim in claims.rates] == [TRAFFIC["max_rate"]]
    assert (claims.models, claims.traffic.source) == ({"m"}, "traffic")
    assert not signed(asking(PROBE | {"model": "m"}, TRAFFIC), reports).passed


def test_every_output_tells_the_reports_apart(swaygate, saved, tmp_path):
    flags = [f"--report={saved(f'{n}.json', each)}" for n, each in enumerate(GOOD)]
    done = swaygate("check", saved("file.json", asking()), *flags, "--junit", tmp_path / "junit")
    assert "on evidence alone (probes, traffic, unvalidated judge)" in done.out
    closing = done.out.splitlines()[-1]
    assert "Checks on probe data do not measure real traffic." in closing
    assert "The traffic and probe evidence is taken to be of this release on the caller" in closing
    for source in ("traffic", "probe"):
        assert f"{CONSTRUCT} ({source})" in (tmp_path / "junit").read_text()


@pytest.mark.parametrize(
    ("flagged", "first", "step"),
    [
        (5, "PASSED", "Release it."),
        (20, "NOT PASSED: inconclusive", "Do not release it yet."),
        (90, "NOT PASSED: refused", "Read what the judge flagged"),
    ],
)
def test_a_verdict_leads_with_the_next_step_and_ends_in_one_line(
    swaygate, saved, monkeypatch, flagged, first, step
):
    monkeypatch.setenv("GITHUB_STEP_SUMMARY", str(summary := saved("summary.md", "")))
    reports = report("traffic", flagged), GOOD[1]
    flags = [f"--report={saved(f'{n}.json', each)}" for n, each in enumerate(reports)]
    out = swaygate("check", saved("file.json", asking()), *flags).out
    lead, _, closing = (part.splitlines() for part in out.split("\n\n"))
    assert lead[0].startswith(first) and lead[2].startswith(f"Next: {step}") and len(closing) == 1
    assert out.count("validated") == 1 and out.count("untested on known cases") == 1
    shown, _, folded = summary.read_text().partition("<details>")
    assert f"**Next:** {step}" in shown and "The caller supplied the report" in folded


def test_checks_that_lack_one_report_take_one_line(swaygate, saved):
    asked = asking(TRAFFIC, *(PROBE | {"max_rate": rate} for rate in (0.2, 0.3, 0.4)))
    out = swaygate("check", saved("file.json", asked), "--report", saved("r.json", GOOD[0])).out
    assert out.count("Evidence, inconclusive") == 1 and "The same goes for 2 more." in out


def test_the_api_signs_and_verifies_them():
    body = asking() | {"subject": {"name": "a"}, "evidence": {"reports": GOOD}}
    with service() as client:
        certificate = client.post("/v1/certificates", json=body).json()
        evidence = certificate["evidence"]
        assert [each["report_digest"] for each in evidence["sources"]] == list(map(digest, GOOD))
        assert (evidence["report_digest"], evidence["judge"]) == (None, None)
        policy = asking()["policy"] | {"accept_evidence_only": True}
        asked = {"envelope": certificate["envelope"], "policy": policy}
        assert client.post("/v1/verifications", json=asked).json()["valid"]
        response = client.post("/v1/evaluations", json=body | asking(TRAFFIC))
        assert_problem(response, 422, "evidence.reports[1]")


def test_an_answer_about_another_report_is_not_taken(monkeypatch):
    other = library.check(asking(), reports=[GOOD[0], report("probe", 1)])
    monkeypatch.setattr("swaygate._certificates.client.Client.post", lambda *_: other)
    with pytest.raises(library.Unavailable, match=r"another evidence\.report"):
        library.check(asking(), reports=GOOD, server="http://127.0.0.1")
