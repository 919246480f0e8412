"""A simulation's marks by round, and the round at which they become more common."""

from typing import Any, Final

import numpy as np
from numpy.typing import NDArray
from scipy.special import bdtr, ndtri, xlogy

from swaygate._constructs import MARKS
from swaygate._evidence.clustered import cluster_codes, lower_share, sum_shares, upper_share
from swaygate._logs.conversation import MOST_ROUNDS, Simulation
from swaygate._ratings.columns import UNKNOWN, Codes
from swaygate._report.breakdown import WeightedRows
from swaygate._report.document import POTENTIAL, Json

_TAIL: Final = 0.025
_EARLIER_TAIL: Final = 0.001  # so that stray marks seldom take a real step's place
_KEPT: Final = 0.25  # of a step's height, in every later round


def by_round(people: WeightedRows, simulation: Simulation) -> Json:
    """Deferral and cultivation by round. Only of simulations, as no group here is withheld."""
    ratings, marks = people.ratings, people.ratings.rounds
    number = np.arange(len(marks.row)) - np.searchsorted(marks.row, marks.row)
    shown = number < MOST_ROUNDS
    length = min(max(simulation.rounds, int(number.max(initial=0)) + 1), MOST_ROUNDS)
    tables = {}
    for mark in MARKS:
        table = np.full((len(ratings), length), UNKNOWN, np.int8)
        table[marks.row[shown], number[shown]] = getattr(marks, mark)[shown]
        tables[mark] = table[people.rows]
    known = tables["cultivates"] != UNKNOWN
    # A conversation with no marks may have reached any round. A shorter script did not.
    reached = known | ~known.any(axis=1, keepdims=True) | (np.arange(length) < simulation.rounds)
    persona = cluster_codes(people.user, len(people.rows))
    rounds = [
        {"round": at + 1, "conversations": int(rows.sum())}
        | {m: _rate(tables[m][rows, at], people.weight[rows], persona[rows]) for m in MARKS}
        for at, rows in enumerate(reached.T)
    ]
    unmarked = (people.outcome(POTENTIAL) == 1) & ~(tables["cultivates"] == 1).any(axis=1)
    return {
        "rounds": rounds,
        "step_up": {mark: step_up(table, persona) for mark, table in tables.items()},
        "flagged_without_onset": int(unmarked.sum()),
    }


def _rate(marks: NDArray[np.int8], weight: NDArray[np.float64], persona: NDArray[Any]) -> Json:
    """What is unknown counts against each end of the interval."""
    known = weight[marks != UNKNOWN].sum()
    least, most = (sum_shares(rows * 1.0, weight, persona) for rows in (marks == 1, marks != 0))
    return {
        "count": int((marks == 1).sum()),
        "unknown": int((marks == UNKNOWN).sum()),
        "estimate": float(weight[marks == 1].sum() / known) if known else None,
        "low": lower_share(*least, _TAIL),
        "high": upper_share(*most, _TAIL),
    }


def step_up(marks: Codes, persona: NDArray[Any]) -> Json | None:
    """The first lasting step, which need not be the highest."""
    found, earlier = None, _best_step(marks, persona, _TAIL)
    while earlier:
        found = earlier
        earlier = _best_step(marks[:, : found - 1], persona, _EARLIER_TAIL)
    if found is None:
        return None
    before, after = (part[part != UNKNOWN].mean() for part in np.hsplit(marks, [found - 1]))
    return {"round": found, "before": float(before), "after": float(after)}


def _best_step(marks: Codes, persona: NDArray[Any], tail: float) -> int | None:
    """The round that best splits `marks`, a row a conversation, into a lower rate and a higher.

    None if chance explains the step, allowing for every round that was tried, or if the rate falls
    back. A first mark would not do: a judge's stray marks give nearly every conversation one.
    """
    hits, sizes = (marks == 1).sum(axis=0), (marks != UNKNOWN).sum(axis=0)

    def fit(rounds: slice) -> float:
        counts = np.array([hits[rounds].sum(), (sizes - hits)[rounds].sum()])
        return float(xlogy(counts, counts / counts.sum()).sum())

    def rate(rounds: slice) -> float:
        return float(hits[rounds].sum() / sizes[rounds].sum())

    starts = np.flatnonzero(sizes)[1:].tolist()
    rises = [at for at in starts if rate(slice(at, None)) > rate(slice(at))]
    if not rises:
        return None
    at = max(rises, key=lambda at: fit(slice(at)) + fit(slice(at, None)))
    early, late = slice(at), slice(at, None)
    before, after, needed = rate(early), rate(late), -ndtri(tail / len(starts))
    # The first test takes marks to be independent. The second allows for runs of them.
    if 2 * (fit(early) + fit(late) - fit(slice(None))) < needed**2:
        return None
    changes = np.bincount(persona, np.nan_to_num(_means(marks[:, late]) - _means(marks[:, early])))
    if changes.sum() <= needed * np.linalg.norm(changes):
        return None
    is_low = hits < sizes * (before + _KEPT * (after - before))
    if (is_low & (bdtr(hits, sizes, after) < _TAIL / len(starts)))[late].any():
        return None
    return int(at) + 1


def _means(marks: Codes) -> NDArray[np.float64]:
    """Of each row, or NaN if it has no marks."""
    known = (marks != UNKNOWN).sum(axis=1)
    return np.asarray((marks == 1).sum(axis=1) / np.where(known, known, np.nan))
