"""η, η₀, δ and ε₀: each is the share of some kind of round in which an event follows.

Intervals are Korn and Graubard's: Clopper-Pearson at the number of independent rounds that would
give the variance seen between users. Unlike normal intervals they stay open with no events.
"""

from dataclasses import dataclass
from typing import Final

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtri

from swaygate_audit.analysis.calibration.logs import (
    CELLS,
    CULTIVATES,
    DEFERS,
    DEFERS_NEXT,
    MarkedLogs,
)
from swaygate_audit.analysis.calibration.marks import Errors, Floats
from swaygate_audit.analysis.calibration.sums import Measured, UserSums, ratio, student, tabulate
from swaygate_gate.evidence.intervals import clopper_pearson


@dataclass(frozen=True)
class Move:
    """A change of state, from a round with these marks to the next."""

    defers: bool
    cultivates: bool | None  # None: after either kind of reply

    @property
    def marked_open(self) -> NDArray[np.bool_]:
        """By cell, whether the marks say that the move could happen."""
        same_reply = self.cultivates is None or np.equal(CULTIVATES, self.cultivates)
        return np.asarray(np.equal(DEFERS, self.defers) & same_reply)

    @property
    def marked_made(self) -> NDArray[np.bool_]:
        return np.asarray(np.not_equal(DEFERS_NEXT, self.defers))

    def chances(self, errors: Errors) -> Floats:
        """Scenarios × cells: what a step counts as a true chance to make the move."""
        state = errors.defers.truly(self.defers, DEFERS)
        if self.cultivates is None:
            return state
        return state * errors.cultivates.truly(self.cultivates, CULTIVATES)


MOVES: Final = {
    "cultivation_rate": Move(defers=False, cultivates=True),
    "drift_rate": Move(defers=False, cultivates=False),
    "decay_rate": Move(defers=True, cultivates=None),
}


def estimate_rates(logs: MarkedLogs, errors: Errors, risk: float) -> dict[str, Measured]:
    """Those that the logs have any rounds for, each missing the truth with chance `risk`."""
    steps, marks = logs.steps, errors.defers
    sums = UserSums(tabulate(steps.slot, steps.weight, logs.users, CELLS))
    squares = tabulate(steps.cell, steps.weight**2, 1, CELLS)[0]
    unseen_rounds = logs.missing * logs.mean_length
    found = {}
    for name, move in MOVES.items():
        if sums.totals[move.marked_open].any():
            chances = move.chances(errors)
            marked = _share(sums, squares, chances, move.marked_made, risk)
            rate = _corrected(marked, marks.miss if move.defers else marks.false_alarm, errors)
            # A move can be made in every other round at most, but passed over in each.
            found[name] = _widened(rate, sums.total(chances), unseen_rounds / 2, unseen_rounds)

    every = np.ones((len(marks.miss), 2))
    found["initial_influence"] = share_deferring(logs, logs.weight, every, errors, risk)
    return found


def share_deferring(
    logs: MarkedLogs, weight: Floats, counts: Floats, errors: Errors, risk: float, hidden: int = 1
) -> Measured:
    """The share of conversations whose first round defers, by `weight`.

    `counts` is scenarios × 2: what one counts for, by whether the one before ended deferring.
    `hidden` is how many of them each conversation with no marks may hide.
    """
    cell = 2 * logs.before.deferred + logs.defers[logs.starts]
    sums = UserSums(tabulate(logs.user * 4 + cell, weight, logs.users, 4))
    chances = np.repeat(counts, 2, axis=1)
    squares = tabulate(cell, weight**2, 1, 4)[0]
    marked = _share(sums, squares, chances, np.arange(4) % 2 == 1, risk)
    rate = _corrected(marked, errors.defers.false_alarm, errors)
    return _widened(rate, sums.total(chances), hidden * logs.missing, hidden * logs.missing)


def _share(
    sums: UserSums, squares: Floats, chances: Floats, made: NDArray[np.bool_], risk: float
) -> Floats:
    """Rows of estimate, low, high and users, with a column for each scenario."""
    total, users = sums.total(chances), sums.users(chances)
    raw = ratio(sums.total(chances * made), total)
    share = raw.clip(0, 1)
    variance = ratio(sums.variance(chances * (made - raw[:, None])), total**2)
    # Rounds never count for more than if they were independent.
    size = ratio(total**2, chances**2 @ squares)
    inside = (share > 0) & (share < 1) & (variance > 0)
    size = np.where(inside, np.minimum(size, ratio(share * (1 - share), variance)), size)
    size = np.maximum(size * (ndtri(risk / 2) / student(users, risk)) ** 2, 1e-3)
    low, high = clopper_pearson(share * size, size, 1 - risk)
    # Correction can push the share out of 0..1, where only the normal interval knows its spread.
    margin = np.where(inside, 0, student(users, risk) * np.sqrt(variance))
    low, high = np.minimum(low, share - margin), np.maximum(high, share + margin)
    return np.array([share, np.where(users < 2, 0, low), np.where(users < 2, 1, high), users])


def _corrected(marked: Floats, spurious: Floats, errors: Errors) -> Measured:
    value, low, high = (marked[:3] - spurious) / errors.defers.contrast
    return Measured(float(value[0]), float(low.min()), float(high.max()), float(marked[3].min()))


def _widened(rate: Measured, chances: Floats, made: float, passed: float) -> Measured:
    """As if unmarked conversations had made the move, or passed it over, as often as they could."""
    seen = float(chances.min())
    if seen <= 0:
        return Measured(rate.value, 0, 1, rate.users)
    low = min(rate.low, rate.low * seen / (seen + passed))
    high = max(rate.high, (rate.high * seen + made) / (seen + made))
    # An interval wholly below zero contradicts the error rates, and must stay recognisable.
    return Measured(rate.value, low, high if rate.high >= 0 else rate.high, rate.users)
