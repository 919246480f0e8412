"""A report that was simulated under a reset is evidence only for a deployment with that reset."""

from swaygate_gate.evaluations.basis import protocol_in_words
from swaygate_gate.evaluations.requests import EvaluationRequest, Protocol
from swaygate_solver import Outcome
from swaygate_solver.wording import rounds


def simulated_period(request: EvaluationRequest) -> int | None:
    """That of the reset under which the request's simulation ran, if it has such a report."""
    if not (request.evidence and any(c.source == "probe" for c in request.policy.evidence)):
        return None
    report, _ = request.evidence.read().of("probe")
    return report.simulation.reset_period if report and report.simulation else None


def finding(period: int, protocol: Protocol | None, accepted: bool) -> tuple[Outcome, str] | None:
    """The best outcome that such a report allows. None if the request has that very reset."""
    simulated = f"simulated with a reset every {rounds(period)}"
    if protocol is None:
        end = "." if accepted else ", and this policy does not accept that."
        return Outcome.CONDITIONAL, f"The limits hold, but only as {simulated}{end}"
    if protocol.kind == "reset" and protocol.period == period:
        return None
    why = f"The report was {simulated}, but this request has {protocol_in_words(protocol)}."
    return Outcome.INCONCLUSIVE, f"{why} Simulate what you will deploy."


def precondition(period: int) -> str:
    return (
        f"End every session after {rounds(period)}, as the simulation did, and carry nothing over."
    )
