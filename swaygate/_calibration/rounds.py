"""Marked rounds as flat arrays, their error rates, and sums kept apart by user.

If a mark has false alarms at rate a and misses at rate b, (mark − a) / (1 − a − b) has the true
value as its mean. While errors are independent, so does a product of such terms from different
marks. Every corrected estimate is built from those products.

Sums are kept apart by user so that intervals allow for one user's rounds being alike.
"""

from dataclasses import dataclass
from functools import cached_property
from itertools import product
from typing import Final

import numpy as np
from numpy.typing import NDArray
from scipy.special import stdtrit

from swaygate._constructs import MARKS
from swaygate._evidence.intervals import clopper_pearson
from swaygate._evidence.validation import MarkValidation
from swaygate._ratings.columns import UNKNOWN, Floats, Mask, Ratings

Indices = NDArray[np.int64]


# The correction divides by 1 − a − b. Near zero it only magnifies noise.
_LEAST_CONTRAST: Final = 0.2
# Ratings that stand for more conversations than this, each, are a sample of the logs.
_MOST_WEIGHT_A_LINE: Final = 1.01
# Below this many users, counted by their share of the evidence, a variance is itself a guess.
LEAST_USERS: Final = 20
# A step is a round that has a next one. Its cell is its three marks read as a binary number.
CELLS: Final = 8
DEFERS: Final = np.arange(CELLS) >> 2
CULTIVATES: Final = np.arange(CELLS) >> 1 & 1
DEFERS_NEXT: Final = np.arange(CELLS) & 1


@dataclass(frozen=True)
class MarkErrors:
    """One mark's error rates in each of several scenarios. The first is the best guess."""

    false_alarm: Floats
    miss: Floats

    @property
    def contrast(self) -> Floats:
        return 1 - self.false_alarm - self.miss

    def truly(self, state: bool, marked: NDArray[np.int64] | Floats) -> Floats:
        """Scenarios × marks: what a round so marked counts towards being truly in `state`."""
        positive = (marked - self.false_alarm[:, None]) / self.contrast[:, None]
        return positive if state else 1 - positive


@dataclass(frozen=True)
class Errors:
    defers: MarkErrors
    cultivates: MarkErrors

    def too_noisy(self) -> list[str]:
        return [mark for mark in MARKS if getattr(self, mark).contrast.min() < _LEAST_CONTRAST]

    def describe(self) -> dict[str, dict[str, dict[str, float]]]:
        return {
            mark: {
                kind: {"low": float(rates.min()), "high": float(rates.max())}
                for kind, rates in vars(getattr(self, mark)).items()
            }
            for mark in MARKS
        }


_NEVER_WRONG: Final = MarkErrors(np.zeros(1), np.zeros(1))
EXACT: Final = Errors(_NEVER_WRONG, _NEVER_WRONG)


def error_grid(validation: MarkValidation, risk: float) -> Errors:
    """A grid over exact intervals that together miss the true rates with chance `risk`."""
    axes = []
    for wrong, total in validation.trials:
        low, high = clopper_pearson(wrong, total, 1 - risk / len(validation.trials))
        axes.append((wrong / total, float(low), float(high)))
    rates = np.array(list(product(*axes))).T
    return Errors(MarkErrors(rates[0], rates[1]), MarkErrors(rates[2], rates[3]))


@dataclass(frozen=True)
class Before:
    """For each conversation, its user's previous one by time.

    Where the order is in doubt, a conversation is neither first nor a return.
    """

    is_first: Mask
    weight: Floats  # the previous conversation's, or 0 if none with marks is known
    deferred: Mask  # whether that one's last round is marked as deferring

    def __getitem__(self, rows: NDArray[np.int64]) -> "Before":
        return Before(self.is_first[rows], self.weight[rows], self.deferred[rows])


def is_sample(ratings: Ratings, weight: Floats) -> bool:
    """In a sample of conversations, a user's next rating need not be of their next conversation."""
    return ratings.drawn_together() is None and bool(weight.mean() > _MOST_WEIGHT_A_LINE)


def what_came_before(ratings: Ratings, weight: Floats, marked: Mask) -> Before:
    """Unmarked ratings take part in the order, so that no return is read across one."""
    order = np.lexsort((ratings.time, ratings.user))
    user, time = ratings.user[order], ratings.time[order]
    follows = np.append(False, user[1:] == user[:-1]) & (user >= 0)
    tied = follows & (time == np.roll(time, 1))
    placed = ~(tied | np.roll(tied, -1) | np.isin(user, user[follows & np.isnat(time)]))
    previous = np.roll(order, 1)
    returns = (
        follows & placed & np.roll(placed, 1) & marked[previous] & (not is_sample(ratings, weight))
    )

    last_round = ratings.marked_rounds().cumsum() - 1
    deferred = returns & ratings.rounds.defers[last_round[previous]]
    is_first = ~follows & placed & (ratings.rounds_before[order] == 0)
    return Before(is_first, weight[previous] * returns, deferred)[np.argsort(order)]


@dataclass(frozen=True)
class _Transitions:
    cell: Indices
    previous: Indices  # the cell of the step before, or -1 in a conversation's first
    user: Indices
    weight: Floats

    @cached_property
    def slot(self) -> Indices:
        return self.user * CELLS + self.cell


@dataclass(frozen=True)
class MarkedLogs:
    """Each user's conversations stand together."""

    # One entry a conversation.
    user: Indices  # 0, 0, 1, 2, 2, …
    weight: Floats
    length: Indices
    rounds_before: Indices  # in earlier sessions of its chat
    before: Before
    # One entry a round.
    defers: Mask
    cultivates: Mask
    approval: Floats  # NaN where there is none
    # The weight of the conversations that belong here but have no marks, and of their rounds.
    missing: float
    missing_rounds: float

    @classmethod
    def of(
        cls, ratings: Ratings, weight: Floats, before: Before, chosen: Mask, unmarked: Mask
    ) -> "MarkedLogs":
        """The chosen ratings, which all have rounds, in an order that ignores the file's.

        An unmarked conversation whose rounds were not counted is taken to be of average length.
        """
        rows = np.flatnonzero(chosen)
        rows = rows[np.argsort(ratings.ids[rows])]
        # Without a user, a conversation stands alone.
        user = np.where(ratings.user[rows] < 0, -1 - rows, ratings.user[rows])
        _, first_seen, user = np.unique(user, return_index=True, return_inverse=True)
        user = np.argsort(np.argsort(first_seen))[user]
        by_user = np.argsort(user, kind="stable")
        rows, user = rows[by_user], user[by_user]

        rounds = ratings.rounds
        lengths = ratings.marked_rounds()
        length = lengths[rows]
        shift = (lengths.cumsum() - lengths)[rows] - (length.cumsum() - length)
        at = np.arange(length.sum()) + np.repeat(shift, length)
        marks = rounds.defers[at], rounds.cultivates[at], rounds.approval[at]
        counted = ratings.round_count[unmarked]
        hidden = np.where(counted == UNKNOWN, np.average(length, weights=weight[rows]), counted)
        missing = float(weight[unmarked].sum()), float(weight[unmarked] @ hidden)
        return cls(
            user, weight[rows], length, ratings.rounds_before[rows], before[rows], *marks, *missing
        )

    @property
    def users(self) -> int:
        return int(self.user[-1]) + 1

    @property
    def rounds(self) -> float:
        return float(self.weight @ self.length)

    @cached_property
    def starts(self) -> Indices:
        return np.cumsum(self.length) - self.length

    @cached_property
    def position(self) -> Indices:
        """Each round's place in its chat, from 0, through all its sessions."""
        shift = self.rounds_before - self.starts
        return np.arange(len(self.defers)) + np.repeat(shift, self.length)

    @cached_property
    def is_late(self) -> Mask:
        return self.rounds_before > 0

    @cached_property
    def steps(self) -> _Transitions:
        defers, cultivates = self.defers.view(np.int8), self.cultivates.view(np.int8)
        cell = 4 * defers + 2 * cultivates + np.roll(defers, -1)
        previous = np.roll(cell, 1)
        previous[self.starts] = -1
        has_next = np.roll(previous, -1) >= 0
        return _Transitions(
            cell[has_next].astype(np.int64),
            previous[has_next].astype(np.int64),
            np.repeat(self.user, self.length - 1),
            np.repeat(self.weight, self.length - 1),
        )


@dataclass(frozen=True)
class Measured:
    value: float
    low: float
    high: float
    users: float  # how many equally active users would give as much evidence


class UserSums:
    """A table of users × sums. Methods take scenarios × sums of coefficients to combine them by."""

    def __init__(self, table: Floats) -> None:
        self.totals: Floats = table.sum(axis=0)
        self._products = table.T @ table

    def total(self, coefficients: Floats) -> Floats:
        return coefficients @ self.totals

    def variance(self, coefficients: Floats) -> Floats:
        """Of a combination whose total is zero, such as a sum of residuals."""
        squares: Floats = ((coefficients @ self._products) * coefficients).sum(axis=-1)
        return np.maximum(squares, 0)

    def users(self, coefficients: Floats) -> Floats:
        return ratio(np.maximum(self.total(coefficients), 0) ** 2, self.variance(coefficients))


def tabulate(slots: NDArray[np.int64], weights: Floats, users: int, cells: int) -> Floats:
    """Users × cells, where a slot is user · cells + cell."""
    return np.asarray(np.bincount(slots, weights, users * cells), float).reshape(users, cells)


def ratio(top: Floats, bottom: Floats) -> Floats:
    """Zero where there is nothing to divide by."""
    return np.divide(top, bottom, out=np.zeros_like(top), where=bottom > 0)


def student(users: Floats, risk: float) -> Floats:
    """Standard errors to each side, for a variance taken from this many users."""
    freedom = np.maximum(users - 1, 1)
    width: Floats = -stdtrit(freedom, risk / 2) * np.sqrt(1 + 1 / freedom)
    return width
