"""One run's budget, rate limits and progress, kept in one place for all of its workers."""

import math
import time
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from swaygate_audit.judges import Budget, BudgetSpent

_LOOK_AGAIN = 0.05  # seconds, while the budget waits for requests in flight to end


class Grant(NamedTuple):
    granted: int = 0  # the first so many of the requests asked for
    wait: float = 0  # before asking for the rest
    closed: bool = False  # no more will be granted
    cancelled: bool = False  # and those in flight are to be dropped


class Totals(NamedTuple):
    calls: int
    tokens: int
    spent: bool
    done: int
    failed: int
    resumed: int


class RunLedger:
    def __init__(self, budget: Budget) -> None:
        self.closed = self.cancelled = False
        self._budget = budget
        self._held: Counter[str] = Counter()  # tokens, by worker
        self._paused_until = 0.0
        self._progress: dict[int, Sequence[int]] = {}  # by shard, as one may be run twice

    def exchange(
        self,
        worker: str,
        shard: int,
        counts: Sequence[int],
        settled: Sequence[int],
        wanted: Sequence[int],
        pause: float,
    ) -> Grant:
        """`settled` is the tokens reserved and used by requests that have ended."""
        self._progress[shard] = counts
        reserved = min(settled[0], self._held[worker])
        self._held[worker] -= reserved
        self._budget.settle(reserved, settled[1])
        now = time.monotonic()
        self._paused_until = max(self._paused_until, now + pause)
        if self.closed or self.cancelled:
            return Grant(closed=True, cancelled=self.cancelled)
        for granted, tokens in enumerate(wanted):
            try:
                wait = self._paused_until - now or self._budget.try_reserve(tokens)
            except BudgetSpent:
                return Grant(granted, closed=True)
            if wait:
                return Grant(granted, _LOOK_AGAIN if wait == math.inf else wait)
            self._held[worker] += tokens
        return Grant(len(wanted))

    def lose(self, worker: str) -> None:
        """What a lost worker had in flight may be billed, so it counts as used."""
        held = self._held.pop(worker, 0)
        self._budget.settle(held, held)

    def totals(self) -> Totals:
        done, failed, resumed = map(sum, zip((0, 0, 0), *self._progress.values(), strict=True))
        budget = self._budget
        return Totals(budget.calls, budget.tokens, budget.spent, done, failed, resumed)
