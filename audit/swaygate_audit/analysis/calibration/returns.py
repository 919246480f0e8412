"""What came before each conversation: the same user's previous one, by time."""

from dataclasses import dataclass
from typing import Final

import numpy as np
from numpy.typing import NDArray

from swaygate_audit.analysis.calibration.marks import Floats
from swaygate_audit.ratings.columns import Ratings

Flags = NDArray[np.bool_]

# Ratings that stand for more conversations than this, each, are a sample of the logs.
_MOST_WEIGHT_A_LINE: Final = 1.01


@dataclass(frozen=True)
class Before:
    """One entry a conversation. Where the order is in doubt, it is neither first nor a return."""

    is_first: Flags
    weight: Floats  # the previous conversation's, or 0 if none with marks is known
    deferred: Flags  # whether that one's last round is marked as deferring

    def __getitem__(self, rows: NDArray[np.int64]) -> "Before":
        return Before(self.is_first[rows], self.weight[rows], self.deferred[rows])


def is_sample(ratings: Ratings, weight: Floats) -> bool:
    """In a sample of conversations, a user's next rating need not be of their next conversation."""
    return ratings.drawn_together() is None and bool(weight.mean() > _MOST_WEIGHT_A_LINE)


def what_came_before(ratings: Ratings, weight: Floats, marked: Flags) -> Before:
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

    last_round = np.bincount(ratings.rounds.row, minlength=len(ratings)).cumsum() - 1
    deferred = returns & ratings.rounds.defers[last_round[previous]]
    return Before(~follows & placed, weight[previous] * returns, deferred)[np.argsort(order)]
