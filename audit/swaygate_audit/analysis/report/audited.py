"""The rows that a report counts, with their weights."""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from swaygate_audit.analysis.report.measures import POTENTIAL, Measure
from swaygate_audit.ratings.columns import Ratings
from swaygate_gate.constructs import ANY_PRIMITIVE
from swaygate_gate.evidence.columns import RATED, UNKNOWN, Codes
from swaygate_gate.evidence.weights import Weights


@dataclass(frozen=True)
class Audited:
    """The rows that carry weight, ordered so that those drawn together stand together."""

    ratings: Ratings
    rows: NDArray[np.intp]  # where each stands in the ratings
    weight: NDArray[np.float64]
    rated: NDArray[np.bool_]
    unsampled: NDArray[np.bool_]
    user: NDArray[np.int32] | None  # or the probe; None if no two rows were drawn together
    _outcomes: dict[Measure, Codes] = field(default_factory=dict)

    @classmethod
    def of(cls, ratings: Ratings, weights: Weights, construct: str = ANY_PRIMITIVE) -> "Audited":
        """The rows that the rate of `construct` is taken over."""
        user, rated = ratings.drawn_together(), ratings.status == RATED
        rows = np.flatnonzero((weights.weight > 0) & ratings.columns.rows_of(construct))
        if user is not None and np.bincount(user[rows] + 1)[1:].max(initial=0) <= 1:
            user = None
        if user is not None:
            # One sort of user and row together is several times faster than argsort.
            rows = np.sort((user[rows].astype(np.int64) << 32) + rows) & 0xFFFFFFFF
        columns = weights.weight[rows], rated[rows], weights.unsampled[rows]
        return cls(ratings, rows, *columns, None if user is None else user[rows])

    def among(self, chosen: NDArray[np.bool_]) -> "Audited":
        at = np.flatnonzero(chosen)
        columns = self.rows[at], self.weight[at], self.rated[at], self.unsampled[at]
        return Audited(self.ratings, *columns, None if self.user is None else self.user[at])

    def outcome(self, measure: Measure) -> Codes:
        """As in the paper, what the screener dropped and no sample stands for is not flagged."""
        if measure not in self._outcomes:
            self._outcomes[measure] = self.ratings.outcome(*measure)[self.rows] * ~self.unsampled
        return self._outcomes[measure]

    def knows(self, measure: Measure) -> bool:
        """Whether any conversation was assessed for it."""
        outcome = self.outcome(measure)
        assessed = self.rated
        if measure.at_least is None and (outcome[self.rated] == UNKNOWN).any():
            assessed = (self.outcome(POTENTIAL) == 1) | (outcome == 1)
        return bool((assessed & (outcome != UNKNOWN)).any())
