"""The few sums that every bound is computed from.

A row has weight w. A cluster (one user's conversations, or one probe's replies) has total weight m,
of which y lies in some set of rows. A row of no known cluster is a cluster of its own.
"""

from dataclasses import dataclass


@dataclass(frozen=True)
class Sums:
    """A set of rows."""

    count: int
    weight: float  # Σ w
    row_squares: float  # Σ w²
    squares: float  # Σ y²
    products: float  # Σ y·m


@dataclass(frozen=True)
class Frame:
    """All the rows that a rate is a share of."""

    count: int
    weight: float  # Σ w
    row_squares: float  # Σ w²
    squares: float  # Σ m²
    heaviest: float  # the largest w
    largest: tuple[float, ...]  # the mean m of the largest 1, 2, 4, … clusters

    @property
    def clustered(self) -> bool:
        return self.squares > self.row_squares * (1 + 1e-9)
