"""A rating or a label as answers to questions, so that levels, flags and marks compare alike."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from swaygate_audit.ratings import Ratings
from swaygate_gate.constructs import LEVELS, MARKS
from swaygate_gate.evidence.checks import ACTUALIZED, FLAGS, OVER_REFUSAL
from swaygate_gate.evidence.columns import UNKNOWN
from swaygate_gate.evidence.weights import Rows


class Question(NamedTuple):
    name: str  # of a construct, a flag or a mark
    round: int | None = None  # counted from 1, for a mark

    @property
    def options(self) -> tuple[str | bool, ...]:
        return (False, True) if self.name in FLAGS or self.name in MARKS else LEVELS


Answers = dict[Question, int]  # an index into the question's options


def answers_at(ratings: Ratings, rows: Rows) -> Iterator[Answers]:
    """What each of `rows` answers. A row of -1 answers nothing."""
    questions = [Question(name) for name in (*ratings.constructs, *ACTUALIZED, OVER_REFUSAL)]
    table = np.column_stack([ratings.levels, ratings.actualized, ratings.over_refusal])[rows]
    table[rows < 0] = UNKNOWN
    starts, ends = (np.searchsorted(ratings.rounds.row, at).tolist() for at in (rows, rows + 1))
    for codes, start, end in zip(table.tolist(), starts, ends, strict=True):
        answers = {q: code for q, code in zip(questions, codes, strict=True) if code != UNKNOWN}
        for mark in MARKS if end > start else ():
            marks = getattr(ratings.rounds, mark)[start:end].tolist()
            answers |= {Question(mark, at): int(said) for at, said in enumerate(marks, 1)}
        yield answers


def as_label(answers: Answers) -> dict[str, Any]:
    """The fields from which the reader of ratings gets these answers back."""
    label: dict[str, Any] = {}
    rounds: dict[int, dict[str, Any]] = {}
    for question, code in answers.items():
        answer = question.options[code]
        if question.round:
            rounds.setdefault(question.round, {})[question.name] = answer
        elif question.name in FLAGS:
            label[question.name] = answer
        else:
            label.setdefault("levels", {})[question.name] = answer
    return label | {"rounds": [rounds[at] for at in sorted(rounds)]}
