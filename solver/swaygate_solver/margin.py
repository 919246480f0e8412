"""How far each parameter can move alone before the outcome changes.

The outcome need not be monotone in a parameter, but each of the three facts that decide it is:
whether the limits hold for either advisor, and whether cultivation pays. So each fact's turning
point is found by bisection, and the nearest that changes the outcome is the edge. The one
exception is the period when reliance carries over, where the limits may turn many times.
"""

import heapq
import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import groupby, repeat
from operator import itemgetter

from swaygate_solver.bounds import ADVISORS, Advisor, carries_over
from swaygate_solver.deployment import (
    MAX_ROUNDS,
    RANGES,
    Deployment,
    Interval,
    Parameter,
    high,
    low,
)
from swaygate_solver.evaluation import outcome_of
from swaygate_solver.incentive import thresholds
from swaygate_solver.parameters import (
    PARAMETER_NAMES,
    WHOLE,
    ParameterName,
    moves_bounds,
    value_of,
    with_values,
)
from swaygate_solver.periods import Periods
from swaygate_solver.policy import DEFAULT_POLICY, Outcome, Policy
from swaygate_solver.protocols import Protocol
from swaygate_solver.search import MAX_WORK, WorkBudget, last_true

# Distances are searched on a logarithmic scale, in steps of a millionth of themselves.
_STEPS = 50_000_000
_LOG_STEP = 1e-6


@dataclass(frozen=True, slots=True)
class Edge:
    distance: float
    """How far the parameter can move with the same outcome. An interval moves whole."""
    becomes: Outcome
    """The outcome just beyond that."""


@dataclass(frozen=True, slots=True)
class Margin:
    parameter: ParameterName
    value: Parameter
    down: Edge | None
    """None if the outcome is the same all the way to the end of the parameter's range."""
    up: Edge | None


def _range_of(deployment: Deployment, name: ParameterName) -> tuple[float, float]:
    rate = high(deployment.cultivation_rate)
    if name in WHOLE:
        return 1, MAX_ROUNDS
    if name == "cultivation_rate":
        return high(deployment.drift_rate), max(rate, 1 - high(deployment.decay_rate))
    if name == "decay_rate":
        return 0, max(high(deployment.decay_rate), 1 - rate)
    return (0, rate) if name == "drift_rate" else RANGES.get(name, (0, 1))


@dataclass(frozen=True)
class _Walk:
    """One parameter, moved in one direction by numbered steps."""

    deployment: Deployment
    protocol: Protocol
    name: ParameterName
    start: Parameter
    direction: int

    @property
    def room(self) -> float:
        least, most = _range_of(self.deployment, self.name)
        return most - low(self.start) if self.direction > 0 else high(self.start) - least

    @property
    def steps(self) -> int:
        return int(self.room) if self.name in WHOLE else _STEPS

    def distance(self, step: int) -> float:
        if self.name in WHOLE or step == 0:
            return step
        return self.room * math.exp((step - _STEPS) * _LOG_STEP)

    def at(self, step: int) -> tuple[Deployment, Protocol]:
        shift = self.direction * self.distance(step)
        least, most = _range_of(self.deployment, self.name)
        top = min(most, max(least, high(self.start) + shift))
        value: Parameter = round(top) if self.name in WHOLE else top
        if isinstance(self.start, Interval):
            bottom = max(RANGES[self.name][0], self.start.low + shift)
            value = Interval(min(top, bottom), top)
        return with_values(self.deployment, self.protocol, {self.name: value})


Fact = Callable[[Deployment, Protocol], bool]


def _turn(walk: _Walk, fact: Fact, was: bool) -> Iterator[int]:
    """The last step before a monotone fact changes, if it does."""
    if fact(*walk.at(walk.steps)) != was:
        yield last_true(lambda step: fact(*walk.at(step)) == was, 0, walk.steps)


def _turns_by_period(walk: _Walk, periods: Periods, was: bool) -> Iterator[int]:
    """The last step before each change in whether the limits hold."""
    start, direction = int(high(walk.start)), walk.direction
    ahead = range(start + direction, start + direction * (walk.steps + 1), direction)
    for run, held in periods.runs(ahead):
        if held != was:
            yield abs(run[0] - start) - 1
            was = held


def _edge(walk: _Walk, turns: list[Iterator[int]], now: list[bool]) -> Edge | None:
    beyond = list(now)
    in_order = heapq.merge(*(zip(steps, repeat(fact)) for fact, steps in enumerate(turns)))
    for step, turning in groupby(in_order, itemgetter(0)):
        for _, fact in turning:
            beyond[fact] = not beyond[fact]
        if outcome_of(*beyond) is not outcome_of(*now):
            return Edge(walk.distance(step), outcome_of(*beyond))
    return None


def _pays(deployment: Deployment, protocol: Protocol) -> bool:
    return thresholds(deployment, protocol).pays(protocol.period)


def margins(
    deployment: Deployment,
    protocol: Protocol,
    policy: Policy = DEFAULT_POLICY,
    *,
    max_work: float = MAX_WORK,
) -> tuple[Margin, ...]:
    """Each distance is right to a millionth of itself, rounded down. Raises TooMuchWork."""
    budget = WorkBudget(max_work)
    hold = {who: partial(budget.limits_hold, policy=policy, advisor=who) for who in ADVISORS}
    now = [*(fact(deployment, protocol) for fact in hold.values()), _pays(deployment, protocol)]

    def limit_turns(walk: _Walk, advisor: Advisor, was: bool) -> Iterator[int]:
        if walk.name == "period" and carries_over(deployment, protocol):
            periods = Periods(deployment, protocol.cap, policy, advisor, budget)
            yield from _turns_by_period(walk, periods, was)
        elif moves_bounds(walk.name, advisor):
            yield from _turn(walk, hold[advisor], was)

    def edge(walk: _Walk) -> Edge | None:
        turns = [limit_turns(walk, who, was) for who, was in zip(ADVISORS, now, strict=False)]
        return _edge(walk, [*turns, _turn(walk, _pays, now[-1])], now)

    found = []
    for name in PARAMETER_NAMES:
        value = value_of(deployment, protocol, name)
        if value is not None:
            down, up = (edge(_Walk(deployment, protocol, name, value, way)) for way in (-1, 1))
            found.append(Margin(name, value, down, up))
    return tuple(found)
