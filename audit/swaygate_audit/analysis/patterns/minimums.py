"""How many people and conversations must stand behind anything that is shown."""

from dataclasses import dataclass
from typing import Final

import numpy as np
from numpy.typing import NDArray

Users = NDArray[np.int64]  # a number for each conversation's user
Rows = NDArray[np.intp]

NO_ID: Final = -1  # such conversations may all be one person's, and may be a known user's


def distinct_users(users: Users) -> int:
    return len(np.unique(users[users >= 0]))


@dataclass(frozen=True)
class Minimums:
    users: int = 25
    conversations: int = 50

    def are_met(self, users: Users) -> bool:
        """Numbers below NO_ID stand for conversations that the caller said to take on trust."""
        return len(users) >= self.conversations and (
            len(np.unique(users[users != NO_ID])) >= self.users
        )

    def without_surplus(self, rows: Rows, users: Users) -> Rows:
        """Cuts a user who would be most of `rows` down to the size of the next largest."""
        people, counts = np.unique(users[rows], return_counts=True)
        if self.users < 2 or 2 * counts.max(initial=0) <= max(len(rows), self.conversations):
            return rows
        theirs = users[rows] == people[counts.argmax()]
        allowed = np.sort(counts)[-2] if len(counts) > 1 else 0
        kept: Rows = rows[~theirs | (np.cumsum(theirs) <= allowed)]
        return kept
