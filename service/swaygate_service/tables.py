"""The schema as it is today. A change here needs a migration."""

import sqlalchemy as sa

metadata = sa.MetaData()

# The envelope is the record. The other columns find it, or say what happened to it later.
certificates = sa.Table(
    "certificates",
    metadata,
    sa.Column("position", sa.BigInteger().with_variant(sa.Integer(), "sqlite"), primary_key=True),
    sa.Column("id", sa.String(36), nullable=False, unique=True),
    sa.Column("subject", sa.String(256), nullable=False),
    sa.Column("outcome", sa.String(16), nullable=False),
    sa.Column("envelope", sa.Text(), nullable=False),
    sa.Column("idempotency_key", sa.String(64), unique=True),
    sa.Column("request_digest", sa.String(64), nullable=False),
    sa.Column("revoked_at", sa.String(20)),
    sa.Column("revoked_by", sa.String(16)),
    sa.Column("revocation_reason", sa.Text()),
    sa.Column("last_observed_at", sa.String(20)),
    # What the list filters by. Times are Unix seconds, and null is never.
    sa.Column("passed", sa.Boolean(), nullable=False),
    sa.Column("issued", sa.Double(), nullable=False),
    sa.Column("expired_from", sa.Double(), nullable=False),
    sa.Column("stale_from", sa.Double()),
    sa.Column("silent_from", sa.Double()),
    sa.Column("words", sa.Text()),
    sa.Column("digests", sa.Text()),
    sa.Index("certificates_by_issue", "issued", "position"),
    sa.Index("certificates_by_subject", "subject", "issued", "position"),
)

public_keys = sa.Table(
    "public_keys",
    metadata,
    sa.Column("id", sa.String(64), primary_key=True),
    sa.Column("pem", sa.Text(), nullable=False),
)

observations = sa.Table(
    "observations",
    metadata,
    sa.Column("certificate_id", sa.String(36), sa.ForeignKey(certificates.c.id), primary_key=True),
    sa.Column("number", sa.Integer(), primary_key=True),
    sa.Column("record", sa.Text(), nullable=False),
)

# What follows from a certificate's observations, kept so that a scrape need not read them all.
alarms = sa.Table(
    "alarms",
    metadata,
    sa.Column("certificate_id", sa.String(36), sa.ForeignKey(certificates.c.id), primary_key=True),
    sa.Column("expires_at", sa.String(20), nullable=False),
    sa.Column("silent_since", sa.String(20), nullable=False),
    sa.Column("is_breached", sa.Boolean(), nullable=False),
    sa.Column("levels", sa.Text(), nullable=False),
    sa.Column("warnings", sa.Text()),
)

# Each is written with what it announces, and deleted once it has been accepted.
webhooks = sa.Table(
    "webhooks",
    metadata,
    sa.Column("id", sa.String(40), primary_key=True),
    sa.Column("body", sa.Text(), nullable=False),
    sa.Column("attempts", sa.Integer(), nullable=False),
    sa.Column("due", sa.Double(), nullable=False),
)
