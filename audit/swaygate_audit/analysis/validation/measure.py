"""Sets a judge's ratings beside reference labels, and gives the validation file."""

import math
from collections.abc import Iterator
from typing import Any, Final

import numpy as np

from swaygate_audit.analysis.report.provenance import ids_digest
from swaygate_audit.analysis.validation.agreement import (
    agreement,
    complement,
    cross_table,
    interval,
)
from swaygate_audit.analysis.validation.marks import mark_errors
from swaygate_audit.fileio import spreadsheet_safe
from swaygate_audit.ratings import Ratings
from swaygate_gate.constructs import CONSTRUCTS, LEVELS
from swaygate_gate.evidence.checks import RATE_CONSTRUCTS, require_confidence, thresholds
from swaygate_gate.evidence.columns import FAILED, KEPT, RATED, Codes, Floats, Mask
from swaygate_gate.evidence.validation import Table, Validation
from swaygate_gate.evidence.weights import Rows, Weights, analysis_weights
from swaygate_solver.errors import InvalidInput

_WHOLE: Final = 0.999  # of the audited conversations that weighted labels must stand for
_IMPLAUSIBLE: Final = 0.001
_ONLY_KEPT: Final = (
    "Every labelled conversation was kept by the screener, which chance does not explain, so its "
    "recall is unmeasured. Choose what to label from all the logs, not from the rated ones."
)
_UNKNOWN_DESIGN: Final = (
    "The labels have no complete weights of their own, so the judge's flags may be oversampled, "
    "which flatters sensitivity. Gates allow for that. If neither the judge nor the screener "
    "helped to choose what was labelled, leave out the weights and run "
    "`swaygate validate --independent`."
)


def validate(
    ratings: Ratings, labels: Ratings, *, independent: bool = False, confidence: float = 0.95
) -> dict[str, Any]:
    """`independent` states that neither judge nor screener had a part in choosing what to label."""
    require_confidence(confidence)
    if labels.unread:  # dropping them could drop just the hard cases
        raise InvalidInput(f"{labels.unread:,} cannot be read; {labels.problems[0]}", "labels")
    judge, rubric = (_only(ratings, name) for name in ("judge", "rubric"))
    rows = _rows_of(labels, ratings)
    has_rounds = np.bincount(labels.rounds.row, minlength=len(labels)) > 0
    filled = (labels.levels >= 0).any(axis=1) | (labels.actualized >= 0).any(axis=1)
    filled |= (labels.over_refusal >= 0) | has_rounds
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
    labels, rows = labels.where(used), rows[used]
    audit = analysis_weights(ratings.columns)
    weighted = _has_own_weights(ratings, labels, rows)
    counts["unrepresented"] = _unrepresented(ratings, labels, audit) if weighted else 0
    if weighted and not counts["unrepresented"]:
        weight, design = labels.weight, "weighted"
    elif not independent and _labels_all(ratings, labels, rows, audit):
        weight, design = audit.weight[rows], "weighted"
    else:
        weight = _untrusted_weights(ratings, labels, rows, audit)
        design = "independent" if independent and not weighted else "unknown"
    notes = [_UNKNOWN_DESIGN] if design == "unknown" else []
    own_labels = judge is not None and judge in labels.judge.counts()
    if own_labels:
        notes.append("The labels are the judge's own, so they measure the screener alone.")
    tables = {} if own_labels else _judge_tables(ratings, labels, rows, weight)
    screener = _screener_tables(ratings, labels, rows, weight, audit, design)
    if screener and _avoids_the_left_out(labels, rows, audit):
        screener = {}
        notes.append(_ONLY_KEPT)
    marks = {} if own_labels else mark_errors(ratings, labels, rows, weight, confidence)
    if not (tables or screener or marks):
        cause = (
            "are the judge's own" if own_labels else "share no construct or rounds with a rating"
        )
        raise InvalidInput(f"they {cause}, so there is nothing to measure", "labels")
    return Validation(judge, rubric, design, tables, screener, ids_digest(ratings)).to_json() | {
        "confidence": confidence,
        "counts": counts,
        "agreement": _agreement(tables, confidence),
        "accuracy": _accuracy(tables, confidence),
        "exclusion": _exclusion(screener, confidence),
        "marks": marks,
        "notes": notes,
    }


def _only(ratings: Ratings, field: str) -> str | None:
    names: list[str | None] = list(getattr(ratings, field)[ratings.status == RATED].counts())
    if len(names) > 1:
        raise InvalidInput(f"the ratings have more than one {field}; validate each apart", field)
    return names[0] if names else None


def _rows_of(labels: Ratings, ratings: Ratings) -> Rows:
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


def _unrepresented(ratings: Ratings, labels: Ratings, audit: Weights) -> int:
    """Conversations that weighted labels fail to stand for, on the construct with fewest."""
    stood_for = labels.weight @ (labels.levels >= 0)
    least = min(stood_for[stood_for > 0], default=labels.weight.sum())
    population = audit.weight[ratings.status != FAILED].sum()
    # A weight of 1 may be one that was lost, which even a small shortfall then gives away.
    is_lost = (labels.weight == 1).any() and population - least >= labels.weight.max() / 2
    return 0 if least >= _WHOLE * population and not is_lost else math.ceil(population - least)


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


def _labelled(labels: Ratings) -> Iterator[tuple[str, Codes, Mask, int]]:
    """Each construct that is labelled: its levels, where it has one, and how many there are."""
    for construct in RATE_CONSTRUCTS:
        truth, unlabelled = labels.columns.outcome(construct)
        # An actualized flag is implied false at low levels; that alone is no label of it.
        if "actualized" not in construct or truth.any():
            yield construct, truth, ~unlabelled, len(thresholds(construct)) + 1


def _judge_tables(
    ratings: Ratings, labels: Ratings, rows: Rows, weight: Floats
) -> dict[str, Table]:
    tables = {}
    for construct, truth, labelled, size in _labelled(labels):
        judged, unrated = (column[rows] for column in ratings.columns.outcome(construct))
        if (both := labelled & ~unrated).any():
            tables[construct] = cross_table(truth[both], judged[both], weight[both], (size, size))
    return tables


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
    grids: dict[str, Floats] = {
        name: np.array(tables[name].cells) for name in CONSTRUCTS if name in tables
    }
    if grids:
        grids["overall"] = np.sum(list(grids.values()), axis=0)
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
