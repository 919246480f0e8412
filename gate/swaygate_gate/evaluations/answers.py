"""From a request to its answer. The service, `check` and `verify` all come through here."""

from datetime import datetime

import swaygate_solver as solver
from swaygate_gate.evaluations.basis import described
from swaygate_gate.evaluations.evidence import weigh_evidence
from swaygate_gate.evaluations.requests import EvaluationRequest
from swaygate_gate.evaluations.responses import Evaluation, EvidenceResult
from swaygate_solver import InvalidInput, Outcome
from swaygate_solver.policy import DEFAULT_POLICY


def _model_evaluation(request: EvaluationRequest) -> solver.Evaluation | None:
    policy = request.policy.for_solver()
    if request.deployment is not None:
        if request.protocol is None:
            raise InvalidInput("is required with a deployment", "protocol")
        return solver.evaluate(
            request.deployment.for_solver(), request.protocol.for_solver(), policy
        )
    if not request.policy.evidence:
        raise InvalidInput("is required, unless policy.evidence has a check", "deployment")
    limits = (policy.max_channel_loss, policy.max_displacement)
    defaults = (DEFAULT_POLICY.max_channel_loss, DEFAULT_POLICY.max_displacement)
    kind = request.protocol and request.protocol.kind
    bound = request.measured_bound()
    is_tested = kind != "reset" and bound is not None and min(request.influence_limits()) <= bound
    if limits != defaults or (kind and not is_tested):
        raise InvalidInput(
            "is required with a limit on losses, and with a protocol unless an influence check "
            "tests its cap or static bound",
            "deployment",
        )
    return None


def _worst(findings: list[tuple[Outcome, str]], policy: solver.Policy) -> tuple[Outcome, str]:
    """The finding that decides. Only what would otherwise pass can be inconclusive."""
    order = [Outcome.REFUSED, Outcome.INCONCLUSIVE, Outcome.CONDITIONAL, Outcome.CERTIFIED]
    if not policy.accept_conditional:
        order[1:3] = Outcome.CONDITIONAL, Outcome.INCONCLUSIVE
    return min(findings, key=lambda finding: order.index(finding[0]))


def answer(
    request: EvaluationRequest, now: datetime, signed: EvidenceResult | None = None
) -> Evaluation:
    """`now` is the time against which reports age.

    `signed` is what a certificate says of its evidence, if this is its recomputation.
    """
    model, policy = _model_evaluation(request), request.policy
    findings = [(model.outcome, model.summary)] if model else []
    assumptions = list(model.assumptions) if model else []
    limits = model.policy if model else policy.for_solver()
    evidence = weigh_evidence(request, model, now, signed)
    if evidence is None:
        outcome, summary = findings[0]
    else:
        outcome, summary = _worst(findings + evidence.findings, limits)
        assumptions += evidence.assumptions
    passed = limits.passes(outcome)
    verdict = {
        "outcome": outcome,
        "passed": passed,
        "scope": "evidence" if model is None else "both" if policy.evidence else "model",
        "summary": summary,
        "preconditions": evidence.preconditions if evidence and passed else [],
        "max_carryover": solver.max_carryover(model) if model and passed else None,
        "thresholds": model and model.thresholds,
        "incentive": model,
        "bounds": model and model.bounds,
        "checks": model.checks if model else [],
        "evidence": evidence and evidence.result,
        "assumptions": assumptions,
        "inputs": request,
        "solver_version": solver.__version__,
    }
    return described(Evaluation.model_validate(verdict, from_attributes=True))
