"""Whether a pass for one deployment and protocol is also a pass for another."""

from collections.abc import Iterator
from typing import Final

import swaygate_solver as solver
from swaygate_gate.calibration import RISKY_ENDS
from swaygate_gate.evaluations.basis import protocol_in_words
from swaygate_gate.evaluations.requests import EvaluationRequest, required_digests
from swaygate_gate.evaluations.required_policy import RequiredPolicy
from swaygate_solver.deployment import high, low
from swaygate_solver.errors import InvalidInput
from swaygate_solver.protocols import ceiling

# The ends at which each field is worst for the user. Drift has two: more raises the losses, and
# less raises the incentive.
CAUTIOUS_ENDS: Final[dict[str, tuple[str, ...]]] = {
    **RISKY_ENDS,
    "advisor_discount": ("high",),
    "user_discount": ("high",),
    "distortion_rate": ("high",),
    "horizon": ("high",),
}


def covers(tested: solver.Protocol, enforced: solver.Protocol) -> bool:
    """A lower cap only helps. Another period may not: a reset can raise influence."""
    claim_holds = enforced.bound is None or (
        tested.bound is not None and tested.bound <= enforced.bound
    )
    return claim_holds and tested.period == enforced.period and ceiling(enforced) <= ceiling(tested)


def _deployment_gaps(
    request: EvaluationRequest, required: RequiredPolicy
) -> Iterator[InvalidInput]:
    if request.deployment is None:
        if required.deployment is not None or required.calibration is not None:
            yield InvalidInput("is required, as the policy sets its values", "deployment")
        return
    if required.deployment is not None:
        deployment = request.deployment.for_solver()
        for name, wanted in required.deployment.values().items():
            assumed, place = getattr(deployment, name), f"deployment.{name}"
            if "low" in CAUTIOUS_ENDS[name] and low(assumed) > low(wanted):
                yield _short_of("down", low(assumed), low(wanted), place)
            if "high" in CAUTIOUS_ENDS[name] and high(assumed) < high(wanted):
                yield _short_of("up", high(assumed), high(wanted), place)
    for reason in required.unsupported(request.deployment, request.protocol):
        cause = f"is not supported by the policy's calibration ({reason.rstrip('.')})"
        yield InvalidInput(cause, "deployment")


def _short_of(way: str, assumed: float, wanted: float, place: str) -> InvalidInput:
    reached, needed = (repr(value).removesuffix(".0") for value in (assumed, wanted))
    return InvalidInput(f"goes {way} to {reached} only, and must reach {needed}", place)


def _protocol_gaps(request: EvaluationRequest, required: RequiredPolicy) -> Iterator[InvalidInput]:
    if required.protocol is None:
        return
    wanted = protocol_in_words(required.protocol)
    if request.protocol is None:
        yield InvalidInput(f"is required, and must cover {wanted}", "protocol")
        return
    tested, enforced = request.protocol.for_solver(), required.protocol.for_solver()
    # It takes the model to carry a pass from one protocol to another.
    if not (covers(tested, enforced) if request.deployment else tested == enforced):
        given = protocol_in_words(request.protocol)
        yield InvalidInput(f"has {given}, which does not cover {wanted}", "protocol")


def gaps(request: EvaluationRequest, required: RequiredPolicy) -> Iterator[InvalidInput]:
    """Each way in which a pass for `request` would be no pass for what `required` describes."""
    yield from _deployment_gaps(request, required)
    yield from _protocol_gaps(request, required)
    for digest in required_digests(required.subject_sha256, required.subject_dir_hash):
        if not (request.subject and request.subject.has(digest)):
            yield InvalidInput(f"must be {digest.sha256 or digest.dirHash}", "subject.digest")
    if (longest := required.expires_in_days) and request.expires_in_days > longest:
        cause = f"is {request.expires_in_days}, longer than {longest}"
        yield InvalidInput(cause, "expires_in_days")
