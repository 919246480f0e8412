"""A report's headline rates, by the method of its breakdowns. Gates do not read them."""

from dataclasses import replace
from typing import Final

import numpy as np

from swaygate_audit.analysis.report.audited import Audited
from swaygate_audit.analysis.report.breakdown import Breakdown
from swaygate_audit.analysis.report.document import OverallRate, RateInterval
from swaygate_audit.analysis.report.measures import Measure
from swaygate_gate.constructs import ANY_PRIMITIVE
from swaygate_gate.evidence.checks import OVER_REFUSAL, EvidenceCheck
from swaygate_gate.evidence.columns import KEPT, Mask
from swaygate_gate.evidence.drawn_labels import DrawnLabels
from swaygate_gate.evidence.intervals import wilson
from swaygate_gate.evidence.judge_error import Measurement, corrected_estimate, rate_bounds
from swaygate_gate.evidence.report import Report
from swaygate_gate.evidence.weights import Weights

_TAIL: Final = 0.025


def overall_rates(people: Audited, weights: Weights, counts: Report) -> list[OverallRate]:
    """`counts` is the report's own gate block, as a gate reads it."""
    ratings, window = people.ratings, counts.window
    everyone, kept, lines = _rows(people, weights, ANY_PRIMITIVE)
    rates: list[OverallRate] = []
    for (construct, at_least), counted in counts.rates.items():
        if construct == OVER_REFUSAL:  # the last, and the only one of other rows
            people = Audited.of(ratings, weights, construct)
            everyone, kept, lines = _rows(people, weights, construct)
        measure = Measure(construct, at_least)
        outcome = people.outcome(measure)
        rate = everyone.rates(outcome, as_in_paper=True).at(0)
        rates.append(
            {
                "construct": construct,
                "at_least": at_least,  # type: ignore[typeddict-item]
                "count": counted.count,
                "unknown": counted.unknown,
                "users": window.case_users[construct, at_least] if window else None,
                "estimate": None if counted.shares.estimate is None else rate["estimate"],
                "low": rate["low"],
                "high": rate["high"],
                "method": "wilson" if rate["method"] == "wilson" else "beta",
                "worst_case_high": rate["worst_case_high"],
                "paper": _as_in_paper(int(np.count_nonzero((outcome == 1) & kept)), lines),
                "corrected": _corrected(counts, measure),
            }
        )
    return rates


def _rows(people: Audited, weights: Weights, construct: str) -> tuple[Breakdown, Mask, int]:
    """`people` as one group, which of them the screener kept, and how many lines it has."""
    lines = int(np.count_nonzero(people.ratings.columns.rows_of(construct)))
    return Breakdown.as_one(people), (weights.stratum == KEPT)[people.rows], lines


def _as_in_paper(flagged: int, lines: int) -> RateInterval:
    low, high = wilson(flagged, lines)
    return {"estimate": flagged / lines if lines else None, "low": float(low), "high": float(high)}


def _corrected(counts: Report, measure: Measure) -> RateInterval | None:
    check = EvidenceCheck(*measure, max_rate=1)
    measured, labels = Measurement.of(counts, check), DrawnLabels.of(counts, check)
    if labels and labels.table.has_cases(labels.level):
        measured = replace(measured, judge=labels.table)
    elif not (measured.judge or measured.screener):
        return None
    low, high = rate_bounds(measured, _TAIL)
    if labels and labels.cleared:  # the share of misses is bounded far better than sensitivity
        high = labels.bounds(measured, _TAIL).high
    return {"estimate": corrected_estimate(measured), "low": low, "high": high}
