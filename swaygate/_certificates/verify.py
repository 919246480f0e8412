"""Proving later that a release passed, and the keys that this takes."""

from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from urllib.parse import quote

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PublicKey

from swaygate._certificates import verification
from swaygate._certificates.envelope import Envelope, NotVerified, UnknownCertificate, unseal
from swaygate._certificates.keys import KeyFile, public_keys_in, public_pem
from swaygate._certificates.schemas import Certificate, Verification
from swaygate._io.arguments import gathered
from swaygate._io.documents import Document, read_own_document, validated
from swaygate._io.home import path_setting, swaygate_home
from swaygate._io.notes import note
from swaygate._policy.release import digest_of, read_release
from swaygate._policy.requests import Digest
from swaygate._policy.required_policy import RequiredPolicy, read_required_policy
from swaygate_solver.errors import InvalidArgument, InvalidInput

Key = str | Path | bytes  # a PEM file, or its content
_ASK_THE_SERVER = (
    "a server may have issued it, and since revoked it. Name that server, as in "
    "`swaygate verify --server URL`, or accept that this goes unchecked, as in "
    "`swaygate verify --offline`"
)
_SIGNED_LOCALLY = (
    "the server knows no certificate with this id, as it was signed with no server. Certify again "
    "with `swaygate run --server URL`, so that the monitor can revoke it"
)


def verify(
    envelope: Document | Certificate | Envelope,
    *,
    key: Key | Sequence[Key] | None = None,
    keys: Sequence[Key] = (),
    policy: Document | None = None,
    release: Document | None = None,
    subject: str | Path | None = None,
    server: str | None = None,
    offline: bool = False,
    timeout: float = 15.0,
    encoding: str | None = None,
) -> Verification:
    """Checks a certificate's signature, verdict, expiry, limits and arithmetic.

    Args:
        envelope: An envelope, or a whole certificate.
        key: A public key that you trust, or several: PEM files, or their content. It is required.
        keys: The same as `key`, as a list.
        policy: The loosest limits that you accept, with any deployment fields and protocol that
            the certificate must cover. It may be a whole request. By default, the default limits.
        release: The file of the release that the certificate must be about.
        subject: The file or folder that the certificate must be about.
        server: The issuing server, which is asked whether it revoked the certificate. One that a
            server issued needs this, or `offline`.
        offline: Accept a server's certificate without asking whether it was revoked. The answer
            says so.
        timeout: The seconds to wait for each of four tries at the server.
        encoding: That of a policy which is not UTF-8, such as cp1252.

    Returns:
        `valid` and a `summary`, with the `failed_step` or else what the pass rests on.

    Raises:
        InvalidInput: The envelope, a key or the policy cannot be read.
        Unavailable: The server cannot be used.
    """
    if isinstance(keys, Key):
        raise InvalidArgument("must be a list of public keys", "keys")
    keys = gathered(key, keys)
    if not keys:
        raise InvalidArgument("name at least one public key that you trust", "keys")
    if offline and server is not None:
        raise InvalidArgument("does not go with `server`", "offline")
    now = datetime.now(UTC)
    try:
        sealed = _read_envelope(envelope)
        trusted = _trusted(keys)
        required = (
            RequiredPolicy()
            if policy is None
            else read_required_policy(policy, note, encoding=encoding)
        )
        digests = [] if subject is None else [_digest(Path(subject), unseal(sealed, trusted))]
        wanted = None if release is None else read_release(release, encoding).parts
        proof = verification.verify(sealed, trusted, required, now, digests, wanted)
        on_record = None
        if server is not None:
            on_record = _on_record(proof.certificate.id, server, timeout)
            if proof.is_local and on_record is None:
                raise NotVerified("revocation", _SIGNED_LOCALLY)
            verification.require_standing(sealed, on_record)
        elif proof.is_local or _has_local_signature(sealed):
            proof = proof._replace(is_local=True)
        elif not offline:
            raise NotVerified("revocation", _ASK_THE_SERVER)
        verification.require_observed(proof.certificate, required, on_record, now)
    except NotVerified as failure:
        return Verification.failed(failure)
    return verification.verified(proof, now, on_record)


def own_policy(envelope: Document, keys: Sequence[Key]) -> Document | None:
    """The limits that it was signed under. None if it does not open, which `verify` explains."""
    try:
        *_, signed = verification.opened(_read_envelope(envelope), _trusted(keys))
    except NotVerified:
        return None
    limits = signed.policy.model_dump(mode="json", exclude_defaults=True)
    protocol = signed.model_dump(mode="json", include={"protocol"}, exclude_none=True)
    return limits | protocol | {"accept_evidence_only": signed.deployment is None}


def _trusted(keys: Sequence[Key]) -> list[Ed25519PublicKey]:
    return [each for source in keys for each in public_keys_in(*_pem(source))]


def _digest(subject: Path, signed: bytes) -> Digest:
    """Earlier releases, and other tools, count all of a folder. That shows more, so it will do."""
    found = digest_of(subject)
    if found.dirHash and found.dirHash.encode() not in signed:
        with suppress(InvalidInput):
            return digest_of(subject, whole=True)
    return found


def _has_local_signature(envelope: Envelope) -> bool:
    """The first releases did not sign who issued a certificate, so only the key can tell."""
    local = KeyFile.local()
    try:
        unseal(envelope, local.public_keys() if local.path.exists() else [])
    except NotVerified:
        return False
    return True


def _read_envelope(source: Document | Certificate | Envelope) -> Envelope:
    document = (
        source.model_dump()
        if isinstance(source, Certificate | Envelope)
        else read_own_document(source)
    )
    if document.get("status") == "revoked" or document.get("revocation"):
        raise NotVerified("revocation", "the file itself says that it was revoked")
    try:
        return validated(Envelope, document if "payload" in document else document.get("envelope"))
    except InvalidInput as error:
        name = source if isinstance(source, str | Path) else "`envelope`"
        raise InvalidInput(f"{name} is not a DSSE envelope: {error}") from None


def _pem(source: Key) -> tuple[bytes, str]:
    if isinstance(source, bytes):
        return source, "keys"
    if isinstance(source, str) and "-----BEGIN" in source:
        return source.encode(), "keys"
    try:
        return Path(source).read_bytes(), str(source)
    except OSError as error:
        raise InvalidInput(f"{source}: {error.strerror}") from None


def _on_record(certificate_id: str, server: str, timeout: float) -> Certificate | None:
    from swaygate._certificates.client import Client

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
