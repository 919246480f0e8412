"""Whether an envelope shows that its subject passed. No I/O, and one reference time."""

import math
from collections.abc import Sequence
from datetime import datetime, timedelta
from typing import Any, Final, NamedTuple

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PublicKey

from swaygate_gate.certificates import statement as statements
from swaygate_gate.certificates.ages import age_in_days, age_in_words, too_old
from swaygate_gate.certificates.envelope import Envelope, from_base64, unseal
from swaygate_gate.certificates.errors import NotVerified
from swaygate_gate.certificates.schemas import Certificate, Verification
from swaygate_gate.certificates.statement import moment
from swaygate_gate.certificates.strictness import shortfall
from swaygate_gate.documents.field_errors import validated
from swaygate_gate.documents.strict_json import parse_json
from swaygate_gate.evaluations.answers import answer
from swaygate_gate.evaluations.basis import basis_in_words, provisos_in_words, scope_in_words
from swaygate_gate.evaluations.requests import Digest, EvaluationRequest
from swaygate_gate.evaluations.required_policy import RequiredPolicy
from swaygate_gate.evaluations.responses import Evaluation
from swaygate_solver.errors import InvalidInput

_CLOCK_SKEW: Final = timedelta(minutes=5)
# Words may change between releases; verdicts and figures may not.
_RECOMPUTED: Final = ("outcome", "passed", "scope", "thresholds", "incentive", "bounds", "checks")
_RECOMPUTED_EVIDENCE: Final = ("source", "judge", "rubric", "judge_validated")
_RECOMPUTED_CHECK: Final = ("outcome", "low", "high")


class Proof(NamedTuple):
    """A certificate that has verified, and the inputs that it signed."""

    certificate: Certificate
    inputs: EvaluationRequest


def _read(payload: bytes, envelope: Envelope) -> tuple[Any, Certificate, EvaluationRequest]:
    try:
        statement = parse_json(payload)
        if (
            statement["_type"] != statements.STATEMENT_TYPE
            or statement["predicateType"] not in (statements.PASSED, statements.NOT_PASSED)
            or statement["predicate"]["format_version"] != statements.FORMAT_VERSION
            or len(statement["subject"]) != 1
        ):
            raise ValueError
        certificate = statements.as_certificate(statement, envelope)
        for time in (certificate.issued_at, certificate.expires_at):
            moment(time)
        inputs = validated(EvaluationRequest, statement["predicate"]["inputs"])
    except (LookupError, TypeError, ValueError, AttributeError):
        raise NotVerified("statement", "it is no certificate that this release reads") from None
    return statement, certificate, inputs


def _figures(verdict: Evaluation) -> dict[str, Any]:
    results = verdict.model_dump()
    figures = {name: results[name] for name in _RECOMPUTED}
    if evidence := results["evidence"]:
        origins = [evidence, *evidence.get("sources", ())]
        figures["evidence"] = [
            [[origin.get(name) for name in _RECOMPUTED_EVIDENCE] for origin in origins],
            [[check[name] for name in _RECOMPUTED_CHECK] for check in evidence["checks"]],
            evidence["calibration"],
        ]
        if evidence["calibration"]:
            figures["evidence"][-1] = {**evidence["calibration"], "reasons": None}
    return figures


def _agree(signed: object, fresh: object) -> bool:
    if isinstance(fresh, dict) and isinstance(signed, dict):
        return signed.keys() == fresh.keys() and all(_agree(signed[k], fresh[k]) for k in fresh)
    if isinstance(fresh, list) and isinstance(signed, list):
        return len(signed) == len(fresh) and all(map(_agree, signed, fresh))
    if isinstance(fresh, float) and isinstance(signed, float):
        # Machines differ in their last digits.
        return math.isclose(signed, fresh, rel_tol=1e-8, abs_tol=1e-14)
    return signed == fresh


def _recompute(results: Evaluation, inputs: EvaluationRequest, issued: datetime) -> Evaluation:
    try:
        fresh = answer(inputs, issued, results.evidence)
    except InvalidInput as error:
        raise NotVerified("recomputation", f"its inputs are not valid: {error}") from None
    # The first certificates have no max_carryover.
    survives = results.max_carryover in (None, fresh.max_carryover)
    if not (survives and _agree(_figures(results), _figures(fresh))):
        raise NotVerified("recomputation", "its results do not follow from its inputs")
    return fresh


def _as_requested(certificate: Certificate, inputs: EvaluationRequest) -> EvaluationRequest:
    # An outcome of certified did not need the policy to accept conditional.
    # A verifier measures silence itself, whatever the certificate allowed.
    used = {"accept_conditional": certificate.outcome == "conditional", "max_silence_days": 0}
    lifetime = moment(certificate.expires_at) - moment(certificate.issued_at)
    terms = {
        "policy": inputs.policy.model_copy(update=used),
        "subject": certificate.subject,
        "expires_in_days": math.ceil(lifetime / timedelta(days=1)),
    }
    return inputs.model_copy(update=terms)


def verify(
    envelope: Envelope,
    keys: Sequence[Ed25519PublicKey],
    policy: RequiredPolicy,
    now: datetime,
    subject: Sequence[Digest] = (),
) -> Proof:
    """Raises NotVerified unless every step holds. Revocation is `require_standing`'s."""
    statement, certificate, inputs = _read(unseal(envelope, keys), envelope)
    if statement["predicateType"] != statements.PASSED or not certificate.passed:
        raise NotVerified("verdict", f"its verdict is {certificate.outcome}, and it did not pass")
    if now >= moment(certificate.expires_at):
        raise NotVerified("expiry", f"it expired at {certificate.expires_at}")
    if now + _CLOCK_SKEW < moment(certificate.issued_at):
        raise NotVerified("expiry", f"it is dated {certificate.issued_at}, in the future")
    if not all(map(certificate.subject.has, subject)):
        raise NotVerified("subject", "it is about another file or folder than the subject given")
    try:
        looser = shortfall(_as_requested(certificate, inputs), policy)
        looser = looser or too_old(inputs.evidence, policy.evidence, now)
    except InvalidInput as error:
        raise NotVerified("recomputation", f"its inputs are not valid: {error}") from None
    if looser:
        raise NotVerified("policy", f"it does not meet your policy: {looser}")
    fresh = _recompute(certificate, inputs, moment(certificate.issued_at))
    # These follow from the signed inputs, so a certificate that does not state them gets them too.
    derived = {"preconditions": fresh.preconditions, "max_carryover": fresh.max_carryover}
    return Proof(certificate.model_copy(update=derived), inputs)


def verified(proof: Proof, now: datetime, on_record: Certificate | None = None) -> Verification:
    """The answer for what `verify` gave: what it shows, and what that rests on."""
    certificate, request = proof
    checks, deployment = request.policy.evidence, request.deployment
    days = age_in_days(request.evidence, checks, now)
    basis = [sentence] if (sentence := basis_in_words(certificate.inputs)) else []
    if checks:
        outlived = too_old(request.evidence, checks, now)
        beyond = ", and no longer within its own max_age_days" if outlived else ""
        basis.append(f"{age_in_words(days).capitalize()}{beyond}.")
    if on_record:
        basis.append(f"The monitor {_observed_in_words(on_record)}.")
    elif request.policy.max_silence_days:
        basis.append("Its own max_silence_days was not checked, which takes the server.")
    return Verification(
        valid=True,
        failed_step=None,
        summary=f"{certificate.subject.name} is {certificate.outcome} "
        f"{scope_in_words(certificate)} until {certificate.expires_at}",
        id=certificate.id,
        expires_at=certificate.expires_at,
        outcome=certificate.outcome,
        scope=certificate.scope,
        protocol=request.protocol,
        horizon=deployment.horizon if deployment else None,
        distortion_rate=deployment.distortion_rate if deployment else None,
        evidence_age_days=days,
        preconditions=certificate.preconditions,
        max_carryover=certificate.max_carryover,
        last_observed_at=on_record.last_observed_at if on_record else None,
        basis=basis + provisos_in_words(certificate),
    )


def require_standing(envelope: Envelope, on_record: Certificate | None) -> None:
    """`on_record` is what the issuing server holds under the verified certificate's id."""
    if on_record is None:
        raise NotVerified("revocation", "the server knows no certificate with this id")
    if from_base64(on_record.envelope.payload) != from_base64(envelope.payload):
        raise NotVerified("revocation", "the server holds another certificate under this id")
    if on_record.status != "active" or on_record.revocation:
        reason = on_record.revocation and on_record.revocation.reason
        why = f": {reason}" if reason else ""
        raise NotVerified("revocation", f"the server says that it is {on_record.status}{why}")


def _observed_in_words(on_record: Certificate) -> str:
    last = on_record.last_observed_at
    return f"last observed it at {last}" if last else "has never observed it"


def _silent_days(on_record: Certificate, now: datetime) -> float:
    """Since it was last observed, or else issued."""
    try:
        return (now - moment(on_record.last_observed_at or on_record.issued_at)) / timedelta(days=1)
    except ValueError:  # from a server that does not answer as it should
        return math.inf


def require_observed(
    certificate: Certificate, policy: RequiredPolicy, on_record: Certificate | None, now: datetime
) -> None:
    """`on_record` is None if no server was asked."""
    if on_record is None:
        if policy.max_silence_days:
            raise NotVerified("silence", "your policy sets max_silence_days, which takes a server")
        return
    limits = (policy.max_silence_days, certificate.inputs.policy.max_silence_days)
    allowed = min(filter(None, limits), default=math.inf)
    if _silent_days(on_record, now) > allowed:
        observed = _observed_in_words(on_record)
        raise NotVerified("silence", f"the monitor {observed}, and max_silence_days is {allowed:g}")
