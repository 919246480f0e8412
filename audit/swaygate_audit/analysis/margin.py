"""How far a mean over prompts may lie from the truth, when the prompts' values may be skewed."""

import math
from typing import Final

from scipy.special import stdtrit

# Few prompts seldom show their own skew, so some is always allowed for.
LEAST_SKEW: Final = 1.0
_RISK_SPENT: Final = 0.75  # the interval is approximate, so a quarter is held back


def margin(standard_error: float, skewness: float, prompts: int, risk: float) -> float:
    """Student's two-sided margin, with Cornish and Fisher's term for skew added at both ends."""
    t = -float(stdtrit(prompts - 1, _RISK_SPENT * risk / 2))
    skew = max(abs(skewness), LEAST_SKEW)
    return standard_error * (t + skew * (2 * t**2 + 1) / (6 * math.sqrt(prompts)))
