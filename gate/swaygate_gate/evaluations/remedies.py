"""Protocols that would pass, evaluated with the request's own policy and evidence."""

from datetime import datetime

import swaygate_solver as solver
from swaygate_gate.documents.schema import Output, field
from swaygate_gate.evaluations.answers import answer
from swaygate_gate.evaluations.requests import (
    CapProtocol,
    EvaluationRequest,
    ResetProtocol,
)
from swaygate_gate.evaluations.responses import Evaluation


class PassingProtocols(Output):
    largest_cap: float | None = field(
        "The largest cap that passes, rounded down to six decimals; null if none does.", 0.05288
    )
    longest_period: int | None = field(
        "The longest session that passes with no cap; null if none does. A shorter one may fail.",
        15,
    )
    at_largest_cap: Evaluation | None = field("The evaluation under that cap.", None)
    at_longest_period: Evaluation | None = field("The evaluation under that reset.", None)


def find_remedies(request: EvaluationRequest, now: datetime) -> PassingProtocols:
    if request.deployment is None:
        raise solver.InvalidInput("is required to find a remedy", "deployment")

    def passing(protocol: CapProtocol | ResetProtocol) -> Evaluation | None:
        evaluation = answer(request.model_copy(update={"protocol": protocol}), now)
        return evaluation if evaluation.passed else None

    found = solver.remedies(request.deployment.for_solver(), request.policy.for_solver())
    period = found.longest_period
    capped = passing(CapProtocol(kind="cap", cap=found.largest_cap))
    reset = passing(ResetProtocol(kind="reset", period=period)) if period else None
    return PassingProtocols(
        largest_cap=found.largest_cap if capped else None,
        longest_period=period if reset else None,
        at_largest_cap=capped,
        at_longest_period=reset,
    )
