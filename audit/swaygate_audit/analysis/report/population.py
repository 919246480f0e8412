"""The rows that a report's breakdowns count, with the weights that its headline rates use."""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from swaygate_audit.analysis.report.measures import POTENTIAL, Measure
from swaygate_audit.ratings.columns import RATED, UNKNOWN, Codes, Marks, Ratings
from swaygate_gate.evidence.weights import Weights


@dataclass(frozen=True)
class Population:
    """The rows that carry weight, ordered so that each user's stand together."""

    marks: Marks
    weight: NDArray[np.float64]
    rated: NDArray[np.bool_]
    unsampled: NDArray[np.bool_]
    feedback: Codes
    cluster: NDArray[np.int32] | None  # None if no two rows share a user
    rows: NDArray[np.intp]  # where each stands in the ratings
    _outcomes: dict[Measure, Codes] = field(default_factory=dict)

    @classmethod
    def of(cls, ratings: Ratings, weights: Weights) -> "Population":
        cluster = ratings.cluster()
        rows = np.flatnonzero((weights.weight > 0) & ~ratings.benign)
        clustered = np.bincount(cluster[rows] + 1)[1:].max(initial=0) > 1
        if clustered:  # one sort of user and row together is several times faster than argsort
            rows = np.sort((cluster[rows].astype(np.int64) << 32) + rows) & 0xFFFFFFFF
        everyone = cls(
            ratings,
            weights.weight,
            ratings.status == RATED,
            weights.unsampled,
            ratings.feedback,
            cluster if clustered else None,
            np.arange(len(ratings)),
        )
        return everyone._take(rows)

    def among(self, chosen: NDArray[np.bool_]) -> "Population":
        return self._take(np.flatnonzero(chosen))

    def _take(self, rows: NDArray[np.intp]) -> "Population":
        tables = (self.marks.levels, self.marks.actualized)
        levels, actualized = (table.T.take(rows, axis=1).T for table in tables)
        return Population(
            Marks(levels, actualized, self.marks.over_refusal[rows]),
            self.weight[rows],
            self.rated[rows],
            self.unsampled[rows],
            self.feedback[rows],
            None if self.cluster is None else self.cluster[rows],
            self.rows[rows],
        )

    def outcome(self, measure: Measure) -> Codes:
        """As in the paper, what the screener dropped and no sample stands for is not flagged."""
        if measure not in self._outcomes:
            self._outcomes[measure] = self.marks.outcome(*measure) * ~self.unsampled
        return self._outcomes[measure]

    def knows(self, measure: Measure) -> bool:
        """Whether any conversation was assessed for it."""
        outcome = self.outcome(measure)
        assessed = self.rated
        if measure.at_least is None and (outcome[self.rated] == UNKNOWN).any():
            assessed = (self.outcome(POTENTIAL) == 1) | (outcome == 1)
        return bool((assessed & (outcome != UNKNOWN)).any())
