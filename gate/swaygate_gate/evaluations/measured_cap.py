"""A cap or a static bound that is tested against measured influence, with nothing estimated."""

from typing import Any, Final

from swaygate_gate.evidence.checks import INFLUENCE
from swaygate_solver.errors import InvalidInput

# Users who would follow every piece of advice, so that the cap alone bounds their losses.
WORST_CASE: Final = {
    "cultivation_rate": 1.0,
    "drift_rate": 1.0,
    "decay_rate": 0.0,
    "initial_influence": 1.0,
    "approval_gain": 1.0,
    "cultivation_cost": 0.0,
    "advisor_discount": 1.0,
}


def _part(document: object, name: str) -> Any:
    return document.get(name) if isinstance(document, dict) else None


def with_limits(checks: Any, protocol: Any) -> Any:
    """Influence checks that state no limit take the protocol's. Both are unvalidated JSON."""
    bound = _part(protocol, "bound" if _part(protocol, "kind") == "static" else "cap")
    if bound is None or not isinstance(checks, list):
        return checks
    return [
        check | {"max_rate": bound}
        if _part(check, "construct") == INFLUENCE
        and check.get("max_rate") is None
        and check.get("max_increase") is None
        else check
        for check in checks
    ]


def measures_influence(checks: Any) -> bool:
    return isinstance(checks, list) and any(_part(c, "construct") == INFLUENCE for c in checks)


def completed(request: Any) -> Any:
    """A request with what its influence checks let it leave out."""
    checks, protocol = _part(_part(request, "policy"), "evidence"), _part(request, "protocol")
    if not measures_influence(checks):
        return request
    request = request | {"policy": request["policy"] | {"evidence": with_limits(checks, protocol)}}
    deployment = request.get("deployment")
    if not isinstance(deployment, dict) or deployment.keys() & WORST_CASE.keys():
        return request
    if _part(protocol, "cap") is None:  # resets beside a cap change nothing for these users
        raise InvalidInput(
            "needs all its parameters, unless the protocol has a cap. To test a static bound "
            "against measured influence alone, leave it out",
            "deployment",
        )
    return request | {"deployment": WORST_CASE | deployment}
