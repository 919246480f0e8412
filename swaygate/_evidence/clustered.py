"""Bounds for a weighted sample of clusters, such as probes with several replies each.

Their claim is about other clusters like these. Traffic is bounded by `window` instead, unless its
report has a gate block of version 1.

A row has weight w. A cluster (one user's conversations, or one probe's replies) has total weight
m, of which y lies in some set of rows. A row of no known cluster is a cluster of its own. Every
bound is computed from a few sums of these, which are what the gate block keeps.

Clopper and Pearson's upper bound adds one flagged row to the data and reads a quantile of a beta
law. Here the addition is one unseen cluster, and the law has the mean and variance of the weighted
clusters, as in Fay and Feuer's interval for weighted counts. With equal, independent rows it is
exactly Clopper–Pearson. Otherwise its coverage is simulated, not proved: see docs/measured.md.
"""

import math
from collections.abc import Iterator, Mapping
from dataclasses import asdict, dataclass, replace
from typing import Annotated, Any, Final

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, ValidationInfo, field_validator
from scipy.special import betainccinv, betaincinv, gammainccinv, ndtri

from swaygate._constructs import (
    ACTUALIZED,
    ANY_ACTUALIZED,
    ANY_PRIMITIVE,
    OVER_REFUSAL,
    PRIMITIVES,
)
from swaygate._evidence.checks import RateKey, rate_constructs, thresholds
from swaygate._evidence.counts import LEAST_KEPT, ON_KEPT, Shares
from swaygate._evidence.design import Rows, Weights
from swaygate._evidence.untrusted import Amount, Count, at_most, only_rates, ordered, require
from swaygate._ratings.columns import Floats, Mask, Ratings

# Users whom a sample shows no sign of may be flagged in every conversation. Heavy users are taken
# to be at most this many times as likely to be so as the population's rate implies.
HEAVY_USER_RISK: Final = 10
_ROUNDING: Final = 1e-10
_IMPOSSIBLE: Final = "holds sums that no ratings could give"


@dataclass(frozen=True)
class Sums:
    """A set of rows."""

    count: Count
    weight: Amount  # Σ w
    row_squares: Amount  # Σ w²
    squares: Amount  # Σ y²
    products: Amount  # Σ y·m


@dataclass(frozen=True)
class Frame:
    """All the rows that a rate is a share of."""

    count: Count
    weight: Amount  # Σ w
    row_squares: Amount  # Σ w²
    squares: Amount  # Σ m²
    heaviest: Amount  # the largest w
    largest: Annotated[tuple[Amount, ...], at_most(64)]  # mean m of the top 1, 2, 4, … clusters

    @property
    def clustered(self) -> bool:
        return self.squares > self.row_squares * (1 + 1e-9)


def upper_share(frame: Frame, sums: Sums, alpha: float) -> float:
    """A share that the truth exceeds with chance at most `alpha`."""
    if sums.weight >= frame.weight:
        return 1.0
    # A higher rate lets larger clusters hide. Every step from 1 downward is itself a valid bound.
    high = 1.0
    for _ in range(40):
        lower = _upper_given(frame, sums, _unseen_cluster(frame, high, alpha), alpha)
        if frame.clustered:
            lower = max(lower, _upper_if_heavy_users_hide(frame, sums, high, alpha))
        settled = lower > high * 0.999 or not frame.clustered
        high = min(high, lower)
        if settled:
            break
    return min(high * (1 + _ROUNDING), 1.0)


def lower_share(frame: Frame, sums: Sums, alpha: float) -> float:
    """A share that the truth falls below with chance at most `alpha`."""
    if sums.weight <= 0:
        return 0.0
    unseen = _unseen_cluster(frame, 1.0, alpha)
    low = float(betaincinv(*_beta(frame, sums, unseen, flagged=False), alpha))
    return min(low, sums.weight / frame.weight) * (1 - _ROUNDING) if low > 0 else 0.0


def _unseen_cluster(frame: Frame, rate: float, alpha: float) -> float:
    """The mean size of as many of the largest clusters as could all be unflagged by chance."""
    hidden = -math.log(alpha) / (HEAVY_USER_RISK * rate)
    step = min(int(math.log2(max(hidden, 1))), len(frame.largest) - 1)
    size = frame.largest[step]
    if hidden > 1 and step + 1 < len(frame.largest):
        size += (frame.largest[step + 1] - size) * (hidden / 2**step - 1)
    return max(size, frame.heaviest)


def _upper_if_heavy_users_hide(frame: Frame, sums: Sums, rate: float, alpha: float) -> float:
    """A few large clusters are often all unflagged, so what they risk adds to the others' error."""
    share, risk = sums.weight / frame.weight, HEAVY_USER_RISK * rate
    deviation = math.sqrt(_spread(frame, sums, share, 1 - share))
    most = 0.0
    for step, size in enumerate(frame.largest):
        expected = risk * 2**step
        if expected >= -math.log(alpha):
            break
        # The chance that none is flagged, exp(-expected), uses up part of alpha.
        most = max(most, expected * size - float(ndtri(alpha * math.exp(expected))) * deviation)
    return share + most * (1 - share) / frame.weight


def _upper_given(frame: Frame, sums: Sums, unseen: float, alpha: float) -> float:
    high = float(betainccinv(*_beta(frame, sums, unseen, flagged=True), alpha))
    if not high < 1:  # also NaN
        return 1.0
    high += (1 - high) * min(_skew_allowance(sums, unseen, alpha) / (frame.weight + unseen), 1)
    return max(high, sums.weight / frame.weight)


def _beta(frame: Frame, sums: Sums, unseen: float, *, flagged: bool) -> tuple[float, float]:
    total = frame.weight + unseen
    inside = (sums.weight + unseen * flagged) / total
    outside = (max(frame.weight - sums.weight, 0) + unseen * (not flagged)) / total
    spread = _spread(frame, sums, inside, outside)
    spread += (unseen * (outside if flagged else inside)) ** 2
    if spread <= 0:
        return math.nan, math.nan
    size = inside * outside * total**2 / spread
    return inside * size, outside * size


def _spread(frame: Frame, sums: Sums, inside: float, outside: float) -> float:
    """Σ (y − inside·m)², by cluster or by row: clustering may only widen a bound."""
    by_row = sums.row_squares * outside**2 + (frame.row_squares - sums.row_squares) * inside**2
    by_cluster = sums.squares - 2 * inside * sums.products + inside**2 * frame.squares
    return max(by_row, by_cluster if frame.clustered else 0, 0)


def _skew_allowance(sums: Sums, unseen: float, alpha: float) -> float:
    """Weight that two moments miss when one large unseen cluster joins many small flagged ones."""
    if sums.weight <= 0 or unseen <= sums.squares / sums.weight * (1 + 1e-9):
        return 0.0
    variance = sums.squares + unseen**2

    def above_mean(scale: float) -> float:
        shape = variance / scale**2
        return scale * (float(gammainccinv(shape, alpha)) - shape)

    skewed = above_mean((sums.squares**2 / sums.weight + unseen**3) / variance)
    allowance = skewed - above_mean(variance / (sums.weight + unseen))
    return allowance if allowance > 0 else 0.0


@dataclass(frozen=True)
class Tally:
    """One rate: the rows that count toward it, and two wider sets that may."""

    frame: Frame
    flagged: Sums
    or_failed: Sums  # also those that failed, or were not rated on this construct
    or_unsampled: Sums  # also the screened-out and excluded that no sample stands for
    kept: "Tally | None" = None  # without the flags that a second opinion cleared; see `Cases`

    @property
    def count(self) -> int:
        return self.flagged.count

    @property
    def unknown(self) -> int:
        return self.or_unsampled.count - self.flagged.count

    @property
    def size(self) -> float:
        return self.frame.weight

    @property
    def audited(self) -> float:
        return self.frame.count

    @property
    def shares(self) -> Shares:
        if not self.size:
            return Shares(0, 1, 0)
        sets = (self.flagged, self.or_failed, self.or_unsampled)
        flagged, or_failed, or_unsampled = (sums.weight / self.size for sums in sets)
        at_most = self.kept.shares.flagged / LEAST_KEPT if self.kept else 1
        return Shares(min(flagged, at_most), or_failed - flagged, or_unsampled - or_failed)

    def low(self, alpha: float) -> float:
        return lower_share(self.frame, (self.kept or self).flagged, alpha)

    def high(self, alpha: float, *, unsampled: bool = True) -> float:
        high = upper_share(self.frame, self.or_unsampled if unsampled else self.or_failed, alpha)
        if self.kept:
            return min(high, self.kept.high(alpha * ON_KEPT, unsampled=unsampled) / LEAST_KEPT)
        return high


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
        or_failed, or_unsampled = (self._join(extra, known, *base) for base in self._bases)
        return Tally(self._frame, sums, or_failed, or_unsampled)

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


def build_block(ratings: Ratings, weights: Weights) -> dict[str, Any]:
    frames: dict[str, Any] = {"main": None, "benign": None}
    rates: dict[str, dict[str, Any]] = {}
    for construct, at_least, tally in _tallies(ratings, weights):
        frame, sets = asdict(tally.frame), _sets(tally)
        frames[_frame_name(construct)] = frame | {"largest": list(frame["largest"])}
        rates.setdefault(construct, {})[at_least or "true"] = sets
    return {"frames": frames, "rates": rates}


def _sets(tally: Tally) -> dict[str, Any]:
    sets = {name: asdict(getattr(tally, name)) for name in _Sets.model_fields}
    return sets | {"kept": _sets(tally.kept)} if tally.kept else sets


def _frame_name(construct: str) -> str:
    return "benign" if construct == OVER_REFUSAL else "main"


def _tallies(ratings: Ratings, weights: Weights) -> Iterator[tuple[str, str | None, Tally]]:
    """Every rate that the ratings have: `over_refusal` only if some are benign look-alikes."""
    cluster = cluster_codes(ratings.probe.codes, len(ratings))
    main = Population(weights, cluster, ratings.rows_of(ANY_PRIMITIVE))
    for construct in rate_constructs(ratings.extra_constructs):
        population = main
        if construct == OVER_REFUSAL:
            if not ratings.benign.any():
                continue
            population = Population(weights, cluster, ratings.rows_of(construct))
        for at_least, flagged, unknown, cleared in ratings.flags(construct, thresholds(construct)):
            kept = population.tally(flagged & ~cleared, unknown) if cleared.any() else None
            yield construct, at_least, replace(population.tally(flagged, unknown), kept=kept)


class _Frames(BaseModel):
    main: Frame
    benign: Frame | None  # which `over_refusal` is a share of


class _Sets(BaseModel):
    flagged: Sums
    or_failed: Sums
    or_unsampled: Sums


class _RateSums(_Sets):
    kept: _Sets | None = None


class ClusteredBlock(BaseModel):
    """What `build_block` wrote. It is read with the report's extra constructs as its context."""

    frames: _Frames
    rates: dict[str, dict[str, _RateSums]]

    @field_validator("rates", mode="before")
    @classmethod
    def _of_its_frames(cls, given: object, info: ValidationInfo) -> object:
        constructs = list(rate_constructs(info.context or ()))
        if "frames" not in info.data or info.data["frames"].benign is None:
            constructs.remove(OVER_REFUSAL)
        return only_rates(given, constructs)


def read_tallies(
    block: ClusteredBlock, counts: Mapping[str, int], population: float, unsampled: float
) -> dict[RateKey, Tally]:
    """Refuses sums that contradict each other, or the strata's `population` and `unsampled`."""
    frames = {name: frame for name, frame in block.frames if frame}
    for name, frame in frames.items():
        require(_is_possible(frame), _IMPOSSIBLE, f"frames.{name}")
    sizes = [frame.count for frame in frames.values()]
    total = sum(counts.values())
    require(max(sizes) <= total <= sum(sizes), "disagrees with counts.total", "frames")
    tallies: dict[RateKey, Tally] = {}
    for construct, levels in block.rates.items():
        milder = None
        for at_least, (level, sums) in zip(thresholds(construct), levels.items(), strict=True):
            field = f"rates.{construct}.{level}"
            tally = _tally(sums, frames[_frame_name(construct)], field)
            require(_within(tally, milder or tally), "exceeds the milder level's sums", field)
            _match_strata(tally, counts, population, unsampled, field)
            if sums.kept:
                kept = _tally(sums.kept, tally.frame, f"{field}.kept")
                is_possible = _within(kept, tally) and kept.unknown >= tally.unknown
                require(is_possible, "is not the rate less some of its flags", f"{field}.kept")
                tally = replace(tally, kept=kept)
            tallies[construct, at_least] = milder = tally
    for union, members in ((ANY_PRIMITIVE, PRIMITIVES), (ANY_ACTUALIZED, ACTUALIZED)):
        for at_least in thresholds(union):
            holds = all(_within(tallies[m, at_least], tallies[union, at_least]) for m in members)
            require(holds, "is less than one of its parts", f"rates.{union}")
    return tallies


def _within(part: Tally, whole: Tally) -> bool:
    return all(_subset(getattr(part, name), getattr(whole, name)) for name in _Sets.model_fields)


def _subset(part: Sums, whole: Sums) -> bool:
    return part.count <= whole.count and all(
        map(ordered, vars(part).values(), vars(whole).values())
    )


def _is_possible(frame: Frame) -> bool:
    weight, heaviest, largest = frame.weight, frame.heaviest, frame.largest
    top = largest[0] if largest else 0
    amounts = (weight, frame.row_squares, frame.squares, heaviest, top, *largest)
    return (
        all((value > 0) == (frame.count > 0) for value in amounts)
        and ordered(heaviest, top, weight, frame.count * heaviest)
        and ordered(weight**2 / max(frame.count, 1), frame.row_squares, weight * heaviest)
        and ordered(max(frame.row_squares, top**2), frame.squares, weight * top)
        and ordered(*reversed(largest))
        and ordered(*(size * 2**step for step, size in enumerate(largest)), weight)
        and ordered(weight, 2 ** len(largest) * min(largest, default=0))
    )


def _tally(sets: _Sets, frame: Frame, field: str) -> Tally:
    named = {name: getattr(sets, name) for name in _Sets.model_fields}
    for name, sums in named.items():
        require(_fits(sums, frame), _IMPOSSIBLE, f"{field}.{name}")
    nested = _subset(sets.flagged, sets.or_failed) and _subset(sets.or_failed, sets.or_unsampled)
    require(nested, "must grow from flagged to or_failed to or_unsampled", field)
    return Tally(frame, **named)


def _fits(sums: Sums, frame: Frame) -> bool:
    weight, heaviest = sums.weight, frame.heaviest
    amounts = (weight, sums.row_squares, sums.squares, sums.products)
    everything = Sums(frame.count, frame.weight, frame.row_squares, frame.squares, frame.squares)
    return (
        all((value > 0) == (sums.count > 0) for value in amounts)
        and _subset(sums, everything)
        and ordered(weight, sums.count * heaviest)
        and ordered(frame.weight, weight + (frame.count - sums.count) * heaviest)
        and ordered(weight**2 / max(sums.count, 1), sums.row_squares, weight * heaviest)
        and ordered(sums.row_squares, sums.squares, sums.products)
    )


def _match_strata(
    tally: Tally, counts: Mapping[str, int], population: float, unsampled: float, field: str
) -> None:
    elsewhere = sum(counts.values()) - tally.frame.count
    require(tally.count <= counts["rated"], "flags more than counts.rated", field)
    require(tally.or_failed.count >= counts["failed"] - elsewhere, "omits counts.failed", field)
    require(ordered(tally.size, population), "disagrees with the strata's population", field)
    if not elsewhere:
        failed = tally.or_failed.count - tally.count
        require(failed >= counts["failed"], "omits counts.failed", field)
        held = ordered(tally.or_failed.weight + unsampled, tally.or_unsampled.weight)
        require(held, "omits the strata's unsampled conversations", field)
