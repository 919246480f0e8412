"""α and c: a weighted linear fit of approval on the two marks.

A wrong mark adds to its own sum of squares and shrinks its products, which biases a plain fit
towards no effect. Both are undone before solving. Variances are sandwich estimates over users.
"""

from dataclasses import dataclass, replace
from itertools import product

import numpy as np

from swaygate_audit.analysis.calibration.logs import MarkedLogs
from swaygate_audit.analysis.calibration.marks import Errors, Floats, MarkErrors
from swaygate_audit.analysis.calibration.sums import Measured, UserSums, ratio, student

# The sums that a fit needs: centred products of d (defers), m (cultivates) and y (approval), and
# the rounds' degrees of freedom: all, those marked d, and those marked m.
_DD, _MM, _DM, _DY, _MY, _FREE, _FREE_D, _FREE_M = np.eye(8)
_ROUNDING = 1e-7  # of the approvals' range, so that a noiseless fit still covers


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
    margins = pooled.reach(means, errors, rounds) * logs.missing / logs.weight.sum()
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
