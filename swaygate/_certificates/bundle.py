"""The policy in a certificate's bundle, and what the bundle's command answers with it."""

from collections.abc import Sequence
from datetime import datetime
from typing import Any, Final

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PublicKey

from swaygate._certificates import verification
from swaygate._certificates.envelope import NotVerified
from swaygate._certificates.keys import public_keys_in
from swaygate._certificates.schemas import Certificate, PublicKey, Verification
from swaygate._certificates.stored import restored
from swaygate._policy.policy import OF_EVIDENCE, OF_LOSSES
from swaygate._policy.required_policy import RequiredPolicy

COMMAND: Final = "swaygate verify certificate.json --key public.pem --policy policy.json"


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


def signing_keys(certificate: Certificate, keys: Sequence[PublicKey]) -> list[Ed25519PublicKey]:
    signers = {signature.keyid for signature in certificate.envelope.signatures}
    pem = "".join(key.pem for key in keys if key.keyid in signers).encode()
    return public_keys_in(pem, "the server's answer") if pem else []


def own_verification(
    on_record: Certificate, keys: Sequence[PublicKey], now: datetime
) -> Verification:
    """What the bundle's command answers with the server that holds `on_record` and `keys`."""
    if on_record.standing == "damaged":
        return Verification.failed(NotVerified("signature", on_record.summary))
    trusted = signing_keys(on_record, keys)
    policy = restored(RequiredPolicy, RequiredPolicy().model_dump() | own_policy(on_record))
    try:
        proof = verification.verify(on_record.envelope, trusted, policy, now)
        verification.require_standing(on_record.envelope, on_record)
        verification.require_observed(on_record, policy, on_record, now)
    except NotVerified as failure:
        return Verification.failed(failure)
    return verification.verified(proof, now, on_record)
