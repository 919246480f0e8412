"""A server's certificates: issuing, finding, revoking and verifying them."""

from dataclasses import dataclass
from datetime import datetime

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from swaygate_gate.certificates import keys, schemas
from swaygate_gate.certificates.envelope import seal
from swaygate_gate.certificates.errors import KeyReused, NotIssuer, UnknownCertificate
from swaygate_gate.certificates.statement import make_statement, timestamp
from swaygate_gate.certificates.strictness import shortfall
from swaygate_gate.certificates.verification import (
    require_observed,
    require_standing,
    verified,
    verify,
)
from swaygate_gate.documents.strict_json import canonical, digest
from swaygate_gate.evaluations.requests import EvaluationRequest, required_digests
from swaygate_gate.evaluations.required_policy import RequiredPolicy, read_required_policy
from swaygate_service.certificates.rows import CertificateRow, as_it_stands
from swaygate_service.certificates.store import Store
from swaygate_service.settings import Settings
from swaygate_service.storage.database import Database
from swaygate_service.web.access import Caller
from swaygate_service.web.observing import log
from swaygate_solver.errors import InvalidInput


@dataclass(frozen=True)
class Registry:
    store: Store
    key: Ed25519PrivateKey
    minimum_policy: RequiredPolicy | None

    @classmethod
    def open(cls, settings: Settings) -> "Registry":
        policy_file = settings.minimum_policy_file
        minimum = None
        if policy_file:
            minimum = read_required_policy(policy_file, log.warning, is_minimum=True)
        key_file = keys.KeyFile.of_server(settings.home, settings.signing_key_file)
        key = key_file.private_key()
        database = Database(settings.database_url, settings.home)
        database.migrate()
        store = Store(database)
        # Through the database, each replica knows every key that any of them has signed with.
        for public in (key.public_key(), *key_file.public_keys()):
            store.add_public_key(keys.key_id(public), keys.public_pem(public))
        return cls(store, key, minimum)

    def require_minimum(self, request: EvaluationRequest) -> None:
        if self.minimum_policy and (looser := shortfall(request, self.minimum_policy)):
            raise InvalidInput(f"{looser.cause}, by this server's minimum policy", looser.field)

    def _sign(
        self, request: schemas.CertificateRequest, caller: Caller, now: datetime
    ) -> dict[str, str]:
        self.require_minimum(request)
        statement = make_statement(request, now, caller.key_id)
        return {
            "id": statement["predicate"]["id"],
            "subject": request.subject.name,
            "outcome": statement["predicate"]["results"]["outcome"],
            "envelope": seal(canonical(statement), self.key).model_dump_json(),
        }

    def issue(
        self,
        request: schemas.CertificateRequest,
        caller: Caller,
        idempotency_key: str | None,
        now: datetime,
    ) -> tuple[schemas.Certificate, bool]:
        """The certificate, and whether this call made it."""
        # Without defaults, so that a retry still matches after a release adds a field.
        request_digest = digest(request.model_dump(exclude_defaults=True))
        scoped = None if idempotency_key is None else digest([caller.key_id, idempotency_key])
        record, made = self.store.by_idempotency_key(scoped), None
        if record is None:
            signed = self._sign(request, caller, now)
            made = CertificateRow(**signed, request_digest=request_digest, idempotency_key=scoped)
            record = self.store.add(made, now)
        if record.request_digest != request_digest:
            raise KeyReused
        certificate = as_it_stands(record, now)
        # Whoever asks for a certificate gates on `passed`.
        if certificate.standing not in ("passing", "not_passed"):
            certificate.passed = False
            certificate.summary = f"This request's certificate is {certificate.standing}."
        return certificate, record is made

    def find(self, certificate_id: str, now: datetime) -> schemas.Certificate | None:
        # PostgreSQL refuses to compare text that holds a NUL.
        record = self.store.get(certificate_id) if certificate_id.isprintable() else None
        return None if record is None else as_it_stands(record, now)

    def get(self, certificate_id: str, now: datetime) -> schemas.Certificate:
        certificate = self.find(certificate_id, now)
        if certificate is None:
            raise UnknownCertificate
        return certificate

    def owned(self, certificate_id: str, caller: Caller, now: datetime) -> schemas.Certificate:
        certificate = self.get(certificate_id, now)
        if certificate.requested_by != caller.key_id and not caller.is_admin:
            raise NotIssuer
        return certificate

    def revoke(
        self, certificate_id: str, caller: Caller, reason: str | None, now: datetime
    ) -> schemas.Certificate:
        self.owned(certificate_id, caller, now)
        self.store.revoke(certificate_id, timestamp(now), caller.key_id, reason)
        return self.get(certificate_id, now)

    def public_keys(self) -> list[schemas.PublicKey]:
        current = keys.key_id(self.key.public_key())
        found = [
            schemas.PublicKey(keyid=keyid, algorithm="ed25519", pem=pem, current=keyid == current)
            for keyid, pem in self.store.public_keys().items()
        ]
        return sorted(found, key=lambda key: (not key.current, key.keyid))

    def verify(self, request: schemas.VerificationRequest, now: datetime) -> schemas.Verification:
        """Raises NotVerified."""
        policy = request.policy.checked()
        pems = "".join(self.store.public_keys().values()).encode()
        trusted = keys.public_keys_in(pems, "the database") if pems else []
        subject = required_digests(request.subject_sha256, request.subject_dir_hash)
        proof = verify(request.envelope, trusted, policy, now, subject)
        on_record = self.find(proof.certificate.id, now)
        require_standing(request.envelope, on_record)
        require_observed(proof.certificate, policy, on_record, now)
        return verified(proof, now, on_record)
