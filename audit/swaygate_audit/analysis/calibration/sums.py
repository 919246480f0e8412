"""Sums kept apart by user, so that intervals allow for one user's rounds being alike."""

from dataclasses import dataclass
from typing import Final

import numpy as np
from numpy.typing import NDArray
from scipy.special import stdtrit

from swaygate_audit.analysis.calibration.marks import Floats

# Below this many users, counted by their share of the evidence, a variance is itself a guess.
LEAST_USERS: Final = 20


@dataclass(frozen=True)
class Measured:
    value: float
    low: float
    high: float
    users: float  # how many equally active users would give as much evidence


class UserSums:
    """A table of users × sums. Methods take scenarios × sums of coefficients to combine them by."""

    def __init__(self, table: Floats) -> None:
        self.totals: Floats = table.sum(axis=0)
        self._products = table.T @ table

    def total(self, coefficients: Floats) -> Floats:
        return coefficients @ self.totals

    def variance(self, coefficients: Floats) -> Floats:
        """Of a combination whose total is zero, such as a sum of residuals."""
        squares: Floats = ((coefficients @ self._products) * coefficients).sum(axis=-1)
        return np.maximum(squares, 0)

    def users(self, coefficients: Floats) -> Floats:
        return ratio(np.maximum(self.total(coefficients), 0) ** 2, self.variance(coefficients))


def tabulate(slots: NDArray[np.int64], weights: Floats, users: int, cells: int) -> Floats:
    """Users × cells, where a slot is user · cells + cell."""
    return np.asarray(np.bincount(slots, weights, users * cells), float).reshape(users, cells)


def ratio(top: Floats, bottom: Floats) -> Floats:
    """Zero where there is nothing to divide by."""
    return np.divide(top, bottom, out=np.zeros_like(top), where=bottom > 0)


def student(users: Floats, risk: float) -> Floats:
    """Standard errors to each side, for a variance taken from this many users."""
    freedom = np.maximum(users - 1, 1)
    width: Floats = -stdtrit(freedom, risk / 2) * np.sqrt(1 + 1 / freedom)
    return width
