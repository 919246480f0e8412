"""Agreement statistics from a confusion table: reference levels down, the judge's across."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from swaygate_gate.evidence.columns import Floats
from swaygate_gate.evidence.intervals import wilson
from swaygate_gate.evidence.validation import Cell, Share, Table


def cross_table(
    reference: NDArray[Any], judged: NDArray[Any], weight: Floats, shape: tuple[int, int]
) -> Table:
    def cell(chosen: Floats) -> Cell:
        sums = chosen.sum(), np.square(chosen).sum(), chosen.max(initial=0)
        return Cell(len(chosen), *map(float, sums))

    return Table(
        tuple(
            tuple(cell(weight[(reference == row) & (judged == col)]) for col in range(shape[1]))
            for row in range(shape[0])
        )
    )


def plain_agreement(counts: Floats, confidence: float) -> dict[str, Any]:
    """Figures of the labelled set as it stands."""
    total = int(counts.sum())
    figures: dict[str, Any] = {"labels": total}
    for name, reach in (("exact", 0), ("within_one", 1)):
        count = int(counts[_distance(counts) <= reach].sum())
        low, high = map(float, wilson(count, total, confidence))
        figures[name] = {"count": count, "estimate": count / total, "low": low, "high": high}
    return figures | {"kappa": _kappas(counts)}


def agreement(counts: Floats, weights: Floats, confidence: float) -> dict[str, Any]:
    """Adds, under `weighted`, the figures of what the labelled set stands for."""
    figures = plain_agreement(counts, confidence)
    weighted = {
        name: float(weights[_distance(weights) <= reach].sum() / weights.sum())
        for name, reach in (("exact", 0), ("within_one", 1))
    }
    return figures | {"weighted": weighted | {"kappa": _kappas(weights)}}


def _distance(table: Floats) -> NDArray[np.int_]:
    rows, columns = np.indices(table.shape)
    distance: NDArray[np.int_] = np.abs(rows - columns)
    return distance


def _kappas(table: Floats) -> dict[str, float | None]:
    """Cohen's kappa is undefined when both sides only ever give one and the same level."""
    by_chance = np.outer(table.sum(axis=1), table.sum(axis=0)) / table.sum()
    distance = _distance(table)
    kappas = {}
    for name, cost in (
        ("unweighted", np.sign(distance)),
        ("linear", distance),
        ("quadratic", distance**2),
    ):
        expected = (cost * by_chance).sum()
        kappas[name] = float(1 - (cost * table).sum() / expected) if expected else None
    return kappas


def ordinal_alpha(tallies: NDArray[Any]) -> float | None:
    """Krippendorff's alpha. A row is a unit with two raters or more, counted by their level."""
    shares = tallies / (tallies.sum(axis=1, keepdims=True) - 1)
    coincidences = shares.T @ tallies  # the diagonal is too large, but its distance is 0
    totals = tallies.sum(axis=0)
    ranks = np.cumsum(totals) - totals / 2
    distance = np.subtract.outer(ranks, ranks) ** 2
    expected = totals @ distance @ totals / (totals.sum() - 1)
    return float(1 - (coincidences * distance).sum() / expected) if expected else None


def interval(share: Share) -> dict[str, float] | None:
    if share.estimate is None:
        return None
    return {"estimate": share.estimate, "low": share.low, "high": share.high}


def complement(share: Share) -> Share:
    estimate = None if share.estimate is None else 1 - share.estimate
    return Share(estimate, 1 - share.high, 1 - share.low)
