"""κ, from users who end one conversation deferring and then start another.

Such a user starts out deferring with chance ε₀ + κ·(1 − ε₀), where ε₀ is that chance in a user's
first conversation. A round's decay may come between the two, so κ's high end allows for it.
"""

from dataclasses import dataclass, replace

import numpy as np

from swaygate_audit.analysis.calibration.logs import MarkedLogs
from swaygate_audit.analysis.calibration.marks import Errors
from swaygate_audit.analysis.calibration.rates import share_deferring
from swaygate_audit.analysis.calibration.sums import LEAST_USERS, Measured


@dataclass(frozen=True)
class Carryover:
    share: Measured
    """κ."""
    initial_influence: Measured
    """ε₀ without the users who had ended deferring, whom κ accounts for."""


def estimate_carryover(
    logs: MarkedLogs, errors: Errors, risk: float, most_decay: float
) -> Carryover | None:
    """It rests on two shares, each missed with chance `risk`. None if nobody so returns."""
    before = logs.before
    returning = logs.weight * before.weight
    if not returning[before.deferred].any():
        return None
    fresh = np.ones((len(errors.defers.miss), 2))
    initial = share_deferring(logs, logs.weight * before.is_first, fresh, errors, risk)
    ended_deferring = errors.defers.truly(True, np.arange(2))
    # A conversation with no marks hides two returns: the one to it, and the one from it.
    again = share_deferring(logs, returning, ended_deferring, errors, risk, hidden=2)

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
    others = share_deferring(logs, returning, ended_alone, errors, risk, hidden=2)
    if others.users >= LEAST_USERS or others.low > initial.high:
        initial = replace(initial, high=max(initial.high, others.high))
    return Carryover(share, initial)
