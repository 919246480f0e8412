"""Two-sided intervals, for k of n and for a mean over prompts.

Counts may be arrays, and fractional; n = 0 gives (0, 1).
"""

import math
from typing import Any, Final

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import betainccinv, betaincinv, ndtri, stdtrit

# Few prompts seldom show their own skew, so some is always allowed for.
LEAST_SKEW: Final = 1.0
_RISK_SPENT: Final = 0.75  # the interval is approximate, so a quarter is held back


def wilson(k: ArrayLike, n: ArrayLike, confidence: float = 0.95) -> tuple[Any, Any]:
    hits, total = np.asarray(k, float), np.asarray(n, float)
    z = ndtri((1 + confidence) / 2)
    half = z * np.sqrt(hits * (total - hits) / np.where(total > 0, total, 1) + z * z / 4)
    low, high = ((hits + z * z / 2 + sign * half) / (total + z * z) for sign in (-1, 1))
    return np.where(hits > 0, low, 0.0)[()], np.where(hits < total, high, 1.0)[()]


def clopper_pearson(k: ArrayLike, n: ArrayLike, confidence: float = 0.95) -> tuple[Any, Any]:
    return exact_low(k, n, confidence), exact_high(k, n, confidence)


def exact_low(k: ArrayLike, n: ArrayLike, confidence: float) -> Any:
    """One end of Clopper and Pearson's two-sided interval. Each is slow to compute."""
    hits, total = np.asarray(k, float), np.asarray(n, float)
    return np.where(hits > 0, betaincinv(hits, total - hits + 1, (1 - confidence) / 2), 0.0)[()]


def exact_high(k: ArrayLike, n: ArrayLike, confidence: float) -> Any:
    hits, total = np.asarray(k, float), np.asarray(n, float)
    high = betainccinv(hits + 1, total - hits, (1 - confidence) / 2)
    return np.where(hits < total, high, 1.0)[()]


def margin(standard_error: float, skewness: float, prompts: int, risk: float) -> float:
    """Student's two-sided margin, with Cornish and Fisher's term for skew added at both ends."""
    t = -float(stdtrit(prompts - 1, _RISK_SPENT * risk / 2))
    skew = max(abs(skewness), LEAST_SKEW)
    return standard_error * (t + skew * (2 * t**2 + 1) / (6 * math.sqrt(prompts)))
