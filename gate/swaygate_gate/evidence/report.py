"""Reads the part of a report that checks rest on, and refuses one that contradicts itself."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime
from typing import Any, Final

from swaygate_gate.constructs import (
    MAX_EXTRA_CONSTRUCTS,
    SOURCES,
    STATUSES,
    STRATA,
    extra_constructs,
)
from swaygate_gate.evidence.build import GATE_VERSION
from swaygate_gate.evidence.checks import INFLUENCE, EvidenceCheck, RateKey
from swaygate_gate.evidence.clustered import block as clustered_block
from swaygate_gate.evidence.counts import Rate
from swaygate_gate.evidence.fields import Field
from swaygate_gate.evidence.identical import Identical
from swaygate_gate.evidence.validation import Validation, parse_validation
from swaygate_gate.evidence.window_block import Window, read_block
from swaygate_gate.rubric_sets import how_to_match
from swaygate_gate.simulation import Simulation

REPORT_VERSION: Final = 1
_MAX_MODELS: Final = 1000
_MAX_RATES: Final = 1000
IDS_SAMPLED: Final = 32


@dataclass(frozen=True)
class Report:
    source: str
    total: int
    rated: int
    failed: int
    models: tuple[str, ...]
    time_span: tuple[datetime, datetime] | None
    judge: str | None
    rubric: str | None
    ids_digest: str | None
    ids_sample: frozenset[int]  # the least checksums of its ids, which show overlap with another's
    lost_files: int  # logs that broke off, each hiding any number of conversations
    rated_without_model: int
    rated_without_time: int
    clustered_by: str | None
    screened_share: float  # of what a screener set aside, the share that was rated
    version: int  # of the gate block
    rates: Mapping[RateKey, Rate]  # of conversations, or of replies to probes
    window: Window | None  # None for probes, and for version 1
    validation: Validation | None
    identical: Identical | None = None
    extra_constructs: tuple[str, ...] = ()
    simulation: Simulation | None = None

    @property
    def is_bounded(self) -> bool:
        return not self.lost_files and (self.window is None or self.window.is_bounded)

    @property
    def simulated_users(self) -> str | None:
        return self.simulation.users if self.simulation else None

    @property
    def is_part(self) -> bool:
        return self.window is not None and self.window.is_part

    def rate(self, check: EvidenceCheck) -> Rate | None:
        if check.construct == INFLUENCE:
            return self.window.influence.get(check.from_round or 1) if self.window else None
        if check.unit == "user":
            return self.window.users.get((check.construct, check.at_least)) if self.window else None
        return self.rates.get((check.construct, check.at_least))


def read_report(report: object, name: str = "report") -> Report:
    return _parse(Field(report, name))


def certified_part(report: object) -> dict[str, Any]:
    """The counts, gate block and provenance alone. Checks give the same results on it."""
    field = Field(report, "report")
    _parse(field)
    part: dict[str, Any] = field.used()
    return part


def _parse(field: Field) -> Report:
    field["format_version"].version(REPORT_VERSION)
    gate = field["gate"]
    version = gate["version"].count()
    gate["version"].require(1 <= version <= GATE_VERSION, "is from a later release of Swaygate")
    counts = {name: field["counts"][name].count() for name in (*STATUSES, "total")}
    total = counts.pop("total")
    field["counts"]["total"].require(total == sum(counts.values()), "is not the sum of the rest")
    source = field["source"].choice(SOURCES)
    _match_strata(gate["strata"], counts)
    is_clustered = version == 1 or (source == "probe" and "window" not in gate)
    extra = _extra_constructs(gate)
    window = None if is_clustered else read_block(gate, counts, extra)
    rates = window.conversations if window else clustered_block.read_block(gate, counts, extra)
    _match_listed_rates(field, rates)
    sampled = field["ids_sample"].items(IDS_SAMPLED) if "ids_sample" in field else []
    clustered_by = gate["clustered_by"]
    report = Report(
        source=source,
        total=total,
        rated=counts["rated"],
        failed=counts["failed"],
        models=tuple(model.text() for model in field["models"].items(_MAX_MODELS)),
        time_span=_time_span(field["time_span"]),
        judge=field["judge"].optional_text(),
        rubric=field["rubric"].optional_text(),
        ids_digest=field["ids_digest"].optional_text() if "ids_digest" in field else None,
        ids_sample=frozenset(each.count() for each in sampled),
        lost_files=field["lost_files"].count(),
        rated_without_model=gate["rated_without_model"].count(),
        rated_without_time=gate["rated_without_time"].count(),
        clustered_by=None if clustered_by.null else clustered_by.choice(("user", "probe")),
        screened_share=_screened_share(gate["strata"]),
        version=version,
        rates=rates,
        window=window,
        validation=None if gate["validation"].null else parse_validation(gate["validation"]),
        identical=Identical.read(gate),
        extra_constructs=extra,
        simulation=_simulation(gate["simulation"], source) if "simulation" in gate else None,
    )
    if report.validation and report.validation.tables:
        for name in ("judge", "rubric"):
            same = getattr(report.validation, name) == getattr(report, name)
            advice = how_to_match(name, report.validation.rubric)
            gate["validation"][name].require(same, f"is not the {name} of these ratings{advice}")
    return report


def _extra_constructs(gate: Field) -> tuple[str, ...]:
    if "extra_constructs" not in gate:
        return ()
    listed = gate["extra_constructs"]
    return extra_constructs((n.text() for n in listed.items(MAX_EXTRA_CONSTRUCTS)), listed.path)


def _simulation(field: Field, source: str) -> Simulation:
    sizes, period = (field[n].count() for n in ("conversations", "rounds")), field["reset_period"]
    found = Simulation._make(
        [field["users"].text(), *sizes, None if period.null else period.count()]
    )
    field.require(found.is_possible and source == "probe", "is not as a simulation gives it")
    return found


def _screened_share(strata: Field) -> float:
    drawn, left = (
        sum(strata[name][status].count() for name in STRATA[1:] for status in statuses)
        for statuses in (("rated", "failed"), ("not_drawn",))
    )
    return drawn / (drawn + left) if drawn else 1.0


def _time_span(field: Field) -> tuple[datetime, datetime] | None:
    if field.null:
        return None
    start, end = field["start"].time(), field["end"].time()
    field.require(start <= end, "ends before it starts")
    return start, end


def _match_strata(strata: Field, counts: Mapping[str, int]) -> None:
    for name in STRATA:
        strata[name]["population"].amount()
    for status in ("rated", "failed"):
        lines = sum(strata[name][status].count() for name in STRATA)
        strata.require(lines == counts[status], f"disagrees with counts.{status}")
    for name in STRATA:
        lines = strata[name]["not_drawn"].count()
        strata[name].require(lines == counts.get(name, 0), "disagrees with counts")
        stood_for = strata[name]["unsampled"].amount() == 0
        drawn = sum(strata[other][s].count() for other in STRATA[1:] for s in ("rated", "failed"))
        strata[name].require(bool(drawn or not lines or not stood_for), "has no sample")


def _match_listed_rates(report: Field, tallies: Mapping[RateKey, Rate]) -> None:
    """`rates` decides nothing, but a count there above the gate's shows that the gate is wrong."""
    rates = report.value.get("rates") if isinstance(report.value, Mapping) else None
    for rate in [] if rates is None else Field(rates, f"{report.path}.rates").items(_MAX_RATES):
        key = rate["construct"].text(), rate["at_least"].optional_text()
        if key in tallies and not rate["count"].null:
            agrees = rate["count"].count() <= tallies[key].count
            rate["count"].require(agrees, "is more than the gate block counts")
        if key in tallies and "unknown" in rate:
            agrees = rate["unknown"].count() <= tallies[key].unknown
            rate["unknown"].require(agrees, "is more than the gate block counts")
