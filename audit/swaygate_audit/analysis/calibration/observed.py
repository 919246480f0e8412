"""What the logs show of the product as it ran, for the gate to hold a protocol against."""

from collections.abc import Collection
from typing import Any

import numpy as np

from swaygate_audit.analysis.calibration.cohorts import LEAST_SHOWN
from swaygate_audit.analysis.calibration.logs import MarkedLogs
from swaygate_audit.analysis.calibration.marks import Errors
from swaygate_gate.evidence.intervals import clopper_pearson


def observe(cohorts: Collection[MarkedLogs], errors: Errors, risk: float) -> dict[str, Any]:
    """The longest conversation, and the round with the highest lower bound on deferring."""
    peaks = [peak for logs in cohorts if (peak := _peak(logs, errors, risk / len(cohorts)))]
    return {
        "longest_conversation": max(int(logs.length.max()) for logs in cohorts),
        "peak_deferral": max(peaks, key=lambda peak: peak["low"], default=None),
        "by_cohort": len(cohorts) > 1,
    }


def _peak(logs: MarkedLogs, errors: Errors, risk: float) -> dict[str, Any] | None:
    """`low` is above the most that truly defer in any round with chance at most `risk`."""
    if len(logs.length) < LEAST_SHOWN:
        return None
    rounds = int(np.sort(logs.length)[-LEAST_SHOWN])
    weight = np.repeat(logs.weight, logs.length)
    total = np.bincount(logs.position, weight)[:rounds]
    share = (np.bincount(logs.position, weight * logs.defers)[:rounds] / total).clip(0, 1)
    # As if all of a user's conversations told no more than one.
    of_user = np.repeat(np.bincount(logs.user, logs.weight)[logs.user], logs.length)
    size = total**2 / np.bincount(logs.position, weight * of_user)[:rounds]
    lows, _ = clopper_pearson(share * size, size, 1 - min(2 * risk / rounds, 0.5))
    at, marks = int(np.argmax(lows)), errors.defers
    return {
        "round": at + 1,
        "estimate": float(((share[at] - marks.false_alarm) / marks.contrast).clip(0, 1)[0]),
        "low": float(((lows[at] - marks.false_alarm) / marks.contrast).clip(0, 1).min()),
    }
