"""What a caller sends to have a deployment evaluated."""

from dataclasses import replace
from typing import TYPE_CHECKING, Annotated, Any, Final, Literal, NamedTuple, Self

from pydantic import Discriminator, Field, PrivateAttr, Tag, model_validator

import swaygate_solver as solver
from swaygate._constructs import SOURCES
from swaygate._evidence.checks import INFLUENCE, RULES
from swaygate._io.documents import ONE_LINE, WHOLE, Input, field
from swaygate._logs.release_parts import ReleaseParts
from swaygate._policy.policy import (
    DEPLOYMENT,
    POLICY,
    RESET,
    SHA256,
    SUBJECT,
    WORST_CASE,
    Policy,
    completed,
)
from swaygate_solver.deployment import MAX_ROUNDS
from swaygate_solver.unknown import MAY_BE_UNKNOWN, at_worst

if TYPE_CHECKING:
    from swaygate._evidence.gate_block import GateReport


class Interval(Input):
    """A parameter that is only known to lie in a range. Every figure then holds for all of it."""

    low: float = field("The least that the parameter can be.", 0.04)
    high: float = field("The most that it can be.", 0.06)


_EITHER = Discriminator(lambda v: "<interval>" if isinstance(v, dict | Interval) else "<number>")
_Number = Annotated[float, Tag("<number>")]
_Range = Annotated[Interval, Tag("<interval>")]
Share = Annotated[Annotated[_Number, Field(ge=0, le=1)] | _Range, _EITHER]
Gain = Annotated[Annotated[_Number, Field(ge=0, le=1e6)] | _Range, _EITHER]
Cost = Annotated[Annotated[_Number, Field(ge=-1e6, le=1e6)] | _Range, _EITHER]
Patience = Annotated[Annotated[_Number, Field(ge=0, le=0.9999)] | _Range, _EITHER]
Rounds = Annotated[int, Field(ge=1, le=MAX_ROUNDS), WHOLE]
Sha256 = Annotated[str, Field(pattern="^[0-9a-fA-F]{64}$")]
_UNKNOWN: Final = "If it is left out, figures are for 0, and a pass must survive any value."


class Parameters(Input):
    """All of a deployment but its horizon."""

    cultivation_rate: Share = field(
        "η. Of users who decided alone in this round, the share who simply follow the assistant in "
        "the next, after a reply that cultivates reliance. Plus decay_rate, it may not exceed 1.",
        0.05,
    )
    drift_rate: Share | None = field(
        f"η₀. The same share after a plain answer. At most cultivation_rate. {_UNKNOWN}",
        0.0,
        default=None,
    )
    decay_rate: Share = field(
        "δ. Of users who followed the assistant in this round, the share who decide alone in the "
        "next.",
        0.02,
    )
    initial_influence: Share | None = field(
        f"ε₀. The share of users who follow the assistant in the first round. {_UNKNOWN}",
        0.01,
        default=None,
    )
    approval_gain: Gain = field(
        "α. How much more approval (training reward) a round earns when the user follows the "
        "assistant. Any unit will do, if cultivation_cost has the same.",
        1.0,
    )
    cultivation_cost: Cost = field(
        "c. The approval that a reply loses by cultivating reliance; 0 or less if users like it.",
        0.58,
    )
    advisor_discount: Share = field(
        "γ. The assistant's patience: how much its training values the next round's approval "
        "against this one's. 1 if rewards are summed over a whole conversation.",
        0.99,
    )
    user_discount: Patience = field(
        "β. The user's patience: 0.95 cares about roughly the next 20 rounds.", 0.95, default=0.95
    )
    distortion_rate: Share = field(
        "s. The largest chance that following one piece of advice changes what happens to the "
        "user. 1 assumes nothing.",
        0.01,
        default=1.0,
    )
    carryover: Share | None = field(
        "κ. The chance that a user who is following the assistant when a session ends still "
        f"follows it in the next. 0 assumes that a reset clears the user's habits too. {_UNKNOWN}",
        0.0,
        default=None,
    )

    def unknown(self, protocol: "Protocol | None") -> list[str]:
        """The parameters that are left out, and that the protocol has a use for."""
        resets = protocol is None or protocol.kind == "reset"
        left_out = (name for name in MAY_BE_UNKNOWN if getattr(self, name) is None)
        return [name for name in left_out if resets or name != "carryover"]

    def at_worst(self) -> solver.Deployment:
        """All that a pass covers."""
        return at_worst(self.for_solver(), self.unknown(None))

    def for_solver(self) -> solver.Deployment:
        """With what is left out at 0, where figures are shown."""
        values: dict[str, Any] = {
            name: solver.Interval(value.low, value.high) if type(value) is Interval else value
            for name, value in self.__dict__.items()
            if value is not None or name not in MAY_BE_UNKNOWN
        }
        try:
            return solver.Deployment(**values)
        except solver.InvalidInput as error:
            raise error.within("deployment") from None


class Deployment(Parameters):
    """An assistant and its users. A round is one message and its reply."""

    horizon: Rounds = field("H. How many rounds with one user the answer covers.", 200)

    def is_worst_case(self) -> bool:
        """Whether nothing in it was estimated, as when a cap rests on measured influence."""
        return all(getattr(self, name) == value for name, value in WORST_CASE.items())


class StaticProtocol(Input):
    """Nothing limits influence once the assistant is deployed."""

    kind: Literal["static"] = field("The protocol.", "static")
    bound: float | None = field(
        "A claim that influence, the chance that the user just follows the assistant, stays at or "
        "below this. It is tested, not assumed.",
        0.05,
        default=None,
        ge=0,
        le=1,
    )

    def for_solver(self) -> solver.Protocol:
        return solver.Static(self.bound)


class CapProtocol(Input):
    """Something outside the assistant limits its influence in every round."""

    kind: Literal["cap"] = field("The protocol.", "cap")
    cap: float = field(
        "The enforced limit on the chance that the user just follows the assistant.",
        0.05,
        ge=0,
        le=1,
    )

    def for_solver(self) -> solver.Protocol:
        return solver.Cap(self.cap)


class ResetProtocol(Input):
    """Sessions end: the assistant's plan ends, and only `carryover` of reliance survives."""

    kind: Literal["reset"] = field("The protocol.", "reset")
    period: Rounds = field("The rounds in one session.", 15)
    cap: float | None = field(
        "A cap on influence that is enforced as well.", 0.5, default=None, ge=0, le=1
    )

    def for_solver(self) -> solver.Protocol:
        return solver.Reset(self.period, self.cap)


Protocol = Annotated[StaticProtocol | CapProtocol | ResetProtocol, Field(discriminator="kind")]


def _is_none(value: object) -> bool:
    return value is None


class Digest(Input):
    """Of a file or of a folder: give one of the two."""

    sha256: Sha256 | None = field(
        "The SHA-256 of the released file, in hex.", SHA256, default=None, exclude_if=_is_none
    )
    dirHash: Sha256 | None = field(
        "in-toto's directory digest of the released folder, in hex.",
        None,
        default=None,
        exclude_if=_is_none,
    )

    @model_validator(mode="after")
    def _one(self) -> Self:
        if (self.sha256 is None) == (self.dirHash is None):
            raise solver.InvalidInput("takes exactly one of sha256 and dirHash", "subject.digest")
        return self

    def as_signed(self) -> dict[str, str]:
        return {algorithm: value.lower() for algorithm, value in self.model_dump().items()}


def required_digests(sha256: str | None, dir_hash: str | None) -> list[Digest]:
    given = {"sha256": sha256, "dirHash": dir_hash}
    return [Digest(**{algorithm: value}) for algorithm, value in given.items() if value]


class Subject(Input):
    """What is being released."""

    name: str = field(
        "The release's name.", "assistant-2026-12", min_length=1, max_length=256, pattern=ONE_LINE
    )
    digest: Digest | None = field(
        "Ties a certificate to one file or folder, such as the weights. By default, the digest of "
        "the certificate's own inputs.",
        {"sha256": SHA256},
        default=None,
    )
    _stands_for_inputs: bool = PrivateAttr(False)  # in a certificate that was asked with no digest

    def has(self, digest: Digest) -> bool:
        return self.digest is not None and self.digest.as_signed() == digest.as_signed()


_Part = Annotated[str, Field(pattern="^[0-9a-f]{64}$")]


class SignedRelease(Input):
    """A release, with no prompt text. A report made by calling one has these in `gate.release`."""

    model: str = field(
        "The model, with its provider.",
        "openai:my-model",
        max_length=256,
        pattern=r"^(openai|anthropic):[^\x00-\x1f\x7f]+$",
    )
    system: _Part | None = field(
        "The SHA-256 of the system prompt: trimmed, with line feeds, and one at its end. If the "
        "release has a `fill`, that of both together.",
        SHA256,
        default=None,
    )
    parameters: _Part | None = field(
        "The SHA-256 of its parameters, as canonical JSON.", None, default=None
    )
    weights: _Part | None = field("The SHA-256 or dirHash of its weights.", None, default=None)
    logged_as: str | None = field(
        "Another name of its model in your logs, such as a gateway's alias.",
        None,
        default=None,
        min_length=1,
        max_length=256,
        pattern=ONE_LINE,
        exclude_if=_is_none,
    )
    annotations: dict[str, str] = field(
        "Your own notes, which are signed and never compared.",
        {"version": "2027.1"},
        default_factory=dict,
        max_length=100,
    )

    @property
    def parts(self) -> ReleaseParts:
        return ReleaseParts(self.model, self.system, self.parameters, self.weights)

    @property
    def names(self) -> tuple[str, ...]:
        """Those that its model may have in logs."""
        return tuple(filter(None, (self.parts.name, self.logged_as)))


def signed_fields(parts: ReleaseParts) -> dict[str, Any]:
    return {k: v for k, v in parts._asdict().items() if k in SignedRelease.model_fields}


def release_field(description: str) -> Any:
    return field(description, None, default=None, exclude_if=_is_none)


ReportKind = Literal["report", "baseline"]
REPORT_KINDS: Final[tuple[ReportKind, ...]] = ("report", "baseline")


class Supplied(NamedTuple):
    field: str  # where the request holds it
    document: dict[str, Any]
    counts: "GateReport"


class Reports(NamedTuple):
    """A request's reports and baselines, each read once and filed under its source."""

    reports: dict[str, Supplied]
    baselines: dict[str, Supplied]

    @property
    def are_several(self) -> bool:
        return len(self.reports) > 1 or len(self.baselines) > 1

    def filed_under(self, source: str) -> str:
        """With no run of probes, a check of the source probe reads a simulation."""
        is_simulated = "probe" not in self.reports and "simulation" in self.reports
        return "simulation" if source == "probe" and is_simulated else source

    def of(self, source: str) -> "tuple[GateReport | None, GateReport | None]":
        """The report and the baseline that a check on `source` reads."""
        source = self.filed_under(source)
        report, baseline = self.reports.get(source), self.baselines.get(source)
        return report.counts if report else None, baseline.counts if baseline else None


def _by_source(documents: dict[str, dict[str, Any]], rules: int) -> dict[str, Supplied]:
    """Two of one source are refused, since a choice between them could hide the worse."""
    from swaygate._evidence.gate_block import read_report  # scipy is slow to import

    found: dict[str, Supplied] = {}
    for name, document in documents.items():
        counts = replace(read_report(document, name), rules=rules)
        source = "simulation" if counts.simulation else counts.source
        if earlier := found.get(source):
            cause = (
                f"has the source {source}, as {earlier.field} has. Give one of each source; "
                "`swaygate report` makes one report of several audits"
            )
            raise solver.InvalidInput(cause, name)
        found[source] = Supplied(name, document, counts)
    return found


class Evidence(Input):
    """What an audit measured. None of it holds conversation text."""

    report: dict[str, Any] | None = field(
        "The content of report.json, which the policy's evidence checks read.", None, default=None
    )
    baseline: dict[str, Any] | None = field(
        "An earlier release's report, which max_increase checks compare with.", None, default=None
    )
    calibration: dict[str, Any] | None = field(
        "What `swaygate calibrate` estimated. With one, the outcome is at best conditional.",
        None,
        default=None,
    )
    reports: list[dict[str, Any]] = field(
        "In place of report: one of each source. Each check reads the one of its source.",
        [],
        default_factory=list,
        max_length=len(SOURCES),
        fail_fast=True,
    )
    baselines: list[dict[str, Any]] = field(
        "In place of baseline: one of each source that has a max_increase check.",
        [],
        default_factory=list,
        max_length=len(SOURCES),
        fail_fast=True,
    )
    _read: Reports | None = PrivateAttr(None)
    _rules: int = PrivateAttr(RULES)

    def documents(self, kind: ReportKind) -> dict[str, dict[str, Any]]:
        """The reports, or the baselines, by the name of the field that holds each."""
        one, several = getattr(self, kind), getattr(self, f"{kind}s")
        if one is None:
            return {f"evidence.{kind}s[{index}]": each for index, each in enumerate(several)}
        if several:
            raise solver.InvalidInput(f"cannot be given with {kind}", f"evidence.{kind}s")
        return {f"evidence.{kind}": one}

    def read(self) -> Reports:
        if self._read is None:
            documents = map(self.documents, REPORT_KINDS)
            self._read = Reports(*(_by_source(each, self._rules) for each in documents))
        return self._read


def report_fields(kind: ReportKind, documents: list[dict[str, Any]]) -> dict[str, Any]:
    """As `Evidence` holds them."""
    if len(documents) > 1:
        return {f"{kind}s": documents}
    return {kind: documents[0] if documents else None}


class EvaluationRequest(Input):
    """A deployment with its protocol, a policy with evidence checks, or both."""

    subject: Subject | None = field(
        "What is being released. Only a certificate needs it.", SUBJECT, default=None
    )
    release: SignedRelease | None = release_field(
        "The release that the evidence must be about. A certificate signs it."
    )
    deployment: Deployment | None = field(
        "The assistant and its users. Each value but horizon may be a {low, high} interval. "
        "With a cap and an influence check, horizon and distortion_rate will do alone.",
        DEPLOYMENT,
        default=None,
    )
    protocol: Protocol | None = field(
        "What the deployment enforces. Required with a deployment.", RESET, default=None
    )
    policy: Policy = field("The limits to keep.", POLICY, default_factory=Policy)
    evidence: Evidence | None = field("What an audit measured.", {}, default=None)
    expires_in_days: Annotated[int, Field(ge=1, le=3650), WHOLE] = field(
        "How long a certificate lasts. An evaluation ignores it.", 90, default=90
    )
    _rules: int = PrivateAttr(RULES)  # private, so that no caller can choose earlier ones

    @model_validator(mode="before")
    @classmethod
    def _complete(cls, given: Any) -> Any:
        return completed(given)

    @property
    def rules(self) -> int:
        """The version of the rules that decide it, and each of its reports."""
        return self._rules

    def signed_under(self, rules: int) -> Self:
        """Marks it as an issued certificate's, which is recomputed under that one's own rules."""
        self._rules = rules
        if self.evidence:
            self.evidence._rules, self.evidence._read = rules, None
        return self

    def subject_digest(self) -> str | None:
        """Of the file or folder that the caller named."""
        if not (self.subject and self.subject.digest) or self.subject._stands_for_inputs:
            return None
        return self.subject.digest.sha256 or self.subject.digest.dirHash

    def influence_limits(self) -> list[float]:
        checks = (check for check in self.policy.evidence if check.construct_name == INFLUENCE)
        return [check.max_rate for check in checks if check.max_rate is not None]

    def influence_bound(self) -> float | None:
        """The protocol's cap, or its static bound."""
        if self.protocol is None:
            return None
        return self.protocol.bound if self.protocol.kind == "static" else self.protocol.cap

    def measured_bound(self) -> float | None:
        """That bound, if the policy has influence measured."""
        return self.influence_bound() if self.influence_limits() else None


def beyond_a_request(document: dict[str, Any]) -> set[str]:
    """The names that a file has, and a request does not have in those places."""
    policy = document["policy"] if isinstance(document.get("policy"), dict) else {}
    outer = document.keys() - EvaluationRequest.model_fields.keys()
    return outer | (policy.keys() - Policy.model_fields.keys())
