"""What an auditor needs to verify one certificate with no server, as a ZIP file."""

import io
import json
import textwrap
import zipfile
from collections.abc import Sequence
from datetime import datetime
from typing import Any, Final, NamedTuple

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PublicKey

from swaygate._certificates import verification
from swaygate._certificates.envelope import NotVerified
from swaygate._certificates.keys import key_id, public_keys_in
from swaygate._certificates.schemas import Certificate, PublicKey, Verification
from swaygate._certificates.statement import timestamp
from swaygate._certificates.stored import restored
from swaygate._policy.policy import OF_EVIDENCE, OF_LOSSES
from swaygate._policy.required_policy import RequiredPolicy
from swaygate_solver.evaluation import printable

COMMAND: Final = "swaygate verify certificate.json --key public.pem --policy policy.json"
_OFFLINE: Final = "swaygate verify certificate.json --key public.pem --policy policy.json --offline"
_NOT_PROVED: Final = """\
What that does not prove:

- Who signed it. public.pem came from the same place as the certificate, and anyone can make a key
  and sign with it. Get the key from the server's operator by another route, and use it in place of
  this one. They print it with `swaygate keys export --all`.

- That it still stands. To see a later revocation, use `swaygate verify --server URL` and not
  `swaygate verify --offline`, with a key in SWAYGATE_API_KEY. It may be read-only. A certificate
  with max_silence_days needs the server once it is that old.

- That its limits are good enough. policy.json only repeats what the certificate claims. Edit it to
  the limits and assumptions that you accept.

- That it is about the model in use. `swaygate verify --release FILE` checks its model, prompt,
  parameters and weights. If it names no release, `swaygate verify --subject PATH` checks the
  weights.

- That its inputs are true. Whoever asked for it supplied the parameters and the reports. The
  command only recomputes the verdict from them.
"""


class Bundle(NamedTuple):
    """A ZIP file's `content`, and the `verification` of its certificate when it was made."""

    content: bytes
    verification: Verification


def own_policy(certificate: Certificate) -> dict[str, Any]:
    """A policy file that asks for just what the certificate claims."""
    inputs = certificate.inputs
    unused = {"max_silence_days"}  # its own applies anyway, and a policy's would take a server
    if inputs.deployment is None:
        unused |= {*OF_LOSSES, "accept_conditional"}
    if not inputs.policy.evidence:
        unused |= OF_EVIDENCE
    return {
        **inputs.policy.model_dump(mode="json", exclude=unused, exclude_none=True),
        "accept_evidence_only": inputs.deployment is None,
        **inputs.model_dump(mode="json", exclude={"policy"}, exclude_none=True),
    }


def _signing_pem(certificate: Certificate, keys: Sequence[PublicKey]) -> bytes:
    signers = {signature.keyid for signature in certificate.envelope.signatures}
    return "".join(key.pem for key in keys if key.keyid in signers).encode()


def _keys_in(pem: bytes) -> list[Ed25519PublicKey]:
    return public_keys_in(pem, "the server's answer") if pem else []


def own_verification(
    on_record: Certificate, keys: Sequence[PublicKey], now: datetime
) -> Verification:
    """What the bundle's command answers with the server that holds `on_record` and `keys`."""
    if on_record.standing == "damaged":
        return Verification.failed(NotVerified("signature", on_record.summary))
    trusted = _keys_in(_signing_pem(on_record, keys))
    policy = restored(RequiredPolicy, RequiredPolicy().model_dump() | own_policy(on_record))
    try:
        proof = verification.verify(on_record.envelope, trusted, policy, now)
        verification.require_standing(on_record.envelope, on_record)
        verification.require_observed(on_record, policy, on_record, now)
    except NotVerified as failure:
        return Verification.failed(failure)
    return verification.verified(proof, now, on_record)


def _readme(certificate: Certificate, result: Verification, pem: bytes, now: datetime) -> str:
    def plain(text: str) -> str:
        return textwrap.fill(printable(text), 100, break_on_hyphens=False)

    digests = certificate.subject.digest.as_signed() if certificate.subject.digest else {}
    release = certificate.inputs.release
    about = (
        [f"Its release is of {release.model}, with the digest {release.parts.digest}"]
        if release
        else []
    )
    paragraphs = [
        plain(result.headline()),
        *map(plain, result.basis),
        plain(f"That was so at {timestamp(now)}, for certificate {certificate.id}."),
        plain(f"Its subject is {certificate.subject.name}"),
        *map(plain, about),
        *(f"The subject's {kind} is\n{value}" for kind, value in digests.items()),
        *(f"The SHA-256 of its public key, in DER, is\n{key_id(key)}" for key in _keys_in(pem)),
        "To check it yourself, install Swaygate and run this beside these files. It needs no\n"
        "server, and says what it therefore leaves unchecked.",
        f"    {_OFFLINE}",
        _NOT_PROVED,
    ]
    return "\n\n".join(paragraphs)


def make_bundle(on_record: Certificate, keys: Sequence[PublicKey], now: datetime) -> Bundle:
    result, pem = own_verification(on_record, keys, now), _signing_pem(on_record, keys)
    envelope = on_record.envelope.model_dump()
    if on_record.status == "revoked":
        # A signature outlives its revocation. DSSE ignores these fields, and `verify` obeys them.
        envelope |= on_record.model_dump(include={"status", "revocation"})
    files: dict[str, str | bytes] = {
        "README.txt": _readme(on_record, result, pem, now),
        "certificate.json": json.dumps(envelope, indent=2),
        "public.pem": pem,
        "policy.json": json.dumps(own_policy(on_record), indent=2),
    }
    with zipfile.ZipFile(content := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in files.items():
            archive.writestr(name, data)
    return Bundle(content.getvalue(), result)


def signing_keys(certificate: Certificate, keys: Sequence[PublicKey]) -> list[Ed25519PublicKey]:
    return _keys_in(_signing_pem(certificate, keys))
