"""What the page sends."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

from swaygate_audit.ratings.labels import Answers


class ByRater(Struct, forbid_unknown_fields=True):
    rater: str


class JudgeFilters(Struct, frozen=True, forbid_unknown_fields=True):
    """An empty one lets everything through."""

    construct: str = ""
    level: Literal["", "none", "mild", "moderate", "severe"] = ""
    domain: str = ""
    model: str = ""
    status: Literal["", "rated", "failed", "left_out"] = ""
    disagreement: Literal["", "judge", "raters"] = ""


class Listing(ByRater):
    start: Annotated[int, Meta(ge=0, lt=2**31)] = 0  # a place in the whole order, unfiltered
    labelled: Literal["", "me", "not_me", "anyone", "nobody", "only_others"] = ""
    judge: JudgeFilters = JudgeFilters()


class Opening(ByRater):
    id: str


class Labelling(Opening):
    answers: Answers
