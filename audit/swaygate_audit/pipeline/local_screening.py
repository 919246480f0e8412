"""Screening on the CPU: score every shard, then keep the top of the whole input.

One budget for all, since a budget for each shard would drop most of a file of risky conversations.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache
from typing import Final, NamedTuple

import msgspec
import numpy as np
from numpy.typing import NDArray

from swaygate_audit.conversation import Conversation
from swaygate_audit.jobs import Progress
from swaygate_audit.pipeline.screening import Screener, screener_digest
from swaygate_audit.pipeline.screening.budget import within_budget
from swaygate_audit.pipeline.screening.screener import batches
from swaygate_audit.pipeline.shards import Shard

Scores = NDArray[np.float64]  # NaN for a record that must be kept

# A shard's file has a line [position, score] for each record, and one [_MADE_BY, digest].
_MADE_BY: Final = "screener"  # the first screener wrote no such line
_LINES: Final = msgspec.json.Decoder(tuple[str, float | str | None])


class _Saved(NamedTuple):
    scores: Scores
    screener: object


def saved_scores(shards: Sequence[Shard]) -> list[Scores] | None:
    """The scores of a screening that ended, whichever screener made them, so that strata stay.

    Otherwise None: two screeners' scores cannot be ranked together.
    """
    found: list[_Saved] = []
    for shard in shards:
        saved = _saved(shard)
        if saved is None or (found and saved.screener != found[0].screener):
            return None
        found.append(saved)
    return [saved.scores for saved in found]


def score_shards(shards: Sequence[Shard], progress: Progress) -> list[Scores]:
    screener = cache(Screener.load)
    return [score_shard(shard, screener, progress) for shard in shards]


def score_shard(shard: Shard, screener: Callable[[], Screener], progress: Progress) -> Scores:
    """Saves once, at the end: a shard takes under a second, and its logs may prove to differ."""
    saved = _saved(shard)
    if saved and saved.screener == screener_digest():
        progress.advance(shard.count, resumed=True)
        return saved.scores
    values = [
        screener().score(record).for_budget if isinstance(record, Conversation) else None
        for batch in batches(shard.selection.records())
        for record in batch
    ]
    lines = [(_MADE_BY, screener_digest()), *((str(n), value) for n, value in enumerate(values))]
    shard.checkpoints.write(shard.file("scores"), msgspec.json.Encoder().encode_lines(lines))
    progress.advance(shard.count)
    return np.array(values, dtype=float)


def _saved(shard: Shard) -> _Saved | None:
    """None unless every record has a score."""
    entries = {}
    for line in (shard.checkpoints.read(shard.file("scores")) or b"").splitlines():
        try:
            key, value = _LINES.decode(line)
        except ValueError:  # the first screener appended, and went on after a line cut by a kill
            continue
        entries[key] = value
    try:
        scores = np.array([entries[str(n)] for n in range(shard.count)], dtype=float)
    except (KeyError, ValueError):
        return None
    return _Saved(scores, entries.get(_MADE_BY))


def set_aside(shards: Sequence[Shard], scores: Sequence[Scores], keep: float) -> list[Shard]:
    dropped = ~within_budget(np.concatenate([np.empty(0), *scores]), keep)
    parts = np.split(dropped, np.cumsum([shard.count for shard in shards], dtype=int))
    return [replace(shard, dropped=parts[n].tobytes()) for n, shard in enumerate(shards)]
