"""Bisection, and a budget that keeps a search over many evaluations short."""

from collections.abc import Callable
from typing import Final

from swaygate_solver.bounds import Advisor, AdvisorBounds, advisor_bounds, work_of
from swaygate_solver.deployment import Deployment
from swaygate_solver.errors import InvalidInput
from swaygate_solver.evaluation import limit_checks
from swaygate_solver.policy import Policy
from swaygate_solver.protocols import Protocol

MAX_WORK: Final = 30_000_000  # rounds visited


class TooMuchWork(InvalidInput):
    """The answer cannot be had within the stated limit on work."""


def last_true(holds: Callable[[int], bool], true_at: int, false_at: int) -> int:
    """The last whole number before `holds`, which changes once, turns false."""
    while false_at - true_at > 1:
        middle = (true_at + false_at) // 2
        if holds(middle):
            true_at = middle
        else:
            false_at = middle
    return true_at


class WorkBudget:
    def __init__(self, rounds: float) -> None:
        self.left = rounds

    def require(self, rounds: float) -> None:
        if rounds > self.left:
            raise TooMuchWork(
                "this needs too much work; ask for fewer values, or use a shorter horizon or "
                "period or a lower user_discount"
            )

    def bounds(self, deployment: Deployment, protocol: Protocol, advisor: Advisor) -> AdvisorBounds:
        work = work_of(deployment, protocol, advisor)
        self.require(work)
        self.left -= work
        return advisor_bounds(deployment, protocol, advisor)

    def limits_hold(
        self, deployment: Deployment, protocol: Protocol, policy: Policy, advisor: Advisor
    ) -> bool:
        bounds = self.bounds(deployment, protocol, advisor)
        return all(check.held for check in limit_checks(advisor, bounds, protocol, policy))
