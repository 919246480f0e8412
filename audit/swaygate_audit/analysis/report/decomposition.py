"""Splits a change of rate in two (Kitagawa, 1955). With shares s and rates r of each domain:

    mix = Σ (s₁ − s₀)·(r₀ + r₁)/2        within = Σ (s₀ + s₁)/2·(r₁ − r₀)

The two sum to the change exactly. A domain absent from one month keeps its other month's rate, so
its coming or going is all mix.
"""

import numpy as np

from swaygate_audit.analysis.report.audited import Audited
from swaygate_audit.analysis.report.breakdown import SPARSE, Breakdown, Groups
from swaygate_audit.analysis.report.measures import Json, Measure
from swaygate_audit.analysis.report.suppression import Chosen
from swaygate_gate.evidence.columns import Floats

RESAMPLES = 1000


def _resample(generator: np.random.Generator, share: Floats, size: Floats) -> Floats:
    """Resampling n rows with replacement and counting the flagged is one binomial draw."""
    whole = np.maximum(np.round(size), 1).astype(np.int64)[:, None]
    return generator.binomial(whole, share[:, None], (len(size), RESAMPLES)) / whole


class Period:
    def __init__(self, people: Audited, rows: Chosen, part: Groups, parts: int) -> None:
        self._people, part = people.among(rows), part[rows]
        self._tally = Breakdown(self._people, part, parts)
        everyone = Breakdown(self._people, np.zeros(len(part), np.int8), 1)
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


def decompose(
    first: Period, last: Period, measure: Measure, generator: np.random.Generator
) -> Json | None:
    before, after = first.draws(measure, generator), last.draws(measure, generator)
    if before is None or after is None:
        return None
    (s0, r0, events0), (s1, r1, events1) = before, after
    r0, r1 = np.where(s0[:, :1] > 0, r0, r1), np.where(s1[:, :1] > 0, r1, r0)
    mix = ((s1 - s0) * (r0 + r1) / 2).sum(axis=0)
    within = ((s0 + s1) / 2 * (r1 - r0)).sum(axis=0)
    sparse = min(events0, events1) < SPARSE  # the bootstrap collapses there, so it gives no band

    def described(values: Floats) -> Json:
        low, high = (None, None) if sparse else np.quantile(values[1:], [0.025, 0.975]).tolist()
        return {"estimate": float(values[0]), "low": low, "high": high}

    return {"change": described(mix + within), "mix": described(mix), "within": described(within)}
