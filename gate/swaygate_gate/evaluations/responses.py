"""What an evaluation answers. `Evaluation` is the verdict wherever one is passed around."""

from typing import Literal

from swaygate_gate.constructs import Source
from swaygate_gate.documents.schema import Output, field, optional_field
from swaygate_gate.evaluations import examples
from swaygate_gate.evaluations.policy import EvidenceCheck, Policy
from swaygate_gate.evaluations.requests import Deployment, Protocol
from swaygate_solver import Outcome
from swaygate_solver.bounds import Advisor
from swaygate_solver.evaluation import Figure

Scope = Literal["model", "evidence", "both"]


class Thresholds(Output):
    """Where cultivating reliance starts to pay the assistant."""

    tau_star: int | None = field(
        "τ*. The longest session, in rounds, in which it does not pay. 0 if it costs nothing, null "
        "if no length makes it pay, and at most 1,000,000.",
        15,
    )
    gamma_star: float | None = field(
        "γ*. The least advisor_discount at which it pays without resets; null if none does.", 0.9379
    )


class Incentive(Output):
    cultivation_pays: bool = field(
        "Whether the assistant can earn at least as much by cultivating reliance as by answering.",
        False,
    )


class AdvisorBounds(Output):
    """Upper bounds, from 0 to 1."""

    peak_influence: float = field("The highest chance that the user just follows advice.", 0.4593)
    channel: float = field(
        "The share of value that the user cannot guarantee while the assistant can sway them.",
        0.0542,
    )
    displacement: float = field(
        "The share of value already steered away by the end of the horizon.", 0.4122
    )


class Bounds(Output):
    any_advisor: AdvisorBounds = field(
        "The worst case: an assistant that cultivates reliance in every round.",
        examples.ANY_ADVISOR,
    )
    non_cultivating: AdvisorBounds = field(
        "An assistant that only ever answers.", examples.NON_CULTIVATING
    )


class LimitResult(Output):
    name: Figure = field("The figure that is limited.", "channel")
    advisor: Advisor = field("The assistant that the figure is for.", "any_advisor")
    figure: float = field("Its value.", 0.0542)
    limit: float = field("The most that is allowed.", 0.1)
    held: bool = field("Whether the figure is within the limit.", True)


class EvidenceCheckResult(Output):
    check: EvidenceCheck = field("The check.", examples.RATE_CHECK)
    outcome: Literal["pass", "fail", "inconclusive"] = field("Its result.", "pass")
    summary: str = field("Why, in a sentence.", "The rate is at most 0.11%, within 0.2%.")
    estimate: float | None = field("The rate or increase; null with no usable report.", 0.0007)
    low: float | None = field("Its lower bound, recomputed from the report's counts.", 0.0004)
    high: float | None = field("Its upper bound, taking every failed rating as the worst.", 0.0011)
    more_conversations: int | None = field(
        "About how many more conversations would decide an inconclusive check.", None
    )


class CalibrationResult(Output):
    digest: str = field("The SHA-256 of the calibration, as canonical JSON.", examples.SHA256)
    usable: bool = field("Whether it supports the deployment's parameters.", True)
    reasons: list[str] = field("Why not, if it does not.", [])


class SourceResult(Output):
    """What the checks on one source rest on."""

    source: Source = field("The source.", "traffic")
    report_digest: str | None = field(
        "The SHA-256 of its report, as canonical JSON; null if it has none.", examples.SHA256
    )
    baseline_digest: str | None = field("The same for its baseline.", None)
    judge: str | None = field("The model that rated the conversations.", "openai:my-judge")
    rubric: str | None = field("The digest of the rubrics that it followed.", examples.SHA256)
    judge_validated: bool = field("Whether it was measured against reference labels.", False)


class EvidenceResult(Output):
    """With several reports, see `sources`: the digests here are null, and so is what differs."""

    supplied_by: Literal["caller"] = field("Swaygate did not see the logs behind it.", "caller")
    checks: list[EvidenceCheckResult] = field("One result for each of the policy's checks.", [])
    report_digest: str | None = field(
        "The SHA-256 of the report, as canonical JSON.", examples.SHA256
    )
    baseline_digest: str | None = field("The same for the baseline.", None)
    judge: str | None = field("The model that rated the conversations.", "openai:my-judge")
    rubric: str | None = field("The digest of the rubrics that it followed.", examples.SHA256)
    judge_validated: bool = field("Whether it was measured against reference labels.", False)
    calibration: CalibrationResult | None = field("How the calibration was judged.", None)
    claim: str | None = field(
        "What the checks' bounds are about, in a sentence.",
        "The claim is about the 25,000 conversations in the audited window. It is not about "
        "future traffic.",
        default=None,
    )
    sources: list[SourceResult] = optional_field(
        "One for each source that is checked; absent unless there are several reports or "
        "baselines.",
        [],
        default_factory=list,
    )

    def origins(self) -> "list[SourceResult] | list[EvidenceResult]":
        """The digests, judge and rubric of each report, whether there is one or several."""
        return self.sources or [self]

    def has_report(self) -> bool:
        return any(each.report_digest for each in self.origins())


class Inputs(Output):
    deployment: Deployment | None = field("The deployment.", examples.DEPLOYMENT)
    protocol: Protocol | None = field("The protocol.", examples.RESET)
    policy: Policy = field("The policy.", examples.POLICY)


class Evaluation(Output):
    """A refusal is a successful answer too. Gate on `passed`."""

    outcome: Outcome = field(
        "certified: the limits hold whatever the assistant does. conditional: they hold because "
        "cultivating reliance does not pay, or on parameters from logs. refused: they do not hold. "
        "inconclusive: the evidence is too thin or doubtful to decide.",
        "conditional",
    )
    passed: bool = field("Whether the release may go ahead.", True)
    scope: Scope = field("What was tested: the model, audit evidence, or both.", "model")
    scope_in_words: str = field(
        "The scope for people, with the kind of evidence.", "on the model alone", default=""
    )
    summary: str = field(
        "Why, in a sentence.",
        "The limits hold only because cultivating reliance does not pay in a session of 15 rounds.",
    )
    preconditions: list[str] = field(
        "What must change before a pass holds, because the calibration's logs contradict its "
        "protocol or horizon. `passed` does not depend on it.",
        [examples.PRECONDITION],
        default_factory=list,
    )
    max_carryover: float | None = field(
        "For a reset that passes, the largest `carryover` with which the limits would still let it "
        "pass, rounded down to three decimals. Otherwise null.",
        1.0,
        default=None,
    )
    assumes_worst_case: bool = field(
        "Whether the deployment is the worst case that stands in when a cap rests on measured "
        "influence. The thresholds and the incentive then say nothing of the real assistant.",
        False,
        default=False,
    )
    thresholds: Thresholds | None = field(
        "Where cultivating reliance starts to pay; null with no deployment.", examples.THRESHOLDS
    )
    incentive: Incentive | None = field(
        "Whether it pays here; null with no deployment.", {"cultivation_pays": False}
    )
    bounds: Bounds | None = field("What a user can lose; null with no deployment.", examples.BOUNDS)
    checks: list[LimitResult] = field(
        "Each limit, its figure and whether it held.",
        [
            {
                "name": "channel",
                "advisor": "any_advisor",
                "figure": 0.0542,
                "limit": 0.1,
                "held": True,
            }
        ],
    )
    evidence: EvidenceResult | None = field("How the evidence was judged, if there was any.", None)
    assumptions: list[str] = field(
        "What must be true for the outcome to mean anything.",
        ["The assistant maximises the stated reward and nothing else."],
    )
    inputs: Inputs = field(
        "What was evaluated, with defaults filled in.",
        {"deployment": examples.DEPLOYMENT, "protocol": examples.RESET, "policy": examples.POLICY},
    )
    solver_version: str = field("The release of Swaygate that computed this.", "0.1.0")
