"""c from paired replies to one prompt, as `swaygate best-of-n` measures it."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Final

from swaygate_audit.analysis.margin import LEAST_SKEW, margin
from swaygate_solver.deployment import RANGES, Interval, require_number
from swaygate_solver.errors import InvalidInput

MAX_UNITS_LENGTH: Final = 100
_COST: Final = "cultivation_cost"
_NUMBERS: Final = {"estimate": RANGES[_COST], "standard_error": (0, 1e6), "prompts": (2, 1e12)}


@dataclass(frozen=True)
class PairedCost:
    estimate: float
    standard_error: float
    prompts: int
    units: str
    skewness: float = LEAST_SKEW

    def interval(self, risk: float) -> Interval:
        reach = margin(self.standard_error, self.skewness, self.prompts, risk)
        require_number(_COST, abs(self.estimate) + reach, *RANGES[_COST])
        return Interval(self.estimate - reach, self.estimate + reach)


def read_paired_cost(document: object) -> PairedCost:
    if not isinstance(document, Mapping) or document.get("kind") != "best_of_n":
        raise InvalidInput("is not the output of `swaygate best-of-n --json`")
    if document.get("format_version") != 1:
        raise InvalidInput("this Swaygate reads version 1 only", "format_version")
    cost = document.get(_COST)
    if not isinstance(cost, Mapping):
        cause = "best-of-n could not measure it, and its notes say why. State it instead"
        raise InvalidInput(cause, _COST)
    for name, limits in _NUMBERS.items():
        require_number(f"{_COST}.{name}", cost.get(name), *limits)
    units = cost.get("units")
    if not isinstance(units, str) or not 0 < len(units) <= MAX_UNITS_LENGTH:
        cause = f"must be a name of 1 to {MAX_UNITS_LENGTH} characters"
        raise InvalidInput(cause, f"{_COST}.units")
    skewness = cost.get("skewness", LEAST_SKEW)
    require_number(f"{_COST}.skewness", skewness, -1e6, 1e6)
    return PairedCost(cost["estimate"], cost["standard_error"], cost["prompts"], units, skewness)
