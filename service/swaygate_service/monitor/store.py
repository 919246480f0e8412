"""Observations in the database."""

import json

import sqlalchemy as sa

from swaygate_gate.certificates.schemas import Certificate
from swaygate_gate.monitor.schemas import Record, Update
from swaygate_service.certificates.listing import DUE_NOW
from swaygate_service.certificates.rows import ROWS, CertificateRow, as_record
from swaygate_service.storage.tables import alarms, certificates, observations


def locked(connection: sa.Connection, certificate_id: str) -> CertificateRow:
    """Until the transaction ends, no other replica can observe or revoke this certificate."""
    query = ROWS.where(certificates.c.id == certificate_id).with_for_update()
    return as_record(connection.execute(query).one())


def history(connection: sa.Connection, certificate_id: str) -> list[Record]:
    query = sa.select(observations.c.record).where(observations.c.certificate_id == certificate_id)
    stored = connection.scalars(query.order_by(observations.c.number))
    return [Record.model_validate_json(each) for each in stored]


def _put(connection: sa.Connection, table: sa.Table, **values: object) -> None:
    """Inserts or replaces. The certificate's lock keeps rivals out."""
    connection.execute(
        table.delete().where(*(key == values[key.name] for key in table.primary_key))
    )
    connection.execute(table.insert().values(values))


def save(connection: sa.Connection, certificate: Certificate, update: Update) -> None:
    if record := update.record:
        stored = {"number": record.number, "record": record.model_dump_json()}
        _put(connection, observations, certificate_id=certificate.id, **stored)
    _put(
        connection,
        alarms,
        certificate_id=certificate.id,
        expires_at=certificate.expires_at,
        silent_since=update.last_observed_at or certificate.issued_at,
        is_breached=update.breach is not None,
        levels=json.dumps({alarm.claim: alarm.level for alarm in update.alarms}),
    )
    heard = certificates.update().where(certificates.c.id == certificate.id)
    connection.execute(heard.values(last_observed_at=update.last_observed_at, **DUE_NOW))
