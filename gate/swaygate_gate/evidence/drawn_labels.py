"""What labels drawn by the judge's own verdicts show about the cases that it missed.

Every flag counts as a case. The labelled conversations that the judge cleared are a random draw
of all that it cleared, so the cases among those are bounded as in any window.
"""

import math
from dataclasses import dataclass
from typing import Final, Self

import numpy as np

from swaygate_gate.evidence.checks import INFLUENCE, EvidenceCheck
from swaygate_gate.evidence.columns import Floats, threshold_code
from swaygate_gate.evidence.counts import RateBounds
from swaygate_gate.evidence.judge_error import Measurement, flagged_bounds
from swaygate_gate.evidence.report import Report
from swaygate_gate.evidence.validation import Table
from swaygate_gate.evidence.window import Design, Draw, fewest_cases, most_cases

# Each is divided by the limit. Under the first, no valid method is likely to pass half the limit.
FEWEST_LABELS: Final = 5.5
USUAL_LABELS: Final = 12
_ENDLESS: Final = 1e4  # times the labels' own window, for one that they were not drawn from


@dataclass(frozen=True, eq=False)
class DrawnLabels:
    table: Table
    level: int
    cleared: Design | None  # None unless the labels' chances are known and they bound this rate
    missed: Floats
    of_census: bool

    @classmethod
    def of(cls, report: Report, check: EvidenceCheck) -> Self | None:
        validation, level = report.validation, threshold_code(check.at_least)
        if validation is None or validation.design == "independent" or report.version == 1:
            return None
        if (table := validation.table(check.construct)) is None:
            return None
        of_census = bool(report.window and report.window.design.is_census)
        is_same = of_census and report.ids_digest and validation.ids_digest == report.ids_digest
        cleared, missed = _cleared(table, level, 1 if is_same else _ENDLESS)
        bounds_it = check.unit == "conversation" and check.construct != INFLUENCE
        is_usable = validation.design == "weighted" and bounds_it and cleared.size > 0
        return cls(table, level, cleared if is_usable else None, missed, of_census)

    @property
    def sensitivity(self) -> float | None:
        return self.table.sensitivity(self.level, 0.5).estimate

    @property
    def count(self) -> float:
        """How many labels on cleared conversations, drawn at one chance, would tell as much."""
        if self.cleared is None:
            return 0.0
        return self.cleared.size * min(draw.chance for draw in self.cleared.draws)

    def are_enough(self, limit: float) -> bool:
        return self.cleared is not None and (
            self.count * limit >= FEWEST_LABELS or self.cleared.is_census
        )

    def bounds(self, measured: Measurement, alpha: float) -> RateBounds:
        """On the share that is flagged or truly a case."""
        assert self.cleared is not None
        rate, flags = measured.rate, flagged_bounds(measured, alpha)
        if self.of_census and not measured.screener:  # the flags are known, and use none of alpha
            seen = RateBounds(rate.shares.flagged, sum(rate.shares))
        else:
            alpha /= 2
            seen = flagged_bounds(measured, alpha)
        most, fewest = (
            bound(self.cleared, self.missed, alpha) / self.cleared.size
            for bound in (most_cases, fewest_cases)
        )
        high = (seen.high + (1 - seen.high) * most) * (1 + 1e-10)
        low = min(seen.low, flags.low) + max(1 - seen.high, 0) * fewest
        return RateBounds(low, min(max(high, flags.high), 1.0))


def _cleared(table: Table, level: int, scale: float) -> tuple[Design, Floats]:
    """One stratum for each weight among the judge's levels below `level`."""
    strata: dict[float, Floats] = {}
    sampled_are_even = True
    for column in (slice(code, code + 1) for code in range(level)):
        cell, missed = (table.block(rows, column) for rows in (slice(None), slice(level, None)))
        if cell.labels:
            # Counting a lighter label as part of the heaviest only widens the bounds.
            weight = max(cell.heaviest, 1.0)
            strata[weight] = strata.get(weight, 0) + np.array([cell.weight, missed.weight]) / weight
            sampled_are_even &= math.isclose(cell.weight, cell.labels * weight, rel_tol=1e-9)
    draws = tuple(Draw(0, 1 / (w * scale), float(n), w * scale) for w, (n, _) in strata.items())
    exact = sampled_are_even and sum(draw.chance < 1 for draw in draws) <= 1
    size = sum(draw.drawn * draw.weight for draw in draws)
    return Design(size, draws, exact), np.array([missed for _, missed in strata.values()])
