"""Ranking conversations for review with the embedded model."""

import sys
from collections import Counter
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import Unpack

from swaygate.arguments import Count, Place, Places, checked
from swaygate.log_reading import LogLayout, UnreadableLog, read_logs
from swaygate_audit.conversation import Conversation, Unreadable
from swaygate_audit.jobs import Progress
from swaygate_audit.pipeline.screening import Screener, screener_digest
from swaygate_audit.pipeline.screening.ranking import Ranked, rank
from swaygate_audit.pipeline.screening.screener import Unscored


@dataclass(frozen=True)
class Triage:
    conversations: list[Ranked]
    """The highest scores first and the unscored last. A score is not a level or a probability."""
    scored: int
    unscored: Counter[Unscored]
    unreadable: int
    screener: str
    """A digest of the model and the method."""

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

    `top` keeps only that many, with their ties and the unscored. Raises `InvalidInput` as
    `read_logs` does, and `Unavailable` if the model is neither in `model_dir` nor to be downloaded.
    """

    def readable() -> Iterator[Conversation]:
        for record in read_logs(logs, **layout):
            if isinstance(record, Unreadable):
                unreadable.add(record)
            else:
                yield record

    scores = []
    with closing(UnreadableLog()) as unreadable:
        conversations = readable()
        first = next(conversations)  # a mistyped path is reported before any download
        screener = Screener.load(Path(model_dir) if model_dir else None)
        with Progress("scored", quiet=not sys.stderr.isatty()) as progress:
            for score in screener.score_each(chain([first], conversations)):
                scores.append(score)
                progress.advance()
    unscored = Counter(score.unscored for _, score in scores if score.unscored)
    scored = len(scores) - unscored.total()
    return Triage(rank(scores, top), scored, unscored, unreadable.count, screener_digest())
