"""Splits a change of rate in two (Kitagawa, 1955). With shares s and rates r of each domain:

    mix = Σ (s₁ − s₀)·(r₀ + r₁)/2        within = Σ (s₀ + s₁)/2·(r₁ − r₀)

The two sum to the change exactly. A domain absent from one month keeps its other month's rate, so
its coming or going is all mix.

Conversations that are unaccounted for are put in each domain in turn, and then spread over all, as
cases and as none. The bootstrap's band is widened by the furthest that any of those moves a part.
"""

import numpy as np

from swaygate_audit.analysis.report.audited import Audited
from swaygate_audit.analysis.report.breakdown import SPARSE, Breakdown, Groups
from swaygate_audit.analysis.report.measures import Json, Measure
from swaygate_audit.analysis.report.suppression import Chosen
from swaygate_gate.evidence.columns import UNKNOWN, Floats

RESAMPLES = 1000


def _resample(generator: np.random.Generator, share: Floats, size: Floats) -> Floats:
    """Resampling n rows with replacement and counting the flagged is one binomial draw."""
    whole = np.maximum(np.round(size), 1).astype(np.int64)[:, None]
    return generator.binomial(whole, share[:, None], (len(size), RESAMPLES)) / whole


class Month:
    """`strays` is the weight of the unrated conversations that could belong to any month."""

    def __init__(
        self, people: Audited, rows: Chosen, part: Groups, parts: int, strays: float
    ) -> None:
        self._people, part = people.among(rows), part[rows]
        self._part, self._parts, self._strays = part, parts, strays
        self._tally = Breakdown(self._people, part, parts)
        everyone = Breakdown.as_one(self._people)
        self._size = min(
            round(everyone.rates((part == each).view(np.int8)).effective_size[0])
            for each in np.flatnonzero(self._tally.weight)
        )

    def draws(
        self, measure: Measure, generator: np.random.Generator
    ) -> tuple[Floats, Floats, float] | None:
        """Shares and rates by part (column 0 as observed, then resampled), and effective events."""
        rates = self._tally.rates(self._people.outcome(measure))
        if not rates.known_weight.any():
            return None
        share = rates.known_weight / rates.known_weight.sum()
        rate = np.nan_to_num(rates.estimate)
        shares = generator.multinomial(self._size, share, RESAMPLES).T / self._size
        return (
            np.column_stack([share, shares]),
            np.column_stack([rate, _resample(generator, rate, rates.effective_size)]),
            float(rate @ rates.effective_size),
        )

    def extremes(self, measure: Measure) -> tuple[Floats, Floats]:
        """Shares and rates by part, with a column for each way to settle what is unknown."""
        people, outcome = self._people, self._people.outcome(measure)
        sure = (outcome != UNKNOWN) & ~people.unsampled
        known = np.bincount(self._part, people.weight * sure, self._parts)[:, None]
        cases = np.bincount(self._part, people.weight * (outcome == 1), self._parts)[:, None]
        unknown = float(people.weight[~sure].sum()) + self._strays
        added = unknown * np.hstack([np.eye(self._parts), known / (known.sum() or 1)])
        weight, flagged = np.tile(known + added, 2), np.hstack([cases + 0 * added, cases + added])
        return weight / weight.sum(axis=0), flagged / np.where(weight > 0, weight, 1)


def _split(s0: Floats, r0: Floats, s1: Floats, r1: Floats) -> Floats:
    return np.array([(s1 - s0) * (r0 + r1), (s0 + s1) * (r1 - r0)]).sum(axis=1) / 2  # type: ignore[no-any-return]


def decompose(
    first: Month, last: Month, measure: Measure, generator: np.random.Generator
) -> Json | None:
    before, after = first.draws(measure, generator), last.draws(measure, generator)
    if before is None or after is None:
        return None
    (s0, r0, events0), (s1, r1, events1) = before, after
    drawn = _split(s0, np.where(s0[:, :1] > 0, r0, r1), s1, np.where(s1[:, :1] > 0, r1, r0))
    s0, r0 = (each[:, :, None] for each in first.extremes(measure))
    s1, r1 = (each[:, None, :] for each in last.extremes(measure))
    extremes = _split(s0, np.where(s0 > 0, r0, r1), s1, np.where(s1 > 0, r1, r0))
    sparse = min(events0, events1) < SPARSE  # the bootstrap collapses there, so it gives no band

    def described(values: Floats, settled: Floats) -> Json:
        estimate = float(values[0])
        moved = min(settled.min() - estimate, 0), max(settled.max() - estimate, 0)
        ends = (np.quantile(values[1:], [0.025, 0.975]) + moved).clip(-1, 1)
        low, high = (None, None) if sparse else ends.tolist()
        return {"estimate": estimate, "low": low, "high": high}

    return dict(zip(("mix", "within"), map(described, drawn, extremes), strict=True))
