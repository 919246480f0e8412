"""The content of report.json. docs/reports.md says what each field means."""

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
    judge: str | None
    rubric: str | None
    ids_digest: str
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
