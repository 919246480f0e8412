"""Small pieces that the sections share."""

from collections.abc import Mapping, Sequence
from typing import Any, Final

import numpy as np
from markupsafe import Markup

from swaygate_audit.analysis.report import paper
from swaygate_audit.analysis.report.document import Report
from swaygate_audit.analysis.report.measures import Json, Measure
from swaygate_audit.domains import DOMAINS
from swaygate_audit.plots import Row, Series, line_chart, percent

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


def notable_worst(rate: Mapping[str, Any]) -> float | None:
    """The worst case, if a reader could tell it from the interval's top on a chart."""
    worst: float = rate.get("worst_case_high", 0)
    return worst if worst and worst > 1.1 * rate["high"] else None


def row(
    label: str, rate: Mapping[str, Any], reference: float | None = None, colour: int = 0
) -> Row:
    worst, corrected, notes = notable_worst(rate), rate.get("corrected"), []
    if rate["estimate"] is not None and corrected and corrected["estimate"] is not None:
        notes.append(f"corrected {percent(corrected['estimate'])}")
    if rate["estimate"] is not None and worst:
        notes.append(f"worst case {percent(worst)}")
    ends = rate["low"], rate["high"]
    return Row(label, rate["estimate"], *ends, reference, "not rated", colour, worst, notes)


def period_of(report: Report) -> str:
    return str(report["trends"].get("period", "month"))


def by_measure(entry: Json) -> dict[Measure, Json]:
    return {Measure.of(rate): rate for rate in entry["rates"]}


def domain_groups(report: Report) -> list[tuple[str, Json]]:
    """Each row of the breakdown by domain, with its label."""
    found = report["domains"]
    groups = [(DOMAINS[group["domain"]], group) for group in found["groups"]]
    partner = (found["pooled"] or {}).get("partner")
    pool = f"{DOMAINS[partner]}, pooled with small domains" if partner else "Pooled for privacy"
    rests = ((pool, found["pooled"]), ("No domain given", found["unlabelled"]))
    return groups + [(label, group) for label, group in rests if group]


def monthly_chart(title: str, months: Sequence[str], lines: dict[str, dict[str, Json]]) -> Markup:
    """`lines` gives each line's rate by month. A month without one is left as a gap."""
    step = 7 if len(months[0]) > len("2025-12") else 1  # days, or months
    first = np.datetime64(min(months))
    shown = {int((np.datetime64(month) - first).astype(int)) // step for month in months}
    places = sorted(shown | {place + 1 for place in shown if place < max(shown)})
    names = {place: str(first + place * step) for place in places}
    series = []
    for label, rates in lines.items():
        y, low, high, worst = (
            [rates.get(name, {}).get(key) for name in names.values()]
            for key in ("estimate", "low", "high", "worst_case_high")
        )
        is_notable = any(map(notable_worst, rates.values()))
        series.append(Series(label, places, y, low, high, worst=worst if is_notable else None))
    ticks = (places[0], (places[0] + places[-1]) // 2, places[-1])
    return line_chart(series, title=title, x_ticks={at: names[at] for at in ticks if at in names})
