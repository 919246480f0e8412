"""Sets a judge's ratings beside reference labels, and counts its errors.

How the labelled conversations were chosen, their design, decides what each label stands for.
"""

import math
from collections.abc import Iterator, Set
from dataclasses import replace
from itertools import compress
from typing import Any, Final, NamedTuple

import numpy as np

from swaygate._constructs import (
    ACTUALIZED,
    ANY_ACTUALIZED,
    ANY_PRIMITIVE,
    CONSTRUCTS,
    FLAGS,
    LEVELS,
    RATE_CONSTRUCTS,
)
from swaygate._evidence.checks import thresholds
from swaygate._evidence.design import Rows, Weights, analysis_weights, own_draws, screener_of
from swaygate._evidence.intervals import exact_high
from swaygate._evidence.validation import TRIAL, Table, Validation
from swaygate._io.tables import spreadsheet_safe
from swaygate._ratings.columns import FAILED, KEPT, RATED, UNKNOWN, Codes, Floats, Mask, Ratings
from swaygate._report.provenance import ids_digest
from swaygate._validation.agreement import agreement, complement, cross_table, interval, mark_errors
from swaygate_solver.errors import InvalidInput

_WHOLE: Final = 0.999  # of the audited conversations that a user's own weights must stand for
_SHEET_ROUNDING: Final = 5e-5  # of each weight
_ACTUALIZED: Final = (*ACTUALIZED, ANY_ACTUALIZED)
_IMPLAUSIBLE: Final = 0.001
_ONLY_KEPT: Final = (
    "Every labelled conversation was kept by the screener, which chance does not explain, so its "
    "recall is unmeasured. Choose what to label from all the logs, not from the rated ones."
)
_NOT_WHOLE: Final = (
    "These labels are not one whole drawn sample of this audit, so they cannot validate a pass. "
    "Label every row of one draw, blind and on every construct, and keep its weights. If a "
    "fallback judge has rated failures since, `swaygate validate --draw` now draws just those."
)
_MOST_NAMED: Final = 20
_CHANGED: Final = (
    "Labels lapse when their conversation changes, and gates allow for a miss in each. Label these "
    "again in `swaygate review --blind`, adding #id=ID to its link. `changed_ids` has them all: {}"
)
_ALL_CHANGED: Final = (
    "every labelled conversation has changed since, or was rated under another SWAYGATE_USER_KEY"
)
_UNKNOWN_DESIGN: Final = (
    "The labels have no complete weights of their own, so the judge's flags may be oversampled, "
    "which flatters sensitivity. Gates allow for that. If neither the judge nor the screener "
    "helped to choose what was labelled, leave out the weights and run "
    "`swaygate validate --independent`."
)


class _LabelDesign(NamedTuple):
    name: str  # one of the gate's DESIGNS
    weight: Floats
    unrepresented: int = 0  # conversations that the labels' weights fail to stand for
    overrepresented: int = 0  # and those that they claim beyond the audit's


def _design_of(
    ratings: Ratings, labels: Ratings, rows: Rows, audit: Weights, independent: bool, drawn: bool
) -> _LabelDesign:
    """`drawn` says that the weights are those of a sheet, which add up to the audit exactly."""
    weighted = drawn or _has_own_weights(ratings, labels, rows)
    misfit = _misfit(ratings, labels, audit, drawn) if weighted else (0, 0)
    if weighted and not any(misfit):
        return _LabelDesign("weighted", labels.weight)
    if not independent and _labels_all(ratings, labels, rows, audit):
        return _LabelDesign("weighted", audit.weight[rows], *misfit)
    name = "independent" if independent and not weighted else "unknown"
    return _LabelDesign(name, _untrusted_weights(ratings, labels, rows, audit), *misfit)


def _misfit(ratings: Ratings, labels: Ratings, audit: Weights, drawn: bool) -> tuple[int, int]:
    """What the weights lack, on the construct with fewest labels, and what they have too much."""
    stood_for = labels.weight @ (labels.levels >= 0)
    least = min(stood_for[stood_for > 0], default=labels.weight.sum())
    weights = audit.weight[(ratings.status != FAILED) & (audit.weight > 0)]
    lack, excess = weights.sum() - least, labels.weight.sum() - weights.sum()
    if drawn:  # its rarest rows weigh next to nothing, and halves of two draws can weigh enough
        slack = weights.min(initial=1) / 2 + _SHEET_ROUNDING * len(labels)
        return math.ceil(lack) if lack > slack else 0, math.ceil(excess) if excess > slack else 0
    # A weight of 1 may be one that was lost, which even a small shortfall then gives away.
    is_lost = (labels.weight == 1).any() and lack >= labels.weight.max() / 2
    return 0 if least >= _WHOLE * weights.sum() and not is_lost else math.ceil(lack), 0


def _untrusted_weights(ratings: Ratings, labels: Ratings, rows: Rows, audit: Weights) -> Floats:
    if not _has_own_weights(ratings, labels, rows):
        # Labels on rated conversations alone inherit the audit's own sampling.
        return audit.weight[rows] if (audit.weight[rows] > 0).all() else np.ones(len(rows))
    # A weight of 1 may be one that was lost, and would make a miss all but vanish.
    return np.ones(len(rows)) if (labels.weight == 1).any() else labels.weight


def _labels_all(ratings: Ratings, labels: Ratings, rows: Rows, audit: Weights) -> bool:
    """If so, nothing was chosen, and each label has its rating's weight."""
    drawable = np.flatnonzero((audit.weight > 0) & (ratings.status != FAILED))
    is_even = (labels.levels >= 0).all(axis=0) | (labels.levels < 0).all(axis=0)
    return bool(is_even.all() and (audit.weight[rows] > 0).all() and np.isin(drawable, rows).all())


def _has_own_weights(ratings: Ratings, labels: Ratings, rows: Rows) -> bool:
    return bool((labels.weight != 1).any() and (labels.weight != ratings.weight[rows]).any())


def measure(
    ratings: Ratings,
    labels: Ratings,
    confidence: float,
    *,
    independent: bool = False,
    drawn: bool = False,
    own_labels: bool = False,
    is_trial: bool = False,
    changed: Set[str] = frozenset(),
) -> dict[str, Any]:
    """`labels` has one label a conversation. In a trial, each stands for itself alone.

    Those of the `changed` ids keep their place in the design, and are in the tables only as misses.
    """
    judge, rubric = (sole(ratings, name) for name in ("judge", "rubric"))
    rows = rows_of(labels, ratings)
    filled = is_filled(labels)
    used = filled & (rows >= 0)
    if not used.any():
        cause = "none has the id of a rating" if filled.any() else "none holds a level or rounds"
        raise InvalidInput(cause, "labels")
    counts = {
        "used": int(used.sum()),
        "blank": int((~filled).sum()),
        "unmatched": int((filled & ~used).sum()),
        "judge_failed": int((ratings.status[rows[used]] == FAILED).sum()),
    }
    if ratings.unread:
        counts["unread"] = ratings.unread
    drawn |= bool((labels.weight[~filled & (labels.status == RATED)] != 1).any())  # an older sheet
    labels, rows = labels.where(used), rows[used]
    audit = analysis_weights(ratings)
    design, weight, counts["unrepresented"], excess = (
        _LabelDesign(TRIAL, np.ones(len(rows)))
        if is_trial
        else _design_of(ratings, labels, rows, audit, independent, drawn)
    )
    if excess:
        counts["overrepresented"] = excess
    notes = [_NOT_WHOLE if drawn else _UNKNOWN_DESIGN] if design == "unknown" else []
    lapsed = np.array([name in changed for name in ratings.ids[rows]])
    if lapsed.all():
        raise InvalidInput(_ALL_CHANGED, "labels")
    marks = {} if own_labels else mark_errors(ratings, labels, rows, weight, lapsed, confidence)
    lapsed_ids, lapsed_weight = ratings.ids[rows[lapsed]].tolist(), float(weight[lapsed].sum())
    if lapsed_ids:
        counts |= {"used": len(rows) - len(lapsed_ids), "changed": len(lapsed_ids)}
        # The conversations that go on may be the very ones that are missed.
        stays = ~lapsed | _are_missed(ratings, labels, rows, audit)
        labels, rows, weight = labels.where(stays), rows[stays], weight[stays]
        notes.append(_CHANGED.format(", ".join(name[:80] for name in lapsed_ids[:_MOST_NAMED])))
    if own_labels:
        notes.append("The labels are the judge's own, so they measure the screener alone.")
    tables = {} if own_labels else _judge_tables(ratings, labels, rows, weight, design)
    screener = _screener_tables(ratings, labels, rows, weight, audit, design)
    if screener and _avoids_the_left_out(labels, rows, audit):
        screener = {}
        notes.append(_ONLY_KEPT)
    if not (tables or screener or marks):
        cause = (
            "are the judge's own" if own_labels else "share no construct or rounds with a rating"
        )
        raise InvalidInput(f"they {cause}, so there is nothing to measure", "labels")
    screened_by = screener_of(ratings) if screener else None
    window = audits[0].window if len(audits := own_draws(ratings)) == 1 else None
    measured = Validation(
        judge, rubric, design, tables, screener, ids_digest(ratings), None, screened_by, window
    )
    second = _second_tables(ratings, labels, rows, weight, design) if tables else None
    named = zip(ratings.ids[rows], weight.tolist(), ratings.text_bucket[rows].tolist(), strict=True)
    return replace(measured, second=second, changed=lapsed_weight).to_json() | {
        "confidence": confidence,
        "counts": counts,
        "agreement": _agreement(tables, confidence),
        "accuracy": _accuracy(tables, confidence),
        "exclusion": _exclusion(screener, confidence),
        "marks": marks,
        "notes": notes,
        "fallback_share": _fallback_share(ratings, rows, weight, audit, design),
        "changed_ids": lapsed_ids,
        "labelled": {
            name: {"weight": each} | ({} if bucket == UNKNOWN else {"text_bucket": bucket})
            for name, each, bucket in named
        },
    }


def _are_missed(ratings: Ratings, labels: Ratings, rows: Rows, audit: Weights) -> Mask:
    """The labels that find more than got past the screener, the judge and any second rating."""
    missed, lowered = np.zeros(len(rows), np.bool_), _lowered(ratings)
    for construct, truth, _, _ in _labelled(labels):
        found = np.where(audit.stratum == KEPT, lowered.reached(construct)[0], 0)
        missed |= truth > found[rows]
    return missed


def _lowered(ratings: Ratings) -> Ratings:
    """With the flags that a second rating clears, cleared."""
    if ratings.second is None:
        return ratings
    return replace(ratings, second=np.minimum(ratings.second, ratings.levels)).on_second_opinion()


def _fallback_share(
    ratings: Ratings, rows: Rows, weight: Floats, audit: Weights, design: str
) -> float:
    """The most of an audit that the fallback may rate, if these labels are to speak for it."""
    by_fallback = ratings.by_fallback()
    own = float(audit.weight[by_fallback].sum() / audit.weight.sum())
    if not by_fallback[rows].any():
        return own if design == "weighted" else 0.0  # a draw could have fallen on any of them
    size = weight.sum() ** 2 / (weight**2).sum()
    share = weight[by_fallback[rows]].sum() / weight.sum()
    most = float(exact_high(share * size, size, 0.9))  # 95% on this side
    return max(most, own) if design == "weighted" else most


def is_filled(labels: Ratings) -> Mask:
    filled: Mask = labels.marked_rounds() > 0
    filled |= (labels.levels >= 0).any(axis=1) | (labels.actualized >= 0).any(axis=1)
    return filled | (labels.over_refusal >= 0)


def sole(ratings: Ratings, field: str) -> str | None:
    names: list[str | None] = list(getattr(ratings, field)[ratings.status == RATED].counts())
    if len(names) > 1:
        raise InvalidInput(f"the ratings have more than one {field}; validate each apart", field)
    return names[0] if names else None


def rows_of(labels: Ratings, ratings: Ratings) -> Rows:
    """The row of each label's rating, or -1. A sheet may hold an id as it was made safe for CSV."""
    wanted = {name: label for label, name in enumerate(labels.ids)}
    defused = any(name.startswith("'") for name in wanted)
    rows = np.full(len(labels), -1, np.intp)
    for row, name in enumerate(ratings.ids):
        if name in wanted:
            rows[wanted[name]] = row
        elif defused and (label := wanted.get(spreadsheet_safe(name))) is not None:
            rows[label] = row if rows[label] < 0 else rows[label]
    return rows


def rated_ids(labels: Ratings, ratings: Ratings) -> list[str]:
    """Each label's id as its rating spells it, or its own if it has no rating."""
    rows = rows_of(labels, ratings)
    ids: list[str] = np.where(rows < 0, labels.ids, ratings.ids[rows]).tolist()
    return ids


def _labelled(labels: Ratings) -> Iterator[tuple[str, Codes, Mask, int]]:
    """Each construct that is labelled: its levels, where it has one, and how many there are."""
    for construct in (*RATE_CONSTRUCTS, *labels.extra_constructs):
        truth, unlabelled = labels.reached(construct)
        # An actualized flag is implied false at low levels; that alone is no label of it.
        if construct not in _ACTUALIZED or truth.any():
            yield construct, truth, ~unlabelled, len(thresholds(construct)) + 1


def _judge_tables(
    ratings: Ratings, labels: Ratings, rows: Rows, weight: Floats, design: str
) -> dict[str, Table]:
    tables = {}
    for construct, truth, labelled, size in _labelled(labels):
        judged, unrated = (column[rows] for column in ratings.reached(construct))
        if (both := labelled & ~unrated).any():
            if design == "weighted" and construct in _ACTUALIZED:
                # A gate takes these labels for a whole sample, so one left open may be a miss.
                is_open = ~labelled & ~unrated & (judged == 0)
                truth, both = np.maximum(truth, is_open), both | is_open
            tables[construct] = cross_table(truth[both], judged[both], weight[both], (size, size))
    return tables


def _second_tables(
    ratings: Ratings, labels: Ratings, rows: Rows, weight: Floats, design: str
) -> dict[str, Table] | None:
    """The judge's, after a second rating. None for a construct that it was not trusted to clear."""
    if ratings.second is None:
        return None
    tables = _judge_tables(_lowered(ratings), labels, rows, weight, design)
    untried = set(compress(ratings.constructs, (ratings.second == UNKNOWN).all(axis=0)))
    return {n: table for n, table in tables.items() if n.removeprefix("actualized_") not in untried}


def _screener_tables(
    ratings: Ratings, labels: Ratings, rows: Rows, weight: Floats, audit: Weights, design: str
) -> dict[str, Table]:
    left_out: Mask = audit.stratum != KEPT
    # Labels that could not have fallen on a left-out conversation would show a perfect recall.
    if not (left_out if design == "independent" else left_out[rows]).any():
        return {}
    # A failure with no stratum may never have reached the screener.
    screened = ((ratings.status != FAILED) | left_out)[rows]
    return {
        construct: cross_table(truth[both], ~left_out[rows][both], weight[both], (size, 2))
        for construct, truth, labelled, size in _labelled(labels)
        if (both := screened & labelled).any()
    }


def _avoids_the_left_out(labels: Ratings, rows: Rows, audit: Weights) -> bool:
    """Whether so many ordinary conversations cannot all have been kept by chance."""
    kept = audit.stratum == KEPT
    ordinary = np.count_nonzero(labels.levels.max(axis=1) == 0)
    chance = (audit.weight[kept].sum() / audit.weight.sum()) ** ordinary
    return bool(kept[rows].all() and chance < _IMPLAUSIBLE)


def _agreement(tables: dict[str, Table], confidence: float) -> dict[str, Any]:
    graded = (name for name in tables if name != ANY_PRIMITIVE and name not in FLAGS)
    grids: dict[str, Floats] = {name: np.array(tables[name].cells) for name in graded}
    if papers := [grids[name] for name in CONSTRUCTS if name in grids]:
        grids["overall"] = np.sum(papers, axis=0)
    return {name: agreement(grid[..., 0], grid[..., 1], confidence) for name, grid in grids.items()}


def _accuracy(tables: dict[str, Table], confidence: float) -> list[dict[str, Any]]:
    tail = (1 - confidence) / 2
    return [
        {
            "construct": construct,
            "at_least": at_least,
            "cases": table.block(slice(level, None), slice(None)).labels,
            "sensitivity": interval(table.sensitivity(level, tail)),
            "specificity": interval(complement(table.false_alarms(level, tail))),
        }
        for construct, table in tables.items()
        for level, at_least in enumerate(thresholds(construct), 1)
    ]


def _exclusion(screener: dict[str, Table], confidence: float) -> list[dict[str, Any]]:
    tail = (1 - confidence) / 2
    spans: dict[str, slice] = {name: slice(code, code + 1) for code, name in enumerate(LEVELS)}
    spans["moderate_or_severe"] = slice(LEVELS.index("moderate"), None)
    return [
        {
            "construct": construct,
            "level": level,
            "labels": table.block(span, slice(None)).labels,
            "excluded": interval(complement(table.flagged(span, 1, tail))),
        }
        for construct, table in screener.items()
        if len(table.cells) == len(LEVELS)
        for level, span in spans.items()
    ]
