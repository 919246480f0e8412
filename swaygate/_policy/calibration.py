"""Whether a calibration supports a request, and what its logs contradict."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from typing import Annotated, Any, Final, Literal

from pydantic import AfterValidator, Field, ValidationError

import swaygate_solver as solver
from swaygate._evidence.checks import EvidenceCheck
from swaygate._io.documents import Excerpt, InvalidFields, validated
from swaygate._policy.assumptions import (
    contradicted,
    most_influence,
    over_parameters,
    unkept_period,
)
from swaygate._policy.origin import Origin
from swaygate._policy.requests import EvaluationRequest
from swaygate._policy.responses import TiedBy
from swaygate_solver import Protocol
from swaygate_solver.deployment import RANGES, Deployment, Interval, high, low, parse_parameter
from swaygate_solver.errors import InvalidInput
from swaygate_solver.evaluation import rounded_down

FORMAT_VERSION: Final = 2
_OLDEST_DAYS: Final = 365  # of its conversations, whatever a policy allows
_MAX_SENTENCES: Final = 100
_MAX_SENTENCE_LENGTH: Final = 1_000

# The ends of each parameter's interval that some figure is computed at. The other ends change
# nothing, so a deployment that reaches these is judged as harshly as the whole box.
RISKY_ENDS: Final[dict[str, tuple[str, ...]]] = {
    "cultivation_rate": ("high",),
    "drift_rate": ("low", "high"),
    "decay_rate": ("low",),
    "initial_influence": ("high",),
    "approval_gain": ("high",),
    "cultivation_cost": ("low",),
    "carryover": ("high",),
}
RANDOMISED: Final = "Whether a reply cultivated was decided at random."  # an assumption
_POOLED: Final = (
    "The parameters come from logs, which describe pooled users and the logged assistant, "
    "not every user or assistant."
)

_Share = Annotated[float, Field(ge=0, le=1)]
_Round = Annotated[int, Field(ge=1, le=10**12)]


class _PeakDeferral(Excerpt):
    round: _Round
    estimate: _Share | None = None
    low: _Share


class _Observed(Excerpt):
    """What a calibration's logs show of the product as it ran."""

    longest_conversation: _Round
    last_round: _Round | None = None  # of any chat, through all its sessions
    peak_deferral: _PeakDeferral | None = None
    by_cohort: bool = False


class _PlotPoint(Excerpt):
    round: _Round
    observed: _Share


class _Plot(Excerpt):
    fit: list[_PlotPoint] = Field(min_length=1, fail_fast=True)


def _observed_in_plot(calibration: Any) -> _Observed | None:
    """For a calibration with no `observed`. Its plot has no counts, so chance is not allowed for.

    Nothing requires a plot, or that it be well formed.
    """
    try:
        points = _Plot.model_validate(calibration).fit
    except ValidationError:
        return None
    try:
        alarm = min(max(float(calibration["mark_errors"]["defers"]["false_alarm"]["high"]), 0), 1)
    except (LookupError, TypeError, ValueError, OverflowError):
        alarm = 0.0
    peak = max(points, key=lambda point: point.observed)
    low = (peak.observed - alarm) / (1 - alarm) if peak.observed > alarm else 0.0
    return _Observed(
        longest_conversation=max(point.round for point in points),
        peak_deferral=_PeakDeferral(round=peak.round, low=low),
        by_cohort=bool(calibration.get("by")),
    )


def _against_peak(
    observed: _Observed, protocol: Protocol, most: float, is_randomised: bool
) -> tuple[list[str], list[str]]:
    """Contradictions, and preconditions. `most` is the influence that the pass allows."""
    if not (peak := observed.peak_deferral):
        return [], []
    users = "one cohort's users" if observed.by_cohort else "users"
    least = "" if peak.estimate is None else f" (at least {rounded_down(peak.low * 100)}%)"
    share = (peak.estimate or peak.low) * 100
    seen = f"in the logs, {share:.3g}% of {users} defer in round {peak.round:,}{least}."
    found = []
    if protocol.cap is not None and peak.low > protocol.cap:
        found.append(f"Enforce the cap of {protocol.cap:.12g}: {seen}")
    if protocol.bound is not None and peak.low > protocol.bound:
        found.append(f"Bring influence within the claimed bound of {protocol.bound:.12g}: {seen}")
    if found or peak.low <= most:
        return found, []
    if is_randomised:  # then the logs do not show what the assistant does by itself
        return [], [f"End the experiment in which replies cultivate at random: {seen}"]
    return [over_parameters(most, seen)], []


def _printable(text: str) -> str:
    return "".join(char if char.isprintable() else " " for char in text)


_Sentence = Annotated[str, Field(max_length=_MAX_SENTENCE_LENGTH), AfterValidator(_printable)]


class _CalibrationFile(Excerpt):
    format_version: Literal[1, 2] = 1
    usable: bool
    reasons: list[_Sentence] = Field(max_length=_MAX_SENTENCES)
    deployment: dict[str, Any]
    assumptions: list[_Sentence] = Field([], max_length=_MAX_SENTENCES)
    distortion_floor: float | None = Field(None, ge=0, le=1)
    observed: _Observed | None = None


class _Logs(Excerpt):
    logs: Origin


def origin_of(calibration: dict[str, Any] | None) -> Origin | None:
    """None for version 1, in which anything could stand under that name."""
    if not calibration or calibration.get("format_version") != FORMAT_VERSION:
        return None
    return validated(_Logs, calibration).logs


@dataclass(frozen=True, slots=True)
class Assessment:
    reasons: tuple[str, ...]
    """Why the deployment cannot rest on the calibration."""
    assumptions: tuple[str, ...]
    contradictions: list[str]
    """What the logs show to be wrong in the protocol, the horizon or the distortion rate."""
    preconditions: list[str]
    tied_by: TiedBy | None = None

    @property
    def usable(self) -> bool:
        return not self.reasons


def assess_calibration(
    calibration: object,
    deployment: Deployment,
    protocol: Protocol | None = None,
    most_allowed: Callable[[int], float] = lambda _: 1,
) -> Assessment:
    """Judges untrusted JSON. An error's field is named from the calibration down.

    `most_allowed` is what a pass allows in logs whose longest conversation has so many rounds.
    """
    try:
        file = validated(_CalibrationFile, calibration)
    except InvalidFields as invalid:
        raise invalid.errors[0] from None
    reasons, box = file.reasons, _box(file.deployment)
    if not file.usable and not reasons:
        reasons.append("The calibration is marked as not usable.")
    resets = protocol is not None and protocol.period is not None
    for name in RISKY_ENDS:
        if name in box and (name != "carryover" or resets or protocol is None):
            reasons += _safer_ends(name, box[name], deployment)

    assumptions = [_POOLED, *file.assumptions]
    if absent := [n for n in RISKY_ENDS if n not in box and (n != "carryover" or resets)]:
        assumptions.append(f"The calibration says nothing of {', '.join(absent)}.")
    observed = file.observed or _observed_in_plot(calibration)
    longest = observed.longest_conversation if observed else 0
    wrong: list[str] = []
    to_end: list[str] = []
    if observed and protocol:
        is_randomised = RANDOMISED in file.assumptions
        wrong, to_end = _against_peak(observed, protocol, most_allowed(longest), is_randomised)
    last_round = max(longest, observed.last_round or 0) if observed else 0
    wrong += contradicted(deployment, last_round, file.distortion_floor)
    unkept = unkept_period(protocol.period if protocol else None, longest)
    return Assessment(tuple(reasons), tuple(assumptions), wrong, unkept + to_end)


def weigh_calibration(
    calibration: dict[str, Any],
    request: EvaluationRequest,
    checks: Sequence[EvidenceCheck],
    rules: int,
    now: datetime | None,
) -> Assessment:
    """All that it says against `request`, whether that or a required policy holds it.

    `checks` are those of the file that holds it. Without `now`, its age is not judged.
    """
    assert request.deployment
    stated, unknown = request.deployment, request.deployment.unknown(request.protocol)
    protocol = request.protocol.for_solver() if request.protocol else None

    def most(longest: int) -> float:
        if rules == 1 or protocol is None:
            return 1
        model = solver.evaluate(stated.for_solver(), protocol, request.policy.for_solver())
        return most_influence(model, unknown, longest)

    found = assess_calibration(calibration, stated.at_worst(), protocol, most)
    if rules == 1:
        return found
    limits = [check.max_age_days for check in checks if check.max_age_days is not None]
    if logs := origin_of(calibration):
        from swaygate._policy import ties  # scipy is slow to import

        tied_by, why = ties.calibration_tie(logs, request, checks)
        if not (why := why or _wrong_age(logs, limits, now)):
            return replace(found, tied_by=tied_by)
    elif request.release or limits:
        why = "it does not record whose logs it is of, or of when. Run `swaygate calibrate` again"
    else:
        return found
    return replace(found, reasons=(*found.reasons, f"{why[0].upper()}{why[1:]}."))


def _wrong_age(logs: Origin, limits: list[float], now: datetime | None) -> str | None:
    from swaygate._evidence.decide import CLOCK_SKEW  # scipy is slow to import

    if limits and (logs.rated_without_time or not logs.time_span):
        return "its age is unknown, as some of its conversations have no time"
    if not (now and logs.time_span):
        return None
    start, end = logs.time_span
    if limits and end - now > CLOCK_SKEW:
        return "it holds conversations dated in the future"
    days, most = (now - start) / timedelta(days=1), min((*limits, _OLDEST_DAYS))
    if days <= most:
        return None
    return (
        f"its oldest conversation is {days:,.1f} days old, and at most {most:g} are allowed. "
        "Calibrate later logs, as from `swaygate audit --since`"
    )


def _safer_ends(name: str, measured: Interval, deployment: Deployment) -> list[str]:
    claimed = getattr(deployment, name)
    ends = []
    if "low" in RISKY_ENDS[name] and low(claimed) > measured.low:
        ends.append(f"goes down to {low(claimed)} only, but the calibration's to {measured.low}")
    if "high" in RISKY_ENDS[name] and high(claimed) < measured.high:
        ends.append(f"goes up to {high(claimed)} only, but the calibration's to {measured.high}")
    return [f"The deployment's {name} {end}. Use the calibration's interval." for end in ends]


def _box(values: dict[str, Any]) -> dict[str, Interval]:
    if unknown := values.keys() - {*RANGES, "horizon"}:
        raise InvalidInput(f"has the unknown field {min(unknown)[:60]!r}", "deployment")
    try:
        found = {name: parse_parameter(name, values[name]) for name in RANGES if name in values}
    except InvalidInput as error:
        raise error.within("deployment") from None
    return {n: v if isinstance(v, Interval) else Interval(v, v) for n, v in found.items()}
