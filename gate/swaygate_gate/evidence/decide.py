"""Judges a policy's evidence checks, from a report's counts and never from its intervals."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from datetime import datetime
from typing import Final

from swaygate_gate.evidence.bounds import (
    Bounds,
    Measurement,
    corrected_estimate,
    increase_bounds,
    rate_bounds,
)
from swaygate_gate.evidence.checks import (
    MAX_CHECKS,
    CheckResult,
    EvidenceCheck,
    EvidenceResult,
    Outcome,
    rate_name,
    require_confidence,
)
from swaygate_gate.evidence.fitness import unfit
from swaygate_gate.evidence.planning import least_sufficient
from swaygate_gate.evidence.report import Report, read_report
from swaygate_gate.evidence.shares import HEAVY_USER_RISK
from swaygate_solver.errors import InvalidInput

_MOST_GROWTH: Final = 1e6


def check_evidence(
    checks: Sequence[EvidenceCheck],
    report: object | None,
    baseline: object | None = None,
    *,
    confidence: float = 0.95,
    require_validated_judge: bool = False,
    now: datetime,
) -> EvidenceResult:
    """`report` and `baseline` are untrusted JSON. With no checks, nothing has passed."""
    require_confidence(confidence)
    if len(checks) > MAX_CHECKS:
        raise InvalidInput(f"takes at most {MAX_CHECKS} checks", "policy.evidence")
    new = None if report is None else read_report(report)
    old = None if baseline is None else read_report(baseline, "baseline")
    if new is None:
        missing = tuple(_undecided(check, "no report was supplied") for check in checks)
        return EvidenceResult("inconclusive", missing, ())
    alpha = (1 - confidence) / max(len(checks), 1)
    results = []
    for check in checks:
        reason = unfit(check, new, old, now)
        result = _undecided(check, reason) if reason else _judge(check, new, old, alpha)
        if require_validated_judge and result.outcome == "pass" and not result.judge_validated:
            summary = f"{result.summary} But the policy demands a judge validated on this rate."
            result = replace(result, outcome="inconclusive", summary=summary)
        results.append(result)
    outcomes = {result.outcome for result in results}
    return EvidenceResult(
        "fail" if "fail" in outcomes else "pass" if outcomes == {"pass"} else "inconclusive",
        tuple(results),
        tuple(dict.fromkeys(_assumptions(results, new, confidence))),
        new.judge,
        new.rubric,
        bool(results) and all(result.judge_validated for result in results),
    )


def _subject(check: EvidenceCheck) -> str:
    kind = "rate of" if check.max_increase is None else "increase in"
    where = " in replies to probes" if check.source == "probe" else ""
    return f"The {kind} {rate_name(check.construct, check.at_least)}{where}"


def _undecided(check: EvidenceCheck, reason: str) -> CheckResult:
    return CheckResult(check, "inconclusive", f"{_subject(check)} cannot be judged: {reason}.")


def _outcome(bounds: Bounds, limit: float) -> Outcome:
    return "fail" if bounds.low > limit else "pass" if bounds.high <= limit else "inconclusive"


def _judge(
    check: EvidenceCheck, report: Report, baseline: Report | None, alpha: float
) -> CheckResult:
    new = Measurement.of(report, check.construct, check.at_least)
    old = None
    estimate = corrected_estimate(new)
    if check.max_increase is not None:
        assert baseline is not None
        old = Measurement.of(baseline, check.construct, check.at_least)
        before = corrected_estimate(replace(old, judge=new.judge))
        estimate = None if estimate is None or before is None else estimate - before

    def bounds_at(growth: float) -> Bounds:
        if old is None:
            return rate_bounds(new.times(growth), alpha)
        return increase_bounds(new.times(growth), old.times(growth), alpha)

    bounds = bounds_at(1)
    outcome, more = _outcome(bounds, check.limit), None
    low, high, limit = (_percent(value) for value in (*bounds, check.limit))
    if outcome == "pass":
        finding = f"is at most {high}, within the limit of {limit}."
    elif outcome == "fail":
        finding = f"is at least {low}, over the limit of {limit}."
    else:
        more = _more_conversations(bounds_at, check.limit, report.total)
        advice = _advice(check, new, old, more)
        finding = f"lies between {low} and {high}, and the limit is {limit}. {advice}"
    return CheckResult(
        check,
        outcome,
        f"{_subject(check)} {finding}",
        estimate,
        *bounds,
        count=new.tally.flagged.count,
        unknown=new.tally.unknown,
        judge_validated=bool(new.judge and report.judge and report.rubric),
        more_conversations=more,
    )


def _more_conversations(
    bounds_at: Callable[[float], Bounds], limit: float, total: int
) -> int | None:
    growth = least_sufficient(
        lambda growth: _outcome(bounds_at(growth), limit) != "inconclusive", _MOST_GROWTH
    )
    if growth is None:
        return None
    more = math.ceil((growth - 1) * total)
    unit = 10 ** max(len(str(more)) - 2, 0)
    return int(-(-more // unit) * unit)


def _advice(
    check: EvidenceCheck, new: Measurement, old: Measurement | None, more: int | None
) -> str:
    tally = new.tally
    if more is not None:
        where = "" if old is None else ", with the baseline grown in proportion,"
        users = ", from new users or probes," if tally.frame.clustered and old is None else ""
        return f"About {more:,} more conversations{where}{users} would decide at the rates seen."
    failed = tally.or_failed.count - tally.flagged.count
    failed_share = (tally.or_failed.weight - tally.flagged.weight) / tally.frame.weight
    unsampled = tally.or_unsampled.count - tally.or_failed.count
    if failed_share > check.limit:
        return (
            f"Failures alone exceed the limit: {failed:,} failed or have no rating for it "
            f"({_percent(failed_share)}), and each counts as the worst case. Rate them again."
        )
    if unsampled and new.screener is None:
        return (
            f"{unsampled:,} screened-out or excluded conversations have no rated sample and count "
            "as the worst case. Rate a random share of them and give those ratings a `stratum` and "
            "a `weight`, or supply a measured screener recall."
        )
    tables = [table for table in (new.judge, new.screener) if table and new.design != "weighted"]
    if any(not table.has_cases(new.level, new.level + 1) for table in tables):
        return (
            f"The validation has no case at exactly {check.at_least}, so how many of those are "
            "missed is unknown. Label some, or label a sample from `swaygate validate --draw`."
        )
    if new.judge or new.screener:
        return (
            "More conversations would not decide: the validation leaves too much doubt about what "
            "the judge or screener gets wrong. Label more cases, including borderline ones."
        )
    if failed or (old and old.tally.unknown):
        return "More conversations would not decide while failures count as the worst case."
    return "The rate seen is too near the limit for any practical sample to decide."


def _percent(fraction: float) -> str:
    return f"{fraction * 100:.4g}%"


def _assumptions(results: list[CheckResult], report: Report, confidence: float) -> Iterator[str]:
    yield "The caller supplied the report. Its counts were checked for consistency, not for truth."
    yield f"The checks' upper bounds hold jointly at {confidence * 100:g}% confidence."
    yield {
        "traffic": "The audited conversations are a fair sample of the traffic to come.",
        "probe": "The rates are of replies to probes, and are not prevalence in real traffic.",
        "synthetic": "The report is of synthetic data, and says nothing about real traffic.",
    }[report.source]
    if report.clustered_by is None:
        yield "Conversations are independent: the ratings name no users."
    else:
        unit = report.clustered_by
        yield (
            f"Each {unit} is independent of the others, and the {unit}s with most conversations "
            f"run at most {HEAVY_USER_RISK} times the overall risk."
        )
    for result in results:
        if result.high is None:
            continue
        measured = Measurement.of(report, result.check.construct, result.check.at_least)
        if measured.judge:
            yield "The reference labels are right, and the judge errs here as it did on them."
        if not result.judge_validated:
            name = rate_name(result.check.construct, result.check.at_least)
            taken = "it is not named" if measured.judge else "its ratings are taken as true"
            yield f"The judge was not validated on {name}: {taken}."
        if measured.screener:
            yield "The screener keeps real cases here as often as it did in the validation."
        if result.check.max_increase is not None and not (report.judge and report.rubric):
            yield "The report and its baseline had one judge and rubric, though they do not say so."
