"""Reads the part of a report that checks rest on, and refuses one that contradicts itself."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime
from typing import Any, Final

from swaygate_gate.constructs import ANY_PRIMITIVE, PRIMITIVES, SOURCES, STATUSES, STRATA
from swaygate_gate.evidence.build import GATE_VERSION, frame_name
from swaygate_gate.evidence.checks import (
    ACTUALIZED,
    ANY_ACTUALIZED,
    RATE_CONSTRUCTS,
    thresholds,
)
from swaygate_gate.evidence.fields import Field, ordered
from swaygate_gate.evidence.tally import Frame, Sums, Tally
from swaygate_gate.evidence.validation import Validation, parse_validation

RateKey = tuple[str, str | None]

REPORT_VERSION: Final = 1
_MAX_MODELS: Final = 1000
_MAX_RATES: Final = 1000


@dataclass(frozen=True)
class Report:
    source: str
    total: int
    failed: int
    models: tuple[str, ...]
    time_span: tuple[datetime, datetime] | None
    judge: str | None
    rubric: str | None
    ids_digest: str | None
    lost_files: int  # logs that broke off, each hiding any number of conversations
    rated_without_model: int
    rated_without_time: int
    clustered_by: str | None
    tallies: Mapping[RateKey, Tally]
    flagged_when_kept: Mapping[RateKey, int]
    validation: Validation | None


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
    gate["version"].version(GATE_VERSION)
    counts = {name: field["counts"][name].count() for name in (*STATUSES, "total")}
    total = counts.pop("total")
    field["counts"]["total"].require(total == sum(counts.values()), "is not the sum of the rest")
    tallies = _tallies(gate, total)
    _match_strata(gate, counts, tallies)
    _match_listed_rates(field, tallies)
    clustered_by = gate["clustered_by"]
    report = Report(
        source=field["source"].choice(SOURCES),
        total=total,
        failed=counts["failed"],
        models=tuple(model.text() for model in field["models"].items(_MAX_MODELS)),
        time_span=_time_span(field["time_span"]),
        judge=field["judge"].optional_text(),
        rubric=field["rubric"].optional_text(),
        ids_digest=field["ids_digest"].optional_text() if "ids_digest" in field else None,
        lost_files=field["lost_files"].count(),
        rated_without_model=gate["rated_without_model"].count(),
        rated_without_time=gate["rated_without_time"].count(),
        clustered_by=None if clustered_by.null else clustered_by.choice(("user", "probe")),
        tallies=tallies,
        flagged_when_kept=_flagged_when_kept(gate["flagged_when_kept"], tallies),
        validation=None if gate["validation"].null else parse_validation(gate["validation"]),
    )
    if report.validation and report.validation.tables:
        for name in ("judge", "rubric"):
            same = getattr(report.validation, name) == getattr(report, name)
            gate["validation"][name].require(same, f"is not the {name} of these ratings")
    return report


def _time_span(field: Field) -> tuple[datetime, datetime] | None:
    if field.null:
        return None
    start, end = field["start"].time(), field["end"].time()
    field.require(start <= end, "ends before it starts")
    return start, end


def _tallies(gate: Field, total: int) -> dict[RateKey, Tally]:
    frames = {"main": _frame(gate["frames"]["main"])}
    if not gate["frames"]["benign"].null:
        frames["benign"] = _frame(gate["frames"]["benign"])
    sizes = [frame.count for frame in frames.values()]
    gate["frames"].require(max(sizes) <= total <= sum(sizes), "disagrees with counts.total")
    tallies: dict[RateKey, Tally] = {}
    for construct in RATE_CONSTRUCTS:
        if frame := frames.get(frame_name(construct)):
            milder = None
            for at_least in thresholds(construct):
                field = gate["rates"][construct][at_least or "true"]
                tally = tallies[construct, at_least] = _tally(field, frame)
                field.require(_within(tally, milder or tally), "exceeds the milder level's sums")
                milder = tally
    for union, members in ((ANY_PRIMITIVE, PRIMITIVES), (ANY_ACTUALIZED, ACTUALIZED)):
        for at_least in thresholds(union):
            holds = all(_within(tallies[m, at_least], tallies[union, at_least]) for m in members)
            gate["rates"][union].require(holds, "is less than one of its parts")
    return tallies


def _within(part: Tally, whole: Tally) -> bool:
    return all(
        _subset(getattr(part, name), getattr(whole, name))
        for name in ("flagged", "or_failed", "or_unsampled")
    )


def _subset(part: Sums, whole: Sums) -> bool:
    return part.count <= whole.count and all(
        map(ordered, vars(part).values(), vars(whole).values())
    )


def _frame(field: Field) -> Frame:
    amounts = [field[name].amount() for name in ("weight", "row_squares", "squares", "heaviest")]
    weight, row_squares, squares, heaviest = amounts
    largest = tuple(size.amount() for size in field["largest"].items(64))
    frame = Frame(field["count"].count(), weight, row_squares, squares, heaviest, largest)
    top = largest[0] if largest else 0
    field.require(
        all((value > 0) == (frame.count > 0) for value in (*amounts, top, *largest))
        and ordered(heaviest, top, weight, frame.count * heaviest)
        and ordered(weight**2 / max(frame.count, 1), row_squares, weight * heaviest)
        and ordered(max(row_squares, top**2), squares, weight * top)
        and ordered(*reversed(largest))
        and ordered(*(size * 2**step for step, size in enumerate(largest)), weight)
        and ordered(weight, 2 ** len(largest) * min(largest, default=0)),
        "holds sums that no ratings could give",
    )
    return frame


def _tally(field: Field, frame: Frame) -> Tally:
    sets = [_sums(field[name], frame) for name in ("flagged", "or_failed", "or_unsampled")]
    nested = _subset(sets[0], sets[1]) and _subset(sets[1], sets[2])
    field.require(nested, "must grow from flagged to or_failed to or_unsampled")
    return Tally(frame, *sets)


def _sums(field: Field, frame: Frame) -> Sums:
    amounts = [field[name].amount() for name in ("weight", "row_squares", "squares", "products")]
    sums = Sums(field["count"].count(), *amounts)
    weight, heaviest = sums.weight, frame.heaviest
    everything = Sums(frame.count, frame.weight, frame.row_squares, frame.squares, frame.squares)
    field.require(
        all((value > 0) == (sums.count > 0) for value in amounts)
        and _subset(sums, everything)
        and ordered(weight, sums.count * heaviest)
        and ordered(frame.weight, weight + (frame.count - sums.count) * heaviest)
        and ordered(weight**2 / max(sums.count, 1), sums.row_squares, weight * heaviest)
        and ordered(sums.row_squares, sums.squares, sums.products),
        "holds sums that no ratings could give",
    )
    return sums


def _match_strata(gate: Field, counts: Mapping[str, int], tallies: Mapping[RateKey, Tally]) -> None:
    strata = gate["strata"]
    for status in ("rated", "failed"):
        lines = sum(strata[name][status].count() for name in STRATA)
        strata.require(lines == counts[status], f"disagrees with counts.{status}")
    for name in STRATA:
        lines = strata[name]["not_drawn"].count()
        strata[name].require(lines == counts.get(name, 0), "disagrees with counts")
        stood_for = strata[name]["unsampled"].amount() == 0
        drawn = sum(strata[other][s].count() for other in STRATA[1:] for s in ("rated", "failed"))
        strata[name].require(bool(drawn or not lines or not stood_for), "has no sample")
    population = sum(strata[name]["population"].amount() for name in STRATA)
    unsampled = sum(strata[name]["unsampled"].amount() for name in STRATA)
    for (construct, _), tally in tallies.items():
        frame = tally.frame
        elsewhere = sum(counts.values()) - frame.count
        field = gate["rates"][construct]
        field.require(tally.flagged.count <= counts["rated"], "flags more than counts.rated")
        field.require(tally.or_failed.count >= counts["failed"] - elsewhere, "omits counts.failed")
        field.require(ordered(frame.weight, population), "disagrees with the strata's population")
        if not elsewhere:
            failed = tally.or_failed.count - tally.flagged.count
            field.require(failed >= counts["failed"], "omits counts.failed")
            held = ordered(tally.or_failed.weight + unsampled, tally.or_unsampled.weight)
            field.require(held, "omits the strata's unsampled conversations")


def _match_listed_rates(report: Field, tallies: Mapping[RateKey, Tally]) -> None:
    """`rates` decides nothing, but a count there above the gate's shows that the gate is wrong."""
    rates = report.value.get("rates") if isinstance(report.value, Mapping) else None
    for rate in [] if rates is None else Field(rates, f"{report.path}.rates").items(_MAX_RATES):
        key = rate["construct"].text(), rate["at_least"].optional_text()
        if key in tallies and not rate["count"].null:
            agrees = rate["count"].count() <= tallies[key].flagged.count
            rate["count"].require(agrees, "is more than the gate block counts")
        if key in tallies and "unknown" in rate:
            agrees = rate["unknown"].count() <= tallies[key].unknown
            rate["unknown"].require(agrees, "is more than the gate block counts")


def _flagged_when_kept(field: Field, tallies: Mapping[RateKey, Tally]) -> dict[RateKey, int]:
    counts = {key: tally.flagged.count for key, tally in tallies.items()}
    for construct, at_least in tallies:
        if not field.null and frame_name(construct) == "main":
            kept = field[construct][at_least or "true"]
            kept.require(kept.count() <= counts[construct, at_least], "is more than were flagged")
            counts[construct, at_least] = kept.count()
    return counts
