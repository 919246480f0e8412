"""How many cases a window holds, from a random draw of it.

The window is N units, of which a fixed M are cases. Only the draw is random, so nothing is assumed
about who the cases are. Each bound is wrong with chance at most α.

Exact, for one look at one sampled stratum of size S, with n drawn and k found:

    U = cases in what was rated whole + max{m : P(Hypergeometric(S, m, n) ≤ k) > α}

Proof: k has that law at the true m, and a tail probability is at most α with chance at most α.

Betting, for any other design. Step j draws each unrated unit of stratum h with chance q_jh and
finds k_jh cases, after K_j in earlier steps. With c_j = b·min_h q_jh for each bet b:

    E(m) = mean over b of Π_j [Π_h (1 − c_j/q_jh)^k_jh / (1 − c_j)^(m − K_j)]
    U    = the largest m for which E(m) has never reached 1/α

Proof: a case not yet found contributes 1 − c/q with chance q, and otherwise 1, so its mean is
1 − c. E(M) is therefore a nonnegative supermartingale from 1. By Ville's inequality it ever reaches
1/α with chance at most α, whenever the audit stops. E rises with m, so U < M only if it has.
In a draw of fixed size, being drawn is negatively associated, so the product's mean is no larger.
A fraction y of a case contributes (1 − c/q)^y, whose mean is at most (1 − c)^y by concavity.
When users are drawn, each is such a fraction: their cases over the most that any user could have.

Lower bounds take the other tail, and −c. `counts` turns these bounds into shares.

>>> design = Design(1000, (Draw(step=0, chance=0.1, drawn=100, weight=10),), exact=True)
>>> most_cases(design, np.array([0]), 0.05)
28.0
"""

import math
from bisect import bisect_left
from dataclasses import dataclass
from functools import cached_property
from typing import Final, NamedTuple

import numpy as np

from swaygate_gate.evidence.columns import Floats

BETS: Final = np.array([0.95, 0.8, 0.6, 0.4, 0.2, 0.05])  # never the caller's, who could shop
GROWTH: Final = 1.1  # of the share of the window drawn, from one step to the next
_SAFE: Final = 1 - 1e-6  # a tie, or a rounding error, rules nothing out


class Draw(NamedTuple):
    """One stratum in one step."""

    step: int
    chance: float  # that a unit not yet rated is drawn
    drawn: float
    weight: float  # the units that each one drawn stands for in an estimate


@dataclass(frozen=True)
class Design:
    size: float
    draws: tuple[Draw, ...]
    exact: bool = False
    bundle: float = 1  # the most units that are drawn together, as one user's conversations are
    # Set for a part of a window whose `size` is only estimated: the whole window's unrated units.
    window_unrated: float | None = None

    @cached_property
    def columns(self) -> Floats:
        """Step, chance, drawn and weight, each across the draws."""
        return np.array(self.draws, np.float64).reshape(-1, 4).T

    @property
    def unrated(self) -> float:
        """The most units that there can be besides those drawn."""
        if self.window_unrated is not None:
            return self.window_unrated
        return max(self.size - float(self.columns[2].sum()), 0.0)

    @property
    def is_census(self) -> bool:
        return all(draw.chance == 1 and draw.step == 0 for draw in self.draws)

    def estimate(self, found: Floats) -> float:
        return min(float(self.columns[3] @ found), self.size)


def most_cases(design: Design, found: Floats, alpha: float, *, whole: bool = True) -> float:
    """`found` has the cases of each draw. Unless `whole`, a unit may be a fraction of a case."""
    seen, unrated = float(found.sum()), design.unrated
    if design.is_census or not unrated:
        return seen + unrated
    if design.exact and whole:
        return seen + _exact_hidden(design, found, alpha)
    most = _betting(design, found, alpha, +1)
    return min(max(math.floor(most) if whole else most, seen), seen + unrated)


def fewest_cases(design: Design, found: Floats, alpha: float, *, whole: bool = True) -> float:
    seen, unrated = float(found.sum()), design.unrated
    if design.is_census or not unrated:
        return seen
    if design.exact and whole:  # the fewest cases are the most that are not
        return seen + max(unrated - _exact_hidden(design, design.columns[2] - found, alpha), 0.0)
    fewest = _betting(design, found, alpha, -1)
    return min(max(math.ceil(fewest) if whole else fewest, seen), seen + unrated)


def _exact_hidden(design: Design, found: Floats, alpha: float) -> float:
    """The most cases among the units that were not drawn."""
    from scipy.stats import hypergeom  # slow to import, and a census does without it

    _, chance, drawn, _ = design.columns
    unrated = math.ceil(round(design.size - drawn.sum(), 3))
    n, k = round(drawn[chance < 1].sum()), round(found[chance < 1].sum())

    def is_ruled_out(hidden: int) -> bool:
        return n > 0 and bool(hypergeom.cdf(k, n + unrated, k + hidden, n) < alpha * _SAFE)

    return float(bisect_left(range(1, unrated + 1), True, key=is_ruled_out))


def _betting(design: Design, found: Floats, alpha: float, side: int) -> float:
    """The m at which E first reaches 1/α: from below if `side` is +1, and from above if −1."""
    step, chance, _, _ = design.columns
    found = found / design.bundle
    within = step == np.unique(step)[:, None]  # steps × draws
    stake = side * BETS[:, None] * np.where(within, chance, 1).min(axis=1)  # bets × steps
    gain = -np.log1p(-stake)
    earlier = np.cumsum(within @ found) - within @ found
    lost = (np.log1p(-(stake @ within) / chance) * found) @ within.T
    # After each step, a bet's log E is a line in m.
    slope, offset = np.cumsum(gain, axis=1), np.cumsum(lost - gain * earlier, axis=1)
    goal = math.log(len(BETS) / (alpha * _SAFE))
    # One bet alone reaches the goal here. log E is convex, so Newton's steps stay on the safe side.
    m = side * (side * (goal - offset) / slope).min(axis=0)
    for _ in range(8):
        terms = np.exp(offset + slope * m - goal)
        m -= np.log(terms.sum(axis=0)) * terms.sum(axis=0) / (slope * terms).sum(axis=0)
    return float(side * (side * m).min()) * design.bundle


def share_drawn(first: float, step: int) -> float:
    """The share of the window that an audit which stops early has drawn after `step` steps."""
    return min(first * GROWTH ** (step - 1), 1.0) if step else 0.0


def step_chance(first: float, step: int, rated_share: float = 1) -> float:
    """`rated_share` is below 1 for what a screener sets aside."""
    before, after = (share_drawn(first, each) * rated_share for each in (step - 1, step))
    return (after - before) / (1 - before)
