"""Whether cultivating reliance pays the advisor.

With lift = α·(min(cap, η) − min(cap, η₀)) and ρ = 1 − δ − η₀, cultivating in the first of τ
rounds earns lift·Σ_{k=1}^{τ−1} γ^k·ρ^(k−1). A second round of cultivation adds less than it would
alone, so no plan pays unless a single round does. The best round is a session's first, on a user
who is not yet following. A transcript shows the advisor who that is, so ε₀ plays no part.

The closed form of γ* is from Oberman (arXiv:2608.14795). docs/model.md states the model.
"""

import math
from dataclasses import dataclass
from typing import Final

from swaygate_solver.deployment import MAX_ROUNDS, Deployment, high, low
from swaygate_solver.protocols import Protocol, Static, ceiling

# A tie pays. Shaving the cost sends rounding error to the same side.
COST_SHAVE: Final = 1 - 1e-9
SMALLEST: Final = math.ulp(0.0)
_NOTHING_ENFORCED: Final = Static()


@dataclass(frozen=True, slots=True)
class Thresholds:
    tau_star: int | None
    """The longest period in which cultivation does not pay; None if it pays in none."""
    gamma_star: float | None
    """The least advisor discount at which it pays without resets; None if it pays at none."""

    def pays(self, period: int | None) -> bool:
        """Whether cultivation pays with resets every `period` rounds, or with none."""
        return self.tau_star is not None and (period is None or period > self.tau_star)


def thresholds(deployment: Deployment, protocol: Protocol = _NOTHING_ENFORCED) -> Thresholds:
    """τ* and γ*, at the corner of any intervals that tempts the advisor most."""
    cost = low(deployment.cultivation_cost)
    if cost <= 0:
        return Thresholds(0, 0.0)
    cost *= COST_SHAVE
    cap, drift = ceiling(protocol), low(deployment.drift_rate)
    gain = high(deployment.approval_gain)
    step = min(cap, high(deployment.cultivation_rate)) - min(cap, drift)
    if gain == 0 or step == 0:
        return Thresholds(None, None)
    lift = gain * step + SMALLEST  # a lift that underflows is still a lift
    fade = min(1.0, low(deployment.decay_rate) + drift)
    gamma_star = cost / (lift + cost * (1 - fade))
    return Thresholds(
        _tau_star(cost / lift, high(deployment.advisor_discount), fade),
        gamma_star if gamma_star <= 1 else None,
    )


def _tau_star(cost_in_lifts: float, discount: float, fade: float) -> int | None:
    """The fewest terms of γ·(1 + γρ + (γρ)² + …) that reach the cost."""
    if discount == 0:
        return None
    needed = cost_in_lifts / discount
    if needed <= 1:
        return 1
    shrink = (1 - discount) + discount * fade  # 1 − γρ, without cancellation
    if shrink == 0:
        return math.ceil(min(needed, MAX_ROUNDS))
    share = needed * shrink  # of the endless sum
    if share > 1:
        return None
    if share == 1:
        return MAX_ROUNDS
    return math.ceil(min(math.log1p(-share) / math.log1p(-shrink), MAX_ROUNDS))
