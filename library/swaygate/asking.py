"""Asking a server for a verdict, and taking only a standing answer to the request that was sent."""

from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from typing import Any, Final

from swaygate.client import Client, NoSuchRoute
from swaygate_gate.certificates import statement as statements
from swaygate_gate.certificates.envelope import PAYLOAD_TYPE, from_base64
from swaygate_gate.certificates.schemas import Certificate
from swaygate_gate.documents.strict_json import digest, parse_json
from swaygate_gate.evaluations.answers import answer
from swaygate_gate.evaluations.basis import DESCRIPTION, described
from swaygate_gate.evaluations.requests import REPORT_KINDS, EvaluationRequest, Evidence
from swaygate_gate.evaluations.responses import Evaluation
from swaygate_solver.errors import InvalidInput, Unavailable

_CLOCK_SKEW: Final = timedelta(hours=1)
_UNSIGNED: Final = {"standing", *DESCRIPTION}  # and absent from the first release's answers


def ask_for_evaluation(client: Client, body: dict[str, Any], sent: EvaluationRequest) -> Evaluation:
    try:
        found = client.post("v1/checks", body, Evaluation)
    except NoSuchRoute:
        _require_minimum_of_first_release(client, body)
        found = client.post("v1/evaluations", body, Evaluation)
    _reject(_evaluation_faults(found, sent))
    return described(found)


def ask_for_certificate(
    client: Client, body: dict[str, Any], sent: EvaluationRequest
) -> Certificate:
    asked_at = datetime.now(UTC)
    found = client.post("v1/certificates", body, Certificate)
    _reject(_certificate_faults(found, sent, asked_at))
    _reject(_evaluation_faults(found, sent))
    return described(found)


def _require_minimum_of_first_release(client: Client, body: dict[str, Any]) -> None:
    """That release applies its minimum policy only when asked to sign, before it reads evidence.

    With an empty calibration it then refuses the request, so nothing is signed or stored.
    """
    try:
        client.post("v1/certificates", {**body, "evidence": {"calibration": {}}}, Certificate)
    except InvalidInput as error:
        if "minimum policy" in str(error):
            raise


def _reject(faults: Iterator[str]) -> None:
    if fault := next(faults, None):
        raise Unavailable(f"the server's answer cannot be used: {fault}")


def _evaluation_faults(found: Evaluation, sent: EvaluationRequest) -> Iterator[str]:
    asked = sent.model_dump(exclude={"evidence"})
    for name, echoed in found.inputs.model_dump().items():
        if echoed != asked[name]:
            yield f"it is for another {name} than was sent"
    weighed, evidence = found.evidence, sent.evidence or Evidence()
    for kind in REPORT_KINDS:
        digests = (getattr(each, f"{kind}_digest") for each in weighed.origins()) if weighed else ()
        if sorted(filter(None, digests)) != sorted(map(digest, evidence.documents(kind).values())):
            yield f"it is for another evidence.{kind} than was sent"
    calibration = None if evidence.calibration is None else digest(evidence.calibration)
    if calibration != (weighed and weighed.calibration and weighed.calibration.digest):
        yield "it is for another evidence.calibration than was sent"
    if found.passed:
        own = answer(sent, datetime.now(UTC))
        if not own.passed or (own.outcome, own.scope) != (found.outcome, found.scope):
            yield f"it passes as {found.outcome}, but here it is {own.outcome}. {own.summary}"


def _signed_inputs(found: Certificate) -> object | None:
    """None unless the envelope says what the answer around it says."""
    envelope = found.envelope
    try:
        statement = parse_json(from_base64(envelope.payload))
        agrees = (
            envelope.payloadType == PAYLOAD_TYPE
            and envelope.signatures
            and statement["predicateType"]
            == (statements.PASSED if found.passed else statements.NOT_PASSED)
            and statements.as_certificate(statement, envelope).model_dump(exclude=_UNSIGNED)
            == found.model_dump(exclude=_UNSIGNED)
        )
        return statement["predicate"]["inputs"] if agrees else None
    except (LookupError, TypeError, ValueError):
        return None


def _certificate_faults(
    found: Certificate, sent: EvaluationRequest, asked_at: datetime
) -> Iterator[str]:
    if found.status != "active" or found.revocation:
        yield f"its certificate is {'revoked' if found.revocation else found.status}"
    if found.standing in ("stale", "silent"):
        yield f"its certificate is {found.standing}"
    if (inputs := _signed_inputs(found)) is None:
        yield "its envelope does not hold its certificate"
    assert sent.subject is not None  # `read_request` names one
    if found.subject.model_dump() != statements.subject_entry(sent.subject, inputs):
        yield "it is for another subject than was sent"
    try:
        issued, expires = map(statements.moment, (found.issued_at, found.expires_at))
    except ValueError:
        yield "it is not dated"
        return
    if expires - issued != timedelta(days=sent.expires_in_days):
        yield "it has another expiry than was asked for"
    if not asked_at - _CLOCK_SKEW <= issued <= datetime.now(UTC) + _CLOCK_SKEW:
        yield f"it is dated {found.issued_at}, so it is not new, or a clock is wrong"
