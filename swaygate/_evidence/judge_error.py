"""Bounds on a true rate and its increase, allowing for what the screener and judge miss.

Each end is wrong with chance at most `alpha`, which is split among the measurements it rests on.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Final, Self

import numpy as np

from swaygate._evidence.checks import INFLUENCE, EvidenceCheck
from swaygate._evidence.clustered import Tally
from swaygate._evidence.counts import LEAST_KEPT, ON_KEPT, Cases, Rate, RateBounds
from swaygate._evidence.gate_block import GateReport
from swaygate._evidence.validation import Cell, Table
from swaygate._evidence.window import (
    INCREASE_BETS,
    RATE_BETS,
    Design,
    Draw,
    fewest_cases,
    most_cases,
)
from swaygate._ratings.columns import Floats, threshold_code

# Each is divided by the limit. Under the first, no valid method is likely to pass half the limit.
FEWEST_LABELS: Final = 5.5
USUAL_LABELS: Final = 12
_ENDLESS: Final = 1e4  # times the labels' own window, for one that they were not drawn from


def bets_for(check: EvidenceCheck) -> tuple[float, ...]:
    return RATE_BETS if check.max_increase is None else INCREASE_BETS


def cleared_flags(rate: Rate) -> tuple[float, float] | None:
    """How many a second opinion cleared, and of how many. None if it cleared none."""
    if isinstance(rate, Tally) and rate.kept:
        return rate.count - rate.kept.count, rate.count
    if isinstance(rate, Cases) and rate.cleared is not None:
        return rate.cleared.sum(), rate.flagged.sum()
    return None


def as_judged(rate: Rate) -> Rate:
    """With no second opinion."""
    if isinstance(rate, Tally):
        return replace(rate, kept=None)
    return replace(rate, cleared=None) if isinstance(rate, Cases) else rate


def _without_seen(rate: Rate) -> Rate:
    """Only for a bound that allows for the judge's misses, or these would count twice."""
    if not isinstance(rate, Cases) or rate.seen is None:
        return rate
    return replace(rate, failed=(rate.failed - rate.seen).clip(0), seen=None)


@dataclass(frozen=True)
class SecondRating:
    """What labels show of the flags of one rate that a second rating clears."""

    before: Table | None  # the judge's
    after: Table | None  # with those flags cleared; None if the labels met no second rating
    level: int
    is_weighted: bool

    def kept(self, alpha: float | None) -> float:
        """The least share of the real cases that it keeps, or with no `alpha` the share seen."""
        flags = slice(self.level, None)
        if not (self.before and self.after and self.before.block(flags, flags).labels):
            return 0.0 if alpha else LEAST_KEPT
        shares = []
        # Without weights the severe cases, which are the easiest to keep, may be oversampled.
        for rows in (flags,) if self.is_weighted else (flags, slice(self.level, self.level + 1)):
            real, kept = (table.block(rows, flags) for table in (self.before, self.after))
            lost = Cell._make(max(a - b, 0) for a, b in zip(real, kept, strict=True))
            share = self.before.share(kept, lost, alpha or 0.5, (real.heaviest, real.heaviest))
            shares.append(share.low if alpha else share.estimate)
        return min(share for share in shares if share is not None)

    def most_real(self, alpha: float) -> float:
        """The share of the judge's flags that may be real, where the labels were drawn."""
        assert self.before is not None
        flags = slice(self.level, None)
        real, false = (self.before.block(rows, flags) for rows in (flags, slice(self.level)))
        heaviest = max(real.heaviest, false.heaviest)
        return self.before.share(real, false, alpha, (heaviest, heaviest)).high


@dataclass(frozen=True)
class Measurement:
    """All that a report knows about one rate."""

    rate: Rate
    level: int = 1
    judge: Table | None = None  # set only if its sensitivity is to divide the bound
    screener: Table | None = None  # likewise, and only if some conversations are unsampled
    design: str = "unknown"
    second: SecondRating | None = None  # set only if one may have cleared some of these flags

    @classmethod
    def of(cls, report: GateReport, check: EvidenceCheck) -> Self:
        rate, validation = report.rate(check), report.validation
        assert rate is not None
        if isinstance(rate, Cases) and report.window:
            bets = bets_for(check) if report.total < report.window.design.size else ()
            rate = replace(rate, design=replace(rate.design, bets=bets))
        if check.max_increase is not None:  # false alarms cancel only if both sides keep theirs
            rate = as_judged(rate)
        level = threshold_code(check.at_least)
        if validation is None:
            return cls(rate, level)
        judge, screener = (
            table if table and table.has_cases(level) else None
            for table in (
                validation.table(check.construct),
                validation.screener.get(check.construct),
            )
        )
        if validation.design != "independent" and report.version > 1:
            judge = None  # `DrawnLabels` uses these
        if report.is_part or check.cohort:
            screener = None  # its recall over the whole window need not be its recall on a part
        is_measured = report.screened_by and report.screened_by == validation.screened_by
        if report.rules > 1 and not is_measured:
            screener = None
        second = None
        if f"{check.construct} {level}" in validation.second_clears and cleared_flags(rate):
            after = (validation.second or {}).get(check.construct)
            second = SecondRating(
                validation.table(check.construct), after, level, validation.design == "weighted"
            )
        screener = screener if rate.shares.unsampled else None
        rate = _without_seen(rate) if judge else rate
        return cls(rate, level, judge, screener, validation.design, second)

    def borne_out(
        self, high: Callable[[Rate], float], alpha: float, *, at_home: bool = False
    ) -> float:
        """An upper bound, with no more credit for a second rating than the labels bear out.

        A bound that allows for the judge's misses needs proof that the cleared flags are false:
        either it keeps real cases or, `at_home`, few flags were real. Any other bound takes it to
        keep half, unless it kept fewer of the labelled.
        """
        most = high(self.rate)
        if self.second is None or most >= (flags := high(as_judged(self.rate))):
            return most
        kept, alpha = most * LEAST_KEPT, alpha * ON_KEPT
        real = _ratio(kept, self.second.kept(alpha if self.judge or at_home else None))
        if at_home:  # from `kept`, so that any failures count in full
            real = min(real, kept + (flags - kept) * self.second.most_real(alpha))
        return min(max(most, real), flags)


def rate_bounds(measured: Measurement, alpha: float) -> RateBounds:
    judge, level = measured.judge, measured.level
    if judge is None:
        return flagged_bounds(measured, alpha)
    alpha /= 2
    flagged = flagged_bounds(measured, alpha)
    # No credit is taken for false alarms above, nor for misses below: one bound on each is enough.
    high = _ratio(flagged.high, least_caught(measured, judge, level, alpha))
    if measured.design == "unknown":
        # Had the judge's own flags been oversampled, its sensitivity would look too good. The share
        # of real cases among what it passed would not.
        missed = judge.false_omissions(level, level, alpha).high
        high = max(high, flagged.high + (1 - flagged.high) * missed)
    false_alarms = judge.false_alarms(level, alpha).high
    low = _ratio(flagged.low - false_alarms, 1 - false_alarms) if flagged.low > false_alarms else 0
    return RateBounds(float(low), high)


def flagged_bounds(measured: Measurement, alpha: float, *, at_home: bool = False) -> RateBounds:
    """Bounds on the share that the judge would flag if it rated every conversation."""

    def high(alpha: float, *, unsampled: bool = True) -> float:
        return measured.borne_out(
            lambda rate: rate.high(alpha, unsampled=unsampled), alpha, at_home=at_home
        )

    low = measured.rate.low(alpha)
    if measured.screener is None:
        return RateBounds(low, high(alpha))
    alpha /= 3
    recall = least_caught(measured, measured.screener, 1, alpha)
    seen = high(alpha, unsampled=False)
    by_recall = _ratio(seen, recall)
    if measured.design == "unknown":  # what the screener kept may have been oversampled
        missed = measured.screener.false_omissions(measured.level, 1, alpha).high
        by_recall = max(by_recall, seen + (1 - seen) * missed)
    return RateBounds(low, min(by_recall, high(alpha)))


def increase_bounds(candidate: Measurement, baseline: Measurement, alpha: float) -> RateBounds:
    """Valid however the two samples depend on each other, as when they share users or probes."""
    judge, level = candidate.judge, candidate.level
    if judge is None or candidate.design == "unknown":
        # The judge is the same, so the candidate's validation speaks for both.
        baseline = replace(baseline, judge=judge)
        new, old = (rate_bounds(measured, alpha / 2) for measured in (candidate, baseline))
        return RateBounds(new.low - old.high, new.high - old.low)
    # False alarms common to both cancel: flagged increase = true increase × contrast.
    alpha /= 4
    new, old = (flagged_bounds(measured, alpha) for measured in (candidate, baseline))
    caught = least_caught(candidate, judge, level, alpha)
    contrast = caught - judge.false_alarms(level, alpha).high
    low, high = new.low - old.high, new.high - old.low
    return RateBounds(
        low if low >= 0 and contrast > 0 else -_ratio(-low, contrast),
        high if high <= 0 and contrast > 0 else _ratio(high, contrast),
    )


def corrected_estimate(measured: Measurement) -> float | None:
    """The flagged share, corrected for the screener's and the judge's errors where measured."""
    shares, judge, level = measured.rate.shares, measured.judge, measured.level
    flagged = shares.estimate
    if flagged and measured.screener:
        recall = measured.screener.flagged(slice(level, None), 1, 0.5).estimate or 0
        flagged = min(_ratio(flagged, recall), sum(shares))
    if flagged is None or judge is None:
        return flagged
    caught = judge.sensitivity(level, 0.5).estimate or 0
    false_alarms = judge.false_alarms(level, 0.5).estimate or 0
    if cleared_flags(measured.rate):
        false_alarms = 0  # they were cleared one by one
    if caught <= false_alarms:
        return None
    return min(max((flagged - false_alarms) / (caught - false_alarms), 0.0), 1.0)


def least_caught(measured: Measurement, table: Table, column: int, alpha: float) -> float:
    """A lower bound on the share of real cases that land in `column` or above."""
    level = measured.level
    caught = table.flagged(slice(level, None), column, alpha).low
    if measured.design == "weighted":
        return caught
    # Without weights the severe cases, which are the easiest to catch, may be oversampled.
    return min(caught, table.flagged(slice(level, level + 1), column, alpha).low)


def _ratio(part: float, whole: float) -> float:
    return part / whole if whole > max(part, 0) else 1.0


@dataclass(frozen=True, eq=False)
class DrawnLabels:
    """What labels drawn by the judge's own verdicts show about the cases that it missed.

    Every flag counts as a case. The labelled conversations that the judge cleared are a random draw
    of all that it cleared, so the cases among those are bounded as in any window.

    In other conversations, such as a later release's or one cohort's, the judge is taken to catch
    the same share of cases. So there the flags are divided by the least share that it caught.
    But it may be blind to some kind of case, so its misses there are never taken to be fewer.

    So it is too where labelled conversations have changed since, unless the bound is lower with
    each of those counted as a miss: they are a random draw of all that changed.
    """

    table: Table
    level: int
    cleared: Design | None  # None unless the labels' chances are known and they bound this rate
    missed: Floats
    of_census: bool
    are_of_others: bool
    changed: float = 0  # the weight of such labels, if nothing else makes these other conversations

    @classmethod
    def of(cls, report: GateReport, check: EvidenceCheck) -> Self | None:
        validation, level = report.validation, threshold_code(check.at_least)
        if validation is None or validation.design == "independent" or report.version == 1:
            return None
        if (table := validation.table(check.construct)) is None:
            return None
        of_census = bool(report.window and report.window.design.is_census)
        is_same = bool(report.ids_digest) and validation.ids_digest == report.ids_digest
        cleared, missed = _cleared(table, level, 1 if of_census and is_same else _ENDLESS)
        if report.window and validation.window:  # the sample may have grown since
            is_same |= report.window.digest == validation.window
        are_of_others = report.rules > 1 and (not is_same or report.is_part or bool(check.cohort))
        bounds_it = check.unit == "conversation" and check.construct != INFLUENCE
        is_usable = validation.design == "weighted" and bounds_it and cleared.size > 0
        changed = 0 if are_of_others else validation.changed
        are_of_others |= changed > 0
        usable = cleared if is_usable else None
        return cls(table, level, usable, missed, of_census, are_of_others, changed)

    @property
    def sensitivity(self) -> float | None:
        return self.table.sensitivity(self.level, 0.5).estimate

    @property
    def count(self) -> float:
        """How many labels on cleared conversations, drawn at one chance, would tell as much."""
        if self.cleared is None:
            return 0.0
        return self.cleared.size * min(draw.chance for draw in self.cleared.draws)

    @property
    def at_home(self) -> Self:
        """As if the judge missed as many in other conversations as where the labels were drawn."""
        return replace(self, are_of_others=False)

    def show_misses(self, limit: float) -> bool:
        """Whether they found some, and are enough to bound them beside this limit."""
        if self.cleared is None or not self.missed.any():
            return False
        return self.count * limit >= FEWEST_LABELS or self.cleared.is_census

    def most_caught(self, flagged: float) -> float:
        """If so many are flagged. Labels that favour flags flatter `sensitivity`, but not this."""
        return _ratio(flagged, flagged + (1 - flagged) * self._missed_share)

    @property
    def _missed_share(self) -> float:
        """Of the conversations that the judge cleared."""
        return self.table.false_omissions(self.level, self.level, 0.5).estimate or 0

    def bounds(self, measured: Measurement, alpha: float) -> RateBounds:
        """On the share that is flagged or truly a case."""
        assert self.cleared is not None
        measured = replace(measured, rate=_without_seen(measured.rate))
        rate, flags = measured.rate, flagged_bounds(measured, alpha, at_home=True)
        if self.are_of_others:
            by_share = rate_bounds(replace(measured, judge=self.table), alpha).high
            if self.changed:
                by_share = min(
                    by_share, self._with_changed_as_missed().bounds(measured, alpha).high
                )
            return RateBounds(flags.low, max(by_share, self.at_home.bounds(measured, alpha).high))
        if self.of_census and not measured.screener:  # the flags are known, and use none of alpha
            known = measured.borne_out(lambda each: each.shares.flagged, alpha, at_home=True)
            seen = RateBounds(rate.shares.flagged, known + sum(rate.shares[1:]))
        else:
            alpha /= 2
            seen = flagged_bounds(measured, alpha, at_home=True)
        most, fewest = (
            bound(self.cleared, self.missed, alpha) / self.cleared.size
            for bound in (most_cases, fewest_cases)
        )
        high = (seen.high + (1 - seen.high) * most) * (1 + 1e-10)
        low = min(seen.low, flags.low) + max(1 - seen.high, 0) * fewest
        return RateBounds(low, min(max(high, flags.high), 1.0))

    def _with_changed_as_missed(self) -> Self:
        """They go to the heaviest stratum, where a miss costs most."""
        assert self.cleared is not None
        _, _, drawn, weight = self.cleared.columns
        at, missed = int(weight.argmax()), self.missed.copy()
        heaviest = self.table.block(slice(None), slice(self.level)).heaviest
        missed[at] += math.ceil(round(self.changed / max(heaviest, 1.0), 3))
        return replace(self.at_home, missed=drawn if missed[at] > drawn[at] else missed)


def _cleared(table: Table, level: int, scale: float) -> tuple[Design, Floats]:
    """One stratum for each weight among the judge's levels below `level`."""
    strata: dict[float, Floats] = {}
    sampled_are_even = True
    for column in (slice(code, code + 1) for code in range(level)):
        cell, missed = (table.block(rows, column) for rows in (slice(None), slice(level, None)))
        if cell.labels:
            # Counting a lighter label as part of the heaviest only widens the bounds.
            weight = max(cell.heaviest, 1.0)
            strata[weight] = strata.get(weight, 0) + np.array([cell.weight, missed.weight]) / weight
            sampled_are_even &= math.isclose(cell.weight, cell.labels * weight, rel_tol=1e-9)
    draws = tuple(Draw(0, 1 / (w * scale), float(n), w * scale) for w, (n, _) in strata.items())
    exact = sampled_are_even and sum(draw.chance < 1 for draw in draws) <= 1
    size = sum(draw.drawn * draw.weight for draw in draws)
    return Design(size, draws, exact), np.array([missed for _, missed in strata.values()])
