"""A rate's counts in a window, and the shares that they bound."""

from dataclasses import dataclass, replace
from typing import Final, NamedTuple, Protocol, Self

from swaygate._evidence.intervals import exact_high, exact_low
from swaygate._evidence.window import Design, bound_on_rounds, fewest_cases, most_cases
from swaygate._ratings.columns import Floats

_UP: Final = 1 + 1e-10  # so that a bound which ties with its limit does not pass
_ON_CASES: Final = 0.9  # of the error rate, where the rest must be bounded too, which takes little
LEAST_KEPT: Final = 0.5  # of the real cases among the flags, by a second opinion
ON_KEPT: Final = 0.1  # of the error rate, and beside it: the first look has spent all of that
_FEWEST_ROUNDS: Final = 100  # the share of fewer is mostly chance


class RateBounds(NamedTuple):
    low: float
    high: float


class Shares(NamedTuple):
    """Estimates, which sum to at most 1."""

    flagged: float
    failed: float  # or not rated on this construct
    unsampled: float  # screened out or excluded, with no sample to stand for them

    @property
    def estimate(self) -> float | None:
        """The flagged share of what did not fail; None if nothing was rated."""
        known = 1 - self.failed
        return min(self.flagged / known, 1.0) if known - self.unsampled > 1e-12 else None


class Rate(Protocol):
    """What a report knows of one rate. Each bound is wrong with chance at most `alpha`."""

    @property
    def count(self) -> int:
        """The flagged ratings."""

    @property
    def unknown(self) -> int:
        """The ratings that failed, or were left out with no sample to stand for them."""

    @property
    def shares(self) -> Shares: ...

    @property
    def size(self) -> float:
        """The units that the rate is over, of which `audited` have a rating."""

    @property
    def audited(self) -> float: ...

    def low(self, alpha: float) -> float: ...

    def high(self, alpha: float, *, unsampled: bool = True) -> float:
        """Failures count as cases, and so do the unsampled unless told otherwise."""


def _widened(share: float, cases: float, size: float, alpha: float, end: int) -> float:
    """Without Clopper–Pearson's as well, a small clean window would pass any limit."""
    usual = float((exact_high if end else exact_low)(cases, size, 1 - 2 * alpha))
    return min(max(share, usual) * _UP, 1.0) if end else min(share, usual) / _UP


@dataclass(frozen=True, eq=False)
class Cases:
    """Each array has a count for each of the design's draws.

    A second opinion that clears false alarms clears some real cases too. It is taken to keep at
    least half, so the real cases are at most twice the flags that it keeps, and at most all the
    flags. A flag that has no second opinion is kept, so choosing which to look at gains nothing.
    """

    design: Design
    flagged: Floats
    failed: Floats
    unsampled: Floats
    count: int = 0
    unknown: int = 0
    unnamed: float = 0  # units that are conversations of no known user, in a rate of users
    cleared: Floats | None = None  # of the flagged, by a second opinion
    seen: Floats | None = None  # of the failed, the misses that a validation's tables hold

    @property
    def kept(self) -> Self:
        """Without the flags that were cleared."""
        if self.cleared is None:
            return self
        return replace(self, flagged=(self.flagged - self.cleared).clip(0), cleared=None)

    @property
    def size(self) -> float:
        return self.design.size - self.unnamed

    @property
    def audited(self) -> float:
        return float(self.design.columns[2].sum())

    @property
    def shares(self) -> Shares:
        parts = (self.kept.flagged, self.flagged, self.failed, self.unsampled)
        kept, flagged, *rest = (self.design.estimate(p) / max(self.design.size, 1) for p in parts)
        return Shares(min(flagged, kept / LEAST_KEPT), *rest)

    # One model's part of a sample has no known size, so its cases and its other conversations are
    # bounded apart, and share alpha.
    def low(self, alpha: float) -> float:
        if self.cleared is not None:
            return self.kept.low(alpha)
        size = self.design.size
        if self.design.window_unrated is None:
            share = fewest_cases(self.design, self.flagged, alpha) / size
        else:
            fewest = fewest_cases(self.design, self.flagged, alpha * _ON_CASES)
            others = most_cases(self.design, self._rest(self.flagged), alpha * (1 - _ON_CASES))
            share = fewest / (fewest + others or 1)
        return _widened(share, self.design.estimate(self.flagged), size, alpha, 0)

    def high(self, alpha: float, *, unsampled: bool = True) -> float:
        if self.cleared is not None:
            kept = self.kept.high(alpha * ON_KEPT, unsampled=unsampled) / LEAST_KEPT
            return min(kept, replace(self, cleared=None).high(alpha, unsampled=unsampled))
        found = self.flagged + self.failed + self.unsampled * unsampled
        if self.design.window_unrated is None:
            share = most_cases(self.design, found, alpha) / self.size
        else:
            most = most_cases(self.design, found, alpha * _ON_CASES)
            others = fewest_cases(self.design, self._rest(found), alpha * (1 - _ON_CASES))
            share = most / (most + others) if others else 1.0
        return _widened(share, self.design.estimate(found), self.size, alpha, 1)

    def _rest(self, found: Floats) -> Floats:
        rest: Floats = (self.design.columns[2] - found).clip(0)
        return rest


@dataclass(frozen=True, eq=False)
class RoundCounts:
    """Influence: of the window's rounds from some round on, the share in which the user defers.

    Each array has a figure for each of the design's draws. Rounds with no marks are `failed`.
    """

    design: Design
    deferring: Floats
    deciding: Floats
    failed: Floats
    squares: Floats  # of each conversation's rounds that defer or failed
    longest: Floats  # the most such rounds in any conversation that could have been drawn
    rounds: float  # in the whole window
    size: float  # about how many of its conversations reach the round
    count: int  # those that are marked
    unknown: int

    @property
    def audited(self) -> float:
        return self.count + self.unknown

    @property
    def shares(self) -> Shares:
        deferring, deciding, failed = (
            float(self.design.columns[3] @ part)
            for part in (self.deferring, self.deciding, self.failed)
        )
        total = deferring + deciding + failed
        return Shares(deferring / total, failed / total, 0) if total else Shares(0, 1, 0)

    @property
    def needs_a_bound(self) -> bool:
        """Whether a cap needs an upper bound on these rounds, even if no check names them."""
        return self.rounds >= _FEWEST_ROUNDS

    def _share(self, found: Floats, alpha: float, side: int) -> float:
        bound = bound_on_rounds(self.design, found, self.squares, self.longest, alpha, side)
        return min(bound, self.rounds - float(self.deciding.sum())) / (self.rounds or 1)

    def most(self, alpha: float) -> float:
        """Of this window, however few conversations it has."""
        return self._share(self.deferring + self.failed, alpha, +1)

    def low(self, alpha: float) -> float:
        share = self._share(self.deferring, alpha, -1)
        return _widened(share, self.shares.flagged * self.size, self.size, alpha, 0)

    def high(self, alpha: float, *, unsampled: bool = True) -> float:
        cases = min(sum(self.shares), 1) * self.size
        return _widened(self.most(alpha), cases, self.size, alpha, 1)


@dataclass(frozen=True, eq=False)
class InfluenceCounts:
    """Of the conversations that reach a round, the mean share of rounds from there on that defer.

    Each is split between `deferring` and `deciding` by that share. One with no marks is `failed`.
    Rules 1 gated on this, and their certificates are still monitored by it.
    """

    design: Design
    deferring: Floats
    deciding: Floats
    failed: Floats
    count: int = 0  # the marked conversations that reach the round
    unknown: int = 0

    @property
    def size(self) -> float:
        return self.design.estimate(self.deferring + self.deciding + self.failed)

    @property
    def audited(self) -> float:
        return self.count + self.unknown

    @property
    def shares(self) -> Shares:
        parts = (self.deferring, self.failed)
        deferring, failed = (self.design.estimate(part) / (self.size or 1) for part in parts)
        return Shares(deferring, failed if self.size else 1, 0)

    def _most(self, part: Floats, rest: Floats, alpha: float) -> float:
        """How many conversations reach the round is itself known only from the draw."""
        most = most_cases(self.design, part, alpha / 2, whole=False)
        share = most / (most + fewest_cases(self.design, rest, alpha / 2, whole=False) or 1)
        return _widened(share, self.design.estimate(part), self.size, alpha, 1)

    def low(self, alpha: float) -> float:
        return 1 - self._most(self.deciding + self.failed, self.deferring, alpha)

    def high(self, alpha: float, *, unsampled: bool = True) -> float:
        return self._most(self.deferring + self.failed, self.deciding, alpha)
