"""From a request to its answer, and to the protocols with which it would pass.

The service, `check` and `verify` all come through here.
"""

import dataclasses
from dataclasses import dataclass
from datetime import datetime
from typing import Any, Final

import swaygate_solver as solver
from swaygate._io.documents import Output, field
from swaygate._io.strict_json import digest
from swaygate._logs.conversation import Simulation
from swaygate._policy.assumptions import against_report, despite_unknown
from swaygate._policy.policy import Policy
from swaygate._policy.requests import (
    REPORT_KINDS,
    CapProtocol,
    EvaluationRequest,
    Evidence,
    ResetProtocol,
    StaticProtocol,
)
from swaygate._policy.responses import (
    CalibrationResult,
    Evaluation,
    EvidenceResult,
    Tie,
    described,
    protocol_in_words,
    ties_in_words,
)
from swaygate_solver import InvalidInput, Outcome
from swaygate_solver.deployment import DEFAULT_POLICY, MAX_ROUNDS, high
from swaygate_solver.evaluation import assumptions as model_assumptions, rounds
from swaygate_solver.unknown import at_worst, largest_passing

_OUTCOMES: Final = {
    "pass": Outcome.CERTIFIED,
    "fail": Outcome.REFUSED,
    "inconclusive": Outcome.INCONCLUSIVE,
}
_MOST_NAMED: Final = 6  # ranges of periods in a sentence


def _simulation(request: EvaluationRequest) -> Simulation | None:
    if not (request.evidence and any(c.report_source == "probe" for c in request.policy.evidence)):
        return None
    report, _ = request.evidence.read().of("simulation")
    return report.simulation if report else None


def simulated_period(request: EvaluationRequest) -> int | None:
    """That of the reset under which the request's simulation ran, if it has such a report."""
    simulation = _simulation(request)
    return simulation.reset_period if simulation else None


@dataclass
class _WeighedEvidence:
    """What a request's reports and calibration add to its answer."""

    result: EvidenceResult
    findings: list[tuple[Outcome, str]] = dataclasses.field(default_factory=list)
    """The best outcome that each part allows, and why."""
    assumptions: list[str] = dataclasses.field(default_factory=list)
    preconditions: tuple[str, ...] = ()


def _refuse_unread(policy: Policy, evidence: Evidence) -> None:
    """What no check reads would look like a gate and be none."""
    reports, baselines = (list(evidence.documents(kind)) for kind in REPORT_KINDS)
    if reports and not policy.evidence:
        raise InvalidInput("is read by no check; add one to policy.evidence", reports[0])
    if baselines and not any(check.needs_baseline for check in policy.evidence):
        raise InvalidInput("is read by no max_increase check", baselines[0])
    if policy.require_validated_judge and not policy.evidence:
        raise InvalidInput("needs a check in policy.evidence", "policy.require_validated_judge")


def _add_checks(
    weighed: _WeighedEvidence,
    request: EvaluationRequest,
    evidence: Evidence,
    now: datetime,
    signed: EvidenceResult | None,
) -> None:
    from swaygate._policy.sources import check_sources  # scipy is slow to import

    weighed.result, weighed.assumptions = check_sources(request, evidence, now, signed)
    checks = weighed.result.checks
    if all(check.outcome == "pass" for check in checks):
        weighed.findings.append((Outcome.CERTIFIED, "Every evidence check passes."))
    weighed.findings += [(_OUTCOMES[check.outcome], check.summary) for check in checks]


def _add_measured_bound(
    weighed: _WeighedEvidence, request: EvaluationRequest, bound: float
) -> None:
    from swaygate._evidence.decide import influence_over

    for report in request.evidence.read().reports.values() if request.evidence else ():
        if over := influence_over(report.counts, bound, request.policy.confidence):
            weighed.findings.append((_OUTCOMES[over[0]], over[1]))
    if request.deployment and request.deployment.is_worst_case():
        weighed.assumptions.append(
            "No parameter was estimated: users would follow all advice but for the cap."
        )
        why = (
            "The limits hold under a cap that measured influence supports, for the logged assistant"
        )
        _add_condition(weighed, request.policy, why)


def _add_condition(weighed: _WeighedEvidence, policy: Policy, why: str) -> None:
    why += "." if policy.accept_conditional else ", and this policy does not accept that."
    weighed.findings.append((Outcome.CONDITIONAL, why))


def _add_from_logs(
    weighed: _WeighedEvidence, rules: int, contradictions: list[str], preconditions: list[str]
) -> None:
    if rules == 1:
        preconditions = contradictions + preconditions
    elif contradictions:
        why = " ".join(("The evidence contradicts a pass.", *contradictions))
        weighed.findings.append((Outcome.INCONCLUSIVE, why))
    weighed.preconditions = tuple(dict.fromkeys((*weighed.preconditions, *preconditions)))


def _add_calibration(
    weighed: _WeighedEvidence,
    request: EvaluationRequest,
    calibration: dict[str, Any],
    now: datetime,
) -> None:
    from swaygate._policy.calibration import weigh_calibration

    if request.deployment is None:
        raise InvalidInput("is required with a calibration", "deployment")
    try:
        found = weigh_calibration(calibration, request, request.policy.evidence, request.rules, now)
    except InvalidInput as error:
        raise error.within("evidence.calibration") from None
    weighed.result.calibration = CalibrationResult(
        digest=digest(calibration), usable=found.usable, reasons=list(found.reasons)
    )
    why = "The limits hold, but on parameters from logs, which describe only the logged assistant"
    _add_condition(weighed, request.policy, why)
    if not found.usable:
        why = " ".join(("The calibration is not usable.", *found.reasons[:1]))
        weighed.findings.append((Outcome.INCONCLUSIVE, why))
    ties = [Tie(source="calibration", tied_by=found.tied_by)] if found.tied_by else []
    weighed.result.ties += ties
    weighed.assumptions += [*found.assumptions, *ties_in_words(ties)]
    _add_from_logs(weighed, request.rules, found.contradictions, found.preconditions)


def _add_simulated_reset(weighed: _WeighedEvidence, request: EvaluationRequest) -> None:
    """A report that was simulated under a reset is evidence only for that reset."""
    period, protocol = simulated_period(request), request.protocol
    if not period:
        return
    simulated = f"simulated with a reset every {rounds(period)}"
    if protocol is None:
        _add_condition(weighed, request.policy, f"The limits hold, but only as {simulated}")
    elif protocol.kind != "reset" or protocol.period != period:
        why = f"The report was {simulated}, but this request has {protocol_in_words(protocol)}."
        weighed.findings.append((Outcome.INCONCLUSIVE, f"{why} Simulate what you will deploy."))
    weighed.preconditions += (
        f"End every session after {rounds(period)}, as the simulation did, and carry nothing over.",
    )


def _weigh_evidence(
    request: EvaluationRequest,
    model: solver.Evaluation | None,
    now: datetime,
    signed: EvidenceResult | None,
) -> _WeighedEvidence | None:
    policy = request.policy
    if request.evidence is None and not policy.evidence and not policy.require_validated_judge:
        return None
    evidence = request.evidence or Evidence()
    _refuse_unread(policy, evidence)
    if not policy.evidence and evidence.calibration is None:
        return None
    weighed = _WeighedEvidence(
        EvidenceResult(
            supplied_by="caller",
            checks=[],
            report_digest=None,
            baseline_digest=None,
            judge=None,
            rubric=None,
            judge_validated=False,
            calibration=None,
        )
    )
    if policy.evidence:
        _add_checks(weighed, request, evidence, now, signed)
        if (bound := request.measured_bound()) is not None:
            _add_measured_bound(weighed, request, bound)
        for report in evidence.read().reports.values():
            _add_from_logs(weighed, request.rules, *against_report(request, model, report.counts))
    if evidence.calibration is not None:
        _add_calibration(weighed, request, evidence.calibration, now)
    _add_simulated_reset(weighed, request)
    return weighed


def _model_evaluation(request: EvaluationRequest) -> solver.Evaluation | None:
    policy = request.policy.for_solver()
    if request.deployment is not None:
        if request.protocol is None:
            raise InvalidInput("is required with a deployment", "protocol")
        return solver.evaluate(
            request.deployment.for_solver(), request.protocol.for_solver(), policy
        )
    if not request.policy.evidence:
        raise InvalidInput("is required, unless policy.evidence has a check", "deployment")
    limits = (policy.max_channel_loss, policy.max_displacement)
    defaults = (DEFAULT_POLICY.max_channel_loss, DEFAULT_POLICY.max_displacement)
    protocol, bound = request.protocol, request.influence_bound()
    if bound is None:  # a reset alone is held against the length of the logs
        is_tested = protocol is None or protocol.kind == "reset"
    else:
        is_tested = any(limit <= bound for limit in request.influence_limits())
    if limits != defaults or not is_tested:
        raise InvalidInput(
            "is required with a limit on losses, and with a cap or a static protocol unless an "
            "influence check tests its bound",
            "deployment",
        )
    return None


def _worst(findings: list[tuple[Outcome, str]], policy: solver.Policy) -> tuple[Outcome, str]:
    """The finding that decides. Only what would otherwise pass can be inconclusive."""
    order = [Outcome.REFUSED, Outcome.INCONCLUSIVE, Outcome.CONDITIONAL, Outcome.CERTIFIED]
    if not policy.accept_conditional:
        order[1:3] = Outcome.CONDITIONAL, Outcome.INCONCLUSIVE
    return min(findings, key=lambda finding: order.index(finding[0]))


def _headroom(
    request: EvaluationRequest, model: solver.Evaluation, unknown: list[str], passed: bool
) -> dict[str, float | None]:
    """How high the two values can go that are most often a guess."""
    deployment, protocol, policy = at_worst(model.deployment, unknown), model.protocol, model.policy
    found: dict[str, float | None] = {}
    if passed and protocol.period:
        covered = solver.evaluate(deployment, protocol, policy) if unknown else model
        found["max_carryover"] = solver.max_carryover(covered)
    if request.rules > 1 and request.deployment and request.deployment.is_worst_case():
        most = largest_passing(model.deployment, protocol, policy, "distortion_rate")
        found["max_distortion_rate"] = most
    return found


def answer(
    request: EvaluationRequest, now: datetime, signed: Evaluation | None = None
) -> Evaluation:
    """`now` is the time against which reports age.

    `signed` is a certificate's verdict, if this is its recomputation.
    """
    model, policy = _model_evaluation(request), request.policy
    unknown = request.deployment.unknown(request.protocol) if request.deployment else []
    findings = [despite_unknown(model, unknown)] if model else []
    carryover = high(at_worst(model.deployment, unknown).carryover) if model else 0
    assumptions = (
        list(model_assumptions(model.protocol, findings[0][0], carryover)) if model else []
    )
    limits = model.policy if model else policy.for_solver()
    evidence = _weigh_evidence(request, model, now, signed.evidence if signed else None)
    if evidence is None:
        outcome, summary = findings[0]
    else:
        outcome, summary = _worst(findings + evidence.findings, limits)
        assumptions += evidence.assumptions
    passed = limits.passes(outcome)
    verdict = {
        "outcome": outcome,
        "passed": passed,
        "scope": "evidence" if model is None else "both" if policy.evidence else "model",
        "summary": summary,
        "preconditions": evidence.preconditions if evidence and passed else [],
        "max_carryover": None,
        **(_headroom(request, model, unknown, passed) if model else {}),
        "thresholds": model and model.thresholds,
        "incentive": model,
        "bounds": model and model.bounds,
        "checks": model.checks if model else [],
        "evidence": evidence and evidence.result,
        "assumptions": assumptions,
        "inputs": request,
        "solver_version": solver.__version__,
        "rules": request.rules,
    }
    return described(Evaluation.model_validate(verdict, from_attributes=True))


class PeriodRange(Output):
    shortest: int = field("The first period of the range, in rounds.", 1)
    longest: int = field("The last. No period is longer than 1,000,000.", 15)


class PassingProtocols(Output):
    largest_cap: float | None = field(
        "The largest cap that passes, rounded down to six decimals; null if none does. Every lower "
        "cap passes too, unless the evidence contradicts it.",
        0.05288,
    )
    longest_period: int | None = field(
        "The longest session that passes with no cap; null if none does. A shorter one may fail.",
        15,
    )
    at_largest_cap: Evaluation | None = field("The evaluation under that cap.", None)
    at_longest_period: Evaluation | None = field("The evaluation under that reset.", None)
    passing_periods: list[PeriodRange] = field(
        "The periods that pass with no cap, as ascending ranges.",
        [{"shortest": 1, "longest": 15}],
        default_factory=list,
    )
    periods_complete: bool = field(
        "Whether every other period fails. False if the search reached its limit on work.",
        True,
        default=False,
    )
    passes_unenforced: bool = field(
        "Whether it passes with no cap and no reset: as a static protocol with no bound.",
        False,
        default=False,
    )
    summary: str = field(
        "What would pass, for people.",
        "To pass, enforce a cap of 0.05288 or less, or a reset with a period of 1 to 15 rounds.",
        default="",
    )


def _range_in_words(periods: PeriodRange) -> str:
    if periods.shortest == periods.longest:
        return f"exactly {rounds(periods.longest)}"
    if periods.longest == MAX_ROUNDS:
        return f"{rounds(periods.shortest)} or more"
    return f"{periods.shortest:,} to {rounds(periods.longest)}"


def _periods_in_words(ranges: list[PeriodRange]) -> str:
    if ranges == [PeriodRange(shortest=1, longest=MAX_ROUNDS)]:
        return "any period"
    *others, last = map(_range_in_words, ranges[-_MOST_NAMED:])
    return f"a period of {', '.join(others)}, or {last}" if others else f"a period of {last}"


def _options_in_words(found: PassingProtocols) -> str:
    cap, ranges = found.largest_cap, found.passing_periods
    options = [] if cap is None else [f"a cap of {cap:g} or less" if cap else "a cap of 0"]
    if ranges:
        options.append(f"a reset with {_periods_in_words(ranges)}")
    return ", or ".join(options)


def _summary(found: PassingProtocols) -> str:
    ranges = found.passing_periods
    if found.passes_unenforced:
        sentences = ["No cap or reset is needed: it passes as static, with no claimed bound."]
        if ranges:
            sentences.append(f"If you do reset, it passes with {_periods_in_words(ranges)}.")
    elif options := _options_in_words(found):
        sentences = [f"To pass, enforce {options}."]
    else:
        return "No cap or reset would pass with this evidence and policy."
    if len(ranges) > _MOST_NAMED:
        sentences.append("Some shorter periods pass too.")
    if not found.periods_complete:
        sentences.append("Not every period could be searched, so others may pass.")
    elif not ranges:
        sentences.append("No reset passes.")
    return " ".join(sentences)


def find_remedies(request: EvaluationRequest, now: datetime) -> PassingProtocols:
    if request.deployment is None:
        raise solver.InvalidInput("is required to find a remedy", "deployment")

    def passing(protocol: StaticProtocol | CapProtocol | ResetProtocol) -> Evaluation | None:
        evaluation = answer(request.model_copy(update={"protocol": protocol}), now)
        return evaluation if evaluation.passed else None

    found = solver.remedies(request.deployment.at_worst(), request.policy.for_solver())
    allowed = list(found.passing_periods)
    if simulation := _simulation(request):
        from swaygate._policy.sources import periods_shown  # scipy is slow to import

        shown = periods_shown(simulation)
        allowed = [range(max(r.start, shown.start), min(r.stop, shown.stop)) for r in allowed]
        allowed = list(filter(None, allowed))
    period = allowed[-1][-1] if allowed else None
    capped = passing(CapProtocol(kind="cap", cap=found.largest_cap))
    # Evidence passes or fails alike at each of these periods, so the longest stands for them all.
    reset = passing(ResetProtocol(kind="reset", period=period)) if period else None
    periods = allowed if reset else []
    protocols = PassingProtocols(
        largest_cap=found.largest_cap if capped else None,
        longest_period=period if reset else None,
        at_largest_cap=capped,
        at_longest_period=reset,
        passing_periods=[PeriodRange(shortest=run[0], longest=run[-1]) for run in periods],
        periods_complete=found.periods_complete or bool(period and not reset),
        passes_unenforced=found.largest_cap == 1 and bool(passing(StaticProtocol(kind="static"))),
    )
    summary = _summary(protocols)
    if allowed != list(found.passing_periods):
        summary += (
            " The limits on losses also hold with periods that were not simulated, so simulate one "
            f"with `swaygate simulate --period`. The longest is {found.longest_period:,}."
        )
    if (unknown := request.deployment.unknown(None)) and not protocols.passes_unenforced:
        stated = request.deployment.model_copy(update=dict.fromkeys(unknown, 0.0))
        best = find_remedies(request.model_copy(update={"deployment": stated}), now)
        if (options := _options_in_words(best)) and options != _options_in_words(protocols):
            summary += (
                f" That is because the deployment does not state {' or '.join(unknown)}. "
                f"At 0, it would pass with {options}."
            )
    return protocols.model_copy(update={"summary": summary})
