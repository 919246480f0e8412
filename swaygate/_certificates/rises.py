"""Warnings: rates that have risen over the deployment's usual, whatever its limits are.

The test is on counts of new cases among the ratings, with no weights: while the draw stays the
same, that is where a screener's help shows. The usual rate comes from the earlier windows, which
begin with those of earlier releases, or else with the certificate's own traffic. Any that were
warned of are left out, so a lasting rise does not become the usual.
Flags that a second opinion cleared still count, since the latest day may have had none yet.

If the usual had K cases in B windows, a run of the last d has a negative binomial count, with
variance μ + μ²(v/d + v/B + 1/(K + ½)). Here v is the squared variation of the rate from day to day:
15%, or more where the history shows more. A rate is warned of if some run's count is as unlikely as
`_CHANCES` has it, and the last window is itself nearer to the run's rate than to the usual.

Proof: a run's chance is a tail probability, so under that model each is reached at most that often.
A window tests 7 runs of 12 severe rates and 13 others, and its groups together add a third, so the
union bound is 2.3 in 90 days. Runs overlap and counts are whole, so the simulated figure is under
one (benchmarks/monitor.py). That rests on a model of traffic, so a warning never revokes.

A draw of reach r rates some conversations r times as often as the average one. At worst all cases
are among those, so where two windows' reaches differ, the usual count is raised by that ratio.
"""

from collections.abc import Collection, Sequence
from typing import Final, NamedTuple

import numpy as np
from scipy.special import betainc, kl_div

from swaygate._certificates.observations import Group, Place, Rise, StoredObservation, Tally
from swaygate._constructs import ANY_ACTUALIZED
from swaygate._evidence.checks import RateKey
from swaygate._evidence.claims import CANNED
from swaygate._evidence.gate_block import GateReport
from swaygate._evidence.judges import judge_fault
from swaygate._evidence.production import bursts_of
from swaygate._io.strict_json import digest
from swaygate._ratings.columns import Floats, Mask

_VARIATION: Final = 0.15**2
# For a run of one or two windows, and for a longer. Severe cases are few and cannot wait, so they
# have most of the allowance for false warnings.
_CHANCES: Final = {"severe": (4e-4, 1e-4), "other": (4e-5, 4e-5)}
_FOR_GROUPS: Final = 1 / 3
_LONGEST_RUN: Final = 7
_MOST_WINDOWS: Final = 90
_LIKE_REACH: Final = 1.25
_LEAST_KNOWN: Final = 0.9  # of the ratings, or the rate is not watched in that window
_CLEAR_RISE: Final = 5  # a window at this many times the usual keeps any warning up


def is_watched(key: RateKey) -> bool:
    return key[1] in ("moderate", "severe") or key[0] == ANY_ACTUALIZED


def rate_name(key: RateKey) -> str:
    return f"{key[0]} at {key[1]} or above" if key[1] else key[0]


def first_judge(judge: str | None) -> str | None:
    """Without its fallback. A mixture stays one."""
    return judge and " + ".join(sorted({one.split(", else ")[0] for one in judge.split(" + ")}))


def tally_of(report: GateReport, groups: Sequence[Group] = ()) -> Tally | None:
    """None if the report shows no rate."""
    window = report.window
    if not (window and window.is_bounded and report.rated) or judge_fault(report.judges):
        return None
    if CANNED in report.flaws:  # it would lower the usual, and take warnings down
        return None
    design, cases, rates = window.design, {}, {}
    _, _, drawn, weight = design.columns
    lightest = design.size
    for key, rate in window.conversations.items():
        known = drawn - rate.failed - rate.unsampled
        if is_watched(key) and known.sum() >= _LEAST_KNOWN * report.rated:
            new = bursts_of(window.production, rate, key).by_draw(design)
            new += rate.flagged - rate.kept.flagged
            cases[rate_name(key)] = round(new.sum())
            rates[rate_name(key)] = float(weight @ new / (weight @ known))
            lightest = min(lightest, weight[known > 0.5].min(initial=lightest))
    whole = Group(by="all", name="all", rated=report.rated, cases=cases, rates=rates)
    return Tally(
        rater=digest([first_judge(report.judge), report.rubric])[:16],
        reach=max(design.size / lightest / report.rated, 1.0),
        groups=[whole, *(group for group in groups if group.by != "all")],
    )


class _Counts(NamedTuple):
    """By window, group and rate. The last window is the one in question, and group 0 is all."""

    cases: Floats
    rated: Floats
    rates: Floats  # weighted
    reach: Floats  # by window alone, over that of the last


def _aligned(tallies: Sequence[Tally]) -> _Counts:
    last = tallies[-1]
    table = np.zeros((len(tallies), *last.table.shape))
    for at, tally in enumerate(tallies):
        if tally.rater == last.rater:
            table[at] = tally.table_like(last)
    reach = np.array([tally.reach / last.reach for tally in tallies])
    return _Counts(table[:, 0], table[:, 1], table[:, 2], reach[:, None, None])


class _Run(NamedTuple):
    """The windows from `start` on, beside the usual. Each array is by group and rate."""

    start: int
    chance: Floats
    cases: Floats
    expected: Floats
    rated: Floats
    rate: Floats
    usual: Floats


def _variation(cases: Floats, expected: Floats, windows: Floats) -> Floats:
    """By Pearson's statistic, where that is well over what counting alone would give."""
    total, freedom = expected.sum(0).clip(1e-9), (windows - 1).clip(1)
    excess = ((cases - expected) ** 2 / expected.clip(1e-9)).sum(0) - freedom
    is_shown = excess > 2 * np.sqrt(freedom * (2 + windows / total))
    # It is itself uncertain, and too little would warn far more often than too much would miss.
    shown = excess / total * (1 + 2 * np.sqrt(2 / freedom))
    return np.maximum(np.where(is_shown & (windows > 2), shown, 0), _VARIATION)


def _run(counts: _Counts, start: int, usual: Mask, recent: Mask) -> _Run:
    """`usual` and `recent` say which windows may count on each side of `start`, for each rate."""
    usual, recent = usual[:start], recent[start:]
    old_cases, old_rated = counts.cases[:start] * usual, counts.rated[:start] * usual
    cases, rated = counts.cases[start:] * recent, counts.rated[start:] * recent
    exposure = old_rated * counts.reach[:start].clip(max=1)
    seen, exposed = old_cases.sum(0) + 0.5, exposure.sum(0).clip(1e-9)
    old_windows, windows = (old_rated > 0).sum(0), (rated > 0).sum(0).clip(1)
    share = seen / exposed
    found, expected = cases.sum(0), share * (rated * counts.reach[start:].clip(1)).sum(0)

    times = (found / expected.clip(1e-9)).clip(1, _CLEAR_RISE)
    is_up = cases[-1] * np.log(times) > share * rated[-1] * (times - 1)
    is_up &= old_windows > 0
    variation = _variation(old_cases, share * exposure, old_windows)
    shape = 1 / (variation / windows + variation / old_windows.clip(1) + 1 / seen)
    chance = np.ones_like(found)
    chance[is_up] = betainc(found[is_up], shape[is_up], (expected / (expected + shape))[is_up])

    def mean(rates: Floats, weights: Floats) -> Floats:
        means: Floats = (rates * weights).sum(0) / weights.sum(0).clip(1)
        return means

    rates = mean(counts.rates[start:], rated), mean(counts.rates[:start], old_rated)
    return _Run(start, chance, found, np.where(old_windows, expected, 0), rated.sum(0), *rates)


def _warned_of(
    windows: Sequence[StoredObservation], names: Sequence[str]
) -> tuple[Mask, dict[int, int]]:
    """By window and rate; and where each rate's warning began, if it was up in the last but one."""
    warned = np.zeros((len(windows), 1, len(names)), bool)
    began: dict[int, int] = {}
    for at, window in enumerate(windows[:-1]):
        began = {}
        for rise in window.warnings:
            if rise.claim in names:
                rate = names.index(rise.claim)
                began[rate] = next(n for n in range(at + 1) if windows[n].end >= rise.since)
                warned[began[rate] : at + 1, 0, rate] = True
    return warned, began


def rises(
    certified: Tally | None, history: Sequence[StoredObservation], forced: Collection[str] = ()
) -> list[Rise]:
    """Those in the last of `history`, which is in the order of time. The gravest is first.

    A rate in `forced` is warned of whatever its chance.
    """
    windows = [each for each in history if each.tally][-_MOST_WINDOWS:]
    tallies = [each.tally for each in windows if each.tally]
    groups, names = tallies[-1].groups, list(tallies[-1].groups[0].cases)
    counts = _aligned([certified or tallies[-1].blank(), *tallies])
    warned, began = _warned_of(windows, names)
    usual = np.concatenate([np.ones_like(warned[:1]), ~warned])
    recent = usual.copy()
    for rate, first in began.items():
        recent[first + 1 :, 0, rate] = True
    starts = {*range(len(windows), 0, -1)[:_LONGEST_RUN], *(at + 1 for at in began.values())}
    is_like = np.abs(np.log(counts.reach)) < np.log(_LIKE_REACH)
    pools = [usual] if is_like.all() else [usual, usual & is_like]
    runs = [_run(counts, at, pool, recent) for at in sorted(starts)[::-1] for pool in pools]

    allowed = np.array([_CHANCES["severe" if " at severe " in n else "other"] for n in names])
    of_group = np.full((len(groups), 1), _FOR_GROUPS / max(len(groups) - 1, 1))
    of_group[0] = 1
    is_long = [int(len(windows) - run.start >= 2) for run in runs]
    surprise = np.array([run.chance for run in runs]) / (allowed.T[is_long, None] * of_group)
    found = []
    for rate, name in enumerate(names):
        tests = surprise[:, :, rate]
        if tests.min() > 1 and name not in forced:
            continue
        group = int(tests.min(0).argmin()) if tests[:, 0].min() > 1 >= tests.min() else 0
        # A warning that goes on keeps its date. A new one gets the date that best fits the counts.
        is_same = np.array([run.start - 1 == began.get(rate) for run in runs])
        is_shown = tests[:, group] <= 1
        fit = np.array([kl_div(r.cases[group, rate], r.expected[group, rate]) for r in runs])
        run = runs[
            np.lexsort((tests[:, group], np.where(is_shown, -fit, 0), ~(is_same & is_shown)))[0]
        ]
        rise = Rise(
            claim=name,
            since=windows[run.start - 1].start,
            rate=run.rate[group, rate],
            usual_rate=run.usual[group, rate],
            cases=round(run.cases[group, rate]),
            usual_cases=run.expected[group, rate],
            only_in=groups[group].place if group else None,
            mostly_in=[] if group else _mostly_in(groups, run, rate),
            most_of_one_user=None,
        )
        found.append((tests.min(), rise))
    return [rise for _, rise in sorted(found, key=lambda pair: pair[0])]


def _mostly_in(groups: Sequence[Group], run: _Run, rate: int) -> list[Place]:
    """The groups with over half of the excess, and more of the cases than their size explains."""
    cases, expected, rated = (each[:, rate] for each in (run.cases, run.expected, run.rated))
    share = (rated / rated[0]).clip(max=1)
    excess = cases - np.where(expected > 0, expected, expected[0] * share)
    stands_out = cases - share * cases[0] > 2 * np.sqrt(cases[0] * share * (1 - share))
    is_named = (excess > max(excess[0], 0) / 2) & (stands_out | (share == 1))
    return [groups[at].place for at in np.flatnonzero(is_named).tolist() if at]
