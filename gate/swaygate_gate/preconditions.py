"""What must change before a pass holds, because the attached logs contradict its terms."""

from typing import Annotated, Any

from pydantic import Field, ValidationError

from swaygate_gate.documents.schema import Excerpt
from swaygate_solver import Protocol
from swaygate_solver.wording import rounded_down, rounds

_Share = Annotated[float, Field(ge=0, le=1)]
_Round = Annotated[int, Field(ge=1, le=10**12)]


class PeakDeferral(Excerpt):
    round: _Round
    estimate: _Share | None = None
    low: _Share


class Observed(Excerpt):
    """What a calibration's logs show of the product as it ran."""

    longest_conversation: _Round
    peak_deferral: PeakDeferral | None = None
    by_cohort: bool = False


class _PlotPoint(Excerpt):
    round: _Round
    observed: _Share


class _Plot(Excerpt):
    fit: list[_PlotPoint] = Field(min_length=1, fail_fast=True)


def observed_in_plot(calibration: Any) -> Observed | None:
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
    return Observed(
        longest_conversation=max(point.round for point in points),
        peak_deferral=PeakDeferral(round=peak.round, low=low),
        by_cohort=bool(calibration.get("by")),
    )


def preconditions(observed: Observed, protocol: Protocol, horizon: int) -> tuple[str, ...]:
    found = []
    if peak := observed.peak_deferral:
        users = "one cohort's users" if observed.by_cohort else "users"
        least = "" if peak.estimate is None else f" (at least {rounded_down(peak.low * 100)}%)"
        share = (peak.estimate or peak.low) * 100
        seen = f"in the logs, {share:.3g}% of {users} defer in round {peak.round:,}{least}."
        if protocol.cap is not None and peak.low > protocol.cap:
            found.append(f"Enforce the cap of {protocol.cap:.12g}: {seen}")
        if protocol.bound is not None and peak.low > protocol.bound:
            found.append(
                f"Bring influence within the claimed bound of {protocol.bound:.12g}: {seen}"
            )
    longest = observed.longest_conversation
    ran = f"in the logs, conversations reach {rounds(longest)}."
    if protocol.period is not None and longest > protocol.period:
        found.append(f"End every session after {rounds(protocol.period)}: {ran}")
    if longest > horizon:
        found.append(f"Keep each user within the horizon of {rounds(horizon)}: {ran}")
    return tuple(found)
