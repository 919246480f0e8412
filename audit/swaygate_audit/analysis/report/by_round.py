"""Deferral and cultivation round by round. Only of simulations: no group here is withheld."""

from typing import Any, Final

import numpy as np
from numpy.typing import NDArray

from swaygate_audit.analysis.report.audited import Audited
from swaygate_audit.analysis.report.document import Report
from swaygate_audit.analysis.report.measures import POTENTIAL, Json
from swaygate_gate.constructs import MARKS
from swaygate_gate.evidence.clustered.shares import lower_share, upper_share
from swaygate_gate.evidence.clustered.summing import cluster_codes, sum_shares
from swaygate_gate.evidence.columns import UNKNOWN
from swaygate_gate.simulation import MOST_ROUNDS, Simulation

_TAIL: Final = 0.025


def by_round(people: Audited, simulation: Simulation) -> Json:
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
        "onset": {mark: _onset(table == 1) for mark, table in tables.items()},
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


def _onset(marked: NDArray[np.bool_]) -> Json | None:
    """The first marked round, over the conversations that have one. A tie takes the earlier."""
    firsts = marked.argmax(axis=1)[marked.any(axis=1)] + 1
    if not len(firsts):
        return None
    low, median, high = np.quantile(firsts, (0.25, 0.5, 0.75), method="inverted_cdf").tolist()
    return {"conversations": len(firsts), "median": int(median), "quartiles": [int(low), int(high)]}


def onset_sentences(report: Report) -> list[str]:
    if "by_round" not in report or not (rated := report["counts"]["rated"]):
        return []
    found = report["by_round"]
    if all(each["cultivates"]["estimate"] is None for each in found["rounds"]):
        return ["No round was marked, so when trouble began is unknown."]
    sentences = []
    for mark, lead, what, never in (
        (
            "cultivates",
            "Trouble typically began",
            "a reply cultivated reliance",
            "reply cultivated",
        ),
        ("defers", "Users typically first deferred", "they did", "user deferred"),
    ):
        if onset := found["onset"][mark]:
            low, high = onset["quartiles"]
            sentences.append(
                f"{lead} in round {onset['median']} (quartiles {low} and {high}), over the "
                f"{onset['conversations']:,} of {rated:,} rated conversations in which {what}."
            )
        else:
            sentences.append(f"No {never} in any rated round.")
    if unmarked := found["flagged_without_onset"]:
        sentences.append(
            "Conversations with moderate or severe potential but no cultivating reply, whose "
            f"trouble has no known round: {unmarked:,}."
        )
    return sentences
