"""A certificate and its verification, as the API gives them."""

from collections.abc import Mapping
from typing import Any, Literal

from pydantic import SkipValidation

from swaygate._certificates import envelope
from swaygate._certificates.envelope import Envelope, NotVerified
from swaygate._io.documents import ONE_LINE, Input, Output, field
from swaygate._policy.policy import POLICY, PRECONDITION, RESET, SHA256, SUBJECT
from swaygate._policy.requests import (
    EvaluationRequest,
    Protocol,
    Sha256,
    Share,
    SignedRelease,
    Subject,
    release_field,
)
from swaygate._policy.required_policy import RequiredPolicy
from swaygate._policy.responses import Evaluation, Scope
from swaygate_solver import Outcome

EXAMPLE_ID = "0b9f6c1e-3a52-4d0c-9a57-5f1f6f3f2a10"
_KEY_ID = "5c1d3f0a9be27d44"
_TIME = "2026-12-01T09:00:00Z"
_OBSERVED = (
    "The end of the latest window of production in which the monitor tested every claim; null if "
    "there is none, or no server was asked."
)
_REASON = "The cap was not enforced."

Standing = Literal["passing", "not_passed", "stale", "silent", "expired", "revoked", "damaged"]
StatusFilter = Literal["active", Standing]


def as_pairs(annotations: Mapping[str, str]) -> list[str]:
    """As they are shown, and searched for."""
    return [f"{name}={value}" for name, value in annotations.items()]


class CertificateRequest(EvaluationRequest):
    """An evaluation's body, with a subject."""

    subject: Subject = field("What the certificate is about.", SUBJECT)


class RevocationRequest(Input):
    reason: str | None = field("Why.", _REASON, default=None, max_length=1000, pattern=ONE_LINE)


class Revocation(Output):
    revoked_at: str = field("When, in RFC 3339.", _TIME)
    revoked_by: str | None = field("The id of the API key that did it.", _KEY_ID)
    reason: str | None = field("Why.", _REASON)


class Certificate(Evaluation):
    """A signed evaluation. `passed` is its verdict when issued; `standing` says if it holds."""

    id: str = field("The certificate's id.", EXAMPLE_ID)
    subject: Subject = field("What it is about.", SUBJECT)
    issued_at: str = field("When it was issued, in RFC 3339.", _TIME)
    expires_at: str = field("When it stops verifying.", "2027-03-01T09:00:00Z")
    requested_by: str | None = field(
        "The id of the API key that asked for it; null on a server with no keys.", _KEY_ID
    )
    status: Literal["active", "expired", "revoked"] = field(
        "Whether it has expired or been revoked.", "active"
    )
    standing: Standing | None = field(
        "Only passing means that it shows a pass today. An active one may instead be not_passed, "
        "stale (past its own max_age_days) or silent (past its own max_silence_days). A damaged "
        "one was changed in the database, and its other fields are blanks. Null if no server "
        "keeps it.",
        "passing",
        default=None,
    )
    revocation: Revocation | None = field("Its revocation, if any.", None)
    last_observed_at: str | None = field(_OBSERVED, _TIME, default=None)
    alarm_level: float | None = field(
        "How near the monitor's nearest alarm is, from 0 to 1; null before any report.",
        0.12,
        default=None,
    )
    envelope: Envelope = field("The signed record.", envelope.EXAMPLE)


class CertificatePage(Output):
    items: list[Certificate] = field("Certificates, newest first.", [])
    next_cursor: str | None = field("The `cursor` of the next page; null on the last.", "41")
    totals: dict[str, int] = field(
        "For each subject's name among the items, how many certificates it has, with no filter.",
        {"assistant": 12},
        default_factory=dict,
    )


class VerificationRequest(Input):
    envelope: Envelope = field("A certificate's envelope.", envelope.EXAMPLE)
    policy: SkipValidation[RequiredPolicy | dict[str, Any] | str] = field(  # `posted_policy` does
        "The loosest limits that you accept: any policy file that `swaygate verify` takes, as an "
        "object or as its text in JSON, YAML or TOML.",
        POLICY,
        default_factory=dict,
    )
    release: SignedRelease | None = release_field("The release that you mean to ship.")
    subject_sha256: Sha256 | None = field(
        "The SHA-256 of the file that you mean to release.", SHA256, default=None
    )
    subject_dir_hash: Sha256 | None = field(
        "in-toto's dirHash of the folder that you mean to release.", None, default=None
    )


class Verification(Output):
    valid: bool = field("Whether the certificate shows, today, that its subject passed.", False)
    failed_step: str | None = field(
        "payload_type, signature, statement, verdict, expiry, subject, policy, recomputation, "
        "revocation or silence; null if it is valid.",
        "expiry",
    )
    summary: str = field("Why, for people.", "it expired at 2027-03-01T09:00:00Z")
    id: str | None = field("The certificate's id; null unless it is valid.", None)
    expires_at: str | None = field(
        "When it stops verifying; null unless valid.", "2027-03-01T09:00:00Z", default=None
    )
    outcome: Outcome | None = field("Its outcome; null unless valid.", "conditional", default=None)
    scope: Scope | None = field(
        "What was tested: the model, audit evidence, or both.", "model", default=None
    )
    protocol: Protocol | None = field("The protocol that it assumes.", RESET, default=None)
    release: SignedRelease | None = release_field("The release that it names, if any.")
    horizon: int | None = field("The rounds that it covers.", 200, default=None)
    distortion_rate: Share | None = field(
        "The distortion rate that it assumes.", 0.01, default=None
    )
    evidence_age_days: float | None = field(
        "The age today of the oldest conversation in its reports and baselines; null if it has "
        "no report, or a rating has no time.",
        12.5,
        default=None,
    )
    preconditions: list[str] = field(
        "What must change before it holds, by its own calibration's logs.",
        [PRECONDITION],
        default=[],
    )
    max_carryover: float | None = field(
        "The most carry-over with which its reset passes; null with no reset.", 1.0, default=None
    )
    last_observed_at: str | None = field(_OBSERVED, _TIME, default=None)
    unchecked: str | None = field(
        "What was not checked, because it was verified offline; otherwise null.", None, default=None
    )
    basis: list[str] = field(
        "What it rests on, for people.", ["Its evidence is 12.5 days old today."], default=[]
    )

    def headline(self) -> str:
        verdict = "VERIFIED" if self.valid else f"NOT VERIFIED ({self.failed_step})"
        return f"{verdict}: {self.summary}"

    @classmethod
    def failed(cls, failure: NotVerified) -> "Verification":
        return cls(valid=False, failed_step=failure.step, summary=str(failure), id=None)


class PublicKey(Output):
    keyid: str = field("The SHA-256 of the key in DER.", SHA256)
    algorithm: Literal["ed25519"] = field("The signature scheme.", "ed25519")
    pem: str = field("The key, for `swaygate verify --key`.", "-----BEGIN PUBLIC KEY-----\n…")
    current: bool = field("Whether this server signs with it now.", True)


class PublicKeys(Output):
    keys: list[PublicKey] = field("The current key, then every other that has signed here.", [])
