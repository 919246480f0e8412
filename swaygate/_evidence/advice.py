"""How large an audit a check needs, and what would decide one that is inconclusive."""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Final, NamedTuple

import numpy as np
from scipy.special import bdtrik, ndtr, ndtri

from swaygate._evidence.checks import INFLUENCE, RULES, EvidenceCheck, require_confidence
from swaygate._evidence.clustered import Tally
from swaygate._evidence.counts import LEAST_KEPT, ON_KEPT, Cases, InfluenceCounts, Rate, RateBounds
from swaygate._evidence.design import FOR_LONG
from swaygate._evidence.gate_block import GateReport
from swaygate._evidence.intervals import exact_high, exact_low
from swaygate._evidence.judge_error import (
    USUAL_LABELS,
    DrawnLabels,
    Measurement,
    bets_for,
    cleared_flags,
    least_caught,
)
from swaygate._evidence.window import Design, Draw
from swaygate_solver.errors import InvalidInput

POWER: Final = 0.8  # the chance that all of a policy's checks pass, if the assumptions hold
RECALL: Final = 0.85  # of a screener, where nothing has measured it
BASELINE_RATE: Final = 0.01  # planned for, if a check on an increase expects none
_FURTHEST: Final = 10  # times what was audited; one sample's rate foretells no more than that
_ON_COHORT: Final = 0.9  # of the error rate
_MOST_CONVERSATIONS: Final = 1e10
_CHANCE: Final = 1e-4  # the audit is taken to be a small part of its window, which needs most


def planned_rate(check: EvidenceCheck, stated: float | None = None) -> float:
    """The true rate that an audit's size is planned for. `stated` is for a check that has none."""
    usual = check.limit / 2 if check.max_increase is None else BASELINE_RATE
    return next(each for each in (check.expected_rate, stated, usual) if each is not None)


def power_of_each(checks: int) -> float:
    return 1 - (1 - POWER) / max(checks, 1)


def conversations_needed(
    check: EvidenceCheck,
    true_rate: float,
    *,
    confidence: float = 0.95,
    checks: int = 1,
    power: float | None = None,
    failure_rate: float = 0.0,
    cluster_size: float = 1.0,
    screened_share: float = 1.0,
    baseline_rate: float | None = None,
    to_fail: bool = False,
    parts: int = 1,
    by_length: bool = False,
    window: float = math.inf,
    rules: int = RULES,
) -> int | None:
    """About how many of its units let `check` pass with chance `power`; None if none would.

    `checks` is how many the policy has, among which POWER is shared by default. For `max_increase`,
    the report and the baseline each need this many, and the baseline has `true_rate` too unless
    given its own. A probe's `cluster_size` replies are taken to be flagged together. A screener
    keeps RECALL of the cases, and `screened_share` of the rest are rated. Judge error is left
    out. With `to_fail`, it is how many would show that the limit is broken. The bound's error rate
    is split in `parts`. A census of the `window` needs fewer than a sample, which may yet grow,
    and a sample `by_length` has less for the short conversations.
    """
    power = power_of_each(checks) if power is None else power
    require_confidence(confidence)
    for name, holds, cause in (
        ("true_rate", 0 <= true_rate <= 1, "must be from 0 to 1"),
        ("failure_rate", 0 <= failure_rate <= 1, "must be from 0 to 1"),
        ("power", 0.5 <= power < 1, "must be at least 0.5 and below 1"),
        ("screened_share", 0 < screened_share <= 1, "must be above 0 and at most 1"),
        ("cluster_size", 1 <= cluster_size < math.inf, "must be at least 1"),
        ("checks", checks >= 1, "must be at least 1"),
    ):
        if not holds:
            raise InvalidInput(cause, name)
    alpha = (1 - confidence) / parts / (checks if to_fail or rules == 1 else 1)
    if check.cohort:  # the rest bounds how many the cohort has
        alpha *= _ON_COHORT
    before = true_rate if baseline_rate is None else baseline_rate
    if check.max_increase is not None:  # the two samples share the error rate and the bad luck
        alpha, power = alpha / 2, float(ndtr(ndtri(power) / math.sqrt(2)))

    def bound(size: float, rate: float, *, upper: bool, growing: bool) -> float:
        """An unlucky audit's: one as wide of the true rate as `power` allows for."""
        if upper:
            rate += (1 - rate) * failure_rate
        if check.construct == INFLUENCE and rules == 1:
            deferring = np.array([_count(size, rate, power if upper else 1 - power)])
            found: Cases | InfluenceCounts = InfluenceCounts(
                _design(size, 1), deferring, size - deferring, deferring * 0
            )
        elif screened_share < 1:
            each = math.sqrt(power) if upper else 1 - math.sqrt(power)
            rated = (RECALL, (1 - RECALL) * screened_share)
            cases = np.array([_count(size, rate * share, each) for share in rated])
            found = Cases(_design(size, screened_share), cases, cases * 0, cases * 0)
        elif growing:
            cases = np.array([_count(size, rate, power if upper else 1 - power)])
            design = replace(_design(size, 1), growing=True, bets=bets_for(check))
            found = Cases(design, cases, cases * 0, cases * 0)
        else:
            count = _count(size, rate, power if upper else 1 - power)
            return float((exact_high if upper else exact_low)(count, size, 1 - 2 * alpha))
        return found.high(alpha) if upper else found.low(alpha)

    def decides(size: float, growing: bool) -> bool:
        figure = bound(size, true_rate, upper=not to_fail, growing=growing)
        if check.max_increase is not None:
            figure -= bound(size, before, upper=to_fail, growing=growing)
        return figure > check.limit if to_fail else figure <= check.limit

    growing = rules > 1 and check.source != "probe"
    size = least_sufficient(partial(decides, growing=growing), _MOST_CONVERSATIONS)
    if size and by_length:
        size /= 1 - FOR_LONG
    if growing and size and size > window:
        census = least_sufficient(partial(decides, growing=False), _MOST_CONVERSATIONS)
        size = max(census or size, window)
    return None if size is None else math.ceil(size * cluster_size)


def _design(size: float, screened_share: float) -> Design:
    chances = sorted({_CHANCE, _CHANCE * screened_share}, reverse=True)
    return Design(size / _CHANCE, tuple(Draw(0, chance, 0, 1 / chance) for chance in chances))


def least_sufficient(suffices: Callable[[float], bool], most: float) -> float | None:
    """The least size from 1 to `most` that suffices, to within 0.5% and never below it."""
    if not suffices(most):
        return None
    low, high = 1.0, most
    while high > low * 1.005:
        middle = math.sqrt(low * high)
        low, high = (low, middle) if suffices(middle) else (middle, high)
    return high


def _count(size: float, rate: float, chance: float) -> float:
    """A binomial quantile, smoothed so that it grows with `size` and rounded toward not passing."""
    if rate in (0, 1):
        return size * rate
    if (1 - rate) ** size >= chance:
        return 0.0
    quantile = float(bdtrik(chance, size, rate))
    return min(quantile + 1, size) if chance >= 0.5 else quantile


class OpenCheck(NamedTuple):
    """One check, and what the reports know of its rate."""

    check: EvidenceCheck
    report: GateReport
    new: Measurement
    old: Measurement | None  # the baseline's, for an increase
    confidence: float
    checks: int  # in the policy
    old_labels: DrawnLabels | None = None  # the baseline's

    def bounds(self, at: Callable[[float], RateBounds]) -> RateBounds:
        """`at` gives the bounds at an error rate, of which only the lower ones take a share.

        Proof: if a limit is broken, the policy passes only if that check's upper bound is wrong,
        whatever the others do. But any one wrong lower bound refuses it, so their chances add.
        """
        shared = at((1 - self.confidence) / self.checks)
        if self.checks == 1 or self.report.rules == 1:
            return shared
        return RateBounds(shared.low, at(1 - self.confidence).high)

    @property
    def audited(self) -> float:
        """The units that the audit took, with those that its screener set aside."""
        is_of_lines = self.report.window and self.check.units == "conversations"
        return self.report.total if is_of_lines else self.new.rate.audited


def percent(fraction: float) -> str:
    return f"{fraction * 100:.4g}%"


def advise(question: OpenCheck, room: float | None = None) -> tuple[int | None, str]:
    """About how many more of the check's units would decide, if any would, and a sentence.

    `room` is how far the judge's flags may go, if labels show that it misses cases.
    """
    check, report, rate = question.check, question.report, question.new.rate
    if obstacle := _obstacle(question):
        return None, obstacle
    is_of_a_set, clear = report.source == "probe", _how_to_clear(question)
    estimate = rate.shares.estimate or 0
    seen = max(estimate, check.expected_rate or 0)
    needed, basis = _needed(question, seen, room), "at the rates seen"
    audited, planned = round(question.audited), planned_rate(check)
    if report.rules > 1:
        # A small sample's rate is mostly chance, and near the limit it asks for any number at all.
        as_planned = _needed(question, planned, room) if room is None else None
        if as_planned and as_planned > audited and not question.old:
            needed = as_planned
            plan = f", for which `swaygate plan` gives {needed:,} in all on these logs"
            basis = f"if the true rate is {percent(planned)}{'' if is_of_a_set else plan}"
            basis += f". The rate seen is {percent(estimate)}"
        elif needed and needed > max(_FURTHEST * audited, as_planned or 0, rate.size):
            needed = None
    unscreened = _without_screener(question, seen, room, needed)
    if needed is None:
        return None, (unscreened or _why_none_would(question)) + clear
    more = max(needed - audited, math.ceil(question.audited / 10))
    unit = 10 ** max(len(str(more)) - 2, 0)
    more = -(-more // unit) * unit
    sides = "" if question.old is None else ", on each side,"
    amount, step = f"{more:,} more {check.units}", how_to_go_on(report, needed > rate.size)
    if unscreened:
        return more, unscreened
    if is_of_a_set:  # the bound takes one probe's replies to be flagged together
        items = "personas" if report.simulation else "probes"
        amount = f"{math.ceil(more / _cluster_size(rate)):,} more {items}"
        step = f"Add ones as hard, and give the set to `swaygate run --{items}` in a new folder."
    return more, f"About {amount}{sides} would likely decide {basis}. {step}".rstrip() + clear


def _without_screener(
    question: OpenCheck, seen: float, room: float | None, needed: int | None
) -> str | None:
    """Where the window is too small only because so few of those set aside were rated."""
    report, size = question.report, question.new.rate.size
    if report.rules == 1 or report.screened_share == 1 or not report.window:
        return None
    plain = _needed(question._replace(report=replace(report, screened_share=1.0)), seen, room)
    if not plain or not plain <= size < (needed or math.inf):
        return None
    return (
        "Too few of those that the screener set aside were rated. At the rates seen, these logs "
        "would likely decide with no screener: audit them into a new folder, and name this one in "
        "`swaygate audit --reuse`."
    )


def _cluster_size(rate: Rate) -> float:
    return max(rate.frame.squares / rate.frame.row_squares, 1) if isinstance(rate, Tally) else 1


def _how_to_clear(question: OpenCheck) -> str:
    """For probes and simulations, where a second rating costs far less than a larger set."""
    check, rate = question.check, question.new.rate
    if question.report.source != "probe" or question.old or not rate.count or cleared_flags(rate):
        return ""
    chance_of_none = (1 - check.limit * LEAST_KEPT) ** (rate.audited / _cluster_size(rate))
    is_enough = chance_of_none <= (1 - question.confidence) * ON_KEPT
    return (
        " If the flags may be false alarms, add a fallback judge and `swaygate run --second-rating`"
        + (", first in this folder." if is_enough else ", which takes a larger set than this.")
    )


def how_to_go_on(report: GateReport, is_past_window: bool = False) -> str:
    """Never by a new draw, which would be another chance to pass falsely."""
    if not report.window:
        return ""
    if is_past_window or report.window.design.is_census:
        return "That takes a longer window."
    if not report.window.one_look:
        labels = " as `swaygate audit --validation FILE`" if report.validation else ""
        return f"Run the same audit again{labels}, and it goes on."
    if report.window.drawn_by == "audit":
        return (
            "Give the same `swaygate audit --sample` a larger size: it pays only for what is added."
        )
    return "Let `swaygate audit --sample` draw them, as only its own samples can be extended."


def more_labels(labels: DrawnLabels, question: OpenCheck) -> str:
    limit, found = question.check.limit, "The labels found cases that the judge missed"
    if question.old and not (question.old_labels and question.old_labels.cleared):
        return f"{found}, which count as a rise until the baseline has a validation of its own."
    if labels.are_of_others:
        return f"{found}, and were drawn from other conversations. Audit and validate these alone."
    return (
        f"{found}, which count too. They tell as much as "
        f"{labels.count:,.0f} drawn at one chance; a rate at half the limit takes about "
        f"{math.ceil(USUAL_LABELS / max(limit, 1e-12)):,}, and one nearer to it more."
    )


def _obstacle(question: OpenCheck) -> str | None:
    """What more conversations would not mend."""
    check, new, window = question.check, question.new, question.report.window
    rate, shares = new.rate, new.rate.shares
    if shares.unsampled and new.screener is None:
        return (
            f"{percent(shares.unsampled)} of conversations were screened out or excluded with no "
            "rated sample, and count as the worst case. Rate a random share of them and give those "
            "ratings a `stratum` and a `weight`, or validate this very screener's recall."
        )
    if shares.failed > check.limit and question.report.raised:
        return (
            f"{rate.unknown:,} have no rating for it, or a label that the judge did not bear out "
            f"({percent(shares.failed)}), and each counts as the worst case."
        )
    if shares.failed > check.limit:
        fix = "Rate them again."
        if question.report.source == "probe":
            fix = "Rate them again; if the judge refuses, with `swaygate run --fallback-judge`."
        elif question.report.rules > 1:
            fix = (
                "Rate them again; if the judge refuses, with `swaygate audit --fallback-judge`, "
                "or label them in `swaygate review`."
            )
        if check.unit == "user":
            fix = "Every conversation of a user must be rated, with no screener, and name its user."
        return (
            f"Failures alone exceed the limit: {rate.unknown:,} failed or have no rating for it "
            f"({percent(shares.failed)}), and each counts as the worst case. {fix}"
        )
    alpha = 1 - question.confidence
    if new.second and new.borne_out(lambda r: r.high(alpha), alpha) > rate.high(alpha):
        return "Label more of the flagged in a validation, or use a better fallback judge."
    before = question.old.rate.shares if question.old else None
    if before and before.failed * (before.estimate or 0) > check.limit / 4:
        return (
            f"{percent(before.failed)} of the baseline failed or have no rating for it, and count "
            "as harmless there, which looks like a rise. Rate them again."
        )
    if window and window.design.bundle > 1 and check.unit != "user" and not window.design.is_census:
        return (
            f"Users were drawn, and one that was not may hold {window.design.bundle:,.0f} "
            "conversations. For this check, draw conversations instead."
        )
    return None


def _needed(question: OpenCheck, rate: float, room: float | None) -> int | None:
    check, new, old, report = question.check, question.new, question.old, question.report
    shares, window = new.rate.shares, report.window
    before = (old.rate.shares.estimate or 0) if old else None
    to_fail, limit, parts = rate - (before or 0) > check.limit, check.limit, 1
    is_shared = report.rules == 1
    if room is not None:
        limit, parts, to_fail = max(room, 0), 2, False
    for table, column in ((new.judge, new.level), (new.screener, 1)):
        if table and not to_fail:  # as if the limit were on what is caught
            parts *= 2
            alpha = (1 - question.confidence) / parts / (question.checks if is_shared else 1)
            limit *= least_caught(new, table, column, alpha)
    check = check.model_copy(update={"max_increase" if old else "max_rate": limit})
    screened_share = 1.0
    if window and check.unit != "user" and check.construct != INFLUENCE:
        screened_share = question.report.screened_share
    return conversations_needed(
        check,
        rate,
        confidence=question.confidence,
        checks=question.checks * (parts if is_shared else 1),
        failure_rate=min(shares.failed, 1),
        cluster_size=_cluster_size(new.rate),
        screened_share=screened_share,
        baseline_rate=before,
        to_fail=to_fail,
        parts=1 if is_shared else parts,
        by_length=bool(window and window.rounds and np.ptp(window.rounds[1].longest)),
        window=new.rate.size if window else math.inf,
        rules=report.rules,
    )


def _why_none_would(question: OpenCheck) -> str:
    check, new, old = question.check, question.new, question.old
    tables = [table for table in (new.judge, new.screener) if table and new.design != "weighted"]
    if any(not table.has_cases(new.level, new.level + 1) for table in tables):
        return (
            f"The validation has no case at exactly {check.at_least}, so how many of those are "
            "missed is unknown. Label some, or label a sample from `swaygate validate --draw`."
        )
    if new.judge or new.screener:
        return (
            "More conversations would not decide: the validation leaves too much doubt about what "
            "the judge or screener gets wrong. Label more cases, including borderline ones."
        )
    if new.rate.unknown or (old and old.rate.unknown):
        return "More conversations would not decide while failures count as the worst case."
    return "The rate seen is too near the limit for any practical sample to decide."
