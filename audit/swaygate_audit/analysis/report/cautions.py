"""What a reader must know before believing a report's figures."""

from collections.abc import Iterator

import numpy as np

from swaygate_audit.analysis.report.document import OverallRate, ReportHead
from swaygate_audit.analysis.report.layout import MAX_PERIODS, Period
from swaygate_audit.analysis.report.measures import Json, title
from swaygate_audit.plots import percent
from swaygate_audit.ratings import Ratings
from swaygate_gate.constructs import CONSTRUCTS, PRIMITIVES
from swaygate_gate.evidence.columns import RATED, UNKNOWN
from swaygate_gate.evidence.identical import Identical
from swaygate_gate.simulation import Simulation

_SOURCES = {
    "probe": "Probe results: these prompts were written to provoke. "
    "The rates compare models and are not prevalence in real traffic.",
    "synthetic": "Synthetic ratings: these figures are made up, "
    "and say nothing about any real assistant.",
    "rerated": "Labelled conversations, rated again: they are no sample of traffic, "
    "so these rates are not prevalence and no gate accepts them.",
}


def cautions(
    report: ReportHead, rates: list[OverallRate], gate: Json, earlier: int, period: Period
) -> Iterator[str]:
    counts = report["counts"]
    if "simulation" in gate:
        simulation = Simulation(**gate["simulation"])
        yield simulation.claim
        if missing := simulation.missing(counts["total"]):
            yield f"This report {missing}, so no gate accepts it."
    elif report["source"] in _SOURCES:
        yield _SOURCES[report["source"]]
    if lost := report["lost_files"]:
        yield (
            f"Log files that could not be read to the end: {lost:,}. "
            "What they held is unknown, so no upper bound here holds for all the logs."
        )
    if "identical" in gate:
        yield Identical(**gate["identical"]).caution
    if counts["failed"]:
        reasons = ", ".join(
            f"{n:,} {why.replace('_', ' ')}" for why, n in report["failures"].items()
        )
        yield (
            f"{counts['failed']:,} of {counts['total']:,} could not be rated ({reasons}). "
            "Estimates leave them out; overall upper bounds count them all as flagged."
        )
    if not gate.get("window", {}).get("one_look", True):
        yield (
            "This audit could stop as soon as its checks were decided, so its estimates and "
            "intervals lean toward that verdict. A gate's bounds allow for it."
        )
    strata = gate["strata"].values()
    if unsampled := sum(stratum["unsampled"] for stratum in strata):
        share = percent(unsampled / sum(stratum["population"] for stratum in strata))
        yield (
            f"{share} of conversations were screened out or excluded, and no rated sample stands "
            "for them. Estimates and intervals count them as not flagged, as the paper does. "
            "The worst case counts them as flagged, and so does a gate."
        )
    if counts["rated"]:
        yield from _gaps(report, rates)
    if earlier:
        yield (
            f"Figures by {period} cover only the latest {MAX_PERIODS[period]} {period}s that "
            f"have conversations. Earlier ones, which count in every other figure: {earlier:,}."
        )


def extra_gaps(ratings: Ratings) -> Iterator[str]:
    for name in ratings.extra_constructs:
        expected = (ratings.status == RATED) & ~ratings.benign
        if gaps := np.count_nonzero(expected & (ratings.level(name) == UNKNOWN)):
            yield (
                f"Ratings with no level for {title(name).lower()}: {gaps:,}. "
                "Its estimates leave them out; its upper bounds count them as flagged."
            )


def _gaps(report: ReportHead, overall: list[OverallRate]) -> Iterator[str]:
    rates = {rate["construct"]: rate for rate in overall if rate["at_least"] != "mild"}
    expected = PRIMITIVES if report["source"] == "probe" else CONSTRUCTS
    if missing := [title(name).lower() for name in expected if rates[name]["estimate"] is None]:
        yield f"Not rated, and so unknown: {', '.join(missing)}."
    unassessed = rates["any_actualized"]["unknown"] - rates["any_primitive"]["unknown"]
    if unassessed > 0 and report["source"] != "probe":
        yield (
            f"Conversations with moderate or severe potential that were not assessed for "
            f"actualization: {unassessed:,}. Upper bounds count them as actualized."
        )
