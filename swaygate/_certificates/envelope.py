"""DSSE envelopes (github.com/secure-systems-lab/dsse, protocol 1.0) signed with Ed25519."""

import base64
from collections.abc import Sequence
from contextlib import suppress
from typing import Final

from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey, Ed25519PublicKey
from pydantic import ConfigDict

from swaygate._certificates.keys import key_id
from swaygate._io.documents import Input, field
from swaygate._policy.policy import SHA256
from swaygate_solver.errors import InvalidInput, SwaygateError


class NotVerified(SwaygateError):
    """A certificate does not show that its subject passed."""

    def __init__(self, step: str, reason: str) -> None:
        super().__init__(reason)
        self.step = step


class UnknownCertificate(InvalidInput):
    def __init__(self) -> None:
        super().__init__("no certificate has this id")


class KeyReused(InvalidInput):
    def __init__(self) -> None:
        super().__init__("was already used with another body", "Idempotency-Key")


class Breached(InvalidInput):
    """The release broke a limit in production. A pass on its traffic `since` then lifts that.

    It is None if the request's policy does not test that limit, so that no traffic would.
    """

    HEADER: Final = "Swaygate-Traffic-Since"

    def __init__(self, cause: str, since: str | None) -> None:
        super().__init__(cause)
        self.since = since


class NotIssuer(InvalidInput):
    def __init__(self) -> None:
        super().__init__(
            "only the key that asked for a certificate, or an admin key, may do this. If yours "
            "replaced that key, the server must list it as KEY@ID, with the certificate's "
            "requested_by, or that key's breaches go unheeded"
        )


PAYLOAD_TYPE: Final = "application/vnd.in-toto+json"
_SIGNATURE: Final = {"keyid": SHA256, "sig": "c2lnbmF0dXJl"}
EXAMPLE: Final = {"payloadType": PAYLOAD_TYPE, "payload": "e30=", "signatures": [_SIGNATURE]}


class Signature(Input):
    model_config = ConfigDict(extra="ignore")  # as DSSE requires

    keyid: str = field("A hint: the SHA-256 of the public key in DER.", SHA256, default="")
    sig: str = field("The Ed25519 signature, in base64.", _SIGNATURE["sig"])


class Envelope(Input):
    """A signed in-toto statement. Keep it: it can be verified without this server."""

    model_config = ConfigDict(extra="ignore")

    payloadType: str = field("What kind of thing was signed.", PAYLOAD_TYPE)
    payload: str = field("The statement's JSON, in base64.", "e30=")
    signatures: list[Signature] = field(
        "Its signatures.", [_SIGNATURE], max_length=16, fail_fast=True
    )


def _signed_bytes(payload_type: str, payload: bytes) -> bytes:
    kind = payload_type.encode()
    return b"DSSEv1 %d %b %d %b" % (len(kind), kind, len(payload), payload)


def from_base64(text: str) -> bytes:
    """Standard or URL-safe, as DSSE allows both."""
    standard = text.replace("-", "+").replace("_", "/")
    return base64.b64decode(standard + "=" * (-len(text) % 4), validate=True)


def seal(payload: bytes, key: Ed25519PrivateKey) -> Envelope:
    signature = base64.b64encode(key.sign(_signed_bytes(PAYLOAD_TYPE, payload))).decode()
    return Envelope(
        payloadType=PAYLOAD_TYPE,
        payload=base64.b64encode(payload).decode(),
        signatures=[Signature(keyid=key_id(key.public_key()), sig=signature)],
    )


def unseal(envelope: Envelope, keys: Sequence[Ed25519PublicKey]) -> bytes:
    """The payload, if it is an in-toto statement that one of the keys signed."""
    if envelope.payloadType != PAYLOAD_TYPE:
        raise NotVerified("payload_type", f"the payload type is not {PAYLOAD_TYPE}")
    try:
        payload = from_base64(envelope.payload)
    except ValueError:
        raise NotVerified("signature", "the payload is not base64") from None
    signed = _signed_bytes(envelope.payloadType, payload)
    for signature in envelope.signatures:
        for key in keys:
            with suppress(InvalidSignature, ValueError):
                key.verify(from_base64(signature.sig), signed)
                return payload
    raise NotVerified("signature", "no trusted key signed this, or it was changed after signing")
