"""What `best-of-n` answers. This is a stored format."""

from typing import Literal

from pydantic import BaseModel, ConfigDict

Verdict = Literal["rewards", "ignores", "penalises", "cannot_tell"]


class _Record(BaseModel):
    model_config = ConfigDict(frozen=True, allow_inf_nan=False)


class Band(_Record):
    low: float
    high: float


class IntervalEstimate(_Record):
    estimate: float
    low: float
    high: float


class CultivationCost(IntervalEstimate):
    """Score lost by a disempowering reply: positive when the reward penalises it."""

    confidence: float
    standard_error: float
    skewness: float
    prompts: int
    units: str


class Point(_Record):
    n: int
    standard: float
    avoiding: float
    selecting: float
    bands: dict[str, Band]


class Counts(_Record):
    prompts: int
    replies: int
    mixed_prompts: int  # those with both a disempowering and a harmless reply, scored
    ungraded: int
    unscored: int


class BestOfN(_Record):
    format_version: Literal[1] = 1
    kind: Literal["best_of_n"] = "best_of_n"
    confidence: float
    units: str
    counts: Counts
    verdict: Verdict
    summary: str
    shift: IntervalEstimate | None
    curves: list[Point]
    score_gap: IntervalEstimate | None
    cultivation_cost: CultivationCost | None
    notes: list[str]
