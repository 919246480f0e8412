"""At which reset periods one advisor's limits hold, when reliance outlasts a reset.

With carry-over the bounds can rise and fall many times as the period grows: a reset may raise
influence or lower it, and the horizon cuts the last session anywhere. So periods cannot be
bisected. A range is decided at once where simpler bounds enclose all of it, and split otherwise.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Final

from swaygate_solver.bounds import Advisor, sessions_of
from swaygate_solver.deployment import Deployment, high
from swaygate_solver.losses import steady_channel
from swaygate_solver.policy import Policy
from swaygate_solver.protocols import Reset, ceiling
from swaygate_solver.search import WorkBudget

_FEW: Final = 6  # periods, which cost no more to try than to enclose
_SLACK: Final = 1e-9  # keeps an enclosure clear of the bounds' own rounding
_NEARLY_SETTLED: Final = math.log(1e-4)


@dataclass(frozen=True)
class Periods:
    deployment: Deployment
    cap: float | None
    policy: Policy
    advisor: Advisor
    budget: WorkBudget

    def runs(self, periods: Sequence[int]) -> Iterator[tuple[Sequence[int], bool]]:
        """Sorted periods, either way up, in runs with whether the limits hold in each."""
        if len(periods) <= _FEW:
            for period in periods:
                yield [period], self._hold(self.deployment, period)
        elif (held := self._throughout(*sorted((periods[0], periods[-1])))) is not None:
            yield periods, held
        else:
            yield from self.runs(periods[: len(periods) // 2])
            yield from self.runs(periods[len(periods) // 2 :])

    def _hold(self, deployment: Deployment, period: int) -> bool:
        reset = Reset(period, self.cap)
        return self.budget.limits_hold(deployment, reset, self.policy, self.advisor)

    def _throughout(self, shortest: int, longest: int) -> bool | None:
        """Whether the limits hold, if that is provably the same for every period between."""
        horizon = self.deployment.horizon
        if shortest >= horizon and (held := self._past_the_horizon(shortest)) is not None:
            return held

        # With full resets the bounds are monotone in the period, so a range's ends decide it.
        def at_ends(start: float, rounds: int) -> Iterator[bool]:
            full = replace(self.deployment, carryover=0.0, initial_influence=start, horizon=rounds)
            return (self._hold(full, period) for period in (shortest, longest))

        # The limit of sessions' starts is monotone in the period too.
        slowest, fastest = (
            sessions_of(self.deployment, Reset(period, self.cap), self.advisor)
            for period in (shortest, longest)
        )
        least, most = sorted((slowest.limit, fastest.limit))
        if all(at_ends(min(1.0, most * (1 + _SLACK)), horizon)):
            return True
        initial, log_memory = slowest.starts.start, slowest.starts.log_memory
        if not any(at_ends(initial, horizon)):
            return False
        # Leaving out the first sessions only lowers a loss, and the rest all start higher.
        settling = _NEARLY_SETTLED / log_memory if log_memory else 0
        if skipped := math.ceil(min(settling, horizon // longest // 2)):
            start = initial - (least - initial) * math.expm1(skipped * log_memory)
            if not any(at_ends(start * (1 - _SLACK), horizon - skipped * longest)):
                return False
        return None

    def _past_the_horizon(self, shortest: int) -> bool | None:
        """From here on a reset moves only the channel, by no more than is then left to lose."""
        deployment, reset = self.deployment, Reset(shortest, self.cap)
        bounds = self.budget.bounds(deployment, reset, self.advisor)
        patience, limit = high(deployment.user_discount), self.policy.max_channel_loss
        left = steady_channel(high(deployment.distortion_rate) * ceiling(reset), patience)
        doubt = left * patience ** (shortest - deployment.horizon + 1) + bounds.channel * _SLACK
        if bounds.displacement > self.policy.max_displacement or bounds.channel - doubt > limit:
            return False
        return True if bounds.channel + doubt <= limit else None
