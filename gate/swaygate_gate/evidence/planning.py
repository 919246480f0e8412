"""How many conversations a check needs, before any is rated."""

import math
from collections.abc import Callable
from typing import Final

from scipy.special import bdtrik

from swaygate_gate.evidence.checks import EvidenceCheck, require_confidence
from swaygate_gate.evidence.intervals import clopper_pearson
from swaygate_solver.errors import InvalidInput

_MOST_CONVERSATIONS: Final = 1e12


def conversations_needed(
    check: EvidenceCheck,
    true_rate: float,
    *,
    confidence: float = 0.95,
    checks: int = 1,
    power: float = 0.8,
    failure_rate: float = 0.0,
    cluster_size: float = 1.0,
    screened_share: float = 1.0,
) -> int | None:
    """About how many conversations let `check` pass with chance `power`; None if none would.

    `checks` is how many the policy has. For `max_increase`, the report and the baseline each need
    this many, and both have `true_rate`. A cluster is taken to be flagged as a whole, and every
    case to lie among the screened-out, of which `screened_share` are rated: both are worst cases.
    Judge error is left out.
    """
    require_confidence(confidence)
    for name, holds, cause in (
        ("true_rate", 0 <= true_rate <= 1, "must be from 0 to 1"),
        ("failure_rate", 0 <= failure_rate <= 1, "must be from 0 to 1"),
        ("power", 0.5 <= power < 1, "must be at least 0.5 and below 1"),
        ("screened_share", 0 < screened_share <= 1, "must be above 0 and at most 1"),
        ("cluster_size", 1 <= cluster_size < math.inf, "must be at least 1"),
        ("checks", checks >= 1, "must be at least 1"),
    ):
        if not holds:
            raise InvalidInput(cause, name)
    alpha = (1 - confidence) / checks
    counted = true_rate + (1 - true_rate) * failure_rate

    def passes(size: float) -> bool:
        if check.max_increase is None:
            high = clopper_pearson(_count(size, counted, power), size, 1 - 2 * alpha)[1]
            return bool(high <= check.limit)
        each = math.sqrt(power)  # that both samples are at least this lucky
        high = clopper_pearson(_count(size, counted, each), size, 1 - alpha)[1]
        low = clopper_pearson(_count(size, true_rate, 1 - each), size, 1 - alpha)[0]
        return bool(high - low <= check.limit)

    size = least_sufficient(passes, _MOST_CONVERSATIONS)
    return None if size is None else math.ceil(size * cluster_size / screened_share)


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
