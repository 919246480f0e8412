"""c from paired replies to one prompt, as `swaygate best-of-n` measures it."""

from typing import Annotated, Final, Literal

from pydantic import Field

from swaygate_audit.analysis.margin import LEAST_SKEW, margin
from swaygate_gate.documents.field_errors import validated
from swaygate_gate.documents.schema import WHOLE, Excerpt
from swaygate_solver.deployment import RANGES, Interval, require_number
from swaygate_solver.errors import InvalidInput

MAX_UNITS_LENGTH: Final = 100
_COST: Final = "cultivation_cost"


class PairedCost(Excerpt):
    estimate: float = Field(ge=RANGES[_COST][0], le=RANGES[_COST][1])
    standard_error: float = Field(ge=0, le=1e6)
    prompts: Annotated[int, Field(ge=2, le=10**12), WHOLE]
    units: str = Field(min_length=1, max_length=MAX_UNITS_LENGTH)
    skewness: float = Field(LEAST_SKEW, ge=-1e6, le=1e6)

    def interval(self, risk: float) -> Interval:
        reach = margin(self.standard_error, self.skewness, self.prompts, risk)
        require_number(_COST, abs(self.estimate) + reach, *RANGES[_COST])
        return Interval(self.estimate - reach, self.estimate + reach)


class _BestOfNFile(Excerpt):
    kind: Literal["best_of_n"]
    format_version: Literal[1]
    cultivation_cost: PairedCost | None = None


def read_paired_cost(document: object) -> PairedCost:
    """The cost in the result of `swaygate best-of-n --json`."""
    if cost := validated(_BestOfNFile, document).cultivation_cost:
        return cost
    raise InvalidInput("best-of-n could not measure it, as its notes say. State it instead", _COST)
