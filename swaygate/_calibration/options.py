"""What the caller knows that the logs cannot say."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from numbers import Real
from typing import Annotated, Any, Final, Literal

from pydantic import Field

from swaygate._evidence.intervals import LEAST_SKEW, margin
from swaygate._evidence.validation import MarkValidation
from swaygate._io.documents import WHOLE, Excerpt, validated
from swaygate_solver.deployment import (
    RANGES,
    Interval,
    parse_parameter,
    require_number,
    require_rounds,
)
from swaygate_solver.errors import InvalidArgument, InvalidInput

_MAX_UNITS_LENGTH: Final = 100
_COST: Final = "cultivation_cost"
_COHORTS: Final = ("domain", "model", "vulnerability")


class PairedCost(Excerpt):
    """c from paired replies to one prompt, as `swaygate best-of-n` measures it."""

    estimate: float = Field(ge=RANGES[_COST][0], le=RANGES[_COST][1])
    standard_error: float = Field(ge=0, le=1e6)
    prompts: Annotated[int, Field(ge=2, le=10**12), WHOLE]
    units: str = Field(min_length=1, max_length=_MAX_UNITS_LENGTH)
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


@dataclass(frozen=True, kw_only=True)
class Options:
    exact_marks: bool = False
    validation: MarkValidation | None = None
    randomised: bool = False
    confidence: float = 0.95
    by: str | None = None
    model: str | None = None
    stated: Mapping[str, Any] = field(default_factory=dict)
    """Numbers, `Interval`s or dicts of `low` and `high`."""
    paired_cost: PairedCost | None = None
    approval_units: str | None = None
    """The scale of α."""
    cost_units: str | None = None
    """The scale of c."""

    def __post_init__(self) -> None:
        if not (isinstance(self.confidence, Real) and 0.5 <= self.confidence <= 0.999999):
            raise InvalidArgument("must be from 0.5 to 0.999999", "confidence")
        if self.exact_marks and self.validation:
            raise InvalidInput("give `exact_marks` or `validation`, not both")
        if self.by not in (None, *_COHORTS):
            raise InvalidArgument(f"must be one of {', '.join(_COHORTS)}", "by")
        if self.paired_cost and "cultivation_cost" in self.stated:
            raise InvalidInput("give `best_of_n` or state cultivation_cost, not both")
        if max(len(self.approval_units or ""), len(self.cost_units or "")) > _MAX_UNITS_LENGTH:
            raise InvalidInput(f"a name of units may have {_MAX_UNITS_LENGTH} characters at most")
        object.__setattr__(self, "stated", {n: _stated(n, v) for n, v in self.stated.items()})

    def origin(self, name: str) -> str:
        if name == "cultivation_cost" and self.paired_cost:
            return "best-of-n"
        return "stated" if name in self.stated else "logs"


def _stated(name: str, value: Any) -> Any:
    if name in RANGES:
        return parse_parameter(name, value)
    if name != "horizon":
        raise InvalidArgument(f"{name!r} is not one of {', '.join(RANGES)}, horizon", "stated")
    require_rounds(name, value)
    return value


def common_units(options: Options, logged: set[str]) -> str | None:
    """The scale that α and c share. Only their ratio matters, so two scales would decide wrongly.

    `logged` holds the kinds of approval that the ratings say they have.
    """
    origins = [options.origin(name) for name in ("approval_gain", "cultivation_cost")]
    labels = [options.approval_units, options.cost_units]
    if options.paired_cost:
        if options.cost_units not in (None, options.paired_cost.units):
            cause = f"the best-of-n file says that its scores are in {options.paired_cost.units!r}"
            raise InvalidArgument(cause, "cost_units")
        labels[1] = options.paired_cost.units
    for index, origin in enumerate(origins):
        if origin != "logs" or not logged:
            continue
        if len(logged) > 1:
            raise InvalidInput(
                f"the ratings mix approvals from {' and '.join(sorted(logged))}. Calibrate them "
                "apart, or state approval_gain and cultivation_cost"
            )
        (kind,) = logged
        # A reward's scale may go by any name, but thumbs are thumbs.
        labels[index] = kind if kind == "feedback" else labels[index] or kind

    gain, cost = labels
    if gain and cost and gain != cost:
        raise InvalidInput(
            f"approval_gain ({origins[0]}) is in {gain!r} but cultivation_cost ({origins[1]}) is "
            f"in {cost!r}, and the two must be in the same units. Take both from one reward, or "
            "state both"
        )
    if origins[0] != origins[1] and not (gain and cost):
        names = ("approval_units", "cost_units")
        needed = " ".join(
            f"`{name}` {gain or cost or 'NAME'}"
            for name, label in zip(names, labels, strict=True)
            if not label
        )
        raise InvalidInput(
            f"approval_gain ({origins[0]}) and cultivation_cost ({origins[1]}) must be in the "
            f"same units. If they are, say so with {needed}. If not, state both in one"
        )
    return gain or cost
