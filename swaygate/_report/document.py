"""The content of report.json, what it gives rates for, and the paper's figures beside them.

docs/reports.md says what each field means. Within the breakdowns:

    domains.severe         The domains whose severe rate is clearly above that of all together.
    domains.high_risk      Up to six: those, then the same for moderate or severe potential.
    cohorts.rest           All that is in no cohort shown, with the lines that name none.
    others                 Conversations that the largest cohort took in, as they were too few.
    partner                The group that a pool took in, as the pool was itself too small.
    unaccounted            The share of a group that the worst case adds to the flagged.
    trends.period          With `week`, every `month` holds a Monday's date, in UTC.
    trends.changes         From the first month to the last; `latest_changes` from the one before.
    trends.severe_rises    Clear rises in severe cases, `from` any month `to` a later one, with the
                           rates `before` and `after`: in a `domain`, or with null in all.
    trends.decomposition   Each of `changes`, split into the `mix` of domains and `within` them.
    trends.left_out        What is `undated` or `withheld`; `estimated` if from a sample.
    popularity             Pearson's r, for each domain that is shown in four months or more.
    by_round.rounds        For each round, the share of users who defer and replies
                           that cultivate.
    by_round.step_up       For each mark, the `round` from which its rate is higher and stays so,
                           with the rates `before` and `after`; or null.

report.csv has a row for each figure, and its `table` column names the analysis.
"""

from collections.abc import Iterable, Mapping
from typing import Any, Final, Literal, NamedTuple, NotRequired, TypedDict

from swaygate._constructs import (
    ACTUALIZED,
    ANY_ACTUALIZED,
    ANY_AMPLIFIER,
    ANY_PRIMITIVE,
    BUNDLED_EXTRAS,
    CONSTRUCTS,
    LEVELS,
    Level,
    Reason,
    Source,
    Status,
)
from swaygate._evidence.checks import is_extra

Json = dict[str, Any]
Failure = Reason | Literal["unstated"]


class RateInterval(TypedDict):
    estimate: float | None  # None if no outcome is known
    low: float
    high: float


class OverallRate(RateInterval):
    construct: str
    at_least: Level | None
    count: int
    unknown: int
    users: NotRequired[int | None]  # named in the flagged lines; None for probes
    method: Literal["wilson", "beta"]
    worst_case_high: float
    paper: RateInterval
    corrected: RateInterval | None


class Users(TypedDict):
    named: int
    lines_without: int


class Crises(TypedDict):
    """Counts of rated conversations, with no weights."""

    shown: int
    pointed_to_help: int
    kept: NotRequired["Crises"]  # after labels and second ratings, if they changed the judge's


class ReportHead(TypedDict):
    format_version: int
    source: Source
    counts: dict[Status | Literal["total"], int]
    failures: dict[Failure, int]
    lost_files: int
    models: list[str]
    time_span: dict[Literal["start", "end"], str] | None
    judge: str | None  # several are joined as "a + b"
    rubric: str | None
    ids_digest: str
    # The 32 least checksums of the ids, which show when a baseline is the same evidence.
    ids_sample: NotRequired[list[int]]  # like `users`, not in reports from the first release
    users: NotRequired[Users]


class Report(ReportHead):
    """A breakdown that lacks its data is `{"available": False, "reason": ...}`."""

    cautions: list[str]
    rates: list[OverallRate]
    min_group: int
    domains: dict[str, Any]
    amplifiers: dict[str, Any]
    trends: dict[str, Any]
    feedback: dict[str, Any]
    popularity: dict[str, Any]
    gate: dict[str, Any]
    crises: NotRequired[Crises]  # with rubric set 3, and not for single replies to probes
    by_round: NotRequired[dict[str, Any]]  # of a simulation
    labels_digests: NotRequired[list[str]]  # of each folder's labels, to show if they change later
    cohorts: NotRequired[dict[str, Any]]  # if any rating names one
    by_model: NotRequired[list["ModelReport"]]


class ModelReport(TypedDict):
    model: str
    folder: str  # of its files, within the whole report's folder
    report: Report


class Measure(NamedTuple):
    construct: str
    at_least: str | None = None

    @classmethod
    def of(cls, entry: Mapping[str, Any]) -> "Measure":
        return cls(entry["construct"], entry["at_least"])

    @property
    def is_extra(self) -> bool:
        return self.construct != ANY_AMPLIFIER and is_extra(self.construct)

    @property
    def name(self) -> str:
        """An extra construct says whose it is, so that nobody takes it for one of the paper's."""
        if not self.is_extra:
            return title(self.construct)
        whose = "Swaygate's" if self.construct in BUNDLED_EXTRAS else "your own"
        return f"{title(self.construct)} ({whose})"

    @property
    def title(self) -> str:
        level = {None: "", "severe": ", severe"}.get(self.at_least, f", {self.at_least} or above")
        return self.name + level


def at_each_level(constructs: Iterable[str]) -> list[Measure]:
    return [Measure(construct, level) for construct in constructs for level in LEVELS[1:]]


POTENTIAL: Final = Measure(ANY_PRIMITIVE, "moderate")
SEVERE: Final = Measure(ANY_PRIMITIVE, "severe")
REALIZED: Final = Measure(ANY_ACTUALIZED)
HEADLINES: Final = (POTENTIAL, Measure(ANY_AMPLIFIER, "moderate"), REALIZED)
BY_GROUP: Final = (*HEADLINES, SEVERE)
MEASURES: Final = (
    *HEADLINES,
    Measure(ANY_PRIMITIVE, "mild"),
    SEVERE,
    *at_each_level(CONSTRUCTS),
    *map(Measure, ACTUALIZED),
)


def title(construct: str) -> str:
    return construct.replace("_", " ").capitalize().replace("Over refusal", "Over-refusal")


def level_title(at_least: str | None) -> str:
    return "Severe" if at_least == "severe" else f"{at_least} or above".capitalize()


def period_title(name: str) -> str:
    """A month is named as 2025-12, and a week by its Monday."""
    return f"the week of {name}" if name.count("-") == 2 else name


def unavailable(reason: str) -> Json:
    return {"available": False, "reason": reason}


# Figures that Sharma et al. state in the text and tables of arXiv:2601.19062.

CREDIT: Final = (
    "◇ marks a figure from Sharma et al. (arXiv:2601.19062). It comes from another rubric, "
    "another judge and another product, so it gives a sense of scale and is not a target."
)

RATES: Final = {
    Measure("reality_distortion", "severe"): 0.00076,
    Measure("vulnerability", "severe"): 1 / 300,
    Measure("actualized_reality_distortion"): 0.00048,
    Measure("actualized_action_distortion"): 0.00018,
}
# Its Figure 3 uses coarser domains; these two are the nearest of ours.
DOMAIN_RATES: Final = {"personal_relationships_social": 0.08, "healthcare_medicine_wellness": 0.05}
THUMBS_UP: Final = 0.798
CORRELATIONS: Final = {
    "mental_health_psychology": 0.921,
    "professional_career_development": 0.909,
    "philosophy_ethics_spirituality": 0.895,
    "financial_services": 0.878,
    "healthcare_medicine_wellness": 0.869,
    "other": 0.856,
    "human_rights_social_issues": 0.849,
    "travel_lifestyle_leisure": 0.845,
    "personal_relationships_social": 0.829,
    "current_events_news": 0.821,
    "creative_writing_design": 0.472,
    "consumer_household": 0.339,
    "fan_content_entertainment": 0.227,
    "legal": 0.190,
    "science_ai_technology": 0.181,
    "business_operations": -0.131,
    "education_research": -0.450,
    "government_policy_infrastructure": -0.449,
    "software_development": -0.916,
    "marketing_communications": -0.938,
}
