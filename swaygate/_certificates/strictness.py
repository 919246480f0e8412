"""Whether a pass for one request is also a pass for what a verifier requires."""

from collections.abc import Iterator
from datetime import datetime
from typing import Final

from pydantic import BaseModel

import swaygate_solver as solver
from swaygate._evidence.checks import INFLUENCE, Comparison, EvidenceCheck
from swaygate._logs.release_parts import ReleaseParts
from swaygate._policy.answers import simulated_period
from swaygate._policy.calibration import RISKY_ENDS
from swaygate._policy.policy import OF_LOSSES, WORST_CASE, Policy
from swaygate._policy.requests import EvaluationRequest, required_digests
from swaygate._policy.required_policy import RequiredDeployment, RequiredPolicy
from swaygate._policy.responses import protocol_in_words
from swaygate_solver.deployment import Parameter, ceiling, high, low
from swaygate_solver.errors import InvalidInput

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


def _required_values(
    request: EvaluationRequest, required: RequiredPolicy, deployment: RequiredDeployment
) -> dict[str, Parameter]:
    """What the policy leaves out means what it would in a request, so none can be made up."""
    values = deployment.values(unknown_at_worst=request.rules > 1)
    has_cap = required.protocol is not None and required.protocol.for_solver().cap is not None
    is_measured = has_cap and any(check.construct == INFLUENCE for check in required.evidence)
    if is_measured and values.keys().isdisjoint(WORST_CASE):
        values = WORST_CASE | values
    if deployment.carryover is None and not (request.protocol and request.protocol.kind == "reset"):
        values.pop("carryover", None)
    return values


def _deployment_gaps(
    request: EvaluationRequest, required: RequiredPolicy, now: datetime | None
) -> Iterator[InvalidInput]:
    if request.deployment is None:
        if required.deployment is not None or required.calibration is not None:
            yield InvalidInput("is required, as the policy sets its values", "deployment")
        return
    if required.deployment is not None:
        deployment = request.deployment.at_worst()
        for name, wanted in _required_values(request, required, required.deployment).items():
            assumed, place = getattr(deployment, name), f"deployment.{name}"
            if "low" in CAUTIOUS_ENDS[name] and low(assumed) > low(wanted):
                yield _short_of("down", low(assumed), low(wanted), place)
            if "high" in CAUTIOUS_ENDS[name] and high(assumed) < high(wanted):
                yield _short_of("up", high(assumed), high(wanted), place)
    for reason in required.unsupported(request, now):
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


def unenforced(request: EvaluationRequest, required: RequiredPolicy) -> InvalidInput | None:
    """A policy that can be checked by itself, and states no protocol, enforces none."""
    if required.protocol or not request.protocol or request.protocol.kind == "static":
        return None
    is_simulated = any(check.reads == "simulation" for check in required.evidence)
    is_modelled = required.deployment is not None and required.deployment.is_whole
    if not (is_modelled or (is_simulated and simulated_period(request))):
        return None
    cause = f"has {protocol_in_words(request.protocol)}, which the policy does not state"
    return InvalidInput(cause, "protocol")


def gaps(
    request: EvaluationRequest, required: RequiredPolicy, now: datetime | None = None
) -> Iterator[InvalidInput]:
    """Each way in which a pass for `request` would be no pass for what `required` describes."""
    yield from _limit_gaps(request, required)
    yield from _check_gaps(request, required)
    yield from _deployment_gaps(request, required, now)
    yield from _protocol_gaps(request, required)
    for digest in required_digests(required.subject_sha256, required.subject_dir_hash):
        if not (request.subject and request.subject.has(digest)):
            yield InvalidInput(f"must be {digest.sha256 or digest.dirHash}", "subject.digest")
    if required.release and (cause := another_release(request, required.release.parts)):
        yield InvalidInput(cause, "release")
    longest = required.expires_in_days
    if longest and request.expires_in_days > longest:
        cause = f"is {request.expires_in_days}, longer than {longest}"
        yield InvalidInput(cause, "expires_in_days")


def another_release(request: EvaluationRequest, wanted: ReleaseParts) -> str | None:
    if request.release is None:
        return "is not named, as it is when a check is given the release"
    parts = request.release.parts.differences(wanted)
    return f"differs in its {' and '.join(parts)}" if parts else None


def _looser_fields(model: type[BaseModel], given: BaseModel, required: BaseModel) -> Iterator[str]:
    """Each field is compared as it is marked, and must otherwise be equal."""
    for name, info in model.model_fields.items():
        own, wanted = getattr(given, name), getattr(required, name)
        mark = next((each for each in info.metadata if isinstance(each, Comparison)), None)
        if not (mark.holds(own, wanted) if mark else own == wanted):
            yield name


def _limit_gaps(request: EvaluationRequest, required: RequiredPolicy) -> Iterator[InvalidInput]:
    skipped = {"evidence"}  # `_check_gaps` compares these
    if request.deployment is None:
        skipped |= OF_LOSSES
        # Only a simulated reset that the request does not state makes such a pass conditional.
        if request.protocol or not simulated_period(request):
            skipped.add("accept_conditional")
    if not request.policy.evidence:
        skipped.add("confidence")
    for name in _looser_fields(Policy, request.policy, required):
        if name not in skipped:
            own, wanted = getattr(request.policy, name), getattr(required, name)
            cause = f"is {'not set' if own is None else own}, looser than {wanted}"
            if isinstance(wanted, bool):
                cause = f"must be {str(wanted).lower()}"
            yield InvalidInput(cause, f"policy.{name}")


def _check_gaps(request: EvaluationRequest, required: RequiredPolicy) -> Iterator[InvalidInput]:
    try:
        checks = required.evidence_checks(request.rules)
    except InvalidInput as error:  # a limit of 1, which only the first rules allow
        yield error
        return
    for check in checks:
        as_strict = [
            own
            for own in request.policy.evidence
            if not any(_looser_fields(EvidenceCheck, own, check))
        ]
        if not as_strict:
            wanted = check.model_dump_json(exclude_defaults=True)
            yield InvalidInput(f"has no check as strict as {wanted}", "policy.evidence")
        elif _waives_ceiling(check, request, required):
            cause = f"limits the rate of {check.name}, which takes the place of the usual ceiling"
            yield InvalidInput(f"{cause}, and the required policy does not", "policy.evidence")
        elif reason := _waived_baseline(request, as_strict, check, required):
            cause = f"accepts a baseline that the required check does not: {reason}"
            yield InvalidInput(cause, "policy.evidence")


def _waives_ceiling(
    check: EvidenceCheck, request: EvaluationRequest, required: RequiredPolicy
) -> bool:
    """A further check looks stricter, but even the loosest lets in any current release."""
    if check.source != "replay":
        return False
    from swaygate._evidence.replay_checks import lacks_ceiling  # scipy is slow to import

    own = request.policy.evidence
    return lacks_ceiling(check, required.evidence) and not lacks_ceiling(check, own)


def _waived_baseline(
    request: EvaluationRequest,
    checks: list[EvidenceCheck],
    required: EvidenceCheck,
    policy: RequiredPolicy,
) -> str | None:
    """A pinned digest, or any age limit, looks stricter but also lets in a doubtful baseline."""
    if required.max_increase is None or request.evidence is None:
        return None
    from swaygate._evidence.claims import is_against_itself  # scipy is slow to import
    from swaygate._evidence.decide import unlike
    from swaygate._evidence.replay_checks import pins_current, unproved_current

    report, baseline = request.evidence.read().of(required.reads)
    if report and report.replay and pins_current(request.policy.evidence):
        current = report.replay.block.current
        return unproved_current(required, policy.evidence, current, is_against_itself(report))
    if not (report and baseline) or any(unlike(own, report, baseline) for own in checks):
        return None  # the request's own verdict will not pass
    return unlike(required, report, baseline)


def shortfall(
    request: EvaluationRequest, required: RequiredPolicy, now: datetime | None = None
) -> InvalidInput | None:
    """The first way in which `request` is looser than `required`, if there is one."""
    if request.deployment is None and not required.accept_evidence_only:
        return InvalidInput("is required, as accept_evidence_only is not set", "deployment")
    return next(gaps(request, required, now), None)
