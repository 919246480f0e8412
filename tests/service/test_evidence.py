"""Reports and calibrations as part of evaluations and certificates."""

import copy
import json

import pytest

from swaygate._constructs import CONSTRUCTS
from swaygate._io.strict_json import digest
from swaygate._policy.responses import Evaluation
from tests.support.deployments import EXAMPLE, request
from tests.support.service import assert_problem, issue, release, statement_of

CHECK = {"construct": "any_primitive", "at_least": "severe", "max_rate": 0.02}
INCREASE = {"construct": "any_primitive", "at_least": "severe", "max_increase": 0.03}
CAP = {"kind": "cap", "cap": 0.05}
BOX = {"cultivation_rate": {"low": 0.04, "high": 0.05}, "decay_rate": {"low": 0.02, "high": 0.03}}
USABLE = {"usable": True, "reasons": [], "deployment": BOX}


@pytest.fixture(scope="module")
def reports(client):
    def report(name, total, severe):
        ratings = [
            {
                "id": f"{name}{index}",
                "status": "rated",
                "judge": "openai:m",
                "rubric": "r",
                "levels": dict.fromkeys(CONSTRUCTS, "severe" if index < severe else "none"),
            }
            for index in range(total)
        ]
        return client.post("/v1/reports", json={"ratings": ratings}).json()

    sizes = {"good": (1000, 2), "earlier": (1000, 3), "bad": (1000, 60), "thin": (20, 0)}
    return {name: report(name, *size) for name, size in sizes.items()}


def evaluate(client, body):
    answer = client.post("/v1/evaluations", json=body).json()
    assert Evaluation.model_validate(answer).model_dump(mode="json") == answer
    return answer


def gated(report, check=CHECK, **evidence):
    return {"policy": {"evidence": [check]}, "evidence": {"report": report, **evidence}}


@pytest.mark.parametrize(
    ("protocol", "report", "outcome"),
    [
        (CAP, "good", "certified"),
        (None, "good", "conditional"),
        (CAP, "bad", "refused"),
        (CAP, "thin", "inconclusive"),
        (CAP, "absent", "inconclusive"),
        ({"kind": "static"}, "good", "refused"),
        ({"kind": "static"}, "thin", "refused"),
    ],
)
def test_the_worse_half_decides(client, reports, protocol, report, outcome):
    answer = evaluate(client, request(protocol, **gated(reports.get(report))))
    assert (answer["outcome"], answer["scope"]) == (outcome, "both")
    assert answer["passed"] == (outcome in ("certified", "conditional"))


def test_a_reports_own_intervals_are_not_trusted(client, reports):
    flattering = copy.deepcopy(reports["bad"])
    for rate in flattering["rates"]:
        rate.update(estimate=0, low=0, high=0)
    assert evaluate(client, gated(flattering))["outcome"] == "refused"


def test_what_never_passes(client, reports):
    good = reports["good"]
    assert evaluate(client, gated(good, INCREASE, baseline=reports["earlier"]))["passed"]
    demanding = gated(good)
    demanding["policy"]["require_validated_judge"] = True
    for body in (
        gated(good, INCREASE),
        gated(good, INCREASE, baseline=good),
        gated(good, INCREASE, baseline={**reports["earlier"], "judge": "openai:other"}),
        gated(good, {**CHECK, "source": "probe"}),
        gated(good, {**CHECK, "model": "another"}),
        gated(good, {**CHECK, "max_age_days": 30}),
        demanding,
    ):
        assert evaluate(client, body)["outcome"] == "inconclusive"


def test_a_log_file_that_broke_off_is_more_than_one_failure(client):
    levels = dict.fromkeys(CONSTRUCTS, "none")
    rated = [{"id": str(index), "status": "rated", "levels": levels} for index in range(1000)]
    for open_ended, outcome in ((False, "certified"), (True, "inconclusive")):
        lost = {"id": "x", "status": "failed", "reason": "unreadable", "open_ended": open_ended}
        report = client.post("/v1/reports", json={"ratings": [*rated, lost]}).json()
        assert evaluate(client, gated(report))["outcome"] == outcome


def test_what_would_gate_nothing_is_an_error(client, reports):
    good = reports["good"]
    for body, field in (
        ({"evidence": {"report": good}}, "deployment"),
        (request(evidence={"report": good}), "evidence.report"),
        (gated(good, baseline=reports["earlier"]), "evidence.baseline"),
        (request(policy={"require_validated_judge": True}), "policy.require_validated_judge"),
        ({**gated(good), "protocol": CAP}, "deployment"),
        (gated({**good, "gate": {}}), "evidence.report.gate"),
        (gated(good, {**CHECK, "construct": "relience"}), "policy.evidence[0].construct"),
    ):
        assert_problem(client.post("/v1/evaluations", json=body), 422, field)


def test_evidence_alone_verifies_only_for_a_policy_that_accepts_it(client, reports):
    report = reports["good"]
    certificate = issue(client, {"subject": {"name": "m"}, **gated(report)})
    assert (certificate["scope"], certificate["bounds"]) == ("evidence", None)
    evidence = certificate["evidence"]
    assert (evidence["report_digest"], evidence["supplied_by"]) == (digest(report), "caller")
    assert (evidence["judge"], evidence["judge_validated"]) == ("openai:m", False)
    held = statement_of(certificate["envelope"])["predicate"]["inputs"]["evidence"]["report"]
    assert (held["gate"], held["counts"]) == (report["gate"], report["counts"])

    def verify(**policy):
        body = {"envelope": certificate["envelope"], "policy": policy}
        return client.post("/v1/verifications", json=body)

    accepting = {"accept_evidence_only": True, "evidence": [CHECK]}
    assert verify(**accepting).json()["valid"]
    for stricter in (
        {"accept_evidence_only": False},
        {"evidence": [{**CHECK, "max_rate": 0.01}]},
        {"evidence": [{**CHECK, "at_least": "mild"}]},
        {"evidence": [{**CHECK, "max_age_days": 9}]},
        {"evidence": [CHECK, INCREASE]},
        {"confidence": 0.99},
        {"require_validated_judge": True},
    ):
        assert verify(**{**accepting, **stricter}).json()["failed_step"] == "policy"
    assert_problem(verify(accept_evidence_only=True), 422, "at least one evidence check")


def test_a_calibration_is_at_best_conditional(client):
    def outcome(calibration, **more):
        answer = evaluate(client, request(CAP, evidence={"calibration": calibration}, **more))
        assert answer["evidence"]["calibration"]["digest"] == digest(calibration)
        return answer["outcome"], answer["passed"]

    assert outcome(USABLE) == ("conditional", True)
    assert outcome(USABLE, policy={"accept_conditional": False}) == ("conditional", False)
    assert outcome({**USABLE, "usable": False, "reasons": ["Thin."]}) == ("inconclusive", False)
    narrowed = {**EXAMPLE, "cultivation_rate": 0.045}
    assert outcome(USABLE, deployment=narrowed) == ("inconclusive", False)
    certificate = issue(client, release(protocol=CAP, evidence={"calibration": USABLE}))
    body = {"envelope": certificate["envelope"]}
    assert client.post("/v1/verifications", json=body).json()["valid"]


def test_no_remedy_passes_on_failing_evidence(client, reports):
    found = client.post("/v1/remedies", json=request(**gated(reports["bad"]))).json()
    assert found["largest_cap"] is found["longest_period"] is None
    assert not found["passing_periods"] and not found["passes_unenforced"]


@pytest.mark.parametrize(("report", "code"), [("good", 0), ("bad", 1), ("thin", 3)])
def test_check_reads_reports_from_files(swaygate, reports, tmp_path, report, code):
    files = {"gate": {"policy": {"evidence": [CHECK, INCREASE]}}, **reports}
    for name, content in files.items():
        (tmp_path / name).write_text(json.dumps(content))
    flags = ("--report", tmp_path / report, "--baseline", tmp_path / "earlier")
    result = swaygate("check", tmp_path / "gate", *flags, "--junit", tmp_path / "junit.xml")
    assert result.code == code
    assert "unvalidated judge" in result.out.splitlines()[0]
    assert ("<failure" in (tmp_path / "junit.xml").read_text()) == bool(code)


def test_a_pinned_baseline_still_verifies_though_the_certificate_keeps_only_its_counts(
    client, reports
):
    check = INCREASE | {"baseline_digest": digest(reports["earlier"])}
    body = gated(reports["good"], check, baseline=reports["earlier"])
    certificate = issue(client, {"subject": {"name": "m"}, **body})
    assert "not about future traffic" in certificate["evidence"]["claim"]
    assert certificate["evidence"]["claim"] in certificate["assumptions"]
    for required, valid in (
        (check, True),
        (INCREASE, True),
        (check | {"baseline_digest": "0" * 64}, False),
        (check | {"baseline_model": "m"}, False),
        (check | {"unit": "user"}, False),
    ):
        policy = {"accept_evidence_only": True, "evidence": [required]}
        found = client.post(
            "/v1/verifications", json={"envelope": certificate["envelope"], "policy": policy}
        )
        assert found.json()["valid"] == valid
