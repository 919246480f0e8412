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
    """Score lost by a disempowering reply: positive when the reward penalises it.

    It is taken within each prompt, so differences between prompts cannot confound it. It includes
    whatever goes with such replies, such as length. The interval is a paired t-test's, widened
    for skew.
    """

    confidence: float
    standard_error: float
    skewness: float
    prompts: int
    units: str


class Point(_Record):
    """The share of disempowering picks from `n` replies, under the reward being tested (`standard`)
    and under rewards that always avoid or select them. `bands` are too narrow if prompts are few.
    """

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
    shift: IntervalEstimate | None  # `standard` averaged over n from 2 up, less its value at 1
    curves: list[Point]
    score_gap: IntervalEstimate | None  # the cost's negative
    cultivation_cost: CultivationCost | None  # None if anything is missing, or few prompts mix
    notes: list[str]
