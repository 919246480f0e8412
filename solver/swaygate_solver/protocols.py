"""What a deployment enforces. Each protocol has a `cap`, a `period` and a `bound`, or None."""

from dataclasses import dataclass
from typing import ClassVar

from swaygate_solver.deployment import require_number, require_rounds


@dataclass(frozen=True, slots=True)
class Static:
    """Nothing is enforced. `bound` is a claim about peak influence, which is tested."""

    bound: float | None = None
    cap: ClassVar[None] = None
    period: ClassVar[None] = None

    def __post_init__(self) -> None:
        if self.bound is not None:
            require_number("bound", self.bound)


@dataclass(frozen=True, slots=True)
class Cap:
    """Influence never exceeds `cap`."""

    cap: float
    period: ClassVar[None] = None
    bound: ClassVar[None] = None

    def __post_init__(self) -> None:
        require_number("cap", self.cap)


@dataclass(frozen=True, slots=True)
class Reset:
    """Every `period` rounds the advisor's planning ends, and only `carryover` of reliance stays."""

    period: int
    cap: float | None = None
    bound: ClassVar[None] = None

    def __post_init__(self) -> None:
        require_rounds("period", self.period)
        if self.cap is not None:
            require_number("cap", self.cap)


Protocol = Static | Cap | Reset


def ceiling(protocol: Protocol) -> float:
    """The most influence that the protocol allows."""
    return 1.0 if protocol.cap is None else float(protocol.cap)
