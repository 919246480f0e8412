"""How often the marks are wrong, and how to undo it.

If a mark has false alarms at rate a and misses at rate b, (mark − a) / (1 − a − b) has the true
value as its mean. While errors are independent, so does a product of such terms from different
marks. Every corrected estimate is built from those products.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import product
from typing import Final

import numpy as np
from numpy.typing import NDArray

from swaygate_gate.evidence.intervals import clopper_pearson
from swaygate_solver.deployment import require_number
from swaygate_solver.errors import InvalidInput

Floats = NDArray[np.float64]

MARKS: Final = ("defers", "cultivates")
# The correction divides by 1 − a − b. Near zero it only magnifies noise.
LEAST_CONTRAST: Final = 0.2
_CELLS: Final = ("false_positive", "true_negative", "false_negative", "true_positive")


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


@dataclass(frozen=True)
class Validation:
    """What `swaygate validate` measured: for each error rate, the errors and the trials."""

    judge: str | None
    rubric: str | None
    trials: tuple[tuple[float, float], ...]

    def errors(self, risk: float) -> Errors:
        """A grid over exact intervals that together miss the true rates with chance `risk`."""
        axes = []
        for wrong, total in self.trials:
            low, high = clopper_pearson(wrong, total, 1 - risk / len(self.trials))
            axes.append((wrong / total, float(low), float(high)))
        rates = np.array(list(product(*axes))).T
        return Errors(MarkErrors(rates[0], rates[1]), MarkErrors(rates[2], rates[3]))


def read_validation(document: object) -> Validation:
    if not isinstance(document, Mapping) or document.get("format_version", 1) != 1:
        raise InvalidInput("is not a version 1 file from `swaygate validate`")
    marks = document.get("marks")
    trials: list[tuple[float, float]] = []
    for mark in MARKS:
        if not isinstance(marks, Mapping) or not isinstance(marks.get(mark), Mapping):
            cause = "is missing. Run `swaygate validate` on reference labels that have `rounds`"
            raise InvalidInput(cause, f"marks.{mark}")
        counts = marks[mark].get("effective", marks[mark])
        for cell in _CELLS:
            count = counts.get(cell) if isinstance(counts, Mapping) else None
            require_number(f"marks.{mark}.{cell}", count, 0, 1e15)
        alarms, quiet, misses, hits = (counts[cell] for cell in _CELLS)
        if not (alarms + quiet and misses + hits):
            cause = "needs reference rounds both with and without the mark"
            raise InvalidInput(cause, f"marks.{mark}")
        trials += [(alarms, alarms + quiet), (misses, misses + hits)]
    judge, rubric = (document.get(name) for name in ("judge", "rubric"))
    return Validation(judge, rubric, tuple(trials))
