"""Ranking conversations for review, on the CPU and with no network."""

import sys
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from typing import Unpack

from swaygate.arguments import Count, Place, Places, checked
from swaygate.log_reading import LogLayout, UnreadableLog, read_logs
from swaygate_audit.conversation import Conversation, Unreadable
from swaygate_audit.jobs import Progress
from swaygate_audit.pipeline.screening import Score, Screener, screener_digest
from swaygate_audit.pipeline.screening.ranking import Ranked, Ranking
from swaygate_audit.pipeline.screening.screener import Unscored


@dataclass(frozen=True)
class Triage:
    conversations: Sequence[Ranked]
    """The highest scores first and the unscored last. A score is not a level or a probability."""
    scored: int
    unscored: Counter[Unscored]
    unreadable: int
    screener: str
    """A digest of the weights and the method."""

    @property
    def whole(self) -> bool:
        return not self.unreadable


@checked
def triage(
    logs: Places,
    *,
    top: Count | None = None,
    model_dir: Place | None = None,
    **layout: Unpack[LogLayout],
) -> Triage:
    """The conversations in `logs`, in the order in which to review them. No text is kept.

    `top` keeps only that many, with their ties, the unscored and the partly foreign. `model_dir`
    is not read, as no model is needed. Raises `InvalidInput` as `read_logs` does.
    """
    screener, outcomes = Screener.load(), Counter[Unscored | None]()

    def readable() -> Iterator[Conversation]:
        for record in read_logs(logs, **layout):
            if isinstance(record, Unreadable):
                unreadable.add(record)
            else:
                yield record

    def scores() -> Iterator[tuple[str, Score]]:
        for name, score in screener.score_each(readable()):
            outcomes[score.unscored] += 1
            progress.advance()
            yield name, score

    with (
        closing(UnreadableLog()) as unreadable,
        Progress("scored", quiet=not sys.stderr.isatty()) as progress,
    ):
        ranking = Ranking(scores(), top)
    unscored = Counter({cause: count for cause, count in outcomes.items() if cause})
    return Triage(ranking, outcomes[None], unscored, unreadable.count, screener_digest())
