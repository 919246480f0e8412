"""A server's certificates: issuing, storing, listing, revoking and verifying them."""

import json
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, Final

import sqlalchemy as sa
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey, Ed25519PublicKey

from swaygate._certificates import keys, schemas
from swaygate._certificates.envelope import (
    Envelope,
    KeyReused,
    NotIssuer,
    NotVerified,
    UnknownCertificate,
    from_base64,
    seal,
    unseal,
)
from swaygate._certificates.standing import MEANINGS, lapses, standing_of
from swaygate._certificates.statement import (
    as_certificate,
    make_statement,
    moment,
    timestamp,
)
from swaygate._certificates.strictness import shortfall
from swaygate._certificates.verification import require_observed, require_standing, verified, verify
from swaygate._io.strict_json import canonical, digest
from swaygate._policy.policy import Policy
from swaygate._policy.requests import EvaluationRequest, Subject, required_digests
from swaygate._policy.required_policy import RequiredPolicy, posted_policy, read_required_policy
from swaygate._policy.responses import Inputs
from swaygate_service.database import Database
from swaygate_service.search import search_columns
from swaygate_service.settings import Caller, Settings
from swaygate_service.tables import alarms, certificates, public_keys
from swaygate_service.web.telemetry import log
from swaygate_solver import Outcome
from swaygate_solver.errors import InvalidInput
from swaygate_solver.unknown import MAY_BE_UNKNOWN

_UNREADABLE: Final = (InvalidInput, ValueError, LookupError, TypeError, AttributeError)
_LEVELS: Final = sa.select(alarms.c.levels).where(alarms.c.certificate_id == certificates.c.id)
ROWS: Final = sa.select(certificates, _LEVELS.scalar_subquery().label("alarm_levels"))


def _opened(envelope: Envelope) -> schemas.Certificate:
    return as_certificate(json.loads(from_base64(envelope.payload)), envelope)


def columns_of(certificate: schemas.Certificate) -> dict[str, Any]:
    """The part of its row that follows from the certificate."""
    statement = json.loads(from_base64(certificate.envelope.payload))
    return {
        "id": certificate.id,
        "subject": certificate.subject.name,
        "outcome": certificate.outcome.value,
        "envelope": certificate.envelope.model_dump_json(),
        "passed": certificate.passed,
        "issued": moment(certificate.issued_at).timestamp(),
        **{f"{standing}_from": at.timestamp() for standing, at in lapses(certificate).items()},
        **search_columns(certificate.id, certificate.subject.name, statement),
    }


def _damaged(row: sa.Row[Any]) -> schemas.Certificate:
    """Blanks, with enough of the row to find it and revoke it."""
    fields = schemas.Certificate.model_fields
    issued = "1970-01-01T00:00:00Z"
    with suppress(TypeError, ValueError, OverflowError, OSError):
        issued = timestamp(datetime.fromtimestamp(row.issued, UTC))
    blanks: dict[str, Any] = {name: None for name in fields if fields[name].is_required()}
    blanks |= {
        "id": row.id,
        "subject": Subject.model_construct(name=row.subject),
        "issued_at": issued,
        "expires_at": issued,
        "status": "active",
        "standing": "damaged",
        "outcome": Outcome.INCONCLUSIVE,
        "passed": False,
        "summary": MEANINGS["damaged"],
        "scope": "model",
        "checks": [],
        "assumptions": [],
        "inputs": Inputs(deployment=None, protocol=None, policy=Policy()),
        "solver_version": "",
        "envelope": Envelope(payloadType="", payload="", signatures=[]),
    }
    return schemas.Certificate.model_construct(**blanks)


def _as_signed(
    row: sa.Row[Any], trusted: Sequence[Ed25519PublicKey], now: datetime
) -> schemas.Certificate:
    envelope = Envelope.model_validate_json(row.envelope)
    certificate = as_certificate(json.loads(unseal(envelope, trusted)), envelope)
    signed = certificate.id, certificate.subject.name, certificate.outcome.value, certificate.passed
    if signed != (row.id, row.subject, row.outcome, row.passed):
        raise NotVerified("signature", "the row is not that of its envelope")
    certificate.last_observed_at = row.last_observed_at
    certificate.alarm_level = max(json.loads(row.alarm_levels or "{}").values(), default=None)
    certificate.standing = standing_of(certificate, now)
    return certificate


def as_it_stands(
    row: sa.Row[Any], trusted: Sequence[Ed25519PublicKey], now: datetime
) -> schemas.Certificate:
    """`row` is one of `ROWS`. One that is corrupt or edited fails alone."""
    try:
        certificate = _as_signed(row, trusted, now)
    except (NotVerified, *_UNREADABLE):
        log.error("a stored certificate is damaged", extra={"fields": {"certificate": row.id}})
        certificate = _damaged(row)
    if row.revoked_at:
        certificate.status = certificate.standing = "revoked"
        certificate.revocation = schemas.Revocation(
            revoked_at=row.revoked_at, revoked_by=row.revoked_by, reason=row.revocation_reason
        )
    if certificate.standing == "expired":
        certificate.status = "expired"
    return certificate


def has_status(status: schemas.StatusFilter, now: datetime) -> sa.ColumnElement[bool]:
    """`standing_of`, in SQL."""
    row, seconds = certificates.c, now.timestamp()
    standing = sa.case(
        (row.revoked_at.is_not(None), "revoked"),
        (row.expired_from <= seconds, "expired"),
        (row.stale_from <= seconds, "stale"),
        (row.silent_from <= seconds, "silent"),
        (row.passed, "passing"),
        else_="not_passed",
    )
    if status == "damaged":  # only opening a row shows that
        return row.revoked_at.is_(None)
    return standing.not_in(("expired", "revoked")) if status == "active" else standing == status


def revoke_in(
    connection: sa.Connection, certificate_id: str, at: str, by: str | None, reason: str | None
) -> None:
    """The first revocation stands."""
    connection.execute(
        certificates.update()
        .where(certificates.c.id == certificate_id, certificates.c.revoked_at.is_(None))
        .values(revoked_at=at, revoked_by=by, revocation_reason=reason)
    )


def _digest_under_rules_1(request: schemas.CertificateRequest) -> str:
    """Then 0 was the default of the parameters that may now be unknown."""
    fields = request.model_dump(exclude_defaults=True)
    for name in MAY_BE_UNKNOWN:
        if fields.get("deployment", {}).get(name) == 0:
            del fields["deployment"][name]
    return digest(fields)


_POLICY_SUFFIXES: Final = (".yaml", ".yml", ".json", ".toml")  # and so no editor's backup


def _policy_files(path: Path | None) -> list[Path]:
    """A release's policy and its traffic's share no check, so a folder may hold several."""
    if not (path and Path(path).is_dir()):
        return [path] if path else []
    files = sorted(each for each in Path(path).glob("[!.]*") if each.suffix in _POLICY_SUFFIXES)
    if not files:
        raise InvalidInput("is a folder with no policy in it", "SWAYGATE_MINIMUM_POLICY_FILE")
    return files


@dataclass(frozen=True)
class Registry:
    database: Database
    key: Ed25519PrivateKey
    minimum_policies: Sequence[RequiredPolicy]  # a request must meet one

    @classmethod
    def open(cls, settings: Settings) -> "Registry":
        minimum = [
            read_required_policy(path, log.warning, is_minimum=True, encoding=settings.encoding)
            for path in _policy_files(settings.minimum_policy_file)
        ]
        key_file = keys.KeyFile.of_server(settings.home, settings.signing_key_file)
        key = key_file.private_key()
        database = Database(settings.database_url, settings.home)
        database.migrate()
        registry = cls(database, key, minimum)
        # Through the database, each replica knows every key that any of them has signed with.
        for public in (key.public_key(), *key_file.public_keys()):
            registry.add_public_key(keys.key_id(public), keys.public_pem(public))
        return registry

    def require_minimum(self, request: EvaluationRequest, now: datetime) -> None:
        found = [shortfall(request, policy, now) for policy in self.minimum_policies]
        if found and len(looser := list(filter(None, found))) == len(found):
            causes = "; or else ".join([looser[0].cause, *map(str, looser[1:])])
            raise InvalidInput(f"{causes}, by this server's minimum policy", looser[0].field)

    def _row(self, condition: sa.ColumnElement[bool]) -> sa.Row[Any] | None:
        with self.database.transaction() as connection:
            return connection.execute(ROWS.where(condition)).first()

    def signed(
        self, request: schemas.CertificateRequest, caller: Caller, now: datetime
    ) -> schemas.Certificate:
        """It is not stored."""
        self.require_minimum(request, now)
        return _opened(seal(canonical(make_statement(request, now, caller.key_id)), self.key))

    def issue(
        self,
        request: schemas.CertificateRequest,
        caller: Caller,
        idempotency_key: str | None,
        now: datetime,
        on_stored: Callable[[sa.Connection, schemas.Certificate], None] | None = None,
    ) -> tuple[schemas.Certificate, bool]:
        """The certificate, and whether this call made it. `on_stored` shares its transaction."""
        # Without defaults, so that a retry still matches after a release adds a field.
        request_digest = digest(request.model_dump(exclude_defaults=True))
        scoped = None if idempotency_key is None else digest([caller.key_id, idempotency_key])
        is_retry = certificates.c.idempotency_key == scoped
        earlier = None if scoped is None else self._row(is_retry)
        if earlier is None:
            certificate = self.signed(request, caller, now)
            row = {
                **columns_of(certificate),
                "request_digest": request_digest,
                "idempotency_key": scoped,
            }
            try:
                with self.database.transaction(writes=True) as connection:
                    connection.execute(certificates.insert().values(row))
                    if on_stored:
                        on_stored(connection, certificate)
            except sa.exc.IntegrityError:  # another request took the key in the meantime
                earlier = None if scoped is None else self._row(is_retry)
                if earlier is None:
                    raise
            else:
                certificate.standing = standing_of(certificate, now)
        if earlier is not None:
            certificate = as_it_stands(earlier, self.trusted_keys(), now)
            if certificate.rules == 1:
                request_digest = _digest_under_rules_1(request)
            if earlier.request_digest != request_digest:
                raise KeyReused
        # Whoever asks for a certificate gates on `passed`.
        if certificate.standing not in ("passing", "not_passed"):
            certificate.passed = False
            certificate.summary = f"This request's certificate is {certificate.standing}."
        return certificate, earlier is None

    def find(self, certificate_id: str, now: datetime) -> schemas.Certificate | None:
        # PostgreSQL refuses to compare text that holds a NUL.
        row = (
            self._row(certificates.c.id == certificate_id) if certificate_id.isprintable() else None
        )
        return None if row is None else as_it_stands(row, self.trusted_keys(), now)

    def get(self, certificate_id: str, now: datetime) -> schemas.Certificate:
        certificate = self.find(certificate_id, now)
        if certificate is None:
            raise UnknownCertificate
        return certificate

    def page(
        self,
        conditions: Iterable[sa.ColumnElement[bool]],
        size: int,
        cursor: int | None,
        now: datetime,
    ) -> schemas.CertificatePage:
        """Newest first. `cursor` is the position of the previous page's last certificate."""
        issued, position = certificates.c.issued, certificates.c.position
        query = ROWS.where(*conditions).order_by(issued.desc(), position.desc()).limit(size + 1)
        with self.database.transaction() as connection:
            if cursor is not None:
                after = sa.literal(cursor, sa.BigInteger)
                last = sa.select(issued).where(position >= after).order_by(position).limit(1)
                last_issued = connection.scalar(last)
                if last_issued is not None:
                    query = query.where(sa.tuple_(issued, position) < sa.tuple_(last_issued, after))
            rows = connection.execute(query).all()
            subject, names = certificates.c.subject, {row.subject for row in rows[:size]}
            counts = sa.select(subject, sa.func.count()).where(subject.in_(names)).group_by(subject)
            totals = {row[0]: row[1] for row in connection.execute(counts)}
        trusted = self.trusted_keys()
        return schemas.CertificatePage(
            items=[as_it_stands(row, trusted, now) for row in rows[:size]],
            next_cursor=str(rows[size - 1].position) if len(rows) > size else None,
            totals=totals,
        )

    def owned(self, certificate_id: str, caller: Caller, now: datetime) -> schemas.Certificate:
        certificate = self.get(certificate_id, now)
        # A damaged one has no known owner, and whoever asked for it must be able to revoke it.
        is_owned = bool(certificate.envelope.payload)
        if is_owned and certificate.requested_by != caller.key_id and not caller.is_admin:
            raise NotIssuer
        return certificate

    def revoke(
        self, certificate_id: str, caller: Caller, reason: str | None, now: datetime
    ) -> schemas.Certificate:
        self.owned(certificate_id, caller, now)
        with self.database.transaction(writes=True) as connection:
            revoke_in(connection, certificate_id, timestamp(now), caller.key_id, reason)
        return self.get(certificate_id, now)

    def add_public_key(self, key_id: str, pem: str) -> None:
        with (
            suppress(sa.exc.IntegrityError),
            self.database.transaction(writes=True) as connection,
        ):
            connection.execute(public_keys.insert().values(id=key_id, pem=pem))

    def _pems(self) -> dict[str, str]:
        with self.database.transaction() as connection:
            return {row.id: row.pem for row in connection.execute(public_keys.select())}

    def trusted_keys(self) -> list[Ed25519PublicKey]:
        pems = "".join(self._pems().values()).encode()
        return keys.public_keys_in(pems, "the database") if pems else []

    def public_keys(self) -> list[schemas.PublicKey]:
        current = keys.key_id(self.key.public_key())
        found = [
            schemas.PublicKey(keyid=keyid, algorithm="ed25519", pem=pem, current=keyid == current)
            for keyid, pem in self._pems().items()
        ]
        return sorted(found, key=lambda key: (not key.current, key.keyid))

    def verify(self, request: schemas.VerificationRequest, now: datetime) -> schemas.Verification:
        """Raises NotVerified."""
        policy = posted_policy(request.policy)
        subject = required_digests(request.subject_sha256, request.subject_dir_hash)
        release = request.release.parts if request.release else None
        proof = verify(request.envelope, self.trusted_keys(), policy, now, subject, release)
        on_record = self.find(proof.certificate.id, now)
        require_standing(request.envelope, on_record)
        require_observed(proof.certificate, policy, on_record, now)
        return verified(proof, now, on_record)

    def ping(self) -> None:
        with self.database.transaction() as connection:
            connection.execute(sa.select(certificates.c.position).limit(1))
