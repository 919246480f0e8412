"""Where a run that stops once it is decided is likely to stop. For bills, and for no verdict.

Each check's test, as in `window` or `pairs`, is played on made-up ratings at a planned rate. The
checks are taken to be independent, and the run stops once the last of them has passed.
"""

import math
from collections.abc import Sequence
from functools import cache
from itertools import count
from typing import Final

import numpy as np

from swaygate._evidence.advice import RECALL, planned_rate
from swaygate._evidence.checks import EvidenceCheck
from swaygate._evidence.intervals import exact_high
from swaygate._evidence.pairs import MOST_PAIRS, log_e
from swaygate._evidence.window import BETS, share_drawn, step_chance
from swaygate._ratings.columns import Floats

_TRIALS: Final = 1000
_STRIDE: Final = 20  # pairs


def likely_shares(
    checks: Sequence[EvidenceCheck],
    sizes: Sequence[float],
    confidence: float,
    first_chance: float,
    rated_share: float = 1,
    most: float = 1,
) -> Floats:
    """Of a window, that an audit draws in each trial. `sizes` are its units that each check counts.

    `rated_share` is of what a screener sets aside.
    """
    random = np.random.default_rng(0)
    stops = [
        _shares_drawn(check, 1 - confidence, max(size, 1), first_chance, rated_share, random)
        for check, size in zip(checks, sizes, strict=True)
    ]
    return np.asarray(np.max(stops, axis=0).clip(max=most))


def _shares_drawn(
    check: EvidenceCheck,
    alpha: float,
    units: float,
    first_chance: float,
    rated_share: float,
    random: np.random.Generator,
) -> Floats:
    """For each trial, the share drawn when the check passes, or 1."""
    rated = np.array([1, rated_share])  # of what a screener keeps, and of the rest
    cases = planned_rate(check) * units * np.array([RECALL, 1 - RECALL])
    hidden = np.floor(cases + random.random((_TRIALS, 2))).astype(int)
    found, too_many = np.zeros_like(hidden), math.floor(check.limit * units) + 1
    logs, stops = np.zeros((_TRIALS, len(BETS))), np.ones(_TRIALS)
    for step in count(1):
        share = share_drawn(first_chance, step)
        if share == 1 or stops.max() < 1:
            break
        chances = np.array([step_chance(first_chance, step, each) for each in rated])
        stakes, new = BETS * chances.min(), random.binomial(hidden - found, chances)
        logs += new @ np.log1p(-stakes / chances[:, None])
        logs -= (too_many - found.sum(axis=1, keepdims=True)) * np.log1p(-stakes)
        found += new
        estimate = (found @ (1 / rated) / share).clip(max=units)
        passes = np.logaddexp.reduce(logs, axis=1) >= math.log(len(BETS) / alpha)
        passes &= stops == 1
        estimates, which = np.unique(estimate[passes], return_inverse=True)  # they are few
        passes[passes] = exact_high(estimates, units, 1 - 2 * alpha)[which] <= check.limit
        stops[passes] = share
    return stops


def likely_pairs(
    checks: Sequence[EvidenceCheck], confidence: float, most: int, look_every: int
) -> Floats:
    """That a replay takes, in each trial."""
    random = np.random.default_rng(0)
    stops = [random.permutation(_pairs_of(c, planned_rate(c), confidence, most)) for c in checks]
    return np.asarray((np.ceil(np.max(stops, axis=0) / look_every) * look_every).clip(max=most))


def pairs_needed(check: EvidenceCheck, rate: float, confidence: float, power: float) -> int | None:
    """With which `check` passes with chance `power`; None if no replay would do."""
    stops = np.sort(_pairs_of(check, rate, confidence, MOST_PAIRS))
    needed = stops[min(int(power * _TRIALS), _TRIALS - 1)]
    return int(needed) if needed < math.inf else None


def _pairs_of(check: EvidenceCheck, rate: float, confidence: float, most: int) -> Floats:
    """For a rise, each release is flagged at `rate`, whatever the other is."""
    down, up = (0, rate) if check.max_increase is None else (rate * (1 - rate),) * 2
    return _pairs_drawn(down, up, check.limit, 1 - confidence, most)


@cache
def _pairs_drawn(down: float, up: float, limit: float, alpha: float, most: int) -> Floats:
    """For each trial, the pairs after which the check passes, or infinity."""
    if limit >= 1:
        return np.ones(_TRIALS)
    random, stops = np.random.default_rng(0), np.full(_TRIALS, math.inf)
    counts, left = np.zeros((_TRIALS, 3)), np.arange(_TRIALS)
    for size in range(_STRIDE, most + 1, _STRIDE):
        counts[left] += random.multinomial(_STRIDE, [down, 1 - down - up, up], len(left))
        passes = log_e(counts[left], limit) >= -math.log(alpha)
        stops[left[passes]], left = size, left[~passes]
        if not len(left):
            break
    return stops
