"""Certificates and public keys in the database."""

from contextlib import suppress
from dataclasses import asdict
from datetime import datetime

import sqlalchemy as sa

from swaygate_service.certificates.listing import DUE_NOW, relist
from swaygate_service.certificates.rows import ROWS, CertificateRow, as_record
from swaygate_service.storage.database import Database
from swaygate_service.storage.tables import certificates, public_keys


def revoke_in(
    connection: sa.Connection, certificate_id: str, at: str, by: str | None, reason: str | None
) -> None:
    """The first revocation stands."""
    connection.execute(
        certificates.update()
        .where(certificates.c.id == certificate_id, certificates.c.revoked_at.is_(None))
        .values(revoked_at=at, revoked_by=by, revocation_reason=reason, **DUE_NOW)
    )


class Store:
    def __init__(self, database: Database) -> None:
        self.database = database

    def _one(self, condition: sa.ColumnElement[bool]) -> CertificateRow | None:
        with self.database.transaction() as connection:
            row = connection.execute(ROWS.where(condition)).first()
        return None if row is None else as_record(row)

    def get(self, certificate_id: str) -> CertificateRow | None:
        return self._one(certificates.c.id == certificate_id)

    def by_idempotency_key(self, key: str | None) -> CertificateRow | None:
        return None if key is None else self._one(certificates.c.idempotency_key == key)

    def add(self, record: CertificateRow, now: datetime) -> CertificateRow:
        """The record that stands: this one, or one that took its idempotency key first."""
        columns = {name: value for name, value in asdict(record).items() if name in certificates.c}
        try:
            with self.database.transaction(writes=True) as connection:
                connection.execute(certificates.insert().values(columns))
                relist(connection, certificates.c.id == record.id, now)
        except sa.exc.IntegrityError:
            first = self.by_idempotency_key(record.idempotency_key)
            if first is None:
                raise
            return first
        return record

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
