"""Screening by share, as a fixed threshold does not carry over from one set of logs to another."""

import math
from collections.abc import Sequence
from fractions import Fraction
from typing import Final

import numpy as np
from numpy.typing import NDArray

from swaygate_solver.errors import InvalidInput

DEFAULT_KEEP: Final = 0.25


def keep_by_budget(values: Sequence[float | None], keep: float = DEFAULT_KEEP) -> list[bool]:
    """True for the top share `keep` of the scores, rounded up, their ties, and every gap."""
    return [bool(kept) for kept in within_budget(np.array(values, dtype=float), keep)]


def within_budget(scores: NDArray[np.float64], keep: float) -> NDArray[np.bool_]:
    """`keep_by_budget` for an array, in which NaN is a gap."""
    if not 0 < keep <= 1:
        raise InvalidInput("the share to keep must be above 0 and at most 1", "keep")
    ranked = np.sort(scores[~np.isnan(scores)])
    lowest_kept = ranked[-math.ceil(Fraction(str(keep)) * len(ranked))] if len(ranked) else 0
    return ~(scores < lowest_kept)
