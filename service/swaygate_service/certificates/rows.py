"""A certificate's row in the database, and what it means today."""

import json
from dataclasses import dataclass, fields
from datetime import datetime
from typing import Any, Final

import sqlalchemy as sa

from swaygate_gate.certificates.envelope import Envelope, from_base64
from swaygate_gate.certificates.schemas import Certificate, Revocation
from swaygate_gate.certificates.standing import standing_of
from swaygate_gate.certificates.statement import as_certificate
from swaygate_service.storage.tables import alarms, certificates

_LEVELS: Final = sa.select(alarms.c.levels).where(alarms.c.certificate_id == certificates.c.id)
ROWS: Final = sa.select(certificates, _LEVELS.scalar_subquery().label("alarm_levels"))


@dataclass(frozen=True, kw_only=True)
class CertificateRow:
    id: str
    subject: str
    outcome: str
    envelope: str
    request_digest: str
    idempotency_key: str | None = None
    revoked_at: str | None = None
    revoked_by: str | None = None
    revocation_reason: str | None = None
    last_observed_at: str | None = None
    alarm_levels: str | None = None


def as_record(row: sa.Row[Any]) -> CertificateRow:
    """`row` is one of `ROWS`."""
    return CertificateRow(
        **{field.name: getattr(row, field.name) for field in fields(CertificateRow)}
    )


def as_recorded(row: CertificateRow) -> Certificate:
    """With all that has happened to it but the passing of time."""
    envelope = Envelope.model_validate_json(row.envelope)
    certificate = as_certificate(json.loads(from_base64(envelope.payload)), envelope)
    certificate.last_observed_at = row.last_observed_at
    certificate.alarm_level = max(json.loads(row.alarm_levels or "{}").values(), default=None)
    if row.revoked_at:
        certificate.status = "revoked"
        certificate.revocation = Revocation(
            revoked_at=row.revoked_at, revoked_by=row.revoked_by, reason=row.revocation_reason
        )
    return certificate


def as_it_stands(row: CertificateRow, now: datetime) -> Certificate:
    certificate = as_recorded(row)
    certificate.standing, _ = standing_of(certificate, now)
    if certificate.standing == "expired":
        certificate.status = "expired"
    return certificate
