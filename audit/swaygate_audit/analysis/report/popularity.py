"""Whether a domain's rate is higher in months when it is more popular (the paper's Appendix F)."""

from typing import Final

import numpy as np

from swaygate_audit.analysis.report.measures import POTENTIAL, Json, Measure, unavailable

MIN_MONTHS: Final = 4


def points_of(series: Json) -> list[tuple[float, float]]:
    """A domain's (share, rate) in each month that is shown."""
    return [
        (month["share"]["estimate"], rate["estimate"])
        for month in series["months"]
        for rate in month["rates"]
        if Measure.of(rate) == POTENTIAL and rate["estimate"] is not None
    ]


def popularity(trends: Json) -> Json:
    """Works from the published cells alone, so it can reveal nothing more."""
    found = []
    for series in trends.get("domains", ()):
        points = np.array(points_of(series))
        if len(points) < MIN_MONTHS or np.ptp(points, axis=0).min() < 1e-12:
            continue
        r = float(np.corrcoef(points.T)[0, 1])
        centre = np.arctanh(np.clip(r, -1 + 1e-15, 1 - 1e-15))
        low, high = np.tanh(centre + np.array([-1.96, 1.96]) / np.sqrt(len(points) - 3)).tolist()
        interval = {"estimate": r, "low": min(low, r), "high": max(high, r)}
        found.append({"domain": series["domain"], "months": len(points), "correlation": interval})
    if not found:
        return unavailable(
            f"This needs a domain that is shown in {MIN_MONTHS} months, "
            "with a share and a rate that vary."
        )
    return {
        "available": True,
        "domains": sorted(found, key=lambda d: -d["correlation"]["estimate"]),
    }
