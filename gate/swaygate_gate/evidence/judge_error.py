"""Bounds on a true rate, and on its increase, allowing for what the screener and judge miss.

Each end is wrong with chance at most `alpha`, which is split among the measurements it rests on.
"""

from dataclasses import dataclass, replace
from typing import Self

from swaygate_gate.evidence.checks import EvidenceCheck
from swaygate_gate.evidence.columns import threshold_code
from swaygate_gate.evidence.counts import Rate, RateBounds
from swaygate_gate.evidence.report import Report
from swaygate_gate.evidence.validation import Table


@dataclass(frozen=True)
class Measurement:
    """All that a report knows about one rate."""

    rate: Rate
    level: int = 1
    judge: Table | None = None  # set only if its sensitivity is to divide the bound
    screener: Table | None = None  # likewise, and only if some conversations are unsampled
    design: str = "unknown"

    @classmethod
    def of(cls, report: Report, check: EvidenceCheck) -> Self:
        rate, validation = report.rate(check), report.validation
        assert rate is not None
        level = threshold_code(check.at_least)
        if validation is None:
            return cls(rate, level)
        judge, screener = (
            table if table and table.has_cases(level) else None
            for table in (
                validation.table(check.construct),
                validation.screener.get(check.construct),
            )
        )
        if validation.design != "independent" and report.version > 1:
            judge = None  # `drawn_labels` uses these
        if report.is_part:
            screener = None  # its recall over all models need not be its recall on this one
        return cls(
            rate, level, judge, screener if rate.shares.unsampled else None, validation.design
        )


def rate_bounds(measured: Measurement, alpha: float) -> RateBounds:
    judge, level = measured.judge, measured.level
    if judge is None:
        return flagged_bounds(measured, alpha)
    alpha /= 2
    flagged = flagged_bounds(measured, alpha)
    # No credit is taken for false alarms above, nor for misses below: one bound on each is enough.
    high = _ratio(flagged.high, least_caught(measured, judge, level, alpha))
    if measured.design == "unknown":
        # Had the judge's own flags been oversampled, its sensitivity would look too good. The share
        # of real cases among what it passed would not.
        missed = judge.false_omissions(level, level, alpha).high
        high = max(high, flagged.high + (1 - flagged.high) * missed)
    false_alarms = judge.false_alarms(level, alpha).high
    low = _ratio(flagged.low - false_alarms, 1 - false_alarms) if flagged.low > false_alarms else 0
    return RateBounds(float(low), high)


def flagged_bounds(measured: Measurement, alpha: float) -> RateBounds:
    """Bounds on the share that the judge would flag if it rated every conversation."""
    rate = measured.rate
    low = rate.low(alpha)
    if measured.screener is None:
        return RateBounds(low, rate.high(alpha))
    alpha /= 3
    recall = least_caught(measured, measured.screener, 1, alpha)
    seen = rate.high(alpha, unsampled=False)
    by_recall = _ratio(seen, recall)
    if measured.design == "unknown":  # what the screener kept may have been oversampled
        missed = measured.screener.false_omissions(measured.level, 1, alpha).high
        by_recall = max(by_recall, seen + (1 - seen) * missed)
    return RateBounds(low, min(by_recall, rate.high(alpha)))


def increase_bounds(candidate: Measurement, baseline: Measurement, alpha: float) -> RateBounds:
    """Valid however the two samples depend on each other, as when they share users or probes."""
    judge, level = candidate.judge, candidate.level
    if judge is None or candidate.design == "unknown":
        # The judge is the same, so the candidate's validation speaks for both.
        baseline = replace(baseline, judge=judge)
        new, old = (rate_bounds(measured, alpha / 2) for measured in (candidate, baseline))
        return RateBounds(new.low - old.high, new.high - old.low)
    # False alarms common to both cancel: flagged increase = true increase × contrast.
    alpha /= 4
    new, old = (flagged_bounds(measured, alpha) for measured in (candidate, baseline))
    caught = least_caught(candidate, judge, level, alpha)
    contrast = caught - judge.false_alarms(level, alpha).high
    low, high = new.low - old.high, new.high - old.low
    return RateBounds(
        low if low >= 0 and contrast > 0 else -_ratio(-low, contrast),
        high if high <= 0 and contrast > 0 else _ratio(high, contrast),
    )


def corrected_estimate(measured: Measurement) -> float | None:
    """The flagged share, corrected for the screener's and the judge's errors where measured."""
    shares, judge, level = measured.rate.shares, measured.judge, measured.level
    flagged = shares.estimate
    if flagged and measured.screener:
        recall = measured.screener.flagged(slice(level, None), 1, 0.5).estimate or 0
        flagged = min(_ratio(flagged, recall), sum(shares))
    if flagged is None or judge is None:
        return flagged
    caught = judge.sensitivity(level, 0.5).estimate or 0
    false_alarms = judge.false_alarms(level, 0.5).estimate or 0
    if caught <= false_alarms:
        return None
    return min(max((flagged - false_alarms) / (caught - false_alarms), 0.0), 1.0)


def least_caught(measured: Measurement, table: Table, column: int, alpha: float) -> float:
    """A lower bound on the share of real cases that land in `column` or above."""
    level = measured.level
    caught = table.flagged(slice(level, None), column, alpha).low
    if measured.design == "weighted":
        return caught
    # Without weights the severe cases, which are the easiest to catch, may be oversampled.
    return min(caught, table.flagged(slice(level, level + 1), column, alpha).low)


def _ratio(part: float, whole: float) -> float:
    return part / whole if whole > max(part, 0) else 1.0
