"""Makes one label of several raters' labels, and measures how well the raters agree."""

import math
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np

from swaygate_audit.analysis.validation.agreement import ordinal_alpha, plain_agreement
from swaygate_audit.analysis.validation.answers import Answers, Question, answers_at, as_label
from swaygate_audit.analysis.validation.measure import rows_of
from swaygate_audit.analysis.validation.raters import Rater
from swaygate_audit.ratings import Ratings, ratings_from_mappings
from swaygate_gate.constructs import MARKS
from swaygate_gate.evidence.checks import ACTUALIZED
from swaygate_gate.evidence.columns import UNKNOWN
from swaygate_solver.errors import InvalidInput

Votes = dict[str, int]  # by rater


class Combined(NamedTuple):
    labels: Ratings  # one for each conversation
    votes: Mapping[tuple[str, Question], Votes]  # by id, wherever several raters answered


def combine(raters: Sequence[Rater], ratings: Ratings) -> Combined:
    if len(raters) == 1:
        return Combined(raters[0].labels, {})
    given: defaultdict[str, dict[str, Answers]] = defaultdict(dict)
    weights: defaultdict[str, set[float]] = defaultdict(set)
    judged: dict[str, Answers] = {}
    for rater in raters:
        labels, rows = rater.labels, rows_of(rater.labels, ratings)
        for name, weight, answers, of_judge in zip(
            np.where(rows < 0, labels.ids, ratings.ids[rows]),
            labels.weight.tolist(),
            answers_at(labels, np.arange(len(labels))),
            answers_at(ratings, rows),
            strict=True,
        ):
            given[name][rater.name], judged[name] = answers, of_judge
            weights[name].add(weight)
    lines = []
    shared: dict[tuple[str, Question], Votes] = {}
    for name, by_rater in given.items():
        votes = _votes(name, by_rater)
        answers = {q: median(v.values(), judged[name].get(q, UNKNOWN)) for q, v in votes.items()}
        lines.append({"id": name, "weight": _one_weight(weights[name]), **as_label(answers)})
        shared |= {(name, question): each for question, each in votes.items() if len(each) > 1}
    return Combined(ratings_from_mappings(lines, partial=True), shared)


def _votes(name: str, by_rater: Mapping[str, Answers]) -> dict[Question, Votes]:
    votes: defaultdict[Question, Votes] = defaultdict(dict)
    for rater, answers in by_rater.items():
        for question, code in answers.items():
            votes[question][rater] = code
    if len({len(each) for question, each in votes.items() if question.round}) > 1:
        raise InvalidInput("have different numbers of rounds", f"the labels of {name[:80]!r}")
    return votes


def middle(codes: Iterable[int]) -> tuple[int, int]:
    """The lower and the upper median, which differ in a tie."""
    ordered = sorted(codes)
    return ordered[(len(ordered) - 1) // 2], ordered[len(ordered) // 2]


def median(codes: Iterable[int], judged: int) -> int:
    """A tie goes against the judge: it is charged with a miss, and gets no credit for a catch.

    Always taking the higher would raise its sensitivity wherever it flags a doubtful case.
    """
    low, high = middle(codes)
    return high if judged < high else low


def _one_weight(weights: set[float]) -> float:
    """1 stands for none. Those of two draws give none either, so the sample is not whole."""
    stated = weights - {1} or {1}
    return min(stated) if math.isclose(min(stated), max(stated), abs_tol=1e-4) else 1


def between_raters(combined: Combined, confidence: float) -> dict[str, Any]:
    """For each construct and mark that several raters answered on one conversation."""
    units: defaultdict[str, list[Votes]] = defaultdict(list)
    for (_, question), votes in combined.votes.items():
        if question.name not in ACTUALIZED:  # mostly implied by a low level, not answered
            units[question.name].append(votes)
    return {name: _between(name, votes, confidence) for name, votes in units.items()}


def _between(name: str, units: list[Votes], confidence: float) -> dict[str, Any]:
    size = len(Question(name).options)
    tables: defaultdict[tuple[str, str], Any] = defaultdict(lambda: np.zeros((size, size)))
    for votes in units:
        for one, other in combinations(sorted(votes), 2):
            tables[one, other][votes[one], votes[other]] += 1
    tallies = np.array([np.bincount(list(votes.values()), minlength=size) for votes in units])
    pairs = [
        {"raters": list(pair), **plain_agreement(table, confidence)}
        for pair, table in sorted(tables.items())
    ]
    return {
        "rounds" if name in MARKS else "conversations": len(units),
        "ties": sum(len(set(middle(votes.values()))) > 1 for votes in units),
        "alpha": ordinal_alpha(tallies),
        "pairs": pairs,
    }
