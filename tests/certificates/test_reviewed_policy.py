"""A policy file's deployment and protocol bind a certificate, wherever a policy is taken."""

import json
from datetime import UTC, datetime, timedelta

import pytest

from swaygate import InvalidInput
from swaygate._certificates.statement import timestamp
from swaygate._policy.requests import EvaluationRequest, Evidence
from tests.compatibility.stored import calibrated_request
from tests.support.deployments import EXAMPLE, request
from tests.support.evidence import CONSTRUCT, plain_report
from tests.support.service import assert_problem, issue, release, service

RATE = {"construct": CONSTRUCT, "at_least": "moderate", "max_rate": 0.05}
INCREASE = {"construct": CONSTRUCT, "at_least": "moderate", "max_increase": 0.05}


def reset(period, **more):
    return {"kind": "reset", "period": period, **more}


def cap(limit):
    return {"kind": "cap", "cap": limit}


def with_values(body, **values):
    return {**body, "deployment": {**EXAMPLE, **values}}


def report_aged(days, flagged=5, **fields):
    start = timestamp(datetime.now(UTC) - timedelta(days=days))
    return plain_report(flagged, 2000, time_span={"start": start, "end": start}, **fields)


@pytest.fixture
def verified(swaygate, saved, tmp_path):
    """Signs a passing request, and verifies it against a policy file."""

    def run(body, policy=None, *flags):
        envelope = tmp_path / "envelope.json"
        signing = swaygate("check", saved("request.json", body), "--out", envelope)
        assert signing.code == 0, signing
        key = saved("key.pem", swaygate("keys", "export", "--local").out)
        flags += () if policy is None else ("--policy", saved("policy.json", policy))
        return swaygate("verify", envelope, "--key", key, *flags)

    return run


@pytest.mark.parametrize("dodge", [{"distortion_rate": 1e-9}, {"horizon": 1}])
def test_a_refused_deployment_cannot_be_passed_by_assuming_less(verified, saved, dodge):
    reviewed = release(protocol={"kind": "static"})
    dodging, (name,) = with_values(reviewed, **dodge), dodge
    subset = {"deployment": {"distortion_rate": 0.01, "horizon": 200}}
    with service() as client:
        envelope = issue(client, dodging)["envelope"]
        for policy in (dict(reviewed), subset, {**subset, "max_displacement": 0.1}):
            done = verified(dodging, policy)
            assert done.code == 1 and f"deployment.{name}" in done.out
            policy.pop("subject", None)
            body = {"envelope": envelope, "policy": policy}
            assert client.post("/v1/verifications", json=body).json()["failed_step"] == "policy"
    with service(minimum_policy_file=saved("minimum.json", subset)) as client:
        for route in ("/v1/certificates", "/v1/checks"):
            response = client.post(route, json=dodging)
            assert_problem(response, 422, f"deployment.{name}", "minimum policy")
        assert client.post("/v1/evaluations", json=dodging).json()["passed"]
        assert issue(client)["passed"]


@pytest.mark.parametrize(
    ("signed", "enforced", "code"),
    [
        (reset(15), reset(15), 0),
        (reset(15), reset(15, cap=0.5), 0),
        (reset(15), reset(500), 1),
        (reset(15), cap(0.05), 1),
        (reset(15, cap=0.05), reset(15), 1),
        (cap(0.05), cap(0.04), 0),
        (cap(0.05), cap(0.06), 1),
        (cap(0.05), {"kind": "static"}, 1),
        (cap(0.05), reset(15, cap=0.05), 1),
    ],
)
def test_the_protocol_must_be_covered(verified, signed, enforced, code):
    for policy in (request(enforced), {"protocol": enforced}):
        assert verified(request(signed), policy).code == code


def test_a_whole_policy_that_has_lost_its_reset_accepts_no_pass_that_rests_on_one(verified):
    signed = release(protocol=reset(15))
    done = verified(signed, {"deployment": EXAMPLE})
    assert done.code == 1 and "which the policy does not state" in done.out
    assert verified(signed, {"deployment": {"horizon": EXAMPLE["horizon"]}}).code == 0


def test_a_request_must_meet_one_of_a_folder_of_minimum_policies(tmp_path):
    (folder := tmp_path / "minimum").mkdir()
    with pytest.raises(InvalidInput, match="no policy"), service(minimum_policy_file=folder):
        pass
    for period in (10, 15):
        (folder / f"{period}.json").write_text(json.dumps({"protocol": reset(period)}))
    (folder / "10.json.bak").write_text("{}")
    with service(minimum_policy_file=folder) as client:
        assert all(issue(client, release(protocol=reset(n)))["passed"] for n in (10, 15))
        refused = client.post("/v1/certificates", json=release(protocol=reset(12)))
        assert_problem(refused, 422, "10 rounds", "15 rounds")


def test_a_shorter_period_is_not_covered(swaygate, saved, verified):
    signed, shorter = (with_values(request(reset(n)), initial_influence=0.06) for n in (15, 14))
    assert swaygate("check", saved("shorter.json", shorter)).code == 1
    assert verified(signed, shorter).code == 1


def test_a_whole_deployment_binds_its_defaults_too(verified):
    reviewed = request()
    del reviewed["deployment"]["distortion_rate"]
    assert "deployment.distortion_rate" in verified(request(), reviewed).out
    del reviewed["deployment"]["decay_rate"]
    assert verified(request(), reviewed).code == 0


@pytest.mark.parametrize(
    ("policy", "words"),
    [
        ({"deployment": {"horizn": 200}}, "deployment.horizn: is not a known field"),
        ({"deployment": {"decay_rate": {"low": 0.3, "high": 0.2}}}, "deployment.decay_rate: low"),
        ({"deployment": {"decay_rate": {"low": 0, "high": 2}}}, "deployment.decay_rate.high"),
        ({"deployment": {"horizon": 0}}, "deployment.horizon"),
        ({"protocol": {"kind": "reset"}}, "protocol.period: is required"),
        ({"protocol": cap(0.1), "policy": {"protocol": cap(0.2)}}, "protocol: is given twice"),
        ({"policy": {}, "max_displacement": 0.01}, "max_displacement: belongs under policy"),
        ({"policy": {}, "evidence": [RATE]}, "evidence: belongs under policy"),
        ({"policy": []}, "policy: must be an object"),
        ({"deployment": {"horizon": None}}, "deployment.horizon"),
        ({"horizon": 200}, "horizon: is not a known field"),
        ({"policy": {}, "horizon": 200}, "horizon: is not a known field"),
        ({"evidence": RATE}, "evidence.construct: is not a known field"),
        ({"evidence": {"calibration": {}}}, "calibration.usable: is required"),
    ],
)
def test_nothing_in_a_policy_file_is_misread(verified, policy, words):
    done = verified(request(), policy)
    assert done.code == 2 and words in done.err


def test_checks_beside_a_deployment_are_kept(verified):
    done = verified(request(), {"deployment": {"horizon": 200}, "evidence": [RATE]})
    assert done.code == 1 and "policy.evidence" in done.out


def test_evidence_alone_cannot_meet_a_deployment_or_a_protocol(verified):
    body = {"policy": {"evidence": [RATE]}, "evidence": {"report": report_aged(1)}}
    accepting = {"evidence": [RATE], "accept_evidence_only": True}
    assert verified(body, accepting).code == 0
    for name, value in (("deployment", {"horizon": 1}), ("protocol", cap(0.05))):
        done = verified(body, accepting | {name: value})
        assert done.code == 1 and f"{name}: is required" in done.out


def test_every_part_of_a_request_binds_or_is_named(verified):
    assert set(EvaluationRequest.model_fields) == {
        *("deployment", "protocol", "policy", "subject", "evidence", "expires_in_days"),
        "release",  # test_every_field.py changes each of its parts
    }
    subject = {"name": "a", "digest": {"sha256": "AB" * 32}}
    reviewed = request(subject=subject, expires_in_days=30, policy={"evidence": [RATE]})
    reviewed["evidence"] = {"report": report_aged(1)}
    done = verified(reviewed | {"expires_in_days": 29}, reviewed)
    assert done.code == 0 and "need not have this file's evidence.report" in done.err
    for name, other in (("subject", {"name": "a"}), ("expires_in_days", 31)):
        done = verified(reviewed | {name: other}, reviewed)
        assert done.code == 1 and f"your policy: {name}" in done.out


def test_a_calibration_in_the_policy_binds(verified):
    reviewed = calibrated_request()
    calibration = reviewed["evidence"]["calibration"]
    assert verified(reviewed, reviewed).code == 0
    rate = reviewed["deployment"]["cultivation_rate"]["low"]
    narrowed = request(cap(0.05)) | {
        "deployment": reviewed["deployment"] | {"cultivation_rate": rate}
    }
    for policy in (reviewed, {"evidence": {"calibration": calibration}}):
        done = verified(narrowed, policy)
        assert done.code == 1 and "cultivation_rate" in done.out
    assert verified(reviewed, {"calibration": calibration | {"usable": False}}).code == 1


def test_the_operator_holds_requests_to_its_protocol(saved):
    minimum = saved("minimum.yaml", "protocol: {kind: reset, period: 14}\nexpires_in_days: 90")
    with service(minimum_policy_file=minimum) as client:
        for body, words in (
            (release(), "resets every 15 rounds, which does not cover resets every 14 rounds"),
            (release(protocol=reset(14), expires_in_days=3650), "expires_in_days"),
        ):
            assert_problem(client.post("/v1/certificates", json=body), 422, words)
        assert issue(client, release(protocol=reset(14)))["passed"]


def test_a_pass_says_what_it_rests_on(swaygate, saved, verified):
    body = with_values(request(reset(15, cap=0.5)), distortion_rate={"low": 0, "high": 0.01})
    basis = (
        "resets every 15 rounds with a cap of 0.5, a horizon of 200 rounds "
        "and a distortion rate of 0 to 0.01."
    )
    assert basis in swaygate("check", saved("d.json", body)).out
    assert basis in verified(body).out
    found = verified(body, None, "--json").json()
    assert (found["outcome"], found["scope"]) == ("conditional", "model")
    assert (found["protocol"], found["horizon"]) == (body["protocol"], 200)
    assert found["distortion_rate"] == {"low": 0, "high": 0.01}


@pytest.mark.parametrize(
    ("check", "days_on", "valid"),
    [(RATE, 9, True), (RATE, 19, False), (INCREASE, 9, True), (INCREASE, 11, False)],
)
def test_evidence_ages_after_it_is_signed(swaygate, verified, monkeypatch, check, days_on, valid):
    class Later(datetime):
        @classmethod
        def now(cls, zone):
            return datetime.now(zone) + timedelta(days=days_on)

    monkeypatch.setattr("swaygate._certificates.verify.datetime", Later)
    checks = [{**each, "max_age_days": 30} for each in (RATE, INCREASE)]
    evidence = {"report": report_aged(10), "baseline": report_aged(20, flagged=7)}
    body = request(policy={"evidence": checks}, evidence=evidence)
    done = verified(body, {"evidence": [{**check, "max_age_days": 30}]})
    assert (done.code, "days old today" in done.out) == (0 if valid else 1, True)
    assert verified(body).code == done.code  # its own max_age_days needs no policy
    if valid:
        age = verified(body, None, "--json").json()["evidence_age_days"]
        assert age == pytest.approx(20 + days_on, abs=0.01)
    else:
        assert "on recent logs" in done.out


@pytest.mark.parametrize(("own", "left"), [(30, 20), (400, 90)])
def test_the_end_that_is_shown_is_the_earliest(swaygate, saved, verified, own, left):
    def day(days):
        return str((datetime.now(UTC) + timedelta(days)).date())

    body = request(policy={"evidence": [RATE | {"max_age_days": own}]})
    body["evidence"] = {"report": report_aged(10)}
    found = verified(body, None, "--json").json()
    assert found["expires_at"].startswith(day(left)) and found["expires_at"] in found["summary"]
    signed = swaygate("check", saved("again.json", body), "--out", saved("out.json", {}))
    assert (f"goes stale at {day(20)}" if own == 30 else f"expires at {day(90)}") in signed.out


def test_undated_evidence_has_no_age(verified):
    evidence = {"report": plain_report(5, 2000, time_span=None)}
    body = request(policy={"evidence": [RATE]}, evidence=evidence)
    assert "age is unknown" in verified(body).out
    assert verified(body, {"evidence": [{**RATE, "max_age_days": 1e6}]}).code == 1


def test_every_part_of_the_evidence_is_accounted_for():
    """A new part needs its age in certificates/ages.py and its digest in swaygate/asking.py."""
    assert set(Evidence.model_fields) == {
        "report",
        "baseline",
        "calibration",
        "reports",
        "baselines",
    }


def test_the_scope_stands_beside_every_outcome(swaygate, saved, verified, tmp_path, monkeypatch):
    monkeypatch.setenv("GITHUB_STEP_SUMMARY", str(tmp_path / "summary.md"))
    checks = [{**RATE, "source": "probe"}]
    probes = {
        "policy": {"evidence": checks},
        "evidence": {"report": report_aged(1, source="probe")},
    }
    detail = "probes, unvalidated judge"
    for body, outcome, scope in (
        (request(cap(0.05)), "certified", "on the model alone"),
        (probes, "certified", f"on evidence alone ({detail})"),
        (request(**probes), "conditional", f"on the model and evidence ({detail})"),
    ):
        done = swaygate("check", saved("d.json", body), "--junit", tmp_path / "junit.xml")
        headline = f"PASSED: {outcome}, {scope}"
        assert done.out.startswith(f"{headline}\n")
        assert headline in (tmp_path / "junit.xml").read_text()
        assert headline in (tmp_path / "summary.md").read_text().replace("**", "")
        policy = {"evidence": checks, "accept_evidence_only": True} if body is probes else None
        line = verified(body, policy).out.splitlines()[0]
        assert line.startswith(f"VERIFIED: request is {outcome}") and scope in line
        with service() as client:
            certificate = issue(client, {**body, "subject": {"name": "a"}})
            badge = client.get(f"/certificates/{certificate['id']}/badge.svg").text
        assert f"{outcome}, {scope}<" in badge and certificate["scope_in_words"] == scope


def test_a_reviewed_limit_of_one_holds_no_new_certificate(verified, saved):
    """Meant as 1%, it would accept a certificate with any limit."""
    body = request(
        policy={"evidence": [RATE | {"max_rate": 0.5}]}, evidence={"report": report_aged(0, 600)}
    )
    assert verified(body, {"evidence": [RATE | {"max_rate": 0.5}]}).code == 0
    reviewed = {"evidence": [RATE | {"max_rate": 1}]}
    done = verified(body, reviewed)
    assert done.code == 1 and "1% is 0.01" in done.out
    minimum = saved("minimum.json", reviewed)
    with pytest.raises(InvalidInput, match=r"1% is 0\.01"), service(minimum_policy_file=minimum):
        pass
