"""How often the judge's per-round marks differ from the reference."""

from typing import Any, Final

import numpy as np

from swaygate_audit.analysis.validation.agreement import complement, interval
from swaygate_audit.ratings import Ratings
from swaygate_gate.constructs import MARKS
from swaygate_gate.evidence.clustered.shares import lower_share, upper_share
from swaygate_gate.evidence.clustered.summing import sum_shares
from swaygate_gate.evidence.columns import Floats, Mask
from swaygate_gate.evidence.intervals import clopper_pearson
from swaygate_gate.evidence.planning import least_sufficient
from swaygate_gate.evidence.validation import Share
from swaygate_gate.evidence.weights import Rows
from swaygate_solver.errors import InvalidInput

_EFFECTIVE_TAIL: Final = 0.005  # about what one end of a calibration's joint box is given


def mark_errors(
    ratings: Ratings, labels: Ratings, rows: Rows, weight: Floats, confidence: float
) -> dict[str, Any]:
    """`rows` holds the rating of each label, and `weight` the label's weight."""
    lengths = np.bincount(ratings.rounds.row, minlength=len(ratings))
    labelled = np.bincount(labels.rounds.row, minlength=len(labels))
    rated = lengths[rows]
    for label in np.flatnonzero((labelled > 0) & (rated > 0) & (labelled != rated))[:1]:
        cause = f"has {labelled[label]} rounds, but its rating has {rated[label]}"
        raise InvalidInput(cause, f"the label of {labels.ids[label][:80]!r}")
    ours = np.flatnonzero(rated[labels.rounds.row] > 0)
    if not len(ours):
        return {}
    label = labels.rounds.row[ours]
    place = ours - (np.cumsum(labelled) - labelled)[label]
    theirs = (np.cumsum(lengths) - lengths)[rows[label]] + place
    return {
        mark: _errors(
            getattr(labels.rounds, mark)[ours],
            getattr(ratings.rounds, mark)[theirs],
            weight[label],
            label,
            confidence,
        )
        | {"unrated": int(labelled.sum()) - len(ours)}
        for mark in MARKS
    }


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
        lambda size: clopper_pearson(rate * size, size, 1 - 2 * _EFFECTIVE_TAIL)[1] <= high,
        len(erred),
    )
    share = Share(rate, lower_share(frame, sums, tail), upper_share(frame, sums, tail))
    return share, float(size or len(erred))
