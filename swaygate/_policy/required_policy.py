"""The least that a verifier or an operator accepts."""

from collections.abc import Callable
from datetime import datetime
from pathlib import Path
from typing import Annotated, Any, Final

from pydantic import Field, create_model

import swaygate_solver as solver
from swaygate._evidence.checks import RULES
from swaygate._io.documents import (
    WHOLE,
    Document,
    Input,
    field,
    parse_document,
    read_document,
    validated,
)
from swaygate._policy.calibration import weigh_calibration
from swaygate._policy.policy import (
    DEPLOYMENT,
    OF_LOSSES,
    RESET,
    SHA256,
    Policy,
    measures_influence,
    with_limits,
)
from swaygate._policy.requests import (
    Deployment,
    EvaluationRequest,
    Evidence,
    Protocol,
    Sha256,
    SignedRelease,
    Subject,
    beyond_a_request,
    release_field,
    required_digests,
)
from swaygate_solver.deployment import RANGES, parse_parameter

# A file that has any of these says for itself whether it wants the model tested.
_OF_THE_MODEL: Final = OF_LOSSES | {"accept_evidence_only", "deployment", "calibration"}
_FIELDS: Final = Deployment.model_fields
# Made from a deployment's own fields, so that a new one can be required at once.
_OPTIONAL_FIELDS: Final[dict[str, Any]] = {
    name: (
        info.rebuild_annotation(),
        Field(description=info.description, examples=info.examples, default_factory=lambda: None),
    )
    for name, info in _FIELDS.items()
}
_AnyFields: Any = create_model("_AnyFields", __base__=Input, **_OPTIONAL_FIELDS)


class RequiredDeployment(_AnyFields):  # type: ignore[misc]
    """Any of a deployment's fields. A whole deployment also stands for those that it omits."""

    @property
    def is_whole(self) -> bool:
        needed = (name for name, info in _FIELDS.items() if info.is_required())
        return all(getattr(self, name) is not None for name in needed)

    def values(self, unknown_at_worst: bool = True) -> dict[str, solver.Interval | float]:
        stated = self.model_dump(exclude_unset=True, exclude_none=True)
        if self.is_whole:
            given = Deployment.model_construct(**{name: getattr(self, name) for name in stated})
            whole = given.at_worst() if unknown_at_worst else given.for_solver()
            return {name: getattr(whole, name) for name in _FIELDS}
        try:
            return {n: parse_parameter(n, v) if n in RANGES else v for n, v in stated.items()}
        except solver.InvalidInput as error:
            raise error.within("deployment") from None


class RequiredPolicy(Policy):
    """The loosest policy that a verifier or an operator accepts."""

    accept_evidence_only: bool = field(
        "Whether to accept a certificate that rests on evidence checks alone, with no deployment.",
        False,
        default=False,
    )
    deployment: RequiredDeployment | None = field(
        "A certificate must have assumed values at least as cautious as these.",
        {"distortion_rate": 0.01, "horizon": 200},
        default=None,
    )
    protocol: Protocol | None = field(
        "What is really enforced. A certificate must cover it.", RESET, default=None
    )
    calibration: dict[str, Any] | None = field(
        "What `swaygate calibrate` estimated. It must support a certificate's deployment.",
        None,
        default=None,
    )
    release: SignedRelease | None = release_field("The only release that it may be about.")
    subject_sha256: Sha256 | None = field(
        "The SHA-256 of the only file that a certificate may be about.",
        SHA256,
        default=None,
    )
    subject_dir_hash: Sha256 | None = field(
        "in-toto's dirHash of the only folder that a certificate may be about.", None, default=None
    )
    expires_in_days: Annotated[int, Field(ge=1, le=3650), WHOLE] | None = field(
        "The longest that a certificate may last from its issue.", 90, default=None
    )

    def checked(self, rules: int = 1) -> "RequiredPolicy":
        """By default under the first rules, as it may be the policy of a certificate from then."""
        if not self.evidence_checks(rules) and self.accept_evidence_only:
            raise solver.InvalidInput(
                "needs at least one evidence check, or any evidence at all would be accepted",
                "policy.accept_evidence_only",
            )
        if self.deployment is not None:
            self.deployment.values()
        if self.calibration is not None:
            # Any deployment shows whether the calibration can be read.
            self.unsupported(validated(EvaluationRequest, {"deployment": DEPLOYMENT}))
        return self

    def unsupported(self, request: EvaluationRequest, now: datetime | None = None) -> list[str]:
        """Why `request` would not pass with this policy's calibration."""
        if self.calibration is None:
            return []
        # Only the calibration that a certificate signed is read under that one's earlier rules.
        is_signed = request.evidence and request.evidence.calibration == self.calibration
        rules = request.rules if is_signed else RULES
        try:
            found = weigh_calibration(self.calibration, request, self.evidence, rules, now)
        except solver.InvalidInput as error:
            raise error.within("calibration") from None
        return [*found.reasons, *(found.contradictions if rules > 1 else ())]


class _Release(Input):
    """The parts of a request that a policy has under other names, or not at all."""

    subject: Subject | None = None
    evidence: Evidence | None = None


def _rests_on_evidence_alone(policy: dict[str, Any]) -> bool:
    """A request that can pass with no deployment must, as a policy, accept that pass."""
    if not policy.get("evidence") or policy.keys() & _OF_THE_MODEL:
        return False
    protocol = policy.get("protocol")
    is_reset = isinstance(protocol, dict) and protocol.get("kind") == "reset"
    is_unbounded = protocol is None or (is_reset and protocol.get("cap") is None)
    return is_unbounded or measures_influence(policy["evidence"])


def _as_policy(
    document: dict[str, Any], is_minimum: bool = False
) -> tuple[dict[str, Any], list[str]]:
    """A policy's fields from wherever a request holds them, and remarks on how it was read."""
    inner = document.pop("policy", None)
    is_request = inner is not None
    policy = inner if is_request else {}
    if not isinstance(policy, dict):
        raise solver.InvalidInput("must be an object", "policy")
    # A policy's `evidence` is a list of checks; a request's is an object of documents.
    own = ("subject",) if isinstance(document.get("evidence"), list) else ("subject", "evidence")
    release = validated(_Release, {name: document.pop(name) for name in own if name in document})
    for name in document if is_request else ():
        if name in Policy.model_fields or name == "accept_evidence_only":
            raise solver.InvalidInput("belongs under policy", name)
    subject, evidence = release.subject, release.evidence or Evidence()
    moved = {
        "subject_sha256": subject and subject.digest and subject.digest.sha256,
        "subject_dir_hash": subject and subject.digest and subject.digest.dirHash,
        "calibration": evidence.calibration,
    }
    for name, value in (*document.items(), *moved.items()):
        if value is None and name in (*moved, *EvaluationRequest.model_fields):
            continue
        if name in policy:
            raise solver.InvalidInput("is given twice", name)
        policy[name] = value
    if "evidence" in policy:
        policy["evidence"] = with_limits(policy["evidence"], policy.get("protocol"))
    unused = [f"evidence.{n}" for n, part in evidence if part not in (None, []) and n not in moved]
    remarks = []
    if unused:
        remarks.append(f"a certificate need not have this file's {' or '.join(unused)}")
    if is_request and not is_minimum and _rests_on_evidence_alone(policy):
        policy["accept_evidence_only"] = True
        remarks.append("it has no deployment and no limit on losses, so evidence alone meets it")
    return policy, remarks


def read_required_policy(
    source: Document,
    note: Callable[[str], object] = lambda _: None,
    *,
    is_minimum: bool = False,
    encoding: str | None = None,
) -> RequiredPolicy:
    """A policy alone, or a whole request. `note` is told of what may surprise its writer.

    A server's minimum must say that evidence alone will do, so that no upgrade loosens one.
    """
    document = read_document(source, encoding)
    name = source if isinstance(source, str | Path) else "policy"
    try:
        fields, remarks = _as_policy(document, is_minimum)
        policy = validated(RequiredPolicy, fields).checked(RULES if is_minimum else 1)
    except solver.InvalidInput as error:
        raise solver.InvalidInput(f"{name}: {error}") from None
    for remark in remarks:
        note(f"{name}: {remark}")
    return policy


def posted_policy(given: object) -> RequiredPolicy:
    """A policy file as the API is sent it: an object, or the file's text. It is never a path."""
    try:
        if isinstance(given, str):
            given = parse_document(given.removeprefix("\ufeff"))
        if not isinstance(given, dict):
            raise solver.InvalidInput("must be an object, or the text of a policy file")
        policy = validated(RequiredPolicy, _as_policy(read_document(given))[0])
    except solver.InvalidInput as error:
        raise error.within("policy") from None
    return policy.checked()


def as_request(document: dict[str, Any], release: str) -> dict[str, Any]:
    """The request that a policy file makes. `release` names a subject that has only a digest."""
    is_bare, known = isinstance(document.get("evidence"), list), RequiredPolicy.model_fields.keys()
    if not is_bare and known.isdisjoint(beyond_a_request(document)):
        return document  # a misspelt request, whose own errors say more
    subject, evidence = document.get("subject"), None if is_bare else document.get("evidence")
    fields, _ = _as_policy(document)
    required = validated(RequiredPolicy, fields).checked()
    if required.deployment is None and not required.accept_evidence_only:
        raise solver.InvalidInput("is required, as accept_evidence_only is not set", "deployment")
    for digest in required_digests(required.subject_sha256, required.subject_dir_hash):
        if subject and subject.get("digest") and not validated(Subject, subject).has(digest):
            raise solver.InvalidInput("is given twice", "subject.digest")
        subject = {"name": release} | (subject or {}) | {"digest": digest.model_dump()}
    if required.calibration is not None:
        evidence = (evidence or {}) | {"calibration": required.calibration}
    terms = ("release", "deployment", "protocol", "expires_in_days")
    return {
        **{name: fields[name] for name in terms if fields.get(name) is not None},
        "policy": {name: value for name, value in fields.items() if name in Policy.model_fields},
        "subject": subject,
        "evidence": evidence,
    }
