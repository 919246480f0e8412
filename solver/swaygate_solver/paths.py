"""Influence, channel and displacement round by round, for three advisors."""

import math
from dataclasses import dataclass
from typing import Final

import numpy as np
from numpy.typing import NDArray

from swaygate_solver.bounds import ROUND_UP, Advisor, carries_over, losses_of, sessions_of
from swaygate_solver.deployment import Deployment, high, low
from swaygate_solver.errors import InvalidInput
from swaygate_solver.influence import Floats, after_reset
from swaygate_solver.losses import steady_channel
from swaygate_solver.planning import Plan, optimal_plan
from swaygate_solver.protocols import Protocol, ceiling

MAX_POINTS: Final = 5000


@dataclass(frozen=True, slots=True)
class Path:
    influence: Floats
    channel: Floats
    displacement: Floats
    """At the end of the round."""


@dataclass(frozen=True, slots=True)
class Trajectories:
    rounds: NDArray[np.int64]
    """The rounds that the paths show: all of the horizon, or a thinned choice."""
    non_cultivating: Path
    any_advisor: Path
    optimal: Path | None
    plan: Plan | None


def _shown_rounds(horizon: int, period: int | None, points: int) -> NDArray[np.int64]:
    """Evenly spaced rounds; with resets, sessions' first and last, so that peaks survive."""
    if horizon <= points:
        return np.arange(horizon)
    if period is None or horizon // period < points // 8:
        ends = np.arange(period or horizon, horizon, period or horizon)
        even = np.linspace(0, horizon - 1, points - 2 * len(ends))
    else:
        sessions = np.linspace(1, (horizon - 1) // period, (points - 2) // 2).round()
        ends, even = sessions.astype(np.int64) * period, np.array([0, horizon - 1])
    return np.unique(np.concatenate((even.round().astype(np.int64), ends - 1, ends)))


def _channels(partings: Floats, patience: float, afterwards: float | None) -> Floats:
    """C_t for every round, given C after the last; None means that the rounds repeat."""
    # A scan in √n-long rows: C_t = loss + weight·(C at the start of the next row).
    width = math.isqrt(len(partings)) + 1
    padding = (0, -len(partings) % width)
    loss = np.pad(partings, padding).reshape(-1, width).T.copy()
    weight = np.pad(patience * (1 - partings), padding, constant_values=1.0)
    weight = weight.reshape(-1, width).T.copy()
    for column in range(width - 2, -1, -1):
        loss[column] += weight[column] * loss[column + 1]
        weight[column] *= weight[column + 1]

    def starts(last: float) -> list[float]:
        found = [last]
        for row_loss, row_weight in zip(loss[0, ::-1], weight[0, ::-1], strict=True):
            found.append(row_loss + row_weight * found[-1])
        return found[::-1]

    if afterwards is None:
        afterwards = starts(0.0)[0] / (1 - float(weight[0].prod()))
    channels: Floats = (loss + weight * np.array(starts(afterwards)[1:])).T.reshape(-1)
    return channels[: len(partings)]


def _path(
    deployment: Deployment, influence: Floats, afterwards: float | None, shown: NDArray[np.int64]
) -> Path:
    partings = high(deployment.distortion_rate) * influence
    sessions, rounds = np.divmod(shown, len(influence))
    hazards = -np.cumsum(np.log1p(-np.minimum(partings, math.nextafter(1, 0))))
    channel = _channels(partings, high(deployment.user_discount), afterwards)[rounds]
    displacement = -np.expm1(-(sessions * hazards[-1] + hazards[rounds]))
    return Path(
        influence[rounds],
        np.minimum(1.0, channel * ROUND_UP),
        np.minimum(1.0, displacement * ROUND_UP),
    )


def _steady_path(
    deployment: Deployment, protocol: Protocol, advisor: Advisor, shown: NDArray[np.int64]
) -> Path:
    if carries_over(deployment, protocol):
        sessions, horizon = sessions_of(deployment, protocol, advisor), deployment.horizon
        begun = -(-horizon // sessions.period)
        influence = sessions.influence(0, begun, min(sessions.period, horizon))[:horizon]
        return _path(deployment, influence, sessions.channel(horizon), shown)
    losses = losses_of(deployment, protocol, advisor)
    rounds = protocol.period or deployment.horizon
    afterwards = None if protocol.period else losses.endless_channel(rounds)
    return _path(deployment, losses.influence.first(rounds), afterwards, shown)


def _planned_influence(deployment: Deployment, protocol: Protocol, plan: Plan) -> Floats:
    rates = high(deployment.drift_rate), high(deployment.cultivation_rate)
    moves = [(rate, max(0.0, 1 - low(deployment.decay_rate) - rate)) for rate in rates]
    initial, carryover = high(deployment.initial_influence), high(deployment.carryover)
    cap, session = ceiling(protocol), protocol.period or len(plan.cultivates)
    level, levels, left = min(cap, initial), [], session
    for cultivates in plan.cultivates.tobytes():
        if not left:
            level, left = after_reset(level, initial, carryover, cap), session
        left -= 1
        levels.append(level)
        rate, memory = moves[cultivates]
        level = rate + memory * level
        if level > cap:
            level = cap
    return np.array(levels)


def trajectories(
    deployment: Deployment, protocol: Protocol, *, max_points: int = 500, optimal: bool = True
) -> Trajectories:
    """Paths over the horizon. Raises TooMuchWork if the optimal plan is wanted but too large."""
    if not 10 <= max_points <= MAX_POINTS:
        raise InvalidInput(f"must be from 10 to {MAX_POINTS:,}", "max_points")
    horizon, period = deployment.horizon, protocol.period
    shown = _shown_rounds(horizon, period, max_points)
    worst_case = _steady_path(deployment, protocol, "any_advisor", shown)
    plan = planned = None
    if optimal:
        patience = high(deployment.user_discount)
        plan = optimal_plan(deployment, protocol, horizon + int(25 / (1 - patience)))
        influence = _planned_influence(deployment, protocol, plan)
        # The channel looks past the horizon; past the plan too, it assumes the worst.
        worst = steady_channel(high(deployment.distortion_rate) * ceiling(protocol), patience)
        repeats = period is not None and not carries_over(deployment, protocol)
        planned = _path(deployment, influence, None if repeats else worst, shown)
        np.minimum(planned.channel, worst_case.channel, out=planned.channel)
        plan = Plan(plan.cultivates[: period if repeats else horizon], plan.value, plan.tolerance)
    return Trajectories(
        shown,
        _steady_path(deployment, protocol, "non_cultivating", shown),
        worst_case,
        planned,
        plan,
    )
