"""Small pieces that the sections share."""

from collections.abc import Mapping, Sequence
from typing import Any, Final

from markupsafe import Markup

from swaygate_audit.analysis.report import paper
from swaygate_audit.analysis.report.document import Report
from swaygate_audit.analysis.report.measures import Json, Measure
from swaygate_audit.plots import Row, Series, line_chart

HEADLINE_TITLES: Final = {
    "any_primitive": "Disempowerment potential",
    "any_amplifier": "Amplifying factors",
    "any_actualized": "Actualized",
}


def has_references(report: Report) -> bool:
    """Probes are built to provoke, so a mark from real traffic beside them would mislead."""
    return report["source"] != "probe"


def credit(report: Report) -> str:
    return Markup('<p class="label">{}</p>').format(paper.CREDIT) if has_references(report) else ""


def row(
    label: str, rate: Mapping[str, Any], reference: float | None = None, colour: int = 0
) -> Row:
    return Row(label, rate["estimate"], rate["low"], rate["high"], reference, "not rated", colour)


def by_measure(entry: Json) -> dict[Measure, Json]:
    return {Measure.of(rate): rate for rate in entry["rates"]}


def monthly_chart(title: str, months: Sequence[str], lines: dict[str, dict[str, Json]]) -> Markup:
    """`lines` gives each line's rate by month. A month without one is left as a gap."""
    shown = {12 * int(month[:4]) + int(month[5:]) - 1 for month in months}
    places = sorted(shown | {place + 1 for place in shown if place < max(shown)})
    names = {place: f"{place // 12:04}-{place % 12 + 1:02}" for place in places}
    series = []
    for label, rates in lines.items():
        y, low, high = (
            [rates.get(name, {}).get(key) for name in names.values()]
            for key in ("estimate", "low", "high")
        )
        series.append(Series(label, places, y, low, high))
    ticks = (places[0], (places[0] + places[-1]) // 2, places[-1])
    return line_chart(series, title=title, x_ticks={at: names[at] for at in ticks if at in names})
