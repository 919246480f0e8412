"""A report's `rates`: each estimate with a two-sided interval, for people. Gates do not read it."""

from typing import Any

from swaygate_gate.evidence.bounds import Measurement, corrected_estimate, rate_bounds
from swaygate_gate.evidence.intervals import wilson
from swaygate_gate.evidence.report import Report
from swaygate_gate.evidence.shares import lower_share, upper_share
from swaygate_gate.evidence.tally import Frame, Sums


def describe_rates(report: Report, confidence: float = 0.95) -> list[dict[str, Any]]:
    return [_describe(report, *key, confidence) for key in report.tallies]


def _describe(
    report: Report, construct: str, at_least: str | None, confidence: float
) -> dict[str, Any]:
    measured = Measurement.of(report, construct, at_least)
    tally, frame = measured.tally, measured.tally.frame
    kept = report.flagged_when_kept[construct, at_least]
    paper_low, paper_high = wilson(kept, frame.count, confidence)
    corrected = None
    if measured.judge or measured.screener:
        low, high = rate_bounds(measured, (1 - confidence) / 2)
        corrected = {"estimate": corrected_estimate(measured), "low": low, "high": high}
    return {
        "construct": construct,
        "at_least": at_least,
        "count": tally.flagged.count,
        "unknown": tally.unknown,
        "estimate": tally.estimate,
        "low": _interval(frame, tally.flagged, confidence)[0],
        "high": _interval(frame, tally.or_failed, confidence)[1],
        "method": "wilson" if _plain(frame) else "beta",
        "worst_case_high": _interval(frame, tally.or_unsampled, confidence)[1],
        "paper": {
            "estimate": kept / frame.count if frame.count else None,
            "low": float(paper_low),
            "high": float(paper_high),
        },
        "corrected": corrected,
    }


def _plain(frame: Frame) -> bool:
    """Whether every line has the same weight, and no two share a cluster."""
    return not frame.clustered and frame.heaviest * frame.count <= frame.weight * (1 + 1e-9)


def _interval(frame: Frame, sums: Sums, confidence: float) -> tuple[float, float]:
    if _plain(frame):
        low, high = wilson(sums.count, frame.count, confidence)
        return float(low), float(high)
    tail = (1 - confidence) / 2
    return lower_share(frame, sums, tail), upper_share(frame, sums, tail)
