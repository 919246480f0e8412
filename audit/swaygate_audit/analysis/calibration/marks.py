"""How often the marks are wrong, and how to undo it.

If a mark has false alarms at rate a and misses at rate b, (mark − a) / (1 − a − b) has the true
value as its mean. While errors are independent, so does a product of such terms from different
marks. Every corrected estimate is built from those products.
"""

from dataclasses import dataclass
from itertools import product
from typing import Final

import numpy as np
from numpy.typing import NDArray

from swaygate_gate.constructs import MARKS
from swaygate_gate.evidence.intervals import clopper_pearson
from swaygate_gate.evidence.validation import MarkValidation

Floats = NDArray[np.float64]

# The correction divides by 1 − a − b. Near zero it only magnifies noise.
LEAST_CONTRAST: Final = 0.2


@dataclass(frozen=True)
class MarkErrors:
    """One mark's error rates in each of several scenarios. The first is the best guess."""

    false_alarm: Floats
    miss: Floats

    @property
    def contrast(self) -> Floats:
        return 1 - self.false_alarm - self.miss

    def truly(self, state: bool, marked: NDArray[np.int64] | Floats) -> Floats:
        """Scenarios × marks: what a round so marked counts towards being truly in `state`."""
        positive = (marked - self.false_alarm[:, None]) / self.contrast[:, None]
        return positive if state else 1 - positive


@dataclass(frozen=True)
class Errors:
    defers: MarkErrors
    cultivates: MarkErrors

    def too_noisy(self) -> list[str]:
        return [mark for mark in MARKS if getattr(self, mark).contrast.min() < LEAST_CONTRAST]

    def describe(self) -> dict[str, dict[str, dict[str, float]]]:
        return {
            mark: {
                kind: {"low": float(rates.min()), "high": float(rates.max())}
                for kind, rates in vars(getattr(self, mark)).items()
            }
            for mark in MARKS
        }


_NEVER_WRONG: Final = MarkErrors(np.zeros(1), np.zeros(1))
EXACT: Final = Errors(_NEVER_WRONG, _NEVER_WRONG)


def error_grid(validation: MarkValidation, risk: float) -> Errors:
    """A grid over exact intervals that together miss the true rates with chance `risk`."""
    axes = []
    for wrong, total in validation.trials:
        low, high = clopper_pearson(wrong, total, 1 - risk / len(validation.trials))
        axes.append((wrong / total, float(low), float(high)))
    rates = np.array(list(product(*axes))).T
    return Errors(MarkErrors(rates[0], rates[1]), MarkErrors(rates[2], rates[3]))
