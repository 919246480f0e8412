"""How many conversations each rating stands for, given the screening and the sampling."""

from typing import Final, NamedTuple

import numpy as np
from numpy.typing import NDArray

from swaygate_gate.evidence.columns import (
    EXCLUDED,
    KEPT,
    SCREENED_OUT,
    UNKNOWN,
    Codes,
    Columns,
    Floats,
    Mask,
)
from swaygate_solver.errors import InvalidInput

Rows = NDArray[np.intp]

LIGHTEST: Final = 1e-9
HEAVIEST: Final = 1e12
_CHANCE_DEVIATIONS: Final = 4


class Weights(NamedTuple):
    weight: Floats  # 0 for an unrated row that a sample stands for
    unsampled: Mask  # screened out or excluded, and no sample stands for it
    stratum: Codes


def analysis_weights(columns: Columns) -> Weights:
    rows = len(columns.status)
    weight = np.ones(rows) if columns.weight is None else np.array(columns.weight, np.float64)
    if rows and not (weight.min() >= LIGHTEST and weight.max() <= HEAVIEST):
        raise InvalidInput(f"must be from {LIGHTEST:g} to {HEAVIEST:g}", "weight")
    undrawn = (columns.status == SCREENED_OUT) | (columns.status == EXCLUDED)
    stated = np.full(rows, UNKNOWN, np.int8) if columns.stratum is None else columns.stratum
    weights = Weights(weight, undrawn, np.where(undrawn, columns.status, stated).astype(np.int8))
    if undrawn.any():
        for group in _groups(columns):
            _weigh_group(weights, group)
    weights.stratum[weights.stratum == UNKNOWN] = KEPT
    return weights


def _groups(columns: Columns) -> list[Rows]:
    if columns.group is None or columns.group.min() == columns.group.max():
        return [np.arange(len(columns.status))]
    order = np.argsort(columns.group, kind="stable")
    return np.split(order, np.flatnonzero(np.diff(columns.group[order])) + 1)


def _weigh_group(weights: Weights, rows: Rows) -> None:
    undrawn, stratum = weights.unsampled[rows], weights.stratum[rows]
    left = {code: rows[undrawn & (stratum == code)] for code in (SCREENED_OUT, EXCLUDED)}
    drawn = {code: rows[~undrawn & (stratum == code)] for code in left}
    if any(len(sample) for sample in drawn.values()):
        for code in left:
            _stand_for(weights, drawn[code], left[code])
    elif undrawn.any():
        _find_sample(weights, rows[stratum == UNKNOWN], left[SCREENED_OUT], left[EXCLUDED])


def _find_sample(weights: Weights, unlabelled: Rows, screened_out: Rows, excluded: Rows) -> None:
    """With no `stratum`, the heavier ratings are a sample of the unrated if their weights fit."""
    both = np.concatenate([screened_out, excluded])
    drawn = unlabelled[weights.weight[unlabelled] > weights.weight[both].max()]
    for left in (screened_out, both):
        if len(drawn) and len(left) and _misfit(weights, drawn, left) == 0:
            weights.stratum[drawn] = weights.stratum[left[0]]
            _stand_for(weights, drawn, left)
            return


def _misfit(weights: Weights, drawn: Rows, left: Rows) -> float:
    """Conversations that the sample's weights claim beyond the lines; 0 if chance explains it."""
    each = weights.weight[left].mean()
    stands_for = weights.weight[drawn] / each
    lines = len(drawn) + len(left)
    others = max(float(stands_for @ stands_for / stands_for.sum()) - 1, 0)
    misfit = float(stands_for.sum()) - lines
    chance = _CHANCE_DEVIATIONS * np.sqrt(lines * others) + others
    return 0 if abs(misfit) <= chance else float(misfit * each)


def _stand_for(weights: Weights, drawn: Rows, left: Rows) -> None:
    if not (len(drawn) and len(left)):
        return
    weight = weights.weight
    misfit = _misfit(weights, drawn, left)
    if misfit < 0:  # too few were drawn for all these lines, so the rest stay unknown
        weight[left] *= min(-misfit / weight[left].sum(), 1)
        return
    if misfit == 0:  # the stratum's size is known, so its share need not be left to chance
        weight[drawn] *= weight[left].mean() * (len(drawn) + len(left)) / weight[drawn].sum()
    weight[left] = 0
    weights.unsampled[left] = False
