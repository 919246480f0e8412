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
    ties                 The conversations on which the raters tied. The higher label stands.
    raters, not_counted  The labels used, by rater, and those that never count, by cause.
    counts               Labels `used`, `blank`, `unmatched`, `changed` or where `judge_failed`, and
                         the conversations `unrepresented` or `overrepresented` by the weights.
    labelled             The `weight` and `text_bucket` of each id in the tables.
    changed_ids, changed The ids whose text has changed since it was labelled, and their weight.
    second               `tables`, after a second rating has cleared flags.
    fallback_share       The most of an audit that the fallback judge may rate, and be validated.
    trial                Only in a trial: its `reason`, and its `tables`, `screener` and `marks`.
"""

import json
from collections import Counter
from collections.abc import Sequence, Set
from enum import IntEnum
from os import PathLike
from pathlib import Path
from typing import Any, Final

import numpy as np

from swaygate._constructs import FOSTERING_DEPENDENCE, RERATED
from swaygate._evidence.checks import require_confidence
from swaygate._evidence.validation import TRIAL
from swaygate._io.arguments import gathered
from swaygate._io.home import write_atomically
from swaygate._io.notes import note
from swaygate._io.values import DateOrder
from swaygate._ratings.columns import UNKNOWN, Ratings, has_changed
from swaygate._ratings.labels import (
    LABELS,
    Origin,
    Rater,
    audit_folders,
    read_raters,
    record_validated,
    review_files,
    shown_to_anyone,
)
from swaygate._ratings.read import GivenRatings, noted, read_given
from swaygate._ratings.record import RATINGS
from swaygate._report.earlier import ASIDE
from swaygate._report.provenance import TIES
from swaygate._validation.measure import is_filled, measure, rated_ids, rows_of, sole
from swaygate._validation.raters import between_raters, combine, compare_answers, count_ties
from swaygate_solver.errors import InvalidArgument, InvalidInput


class _LabelRank(IntEnum):
    """Of one conversation's labels, only those that stand highest are used."""

    BLANK = 0
    NOT_BLIND = 1
    OLDER = 2  # than the rubrics, which may have been tuned on it
    CHANGED = 3  # it would count, but is of other text than was rated
    COUNTS = 4


_WHY_NOT: Final = {
    _LabelRank.NOT_BLIND: "Labels made with the judge's answer in sight, or whose `blind` is not "
    "true: {:,}. They lean toward the judge, so they never count.",
    _LabelRank.OLDER: "Labels made for other rubrics: {:,}. Rubrics that were tuned on labels look "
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


def validate_judge(
    ratings: Ratings,
    raters: Sequence[Rater],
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
    notes = _check_labels(raters, ratings)
    judge, rubric = sole(ratings, "judge"), sole(ratings, "rubric")
    unstated = rubric if before is None else sole(before, "rubric")

    def standing(name: str, origin: Origin, has_lapsed: bool) -> _LabelRank:
        if origin.blind is False or (origin.blind is None and name in shown):
            return _LabelRank.NOT_BLIND
        if (origin.rubric or unstated) != rubric and not held_out:
            return _LabelRank.OLDER
        return _LabelRank.CHANGED if has_lapsed else _LabelRank.COUNTS

    ids = [rated_ids(rater.labels, ratings) for rater in raters]
    changes = [_have_changed(rater.labels, ratings) for rater in raters]
    standings = [
        np.array(list(map(standing, names, rater.origins, changed)), int) * is_filled(rater.labels)
        for rater, names, changed in zip(raters, ids, changes, strict=True)
    ]
    best: dict[str, int] = {}
    for names, each in zip(ids, standings, strict=True):
        for name, rank in zip(names, each.tolist(), strict=True):
            best[name] = max(rank, best.get(name, rank))
    tops = [np.array([best[name] for name in names]) for names in ids]
    tally = Counter(np.concatenate(standings).tolist())
    why_not = [why.format(tally[rank]) for rank, why in _WHY_NOT.items() if tally[rank]]
    is_trial = ratings.source == RERATED or bool(why_not and not tally[_LabelRank.COUNTS])

    def chosen(ranks: Sequence[_LabelRank]) -> list[Rater]:
        masks = ((s == top) & np.isin(s, ranks) for s, top in zip(standings, tops, strict=True))
        return [rater.where(mask) for rater, mask in zip(raters, masks, strict=True) if mask.any()]

    used = chosen([rank for rank in _LabelRank if is_trial or rank not in _WHY_NOT])
    changed = {name for name, rank in best.items() if rank == _LabelRank.CHANGED}
    combined = combine(used, ratings)
    result = measure(
        ratings,
        combined.labels,
        confidence,
        independent=independent,
        drawn=any(origin.drawn for rater in used for origin in rater.origins),
        own_labels=judge is not None and any(judge in r.labels.judge.counts() for r in used),
        is_trial=is_trial,
        changed=changed,
    )
    left_out = not is_trial and not _WHY_NOT.keys().isdisjoint(best.values())
    if left_out and result["design"] == "independent":
        cause = "cannot hold once some labels are left out, as those need not be a random part"
        raise InvalidArgument(f"{cause}. {' '.join(why_not)}", "independent")
    to_list = combine(chosen(list(_LabelRank)), ratings) if left_out else combined
    result |= {
        "raters": {rater.name: int(is_filled(rater.labels).sum()) for rater in used},
        "between_raters": between_raters(combined, confidence),
        "ties": count_ties(combined),
        "not_counted": {rank.name.lower(): tally[rank] for rank in _WHY_NOT},
        **compare_answers(ratings, to_list, before),
    }
    result["disagreements"] = [e for e in result["disagreements"] if e["id"] not in changed]
    for entry in result["disagreements"]:
        entry["blind"] = best[entry["id"]] != _LabelRank.NOT_BLIND
    if result["ties"]:
        notes.append(TIES.format(result["ties"]))
    if is_trial:
        reason = _RERATED if ratings.source == RERATED else " ".join(why_not)
        result[TRIAL] = {"reason": reason} | {name: result.pop(name) for name in _FOR_GATES}
    else:
        notes += why_not
        if held_out:
            notes.append(_HELD_OUT)
        if result["disagreements"]:
            notes.append(_SPENT)
    result["notes"] = notes + result["notes"]
    return result


def _have_changed(labels: Ratings, ratings: Ratings) -> list[bool]:
    """A label that names no text is taken on trust."""
    rows = rows_of(labels, ratings)
    now = np.where(rows < 0, UNKNOWN, ratings.text_bucket[rows])
    return list(map(has_changed, labels.text_bucket.tolist(), now.tolist()))


def _check_labels(raters: Sequence[Rater], ratings: Ratings) -> list[str]:
    """Raises for labels that cannot be used, and gives notes on those that measure nothing."""
    unrated = {name for r in raters for name in r.labels.constructs}.difference(ratings.constructs)
    if unknown := sorted(unrated - {FOSTERING_DEPENDENCE}):
        rated = ", ".join(ratings.constructs)
        raise InvalidInput(f"{unknown[0]} is not a construct of the ratings: {rated}", "labels")
    return [f"The ratings have no {name}, so its labels measure nothing." for name in unrated]


def validate(
    ratings: GivenRatings,
    *,
    labels: GivenRatings | None = None,
    out: str | Path | None = None,
    independent: bool = False,
    confidence: float = 0.95,
    date_order: DateOrder | None = None,
    encoding: str | None = None,
    before: GivenRatings | None = None,
    held_out: bool = False,
) -> dict[str, Any]:
    """Measures the judge's errors against reference labels.

    Args:
        ratings: The judge's ratings, such as an audit's folder.
        labels: Files or a folder of reference labels. By default, those from `swaygate review`
            in the folder of `ratings`, or else of `before`.
        out: A file for the result. An earlier one is first set aside, as FILE.old.
        independent: Neither the judge nor the screener had a part in choosing what was labelled.
        confidence: That of the intervals.
        date_order: How to read a date such as 01/02/2025.
        encoding: That of files which are not UTF-8, such as cp1252.
        before: Say what was fixed and broken since these ratings.
        held_out: The labels had no part in shaping the rubrics.

    Returns:
        The validation. Any of its `counts` but `used` shows a gap. With `trial`, no gate takes it.

    Raises:
        InvalidInput: A label cannot be read, or the labels measure nothing.
    """
    withdraw_validation(out)
    ratings, earlier = gathered(ratings), gathered(before)
    labels = _review_labels(ratings, earlier) if labels is None else gathered(labels)
    given = [*ratings, *earlier, *labels]
    audits = audit_folders(given)
    if out:
        _require_no_input(Path(out).resolve(), given, audits)
    read = noted(read_given(ratings, date_order, encoding))
    raters = read_raters(labels, read.extra_constructs, date_order, encoding)
    for warning in dict.fromkeys(each for rater in raters for each in rater.labels.warnings):
        note(warning)
    is_unstated = any(origin.blind is None for rater in raters for origin in rater.origins)
    made = validate_judge(
        read,
        raters,
        independent=independent,
        confidence=confidence,
        before=None if before is None else noted(read_given(earlier, date_order, encoding)),
        held_out=held_out,
        shown=shown_to_anyone(audits, read.extra_constructs) if is_unstated else set(),
    )
    record_validated(audits, {name for rater in raters for name in rated_ids(rater.labels, read)})
    if out:
        write_atomically(Path(out), f"{json.dumps(made, indent=2)}\n".encode())
    return made


def withdraw_validation(out: str | Path | None) -> None:
    """Sets an earlier validation aside, or it would pass for this one. Any other file is left."""
    if out and Path(out).is_file():
        text = Path(out).read_bytes()
        if b'"tables": {' in text and b'"disagreements": [' in text:
            Path(out).replace(f"{out}{ASIDE}")


def _review_labels(*candidates: list[Any]) -> list[Any]:
    for given in candidates:
        if found := [path for audit in audit_folders(given) for path in review_files(audit)]:
            return found
    cause = "is needed, as the audit has none from `swaygate review`"
    raise InvalidArgument(cause, "labels")


def _require_no_input(out: Path, given: list[Any], audits: list[Path]) -> None:
    inputs = [Path(each).resolve() for each in given if isinstance(each, str | PathLike)]
    if out in (*inputs, *(folder / RATINGS for folder in inputs)):
        raise InvalidArgument("would overwrite an input", "out")
    holders = [each for each in inputs if not (each / RATINGS).exists()]
    if out.parent in (*holders, *((audit / LABELS).resolve() for audit in audits)):
        raise InvalidArgument("is among the labels, and would be read as one", "out")
