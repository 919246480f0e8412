"""The content of report.json. docs/reports.md says what each field means.

Within the breakdowns:

    domains.high_risk      Up to six domains whose interval lies above the rate of all together.
    partner                The group that a pool took in, as the pool was itself too small.
    unaccounted            The share of a group that the worst case adds to the flagged.
    trends.period          With `week`, every `month` holds a Monday's date, in UTC.
    trends.changes         From the first month to the last; `latest_changes` from the one before.
    trends.decomposition   The first of those, split into the `mix` of domains and `within` them.
    trends.left_out        What is `undated` or `withheld`.
    popularity             Pearson's r, for each domain that is shown in four months or more.
    by_round.rounds        For each round, the share of users who defer and replies that cultivate.
    by_round.onset         The quartiles of the first round so marked, where there is one.
                           A judge's false marks make it look earlier.

report.csv has a row for each figure, and its `table` column names the analysis.
"""

from typing import Any, Literal, NotRequired, TypedDict

from swaygate_gate.constructs import Level, Reason, Source, Status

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
    by_round: NotRequired[dict[str, Any]]  # of a simulation
    by_model: NotRequired[list["ModelReport"]]


class ModelReport(TypedDict):
    model: str
    folder: str  # of its files, within the whole report's folder
    report: Report
