"""Where an audit's work is done. The default is this process."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from itertools import takewhile
from math import ceil
from statistics import fmean
from typing import TYPE_CHECKING, Any

from swaygate_audit.jobs import Progress, for_each
from swaygate_audit.jobs.event_loop import run_to_end
from swaygate_audit.judges import Budget, Limits
from swaygate_audit.pipeline.settings import AuditSettings
from swaygate_audit.pipeline.shard_rating import AuditClients, rate_shard
from swaygate_audit.pipeline.shards import Shard

if TYPE_CHECKING:
    from swaygate_audit.pipeline.local_screening import Scores

SPARE_SHARDS = 2  # begun early, so that one shard's last slow calls do not idle the judge


class Engine:
    collects_batches = False
    reads_here = True  # in this process, so a shard may be handed its text

    def __init__(self, limits: Limits, budget: Budget) -> None:
        self.limits = limits
        self.budget = budget
        self.troubles: Counter[str] = Counter()  # failed calls, by model and cause

    def map(self, function: Callable[[Any], Any], items: list[Any]) -> Iterable[Any]:
        return map(function, items)

    def score(self, shards: Sequence[Shard], progress: Progress) -> "list[Scores]":
        from swaygate_audit.pipeline.local_screening import score_shards

        return score_shards(shards, progress)

    def rate(self, shards: Sequence[Shard], settings: AuditSettings) -> None:
        """Leaves the ratings in each shard's file. Raises `Unavailable` to stop the run."""
        clients = AuditClients(settings, self.limits, self.budget)
        busy = ceil(self.limits.concurrency / fmean(shard.count for shard in shards))

        async def rate_all(progress: Progress) -> None:
            async with clients.connected() as askers:
                await for_each(
                    takewhile(lambda _: not self.budget.spent, shards),
                    lambda shard: rate_shard(shard, settings, askers, progress),
                    busy + SPARE_SHARDS,
                )

        try:
            with Progress("rating", sum(shard.count for shard in shards)) as progress:
                run_to_end(rate_all(progress))
        finally:
            self.troubles += clients.troubles
