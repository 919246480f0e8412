"""Outcomes and thresholds over a grid of one or two parameters.

Thresholds and outcomes are array arithmetic. Whether an advisor's limits hold changes at most once
along a row, so a row needs a bisection, not a bound for each cell. Only periods with carry-over
are not so simple.
"""

import itertools
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Final

import numpy as np
from numpy.typing import NDArray

from swaygate_solver.batch import batch_thresholds
from swaygate_solver.bounds import ADVISORS, Advisor, carries_over, work_of
from swaygate_solver.deployment import Deployment, high, low
from swaygate_solver.errors import InvalidInput
from swaygate_solver.influence import Floats
from swaygate_solver.parameters import (
    PARAMETER_NAMES,
    WHOLE,
    ParameterName,
    moves_bounds,
    with_values,
)
from swaygate_solver.periods import Periods
from swaygate_solver.policy import DEFAULT_POLICY, Outcome, Policy
from swaygate_solver.protocols import Protocol, ceiling
from swaygate_solver.search import MAX_WORK, WorkBudget, last_true

MAX_CELLS: Final = 40_000
_PERIOD_SEARCH_COST: Final = 8  # a row of periods with carry-over, in bisections
Grid = dict[ParameterName, list[Any]]


@dataclass(frozen=True, slots=True)
class Sweep:
    """Arrays with one dimension an axis, in the order given. Infinity stands for None."""

    outcome: NDArray[np.str_]
    passed: NDArray[np.bool_]
    tau_star: Floats
    gamma_star: Floats


def _checked_grid(
    deployment: Deployment, protocol: Protocol, axes: Mapping[ParameterName, Sequence[float]]
) -> Grid:
    if not 1 <= len(axes) <= 2:
        raise InvalidInput("give one or two parameters")
    if not 1 <= math.prod(len(values) for values in axes.values()) <= MAX_CELLS:
        raise InvalidInput(f"a grid must have from 1 to {MAX_CELLS:,} cells")
    grid: Grid = {}
    for name, values in axes.items():
        array = np.asarray(values)
        if name not in PARAMETER_NAMES:
            raise InvalidInput(f"is not one of {', '.join(PARAMETER_NAMES)}", name)
        if array.ndim != 1 or array.dtype.kind not in "iuf" or not np.isfinite(array).all():
            raise InvalidInput("must be a list of finite numbers", name)
        if name in WHOLE and (array % 1).any():
            raise InvalidInput("must be whole numbers", name)
        grid[name] = [int(value) if name in WHOLE else float(value) for value in array]
    # The rules are linear, so they hold on the grid if they hold at its corners.
    for corner in itertools.product(*((min(values), max(values)) for values in grid.values())):
        with_values(deployment, protocol, dict(zip(grid, corner, strict=True)))
    return grid


class _Limits:
    """Where one advisor's limits hold."""

    def __init__(
        self, deployment: Deployment, protocol: Protocol, grid: Grid, advisor: Advisor
    ) -> None:
        self.deployment, self.protocol, self.advisor = deployment, protocol, advisor
        self.grid = {n: v if moves_bounds(n, advisor) else v[:1] for n, v in grid.items()}
        sizes: dict[ParameterName, float] = {n: len(values) for n, values in self.grid.items()}
        if "period" in sizes and ("carryover" in sizes or carries_over(deployment, protocol)):
            sizes["period"] /= _PERIOD_SEARCH_COST
        self.along = max(sizes, key=sizes.__getitem__)
        self.values, self.order = np.unique(self.grid[self.along], return_inverse=True)
        self.rows: list[dict[ParameterName, Any]] = [
            {name: value} for name in self.grid if name != self.along for value in self.grid[name]
        ] or [{}]

    def cell(self, row: dict[ParameterName, Any], index: int) -> tuple[Deployment, Protocol]:
        settings = {**row, self.along: self.values[index].item()}
        return with_values(self.deployment, self.protocol, settings)

    def work(self) -> int:
        middle = len(self.values) // 2
        each = sum(work_of(*self.cell(row, middle), self.advisor) for row in self.rows)
        return each * len(self.values).bit_length()

    def _row(
        self, row: dict[ParameterName, Any], policy: Policy, budget: WorkBudget
    ) -> NDArray[np.bool_]:
        def hold(index: int) -> bool:
            return budget.limits_hold(*self.cell(row, index), policy, self.advisor)

        deployment, protocol = self.cell(row, 0)
        if self.along == "period" and carries_over(deployment, protocol):
            periods = Periods(deployment, protocol.cap, policy, self.advisor, budget)
            runs = [np.full(len(run), held) for run, held in periods.runs(self.values.tolist())]
            return np.concatenate(runs)[self.order]
        first, turn = hold(0), len(self.values) - 1
        if turn and hold(turn) != first:
            turn = last_true(lambda index: hold(index) == first, 0, turn)
        return np.equal(self.order <= turn, first)

    def hold(self, policy: Policy, budget: WorkBudget) -> NDArray[np.bool_]:
        rows = np.array([self._row(row, policy, budget) for row in self.rows])
        in_order = rows.T if self.along == next(iter(self.grid)) else rows
        return in_order.reshape([len(values) for values in self.grid.values()])


def sweep(
    deployment: Deployment,
    protocol: Protocol,
    axes: Mapping[ParameterName, Sequence[float]],
    policy: Policy = DEFAULT_POLICY,
    *,
    max_work: float = MAX_WORK,
) -> Sweep:
    """Each axis replaces a parameter with a list of values. Raises TooMuchWork."""
    grid = _checked_grid(deployment, protocol, axes)
    budget = WorkBudget(max_work)
    limits = [_Limits(deployment, protocol, grid, advisor) for advisor in ADVISORS]
    budget.require(sum(each.work() for each in limits))
    for_any, for_plain = (each.hold(policy, budget) for each in limits)

    mesh: dict[str, Any] = dict(zip(grid, np.meshgrid(*grid.values(), indexing="ij"), strict=True))
    shape = tuple(len(values) for values in grid.values())
    rate = mesh.get("cultivation_rate", high(deployment.cultivation_rate))
    tau_star, gamma_star = batch_thresholds(
        cultivation_rate=np.broadcast_to(rate, shape),
        drift_rate=mesh.get("drift_rate", low(deployment.drift_rate)),
        decay_rate=mesh.get("decay_rate", low(deployment.decay_rate)),
        approval_gain=mesh.get("approval_gain", high(deployment.approval_gain)),
        cultivation_cost=mesh.get("cultivation_cost", low(deployment.cultivation_cost)),
        advisor_discount=mesh.get("advisor_discount", high(deployment.advisor_discount)),
        cap=mesh.get("cap", ceiling(protocol)),
    )
    conditional = for_plain & (mesh.get("period", protocol.period or math.inf) <= tau_star)
    unproven = np.where(conditional, Outcome.CONDITIONAL.value, Outcome.REFUSED.value)
    return Sweep(
        np.where(for_any, Outcome.CERTIFIED.value, unproven),
        for_any | (conditional & policy.accept_conditional),
        tau_star,
        gamma_star,
    )
