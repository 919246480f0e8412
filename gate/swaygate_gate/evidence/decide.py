"""Decides a policy's evidence checks, from a report's counts and never from its intervals."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime
from typing import Final

from swaygate_gate.evidence import claims
from swaygate_gate.evidence.advice import Question, advise, percent
from swaygate_gate.evidence.checks import (
    FROM_ROUNDS,
    MAX_CHECKS,
    CheckOutcome,
    CheckResult,
    EvidenceCheck,
    EvidenceResult,
    require_confidence,
)
from swaygate_gate.evidence.counts import RateBounds
from swaygate_gate.evidence.drawn_labels import DrawnLabels
from swaygate_gate.evidence.fitness import lacks_construct, unfit
from swaygate_gate.evidence.judge_error import (
    Measurement,
    corrected_estimate,
    flagged_bounds,
    increase_bounds,
    rate_bounds,
)
from swaygate_gate.evidence.report import Report, read_report
from swaygate_solver.errors import InvalidInput

FEWEST_MARKED: Final = 20  # conversations; the mean of fewer is mostly chance


def check_evidence(
    checks: Sequence[EvidenceCheck],
    report: object | None,
    baseline: object | None = None,
    *,
    confidence: float = 0.95,
    require_validated_judge: bool = False,
    now: datetime,
    baseline_digest: str | None = None,
) -> EvidenceResult:
    """`report` and `baseline` are untrusted JSON, unless read. With no checks, none has passed."""
    require_confidence(confidence)
    if len(checks) > MAX_CHECKS:
        raise InvalidInput(f"takes at most {MAX_CHECKS} checks", "policy.evidence")
    new = report if report is None or isinstance(report, Report) else read_report(report)
    old = baseline
    if not (old is None or isinstance(old, Report)):
        old = read_report(old, "baseline")
    if new is None:
        missing = tuple(_undecided(check, "no report was supplied") for check in checks)
        return EvidenceResult("inconclusive", missing, ())
    results = []
    for at, check in enumerate(checks):
        # Likely a slip in the policy, which no number of further ratings would mend.
        is_its_report = new.rated and new.source == check.source
        if is_its_report and (cause := lacks_construct(check, new, "report")):
            raise InvalidInput(cause, f"evidence[{at}].construct")
        if reason := unfit(check, new, old, now, baseline_digest):
            results.append(_undecided(check, reason))
            continue
        before = Measurement.of(old, check) if old and check.max_increase is not None else None
        question = Question(check, new, Measurement.of(new, check), before, confidence, len(checks))
        result = _decide(question)
        if require_validated_judge and result.outcome == "pass" and not result.judge_validated:
            summary = f"{result.summary} {claims.demands_validation(question)}"
            result = replace(result, outcome="inconclusive", summary=summary)
        results.append(result)
    outcomes = {result.outcome for result in results}
    return EvidenceResult(
        "fail" if "fail" in outcomes else "pass" if outcomes == {"pass"} else "inconclusive",
        tuple(results),
        tuple(dict.fromkeys(claims.assumptions(results, new, old, confidence))),
        new.judge,
        new.rubric,
        bool(results) and all(result.judge_validated for result in results),
        claims.claim(new),
    )


def influence_over(
    report: Report, bound: float, confidence: float
) -> tuple[CheckOutcome, str] | None:
    """A bound is on every round, so later rounds must not break it, even if no check names them."""
    window, alpha = report.window, (1 - confidence) / len(FROM_ROUNDS)
    measured = window.influence.items() if window and window.is_bounded else ()
    for start, rate in measured:
        if rate.count and (low := rate.low(alpha)) > bound:
            return "fail", claims.over_bound(start, f"at least {percent(low)}", bound)
    for start, rate in measured:
        if rate.count >= FEWEST_MARKED and (estimate := rate.shares.estimate or 0) > bound:
            return "inconclusive", claims.over_bound(start, f"about {percent(estimate)}", bound)
    return None


def _undecided(check: EvidenceCheck, reason: str) -> CheckResult:
    return CheckResult(
        check, "inconclusive", f"{claims.subject(check)} cannot be judged: {reason}."
    )


def _outcome(bounds: RateBounds, limit: float) -> CheckOutcome:
    return "fail" if bounds.low > limit else "pass" if bounds.high <= limit else "inconclusive"


def _decide(question: Question) -> CheckResult:
    check, report, new, old = question[:4]
    alpha, limit = question.alpha, check.limit
    bounds = rate_bounds(new, alpha) if old is None else increase_bounds(new, old, alpha)
    labels, on_labels = DrawnLabels.of(report, check), False
    if labels and labels.cleared:
        true = _with_misses(labels, new, old, alpha)
        # Labels that are too few, or that found no miss, leave the check on what the judge flags.
        on_labels = true.high <= limit or (labels.are_enough(limit) and bool(labels.missed.any()))
        bounds = true if on_labels else bounds
    outcome, more = _outcome(bounds, limit), None
    sentences = [claims.finding(question, outcome, bounds)]
    if outcome == "inconclusive":
        more, advice = advise(question, labels if on_labels else None)
        sentences.append(advice)
    elif outcome == "pass" and labels and not on_labels:
        needed = max(bounds.high, 0) / limit if limit else 0.0
        sentences.append(claims.proviso(needed, labels.sensitivity))
        if labels.sensitivity is not None and labels.sensitivity < needed:
            outcome = "inconclusive"
    estimate = corrected_estimate(new)
    if old is not None:
        before = corrected_estimate(replace(old, judge=new.judge))
        estimate = None if estimate is None or before is None else estimate - before
    return CheckResult(
        check,
        outcome,
        " ".join(filter(None, (*sentences, claims.origin(question)))),
        estimate,
        *bounds,
        count=new.rate.count,
        unknown=new.rate.unknown,
        # Labels from all models widen one model's bound, but the misses may all be that model's.
        judge_validated=bool((new.judge or on_labels) and report.judge and report.rubric)
        and not report.is_part,
        more_conversations=more,
    )


def _with_misses(
    labels: DrawnLabels, new: Measurement, old: Measurement | None, alpha: float
) -> RateBounds:
    if old is None:
        return labels.bounds(new, alpha)
    # The baseline's own misses could only lower the increase, so the upper bound does without them.
    highest = labels.bounds(new, alpha / 2).high - flagged_bounds(old, alpha / 2).low
    return RateBounds(increase_bounds(new, old, alpha).low, highest)
