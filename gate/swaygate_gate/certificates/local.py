"""Certificates made without a server, under this machine's own key."""

from datetime import datetime
from typing import Any

from swaygate_gate.certificates.envelope import seal
from swaygate_gate.certificates.keys import KeyFile
from swaygate_gate.certificates.schemas import CertificateRequest
from swaygate_gate.certificates.statement import as_answer, make_statement
from swaygate_gate.documents.strict_json import canonical, validated
from swaygate_gate.evaluations.answers import Answer


def sign_locally(document: dict[str, Any], now: datetime) -> Answer:
    """A `Certificate`, as a dictionary. No server knows of it, so it cannot be revoked."""
    statement = make_statement(validated(CertificateRequest, document), now, requested_by=None)
    key = KeyFile.local().private_key()
    envelope = seal(canonical(statement), key).model_dump()
    return {**as_answer(statement), "status": "active", "revocation": None, "envelope": envelope}
