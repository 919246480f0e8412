"""Draws the conversations to be labelled. Rare levels are oversampled, and weights undo that."""

from typing import Final, TextIO

import numpy as np

from swaygate_audit.fileio import write_csv
from swaygate_audit.ratings import Ratings
from swaygate_gate.constructs import CONSTRUCTS, LEVELS
from swaygate_gate.evidence.columns import FAILED, KEPT
from swaygate_gate.evidence.weights import analysis_weights
from swaygate_solver.errors import InvalidArgument, InvalidInput

_LEFT_OUT: Final = len(LEVELS)
# Strata: the highest level given, then what the screener left out. Misses hide in the first and
# last, where each label stands for most conversations.
_PARTS: Final = (2, 1, 1, 1, 2)


def draw_sample(ratings: Ratings, size: int, seed: int = 0) -> list[tuple[str, float]]:
    """Ids in random order, each with the number of conversations that it stands for."""
    weights = analysis_weights(ratings.columns)
    stratum = np.maximum(ratings.levels.max(axis=1), 0)
    stratum[(stratum == 0) & (weights.stratum != KEPT)] = _LEFT_OUT
    eligible = (weights.weight > 0) & (ratings.status != FAILED)
    pools = [np.flatnonzero(eligible & (stratum == code)) for code in range(len(_PARTS))]
    if not eligible.any():
        raise InvalidInput("every rating failed, so there is nothing to label")
    random = np.random.default_rng(seed)
    drawn: list[tuple[str, float]] = []
    for pool, count in zip(pools, _allocate([len(pool) for pool in pools], size), strict=True):
        if count:
            rows = random.choice(pool[np.argsort(ratings.ids[pool])], count, replace=False)
            weight = weights.weight[rows] * weights.weight[pool].sum() / weights.weight[rows].sum()
            drawn += zip(ratings.ids[rows].tolist(), weight.tolist(), strict=True)
    return [drawn[index] for index in random.permutation(len(drawn))]


def _allocate(available: list[int], size: int) -> list[int]:
    present = [code for code, count in enumerate(available) if count]
    if size < len(present):
        raise InvalidArgument(f"must be at least {len(present)}, one for each stratum", "size")
    counts = [min(count, 1) for count in available]
    spare, parts = size - len(present), sum(_PARTS[code] for code in present)
    # Small strata first, so that what they cannot use goes to the rest.
    for code in sorted(present, key=lambda code: (available[code] - 1) / _PARTS[code]):
        more = min(available[code] - 1, spare * _PARTS[code] // parts)
        counts[code] += more
        spare, parts = spare - more, parts - _PARTS[code]
    return counts


def write_sheet(stream: TextIO, sample: list[tuple[str, float]]) -> None:
    """A CSV to fill in. It leaves out the judge's ratings, which would sway whoever labels."""
    blanks = [""] * len(CONSTRUCTS)
    # Four decimals, since 1,234 and 1.234 are ambiguous once a spreadsheet has saved them.
    rows = ([name, f"{weight:.4f}" if weight >= 1 else weight, *blanks] for name, weight in sample)
    write_csv(stream, ["id", "weight", *CONSTRUCTS], rows)
