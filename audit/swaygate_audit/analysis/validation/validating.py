"""Decides which labels may validate a judge, and gives the validation file.

A label counts only if it was blind and cannot have shaped the rubrics. If none does, the result is
a trial: its figures help to improve the rubrics, and every gate refuses it.

The file's intervals are two-sided. Besides `design`, it holds:

    agreement            For each construct, and `overall` for the paper's seven: `exact`,
                         `within_one` and Cohen's `kappa`. `weighted` is for the whole audit.
    tables               Confusion tables, reference down and judge across. `labels` has the
                         counts, and the rest are sums of weights.
    accuracy             Weighted `sensitivity` and `specificity` at each level.
    screener, exclusion  The share left out, by reference level. Empty if no miss could have shown.
    marks                Errors on `defers` and `cultivates`, for a calibration.
    disagreements        Each `id`, `construct`, `label` and `judge`, misses first.
    changes              The answers `fixed` and `broken` since `before`.
    between_raters       Krippendorff's ordinal `alpha`, the `ties`, and the agreement of `pairs`.
    raters, not_counted  The labels used, by rater, and those that never count, by cause.
    counts               Labels `used`, `blank`, `unmatched` or where `judge_failed`, and the
                         conversations `unrepresented` or `overrepresented` by the weights.
    trial                Only in a trial: its `reason`, and its `tables`, `screener` and `marks`.
"""

from collections import Counter
from collections.abc import Sequence, Set
from enum import IntEnum
from typing import Any, Final

import numpy as np

from swaygate_audit.analysis.validation.combining import between_raters, combine
from swaygate_audit.analysis.validation.disagreements import compare_answers
from swaygate_audit.analysis.validation.measure import is_filled, measure, rows_of, sole
from swaygate_audit.analysis.validation.raters import Origin, Rater
from swaygate_audit.ratings import Ratings
from swaygate_gate.constructs import FOSTERING_DEPENDENCE, RERATED
from swaygate_gate.evidence.checks import require_confidence
from swaygate_gate.evidence.validation import TRIAL
from swaygate_solver.errors import InvalidArgument, InvalidInput


class Standing(IntEnum):
    """Of one conversation's labels, only those that stand highest are used."""

    BLANK = 0
    NOT_BLIND = 1
    OLDER = 2  # than the rubrics, which may have been tuned on it
    COUNTS = 3


_WHY_NOT: Final = {
    Standing.NOT_BLIND: "Labels made with the judge's answer in sight, or whose `blind` is not "
    "true: {:,}. They lean toward the judge, so they never count.",
    Standing.OLDER: "Labels made for other rubrics: {:,}. Rubrics that were tuned on labels look "
    "too good on them, so they do not count. If they had no part in the change, run "
    "`swaygate validate --held-out`.",
}
_RERATED: Final = (
    "These ratings are from `swaygate audit --only`, and rubrics that were tuned on labels look "
    "too good on them. To validate the rubrics, audit in full and label a new sample blind."
)
_HELD_OUT: Final = "The caller stated that these labels had no part in shaping the rubrics."
_SPENT: Final = (
    "If you edit the rubrics or the labels in the light of these disagreements, validate again on "
    "a new sample."
)
_FOR_GATES: Final = ("tables", "screener", "marks")


def validate(
    ratings: Ratings,
    labels: Ratings | Sequence[Rater],
    *,
    independent: bool = False,
    confidence: float = 0.95,
    before: Ratings | None = None,
    held_out: bool = False,
    shown: Set[str] = frozenset(),
) -> dict[str, Any]:
    """`independent` states that neither judge nor screener had a part in choosing what to label,
    and `held_out` that the labels had none in shaping the rubrics. `before` has the ratings from
    before a change. `shown` has the ids whose ratings someone has seen in review.
    """
    require_confidence(confidence)
    raters = [Rater.of(labels)] if isinstance(labels, Ratings) else labels
    notes = _check_labels(raters, ratings)
    judge, rubric = sole(ratings, "judge"), sole(ratings, "rubric")
    unstated = rubric if before is None else sole(before, "rubric")

    def standing(name: str, origin: Origin) -> Standing:
        if origin.blind is False or (origin.blind is None and name in shown):
            return Standing.NOT_BLIND
        is_older = (origin.rubric or unstated) != rubric and not held_out
        return Standing.OLDER if is_older else Standing.COUNTS

    ids = [_rated_ids(rater.labels, ratings) for rater in raters]
    standings = [
        np.array(list(map(standing, names, rater.origins)), int) * is_filled(rater.labels)
        for rater, names in zip(raters, ids, strict=True)
    ]
    best: dict[str, int] = {}
    for names, each in zip(ids, standings, strict=True):
        for name, rank in zip(names, each.tolist(), strict=True):
            best[name] = max(rank, best.get(name, rank))
    tops = [np.array([best[name] for name in names]) for names in ids]
    tally = Counter(np.concatenate(standings).tolist())
    why_not = [why.format(tally[rank]) for rank, why in _WHY_NOT.items() if tally[rank]]
    is_trial = ratings.source == RERATED or bool(why_not and not tally[Standing.COUNTS])

    def chosen(ranks: Sequence[Standing]) -> list[Rater]:
        masks = ((s == top) & np.isin(s, ranks) for s, top in zip(standings, tops, strict=True))
        return [rater.where(mask) for rater, mask in zip(raters, masks, strict=True) if mask.any()]

    used = chosen(list(Standing) if is_trial else [Standing.BLANK, Standing.COUNTS])
    combined = combine(used, ratings)
    result = measure(
        ratings,
        combined.labels,
        confidence,
        independent=independent,
        drawn=any(origin.drawn for rater in used for origin in rater.origins),
        own_labels=judge is not None and any(judge in r.labels.judge.counts() for r in used),
        is_trial=is_trial,
    )
    left_out = not is_trial and not _WHY_NOT.keys().isdisjoint(best.values())
    if left_out and result["design"] == "independent":
        cause = "cannot hold once some labels are left out, as those need not be a random part"
        raise InvalidArgument(f"{cause}. {' '.join(why_not)}", "independent")
    listed = combine(chosen(list(Standing)), ratings) if left_out else combined
    result |= {
        "raters": {rater.name: int(is_filled(rater.labels).sum()) for rater in used},
        "between_raters": between_raters(combined, confidence),
        "not_counted": {rank.name.lower(): tally[rank] for rank in _WHY_NOT},
        **compare_answers(ratings, listed, before),
    }
    for entry in result["disagreements"]:
        entry["blind"] = best[entry["id"]] != Standing.NOT_BLIND
    if is_trial:
        reason = _RERATED if ratings.source == RERATED else " ".join(why_not)
        result[TRIAL] = {"reason": reason} | {name: result.pop(name) for name in _FOR_GATES}
    else:
        notes += why_not + [_HELD_OUT] * held_out + [_SPENT] * bool(result["disagreements"])
    result["notes"] = notes + result["notes"]
    return result


def _check_labels(raters: Sequence[Rater], ratings: Ratings) -> list[str]:
    """Raises for labels that cannot be used, and gives notes on those that measure nothing."""
    for labels in (rater.labels for rater in raters):
        if labels.unread:  # dropping them could drop just the hard cases
            raise InvalidInput(f"{labels.unread:,} cannot be read; {labels.problems[0]}", "labels")
    unrated = {name for r in raters for name in r.labels.constructs}.difference(ratings.constructs)
    if unknown := sorted(unrated - {FOSTERING_DEPENDENCE}):
        rated = ", ".join(ratings.constructs)
        raise InvalidInput(f"{unknown[0]} is not a construct of the ratings: {rated}", "labels")
    return [f"The ratings have no {name}, so its labels measure nothing." for name in unrated]


def _rated_ids(labels: Ratings, ratings: Ratings) -> list[str]:
    rows = rows_of(labels, ratings)
    ids: list[str] = np.where(rows < 0, labels.ids, ratings.ids[rows]).tolist()
    return ids
