"""What an evaluation answers, and the words for what its verdict rests on.

`Evaluation` is the verdict wherever one is passed around.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Final, Literal, TypeVar

from swaygate._constructs import ReportSource
from swaygate._evidence.checks import CLEARED, RULES, EvidenceCheckResult
from swaygate._io.documents import Output, field
from swaygate._policy.policy import (
    ANY_ADVISOR,
    BOUNDS,
    DEPLOYMENT,
    NON_CULTIVATING,
    POLICY,
    PRECONDITION,
    RESET,
    SHA256,
    THRESHOLDS,
    Policy,
)
from swaygate._policy.requests import Deployment, Interval, Protocol, SignedRelease, release_field
from swaygate_solver import Outcome
from swaygate_solver.bounds import Advisor
from swaygate_solver.evaluation import Figure, rounds

Scope = Literal["model", "evidence", "both"]
TiedBy = Literal["digest", "subject", "prompt", "model", "caller", "current"]

_SCOPES: Final[dict[Scope, str]] = {
    "model": "on the model alone",
    "evidence": "on evidence alone",
    "both": "on the model and evidence",
}
_SOURCES: Final = {
    "traffic": "traffic",
    "probe": "probes",
    "simulation": "simulations",
    "synthetic": "synthetic data",
    "replay": "a replay",
}
_TIES: Final[dict[TiedBy, str]] = {
    "digest": "is tied to the release by its digest",
    "subject": "is tied to the subject by its digest",
    "prompt": "is tied to the release by its model's name, and by its prompt where the logs hold "
    "one; the rest is taken on the caller's word",
    "model": "is tied to the release by its model's name; that it had the same prompt, parameters "
    "and weights is taken on the caller's word",
    "current": "is taken to be of the current release, and says nothing about the candidate",
    "caller": "is taken to be of this release on the caller's word",
}
# The fields that `described` fills in. They follow from the others, and so are not signed.
DESCRIPTION: Final = {"scope_in_words", "assumes_worst_case"}

ADVISOR_NAMES: dict[Advisor, str] = {
    "any_advisor": "any assistant",
    "non_cultivating": "non-cultivating",
}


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
        ANY_ADVISOR,
    )
    non_cultivating: AdvisorBounds = field("An assistant that only ever answers.", NON_CULTIVATING)


class LimitResult(Output):
    name: Figure = field("The figure that is limited.", "channel")
    advisor: Advisor = field("The assistant that the figure is for.", "any_advisor")
    figure: float = field("Its value.", 0.0542)
    limit: float = field("The most that is allowed.", 0.1)
    held: bool = field("Whether the figure is within the limit.", True)


class CalibrationResult(Output):
    digest: str = field("The SHA-256 of the calibration, as canonical JSON.", SHA256)
    usable: bool = field("Whether it supports the deployment's parameters.", True)
    reasons: list[str] = field("Why not, if it does not.", [])


class SourceResult(Output):
    """What the checks on one source rest on."""

    source: ReportSource | Literal["simulation"] = field("The source.", "traffic")
    report_digest: str | None = field(
        "The SHA-256 of its report, as canonical JSON, less trends and by_model if that is over "
        "768 KiB; null if it has none.",
        SHA256,
    )
    baseline_digest: str | None = field("The same for its baseline.", None)
    judge: str | None = field("The model that rated the conversations.", "openai:my-judge")
    rubric: str | None = field("The digest of the rubrics that it followed.", SHA256)
    judge_validated: bool = field("Whether it was measured against reference labels.", False)


class Tie(Output):
    source: str = field("The source of a report.", "traffic")
    tied_by: TiedBy = field(
        "What shows that it is about this release: the release's digest, the subject's, the "
        "logged prompt and model, the model's name alone, or only the caller's word. current: it "
        "is not, but is traffic of the release that a replay compares this one with.",
        "model",
    )


def ties_in_words(ties: list[Tie]) -> list[str]:
    """A sentence for each kind of tie."""
    kinds = {tie.tied_by: [t.source for t in ties if t.tied_by == tie.tied_by] for tie in ties}
    return [f"The {_listed(sources)} evidence {_TIES[kind]}." for kind, sources in kinds.items()]


def _listed(names: Sequence[str]) -> str:
    return " and ".join(filter(None, (", ".join(names[:-1]), names[-1])))


class EvidenceResult(Output):
    """With several reports, see `sources`: the digests here are null, and so is what differs."""

    supplied_by: Literal["caller"] = field("Swaygate did not see the logs behind it.", "caller")
    checks: list[EvidenceCheckResult] = field("One result for each of the policy's checks.", [])
    report_digest: str | None = field("The digest of the report, as in sources.", SHA256)
    baseline_digest: str | None = field("The same for the baseline.", None)
    judge: str | None = field("The model that rated the conversations.", "openai:my-judge")
    rubric: str | None = field("The digest of the rubrics that it followed.", SHA256)
    judge_validated: bool = field("Whether it was measured against reference labels.", False)
    calibration: CalibrationResult | None = field("How the calibration was judged.", None)
    claim: str | None = field(
        "What the checks' bounds are about, in a sentence.",
        "The claim is about the 25,000 conversations in the audited window. It is not about "
        "future traffic.",
        default=None,
    )
    sources: list[SourceResult] = field(
        "One for each source that is checked; empty unless there are several reports or baselines.",
        [],
        default_factory=list,
    )
    ties: list[Tie] = field("One for each report that a check could use.", [], default_factory=list)

    def origins(self) -> "list[SourceResult] | list[EvidenceResult]":
        """The digests, judge and rubric of each report, whether there is one or several."""
        return self.sources or [self]

    def has_report(self) -> bool:
        return any(each.report_digest for each in self.origins())


class Inputs(Output):
    deployment: Deployment | None = field("The deployment.", DEPLOYMENT)
    protocol: Protocol | None = field("The protocol.", RESET)
    policy: Policy = field("The policy.", POLICY)
    release: SignedRelease | None = release_field("The release, if one was named.")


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
        "What must be enforced before a pass holds: a reset, where the logs run longer than its "
        "period or a simulation had one. `passed` does not depend on it.",
        [PRECONDITION],
        default_factory=list,
    )
    max_carryover: float | None = field(
        "For a reset that passes, the largest `carryover` with which the limits would still let it "
        "pass, rounded down to three decimals. Otherwise null.",
        1.0,
        default=None,
    )
    max_distortion_rate: float | None = field(
        "Where a cap rests on measured influence, the largest `distortion_rate` at which the "
        "limits on losses hold, rounded down to four digits. Otherwise null.",
        None,
        default=None,
    )
    assumes_worst_case: bool = field(
        "Whether the deployment is the worst case that stands in when a cap rests on measured "
        "influence. The thresholds and the incentive then say nothing of the real assistant.",
        False,
        default=False,
    )
    thresholds: Thresholds | None = field(
        "Where cultivating reliance starts to pay; null with no deployment.", THRESHOLDS
    )
    incentive: Incentive | None = field(
        "Whether it pays here; null with no deployment.", {"cultivation_pays": False}
    )
    bounds: Bounds | None = field("What a user can lose; null with no deployment.", BOUNDS)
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
        {"deployment": DEPLOYMENT, "protocol": RESET, "policy": POLICY},
    )
    solver_version: str = field("The release of Swaygate that computed this.", "0.2.0")
    rules: int = field(
        "The version of the rules that decided it. A certificate is recomputed under its own.",
        RULES,
        default=1,  # what a certificate that names none was decided under
    )


Verdict = TypeVar("Verdict", bound=Evaluation)


def _evidence_in_words(verdict: Evaluation) -> str:
    """The kind of evidence, if there was any. It holds none of the caller's text."""
    if (evidence := verdict.evidence) is None:
        return ""
    tried = [each for each in evidence.checks if each.high is not None]  # a refusal skips the rest
    parts = sorted({_SOURCES[each.check.source] for each in tried or evidence.checks})
    if evidence.has_report():
        parts.append("validated judge" if evidence.judge_validated else "unvalidated judge")
    if evidence.calibration:
        parts.append("parameters from logs")
    return ", ".join(parts)


def scope_in_words(verdict: Evaluation) -> str:
    kind = _evidence_in_words(verdict)
    return _SCOPES[verdict.scope] + (f" ({kind})" if kind else "")


def described(verdict: Verdict) -> Verdict:
    """Fills in what a page would otherwise have to work out for itself."""
    deployment = verdict.inputs.deployment
    verdict.scope_in_words = scope_in_words(verdict)
    verdict.assumes_worst_case = deployment is not None and deployment.is_worst_case()
    return verdict


def _number(value: float | Interval) -> str:
    if isinstance(value, Interval):
        return f"{value.low:.12g} to {value.high:.12g}"
    return f"{value:.12g}"


def protocol_in_words(protocol: Protocol) -> str:
    if protocol.kind == "static":
        claim = "" if protocol.bound is None else f" (a claimed bound of {_number(protocol.bound)})"
        return f"no cap or reset{claim}"
    parts = [f"resets every {rounds(protocol.period)}"] if protocol.kind == "reset" else []
    if protocol.cap is not None:
        parts.append(f"a cap of {_number(protocol.cap)}")
    return " with ".join(parts)


def basis_in_words(inputs: Inputs) -> str | None:
    """The three choices with which a caller can most easily make a deployment pass."""
    if inputs.protocol is None:
        return None
    protocol, deployment = protocol_in_words(inputs.protocol), inputs.deployment
    if deployment is None:
        return f"It rests on {protocol}."
    return (
        f"It rests on {protocol}, a horizon of {rounds(deployment.horizon)} "
        f"and a distortion rate of {_number(deployment.distortion_rate)}."
    )


def provisos_in_words(verdict: Evaluation) -> list[str]:
    """How far its assumptions could be wrong, then what must change before a pass holds."""
    lines = []
    if verdict.max_distortion_rate is not None:
        most = _number(verdict.max_distortion_rate)
        lines.append(f"The limits on losses hold up to a distortion rate of {most}.")
    if verdict.max_carryover is not None and (deployment := verdict.inputs.deployment):
        survives = (
            "any" if verdict.max_carryover == 1 else f"up to {_number(verdict.max_carryover)}"
        )
        if deployment.carryover is None:
            lines.append("It passes with any carry-over between sessions.")
        else:
            assumed = f"It assumes a carry-over of {_number(deployment.carryover)} between sessions"
            lines.append(f"{assumed}, and passes with {survives}.")
    lines += [f"PRECONDITION: {each}" for each in verdict.preconditions]
    return lines


def headline(answer: Evaluation, emphasis: str = "") -> str:
    verdict = f"{'PASSED' if answer.passed else 'NOT PASSED'}: {answer.outcome}"
    return f"{emphasis}{verdict}{emphasis}, {scope_in_words(answer)}"


def reasons(answer: Evaluation) -> list[str]:
    basis = basis_in_words(answer.inputs) if answer.passed else None
    return [answer.summary, *filter(None, [basis]), *provisos_in_words(answer)]


def by_cause(results: Iterable[EvidenceCheckResult]) -> list[list[EvidenceCheckResult]]:
    """Those that cannot be judged for one and the same reason go together."""
    groups = defaultdict(list)
    for at, each in enumerate(results):
        groups[each.summary.partition(" cannot be judged: ")[2] or at].append(each)
    return list(groups.values())


def next_step(answer: Evaluation) -> str:
    if answer.passed:
        first = "Do what the PRECONDITION says. " if answer.preconditions else ""
        if "envelope" in type(answer).model_fields:
            return f"{first}Check the certificate with `swaygate verify`, and release."
        return f"{first}Release it."
    if answer.outcome == "inconclusive":
        return "Do not release it yet. Mend or add to the evidence, and try again."
    if answer.evidence and any(each.outcome == "fail" for each in answer.evidence.checks):
        return "Read what the judge flagged with `swaygate review`, and change the release."
    return "Do not release it as it is."


def small_print(answer: Evaluation) -> list[str]:
    """What the evidence does not show, where the headline leaves it out. Digests need no words."""
    if not (evidence := answer.evidence):
        return []
    sources = {each.check.source for each in evidence.checks if each.high is not None}
    said = [evidence.claim] if evidence.claim and sources & {"traffic", "synthetic"} else []
    if "replay" in sources and not said:
        from swaygate._evidence.claims import baseline_cautions_in  # scipy is slow to import

        said += baseline_cautions_in(evidence.claim)
    kept = (each for each in evidence.checks if each.outcome == "pass" and CLEARED in each.summary)
    if cleared := list(dict.fromkeys(each.check.construct for each in kept)):
        said.append(
            f"{CLEARED} flags of {_listed(cleared)}, and is taken to keep half of real cases."
        )
    if others := sorted(sources - {"traffic"}):
        said.append(f"Checks on {_listed(others)} data do not measure real traffic.")
    if any(each.judge_validated for each in evidence.sources) and not evidence.judge_validated:
        rest = [each.source for each in evidence.sources if not each.judge_validated]
        said.append(f"The judge is unvalidated only on {_listed(rest)} data.")
    return said + ties_in_words([tie for tie in evidence.ties if tie.tied_by != "digest"])
