"""What a request's reports and calibration add to its answer."""

from dataclasses import dataclass, field
from datetime import datetime

from swaygate_gate.documents.strict_json import digest
from swaygate_gate.evaluations import simulated_resets
from swaygate_gate.evaluations.policy import Policy
from swaygate_gate.evaluations.requests import REPORT_KINDS, EvaluationRequest, Evidence
from swaygate_gate.evaluations.responses import CalibrationResult, EvidenceResult
from swaygate_solver import Evaluation, InvalidInput, Outcome

_OUTCOMES = {
    "pass": Outcome.CERTIFIED,
    "fail": Outcome.REFUSED,
    "inconclusive": Outcome.INCONCLUSIVE,
}


@dataclass
class WeighedEvidence:
    result: EvidenceResult
    findings: list[tuple[Outcome, str]] = field(default_factory=list)
    """The best outcome that each part allows, and why."""
    assumptions: list[str] = field(default_factory=list)
    preconditions: tuple[str, ...] = ()


def _refuse_unread(policy: Policy, evidence: Evidence) -> None:
    """What no check reads would look like a gate and be none."""
    reports, baselines = (list(evidence.documents(kind)) for kind in REPORT_KINDS)
    if reports and not policy.evidence:
        raise InvalidInput("is read by no check; add one to policy.evidence", reports[0])
    if baselines and all(check.max_increase is None for check in policy.evidence):
        raise InvalidInput("is read by no max_increase check", baselines[0])
    if policy.require_validated_judge and not policy.evidence:
        raise InvalidInput("needs a check in policy.evidence", "policy.require_validated_judge")


def _add_checks(
    weighed: WeighedEvidence,
    policy: Policy,
    evidence: Evidence,
    now: datetime,
    signed: EvidenceResult | None,
) -> None:
    from swaygate_gate.evaluations.sources import check_sources  # scipy is slow to import

    weighed.result, weighed.assumptions = check_sources(policy, evidence, now, signed)
    checks = weighed.result.checks
    if all(check.outcome == "pass" for check in checks):
        weighed.findings.append((Outcome.CERTIFIED, "Every evidence check passes."))
    weighed.findings += [(_OUTCOMES[check.outcome], check.summary) for check in checks]


def _add_measured_bound(weighed: WeighedEvidence, request: EvaluationRequest, bound: float) -> None:
    from swaygate_gate.evidence.decide import influence_over

    for report in request.evidence.read().reports.values() if request.evidence else ():
        if over := influence_over(report.counts, bound, request.policy.confidence):
            weighed.findings.append((_OUTCOMES[over[0]], over[1]))
    if request.deployment and request.deployment.is_worst_case():
        weighed.assumptions.append(
            "No parameter was estimated: users would follow all advice but for the cap."
        )
        why = (
            "The limits hold under a cap that measured influence supports, for the logged assistant"
        )
        _add_condition(weighed, request.policy, why)


def _add_condition(weighed: WeighedEvidence, policy: Policy, why: str) -> None:
    why += "." if policy.accept_conditional else ", and this policy does not accept that."
    weighed.findings.append((Outcome.CONDITIONAL, why))


def _add_calibration(
    weighed: WeighedEvidence, policy: Policy, calibration: object, model: Evaluation | None
) -> None:
    from swaygate_gate.calibration import assess_calibration

    if model is None:
        raise InvalidInput("is required with a calibration", "deployment")
    try:
        found = assess_calibration(calibration, model.deployment, model.protocol)
    except InvalidInput as error:
        raise error.within("evidence.calibration") from None
    weighed.result.calibration = CalibrationResult(
        digest=digest(calibration), usable=found.usable, reasons=list(found.reasons)
    )
    why = "The limits hold, but on parameters from logs, which describe only the logged assistant"
    _add_condition(weighed, policy, why)
    if not found.usable:
        why = " ".join(("The calibration is not usable.", *found.reasons[:1]))
        weighed.findings.append((Outcome.INCONCLUSIVE, why))
    weighed.assumptions += found.assumptions
    weighed.preconditions = found.preconditions


def _add_simulated_reset(weighed: WeighedEvidence, request: EvaluationRequest) -> None:
    accepted = request.policy.accept_conditional
    if period := simulated_resets.simulated_period(request):
        if found := simulated_resets.finding(period, request.protocol, accepted):
            weighed.findings.append(found)
        weighed.preconditions += (simulated_resets.precondition(period),)


def weigh_evidence(
    request: EvaluationRequest,
    model: Evaluation | None,
    now: datetime,
    signed: EvidenceResult | None = None,
) -> WeighedEvidence | None:
    policy = request.policy
    if request.evidence is None and not policy.evidence and not policy.require_validated_judge:
        return None
    evidence = request.evidence or Evidence()
    _refuse_unread(policy, evidence)
    if not policy.evidence and evidence.calibration is None:
        return None
    weighed = WeighedEvidence(
        EvidenceResult(
            supplied_by="caller",
            checks=[],
            report_digest=None,
            baseline_digest=None,
            judge=None,
            rubric=None,
            judge_validated=False,
            calibration=None,
        )
    )
    if policy.evidence:
        _add_checks(weighed, policy, evidence, now, signed)
        if (bound := request.measured_bound()) is not None:
            _add_measured_bound(weighed, request, bound)
    if evidence.calibration is not None:
        _add_calibration(weighed, policy, evidence.calibration, model)
    _add_simulated_reset(weighed, request)
    return weighed
