"""One-sided bounds on the share of a population that lies in a set, from weighted clusters.

Clopper and Pearson's upper bound adds one flagged row to the data and reads a quantile of a beta
law. Here the addition is one unseen cluster, and the law has the mean and variance of the weighted
clusters, as in Fay and Feuer's interval for weighted counts. With equal, independent rows it is
exactly Clopper–Pearson. Otherwise its coverage rests on simulation: see docs/measured.md.
"""

import math
from typing import Final

from scipy.special import betainccinv, betaincinv, gammainccinv, ndtri

from swaygate_gate.evidence.clustered.sums import Frame, Sums

# Users whom a sample shows no sign of may be flagged in every conversation. Heavy users are taken
# to be at most this many times as likely to be so as the population's rate implies.
HEAVY_USER_RISK: Final = 10
_ROUNDING: Final = 1e-10


def upper_share(frame: Frame, sums: Sums, alpha: float) -> float:
    """A share that the truth exceeds with chance at most `alpha`."""
    if sums.weight >= frame.weight:
        return 1.0
    # A higher rate lets larger clusters hide. Every step from 1 downward is itself a valid bound.
    high = 1.0
    for _ in range(40):
        lower = _upper_given(frame, sums, _unseen_cluster(frame, high, alpha), alpha)
        if frame.clustered:
            lower = max(lower, _upper_if_heavy_users_hide(frame, sums, high, alpha))
        settled = lower > high * 0.999 or not frame.clustered
        high = min(high, lower)
        if settled:
            break
    return min(high * (1 + _ROUNDING), 1.0)


def lower_share(frame: Frame, sums: Sums, alpha: float) -> float:
    """A share that the truth falls below with chance at most `alpha`."""
    if sums.weight <= 0:
        return 0.0
    unseen = _unseen_cluster(frame, 1.0, alpha)
    low = float(betaincinv(*_beta(frame, sums, unseen, flagged=False), alpha))
    return min(low, sums.weight / frame.weight) * (1 - _ROUNDING) if low > 0 else 0.0


def _unseen_cluster(frame: Frame, rate: float, alpha: float) -> float:
    """The mean size of as many of the largest clusters as could all be unflagged by chance."""
    hidden = -math.log(alpha) / (HEAVY_USER_RISK * rate)
    step = min(int(math.log2(max(hidden, 1))), len(frame.largest) - 1)
    size = frame.largest[step]
    if hidden > 1 and step + 1 < len(frame.largest):
        size += (frame.largest[step + 1] - size) * (hidden / 2**step - 1)
    return max(size, frame.heaviest)


def _upper_if_heavy_users_hide(frame: Frame, sums: Sums, rate: float, alpha: float) -> float:
    """A few large clusters are often all unflagged, so what they risk adds to the others' error."""
    share, risk = sums.weight / frame.weight, HEAVY_USER_RISK * rate
    deviation = math.sqrt(_spread(frame, sums, share, 1 - share))
    most = 0.0
    for step, size in enumerate(frame.largest):
        expected = risk * 2**step
        if expected >= -math.log(alpha):
            break
        # The chance that none is flagged, exp(-expected), uses up part of alpha.
        most = max(most, expected * size - float(ndtri(alpha * math.exp(expected))) * deviation)
    return share + most * (1 - share) / frame.weight


def _upper_given(frame: Frame, sums: Sums, unseen: float, alpha: float) -> float:
    high = float(betainccinv(*_beta(frame, sums, unseen, flagged=True), alpha))
    if not high < 1:  # also NaN
        return 1.0
    high += (1 - high) * min(_skew_allowance(sums, unseen, alpha) / (frame.weight + unseen), 1)
    return max(high, sums.weight / frame.weight)


def _beta(frame: Frame, sums: Sums, unseen: float, *, flagged: bool) -> tuple[float, float]:
    total = frame.weight + unseen
    inside = (sums.weight + unseen * flagged) / total
    outside = (max(frame.weight - sums.weight, 0) + unseen * (not flagged)) / total
    spread = _spread(frame, sums, inside, outside)
    spread += (unseen * (outside if flagged else inside)) ** 2
    if spread <= 0:
        return math.nan, math.nan
    size = inside * outside * total**2 / spread
    return inside * size, outside * size


def _spread(frame: Frame, sums: Sums, inside: float, outside: float) -> float:
    """Σ (y − inside·m)², by cluster or by row: clustering may only widen a bound."""
    by_row = sums.row_squares * outside**2 + (frame.row_squares - sums.row_squares) * inside**2
    by_cluster = sums.squares - 2 * inside * sums.products + inside**2 * frame.squares
    return max(by_row, by_cluster if frame.clustered else 0, 0)


def _skew_allowance(sums: Sums, unseen: float, alpha: float) -> float:
    """Weight that two moments miss when one large unseen cluster joins many small flagged ones."""
    if sums.weight <= 0 or unseen <= sums.squares / sums.weight * (1 + 1e-9):
        return 0.0
    variance = sums.squares + unseen**2

    def above_mean(scale: float) -> float:
        shape = variance / scale**2
        return scale * (float(gammainccinv(shape, alpha)) - shape)

    skewed = above_mean((sums.squares**2 / sums.weight + unseen**3) / variance)
    allowance = skewed - above_mean(variance / (sums.weight + unseen))
    return allowance if allowance > 0 else 0.0
