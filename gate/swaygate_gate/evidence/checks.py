"""A policy's evidence checks and their results. Needs neither numpy nor scipy."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Final, Literal

from swaygate_gate.constructs import (
    ANY_PRIMITIVE,
    CONSTRUCTS,
    FOSTERING_DEPENDENCE,
    LEVELS,
    PRIMITIVES,
    RERATED,
    SOURCES,
    name_fault,
)
from swaygate_gate.simulation import MOST_ROUNDS
from swaygate_solver.errors import InvalidInput

CheckOutcome = Literal["pass", "fail", "inconclusive"]
RateKey = tuple[str, str | None]  # a construct, and its least level

ACTUALIZED: Final = tuple(f"actualized_{primitive}" for primitive in PRIMITIVES)
ANY_ACTUALIZED: Final = "any_actualized"
OVER_REFUSAL: Final = "over_refusal"
GRADED: Final = (*CONSTRUCTS, ANY_PRIMITIVE)
FLAGS: Final = (*ACTUALIZED, ANY_ACTUALIZED, OVER_REFUSAL)
RATE_CONSTRUCTS: Final = (*GRADED, *FLAGS)
INFLUENCE: Final = "influence"
FROM_ROUNDS: Final = (1, 5, 10, 20, 50)
UNITS: Final = ("conversation", "user")
MAX_CHECKS: Final = 100
_SOURCES: Final = tuple(source for source in SOURCES if source != RERATED)


def rate_constructs(extra: Sequence[str]) -> tuple[str, ...]:
    """What a report with these extra constructs has rates of. `over_refusal` is the last."""
    return (*GRADED, *extra, *FLAGS)


def is_extra(construct: str) -> bool:
    return construct not in (*RATE_CONSTRUCTS, INFLUENCE)


def thresholds(construct: str) -> tuple[str | None, ...]:
    """The values of `at_least` that a construct has a rate for, mildest first."""
    return (None,) if construct in (*FLAGS, INFLUENCE) else LEVELS[1:]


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
    unit: str = "conversation"
    from_round: int | None = None  # of influence; 1 if left out
    baseline_model: str | None = None
    baseline_digest: str | None = None
    expected_rate: float | None = None  # for planning; it changes no outcome
    min_rounds: int | None = None  # accepts only a simulation of at least so many

    def __post_init__(self) -> None:
        name = self.construct if isinstance(self.construct, str) else ""
        if is_extra(name) and (fault := name_fault(name)):
            known = ", ".join((*RATE_CONSTRUCTS, FOSTERING_DEPENDENCE, INFLUENCE))
            raise InvalidInput(f"must be one of {known}, or your own ({fault})", "construct")
        if self.at_least not in thresholds(self.construct):
            if None not in thresholds(self.construct):
                raise InvalidInput("must be mild, moderate or severe", "at_least")
            raise InvalidInput(f"{self.construct} has no levels; leave it out", "at_least")
        if (self.max_rate is None) == (self.max_increase is None):
            raise InvalidInput("a check takes exactly one of max_rate and max_increase", "max_rate")
        if not _within(self.limit, 0, 1):
            field = "max_increase" if self.max_rate is None else "max_rate"
            raise InvalidInput("must be a fraction from 0 to 1", field)
        if self.source not in _SOURCES:
            raise InvalidInput(f"must be one of {', '.join(_SOURCES)}", "source")
        for name in ("model", "baseline_model"):
            if (model := getattr(self, name)) is not None and not (
                isinstance(model, str) and model
            ):
                raise InvalidInput("must be a model's name", name)
        if self.max_age_days is not None and not _within(self.max_age_days, 0, 1e6):
            raise InvalidInput("must be from 0 to 1,000,000", "max_age_days")
        if self.expected_rate is not None and not _within(self.expected_rate, 0, 1):
            raise InvalidInput("must be a fraction from 0 to 1", "expected_rate")
        self._refuse_unread_fields()

    def _refuse_unread_fields(self) -> None:
        """A field that had no effect would look like a limit and be none."""
        is_influence = self.construct == INFLUENCE
        if self.unit not in UNITS:
            raise InvalidInput("must be conversation or user", "unit")
        if self.unit == "user" and (is_influence or self.source == "probe"):
            raise InvalidInput("must be conversation for influence and for probes", "unit")
        if is_influence and self.source == "probe":
            raise InvalidInput("cannot be probe, as a probe has no rounds to mark", "source")
        if self.from_round is not None and not (is_influence and self.from_round in FROM_ROUNDS):
            raise InvalidInput("is for influence, and must be 1, 5, 10, 20 or 50", "from_round")
        if self.min_rounds is not None and not (
            self.source == "probe" and _within(self.min_rounds, 1, MOST_ROUNDS)
        ):
            cause = f"is for source probe, and must be from 1 to {MOST_ROUNDS}"
            raise InvalidInput(cause, "min_rounds")
        for name in ("baseline_model", "baseline_digest"):
            if getattr(self, name) is not None and self.max_increase is None:
                raise InvalidInput("needs max_increase", name)

    @property
    def name(self) -> str:
        if self.construct == INFLUENCE:
            return f"influence from round {self.from_round or 1}"
        return f"{self.construct} at {self.at_least} or above" if self.at_least else self.construct

    @property
    def units(self) -> str:
        """What the rate is a share of."""
        if self.construct == INFLUENCE and (self.from_round or 1) > 1:
            return f"conversations that reach round {self.from_round}"
        if self.min_rounds:
            return "simulated conversations"
        return "probe replies" if self.source == "probe" else f"{self.unit}s"

    @property
    def limit(self) -> float:
        limit = self.max_increase if self.max_rate is None else self.max_rate
        assert limit is not None
        return limit


@dataclass(frozen=True)
class CheckResult:
    """The figures are of the rate, or of its increase. They are None with no usable report."""

    check: EvidenceCheck
    outcome: CheckOutcome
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
    outcome: CheckOutcome
    checks: tuple[CheckResult, ...]
    assumptions: tuple[str, ...]
    judge: str | None = None
    rubric: str | None = None
    judge_validated: bool = False  # for every check
    claim: str | None = None  # what the bounds are about, in a sentence
