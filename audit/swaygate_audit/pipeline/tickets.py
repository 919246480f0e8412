"""A ticket for every record of a window, for drawing whole users or drawing in steps."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Final, Self

import numpy as np
from numpy.typing import NDArray

from swaygate_audit.conversation import Conversation
from swaygate_audit.pipeline.engines.local import Engine
from swaygate_audit.pipeline.sampling import Picks, ticket
from swaygate_audit.pipeline.shards import Selection
from swaygate_audit.ratings.record import Sample
from swaygate_solver.errors import InvalidArgument

_UNREADABLE, _ALONE, _OF_A_USER = range(3)
_RECORD: Final = np.dtype([("ticket", np.uint64), ("kind", np.int8)])


def _tickets(seed: int, by_user: bool, selection: Selection) -> NDArray[np.void]:
    def one(record: object) -> tuple[int, int]:
        if not isinstance(record, Conversation):
            return 0, _UNREADABLE
        if by_user and record.user:
            return ticket(seed, record.user, "user"), _OF_A_USER
        return ticket(seed, record.id), _ALONE

    return np.array([one(record) for record in selection.records()], _RECORD)


@dataclass(frozen=True, eq=False)
class Tickets:
    """Records that share a ticket are drawn together, and are one unit."""

    numbers: NDArray[np.intp]  # of the readable records, by rising ticket
    values: NDArray[np.uint64]  # of the units, rising
    starts: NDArray[np.intp]  # where each unit begins in `numbers`, and the last one ends
    unreadable: list[int]  # never left to chance: each may be a whole file
    named_users: int

    @classmethod
    def read(cls, window: Sequence[Selection], seed: int, by_user: bool, engine: Engine) -> Self:
        records = np.concatenate(list(engine.map(partial(_tickets, seed, by_user), list(window))))
        if by_user and not (records["kind"] == _OF_A_USER).any():
            raise InvalidArgument("cannot be user, as the logs name no users", "sample_by")
        return cls.of(records["ticket"], records["kind"])

    @classmethod
    def of(cls, tickets: NDArray[np.uint64], kinds: NDArray[np.int8]) -> Self:
        rows = np.flatnonzero(kinds != _UNREADABLE)
        rows = rows[np.argsort(tickets[rows], kind="stable")]
        values, starts = np.unique(tickets[rows], return_index=True)
        unreadable = (np.flatnonzero(kinds == _UNREADABLE) + 1).tolist()
        named = int(np.count_nonzero(kinds[rows[starts]] == _OF_A_USER))
        return cls(rows + 1, values, np.append(starts, len(rows)), unreadable, named)

    @property
    def units(self) -> int:
        return len(self.values)

    @property
    def users(self) -> dict[str, int]:
        """What a rating's `audit_draw` says of the window's users, if users are drawn."""
        return (
            {
                "users": self.units + len(self.unreadable),
                "named_users": self.named_users,
                "largest_user": int(np.diff(self.starts).max()),
            }
            if self.named_users
            else {}
        )

    def under(self, share: float) -> int:
        """How many units have a ticket in the lowest `share` of all tickets."""
        if share >= 1:
            return self.units
        return int(np.searchsorted(self.values, np.uint64(int(share * 2**64))))

    def records(self, start: int, stop: int) -> list[int]:
        """The numbers of the records of these units."""
        return list(self.numbers[self.starts[start] : self.starts[stop]].tolist())

    def picks(self, size: int) -> Picks:
        """A simple random sample of exactly `size` units, or all of them."""
        size = min(size, self.units)
        sample = Sample(group="all", weight=self.units / size)
        return dict.fromkeys(self.unreadable) | dict.fromkeys(self.records(0, size), sample)
