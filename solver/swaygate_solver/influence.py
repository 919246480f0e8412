"""Influence by round, for an advisor that does the same in every round.

ε_{t+1} = min(cap, rate + (1 − δ − rate)·ε_t) moves geometrically from its start to its resting
level rate / (rate + δ), and stays at the cap if it meets it on the way.
"""

import math
from typing import Final

import numpy as np
from numpy.typing import NDArray

from swaygate_solver.deployment import Deployment, Parameter, high, low
from swaygate_solver.protocols import Protocol, ceiling

Floats = NDArray[np.float64]

NEVER: Final = 10**15  # a round that no computation reaches
_LOG_OF_ZERO: Final = -800.0  # exp gives 0, yet 0 times it is still 0


def after_reset(level: float, initial: float, carryover: float, cap: float) -> float:
    """Where a session starts, if the round would otherwise have had this level."""
    return min(cap, initial + carryover * (1 - initial) * level)


class Influence:
    __slots__ = (
        "cap",
        "capped_from",
        "decay",
        "fade",
        "log_memory",
        "rate",
        "rest",
        "rises",
        "start",
    )

    def __init__(self, rate: float, decay: float, initial: float, cap: float) -> None:
        self.rate, self.decay, self.cap = rate, decay, cap
        self.start = start = min(cap, initial)
        self.fade = fade = min(1.0, rate + decay)
        self.rest = rest = rate / fade if fade else start
        self.rises = rest > start
        self.log_memory = math.log1p(-fade) if fade < 1 else _LOG_OF_ZERO
        self.capped_from = NEVER
        if rest > cap:
            share = (cap - start) / (rest - start)
            if share < 1:
                rounds = math.ceil(min(math.log1p(-share) / self.log_memory, NEVER))
                self.capped_from = max(rounds, 1) if cap > start else 0

    @classmethod
    def at_worst(cls, deployment: Deployment, protocol: Protocol, rate: Parameter) -> "Influence":
        """At the corner of any intervals where influence is highest."""
        return cls(
            high(rate),
            low(deployment.decay_rate),
            high(deployment.initial_influence),
            ceiling(protocol),
        )

    # Each form adds terms of one sign, so that tiny values keep their precision.
    def at(self, round_: int) -> float:
        if round_ >= self.capped_from:
            return self.cap
        if self.rises:
            level = self.start - (self.rest - self.start) * math.expm1(round_ * self.log_memory)
            return min(level, self.cap)
        return self.rest + (self.start - self.rest) * math.exp(round_ * self.log_memory)

    def few_uncapped(self, first: int, stop: int, scale: float) -> list[float]:
        """`uncapped`, for so few rounds that numpy would be slower."""
        curve, base = (math.expm1, self.start) if self.rises else (math.exp, self.rest)
        base, swing, log_memory = scale * base, scale * (self.start - self.rest), self.log_memory
        return [base + swing * curve(round_ * log_memory) for round_ in range(first, stop)]

    def uncapped(self, first: int, stop: int, scale: float = 1.0) -> Floats:
        """`scale` times influence in rounds `first` to `stop`, which come before the cap."""
        levels = np.arange(first, stop, dtype=np.float64)
        levels *= self.log_memory
        (np.expm1 if self.rises else np.exp)(levels, out=levels)
        levels *= scale * (self.start - self.rest)
        levels += scale * (self.start if self.rises else self.rest)
        return levels

    def first(self, rounds: int) -> Floats:
        return np.minimum(self.uncapped(0, rounds), self.cap)
