"""Protocols that would pass, evaluated with the request's own policy and evidence."""

from dataclasses import asdict
from datetime import datetime

import swaygate_solver as solver
from swaygate_gate.evaluations.answers import Answer, answer
from swaygate_gate.evaluations.requests import (
    CapProtocol,
    EvaluationRequest,
    ResetProtocol,
)


def find_remedies(request: EvaluationRequest, now: datetime) -> Answer:
    """`Remedies` without its margins, as a dictionary."""
    if request.deployment is None:
        raise solver.InvalidInput("is required to find a remedy", "deployment")

    def passing(protocol: CapProtocol | ResetProtocol) -> Answer | None:
        evaluation = answer(request.model_copy(update={"protocol": protocol}), now)
        return evaluation if evaluation["passed"] else None

    found = solver.remedies(request.deployment.for_solver(), request.policy.for_solver())
    period = found.longest_period
    capped = passing(CapProtocol(kind="cap", cap=found.largest_cap))
    reset = passing(ResetProtocol(kind="reset", period=period)) if period else None
    return {
        "largest_cap": found.largest_cap if capped else None,
        "longest_period": period if reset else None,
        "at_largest_cap": capped,
        "at_longest_period": reset,
    }


def find_margins(request: EvaluationRequest) -> list[Answer] | None:
    if request.deployment is None or request.protocol is None:
        return None
    try:
        found = solver.margins(
            request.deployment.for_solver(),
            request.protocol.for_solver(),
            request.policy.for_solver(),
        )
    except solver.TooMuchWork:
        return None
    return [asdict(margin) for margin in found]
