"""From rows, with their weights and clusters, to their sums."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from swaygate_gate.evidence.clustered.sums import Frame, Sums
from swaygate_gate.evidence.clustered.tally import Tally
from swaygate_gate.evidence.columns import Floats, Mask
from swaygate_gate.evidence.weights import Rows, Weights


def cluster_codes(cluster: NDArray[np.signedinteger[Any]] | None, rows: int) -> Rows:
    """Gives each row of no known cluster a cluster of its own."""
    if cluster is None:
        return np.arange(rows)
    codes = cluster.astype(np.intp)
    alone = np.flatnonzero(codes < 0)
    codes[alone] = codes.max(initial=-1) + 1 + np.arange(len(alone))
    return codes


def totals_by(cluster: Rows, weight: Floats) -> Floats:
    return np.bincount(cluster, weight).astype(np.float64, copy=False)


def sum_shares(shares: Floats, weight: Floats, cluster: Rows) -> tuple[Frame, Sums]:
    """For rows that may each lie only partly in the set, by their share from 0 to 1."""
    sizes = totals_by(cluster, weight)
    rows = np.flatnonzero(shares)
    sums, _ = _sums((shares * weight)[rows], cluster[rows], sizes)
    return _frame(len(weight), weight, sizes), sums


class Population:
    """The rows of one frame. The unknown rows, which may be most, are summed once and reused."""

    def __init__(self, weights: Weights, cluster: Rows, chosen: Mask) -> None:
        self._weight, self._cluster = weights.weight, cluster
        self._unsampled = chosen & weights.unsampled
        self._drawn = chosen & (weights.weight > 0) & ~weights.unsampled
        weight = weights.weight * chosen
        self._sizes = totals_by(cluster, weight)
        self._frame = _frame(int(np.count_nonzero(chosen)), weight, self._sizes)
        self._unknown: Mask | None = None
        self._bases: list[tuple[Sums, Floats]] = []

    def tally(self, flagged: Mask, unknown: Mask) -> Tally:
        flagged, unknown = flagged & self._drawn, unknown & self._drawn
        if self._unknown is None or not np.array_equal(unknown, self._unknown):
            self._unknown = unknown
            masks = unknown, unknown | self._unsampled
            self._bases = [self._sum(np.flatnonzero(mask)) for mask in masks]
        rows = np.flatnonzero(flagged)
        sums = self._sum(rows)[0]
        known = rows[~unknown[rows]]
        extra = sums if len(known) == len(rows) else self._sum(known)[0]
        return Tally(self._frame, sums, *(self._join(extra, known, *base) for base in self._bases))

    def _sum(self, rows: Rows) -> tuple[Sums, Floats]:
        return _sums(self._weight[rows], self._cluster[rows], self._sizes)

    def _join(self, sums: Sums, rows: Rows, base: Sums, base_totals: Floats) -> Sums:
        """The union of two sets that share no row, though they may share clusters."""
        if not base.count:
            return sums
        rows = rows[self._cluster[rows] < len(base_totals)]
        shared = _dot(self._weight[rows], base_totals[self._cluster[rows]])
        return Sums(
            base.count + sums.count,
            base.weight + sums.weight,
            base.row_squares + sums.row_squares,
            base.squares + sums.squares + 2 * shared,
            base.products + sums.products,
        )


def _frame(count: int, weight: Floats, sizes: Floats) -> Frame:
    ranked = np.cumsum(np.sort(sizes[sizes > 0])[::-1])
    tops = 2 ** np.arange(len(ranked).bit_length())
    return Frame(
        count=count,
        weight=float(weight.sum()),
        row_squares=_dot(weight, weight),
        squares=_dot(sizes, sizes),
        heaviest=float(weight.max(initial=0)),
        largest=tuple((ranked[tops - 1] / tops).tolist()),
    )


def _sums(weight: Floats, cluster: Rows, sizes: Floats) -> tuple[Sums, Floats]:
    totals = totals_by(cluster, weight)
    products = (_dot(weight, other) for other in (weight, totals[cluster], sizes[cluster]))
    return Sums(len(weight), float(weight.sum()), *products), totals


def _dot(left: Floats, right: Floats) -> float:
    return float(np.einsum("i,i", left, right))  # not BLAS, whose sum depends on its threads
