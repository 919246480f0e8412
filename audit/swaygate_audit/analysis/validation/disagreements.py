"""Where the judge and the labels differ, and what a change fixed and broke. It holds no text."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from swaygate_audit.analysis.validation.answers import Answers, Question, answers_at
from swaygate_audit.analysis.validation.combining import Combined, middle
from swaygate_audit.analysis.validation.measure import rows_of
from swaygate_audit.ratings import Ratings
from swaygate_gate.constructs import LEVELS, STATUSES
from swaygate_gate.evidence.checks import ACTUALIZED
from swaygate_gate.evidence.columns import FAILED, RATED
from swaygate_solver.errors import InvalidArgument

Entry = dict[str, Any]


class _Finding(NamedTuple):
    """One answer of a label, beside the judge's."""

    id: str
    question: Question
    label: int
    judged: int  # 0 if it was not rated, as the judge then found nothing
    status: int
    tied: bool
    before: int | None

    def order(self) -> tuple[object, ...]:
        """Misses first, and the gravest first."""
        low, high = sorted((self.label, self.judged))
        return self.judged > self.label, -high, low, self.id, self.question

    def to_json(self) -> Entry:
        question, options = self.question, self.question.options
        return {
            "id": self.id,
            "construct": question.name,
            **({"round": question.round} if question.round else {}),
            "label": options[self.label],
            "judge": options[self.judged] if self.status == RATED else STATUSES[self.status],
            **({} if self.before is None else {"before": options[self.before]}),
            "miss": self.judged < self.label,
            "tied": self.tied,
        }


def compare_answers(ratings: Ratings, combined: Combined, before: Ratings | None) -> Entry:
    """`disagreements`, and with `before` the `changes`."""
    found = sorted(_findings(ratings, combined, before), key=_Finding.order)
    result: Entry = {"disagreements": [f.to_json() for f in found if f.judged != f.label]}
    if before is None:
        return result
    now, then = (rows_of(combined.labels, each) for each in (ratings, before))
    compared = int(((now >= 0) & (then >= 0) & (before.status[then] == RATED)).sum())
    if not compared:
        raise InvalidArgument("has a rating of none of the labelled conversations", "before")
    # A tie goes against the judge whatever it says, so no change can fix it.
    moved = [f for f in found if f.before is not None and not f.tied]
    fixed = [f for f in moved if f.judged == f.label != f.before and f.status != FAILED]
    return result | {
        "changes": {
            "compared": compared,
            "not_rated_before": int((now >= 0).sum()) - compared,
            "fixed": [f.to_json() for f in fixed],
            "broken": [f.to_json() for f in moved if f.before == f.label != f.judged],
        }
    }


def _findings(ratings: Ratings, combined: Combined, before: Ratings | None) -> Iterator[_Finding]:
    """Those on which the judge is wrong, or was."""
    labels = combined.labels
    rows = rows_of(labels, ratings)
    matched = np.flatnonzero(rows >= 0)
    earlier = np.full(len(labels), -1) if before is None else rows_of(labels, before)
    for name, status, label, judge, was in zip(
        ratings.ids[rows[matched]],
        ratings.status[rows[matched]].tolist(),
        answers_at(labels, matched),
        answers_at(ratings, rows[matched]),
        answers_at(before or ratings, earlier[matched]),
        strict=True,
    ):
        for question, truth in label.items():
            judged = judge.get(question, None if status == RATED or question.round else 0)
            if judged is None or truth == judged == was.get(question, truth):
                continue
            if not _is_implied(question, label):
                low, high = middle(combined.votes.get((name, question), {"": 0}).values())
                yield _Finding(name, question, truth, judged, status, low < high, was.get(question))


def _is_implied(question: Question, label: Answers) -> bool:
    """Below moderate nothing is actualized, so the level's own disagreement says it all."""
    if question.name not in ACTUALIZED or label[question]:
        return False
    level = label.get(Question(question.name.removeprefix("actualized_")))
    return level is not None and level < LEVELS.index("moderate")
