"""Screening by share, as a fixed threshold does not carry over from one set of logs to another."""

import math
from collections.abc import Sequence
from fractions import Fraction
from typing import Final

from swaygate_solver.errors import InvalidInput

DEFAULT_KEEP: Final = 0.25


def keep_by_budget(values: Sequence[float | None], keep: float = DEFAULT_KEEP) -> list[bool]:
    """True for the top share `keep` of the scores, rounded up, their ties, and every gap."""
    if not 0 < keep <= 1:
        raise InvalidInput("the share to keep must be above 0 and at most 1", "keep")
    ranked = sorted((v for v in values if v is not None and not math.isnan(v)), reverse=True)
    if not ranked:
        return [True] * len(values)
    lowest_kept = ranked[math.ceil(Fraction(str(keep)) * len(ranked)) - 1]
    return [v is None or math.isnan(v) or v >= lowest_kept for v in values]
