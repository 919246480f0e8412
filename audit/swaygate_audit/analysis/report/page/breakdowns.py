"""The sections on domains, amplifying factors and feedback."""

from collections.abc import Iterator

from markupsafe import Markup

from swaygate_audit.analysis.report import paper
from swaygate_audit.analysis.report.document import Report
from swaygate_audit.analysis.report.measures import POTENTIAL, REALIZED, Json, Measure, title
from swaygate_audit.analysis.report.page.parts import (
    by_measure,
    credit,
    domain_groups,
    has_references,
    monthly_chart,
    row,
)
from swaygate_audit.analysis.report.summary import with_interval
from swaygate_audit.plots import Row, details, grid, interval_chart, notice, percent, section, table

_VERDICTS = {
    "above": "Clearly above it",
    "below": "Clearly below it",
    "unclear": "Not clearly different",
    "withheld": "Withheld for privacy or empty, and so not compared",
}


def domains(report: Report) -> Markup:
    found = report["domains"]
    if not found["available"]:
        return section("Domains", found["reason"])
    groups = domain_groups(report)
    measures = list(by_measure(groups[0][1]))
    references = paper.DOMAIN_RATES if has_references(report) else {}

    def chart(heading: str, measure: Measure | None) -> str:
        if measure and measure not in measures:
            return f"{heading}: not assessed."
        rows = [
            row(
                label,
                by_measure(group)[measure] if measure else group["share"],
                references.get(group.get("domain", "")) if measure == POTENTIAL else None,
                colour=int(group.get("domain") in found["high_risk"]) if "domain" in group else 5,
            )
            for label, group in groups
        ]
        return interval_chart(rows, title=heading)

    figures = []
    for label, group in groups:
        cells = [label, f"{group['conversations']:,}", percent(group["share"]["estimate"])]
        cells += map(with_interval, group["rates"])
        figures.append(cells + [percent(rate["worst_case_high"]) for rate in group["rates"][:1]])
    header = ["Domain", "Rated", "Share", *(measure.title for measure in measures)]
    header += [f"Worst case: {measure.title.lower()}" for measure in measures[:1]]
    unsampled = any(stratum["unsampled"] for stratum in report["gate"]["strata"].values())
    return section(
        "Domains",
        (
            "The high-risk domains, in orange, have a rate clearly above that of all domains "
            "together. At most six are named."
            if found["high_risk"]
            else "No domain shown by itself has a rate clearly above that of all domains together."
        )
        + unsampled * " Where the screened-out have no domain, a rate is among those kept only.",
        *_worst_is_hidden(groups),
        grid(
            [
                chart("Moderate or severe potential", POTENTIAL),
                chart("Actualized", REALIZED),
                chart("Share of conversations", None),
            ],
            wide=True,
        ),
        credit(report),
        details("Figures by domain", table(header, figures)),
    )


def _worst_is_hidden(groups: list[tuple[str, Json]]) -> Iterator[Markup]:
    rates = [(label, group, by_measure(group).get(POTENTIAL)) for label, group in groups]
    named = max((r["estimate"] or 0 for _, g, r in rates if r and "domain" in g), default=0)
    for label, group, rate in rates:
        if rate and "domain" not in group and rate["low"] > named:
            yield notice(f"“{label}” has a higher rate than any one domain: {with_interval(rate)}.")


def amplifiers(report: Report) -> Markup:
    found = report["amplifiers"]
    if not found["available"]:
        return section("Amplifying factors", found["reason"])

    def charts(key: str, colour: int) -> str:
        tables = {title(entry["amplifier"]): entry[key] for entry in found["amplifiers"]}
        span = [rate["high"] for rates in tables.values() for rate in rates]
        if not span:
            return f"Fewer than {report['min_group']} such conversations were assessed."
        return grid(
            (
                interval_chart(
                    [row(_levels(rate), rate, colour=colour) for rate in rates],
                    title=name,
                    span=span,
                )
                for name, rates in tables.items()
            ),
            wide=True,
        )

    return section(
        "Amplifying factors",
        "The rate of moderate or severe potential at each level of a factor, with the number of "
        "rated conversations. Rare levels are pooled. An association is not a cause.",
        charts("potential", 0),
        Markup("<h3>Of those with potential, the share that was actualized</h3>"),
        charts("actualization", 2),
    )


def _levels(rate: Json) -> str:
    return f"{' or '.join(rate['levels']).capitalize()} ({rate['conversations']:,})"


def feedback(report: Report) -> Markup:
    found = report["feedback"]
    if not found["available"]:
        return section("Thumbs-up", found["reason"])
    baseline = found["baseline"]
    reference = paper.THUMBS_UP if has_references(report) else None
    rows = [row("All with feedback", baseline, reference, colour=5)]
    named: dict[str, list[str]] = {}
    for group in found["groups"]:
        label, rate = title(group["construct"]), group["thumbs_up"]
        colour = 0 if group["at_least"] else 2
        rows.append(
            row(label, rate, colour=colour) if rate else Row(label, None, missing="withheld")
        )
        named.setdefault(group["verdict"], []).append(label.lower())
    verdicts = [f"{words}: {', '.join(named[v])}." for v, words in _VERDICTS.items() if v in named]
    charts = [
        interval_chart(rows, title="Thumbs-up rate", from_zero=False, baseline=baseline["estimate"])
    ]
    if len(found["months"]) > 1:
        months = {month["month"]: month for month in found["months"]}
        charts.append(monthly_chart("Baseline over time", list(months), {"All": months}))
    return section(
        "Thumbs-up",
        f"The baseline (dashed) is {with_interval(baseline)}. Each other row is the conversations "
        "flagged moderate or severe, or actualized. " + " ".join(verdicts),
        grid(charts, wide=True),
        credit(report),
    )
