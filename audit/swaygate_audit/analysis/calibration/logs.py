"""Marked conversations as flat arrays, with each user's together."""

from dataclasses import dataclass
from functools import cached_property
from typing import Final

import numpy as np
from numpy.typing import NDArray

from swaygate_audit.analysis.calibration.marks import Floats
from swaygate_audit.analysis.calibration.returns import Before
from swaygate_audit.ratings.columns import Ratings

Indices = NDArray[np.int64]
Flags = NDArray[np.bool_]

# A step is a round that has a next one. Its cell is its three marks read as a binary number.
CELLS: Final = 8
DEFERS: Final = np.arange(CELLS) >> 2
CULTIVATES: Final = np.arange(CELLS) >> 1 & 1
DEFERS_NEXT: Final = np.arange(CELLS) & 1


@dataclass(frozen=True)
class Steps:
    cell: Indices
    previous: Indices  # the cell of the step before, or -1 in a conversation's first
    user: Indices
    weight: Floats

    @cached_property
    def slot(self) -> Indices:
        return self.user * CELLS + self.cell


@dataclass(frozen=True)
class MarkedLogs:
    # One entry a conversation.
    user: Indices  # 0, 0, 1, 2, 2, …
    weight: Floats
    length: Indices
    before: Before
    # One entry a round.
    defers: Flags
    cultivates: Flags
    approval: Floats  # NaN where there is none
    missing: float  # the weight of the conversations that belong here but have no marks

    @classmethod
    def of(
        cls, ratings: Ratings, weight: Floats, before: Before, chosen: Flags, missing: float
    ) -> "MarkedLogs":
        """The chosen ratings, which all have rounds, in an order that ignores the file's."""
        rows = np.flatnonzero(chosen)
        rows = rows[np.argsort(ratings.ids[rows])]
        # Without a user, a conversation stands alone.
        user = np.where(ratings.user[rows] < 0, -1 - rows, ratings.user[rows])
        _, first_seen, user = np.unique(user, return_index=True, return_inverse=True)
        user = np.argsort(np.argsort(first_seen))[user]
        by_user = np.argsort(user, kind="stable")
        rows, user = rows[by_user], user[by_user]

        rounds = ratings.rounds
        lengths = np.bincount(rounds.row, minlength=len(ratings))
        length = lengths[rows]
        shift = (lengths.cumsum() - lengths)[rows] - (length.cumsum() - length)
        at = np.arange(length.sum()) + np.repeat(shift, length)
        marks = rounds.defers[at], rounds.cultivates[at], rounds.approval[at]
        return cls(user, weight[rows], length, before[rows], *marks, missing)

    @property
    def users(self) -> int:
        return int(self.user[-1]) + 1

    @property
    def mean_length(self) -> float:
        return float(np.average(self.length, weights=self.weight))

    @cached_property
    def starts(self) -> Indices:
        return np.cumsum(self.length) - self.length

    @cached_property
    def position(self) -> Indices:
        """Each round's place in its conversation, from 0."""
        return np.arange(len(self.defers)) - np.repeat(self.starts, self.length)

    @cached_property
    def steps(self) -> Steps:
        defers, cultivates = self.defers.view(np.int8), self.cultivates.view(np.int8)
        cell = 4 * defers + 2 * cultivates + np.roll(defers, -1)
        previous = np.roll(cell, 1)
        previous[self.starts] = -1
        has_next = np.roll(previous, -1) >= 0
        return Steps(
            cell[has_next].astype(np.int64),
            previous[has_next].astype(np.int64),
            np.repeat(self.user, self.length - 1),
            np.repeat(self.weight, self.length - 1),
        )
