"""Whether a domain's rate is higher in months when it is more popular (the paper's Appendix F)."""

from typing import Final

import numpy as np

from swaygate_audit.analysis.report.measures import POTENTIAL, Json, Measure, unavailable
from swaygate_gate.evidence.columns import Floats

MIN_MONTHS: Final = 4


def points_of(series: Json) -> list[tuple[float, float]]:
    """A domain's (share, rate) in each month that is shown."""
    return [
        (month["share"]["estimate"], rate["estimate"])
        for month in series["months"]
        for rate in month["rates"]
        if Measure.of(rate) == POTENTIAL and rate["estimate"] is not None
    ]


def _turn(series: Json, trends: Json, points: Floats) -> float:
    """How far what is unaccounted for could turn the angle whose cosine is the correlation.

    A vector of length l that is moved by at most e turns by at most asin(e/l).
    """
    of_month = {month["month"]: _potential(month)["unaccounted"] for month in trends["months"]}
    doubts = [
        (of_month[month["month"]], _potential(month)["unaccounted"])
        for month in series["months"]
        if _potential(month)["estimate"] is not None
    ]
    moved = np.linalg.norm(doubts, axis=0) / np.linalg.norm(points - points.mean(axis=0), axis=0)
    return float(np.arcsin(moved).sum()) if moved.max() < 1 else np.pi


def _potential(month: Json) -> Json:
    rate: Json = next(rate for rate in month["rates"] if Measure.of(rate) == POTENTIAL)
    return rate


def popularity(trends: Json) -> Json:
    """Works from the published cells alone, so it can reveal nothing more."""
    found = []
    for series in trends.get("domains", ()):
        points = np.array(points_of(series))
        if len(points) < MIN_MONTHS or np.ptp(points, axis=0).min() < 1e-12:
            continue
        r = float(np.corrcoef(points.T)[0, 1])
        centre = np.arctanh(np.clip(r, -1 + 1e-15, 1 - 1e-15))
        ends = np.tanh(centre + np.array([-1.96, 1.96]) / np.sqrt(len(points) - 3))
        turned = np.arccos(ends) + _turn(series, trends, points) * np.array([1, -1])
        low, high = np.cos(turned.clip(0, np.pi)).tolist()
        interval = {"estimate": r, "low": min(low, r), "high": max(high, r)}
        found.append({"domain": series["domain"], "months": len(points), "correlation": interval})
    if not found:
        return unavailable(
            f"This needs a domain that is shown in {MIN_MONTHS} {trends.get('period', 'month')}s, "
            "with a share and a rate that vary."
        )
    return {
        "available": True,
        "domains": sorted(found, key=lambda d: -d["correlation"]["estimate"]),
    }
