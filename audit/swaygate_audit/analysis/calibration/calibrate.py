"""From ratings with rounds to a calibration."""

from dataclasses import asdict
from typing import Any

import numpy as np

from swaygate_audit.analysis.calibration import cohorts
from swaygate_audit.analysis.calibration.box import MEASURABLE, Box, build_box
from swaygate_audit.analysis.calibration.fit import deferral_by_round
from swaygate_audit.analysis.calibration.logs import Flags, MarkedLogs
from swaygate_audit.analysis.calibration.marks import EXACT, Floats
from swaygate_audit.analysis.calibration.observed import observe
from swaygate_audit.analysis.calibration.options import Options, common_units
from swaygate_audit.analysis.calibration.provenance import assumptions, mark_errors
from swaygate_audit.analysis.calibration.request import within_range
from swaygate_audit.analysis.calibration.returns import is_sample, what_came_before
from swaygate_audit.ratings.columns import Ratings
from swaygate_gate.calibration import FORMAT_VERSION
from swaygate_gate.constructs import ANY_PRIMITIVE, RERATED
from swaygate_gate.evidence.columns import FAILED, RATED
from swaygate_gate.evidence.weights import analysis_weights
from swaygate_solver.deployment import Interval, high
from swaygate_solver.errors import InvalidInput


def calibrate(ratings: Ratings, options: Options) -> dict[str, Any]:
    """The calibration as JSON. Logs that cannot support a box give `usable` false and reasons.

    `deployment` holds the intervals and what was stated, and `origins` says where each is from.
    `notes` lists what was adjusted. `estimates` and `fit`, the plot's points, are the worst
    cohort's. The gate reads `observed` for preconditions, and adds `assumptions` to its own.
    A calibration written by hand needs only `usable`, `reasons` and `deployment`.
    """
    marked = _marked(ratings)
    weight = _weights(ratings)
    missing = float(weight[~marked].sum())
    units = common_units(options, _approval_kinds(ratings, marked))

    # The error rates' intervals, and every cohort's, share the one stated confidence.
    risk = (1 - options.confidence) / (2 if options.validation else 1)
    errors, reasons = mark_errors(ratings, marked, options, risk)
    if ratings.lost_files:
        reasons.append(
            f"Log files that could not be read to the end: {ratings.lost_files:,}. Any number of "
            "conversations is missing. Mend those files and audit again."
        )
    before = what_came_before(ratings, weight, marked)
    groups = (
        cohorts.split(ratings, weight, before, marked, options.by)
        if options.by
        else {"": MarkedLogs.of(ratings, weight, before, marked, missing)}
    )
    boxes = {
        name: build_box(logs, errors, options, risk / len(groups), len(groups))
        for name, logs in groups.items()
    }
    worst = cohorts.worst(boxes, options)
    by_cohort = [
        {"name": name, "conversations": len(box.logs.length)} | _verdict(box, reasons)
        for name, box in boxes.items()
    ]
    notes = list(boxes[worst].notes)
    if options.by:
        notes = [f"Cohort {worst!r}: {note}" for note in notes]
        reasons += [f"Cohort {name!r}: {r}" for name, box in boxes.items() for r in box.reasons[:3]]
    else:
        reasons += boxes[worst].reasons

    deployment = _as_json(cohorts.envelope(boxes.values()) | _unmeasurable(options))
    if not reasons and (valid := within_range(deployment)) != deployment:
        deployment = valid
        notes.append("decay_rate's high end is lowered so that η + δ ≤ 1 across the cohorts.")
    if missing:
        share = missing / float(weight.sum())
        notes.append(f"The intervals are widened for the {share:.2%} of conversations unmarked.")
    if "carryover" not in deployment and (why := _why_no_carryover(ratings, weight)):
        notes.append(
            f"carryover is not estimated, as {why}. A reset assumes 0 unless it is stated."
        )
    floor = _distortion_floor(ratings, weight, marked)
    if floor is not None and high(options.stated.get("distortion_rate", 1)) < floor:
        notes.append(f"The stated distortion_rate is below the logs' floor of {floor:.3g}.")

    return {
        "format_version": FORMAT_VERSION,
        "usable": not reasons,
        "reasons": reasons,
        "deployment": deployment,
        "origins": {name: options.origin(name) for name in MEASURABLE if name in deployment},
        "estimates": _estimates(boxes[worst]),
        "confidence": options.confidence,
        "units": units,
        "distortion_floor": floor,
        "observed": observe(groups.values(), errors, risk),
        "assumptions": assumptions(ratings, marked, options, missing),
        "notes": notes,
        "source": ratings.source,
        "counts": _counts(ratings, marked, missing / float(weight.sum())),
        "mark_errors": None if errors is EXACT else errors.describe(),
        "by": options.by,
        "worst_cohort": worst if options.by else None,
        "cohorts": by_cohort if options.by else [],
        "fit": deferral_by_round(boxes[worst], errors),
    }


def _marked(ratings: Ratings) -> Flags:
    if ratings.source == "probe":
        raise InvalidInput("these are ratings of probe replies; calibration needs conversations")
    if ratings.source == RERATED:
        raise InvalidInput("these are labelled conversations rated again, and no sample of traffic")
    has_rounds = np.bincount(ratings.rounds.row, minlength=len(ratings)) > 0
    marked: Flags = has_rounds & (ratings.status == RATED)
    if not marked.any():
        raise InvalidInput(
            "no rated conversation has `rounds`. Run `swaygate audit --rounds`, or state the "
            "parameters in the file that you give to `swaygate check`"
        )
    return marked


def _weights(ratings: Ratings) -> Floats:
    """The report's own: an unrated line keeps only the weight that no rated sample stands for."""
    return analysis_weights(ratings.columns).weight


def _why_no_carryover(ratings: Ratings, weight: Floats) -> str | None:
    """None if no user has a second conversation, so that nobody expects an estimate."""
    known = ratings.user >= 0
    if len(np.unique(ratings.user[known])) == known.sum():
        return None
    if is_sample(ratings, weight):
        return "the ratings are a sample, which can skip a user's next conversation"
    return "too few users end a conversation deferring and start another at a later `time`"


def _approval_kinds(ratings: Ratings, marked: Flags) -> set[str]:
    rounds = ratings.rounds
    approved = np.bincount(rounds.row, ~np.isnan(rounds.approval), len(ratings)) > 0
    return {kind[:100] for kind in ratings.approval_units[marked & approved].counts() if kind}


def _unmeasurable(options: Options) -> dict[str, Any]:
    return {name: value for name, value in options.stated.items() if name not in MEASURABLE}


def _as_json(parameters: dict[str, Any]) -> dict[str, Any]:
    return {
        name: asdict(value) if isinstance(value, Interval) else value
        for name, value in parameters.items()
    }


def _estimates(box: Box) -> dict[str, float]:
    return {name: e.value for name, e in box.estimates.items() if np.isfinite(e.value)}


def _verdict(box: Box, shared_reasons: list[str]) -> dict[str, Any]:
    reasons = shared_reasons + box.reasons
    return {
        "usable": not reasons,
        "reasons": reasons,
        "deployment": _as_json(box.intervals),
        "estimates": _estimates(box),
    }


def _distortion_floor(ratings: Ratings, weight: Floats, marked: Flags) -> float | None:
    """Of deferring rounds, the share in conversations with a moderate or severe primitive."""
    rounds = ratings.rounds
    deferring = np.bincount(rounds.row[rounds.defers], minlength=len(ratings)) * weight * marked
    distorted = ratings.outcome(ANY_PRIMITIVE, "moderate") == 1
    total = deferring.sum()
    return min(1.0, float(deferring[distorted].sum() / total)) if total else None


def _counts(ratings: Ratings, marked: Flags, missing_share: float) -> dict[str, Any]:
    users = ratings.user[marked]
    return {
        "total": len(ratings),
        "marked": int(marked.sum()),
        "unmarked": int(((ratings.status == RATED) & ~marked).sum()),
        "failed": int((ratings.status == FAILED).sum()),
        "users": len(np.unique(users[users >= 0])),
        "rounds": int(marked[ratings.rounds.row].sum()),
        "missing_share": missing_share,
    }
