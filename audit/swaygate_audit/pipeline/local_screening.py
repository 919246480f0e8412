"""Screening with the embedded model: score every shard, then keep the top of the whole input.

One budget for all, since a budget for each shard would drop most of a file of risky conversations.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache
from itertools import islice

from swaygate_audit.conversation import Conversation
from swaygate_audit.jobs import Progress
from swaygate_audit.pipeline.screening import Screener, keep_by_budget
from swaygate_audit.pipeline.shards import Shard
from swaygate_solver.errors import InvalidInput

Scores = list[float | None]


def score_shards(shards: Sequence[Shard], progress: Progress) -> list[Scores]:
    screener = cache(Screener.load)  # not loaded at all if every score is saved
    return [score_shard(shard, screener, progress) for shard in shards]


def score_shard(shard: Shard, screener: Callable[[], Screener], progress: Progress) -> Scores:
    try:
        with shard.checkpoints.journal(shard.file("scores")) as journal:
            progress.advance(len(journal), resumed=True)
            records = shard.selection.records() if len(journal) < shard.count else ()
            for position, record in enumerate(records):
                if str(position) not in journal:
                    score = screener().score(record) if isinstance(record, Conversation) else None
                    journal.put(str(position), None if score is None else score.value)
                    progress.advance()
            return [journal.get(str(position)) for position in range(shard.count)]
    except InvalidInput:  # the logs changed during the run, so the scores may be of other texts
        shard.checkpoints.remove(shard.file("scores"))
        raise


def set_aside(shards: Sequence[Shard], scores: Sequence[Scores], keep: float) -> list[Shard]:
    kept = iter(keep_by_budget([score for part in scores for score in part], keep))
    return [
        replace(shard, dropped=bytes(not keeps for keeps in islice(kept, shard.count)))
        for shard in shards
    ]
