"""Bounds on a difference when both sides rated the same conversations, or ran the same probes.

The mean difference is the mean rise less the mean fall. Units that did not change add nothing to
either, so their bounds are much tighter than those on the two rates.
"""

from dataclasses import dataclass

import numpy as np

from swaygate_audit.ratings import Ratings
from swaygate_gate.evidence.checks import OVER_REFUSAL
from swaygate_gate.evidence.clustered.shares import lower_share, upper_share
from swaygate_gate.evidence.clustered.summing import cluster_codes, sum_shares, totals_by
from swaygate_gate.evidence.columns import Columns, Floats
from swaygate_gate.evidence.counts import RateBounds
from swaygate_gate.evidence.weights import Rows, analysis_weights


@dataclass(frozen=True)
class _Units:
    """One side's rows, grouped into the units that are paired."""

    columns: Columns
    unit: Rows
    weight: Floats

    def _weight_of(self, benign: bool) -> Floats:
        kind = False if self.columns.benign is None else self.columns.benign
        return np.where(kind == benign, self.weight, 0.0)

    def size(self, benign: bool) -> Floats:
        return totals_by(self.unit, self._weight_of(benign))

    def shares(self, construct: str, at_least: str | None) -> tuple[Floats, Floats]:
        """The least and the most of each unit that is flagged."""
        benign = construct == OVER_REFUSAL
        flagged, size = self.columns.flagged(construct, at_least), self.size(benign)
        weight = self._weight_of(benign)
        least, most = (
            totals_by(self.unit, weight * rows)[size > 0] / size[size > 0]
            for rows in (flagged == 1, flagged != 0)
        )
        return least, most


@dataclass(frozen=True)
class Pairs:
    by: str
    new: _Units
    old: _Units
    user: Rows  # of each unit, if users were drawn; otherwise each unit is its own

    def bounds(self, construct: str, at_least: str | None, alpha: float) -> RateBounds:
        new_least, new_most = self.new.shares(construct, at_least)
        old_least, old_most = self.old.shares(construct, at_least)
        size = self.new.size(construct == OVER_REFUSAL)
        weight, user = size[size > 0], self.user[size > 0]

        def greatest_mean(change: Floats) -> float:
            rises, falls = (
                sum_shares(np.maximum(part, 0), weight, user) for part in (change, -change)
            )
            return upper_share(*rises, alpha / 2) - lower_share(*falls, alpha / 2)

        return RateBounds(-greatest_mean(old_most - new_least), greatest_mean(new_most - old_least))


def pair(new: Ratings, old: Ratings) -> Pairs | str:
    """The pairs, or why there are none. Pairing only what matches would hide what does not."""
    by = "probe" if all((side.probe.codes >= 0).all() for side in (new, old)) else "id"
    keys = [
        np.array(side.probe.names, object)[side.probe.codes] if by == "probe" else side.ids
        for side in (new, old)
    ]
    names, old_names = (dict.fromkeys(side.tolist()) for side in keys)
    if names.keys() != old_names.keys():
        shared, every = len(names.keys() & old_names.keys()), len(names.keys() | old_names.keys())
        return f"only {shared:,} of {every:,} {by}s are on both sides"
    code = {name: index for index, name in enumerate(names)}
    ours, theirs = (
        _Units(columns, np.array([code[key] for key in side]), analysis_weights(columns).weight)
        for columns, side in zip((new.columns, old.columns), keys, strict=True)
    )
    for benign in (False, True):
        sizes = [side.size(benign) / side.weight.sum() for side in (ours, theirs)]
        if not np.allclose(sizes[0], sizes[1], rtol=1e-9, atol=0):
            return f"the two sides give their {by}s different weights"
    # Every id is a unit of its own, in the candidate's order.
    users = new.drawn_together()
    if users is None and (users := old.drawn_together()) is not None:
        users = users[np.argsort(theirs.unit)]
    name = "persona" if by == "probe" and new.simulation else by
    return Pairs(name, ours, theirs, cluster_codes(users if by == "id" else None, len(names)))
