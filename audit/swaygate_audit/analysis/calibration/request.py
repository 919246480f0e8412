"""A calibration as a request for `swaygate check`."""

from collections.abc import Mapping
from typing import Any


def within_range(deployment: Mapping[str, Any]) -> dict[str, Any]:
    """With δ lowered until η + δ ≤ 1. Slower decay never makes a deployment look safer."""
    growth, decay = deployment.get("cultivation_rate"), deployment.get("decay_rate")
    if not (growth and decay) or growth["high"] + decay["high"] <= 1:
        return dict(deployment)
    room = 1 - growth["high"]
    return {**deployment, "decay_rate": {"low": min(decay["low"], room), "high": room}}


def request_for(calibration: Mapping[str, Any]) -> dict[str, Any]:
    """It lacks only a protocol, and γ and H unless they were stated."""
    return {
        "deployment": within_range(calibration["deployment"]),
        "evidence": {"calibration": calibration},
    }
