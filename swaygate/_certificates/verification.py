"""Whether an envelope shows that its subject passed. No I/O, and one reference time."""

import math
from collections.abc import Sequence
from datetime import datetime, timedelta
from typing import Any, Final, NamedTuple

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PublicKey

from swaygate._certificates import statement as statements
from swaygate._certificates.envelope import Envelope, NotVerified, from_base64, unseal
from swaygate._certificates.schemas import Certificate, Verification
from swaygate._certificates.standing import age_in_days, age_in_words, ends_at, too_old
from swaygate._certificates.statement import moment
from swaygate._certificates.strictness import another_release, shortfall, unenforced
from swaygate._evidence.checks import RULES
from swaygate._io.strict_json import parse_json
from swaygate._logs.release_parts import ReleaseParts
from swaygate._policy.answers import answer
from swaygate._policy.requests import Digest, EvaluationRequest
from swaygate._policy.required_policy import RequiredPolicy
from swaygate._policy.responses import (
    Evaluation,
    basis_in_words,
    provisos_in_words,
    scope_in_words,
    ties_in_words,
)
from swaygate_solver.errors import InvalidInput

_CLOCK_SKEW: Final = timedelta(minutes=5)
_UNCHECKED: Final = "whether its server holds it, and whether a person or the monitor revoked it"
# Every other field of a verdict must equal its recomputation. Words may change between releases,
# and a report's digest is of the whole report, of which a certificate keeps only the counts.
_NOT_RECOMPUTED: Final[dict[str, Any]] = {
    "summary": True,
    "assumptions": True,
    "preconditions": True,  # a verifier is shown the recomputed ones
    "solver_version": True,
    "evidence": {
        "claim": True,
        "report_digest": True,
        "sources": {"__all__": {"report_digest"}},
        "checks": {"__all__": {"summary"}},
        "calibration": {"reasons"},
    },
}


class Proof(NamedTuple):
    """A certificate that has verified, and the inputs that it signed."""

    certificate: Certificate
    inputs: EvaluationRequest
    is_local: bool  # signed with no server, so that nothing can revoke it


def opened(
    envelope: Envelope, keys: Sequence[Ed25519PublicKey]
) -> tuple[Any, Certificate, EvaluationRequest]:
    """Its statement, and what that holds. Raises NotVerified unless one of `keys` signed it."""
    payload = unseal(envelope, keys)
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
        inputs = statements.signed_request(certificate)
    except (LookupError, TypeError, ValueError, AttributeError):
        raise NotVerified("statement", "it is no certificate that this release reads") from None
    if not 1 <= certificate.rules <= RULES:
        reason = f"it was decided under rules {certificate.rules}, which take a later release"
        raise NotVerified("statement", reason)
    return statement, certificate, inputs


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
        fresh = answer(inputs, issued, results)
    except InvalidInput as error:
        raise NotVerified("recomputation", f"its inputs are not valid: {error}") from None
    compared = set(Evaluation.model_fields)
    if "max_carryover" not in results.model_fields_set:  # the first certificates have none
        compared.remove("max_carryover")
    figures = (
        each.model_dump(include=compared, exclude=_NOT_RECOMPUTED) for each in (results, fresh)
    )
    if not _agree(*figures):
        raise NotVerified("recomputation", "its results do not follow from its inputs")
    return fresh


def _as_requested(certificate: Certificate, inputs: EvaluationRequest) -> EvaluationRequest:
    # An outcome of certified did not need the policy to accept conditional.
    # A verifier measures silence itself, whatever the certificate allowed.
    used = {"accept_conditional": certificate.outcome == "conditional", "max_silence_days": 0}
    return inputs.model_copy(update={"policy": inputs.policy.model_copy(update=used)})


def verify(
    envelope: Envelope,
    keys: Sequence[Ed25519PublicKey],
    policy: RequiredPolicy,
    now: datetime,
    subject: Sequence[Digest] = (),
    release: ReleaseParts | None = None,
) -> Proof:
    """Raises NotVerified unless every step holds. Revocation is `require_standing`'s."""
    statement, certificate, inputs = opened(envelope, keys)
    if statement["predicateType"] != statements.PASSED or not certificate.passed:
        raise NotVerified("verdict", f"its verdict is {certificate.outcome}, and it did not pass")
    if now >= moment(certificate.expires_at):
        raise NotVerified("expiry", f"it expired at {certificate.expires_at}")
    if now + _CLOCK_SKEW < moment(certificate.issued_at):
        raise NotVerified("expiry", f"it is dated {certificate.issued_at}, in the future")
    if not all(map(certificate.subject.has, subject)):
        raise NotVerified("subject", "it is about another file or folder than the subject given")
    if release and (cause := another_release(inputs, release)):
        raise NotVerified("subject", f"it is not about the release given: its release {cause}")
    try:
        looser = shortfall(_as_requested(certificate, inputs), policy, now)
        looser = looser or unenforced(inputs, policy)
        looser = looser or too_old(inputs.evidence, policy.evidence, now)
    except InvalidInput as error:
        raise NotVerified("recomputation", f"its inputs are not valid: {error}") from None
    if looser:
        raise NotVerified("policy", f"it does not meet your policy: {looser}")
    if stale := too_old(inputs.evidence, inputs.policy.evidence, now):
        raise NotVerified("expiry", f"it has outlived its own terms: {stale}")
    fresh = _recompute(certificate, inputs, moment(certificate.issued_at))
    # These follow from the signed inputs, so a certificate that does not state them gets them too.
    derived = {"preconditions": fresh.preconditions, "max_carryover": fresh.max_carryover}
    is_local = statement["predicate"].get("issuer") == "local"
    return Proof(certificate.model_copy(update=derived), inputs, is_local)


def verified(proof: Proof, now: datetime, on_record: Certificate | None = None) -> Verification:
    """The answer for what `verify` gave: what it shows, and what that rests on."""
    certificate, request = proof.certificate, proof.inputs
    checks, deployment = request.policy.evidence, request.deployment
    days, end = age_in_days(request.evidence, checks, now), ends_at(certificate, request.evidence)
    sentence = basis_in_words(certificate.inputs)
    basis = [sentence] if sentence else []
    if checks:
        basis.append(f"{age_in_words(days).capitalize()}.")
    if certificate.evidence:
        from swaygate._evidence.claims import baseline_cautions_in  # scipy is slow to import

        basis += ties_in_words(certificate.evidence.ties)
        basis += baseline_cautions_in(certificate.evidence.claim)
    unchecked = None
    if on_record:
        basis.append(f"The monitor {_observed_in_words(on_record)}.")
    elif proof.is_local:
        basis.append("It was signed with no server, so nothing can revoke it.")
    else:
        unchecked = _UNCHECKED
        basis.append(f"NOT CHECKED: {unchecked}.")
    return Verification.model_construct(  # no limit of today's applies to what was signed
        valid=True,
        failed_step=None,
        summary=f"{certificate.subject.name} is {certificate.outcome} "
        f"{scope_in_words(certificate)} until {end}",
        id=certificate.id,
        expires_at=end,
        outcome=certificate.outcome,
        scope=certificate.scope,
        protocol=request.protocol,
        release=request.release,
        horizon=deployment.horizon if deployment else None,
        distortion_rate=deployment.distortion_rate if deployment else None,
        evidence_age_days=days,
        preconditions=certificate.preconditions,
        max_carryover=certificate.max_carryover,
        last_observed_at=on_record.last_observed_at if on_record else None,
        unchecked=unchecked,
        basis=basis + provisos_in_words(certificate),
    )


def require_standing(envelope: Envelope, on_record: Certificate | None) -> None:
    """`on_record` is what the issuing server holds under the verified certificate's id."""
    if on_record is None:
        raise NotVerified("revocation", "the server knows no certificate with this id")
    if on_record.standing == "damaged":
        raise NotVerified("revocation", "the server's record of it is damaged")
    is_same = from_base64(on_record.envelope.payload) == from_base64(envelope.payload)
    if not is_same and on_record.status != "revoked":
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
    if on_record is None and policy.max_silence_days:
        raise NotVerified("silence", "your policy sets max_silence_days, which takes a server")
    limits = (policy.max_silence_days, certificate.inputs.policy.max_silence_days)
    allowed = min(filter(None, limits), default=math.inf)
    if _silent_days(on_record or certificate, now) > allowed:
        if on_record:
            heard = f"the monitor {_observed_in_words(on_record)}"
        else:
            heard = f"only a server can show that it was observed since {certificate.issued_at}"
        raise NotVerified("silence", f"{heard}, and max_silence_days is {allowed:g}")
