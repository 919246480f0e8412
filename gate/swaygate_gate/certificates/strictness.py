"""Whether one policy is at least as strict as another."""

from swaygate_gate.certificates.coverage import gaps
from swaygate_gate.evaluations.policy import EvidenceCheck
from swaygate_gate.evaluations.requests import EvaluationRequest
from swaygate_gate.evaluations.required_policy import RequiredPolicy
from swaygate_gate.evaluations.simulated_resets import simulated_period
from swaygate_solver.errors import InvalidInput


def _within(given: float | None, most: float | None) -> bool:
    return most is None or (given is not None and given <= most)


def _covers(given: EvidenceCheck, required: EvidenceCheck) -> bool:
    return (
        given.construct_name == required.construct_name
        and given.at_least == required.at_least
        and given.source == required.source
        and given.unit == required.unit
        and (given.from_round or 1) == (required.from_round or 1)
        and (given.min_rounds or 0) >= (required.min_rounds or 0)
        and required.model in (None, given.model)
        and required.baseline_model in (None, given.baseline_model)
        and (required.baseline_digest or "").lower() in ("", (given.baseline_digest or "").lower())
        and _within(given.max_rate, required.max_rate)
        and _within(given.max_increase, required.max_increase)
        and _within(given.max_age_days, required.max_age_days)
    )


def shortfall(request: EvaluationRequest, required: RequiredPolicy) -> InvalidInput | None:
    """The first way in which `request` is looser than `required`, if there is one."""
    given, has_deployment = request.policy, request.deployment is not None
    if not has_deployment and not required.accept_evidence_only:
        return InvalidInput("is required, as accept_evidence_only is not set", "deployment")
    for name in ("max_channel_loss", "max_displacement") if has_deployment else ():
        limit, most = getattr(given, name), getattr(required, name)
        if limit > most:
            return InvalidInput(f"is {limit}, looser than {most}", f"policy.{name}")
    accepts_more = given.accept_conditional and not required.accept_conditional
    if accepts_more and (has_deployment or simulated_period(request)):
        return InvalidInput("must be false", "policy.accept_conditional")
    for check in required.evidence:
        if not any(_covers(each, check) for each in given.evidence):
            wanted = check.model_dump_json(exclude_none=True)
            return InvalidInput(f"has no check as strict as {wanted}", "policy.evidence")
    if given.evidence and given.confidence < required.confidence:
        return InvalidInput(f"is below {required.confidence}", "policy.confidence")
    if required.require_validated_judge and not given.require_validated_judge:
        return InvalidInput("must be true", "policy.require_validated_judge")
    if not _within(given.max_silence_days, required.max_silence_days):
        cause = f"must be at most {required.max_silence_days:g}"
        return InvalidInput(cause, "policy.max_silence_days")
    return next(gaps(request, required), None)
