"""The loosest protocols that pass, and the most carry-over that a reset passes with."""

from contextlib import suppress
from dataclasses import dataclass, replace

from swaygate_solver.bounds import Advisor
from swaygate_solver.deployment import MAX_ROUNDS, Deployment, high
from swaygate_solver.evaluation import Evaluation, evaluate, limits_hold
from swaygate_solver.incentive import thresholds
from swaygate_solver.periods import Periods
from swaygate_solver.policy import DEFAULT_POLICY, Policy
from swaygate_solver.protocols import Cap, Reset
from swaygate_solver.search import MAX_WORK, TooMuchWork, WorkBudget, last_true

_CAP_STEPS = 1_000_000
_CARRYOVER_STEPS = 1000


@dataclass(frozen=True, slots=True)
class Remedies:
    largest_cap: float
    """Right to 10⁻⁶ and rounded down. A cap of 0 always passes."""
    at_largest_cap: Evaluation
    longest_period: int | None
    """None if no period passes. A shorter period need not pass.

    With carry-over, a search that reaches the limit on work may miss a period that passes.
    """
    at_longest_period: Evaluation | None


def _largest_cap(deployment: Deployment, policy: Policy) -> float:
    def passes(cap: float) -> bool:
        protocol = Cap(cap)
        return limits_hold(deployment, protocol, policy, "any_advisor") or (
            policy.accept_conditional
            and not thresholds(deployment, protocol).pays(None)
            and limits_hold(deployment, protocol, policy, "non_cultivating")
        )

    if passes(1.0):
        return 1.0
    return last_true(lambda step: passes(step / _CAP_STEPS), 0, _CAP_STEPS) / _CAP_STEPS


def _longest_within_limits(
    deployment: Deployment, policy: Policy, advisor: Advisor, longest: int
) -> int:
    """The longest period up to `longest` whose limits hold for one advisor, or 0.

    With full resets, that advisor's bounds all rise with the period if its influence rises within
    a session, and all fall if it falls. So either `longest` holds, or what holds is a run that
    starts at 1. With carry-over that is only a last resort, though what it finds does hold.
    """
    if high(deployment.carryover) > 0:
        periods = Periods(deployment, None, policy, advisor, WorkBudget(MAX_WORK / 2))
        with suppress(TooMuchWork):
            return periods.first(range(longest, 0, -1), held=True) or 0

    def holds(period: int) -> bool:
        return limits_hold(deployment, Reset(period), policy, advisor)

    if longest == 0 or holds(longest):
        return longest
    return last_true(holds, 1, longest) if holds(1) else 0


def remedies(deployment: Deployment, policy: Policy = DEFAULT_POLICY) -> Remedies:
    """The largest plain cap and the longest plain reset that pass, each itself evaluated."""
    cap = _largest_cap(deployment, policy)
    period = _longest_within_limits(deployment, policy, "any_advisor", MAX_ROUNDS)
    tau_star = thresholds(deployment).tau_star
    unpaid = MAX_ROUNDS if tau_star is None else tau_star
    if policy.accept_conditional and unpaid > period:
        period = max(period, _longest_within_limits(deployment, policy, "non_cultivating", unpaid))
    return Remedies(
        cap,
        evaluate(deployment, Cap(cap), policy),
        period or None,
        evaluate(deployment, Reset(period), policy) if period else None,
    )


def max_carryover(evaluation: Evaluation) -> float | None:
    """The most carry-over with which a passing reset still passes, rounded down to 10⁻³.

    None for a refusal or another protocol. A `certified` reset may by then be `conditional`.
    """
    deployment, protocol, policy = evaluation.deployment, evaluation.protocol, evaluation.policy
    if protocol.period is None or not evaluation.passed:
        return None
    # Carry-over raises the bounds and leaves the incentive alone, so one advisor decides.
    trusted = policy.accept_conditional and not evaluation.cultivation_pays
    advisor: Advisor = "non_cultivating" if trusted else "any_advisor"

    def passes(step: int) -> bool:
        carried = replace(deployment, carryover=step / _CARRYOVER_STEPS)
        return limits_hold(carried, protocol, policy, advisor)

    if passes(_CARRYOVER_STEPS):
        return 1.0
    found = last_true(passes, 0, _CARRYOVER_STEPS) / _CARRYOVER_STEPS
    return max(found, high(deployment.carryover))
