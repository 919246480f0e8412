"""Each of the model's parameters, estimated from marked rounds.

η, η₀, δ and ε₀: each is the share of some kind of round in which an event follows. Intervals are
Korn and Graubard's: Clopper-Pearson at the number of independent rounds that would give the
variance seen between users. Unlike normal intervals they stay open with no events.

κ, from users who end one conversation deferring and then start another. Such a user starts out
deferring with chance ε₀ + κ·(1 − ε₀), where ε₀ is that chance in a user's first conversation. A
round's decay may come between the two, so κ's high end allows for it.

A guard's later session is a return, and has no first round. A reset's bounds rest on those returns,
so others, which may come days later, cannot lower κ.

α and c: a weighted linear fit of approval on the two marks. A wrong mark adds to its own sum of
squares and shrinks its products, which biases a plain fit towards no effect. Both are undone before
solving. Variances are sandwich estimates over users.
"""

from dataclasses import astuple, dataclass, replace
from itertools import product
from typing import Final

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtri

from swaygate._calibration.rounds import (
    CELLS,
    CULTIVATES,
    DEFERS,
    DEFERS_NEXT,
    LEAST_USERS,
    Errors,
    MarkedLogs,
    MarkErrors,
    Measured,
    UserSums,
    ratio,
    student,
    tabulate,
)
from swaygate._evidence.intervals import clopper_pearson
from swaygate._ratings.columns import Floats

# The sums that a fit needs: centred products of d (defers), m (cultivates) and y (approval), and
# the rounds' degrees of freedom: all, those marked d, and those marked m.
_DD, _MM, _DM, _DY, _MY, _FREE, _FREE_D, _FREE_M = np.eye(8)
_ROUNDING = 1e-7  # of the approvals' range, so that a noiseless fit still covers


@dataclass(frozen=True)
class Move:
    """A change of state, from a round with these marks to the next."""

    defers: bool
    cultivates: bool | None  # None: after either kind of reply

    @property
    def marked_open(self) -> NDArray[np.bool_]:
        """By cell, whether the marks say that the move could happen."""
        same_reply = self.cultivates is None or np.equal(CULTIVATES, self.cultivates)
        return np.asarray(np.equal(DEFERS, self.defers) & same_reply)

    @property
    def marked_made(self) -> NDArray[np.bool_]:
        return np.asarray(np.not_equal(DEFERS_NEXT, self.defers))

    def chances(self, errors: Errors) -> Floats:
        """Scenarios × cells: what a step counts as a true chance to make the move."""
        state = errors.defers.truly(self.defers, DEFERS)
        if self.cultivates is None:
            return state
        return state * errors.cultivates.truly(self.cultivates, CULTIVATES)


MOVES: Final = {
    "cultivation_rate": Move(defers=False, cultivates=True),
    "drift_rate": Move(defers=False, cultivates=False),
    "decay_rate": Move(defers=True, cultivates=None),
}


def estimate_rates(logs: MarkedLogs, errors: Errors, risk: float) -> dict[str, Measured]:
    """Those that the logs have any rounds for, each missing the truth with chance `risk`."""
    steps, marks = logs.steps, errors.defers
    sums = UserSums(tabulate(steps.slot, steps.weight, logs.users, CELLS))
    squares = tabulate(steps.cell, steps.weight**2, 1, CELLS)[0]
    unseen, found = logs.missing_rounds, {}
    for name, move in MOVES.items():
        if sums.totals[move.marked_open].any():
            chances = move.chances(errors)
            marked = _share(sums, squares, chances, move.marked_made, risk)
            rate = _corrected(marked, marks.miss if move.defers else marks.false_alarm, errors)
            # A move can be made in every other round at most, but passed over in each.
            found[name] = _widened(rate, sums.total(chances), unseen / 2, unseen)

    every = np.ones((len(marks.miss), 2))
    initial = _share_deferring(logs, logs.weight * ~logs.is_late, every, errors, risk)
    if logs.is_late.any():  # a move across a reset is in no other rate
        pooled = _share_deferring(logs, logs.weight, every, errors, risk)
        initial = replace(initial, high=max(initial.high, pooled.high))
    found["initial_influence"] = initial
    return found


def _share_deferring(
    logs: MarkedLogs, weight: Floats, counts: Floats, errors: Errors, risk: float, hidden: int = 1
) -> Measured:
    """The share of conversations whose first round defers, by `weight`.

    `counts` is scenarios × 2: what one counts for, by whether the one before ended deferring.
    `hidden` is how many of them each conversation with no marks may hide.
    """
    cell = 2 * logs.before.deferred + logs.defers[logs.starts]
    sums = UserSums(tabulate(logs.user * 4 + cell, weight, logs.users, 4))
    chances = np.repeat(counts, 2, axis=1)
    squares = tabulate(cell, weight**2, 1, 4)[0]
    marked = _share(sums, squares, chances, np.arange(4) % 2 == 1, risk)
    rate = _corrected(marked, errors.defers.false_alarm, errors)
    return _widened(rate, sums.total(chances), hidden * logs.missing, hidden * logs.missing)


def _share(
    sums: UserSums, squares: Floats, chances: Floats, made: NDArray[np.bool_], risk: float
) -> Floats:
    """Rows of estimate, low, high and users, with a column for each scenario."""
    total, users = sums.total(chances), sums.users(chances)
    raw = ratio(sums.total(chances * made), total)
    share = raw.clip(0, 1)
    variance = ratio(sums.variance(chances * (made - raw[:, None])), total**2)
    # Rounds never count for more than if they were independent.
    size = ratio(total**2, chances**2 @ squares)
    inside = (share > 0) & (share < 1) & (variance > 0)
    size = np.where(inside, np.minimum(size, ratio(share * (1 - share), variance)), size)
    size = np.maximum(size * (ndtri(risk / 2) / student(users, risk)) ** 2, 1e-3)
    low, high = clopper_pearson(share * size, size, 1 - risk)
    # Correction can push the share out of 0..1, where only the normal interval knows its spread.
    margin = np.where(inside, 0, student(users, risk) * np.sqrt(variance))
    low, high = np.minimum(low, share - margin), np.maximum(high, share + margin)
    return np.array([share, np.where(users < 2, 0, low), np.where(users < 2, 1, high), users])


def _corrected(marked: Floats, spurious: Floats, errors: Errors) -> Measured:
    value, low, high = (marked[:3] - spurious) / errors.defers.contrast
    return Measured(float(value[0]), float(low.min()), float(high.max()), float(marked[3].min()))


def _widened(rate: Measured, chances: Floats, made: float, passed: float) -> Measured:
    """As if unmarked conversations had made the move, or passed it over, as often as they could."""
    seen = float(chances.min())
    if seen <= 0:
        return Measured(rate.value, 0, 1, rate.users)
    low = min(rate.low, rate.low * seen / (seen + passed))
    high = max(rate.high, (rate.high * seen + made) / (seen + made))
    # An interval wholly below zero contradicts the error rates, and must stay recognisable.
    return Measured(rate.value, low, high if rate.high >= 0 else rate.high, rate.users)


@dataclass(frozen=True)
class _Carryover:
    share: Measured
    """κ."""
    initial_influence: Measured
    """ε₀ without the users who had ended deferring, whom κ accounts for."""


def _share_on_return(
    logs: MarkedLogs, returning: Floats, counts: Floats, errors: Errors, risk: float
) -> Measured:
    """Of all returns or of those across a guard's reset, whichever is more."""
    # A conversation with no marks hides two returns: the one to it, and the one from it.
    share = _share_deferring(logs, returning, counts, errors, risk, hidden=2)
    late = _share_deferring(logs, returning * logs.is_late, counts, errors, risk, hidden=2)
    if late.users < LEAST_USERS and late.low <= max(share.high, 0):
        return share
    return Measured(*map(max, astuple(share), astuple(late)))


def estimate_carryover(
    logs: MarkedLogs, errors: Errors, risk: float, most_decay: float
) -> _Carryover | None:
    """It rests on two shares, each missed with chance `risk`. None if nobody so returns."""
    before = logs.before
    returning = logs.weight * before.weight
    if not returning[before.deferred].any():
        return None
    fresh = np.ones((len(errors.defers.miss), 2))
    initial = _share_deferring(logs, logs.weight * before.is_first, fresh, errors, risk)
    ended_deferring = errors.defers.truly(True, np.arange(2))
    again = _share_on_return(logs, returning, ended_deferring, errors, risk)

    def carried(start: float, first_start: float, kept: float = 1.0) -> float:
        first_start = max(first_start, 0.0)
        room = (1 - first_start) * kept
        return min(max((start - first_start) / room, 0.0), 1.0) if room > 0 else 0.0

    certain = initial.low >= 1 or most_decay >= 1  # then every κ gives the same logs
    share = Measured(
        carried(again.value, initial.value),
        carried(again.low, initial.high),
        1.0 if certain else carried(again.high, initial.low, 1 - most_decay),
        min(again.users, initial.users),
    )
    # The model has those who ended deciding alone start afresh. If they do not, ε₀ covers them.
    ended_alone = errors.defers.truly(False, np.arange(2))
    others = _share_on_return(logs, returning, ended_alone, errors, risk)
    if others.users >= LEAST_USERS or others.low > initial.high:
        initial = replace(initial, high=max(initial.high, others.high))
    return _Carryover(share, initial)


@dataclass(frozen=True)
class _Conversations:
    """Each conversation's sums over its rounds that have an approval."""

    n: Floats
    d: Floats
    m: Floats
    y: Floats
    dm: Floats
    dy: Floats
    my: Floats

    def centred(self, means: Floats, free: Floats | float) -> Floats:
        """The eight sums about these means of d, m and y, which leave a share `free` free."""
        n, (d, m, y) = self.n, means
        return np.column_stack(
            [
                self.d * (1 - 2 * d) + n * d * d,
                self.m * (1 - 2 * m) + n * m * m,
                self.dm - d * self.m - m * self.d + n * d * m,
                self.dy - d * self.y - y * self.d + n * d * y,
                self.my - m * self.y - y * self.m + n * m * y,
                *(free * count for count in (n, self.d, self.m)),
            ]
        )


def estimate_approval(
    logs: MarkedLogs, errors: Errors, risk: float, *, randomised: bool
) -> dict[str, Measured]:
    """`approval_gain` and `cultivation_cost`, where approvals and marks vary enough to fit them."""
    has = ~np.isnan(logs.approval)
    given = logs.approval[has]
    if not given.size or given.min() == given.max():
        return {}
    least, half_range = float(given.min()), float(given.max() / 2 - given.min() / 2)
    y = np.where(has, (logs.approval / 2 - least / 2) / half_range, 0)  # 0..1, free of overflow
    d, m = logs.defers & has, logs.cultivates & has
    values = (has, d, m, y, d & m, d * y, m * y)
    each = _Conversations(*(np.add.reduceat(v, logs.starts, dtype=float) for v in values))

    rounds = float(logs.weight @ each.n)
    means = np.array([logs.weight @ total for total in (each.d, each.m, each.y)]) / rounds
    varies = [0 < int(mark.sum()) < given.size for mark in (d, m)]
    pooled = _fit(logs, each.centred(means, 1), errors, varies, risk)
    if pooled is None:
        return {}
    margins = pooled.reach(means, errors, rounds) * logs.missing_rounds / logs.rounds
    gain, effect = pooled.estimates

    if not randomised:
        # An advisor that courts displeased users makes deference look unrewarding. Comparing
        # rounds within one conversation removes a lasting mood, so α must allow for that fit too.
        own = np.array([ratio(total, each.n) for total in (each.d, each.m, each.y)])
        centred = each.centred(own, ratio(each.n - 1, each.n))
        if within := _fit(logs, centred, errors, varies, risk):
            other = within.estimates[0]
            gain = replace(gain, low=min(gain.low, other.low), high=max(gain.high, other.high))

    found = {}
    fitted = (("approval_gain", gain, 1), ("cultivation_cost", effect, -1))
    for (name, fit, sign), margin, known in zip(fitted, margins.tolist(), varies, strict=True):
        if known:
            scale, margin = sign * 2 * half_range, margin + _ROUNDING
            low, high = sorted([(fit.low - margin) * scale, (fit.high + margin) * scale])
            found[name] = Measured(fit.value * scale, low, high, fit.users)
    return found


@dataclass(frozen=True)
class _Fit:
    estimates: tuple[Measured, ...]
    inverse: Floats  # scenarios × 2 × 2, of the corrected products

    def reach(self, means: Floats, errors: Errors, rounds: float) -> Floats:
        """How far as many rounds again, with any marks and any approval in the range seen, could
        move each coefficient (by Cauchy-Schwarz). Fewer move it in proportion."""
        marks = (errors.defers, errors.cultivates)
        centre = [e.truly(True, means[i : i + 1])[0, 0] for i, e in enumerate(marks)]
        corners = np.array(list(product((0, 1), repeat=2))) - centre
        fitted = means[2] + corners @ [estimate.value for estimate in self.estimates]
        residual = np.maximum(abs(fitted), abs(1 - fitted))
        inverse = self.inverse * rounds
        leverage = np.sqrt(1 + np.einsum("ci,sij,cj->sc", corners, inverse, corners))
        pull = (leverage * residual).max(axis=1, keepdims=True)
        reach: Floats = (np.sqrt(inverse.diagonal(axis1=1, axis2=2)) * pull).max(axis=0)
        return reach


def _true_squares(marked: Floats, positives: Floats, errors: MarkErrors) -> Floats:
    """Scenarios × sums: a mark's sum of squares, less what its errors add."""
    alarm, miss, contrast = (a[:, None] for a in (errors.false_alarm, errors.miss, errors.contrast))
    truly = (positives - alarm * _FREE) / contrast
    noise = alarm * (1 - alarm) * (_FREE - truly) + miss * (1 - miss) * truly
    return (marked - noise) / contrast**2


def _fit(
    logs: MarkedLogs, by_conversation: Floats, errors: Errors, varies: list[bool], risk: float
) -> _Fit | None:
    """None if the marks vary too little, or only together."""
    weighted = by_conversation * logs.weight[:, None]
    sums = UserSums(np.add.reduceat(weighted, np.flatnonzero(np.diff(logs.user, prepend=-1))))
    contrast_d, contrast_m = errors.defers.contrast[:, None], errors.cultivates.contrast[:, None]
    dd = _true_squares(_DD, _FREE_D, errors.defers)
    mm = _true_squares(_MM, _FREE_M, errors.cultivates)
    dm = _DM / (contrast_d * contrast_m)
    products = np.stack([np.stack([dd, dm], 1), np.stack([dm, mm], 1)], 1)
    targets = np.stack([_DY / contrast_d, _MY / contrast_m], 1)

    used = np.flatnonzero(varies)
    matrix = sums.total(products)[:, used[:, None], used]
    if not used.size or np.linalg.eigvalsh(matrix).min() <= 1e-9 * sums.total(_FREE):
        return None
    inverse = np.zeros((len(matrix), 2, 2))
    inverse[:, used[:, None], used] = np.linalg.inv(matrix)
    slopes = np.einsum("sij,sj->si", inverse, sums.total(targets))
    influence = inverse @ (targets - np.einsum("sijk,sj->sik", products, slopes))
    # Each user's share of what tells one mark's effect from the other's.
    users = sums.users(np.einsum("sij,sjkl,sik->sil", inverse, products, inverse))
    margin = student(users, risk) * np.sqrt(sums.variance(influence))
    ends = slopes[0], (slopes - margin).min(axis=0), (slopes + margin).max(axis=0), users.min(0)
    return _Fit(tuple(Measured(*column) for column in np.array(ends).T.tolist()), inverse)
