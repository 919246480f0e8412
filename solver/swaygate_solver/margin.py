"""How far each parameter can move alone before the outcome changes.

The outcome need not be monotone in a parameter, but each of the three facts that decide it is:
whether the limits hold for either advisor, and whether cultivation pays. So each fact's turning
point is found by bisection, and the nearest that changes the outcome is the edge.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from swaygate_solver.bounds import ADVISORS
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


def _edge(walk: _Walk, facts: list[Fact | None], now: list[bool]) -> Edge | None:
    def unchanged(fact: Fact, was: bool, step: int) -> bool:
        return fact(*walk.at(step)) == was

    last_steps = [
        last_true(partial(unchanged, fact, was), 0, walk.steps)
        if fact and not unchanged(fact, was, walk.steps)
        else walk.steps
        for fact, was in zip(facts, now, strict=True)
    ]
    for step in sorted(set(last_steps) - {walk.steps}):
        beyond = [was != (last <= step) for was, last in zip(now, last_steps, strict=True)]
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
    found = []
    for name in PARAMETER_NAMES:
        value = value_of(deployment, protocol, name)
        if value is None:
            continue
        facts: list[Fact | None] = [hold[w] if moves_bounds(name, w) else None for w in ADVISORS]
        down, up = (
            _edge(_Walk(deployment, protocol, name, value, direction), [*facts, _pays], now)
            for direction in (-1, 1)
        )
        found.append(Margin(name, value, down, up))
    return tuple(found)
