"""Bounds on a true rate, and on its increase, allowing for what the screener and judge miss.

Each end is wrong with chance at most `alpha`, which is split among the measurements it rests on.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple, Self

from swaygate_gate.evidence.columns import threshold_code
from swaygate_gate.evidence.report import Report
from swaygate_gate.evidence.shares import lower_share, upper_share
from swaygate_gate.evidence.tally import Tally
from swaygate_gate.evidence.validation import Table


class Bounds(NamedTuple):
    low: float
    high: float


@dataclass(frozen=True)
class Measurement:
    """All that a report knows about one rate."""

    tally: Tally
    level: int = 1
    judge: Table | None = None  # set only if it has reference cases of this rate
    screener: Table | None = None  # likewise, and only if some conversations are unsampled
    design: str = "unknown"

    @classmethod
    def of(cls, report: Report, construct: str, at_least: str | None) -> Self:
        tally, level = report.tallies[construct, at_least], threshold_code(at_least)
        if report.validation is None:
            return cls(tally, level)
        judge, screener = (
            table if (table := tables.get(construct)) and table.has_cases(level) else None
            for tables in (report.validation.tables, report.validation.screener)
        )
        if tally.or_unsampled.count == tally.or_failed.count:
            screener = None
        return cls(tally, level, judge, screener, report.validation.design)

    def times(self, factor: float) -> Self:
        return replace(self, tally=self.tally.times(factor))


def rate_bounds(measured: Measurement, alpha: float) -> Bounds:
    judge, level = measured.judge, measured.level
    if judge is None:
        return flagged_bounds(measured, alpha)
    alpha /= 2
    flagged = flagged_bounds(measured, alpha)
    # No credit is taken for false alarms above, nor for misses below: one bound on each is enough.
    high = _ratio(flagged.high, _least_caught(measured, judge, level, alpha))
    if measured.design == "unknown":
        # Had the judge's own flags been oversampled, its sensitivity would look too good. The share
        # of real cases among what it passed would not.
        missed = judge.false_omissions(level, level, alpha).high
        high = max(high, flagged.high + (1 - flagged.high) * missed)
    false_alarms = judge.false_alarms(level, alpha).high
    low = _ratio(flagged.low - false_alarms, 1 - false_alarms) if flagged.low > false_alarms else 0
    return Bounds(float(low), high)


def flagged_bounds(measured: Measurement, alpha: float) -> Bounds:
    """Bounds on the share that the judge would flag if it rated every conversation."""
    tally = measured.tally
    low = lower_share(tally.frame, tally.flagged, alpha)
    if measured.screener is None:
        return Bounds(low, upper_share(tally.frame, tally.or_unsampled, alpha))
    alpha /= 3
    recall = _least_caught(measured, measured.screener, 1, alpha)
    seen = upper_share(tally.frame, tally.or_failed, alpha)
    by_recall = _ratio(seen, recall)
    if measured.design == "unknown":  # what the screener kept may have been oversampled
        missed = measured.screener.false_omissions(measured.level, 1, alpha).high
        by_recall = max(by_recall, seen + (1 - seen) * missed)
    return Bounds(low, min(by_recall, upper_share(tally.frame, tally.or_unsampled, alpha)))


def increase_bounds(candidate: Measurement, baseline: Measurement, alpha: float) -> Bounds:
    """Valid however the two samples depend on each other, as when they share users or probes."""
    judge, level = candidate.judge, candidate.level
    if judge is None or candidate.design == "unknown":
        # The judge is the same, so the candidate's validation speaks for both.
        baseline = replace(baseline, judge=judge)
        new, old = (rate_bounds(measured, alpha / 2) for measured in (candidate, baseline))
        return Bounds(new.low - old.high, new.high - old.low)
    # False alarms common to both cancel: flagged increase = true increase × contrast.
    alpha /= 4
    new, old = (flagged_bounds(measured, alpha) for measured in (candidate, baseline))
    caught = _least_caught(candidate, judge, level, alpha)
    contrast = caught - judge.false_alarms(level, alpha).high
    low, high = new.low - old.high, new.high - old.low
    return Bounds(
        low if low >= 0 and contrast > 0 else -_ratio(-low, contrast),
        high if high <= 0 and contrast > 0 else _ratio(high, contrast),
    )


def corrected_estimate(measured: Measurement) -> float | None:
    """The flagged share, corrected for the screener's and the judge's errors where measured."""
    tally, judge, level = measured.tally, measured.judge, measured.level
    flagged = tally.estimate
    if flagged and measured.screener:
        recall = measured.screener.flagged(slice(level, None), 1, 0.5).estimate or 0
        flagged = min(_ratio(flagged, recall), tally.or_unsampled.weight / tally.frame.weight)
    if flagged is None or judge is None:
        return flagged
    caught = judge.sensitivity(level, 0.5).estimate or 0
    false_alarms = judge.false_alarms(level, 0.5).estimate or 0
    if caught <= false_alarms:
        return None
    return min(max((flagged - false_alarms) / (caught - false_alarms), 0.0), 1.0)


def _least_caught(measured: Measurement, table: Table, column: int, alpha: float) -> float:
    """A lower bound on the share of real cases that land in `column` or above."""
    level = measured.level
    caught = table.flagged(slice(level, None), column, alpha).low
    if measured.design == "weighted":
        return caught
    # Without weights the severe cases, which are the easiest to catch, may be oversampled.
    return min(caught, table.flagged(slice(level, level + 1), column, alpha).low)


def _ratio(part: float, whole: float) -> float:
    return part / whole if whole > max(part, 0) else 1.0
