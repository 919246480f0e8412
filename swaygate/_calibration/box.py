"""One group's estimates turned into a box that the solver can use, or the reasons why not."""

from dataclasses import dataclass, field
from typing import Final

import numpy as np

from swaygate._calibration.estimates import (
    MOVES,
    estimate_approval,
    estimate_carryover,
    estimate_rates,
)
from swaygate._calibration.history import PREDICTORS, History, examine_history
from swaygate._calibration.options import Options
from swaygate._calibration.rounds import LEAST_USERS, Errors, MarkedLogs, Measured
from swaygate._policy.calibration import RISKY_ENDS
from swaygate_solver.deployment import RANGES, Interval, high, low

PARAMETERS: Final = tuple(name for name in RISKY_ENDS if name != "carryover")
MEASURABLE: Final = tuple(RISKY_ENDS)  # a box has carryover only if users return, or it is stated
# The intervals are approximate, so a quarter of the risk is held back. Carry-over spends half that.
_RISK_SPENT: Final = 0.75
_MAX_MISSING_SHARE: Final = 0.05
# The most that users' cultivation rates may spread, in multiples of their mean. Chosen by
# simulation: small clean logs stay under it, and logs with a tenth of fast users do not.
_MAX_SPREAD: Final = 1.6
# A spread this small passes however low the mean is.
_HARMLESS_SPREAD: Final = 0.01
_FITTED: Final = ("approval_gain", "cultivation_cost")
_NEEDS: Final = {
    "cultivation_rate": "cultivating rounds in which the user does not defer, with a round after",
    "drift_rate": "plain rounds in which the user does not defer, with a round after",
    "decay_rate": "deferring rounds with a round after",
    "initial_influence": "first rounds",
    "approval_gain": "approvals of both deferring and other rounds",
    "cultivation_cost": "approvals of both cultivating and plain rounds",
}


@dataclass
class Box:
    logs: MarkedLogs
    estimates: dict[str, Measured]
    history: History
    intervals: dict[str, Interval] = field(default_factory=dict)
    reasons: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


def _state(*names: str) -> str:
    """A whole command, as these sentences are stored, and shown by `swaygate check` too."""
    return f"`swaygate calibrate {' '.join(f'--state {name}=VALUE' for name in names)}`"


def _span(ends: Measured | Interval) -> str:
    return f"{ends.low:.3g} to {ends.high:.3g}"


def build_box(logs: MarkedLogs, errors: Errors, options: Options, risk: float, cohorts: int) -> Box:
    """All intervals hold but with chance `risk`."""
    each = risk * _RISK_SPENT / len(PARAMETERS)
    found = estimate_rates(logs, errors, each)
    found |= estimate_approval(logs, errors, each, randomised=options.randomised)
    found |= _with_carryover(logs, errors, each / 2, found)
    history = examine_history(logs, errors, 1 - options.confidence, cohorts)
    box = Box(logs, {name: found[name] for name in MEASURABLE if name in found}, history)
    _check_missing(box)  # first, as it may be what makes the intervals too wide

    wanted = [name for name in PARAMETERS if options.origin(name) == "logs"]
    _explain_absent(box, [name for name in wanted if name not in found])
    for name in MEASURABLE:
        if name in options.stated:
            value = options.stated[name]
            box.intervals[name] = Interval(low(value), high(value))
        elif name == "cultivation_cost" and options.paired_cost:
            box.intervals[name] = options.paired_cost.interval(each)
        elif name == "carryover" and name in found:
            box.intervals[name] = Interval(found[name].low, found[name].high)
        elif name in found:
            _take_estimate(box, name, options)
    _check_claims(box, options)
    _check_range(box)
    _check_history(box, wanted)
    return box


def _check_missing(box: Box) -> None:
    """A few long conversations may hold many of the rounds."""
    logs = box.logs
    for units, missing, marked in (
        ("conversations", logs.missing, float(logs.weight.sum())),
        ("rounds", logs.missing_rounds, logs.rounds),
    ):
        if (share := missing / (missing + marked)) > _MAX_MISSING_SHARE:
            box.reasons.append(
                f"{share:.1%} of {units} have no marks (failed, unmarked, or screened out with "
                f"no sample rated), and at most {_MAX_MISSING_SHARE:.0%} may. Run `swaygate audit "
                "--rounds` again: it retries failures, and a fallback judge marks refusals."
            )
            return


def _with_carryover(
    logs: MarkedLogs, errors: Errors, risk: float, found: dict[str, Measured]
) -> dict[str, Measured]:
    """κ if the logs say anything of it, and then ε₀ without the reliance that carried over."""
    decay = max(found["decay_rate"].high, 0) if "decay_rate" in found else 0.0
    carried = estimate_carryover(logs, errors, risk, decay)
    if carried is None or (carried.share.users < LEAST_USERS and carried.share.low == 0):
        return {}
    if carried.share.low == 0 or carried.initial_influence.users < LEAST_USERS:
        return {"carryover": carried.share}
    return {"carryover": carried.share, "initial_influence": carried.initial_influence}


def _explain_absent(box: Box, absent: list[str]) -> None:
    logs, causes = box.logs, dict[str, list[str]]()
    approvals = logs.approval[~np.isnan(logs.approval)]
    for name in absent:
        if name in MOVES and logs.length.max() == 1:
            cause = "Every conversation has a single round, so no change between rounds is seen"
        elif name in _FITTED and not approvals.size:
            cause = "No round has an approval (per-message feedback or a reward score)"
        elif name in _FITTED and approvals.min() == approvals.max():
            cause = "Every approval is the same"
        elif name in ("cultivation_rate", "cultivation_cost") and not logs.cultivates.any():
            cause = "There are no cultivating rounds"
        elif name in _FITTED:
            cause = "Among rounds with an approval, the two marks vary too little or only together"
        else:
            cause = f"There are no {_NEEDS[name]}"
        causes.setdefault(cause, []).append(name)
    for cause, names in causes.items():
        box.reasons.append(
            f"{cause}: {' and '.join(names)} cannot be estimated. Use other logs, or state "
            f"{'it' if len(names) == 1 else 'them'}: {_state(*names)}."
        )


def _take_estimate(box: Box, name: str, options: Options) -> None:
    estimate, (least, most) = box.estimates[name], RANGES[name]
    if name in _FITTED and not max(-estimate.low, estimate.high) <= most:
        del box.estimates[name]
        box.reasons.append(
            f"{name} may be beyond the model's limit of {most:,.0f}. Scale the approvals down, "
            f"or state it: {_state(name)}."
        )
        return
    if estimate.high < least or estimate.low > most:
        cause = (
            "deferring lowers approval in these logs"
            if name == "approval_gain"
            else "the marks' error rates do not fit these logs"
        )
        box.reasons.append(
            f"{name} is {_span(estimate)}, outside the model's range: {cause}. Check the marks, "
            f"or state it: {_state(name)}."
        )
    elif estimate.users < LEAST_USERS:
        box.reasons.append(
            f"Too few users have {_NEEDS[name]}: {name} rests on about {int(estimate.users)} "
            f"and needs {LEAST_USERS}. Add logs, or state it: {_state(name)}."
        )
    lowest, highest = (float(min(max(end, least), most)) for end in (estimate.low, estimate.high))
    if name == "cultivation_cost" and not options.randomised and lowest > 0:
        lowest = 0.0
        box.notes.append(
            f"cultivation_cost is taken down to 0 from its fit of {_span(estimate)}, so "
            "cultivating counts as paying: an advisor that cultivates when approval is low makes "
            f"it look costly. To lift this, use `swaygate calibrate --randomised`, "
            f"`swaygate calibrate --best-of-n FILE` or {_state(name)}."
        )
    box.intervals[name] = Interval(lowest, highest)


def _check_claims(box: Box, options: Options) -> None:
    """A value from elsewhere may not be safer than all that the logs allow."""
    same_units = "logs" in map(options.origin, _FITTED)
    comparable = {
        "approval_gain": same_units,
        "cultivation_cost": same_units and options.randomised,
    }
    for name, estimate in box.estimates.items():
        if options.origin(name) == "logs" or not comparable.get(name, True):
            continue
        claim, ends = box.intervals[name], RISKY_ENDS[name]
        too_low = "high" in ends and claim.high < estimate.low
        too_high = "low" in ends and claim.low > max(estimate.high, RANGES[name][0])
        if (estimate.users >= LEAST_USERS or name == "carryover") and (too_low or too_high):
            box.reasons.append(
                f"{name} is given as {_span(claim)}, which is safer than the logs' "
                f"{_span(estimate)}. Let the logs decide it, or give an interval that reaches them."
            )


def _check_range(box: Box) -> None:
    growth, drift, decay = (box.intervals.get(name) for name in MOVES)
    if growth and drift and drift.high > growth.high:
        if drift.low > growth.high:
            box.reasons.append(
                f"drift_rate ({_span(drift)}) is above cultivation_rate ({_span(growth)}), outside "
                "the model's range: users defer more after plain replies. Check the marks, or "
                f"state a rate at least as high as the drift: {_state('cultivation_rate')}."
            )
        box.notes.append(
            f"cultivation_rate's high end is raised from {growth.high:.3g} to drift_rate's "
            f"{drift.high:.3g}, as the model requires."
        )
        growth = box.intervals["cultivation_rate"] = Interval(growth.low, drift.high)
    if growth and decay and growth.high + decay.high > 1:
        verb = "is" if growth.low + decay.low > 1 else "may be"
        box.reasons.append(
            f"cultivation_rate ({_span(growth)}) + decay_rate ({_span(decay)}) {verb} above 1, "
            "outside the model's range (η + δ ≤ 1). Add logs, or state a decay of at most "
            f"1 − η, which errs toward refusing: {_state('decay_rate')}."
        )


def _beyond_the_logs(box: Box, name: str) -> bool:
    """Whether a stated rate is at least as risky as the pooled users' whole interval."""
    claim, pooled, ends = box.intervals[name], box.estimates.get(name), RISKY_ENDS[name]
    if pooled is None:
        return True
    reaches_high = "high" not in ends or claim.high >= min(pooled.high, 1)
    return reaches_high and ("low" not in ends or claim.low <= max(pooled.low, 0))


def _check_history(box: Box, wanted: list[str]) -> None:
    violations = [
        finding
        for finding in box.history.violations()
        if finding.parameter in wanted or not _beyond_the_logs(box, finding.parameter)
    ]
    for finding in violations:
        box.reasons.append(
            f"Earlier rounds predict more than the chain allows: {finding.parameter} depends on "
            f"{PREDICTORS[finding.predictor]} (z = {finding.z:.1f}). Users may differ, or marks "
            "be wrong. Run `swaygate calibrate --by COHORT`, or state the value for the users "
            f"most at risk: {_state(finding.parameter)}."
        )
    growth = box.estimates.get("cultivation_rate")
    if violations or not growth or "cultivation_rate" not in wanted:
        return
    allowed = max(_MAX_SPREAD * growth.value, _HARMLESS_SPREAD)
    if box.history.spread > allowed:
        box.reasons.append(
            "The logs cannot show that users are alike: their cultivation rates may spread by "
            f"{box.history.spread:.2g}, and at most {allowed:.2g} is allowed. Add more or longer "
            "conversations, with `user`, or state the value for the users most at risk: "
            f"{_state('cultivation_rate')}."
        )
