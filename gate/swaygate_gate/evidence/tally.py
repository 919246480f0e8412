"""The few sums that every bound is computed from.

A row has weight w. A cluster (one user's conversations, or one probe's replies) has total weight m,
of which y lies in some set of rows. A row of no known cluster is a cluster of its own.
"""

from dataclasses import dataclass
from typing import Self


@dataclass(frozen=True)
class Sums:
    """A set of rows."""

    count: int
    weight: float  # Σ w
    row_squares: float  # Σ w²
    squares: float  # Σ y²
    products: float  # Σ y·m

    def times(self, factor: float) -> Self:
        sums = (self.weight, self.row_squares, self.squares, self.products)
        return type(self)(round(self.count * factor), *(value * factor for value in sums))


@dataclass(frozen=True)
class Frame:
    """All the rows that a rate is a share of."""

    count: int
    weight: float  # Σ w
    row_squares: float  # Σ w²
    squares: float  # Σ m²
    heaviest: float  # the largest w
    largest: tuple[float, ...]  # the mean m of the largest 1, 2, 4, … clusters
    copies: float = 1  # above 1 when forecasting what more of the same data would show

    @property
    def clustered(self) -> bool:
        return self.squares > self.row_squares * (1 + 1e-9)

    @property
    def weighted(self) -> bool:
        return self.heaviest * self.weight > self.row_squares * (1 + 1e-9)

    def times(self, factor: float) -> Self:
        weight, row_squares, squares = (
            value * factor for value in (self.weight, self.row_squares, self.squares)
        )
        count, copies = round(self.count * factor), self.copies * factor
        return type(self)(count, weight, row_squares, squares, self.heaviest, self.largest, copies)


@dataclass(frozen=True)
class Tally:
    """One rate: the rows that count toward it, and two wider sets that may."""

    frame: Frame
    flagged: Sums
    or_failed: Sums  # also those that failed, or were not rated on this construct
    or_unsampled: Sums  # also the screened-out and excluded that no sample stands for

    @property
    def estimate(self) -> float | None:
        """The flagged share of what did not fail."""
        known = self.frame.weight - self.or_failed.weight + self.flagged.weight
        unsampled = self.or_unsampled.weight - self.or_failed.weight
        if known - unsampled <= self.frame.weight * 1e-12:
            return None
        return min(self.flagged.weight / known, 1.0)

    @property
    def unknown(self) -> int:
        return self.or_unsampled.count - self.flagged.count

    def times(self, factor: float) -> Self:
        sets = (self.flagged, self.or_failed, self.or_unsampled)
        return type(self)(self.frame.times(factor), *(sums.times(factor) for sums in sets))
