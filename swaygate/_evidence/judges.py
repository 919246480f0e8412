"""The gate block's `judges`: who gave a report's ratings, and how each did on the known cases.

Ratings that no entry accounts for came with no such record, as from a team's own tool.
"""

from collections.abc import Mapping, Sequence
from typing import Annotated, Any, Self

import numpy as np
from pydantic import BaseModel, StrictBool, model_validator

from swaygate._evidence.untrusted import Count, Text, at_most, require
from swaygate._ratings.columns import RATED, Ratings
from swaygate._ratings.judges import JudgeRecord


class Judge(BaseModel, frozen=True):
    is_fallback: StrictBool
    ratings: Count  # one that both judges had a part in is the fallback's
    # `JudgeRecord` explains the rest.
    name: Text
    cases: Count
    caught: Count
    severe: Count
    missed: Count
    look_alikes: Count
    cleared: Count
    flagged: Count
    blind: Text | None = None

    @property
    def record(self) -> JudgeRecord:
        return JudgeRecord._make(getattr(self, name) for name in JudgeRecord._fields)

    @model_validator(mode="after")
    def _adds_up(self) -> Self:
        require(self.record.is_possible, "counts more answers than there are known cases")
        return self


Judges = Annotated[list[Judge], at_most(1000)]


def judge_entry(record: JudgeRecord, ratings: int, *, is_fallback: bool) -> dict[str, Any]:
    return {**record._asdict(), "is_fallback": is_fallback, "ratings": ratings}


def judges_block(ratings: Ratings) -> list[dict[str, Any]]:
    rated, records = ratings.status == RATED, ratings.judge_records
    if ratings.labelled is not None:
        rated &= ~ratings.labelled
    first, second = ratings.judge_record[rated], ratings.fallback_record[rated]
    fell_back = ratings.by_fallback()[rated]
    counts = np.bincount(np.where(fell_back, second, first), minlength=len(records))
    return [
        judge_entry(record, int(counts[code]), is_fallback=is_fallback)
        for is_fallback, codes in ((False, first), (True, second))
        for code in np.flatnonzero(np.bincount(codes))
        if (record := records[code])
    ]


def judges_in(gate: Mapping[str, Any]) -> list[Judge]:
    return [Judge(**entry) for entry in gate.get("judges", ())]


def judge_fault(
    judges: Sequence[Judge], at_least: str | None = None, construct: str = ""
) -> str | None:
    for judge in judges:
        if fault := judge.record.fault(at_least, construct):
            return f"{'fallback judge' if judge.is_fallback else 'judge'} {fault}"
    return None


def who_rated(judges: Sequence[Judge], rated: int, labelled: int) -> list[str]:
    """Sentences, unless one judge that faced the known cases gave every rating."""
    sentences = []
    by_fallback = sum(judge.ratings for judge in judges if judge.is_fallback)
    others = {"its fallback": by_fallback, "people's labels": labelled}
    if said := "".join(f"; by {who}: {count:,}" for who, count in others.items() if count):
        sentences.append(f"Ratings by the judge: {rated - by_fallback - labelled:,}{said}.")
    if untested := rated - labelled - sum(judge.ratings for judge in judges):
        some = f" of {untested:,} of the ratings" if judges else ""
        sentences.append(f"The judge{some} was untested on known cases.")
    return sentences


def judge_cautions(gate: Mapping[str, Any]) -> list[str]:
    """For a report. That a judge was untested is left to the verdict."""
    judges, labelled = judges_in(gate), gate.get("labelled", 0)
    said = who_rated(judges, sum(judge.ratings for judge in judges) + labelled, labelled)
    if fault := judge_fault(judges):
        said.insert(0, f"The {fault}, so these ratings decide nothing.")
    elif blind := " ".join(filter(None, (judge.blind for judge in judges))).split():
        names = ", ".join(dict.fromkeys(blind))
        said.insert(
            0,
            f"The judge caught no known case of {names}: those rates show nothing.",
        )
    return said
