"""Proving later that a release passed, and the keys that this takes."""

from collections.abc import Sequence
from datetime import UTC, datetime
from pathlib import Path
from urllib.parse import quote

from swaygate.notes import note
from swaygate_gate.certificates import verification
from swaygate_gate.certificates.envelope import Envelope
from swaygate_gate.certificates.errors import NotVerified, UnknownCertificate
from swaygate_gate.certificates.keys import KeyFile, public_keys_in, public_pem
from swaygate_gate.certificates.schemas import Certificate, Verification
from swaygate_gate.certificates.subjects import digest_of
from swaygate_gate.documents.field_errors import validated
from swaygate_gate.documents.files import Document, read_document
from swaygate_gate.evaluations.required_policy import RequiredPolicy, read_required_policy
from swaygate_gate.home import path_setting, swaygate_home
from swaygate_solver.errors import InvalidArgument, InvalidInput


def verify(
    envelope: Document | Certificate | Envelope,
    *,
    keys: Sequence[str | Path | bytes],
    policy: Document | None = None,
    subject: str | Path | None = None,
    server: str | None = None,
    timeout: float = 15.0,
) -> Verification:
    """Checks a certificate's signature, verdict, expiry, limits and arithmetic.

    Args:
        envelope: An envelope, or a whole certificate.
        keys: The public keys that you trust: PEM files, or their content.
        policy: The loosest limits that you accept, with any deployment fields and protocol that
            the certificate must cover. It may be a whole request. By default, the default limits.
        subject: The file or folder that the certificate must be about.
        server: The issuing server. Without it, a revocation goes unseen, and a policy with
            `max_silence_days` is not met.
        timeout: The seconds to wait for each of four tries at the server.

    Returns:
        `valid` and a `summary`, with the `failed_step` or else what the pass rests on.

    Raises:
        InvalidInput: The envelope, a key or the policy cannot be read.
        Unavailable: The server cannot be used.
    """
    if isinstance(keys, str | Path | bytes) or not keys:
        raise InvalidArgument("must be a list of at least one public key", "keys")
    now = datetime.now(UTC)
    try:
        sealed = _read_envelope(envelope)
        trusted = [key for source in keys for key in public_keys_in(*_pem(source))]
        required = RequiredPolicy() if policy is None else read_required_policy(policy, note)
        digests = [] if subject is None else [digest_of(Path(subject))]
        proof = verification.verify(sealed, trusted, required, now, digests)
        on_record = None
        if server is not None:
            on_record = _on_record(proof.certificate.id, server, timeout)
            verification.require_standing(sealed, on_record)
        verification.require_observed(proof.certificate, required, on_record, now)
    except NotVerified as failure:
        return Verification.failed(failure)
    return verification.verified(proof, now, on_record)


def _read_envelope(source: Document | Certificate | Envelope) -> Envelope:
    document = (
        source.model_dump() if isinstance(source, Certificate | Envelope) else read_document(source)
    )
    if document.get("status") == "revoked" or document.get("revocation"):
        raise NotVerified("revocation", "the file itself says that it was revoked")
    try:
        return validated(Envelope, document if "payload" in document else document.get("envelope"))
    except InvalidInput as error:
        name = source if isinstance(source, str | Path) else "`envelope`"
        raise InvalidInput(f"{name} is not a DSSE envelope: {error}") from None


def _pem(source: str | Path | bytes) -> tuple[bytes, str]:
    if isinstance(source, bytes):
        return source, "keys"
    if isinstance(source, str) and "-----BEGIN" in source:
        return source.encode(), "keys"
    try:
        return Path(source).read_bytes(), str(source)
    except OSError as error:
        raise InvalidInput(f"{source}: {error.strerror}") from None


def _on_record(certificate_id: str, server: str, timeout: float) -> Certificate | None:
    from swaygate.client import Client

    try:
        path = f"v1/certificates/{quote(certificate_id, safe='')}"
        return Client(server, timeout).get(path, Certificate)
    except UnknownCertificate:
        return None


def public_keys(*, local: bool = False, rotate: bool = False) -> list[str]:
    """This machine's public keys in PEM: the current one, then those rotated out.

    Args:
        local: Take the key of `check`, not the server's. Implied if it is the only one.
        rotate: Replace the key first.

    Raises:
        InvalidInput: The key's file is damaged, open to other users, or not Swaygate's to replace.
    """
    server, own = (
        KeyFile.of_server(swaygate_home(), path_setting("SIGNING_KEY_FILE")),
        KeyFile.local(),
    )
    only_local = own.path.exists() and not (server.supplied or server.path.exists())
    chosen = own if local or only_local else server
    if rotate:
        chosen.rotate()
        if chosen is server:
            note("restart the server to sign with the new key")
    keys = chosen.public_keys()
    note("the key of local checks" if chosen is own else "the server's key")
    return list(map(public_pem, keys))
