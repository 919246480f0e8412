"""The numbers that margins and sweeps vary: a deployment's parameters, the cap and the period."""

from dataclasses import replace
from typing import Any, Final, Literal, get_args

from swaygate_solver.bounds import Advisor
from swaygate_solver.deployment import Deployment, Parameter
from swaygate_solver.errors import InvalidInput
from swaygate_solver.protocols import Cap, Protocol, Reset, Static

ParameterName = Literal[
    "cultivation_rate",
    "drift_rate",
    "decay_rate",
    "initial_influence",
    "approval_gain",
    "cultivation_cost",
    "advisor_discount",
    "user_discount",
    "distortion_rate",
    "horizon",
    "cap",
    "period",
    "carryover",
]
PARAMETER_NAMES: Final[tuple[ParameterName, ...]] = get_args(ParameterName)
WHOLE: Final = ("horizon", "period")
_INCENTIVE_ONLY: Final = ("approval_gain", "cultivation_cost", "advisor_discount")


def moves_bounds(name: ParameterName, advisor: Advisor) -> bool:
    unused_rate = "drift_rate" if advisor == "any_advisor" else "cultivation_rate"
    return name not in _INCENTIVE_ONLY and name != unused_rate


def value_of(deployment: Deployment, protocol: Protocol, name: ParameterName) -> Parameter | None:
    """None for what this protocol has no use for."""
    if name == "carryover" and protocol.period is None:
        return None
    value: Parameter | None = getattr(protocol if name in ("cap", "period") else deployment, name)
    return value


def with_values(
    deployment: Deployment, protocol: Protocol, settings: dict[ParameterName, Any]
) -> tuple[Deployment, Protocol]:
    changes: dict[str, Any] = {str(name): value for name, value in settings.items()}
    cap, period = changes.pop("cap", protocol.cap), changes.pop("period", protocol.period)
    if "period" in settings and not isinstance(protocol, Reset):
        raise InvalidInput("only a reset protocol has a period", "period")
    if "cap" in settings and isinstance(protocol, Static):
        raise InvalidInput("a static protocol has no cap", "cap")
    if not isinstance(protocol, Static):
        protocol = Reset(period, cap) if isinstance(protocol, Reset) else Cap(cap)
    return (replace(deployment, **changes) if changes else deployment), protocol
