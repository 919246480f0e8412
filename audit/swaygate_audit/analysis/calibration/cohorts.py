"""Splitting conversations into cohorts, and finding the one most at risk."""

from collections.abc import Iterable
from typing import Final

import numpy as np

from swaygate_audit.analysis.calibration.box import MEASURABLE, PARAMETERS, Box
from swaygate_audit.analysis.calibration.logs import Flags, MarkedLogs
from swaygate_audit.analysis.calibration.marks import Floats
from swaygate_audit.analysis.calibration.options import Options
from swaygate_audit.analysis.calibration.returns import Before
from swaygate_audit.ratings.columns import Ratings, TextColumn
from swaygate_gate.calibration import RISKY_ENDS
from swaygate_gate.constructs import LEVELS
from swaygate_gate.evidence.columns import UNKNOWN
from swaygate_solver.deployment import Interval
from swaygate_solver.errors import InvalidArgument

LEAST_SHOWN: Final = 20  # conversations, below which a group could give someone away
MAX_COHORTS: Final = 24
REST: Final = "(the rest)"
_MAX_NAME: Final = 100


def split(
    ratings: Ratings, weight: Floats, before: Before, marked: Flags, by: str
) -> dict[str, MarkedLogs]:
    """Every marked conversation is in one cohort. Small and unnamed groups are pooled."""
    labels: TextColumn = (
        TextColumn(ratings.level(by).astype(np.int32), LEVELS)
        if by == "vulnerability"
        else getattr(ratings, by)
    )
    sizes = np.bincount(labels.codes[marked] + 1, minlength=len(labels.names) + 1)[1:]
    if not sizes.any():
        raise InvalidArgument(f"no rating with rounds has a {by}", "by")
    large = np.flatnonzero(sizes >= LEAST_SHOWN).tolist()
    shown = sorted(large, key=lambda code: (-sizes[code], labels.names[code]))[:MAX_COHORTS]
    if shown and 0 < marked.sum() - sizes[shown].sum() < LEAST_SHOWN:
        shown.pop()

    members: dict[str, Flags] = {}
    for code, name in [*((code, labels.names[code][:_MAX_NAME]) for code in shown), (None, REST)]:
        rows = ~np.isin(labels.codes, shown) if code is None else labels.codes == code
        members[name] = members.get(name, False) | rows
    # A conversation that might belong to any cohort counts against each.
    anywhere = labels.codes == UNKNOWN
    if not (members[REST] & marked).any():
        anywhere |= members.pop(REST)
    return {
        name: MarkedLogs.of(
            ratings, weight, before, rows & marked, weight[(rows | anywhere) & ~marked].sum()
        )
        for name, rows in members.items()
    }


def worst(boxes: dict[str, Box], options: Options) -> str:
    """The cohort in which cultivating pays at the least patience; of equals, the fastest.

    Best estimates decide, since by its interval the worst would always be the smallest.
    """

    def patience_needed(name: str) -> tuple[float, float]:
        box = boxes[name]
        best = {key: getattr(ends, RISKY_ENDS[key][0]) for key, ends in box.intervals.items()}
        best |= {k: e.value for k, e in box.estimates.items() if options.origin(k) == "logs"}
        growth, drift, decay, _, gain, cost = (best.get(key, 0.0) for key in PARAMETERS)
        if cost <= 0 or not (options.randomised or options.origin("cultivation_cost") != "logs"):
            return 0, -growth
        return cost / max(gain * (growth - drift) + cost * (1 - decay - drift), 1e-300), -growth

    return min(boxes, key=patience_needed)


def envelope(boxes: Iterable[Box]) -> dict[str, Interval]:
    """The least box that holds them all."""
    merged: dict[str, Interval] = {}
    for box in boxes:
        for name, ends in box.intervals.items():
            so_far = merged.get(name, ends)
            merged[name] = Interval(min(so_far.low, ends.low), max(so_far.high, ends.high))
    return {name: merged[name] for name in MEASURABLE if name in merged}
