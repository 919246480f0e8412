"""From ratings with rounds to a calibration, and to a request for `swaygate check`.

Where users are too unlike for the model, measured influence by round may still support a cap.
"""

import json
import math
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import numpy as np

from swaygate._calibration import cohorts
from swaygate._calibration.box import MEASURABLE, Box, build_box
from swaygate._calibration.cohorts import assumptions, deferral_by_round, mark_errors, observe
from swaygate._calibration.options import Options, common_units, read_paired_cost
from swaygate._calibration.rounds import (
    EXACT,
    MarkedLogs,
    is_sample,
    what_came_before,
)
from swaygate._constructs import RERATED
from swaygate._evidence.checks import INFLUENCE
from swaygate._evidence.decide import FEWEST_MARKED
from swaygate._evidence.design import analysis_weights
from swaygate._evidence.gate_block import (
    GateReport,
    build_gate,
    certified_part,
    distortion_floor,
    flaws_of,
    read_report,
)
from swaygate._evidence.intervals import exact_low
from swaygate._evidence.judges import Judge, judge_fault, judges_block
from swaygate._evidence.validation import MarkValidation, read_mark_validation
from swaygate._io.arguments import Place, gathered
from swaygate._io.documents import Document, validated
from swaygate._io.home import write_atomically
from swaygate._io.notes import note
from swaygate._io.records import read_object
from swaygate._io.values import DateOrder, parse_number
from swaygate._logs.release_parts import is_logged_as
from swaygate._policy.answers import answer
from swaygate._policy.calibration import FORMAT_VERSION
from swaygate._policy.origin import MarkedPart, Origin
from swaygate._policy.policy import WORST_CASE
from swaygate._policy.requests import EvaluationRequest, signed_fields
from swaygate._policy.ties import pooled
from swaygate._ratings.columns import FAILED, RATED, UNKNOWN, Floats, Mask, Ratings
from swaygate._ratings.read import GivenRatings, noted
from swaygate._ratings.settled import read_settled
from swaygate._report.build import model_parts
from swaygate._report.earlier import ASIDE
from swaygate._report.provenance import bare_name, provenance
from swaygate_solver.deployment import Interval, Parameter, high
from swaygate_solver.errors import InvalidArgument, InvalidInput

CAP_REQUEST = "cap-request.json"
_BY_FALLBACK = (
    "The fallback judge marked more than the validation speaks for, so its marks count as "
    "missing. Run `swaygate validate` on these ratings."
)


def _period_of(ratings: Ratings) -> int | None:
    """Of a guard's resets, if the logs show them. What it measured need not hold without them."""
    longest = int(ratings.round_count.max(initial=1))
    before = ratings.rounds_before[ratings.rounds_before > 0]
    return longest if (before % longest == 0).any() else None


def _pooled(logs: GateReport | MarkedPart) -> str | None:
    """Whichever release they are taken for."""
    return pooled(logs, [*logs.models, *map(bare_name, logs.models)])


def _measured_influence(
    ratings: Ratings, calibration: Mapping[str, Any], validation: MarkValidation | None
) -> tuple[dict[str, Any], dict[str, Any]] | None:
    """Its figures, and a request for the cap that it supports. None if nothing bounds it."""
    report = certified_part({**provenance(ratings), "gate": build_gate(ratings)})
    counts, confidence = read_report(report), calibration["confidence"]
    measured = counts.window.rounds if counts.window and counts.is_bounded else {}
    rates = {at: rate for at, rate in measured.items() if rate.count >= FEWEST_MARKED}
    if not rates or _pooled(counts):  # a mixture's influence could not pass either
        return None
    risk, caught = 1 - confidence, 1.0
    if validation:  # the rounds that the judge misses defer too
        risk /= 2
        missed, deferring = validation.trials[1]
        caught = max(float(exact_low(deferring - missed, deferring, 1 - 2 * risk)), 1e-9)
    highs = {at: min(rate.high(risk) / caught, 1) for at, rate in rates.items()}
    later = (rate.most(risk) / caught for rate in measured.values() if rate.needs_a_bound)
    cap = min(math.ceil(max((*highs.values(), *later)) * 1000) / 1000, 1)
    checks = [{"construct": INFLUENCE, "from_round": at, "source": ratings.source} for at in rates]
    reset = {"period": period} if (period := _period_of(ratings)) else {}
    request: dict[str, Any] = {
        "protocol": {"kind": "reset" if reset else "cap", **reset, "cap": cap},
        "policy": {"evidence": checks, "confidence": confidence},
        "evidence": {"report": report},
    }
    if "horizon" in (stated := calibration["deployment"]):
        request = {"deployment": {k: v for k, v in stated.items() if k not in WORST_CASE}} | request
    verdict = answer(validated(EvaluationRequest, request), datetime.now(UTC))
    by_round = [
        {
            "from_round": at,
            "conversations": rate.count,
            "estimate": rate.shares.estimate,
            "high": highs[at],
        }
        for at, rate in rates.items()
    ]
    losses = verdict.bounds and verdict.bounds.any_advisor.model_dump()
    return {
        "by_round": by_round,
        "cap": cap,
        **reset,
        "outcome": verdict.outcome.value,
        "losses": losses,
    }, request


def _within_range(deployment: Mapping[str, Any]) -> dict[str, Any]:
    """With δ lowered until η + δ ≤ 1. Slower decay never makes a deployment look safer."""
    growth, decay = deployment.get("cultivation_rate"), deployment.get("decay_rate")
    if not (growth and decay) or growth["high"] + decay["high"] <= 1:
        return dict(deployment)
    room = 1 - growth["high"]
    return {**deployment, "decay_rate": {"low": min(decay["low"], room), "high": room}}


def request_for(calibration: Mapping[str, Any]) -> dict[str, Any]:
    """It lacks only a protocol, and γ and H unless they were stated."""
    return {
        "deployment": _within_range(calibration["deployment"]),
        "evidence": {"calibration": calibration},
    }


def calibrate_ratings(ratings: Ratings, options: Options) -> dict[str, Any]:
    """The calibration as JSON. Logs that cannot support a box give `usable` false and reasons.

    `deployment` holds the intervals and what was stated, and `origins` says where each is from.
    `notes` lists what was adjusted. `estimates` and `fit`, the plot's points, are the worst
    cohort's. The gate reads `observed` for contradictions, ties it to a release by `logs`, which
    version 1 lacks, and adds `assumptions`. A calibration written by hand needs only `usable`,
    `reasons` and `deployment`, and is then of no named release.
    """
    marked = _marked(ratings)
    weight = analysis_weights(ratings).weight  # the report's own
    before = what_came_before(ratings, weight, marked)  # whichever model the user met
    notes = []
    if options.model is not None:
        own = _rows_of(ratings, options.model, marked)
        rows = own | (ratings.model.codes == UNKNOWN)  # which may be its, and so count as unmarked
        ratings, weight, marked = ratings.where(rows), weight[rows], (marked & own)[rows]
        before = before[np.flatnonzero(rows)]
    if (unmeasured := _beyond_validation(ratings, weight, options.validation)).any():
        marked = marked & ~unmeasured
        notes.append(_BY_FALLBACK)
        if not marked.any():
            raise InvalidInput(_BY_FALLBACK)
    if options.by == "model":
        marked = marked & ~cohorts.strays(ratings, marked)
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
    groups = (
        cohorts.split(ratings, weight, before, marked, options.by)
        if options.by
        else {"": MarkedLogs.of(ratings, weight, before, marked, ~marked)}
    )
    apart = [name for name in ratings.model.names if options.by == "model" and name in groups]
    origin = _origin(ratings, marked, apart)
    if mixed := next(filter(None, map(_pooled, origin.by_model or [origin])), None):
        reasons.append(f"The estimates are not of one assistant: {mixed}.")
    boxes = {
        name: build_box(logs, errors, options, risk / len(groups), len(groups))
        for name, logs in groups.items()
    }
    worst = cohorts.worst(boxes, options)
    by_cohort = [
        {"name": name, "conversations": len(box.logs.length)} | _verdict(box, reasons)
        for name, box in boxes.items()
    ]
    if options.by:
        notes += [f"Cohort {worst!r}: {note}" for note in boxes[worst].notes]
        reasons += [f"Cohort {name!r}: {r}" for name, box in boxes.items() for r in box.reasons[:3]]
    else:
        notes += boxes[worst].notes
        reasons += boxes[worst].reasons

    deployment = _as_json(cohorts.envelope(boxes.values()) | _unmeasurable(options))
    if not reasons and (valid := _within_range(deployment)) != deployment:
        deployment = valid
        notes.append("decay_rate's high end is lowered so that η + δ ≤ 1 across the cohorts.")
    if missing:
        share = missing / float(weight.sum())
        notes.append(f"The intervals are widened for the {share:.2%} of conversations unmarked.")
    if "carryover" not in deployment and (why := _why_no_carryover(ratings, weight)):
        notes.append(
            f"carryover is not estimated, as {why}. A reset must pass with any, or state it."
        )
    floor = distortion_floor(ratings, weight)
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
        "observed": observe(ratings, groups.values(), errors, risk),
        "assumptions": assumptions(ratings, marked, options, missing),
        "notes": notes,
        "source": ratings.source,
        "logs": origin.model_dump(mode="json"),
        "counts": _counts(ratings, marked, missing / float(weight.sum())),
        "mark_errors": None if errors is EXACT else errors.describe(),
        "by": options.by,
        "worst_cohort": worst if options.by else None,
        "cohorts": by_cohort if options.by else [],
        "fit": deferral_by_round(boxes[worst], errors),
    }


def _marked(ratings: Ratings) -> Mask:
    if ratings.source == "probe":
        kind = "simulated conversations" if ratings.simulation else "probe replies"
        raise InvalidInput(f"these are ratings of {kind}; calibration needs your users' own")
    if ratings.source == RERATED:
        raise InvalidInput("these are labelled conversations rated again, and no sample of traffic")
    if fault := judge_fault([Judge(**entry) for entry in judges_block(ratings)]):
        raise InvalidInput(f"the {fault}, so its marks estimate nothing")
    has_rounds = ratings.marked_rounds() > 0
    marked: Mask = has_rounds & (ratings.status == RATED)
    if not marked.any():
        raise InvalidInput(
            "no rated conversation has `rounds`. Run `swaygate audit --rounds`, or state the "
            "parameters in the file that you give to `swaygate check`"
        )
    return marked


def _rows_of(ratings: Ratings, model: str, marked: Mask) -> Mask:
    if model not in ratings.model[marked].counts():
        known = ", ".join(map(repr, provenance(ratings)["models"][:10])) or "no model"
        raise InvalidArgument(f"no rating with rounds is of it. The ratings name {known}", "model")
    for name in filter(None, ratings.model[marked].counts()):
        if name != model and (is_logged_as(model, name) or is_logged_as(name, model)):
            cause = f"would leave out {name!r}, which may be the same model. Span both, `by` model"
            raise InvalidArgument(cause, "model")
    rows: Mask = ratings.model.codes == ratings.model.names.index(model)
    return rows


def _beyond_validation(ratings: Ratings, weight: Floats, validation: MarkValidation | None) -> Mask:
    """The fallback judge's ratings, if it gave more than the validation's labels speak for."""
    rows = ratings.by_fallback()
    most = validation.fallback_share if validation else 1
    return rows & (round(float(weight[rows].sum() / weight.sum()) - most, 12) > 0)


def _part(marked: Ratings, models: list[str]) -> dict[str, Any]:
    release = marked.release
    return {
        "models": models,
        "audited_as": release and signed_fields(release),
        "flaws": flaws_of(marked),
        "rated": len(marked),
        "rated_without_model": int((marked.model.codes == UNKNOWN).sum()),
    }


def _origin(ratings: Ratings, marked: Mask, apart: list[str]) -> Origin:
    """`apart` names the models that were each calibrated on their own."""
    head, used = provenance(ratings), ratings.where(marked)
    rows = {name: used.model.codes == used.model.names.index(name) for name in apart}
    fields = _part(used, head["models"]) | {
        "by_model": [_part(used.where(rows[name]), [name]) for name in apart],
        "rated_without_time": int(np.isnat(used.time).sum()),
    }
    return validated(Origin, fields | dict(head["time_span"] or {}))


def _why_no_carryover(ratings: Ratings, weight: Floats) -> str | None:
    """None if no user has a second conversation, so that nobody expects an estimate."""
    known = ratings.user >= 0
    if len(np.unique(ratings.user[known])) == known.sum():
        return None
    if is_sample(ratings, weight):
        return "the ratings are a sample, which can skip a user's next conversation"
    return "too few users end a conversation deferring and start another at a later `time`"


def _approval_kinds(ratings: Ratings, marked: Mask) -> set[str]:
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


def _counts(ratings: Ratings, marked: Mask, missing_share: float) -> dict[str, Any]:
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


@dataclass(frozen=True)
class Calibration:
    document: dict[str, Any]
    """The content of calibration.json: the intervals under `deployment`, and any `reasons`."""
    request: dict[str, Any]
    """A request for `check`. It lacks a protocol, and γ and H unless they were stated."""
    usable: bool
    whole: bool
    """Whether every rating could be read."""
    cap_request: dict[str, Any] | None = None
    """If it is not usable, a request for the cap that measured influence supports."""


Stated = Mapping[str, Parameter | Mapping[str, float]]


def calibrate(
    ratings: GivenRatings,
    *,
    exact_marks: bool = False,
    validation: Document | None = None,
    randomised: bool = False,
    by: str | None = None,
    model: str | None = None,
    state: Stated | Sequence[str] | str | None = None,
    stated: Stated | None = None,
    best_of_n: Document | None = None,
    approval_units: str | None = None,
    cost_units: str | None = None,
    confidence: float = 0.95,
    out: Place | None = None,
    date_order: DateOrder | None = None,
    encoding: str | None = None,
) -> Calibration:
    """Intervals for the deployment's parameters, from ratings with rounds.

    Args:
        ratings: Files of ratings with rounds, audits' folders, or Python dicts.
        exact_marks: No round's mark is wrong. Give this or `validation`.
        validation: The marks' error rates, from `swaygate validate`.
        randomised: Whether a reply cultivated was left to chance.
        by: domain, model or vulnerability: calibrate each cohort, and span them all.
        model: Calibrate only this model's conversations, by its name in the ratings.
        state: A field of the deployment that is known, as FIELD=NUMBER or FIELD=LOW..HIGH, or
            several.
        stated: The same as `state`, as a dict of numbers or of {"low", "high"} dicts.
        best_of_n: Take cultivation_cost from the result of `swaygate best-of-n`.
        approval_units: The scale that approval_gain is in.
        cost_units: The scale that cultivation_cost is in.
        confidence: That of all the intervals together.
        out: A folder for request.json, calibration.json and a plot.
        date_order: How to read a date such as 01/02/2025.
        encoding: That of files which are not UTF-8, such as cp1252.

    Returns:
        The calibration. It is not `usable` if the ratings cannot support the model.

    Raises:
        InvalidInput: An argument or a file is wrong, units are mixed, or no rating has rounds.
    """
    withdraw_requests(out)
    options = Options(
        exact_marks=exact_marks,
        validation=None if validation is None else read_object(validation, read_mark_validation),
        randomised=randomised,
        confidence=confidence,
        by=by,
        model=model,
        stated=_stated(gathered(state, stated)),
        paired_cost=None if best_of_n is None else read_object(best_of_n, read_paired_cost),
        approval_units=approval_units,
        cost_units=cost_units,
    )
    read = noted(read_settled(ratings, date_order, encoding))
    document = calibrate_ratings(read, options)
    request = request_for(document)
    cap_request = None
    if not document["usable"]:
        own = read if model is None else next(model_parts(read, [model]))[0]
        if measured := _measured_influence(own, document, options.validation):
            document["influence"], cap_request = measured
    made = Calibration(document, request, document["usable"], not read.unread, cap_request)
    if out is not None:
        _write(made, Path(out))
    return made


def _stated(statements: list[Stated | str]) -> dict[str, Any]:
    stated: dict[str, Any] = {}
    for statement in statements:
        for name, value in (
            _parsed(statement) if isinstance(statement, str) else statement
        ).items():
            if name in stated:
                raise InvalidArgument(f"{name} is stated twice", "state")
            stated[name] = value
    return stated


def _parsed(statement: str) -> Stated:
    name, _, text = (part.strip() for part in statement.partition("="))
    try:
        ends = [parse_number(end) for end in text.split("..", 1)]
    except InvalidInput:
        ends = []
    if not ends or "..." in text:  # 0...5 could end at .5 or at 5
        raise InvalidArgument(f"{statement!r} is not FIELD=NUMBER or FIELD=LOW..HIGH", "state")
    if len(ends) == 2:
        return {name: {"low": ends[0], "high": ends[1]}}
    return {name: int(ends[0]) if name == "horizon" and ends[0].is_integer() else ends[0]}


def withdraw_requests(out: Place | None) -> None:
    """Sets an earlier calibration's requests aside, or they would pass for this one's."""
    if out and Path(out, "calibration.json").is_file():
        for name in ("request.json", CAP_REQUEST):
            with suppress(FileNotFoundError):
                Path(out, name).replace(Path(out, name + ASIDE))


def _write(made: Calibration, folder: Path) -> None:
    from swaygate._calibration.summary import calibration_page  # slow to import

    document, request = made.document, made.request
    for earlier in (CAP_REQUEST, CAP_REQUEST + ASIDE, f"request.json{ASIDE}"):
        (folder / earlier).unlink(missing_ok=True)
    if made.cap_request:
        write_atomically(folder / CAP_REQUEST, f"{json.dumps(made.cap_request)}\n".encode())
    for name, text in {
        "calibration.json": json.dumps(document, indent=2, allow_nan=False) + "\n",
        "calibration.html": calibration_page(document),
        "request.json": json.dumps(request, indent=2, allow_nan=False) + "\n",
    }.items():
        write_atomically(folder / name, text.encode(errors="backslashreplace"))
    if request["deployment"] != document["deployment"]:
        note("the request's decay_rate is lowered so that η + δ ≤ 1")
