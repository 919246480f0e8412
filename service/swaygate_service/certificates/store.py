"""Certificates and public keys in the database."""

from contextlib import suppress
from dataclasses import asdict, dataclass, fields
from typing import Any

import sqlalchemy as sa

from swaygate_service.storage.database import Database
from swaygate_service.storage.tables import certificates, public_keys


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


def as_record(row: sa.Row[Any]) -> CertificateRow:
    return CertificateRow(
        **{field.name: getattr(row, field.name) for field in fields(CertificateRow)}
    )


def revoke_in(
    connection: sa.Connection, certificate_id: str, at: str, by: str | None, reason: str | None
) -> None:
    """The first revocation stands."""
    connection.execute(
        certificates.update()
        .where(certificates.c.id == certificate_id, certificates.c.revoked_at.is_(None))
        .values(revoked_at=at, revoked_by=by, revocation_reason=reason)
    )


class Store:
    def __init__(self, database: Database) -> None:
        self.database = database

    def _one(self, condition: sa.ColumnElement[bool]) -> CertificateRow | None:
        with self.database.transaction() as connection:
            row = connection.execute(certificates.select().where(condition)).first()
        return None if row is None else as_record(row)

    def get(self, certificate_id: str) -> CertificateRow | None:
        return self._one(certificates.c.id == certificate_id)

    def by_idempotency_key(self, key: str | None) -> CertificateRow | None:
        return None if key is None else self._one(certificates.c.idempotency_key == key)

    def add(self, record: CertificateRow) -> CertificateRow:
        """The record that stands: this one, or one that took its idempotency key first."""
        try:
            with self.database.transaction(writes=True) as connection:
                connection.execute(certificates.insert().values(asdict(record)))
        except sa.exc.IntegrityError:
            first = self.by_idempotency_key(record.idempotency_key)
            if first is None:
                raise
            return first
        return record

    def page(
        self, size: int, before: int | None, subject: str | None, outcome: str | None
    ) -> tuple[list[CertificateRow], int | None]:
        """Newest first, with the `before` of the next page."""
        query = certificates.select().order_by(certificates.c.position.desc()).limit(size + 1)
        if before is not None:
            query = query.where(certificates.c.position < before)
        if subject is not None:
            query = query.where(certificates.c.subject == subject)
        if outcome is not None:
            query = query.where(certificates.c.outcome == outcome)
        with self.database.transaction() as connection:
            rows = connection.execute(query).all()
        following = rows[size - 1].position if len(rows) > size else None
        return [as_record(row) for row in rows[:size]], following

    def revoke(self, certificate_id: str, at: str, by: str | None, reason: str | None) -> None:
        with self.database.transaction(writes=True) as connection:
            revoke_in(connection, certificate_id, at, by, reason)

    def add_public_key(self, key_id: str, pem: str) -> None:
        with (
            suppress(sa.exc.IntegrityError),
            self.database.transaction(writes=True) as connection,
        ):
            connection.execute(public_keys.insert().values(id=key_id, pem=pem))

    def public_keys(self) -> dict[str, str]:
        with self.database.transaction() as connection:
            return {row.id: row.pem for row in connection.execute(public_keys.select())}

    def ping(self) -> None:
        with self.database.transaction() as connection:
            connection.execute(sa.select(certificates.c.position).limit(1))

    def close(self) -> None:
        self.database.close()
