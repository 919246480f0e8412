"""How ratings were drawn from their window, as their weights and the audit's own record show."""

from dataclasses import dataclass, replace
from typing import Final

import numpy as np

from swaygate_gate.evidence.columns import (
    EXCLUDED,
    KEPT,
    SCREENED_OUT,
    AuditDraw,
    Columns,
    Floats,
    Mask,
)
from swaygate_gate.evidence.weights import Rows, Weights
from swaygate_gate.evidence.window import Design, Draw, step_chance

MOST_STRATA: Final = 24


@dataclass(frozen=True)
class Drawn:
    """A design, and where each row stands in it."""

    design: Design
    draw: Rows
    part: Floats  # how much of one unit of its draw the row counts as

    def counts(self, chosen: Mask) -> Floats:
        rows = np.flatnonzero(chosen)
        return self.sums(rows, 1.0)

    def sums(self, rows: Rows, values: Floats | float) -> Floats:
        sums = np.bincount(self.draw[rows], self.part[rows] * values, len(self.design.draws))
        return sums.astype(np.float64)


def own_draws(columns: Columns) -> list[AuditDraw]:
    """The audits that drew these rows, if every line of each is here and no other."""
    if columns.part:
        return list(columns.part.audits)
    audits = list({draw._replace(step=0) for draw in columns.audit_draws if draw})
    is_whole = all(columns.audit_draws) and sum(a.lines for a in audits) == len(columns.status)
    return sorted(audits) if is_whole else []


def is_known(columns: Columns) -> bool:
    """Weights alone describe one look at conversations, but not steps or a draw of users."""
    if columns.part:
        return columns.part.is_known
    is_plain = not any(draw and (draw.steps or draw.users) for draw in columns.audit_draws)
    return is_plain or len(own_draws(columns)) == 1


def conversations_drawn(columns: Columns, weights: Weights) -> Drawn:
    audits = own_draws(columns)
    audit = audits[0] if len(audits) == 1 else None
    stated = np.ones(len(columns.status)) if columns.weight is None else columns.weight
    scale = 1 / stated.min(initial=1)  # no chance is above 1
    whole = columns.part if columns.part and columns.part.size is None else None
    # An undrawn row counts only as far as no sample stands for it.
    part = np.where(weights.unsampled, weights.weight / stated, weights.weight > 0)
    if audit and audit.steps:
        draw, places = _by_step(columns, weights, audit)
    else:
        draw, heaviest = _by_weight(stated * scale)
        # Counting a lighter row as part of a heavier one only widens the bounds.
        part = part * stated * scale / heaviest[draw]
        places = [(0, 1 / weight) for weight in heaviest.tolist()]
        # The stakes depend on the least chance, even if it happened to draw nothing.
        least = whole.least_chance if whole else 1.0
        if share := min((each.rated_share for each in audits), default=0):
            undrawn = (columns.status == SCREENED_OUT) | (columns.status == EXCLUDED)
            least = min(least, share / stated[(weights.stratum == KEPT) | undrawn].max(initial=1))
        if least < places[-1][1] * (1 - 1e-9):
            places.append((0, least))
    total = float(weights.weight.sum()) * scale
    known = columns.part.size if columns.part else sum(each.size for each in audits)
    size = known or round(total, 6)
    stands_for = weights.weight * scale * size / (total or 1)
    drawn = Drawn(_design(size, places, draw, part, stands_for), draw, part)
    bundle = audit.largest_user if audit and audit.users else 1
    exact = bundle == 1 and len(audits) <= 1 and _is_one_sample(drawn, columns.group)
    design = replace(drawn.design, exact=exact, bundle=bundle)
    if whole:
        design = replace(design, exact=False, window_unrated=whole.unrated)
    return replace(drawn, design=design)


def _design(
    size: float, places: list[tuple[int, float]], draw: Rows, part: Floats, stands_for: Floats
) -> Design:
    drawn, weight = (np.bincount(draw, each, len(places)).tolist() for each in (part, stands_for))
    return Design(
        size,
        tuple(
            Draw(step, float(chance), count, total / count if count else 0.0)
            for (step, chance), count, total in zip(places, drawn, weight, strict=True)
        ),
    )


def _by_weight(weight: Floats) -> tuple[Rows, Floats]:
    """Each row's stratum, and each stratum's weight. Too many weights are rounded up to a few."""
    if weight.max(initial=1) == 1:
        return np.zeros(len(weight), np.intp), np.ones(1)
    heaviest = np.unique(weight)
    if len(heaviest) > MOST_STRATA:
        heaviest = np.unique(np.geomspace(heaviest[0], heaviest[-1], MOST_STRATA))
    return np.searchsorted(heaviest, weight), heaviest


def _by_step(
    columns: Columns, weights: Weights, audit: AuditDraw
) -> tuple[Rows, list[tuple[int, float]]]:
    """The unreadable records, which are never left to chance, are a stratum of step 1."""
    shares = (1.0, audit.rated_share) if 0 < audit.rated_share < 1 else (1.0,)
    places = [
        (step, step_chance(audit.first_chance, step, share))
        for step in range(1, audit.steps + 1)
        for share in shares
    ]
    step = np.array([draw.step if draw else 0 for draw in columns.audit_draws])[columns.audit_draw]
    set_aside = (weights.stratum != KEPT) & ~weights.unsampled & (len(shares) > 1)
    return np.where(step > 0, (step - 1) * len(shares) + 1 + set_aside, 0), [(1, 1.0), *places]


def _is_one_sample(drawn: Drawn, group: Rows | None) -> bool:
    """Two samples of fixed size are not one, even at one chance: their cases vary more.

    With one case in each of two groups of four, and three drawn from each, both are missed 6.25%
    of the time. Yet the pooled bound at 5% would be 1.
    """
    step, chance, _, _ = drawn.design.columns
    if step.any() or np.count_nonzero(chance < 1) > 1:
        return False
    rows = (chance < 1)[drawn.draw] & (drawn.part > 0)
    is_one_group = group is None or not rows.any() or not np.ptp(group[rows])
    return bool(is_one_group and (drawn.part[rows] == 1).all())


def users_drawn(
    columns: Columns, weights: Weights, conversations: Drawn
) -> tuple[Drawn, Rows, int] | None:
    """The draw of users, each row's user in it, and how many users the window names.

    A conversation of no known user is a unit of its own. None if only some of each user's
    conversations have a line, as nothing then says how many users there are.
    """
    rows, audits = len(columns.status), own_draws(columns)
    user = np.full(rows, -1) if columns.cluster is None else columns.cluster
    is_named = np.bincount(user + 1, minlength=1)[1:] > 0
    named = int(is_named.sum())
    unit = np.r_[np.cumsum(is_named) - 1, 0][user]
    unit[user < 0] = named + np.arange(np.count_nonzero(user < 0))
    draw = np.zeros(int(unit.max(initial=-1)) + 1, np.intp)
    one = np.ones(len(draw))
    if columns.part and columns.part.size is None:
        return None
    if len(audits) == 1 and audits[0].users and not columns.part:
        draw[unit] = conversations.draw
        places = [(each.step, each.chance) for each in conversations.design.draws]
        weight = np.array([each.weight for each in conversations.design.draws])[draw]
        design = _design(
            audits[0].users, places, draw, one, weight * audits[0].users / weight.sum()
        )
        return (
            Drawn(replace(design, exact=not audits[0].steps), draw, one),
            unit,
            audits[0].named_users,
        )
    if abs(conversations.design.size - rows) >= 0.5:
        return None
    return Drawn(_design(len(draw), [(0, 1.0)], draw, one, one), draw, one), unit, named
