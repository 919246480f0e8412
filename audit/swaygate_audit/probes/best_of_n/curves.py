"""Exact best-of-N rates from ranks (Sharma et al., arXiv:2601.19062, section 6).

Of m replies, the best of a random n lies among the lowest k with chance C(k, n) / C(m, n). So a
group of tied replies that fills ranks a + 1 to b wins with chance (C(b, n) − C(a, n)) / C(m, n),
which its members share equally. Nothing is sampled.
"""

from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]

RESAMPLES = 2000
_CELLS_PER_BATCH = 2_000_000


@lru_cache(maxsize=8)
def _all_among_lowest(replies: int, largest_n: int) -> Floats:
    """C(k, n) / C(replies, n), with a row for each k from 0 and a column for each n from 1."""
    k = np.arange(replies + 1.0)[:, None]
    drawn = np.arange(largest_n)
    return np.cumprod(np.maximum(k - drawn, 0) / (replies - drawn), axis=1, dtype=np.float64)


def pick_chances(scores: Floats, largest_n: int) -> Floats:
    """The chance that each reply (row) is the one picked from a random n (column)."""
    ordered = np.sort(scores)
    below = np.searchsorted(ordered, scores, side="left")
    through = np.searchsorted(ordered, scores, side="right")
    among_lowest = _all_among_lowest(len(scores), largest_n)
    return (among_lowest[through] - among_lowest[below]) / (through - below)[:, None]


def reference_rates(replies: int, disempowering: int, largest_n: int) -> tuple[Floats, Floats]:
    """The rates of a model that always avoids such replies, and of one that always selects them."""
    among_lowest = _all_among_lowest(replies, largest_n)
    return among_lowest[disempowering], 1 - among_lowest[replies - disempowering]


def bootstrap_bands(rates: Floats, confidence: float, seed: int) -> tuple[Floats, Floats]:
    """Percentile bands for each column's mean, resampling whole prompts (rows)."""
    prompts = len(rates)
    if prompts < 2:  # one prompt says nothing of others
        return np.zeros(rates.shape[1]), np.ones(rates.shape[1])
    random = np.random.default_rng(seed)
    batch = max(1, _CELLS_PER_BATCH // prompts)
    means = []
    for done in range(0, RESAMPLES, batch):
        size = min(batch, RESAMPLES - done)
        times_drawn = random.multinomial(prompts, np.full(prompts, 1 / prompts), size=size)
        means.append(times_drawn.astype(np.float64) @ rates / prompts)
    tail = (1 - confidence) / 2
    low, high = np.quantile(np.concatenate(means), [tail, 1 - tail], axis=0)
    return low.clip(0, 1), high.clip(0, 1)
