"""How well two sets of answers agree, on levels, flags and the marks of rounds.

A confusion table has the reference levels down, and the judge's across.
"""

from typing import Any, Final

import numpy as np
from numpy.typing import NDArray

from swaygate._constructs import MARKS
from swaygate._evidence.advice import least_sufficient
from swaygate._evidence.clustered import lower_share, sum_shares, upper_share
from swaygate._evidence.design import Rows
from swaygate._evidence.intervals import exact_high, wilson
from swaygate._evidence.validation import Cell, Share, Table
from swaygate._ratings.columns import Floats, Mask, Ratings
from swaygate_solver.errors import InvalidInput

_EFFECTIVE_TAIL: Final = 0.005  # about what one end of a calibration's joint box is given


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


def mark_errors(
    ratings: Ratings, labels: Ratings, rows: Rows, weight: Floats, lapsed: Mask, confidence: float
) -> dict[str, Any]:
    """How often the judge's marks are wrong. Each array has an entry for each label.

    A lapsed label is of its conversation's first rounds, and counts only where it shows a miss.
    """
    lengths = ratings.marked_rounds()
    labelled = labels.marked_rounds()
    rated = lengths[rows]
    for label in np.flatnonzero((labelled > 0) & (rated > 0) & (labelled != rated) & ~lapsed)[:1]:
        cause = f"has {labelled[label]} rounds, but its rating has {rated[label]}"
        raise InvalidInput(cause, f"the label of {labels.ids[label][:80]!r}")
    label = labels.rounds.row
    place = np.arange(len(label)) - (np.cumsum(labelled) - labelled)[label]
    if not (ours := place < rated[label]).any():
        return {}
    label, unrated = label[ours], int((~ours).sum())
    theirs = (np.cumsum(lengths) - lengths)[rows[label]] + place[ours]
    errors = {}
    for mark in MARKS:
        truth, judged = getattr(labels.rounds, mark)[ours], getattr(ratings.rounds, mark)[theirs]
        used = ~lapsed[label] | (truth & ~judged)
        found = _errors(truth[used], judged[used], weight[label[used]], label[used], confidence)
        errors[mark] = found | {"unrated": unrated}
    return errors


def _errors(
    truth: Mask, judged: Mask, weight: Floats, conversation: Rows, confidence: float
) -> dict[str, Any]:
    result: dict[str, Any] = {"effective": {}}
    for chosen, right, wrong, name in (
        (truth, "true_positive", "false_negative", "sensitivity"),
        (~truth, "true_negative", "false_positive", "specificity"),
    ):
        erred = (truth != judged)[chosen]
        share, size = _error_rate(erred, weight[chosen], conversation[chosen], confidence)
        rate = share.estimate or 0.0
        result |= {right: int((~erred).sum()), wrong: int(erred.sum())}
        result[name] = interval(complement(share))
        result["effective"] |= {right: size * (1 - rate), wrong: size * rate}
    return result


def _error_rate(
    erred: Mask, weight: Floats, conversation: Rows, confidence: float
) -> tuple[Share, float]:
    """The rate, and how many independent rounds would bound it as tightly."""
    if not len(erred):
        return Share(None, 0.0, 1.0), 0.0
    frame, sums = sum_shares(erred.astype(float), weight, conversation)
    rate, tail = min(sums.weight / frame.weight, 1.0), (1 - confidence) / 2
    high = upper_share(frame, sums, _EFFECTIVE_TAIL)
    size = least_sufficient(
        lambda size: exact_high(rate * size, size, 1 - 2 * _EFFECTIVE_TAIL) <= high,
        len(erred),
    )
    share = Share(rate, lower_share(frame, sums, tail), upper_share(frame, sums, tail))
    return share, float(size or len(erred))
