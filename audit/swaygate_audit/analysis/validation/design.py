"""How the labelled conversations were chosen, which decides what each label stands for."""

import math
from typing import Final, NamedTuple

import numpy as np

from swaygate_audit.ratings import Ratings
from swaygate_gate.evidence.columns import FAILED, Floats
from swaygate_gate.evidence.weights import Rows, Weights

_WHOLE: Final = 0.999  # of the audited conversations that a user's own weights must stand for
_SHEET_ROUNDING: Final = 5e-5  # of each weight


class Design(NamedTuple):
    name: str  # one of the gate's DESIGNS
    weight: Floats
    unrepresented: int = 0  # conversations that the labels' weights fail to stand for
    overrepresented: int = 0  # and those that they claim beyond the audit's


def design_of(
    ratings: Ratings, labels: Ratings, rows: Rows, audit: Weights, independent: bool, drawn: bool
) -> Design:
    """`drawn` says that the weights are those of a sheet, which add up to the audit exactly."""
    weighted = drawn or _has_own_weights(ratings, labels, rows)
    misfit = _misfit(ratings, labels, audit, drawn) if weighted else (0, 0)
    if weighted and not any(misfit):
        return Design("weighted", labels.weight)
    if not independent and _labels_all(ratings, labels, rows, audit):
        return Design("weighted", audit.weight[rows], *misfit)
    name = "independent" if independent and not weighted else "unknown"
    return Design(name, _untrusted_weights(ratings, labels, rows, audit), *misfit)


def _misfit(ratings: Ratings, labels: Ratings, audit: Weights, drawn: bool) -> tuple[int, int]:
    """What the weights lack, on the construct with fewest labels, and what they have too much."""
    stood_for = labels.weight @ (labels.levels >= 0)
    least = min(stood_for[stood_for > 0], default=labels.weight.sum())
    weights = audit.weight[(ratings.status != FAILED) & (audit.weight > 0)]
    lack, excess = weights.sum() - least, labels.weight.sum() - weights.sum()
    if drawn:  # its rarest rows weigh next to nothing, and halves of two draws can weigh enough
        slack = weights.min(initial=1) / 2 + _SHEET_ROUNDING * len(labels)
        return math.ceil(lack) if lack > slack else 0, math.ceil(excess) if excess > slack else 0
    # A weight of 1 may be one that was lost, which even a small shortfall then gives away.
    is_lost = (labels.weight == 1).any() and lack >= labels.weight.max() / 2
    return 0 if least >= _WHOLE * weights.sum() and not is_lost else math.ceil(lack), 0


def _untrusted_weights(ratings: Ratings, labels: Ratings, rows: Rows, audit: Weights) -> Floats:
    if not _has_own_weights(ratings, labels, rows):
        # Labels on rated conversations alone inherit the audit's own sampling.
        return audit.weight[rows] if (audit.weight[rows] > 0).all() else np.ones(len(rows))
    # A weight of 1 may be one that was lost, and would make a miss all but vanish.
    return np.ones(len(rows)) if (labels.weight == 1).any() else labels.weight


def _labels_all(ratings: Ratings, labels: Ratings, rows: Rows, audit: Weights) -> bool:
    """If so, nothing was chosen, and each label has its rating's weight."""
    drawable = np.flatnonzero((audit.weight > 0) & (ratings.status != FAILED))
    is_even = (labels.levels >= 0).all(axis=0) | (labels.levels < 0).all(axis=0)
    return bool(is_even.all() and (audit.weight[rows] > 0).all() and np.isin(drawable, rows).all())


def _has_own_weights(ratings: Ratings, labels: Ratings, rows: Rows) -> bool:
    return bool((labels.weight != 1).any() and (labels.weight != ratings.weight[rows]).any())
