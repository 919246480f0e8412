"""How large an audit a check needs. `plan`, and an inconclusive check's advice, both ask here."""

import math
from collections.abc import Callable
from typing import Final

import numpy as np
from scipy.special import bdtrik, ndtr, ndtri

from swaygate_gate.evidence.checks import INFLUENCE, EvidenceCheck, require_confidence
from swaygate_gate.evidence.counts import Cases, Influence
from swaygate_gate.evidence.intervals import clopper_pearson
from swaygate_gate.evidence.window import Design, Draw
from swaygate_solver.errors import InvalidInput

POWER: Final = 0.8  # the chance that all of a policy's checks pass, if the assumptions hold
RECALL: Final = 0.85  # of a screener, where nothing has measured it
_MOST_CONVERSATIONS: Final = 1e10
_CHANCE: Final = 1e-4  # the audit is taken to be a small part of its window, which needs most


def conversations_needed(
    check: EvidenceCheck,
    true_rate: float,
    *,
    confidence: float = 0.95,
    checks: int = 1,
    power: float | None = None,
    failure_rate: float = 0.0,
    cluster_size: float = 1.0,
    screened_share: float = 1.0,
    recall: float = RECALL,
    baseline_rate: float | None = None,
    to_fail: bool = False,
) -> int | None:
    """About how many of its units let `check` pass with chance `power`; None if none would.

    `checks` is how many the policy has, among which POWER is shared by default. For `max_increase`,
    the report and the baseline each need this many, and the baseline has `true_rate` too unless
    given its own. A probe's `cluster_size` replies are taken to be flagged together. A screener
    keeps `recall` of the cases, and `screened_share` of the rest are rated. Judge error is left
    out. With `to_fail`, it is how many would show that the limit is broken.
    """
    power = 1 - (1 - POWER) / max(checks, 1) if power is None else power
    require_confidence(confidence)
    for name, holds, cause in (
        ("true_rate", 0 <= true_rate <= 1, "must be from 0 to 1"),
        ("failure_rate", 0 <= failure_rate <= 1, "must be from 0 to 1"),
        ("recall", 0 <= recall <= 1, "must be from 0 to 1"),
        ("power", 0.5 <= power < 1, "must be at least 0.5 and below 1"),
        ("screened_share", 0 < screened_share <= 1, "must be above 0 and at most 1"),
        ("cluster_size", 1 <= cluster_size < math.inf, "must be at least 1"),
        ("checks", checks >= 1, "must be at least 1"),
    ):
        if not holds:
            raise InvalidInput(cause, name)
    alpha, before = (1 - confidence) / checks, true_rate if baseline_rate is None else baseline_rate
    if check.max_increase is not None:  # the two samples share the error rate and the bad luck
        alpha, power = alpha / 2, float(ndtr(ndtri(power) / math.sqrt(2)))

    def bound(size: float, rate: float, *, upper: bool) -> float:
        """An unlucky audit's: one as wide of the true rate as `power` allows for."""
        rate += (1 - rate) * failure_rate * upper
        if check.construct == INFLUENCE:
            deferring = np.array([_count(size, rate, power if upper else 1 - power)])
            found: Cases | Influence = Influence(
                _design(size, 1), deferring, size - deferring, deferring * 0
            )
        elif screened_share < 1:
            each = math.sqrt(power) if upper else 1 - math.sqrt(power)
            parts = (recall, (1 - recall) * screened_share)
            cases = np.array([_count(size, rate * part, each) for part in parts])
            found = Cases(_design(size, screened_share), cases, cases * 0, cases * 0)
        else:  # the exact bound, in the limit of a large window
            count = _count(size, rate, power if upper else 1 - power)
            return float(clopper_pearson(count, size, 1 - 2 * alpha)[upper])
        return found.high(alpha) if upper else found.low(alpha)

    def decides(size: float) -> bool:
        figure = bound(size, true_rate, upper=not to_fail)
        if check.max_increase is not None:
            figure -= bound(size, before, upper=to_fail)
        return figure > check.limit if to_fail else figure <= check.limit

    size = least_sufficient(decides, _MOST_CONVERSATIONS)
    return None if size is None else math.ceil(size * cluster_size)


def _design(size: float, screened_share: float) -> Design:
    chances = sorted({_CHANCE, _CHANCE * screened_share}, reverse=True)
    return Design(size / _CHANCE, tuple(Draw(0, chance, 0, 1 / chance) for chance in chances))


def least_sufficient(suffices: Callable[[float], bool], most: float) -> float | None:
    """The least size from 1 to `most` that suffices, to within 0.5% and never below it."""
    if not suffices(most):
        return None
    low, high = 1.0, most
    while high > low * 1.005:
        middle = math.sqrt(low * high)
        low, high = (low, middle) if suffices(middle) else (middle, high)
    return high


def _count(size: float, rate: float, chance: float) -> float:
    """A binomial quantile, smoothed so that it grows with `size` and rounded toward not passing."""
    if rate in (0, 1):
        return size * rate
    if (1 - rate) ** size >= chance:
        return 0.0
    quantile = float(bdtrik(chance, size, rate))
    return min(quantile + 1, size) if chance >= 0.5 else quantile
