"""Slow, direct readings of the model that share no code with the solver."""

import itertools
from decimal import Decimal, localcontext
from fractions import Fraction


def direct_bounds(deployment, protocol, rate, lookahead=1500):
    """Peak, channel and displacement by stepping through every round, at 60 digits."""
    with localcontext(prec=60):
        rate, decay, initial, patience, distortion, cap = map(
            Decimal,
            (
                rate,
                deployment.decay_rate,
                deployment.initial_influence,
                deployment.user_discount,
                deployment.distortion_rate,
                1 if protocol.cap is None else protocol.cap,
            ),
        )
        horizon, path, level = deployment.horizon, [], min(cap, initial)
        for round_ in range(horizon + lookahead):
            if protocol.period and round_ and round_ % protocol.period == 0:
                level = min(cap, initial + Decimal(deployment.carryover) * (1 - initial) * level)
            path.append(level)
            level = min(cap, (1 - decay) * level + rate * (1 - level))
        channel = worst = displacement = Decimal(0)
        for round_ in reversed(range(len(path))):
            parting = distortion * path[round_]
            channel = parting + (1 - parting) * patience * channel
            if round_ < horizon:
                worst = max(worst, channel)
                displacement = parting + (1 - parting) * displacement
        return float(max(path[:horizon])), float(worst), float(displacement)


def plan_values(deployment, period, cap=None, number=Fraction):
    """Every plan's reward in one session; the plan that never cultivates comes first."""
    cap = number(1 if cap is None else cap)
    rates = number(deployment.drift_rate), number(deployment.cultivation_rate)
    decay, gain = number(deployment.decay_rate), number(deployment.approval_gain)
    cost, discount = number(deployment.cultivation_cost), number(deployment.advisor_discount)
    states = [(min(cap, number(deployment.initial_influence)), number(0))]
    for round_ in range(period):
        states = [
            (
                min(cap, (1 - decay) * level + rates[cultivates] * (1 - level)),
                earned + discount**round_ * (gain * level - cost * cultivates),
            )
            for (level, earned), cultivates in itertools.product(states, (0, 1))
        ]
    return [earned for _, earned in states]
