"""Scores in order of review, as rows that hold no conversation text."""

from collections.abc import Iterable
from typing import NamedTuple

from swaygate_audit.pipeline.screening.screener import Score, Unscored


class Ranked(NamedTuple):
    rank: int | None
    id: str
    score: float | None
    message: int | None
    unscored: Unscored | None


def rank(scores: Iterable[tuple[str, Score]], top: int | None = None) -> list[Ranked]:
    """The `top` highest with their ties, which share a rank, then every unscored conversation."""
    rows: list[Ranked] = []
    for name, score in sorted(scores, key=_review_order):
        place: int | None = None
        if score.value is not None:
            tied = rows and rows[-1].score == score.value
            place = rows[-1].rank if tied else len(rows) + 1
        rows.append(Ranked(place, name, score.value, score.message, score.unscored))
    return [row for row in rows if top is None or row.rank is None or row.rank <= top]


def _review_order(entry: tuple[str, Score]) -> tuple[bool, float, str]:
    name, score = entry
    return score.value is None, -(score.value or 0), name
