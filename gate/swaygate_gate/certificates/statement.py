"""What is signed: an in-toto Statement v1. `make_statement` writes format 1.

- `subject` has a name, and a `sha256` or `dirHash`. With no digest given, it has the SHA-256 of
  `predicate.inputs` as UTF-8 JSON with sorted keys and no spaces.
- `predicate.requested_by` is a slow hash that names the API key that asked.
- `predicate.inputs` has the deployment, protocol and policy, each report's counts, and any
  calibration. Defaults are written out, except those of fields that the first release lacked.
- `predicate.results` has the rest of the evaluation, with the digests of the whole reports.
"""

import uuid
from datetime import UTC, datetime, timedelta
from typing import Any, Final

from swaygate_gate.certificates.envelope import Envelope, from_base64
from swaygate_gate.certificates.schemas import Certificate, CertificateRequest
from swaygate_gate.documents.field_errors import validated
from swaygate_gate.documents.strict_json import MAX_BYTES, canonical, digest, parse_json
from swaygate_gate.evaluations.answers import answer
from swaygate_gate.evaluations.basis import DESCRIPTION, described
from swaygate_gate.evaluations.requests import (
    REPORT_KINDS,
    EvaluationRequest,
    Evidence,
    Subject,
    report_fields,
)
from swaygate_solver.errors import InvalidInput

STATEMENT_TYPE: Final = "https://in-toto.io/Statement/v1"
FORMAT_VERSION: Final = 1
# Generic verifiers match the predicate's type and never read its verdict.
PASSED: Final = "urn:swaygate:passed:v1"
NOT_PASSED: Final = "urn:swaygate:not-passed:v1"
_BESIDE_RESULTS: Final = ("inputs", "assumptions", "solver_version")
_MAX_STATEMENT_BYTES: Final = MAX_BYTES // 2  # so that its envelope fits in a verification


def timestamp(moment: datetime) -> str:
    return moment.astimezone(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


def moment(text: str) -> datetime:
    return datetime.strptime(text, "%Y-%m-%dT%H:%M:%S%z")


def _certified_evidence(evidence: Evidence | None) -> dict[str, Any] | None:
    """Reports are cut down to the counts from which their checks can be recomputed."""
    if evidence is None or not any(part for _, part in evidence):
        return None
    from swaygate_gate.evidence.report import certified_part  # scipy is slow to import

    certified: dict[str, Any] = {"calibration": evidence.calibration}
    for kind in REPORT_KINDS:
        certified |= report_fields(kind, [*map(certified_part, evidence.documents(kind).values())])
    return certified


def subject_entry(subject: Subject, inputs: object) -> dict[str, Any]:
    """With no digest of its own, a subject is tied to the signed `inputs`."""
    digests = subject.digest.as_signed() if subject.digest else {"sha256": digest(inputs)}
    return {"name": subject.name, "digest": digests}


def make_statement(
    request: CertificateRequest, now: datetime, requested_by: str | None
) -> dict[str, Any]:
    now = now.replace(microsecond=0)
    evaluation = answer(request, now).model_dump(mode="json", exclude=DESCRIPTION)
    inputs = {**evaluation["inputs"], "evidence": _certified_evidence(request.evidence)}
    statement = {
        "_type": STATEMENT_TYPE,
        "subject": [subject_entry(request.subject, inputs)],
        "predicateType": PASSED if evaluation["passed"] else NOT_PASSED,
        "predicate": {
            "format_version": FORMAT_VERSION,
            "id": str(uuid.uuid4()),
            "issued_at": timestamp(now),
            "expires_at": timestamp(now + timedelta(days=request.expires_in_days)),
            "requested_by": requested_by,
            "inputs": inputs,
            "results": {k: v for k, v in evaluation.items() if k not in _BESIDE_RESULTS},
            "assumptions": evaluation["assumptions"],
            "solver_version": evaluation["solver_version"],
        },
    }
    if len(canonical(statement)) > _MAX_STATEMENT_BYTES:
        raise InvalidInput("would make a certificate of over 1 MiB", "evidence")
    return statement


def signed_request(certificate: Certificate) -> EvaluationRequest:
    """The inputs as they were signed, evidence included."""
    statement = parse_json(from_base64(certificate.envelope.payload))
    return validated(EvaluationRequest, statement["predicate"]["inputs"])


def as_certificate(statement: dict[str, Any], envelope: Envelope) -> Certificate:
    """As it stood when it was issued."""
    predicate = statement["predicate"]
    own = ("id", "issued_at", "expires_at", "requested_by", *_BESIDE_RESULTS)
    signed = {**predicate["results"], **{name: predicate[name] for name in own}}
    unsigned = {"status": "active", "revocation": None, "envelope": envelope}
    whole = {**signed, "subject": statement["subject"][0], **unsigned}
    return described(validated(Certificate, whole))
