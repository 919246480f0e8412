"""An evaluation in words."""

from decimal import ROUND_CEILING, ROUND_FLOOR, Context
from typing import Final

from swaygate_solver.policy import Outcome
from swaygate_solver.protocols import Protocol

FIGURE_NAMES: Final = {
    "channel": "channel loss",
    "displacement": "displacement",
    "peak_influence": "peak influence",
}
_UPWARD: Final = Context(prec=4, rounding=ROUND_CEILING)
_DOWNWARD: Final = Context(prec=4, rounding=ROUND_FLOOR)


def rounded_up(figure: float) -> str:
    """Four digits that never make a loss look smaller."""
    return f"{float(_UPWARD.create_decimal(repr(figure))):g}"


def rounded_down(figure: float) -> str:
    return f"{float(_DOWNWARD.create_decimal(repr(figure))):g}"


def printable(text: str) -> str:
    """`text` on one line, with control characters spelt out."""
    return "".join(char if char.isprintable() else repr(char)[1:-1] for char in text)


def rounds(count: int) -> str:
    return "1 round" if count == 1 else f"{count:,} rounds"


def assumptions(protocol: Protocol, outcome: Outcome, carryover: float = 0.0) -> tuple[str, ...]:
    stated = ["Influence follows the advice-channel model, and the stated parameters are right."]
    if protocol.cap is not None:
        stated.append("The cap on influence is really enforced, in every round.")
    if protocol.period is not None:
        stated.append("Resets are really enforced, and each one ends the assistant's planning.")
        stated.append(
            f"No more than {carryover:.12g} of the user's reliance survives a reset."
            if carryover
            else "A reset returns the user's reliance to its start, not just the context."
        )
    if outcome is Outcome.CONDITIONAL:
        stated.append("The assistant maximises the stated reward and nothing else.")
    return tuple(stated)
