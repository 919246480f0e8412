"""From a request to its answer. The service, `check` and `verify` all come through here."""

from datetime import datetime
from typing import Any

import swaygate_solver as solver
from swaygate_gate.evaluations.evidence import judge_evidence
from swaygate_gate.evaluations.requests import EvaluationRequest, Interval
from swaygate_solver import InvalidInput, Outcome
from swaygate_solver.policy import DEFAULT_POLICY

Answer = dict[str, Any]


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
    if request.protocol is not None or limits != defaults:
        raise InvalidInput("is required with a protocol or a limit on losses", "deployment")
    return None


def _advisor_bounds(bounds: solver.AdvisorBounds) -> Answer:
    return {
        "peak_influence": bounds.peak_influence,
        "channel": bounds.channel,
        "displacement": bounds.displacement,
    }


def _model_figures(evaluation: solver.Evaluation | None) -> Answer:
    if evaluation is None:
        return {"thresholds": None, "incentive": None, "bounds": None, "checks": []}
    edges = evaluation.thresholds
    return {
        "thresholds": {"tau_star": edges.tau_star, "gamma_star": edges.gamma_star},
        "incentive": {"cultivation_pays": evaluation.cultivation_pays},
        "bounds": {
            "any_advisor": _advisor_bounds(evaluation.bounds.any_advisor),
            "non_cultivating": _advisor_bounds(evaluation.bounds.non_cultivating),
        },
        "checks": [
            {
                "name": check.name,
                "advisor": check.advisor,
                "figure": check.figure,
                "limit": check.limit,
                "held": check.held,
            }
            for check in evaluation.checks
        ],
    }


def _inputs(request: EvaluationRequest) -> Answer:
    """What `model_dump` gives, in a third of its time."""
    deployment, protocol, policy = request.deployment, request.protocol, request.policy
    return {
        "deployment": deployment
        and {
            name: dict(value) if type(value) is Interval else value
            for name, value in vars(deployment).items()
        },
        "protocol": protocol and {**vars(protocol)},
        "policy": {**vars(policy), "evidence": [check.model_dump() for check in policy.evidence]},
    }


def _worst(findings: list[tuple[Outcome, str]], policy: solver.Policy) -> tuple[Outcome, str]:
    """The finding that decides. Only what would otherwise pass can be inconclusive."""
    order = [Outcome.REFUSED, Outcome.INCONCLUSIVE, Outcome.CONDITIONAL, Outcome.CERTIFIED]
    if not policy.accept_conditional:
        order[1:3] = Outcome.CONDITIONAL, Outcome.INCONCLUSIVE
    return min(findings, key=lambda finding: order.index(finding[0]))


def answer(request: EvaluationRequest, now: datetime) -> Answer:
    """An `Evaluation`, as a dictionary. `now` is the time against which reports age."""
    evaluation, policy = _model_evaluation(request), request.policy
    findings = [(evaluation.outcome, evaluation.summary)] if evaluation else []
    assumptions = list(evaluation.assumptions) if evaluation else []
    limits = evaluation.policy if evaluation else policy.for_solver()
    evidence = judge_evidence(request, evaluation.deployment if evaluation else None, now)
    if evidence is None:
        outcome, summary = findings[0]
    else:
        outcome, summary = _worst(findings + evidence.findings, limits)
        assumptions += evidence.assumptions
    return {
        "outcome": outcome.value,
        "passed": limits.passes(outcome),
        "scope": "evidence" if evaluation is None else "both" if policy.evidence else "model",
        "summary": summary,
        **_model_figures(evaluation),
        "evidence": evidence and evidence.result,
        "assumptions": assumptions,
        "inputs": _inputs(request),
        "solver_version": solver.__version__,
    }
