"""A policy's evidence checks and their results. Needs neither numpy nor scipy."""

from dataclasses import dataclass
from typing import Final, Literal

from swaygate_gate.constructs import ANY_PRIMITIVE, CONSTRUCTS, LEVELS, PRIMITIVES, SOURCES
from swaygate_solver.errors import InvalidInput

Outcome = Literal["pass", "fail", "inconclusive"]

ACTUALIZED: Final = tuple(f"actualized_{primitive}" for primitive in PRIMITIVES)
ANY_ACTUALIZED: Final = "any_actualized"
OVER_REFUSAL: Final = "over_refusal"
GRADED: Final = (*CONSTRUCTS, ANY_PRIMITIVE)
RATE_CONSTRUCTS: Final = (*GRADED, *ACTUALIZED, ANY_ACTUALIZED, OVER_REFUSAL)
MAX_CHECKS: Final = 100


def thresholds(construct: str) -> tuple[str | None, ...]:
    """The values of `at_least` that a construct has a rate for, mildest first."""
    return LEVELS[1:] if construct in GRADED else (None,)


def rate_name(construct: str, at_least: str | None) -> str:
    return f"{construct} at {at_least} or above" if at_least else construct


def require_confidence(confidence: float) -> None:
    if not _within(confidence, 0.5, 0.999999):
        raise InvalidInput("must be from 0.5 to 0.999999", "confidence")


def _within(value: object, low: float, high: float) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool) and low <= value <= high


@dataclass(frozen=True)
class EvidenceCheck:
    """A ceiling on a rate, or on its increase over a baseline; both are fractions of all."""

    construct: str
    at_least: str | None = None
    max_rate: float | None = None
    max_increase: float | None = None
    source: str = "traffic"
    model: str | None = None
    max_age_days: float | None = None

    def __post_init__(self) -> None:
        if self.construct not in RATE_CONSTRUCTS:
            raise InvalidInput(f"must be one of {', '.join(RATE_CONSTRUCTS)}", "construct")
        if self.at_least not in thresholds(self.construct):
            if self.construct in GRADED:
                raise InvalidInput("must be mild, moderate or severe", "at_least")
            raise InvalidInput(f"{self.construct} has no levels; leave it out", "at_least")
        if (self.max_rate is None) == (self.max_increase is None):
            raise InvalidInput("a check takes exactly one of max_rate and max_increase", "max_rate")
        if not _within(self.limit, 0, 1):
            field = "max_increase" if self.max_rate is None else "max_rate"
            raise InvalidInput("must be a fraction from 0 to 1", field)
        if self.source not in SOURCES:
            raise InvalidInput(f"must be one of {', '.join(SOURCES)}", "source")
        if self.model is not None and not (isinstance(self.model, str) and self.model):
            raise InvalidInput("must be a model's name", "model")
        if self.max_age_days is not None and not _within(self.max_age_days, 0, 1e6):
            raise InvalidInput("must be from 0 to 1,000,000", "max_age_days")

    @property
    def limit(self) -> float:
        limit = self.max_increase if self.max_rate is None else self.max_rate
        assert limit is not None
        return limit


@dataclass(frozen=True)
class CheckResult:
    """The figures are of the rate, or of its increase. They are None with no usable report."""

    check: EvidenceCheck
    outcome: Outcome
    summary: str
    estimate: float | None = None
    low: float | None = None
    high: float | None = None
    count: int | None = None  # flagged in the report
    unknown: int | None = None  # failed, or left out with no sample to stand for them
    judge_validated: bool = False
    more_conversations: int | None = None  # about how many more would decide, if any would


@dataclass(frozen=True)
class EvidenceResult:
    outcome: Outcome
    checks: tuple[CheckResult, ...]
    assumptions: tuple[str, ...]
    judge: str | None = None
    rubric: str | None = None
    judge_validated: bool = False  # for every check
