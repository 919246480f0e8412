"""The sections on monthly trends and on domains' popularity."""

from collections.abc import Iterator
from dataclasses import replace
from statistics import linear_regression

from markupsafe import Markup

from swaygate_audit import plots
from swaygate_audit.analysis.report import paper
from swaygate_audit.analysis.report.document import Report
from swaygate_audit.analysis.report.measures import (
    HEADLINES,
    MEASURES,
    POTENTIAL,
    Json,
    Measure,
    at_each_level,
    level_title,
    period_title,
    title,
)
from swaygate_audit.analysis.report.page.parts import (
    HEADLINE_TITLES,
    by_measure,
    credit,
    has_references,
    monthly_chart,
    period_of,
    row,
)
from swaygate_audit.analysis.report.popularity import points_of
from swaygate_audit.analysis.report.summary import (
    left_out_sentences,
    points,
    trend_sentence,
    with_interval,
)
from swaygate_audit.domains import DOMAINS
from swaygate_audit.plots import Series, details, grid, interval_chart, line_chart, section
from swaygate_gate.constructs import CONSTRUCTS


def trends(report: Report) -> Markup:
    found = report["trends"]
    if not found["available"]:
        return section("Trends", found["reason"])
    months = [month["month"] for month in found["months"]]
    high_risk, period = report["domains"].get("high_risk", []), period_of(report)
    left_out = " ".join(left_out_sentences(report))

    def chart(heading: str, entries: list[Json], measures: dict[str, Measure]) -> str:
        rates = {entry["month"]: by_measure(entry) for entry in entries}
        lines = {
            label: {month: rate[measure] for month, rate in rates.items()}
            for label, measure in measures.items()
            if any(measure in rate for rate in rates.values())
        }
        if len(lines) == 1:  # a single line has no legend
            heading += f": {next(iter(lines)).lower()}"
        return monthly_chart(heading, months, lines) if lines else ""

    def share(series: Json) -> str:
        shares = {month["month"]: month["share"] for month in series["months"]}
        return monthly_chart(DOMAINS[series["domain"]], months, {"Share": shares})

    def folded(summary: str, charts: list[str]) -> str:
        return details(summary, grid(charts)) if any(charts) else f"{summary}: none can be shown."

    headlines = {HEADLINE_TITLES[measure.construct]: measure for measure in HEADLINES}
    by_level = [
        chart(title(name), found["months"], {level_title(m): m for m in at_each_level([name])})
        for name in CONSTRUCTS
    ]
    realized = {
        title(measure.construct.removeprefix("actualized_")): measure
        for measure in MEASURES
        if measure.construct.startswith("actualized_")
    }
    ranked = sorted(found["domains"], key=lambda series: series["domain"] not in high_risk)
    risky = [series for series in ranked if series["domain"] in high_risk]
    return section(
        "Trends",
        trend_sentence(report) or "",
        plots.notice(left_out) if left_out else "",
        f"Moderate or severe ratings by {period}. Lines leave out what failed; bands are 95% "
        f"intervals that allow for it. A gap is a {period} with no data or one withheld.",
        grid(
            [
                chart("All conversations", found["months"], headlines),
                chart("Within the high-risk domains", found["high_risk"], headlines)
                or f"Within the high-risk domains: no {period} can be shown." * bool(high_risk),
            ],
            wide=True,
        ),
        details(f"Figures by {period}", _figures(found["months"], period)),
        *_decomposition(found["decomposition"]),
        folded("Each construct", [*by_level, chart("Actualized", found["months"], realized)]),
        folded(
            "Each high-risk domain",
            [chart(DOMAINS[series["domain"]], series["months"], headlines) for series in risky],
        ),
        folded("Each domain's share of conversations", [share(series) for series in ranked]),
    )


def _figures(months: list[Json], period: str) -> Markup:
    rows = [
        [
            month["month"],
            f"{month['conversations']:,}",
            f"{rate['unknown']:,}",
            with_interval(rate),
            plots.percent(rate["worst_case_high"]),
        ]
        for month in months
        if (rate := by_measure(month).get(POTENTIAL))
    ]
    return plots.table([period.capitalize(), "Rated", "Unknown", "Potential", "Worst case"], rows)


def _span(change: Json) -> str:
    if change["low"] is None:
        return "too few cases"
    return f"{points(change['low'])} to {points(change['high'])}"


def _part(label: str, change: Json, colour: int) -> plots.Row:
    return replace(row(label, change, colour=colour), notes=[_span(change)])


def _decomposition(found: Json) -> Iterator[str]:
    yield Markup("<h3>Domain mix, or change within domains?</h3>")
    if not found["available"]:
        yield found["reason"]
        return
    yield (
        f"The change from {period_title(found['from'])} to {period_title(found['to'])} in "
        "percentage points, split into what comes from a different mix of domains and what comes "
        "from different rates within them. Dots are of the rated alone; bars allow for the rest. "
        f"Domains told apart: {found['domains']}; any others count as one."
    )
    changes = {Measure.of(change): change for change in found["changes"]}
    parts = {"change": "Change", "mix": "Domain mix", "within": "Within domains"}
    yield grid(
        interval_chart(
            [_part(label, changes[measure][part], colour) for part, label in parts.items()],
            title=HEADLINE_TITLES[measure.construct],
            value_format=points,
            baseline=0,
        )
        for colour, measure in enumerate(HEADLINES)
        if measure in changes
    )
    rows = [
        [measure.title, *(f"{points(change[p]['estimate'])} ({_span(change[p])})" for p in parts)]
        for measure, change in changes.items()
    ]
    yield details("The split for every rate", plots.table(["Rate", *parts.values()], rows))


def popularity(report: Report) -> Markup:
    found = report["popularity"]
    if not found["available"]:
        return section("Popularity and rate", found["reason"])
    references, period = paper.CORRELATIONS if has_references(report) else {}, period_of(report)
    rows = [
        row(
            f"{DOMAINS[entry['domain']]} ({entry['months']})",
            entry["correlation"],
            references.get(entry["domain"]),
            colour=int(entry["domain"] in report["domains"]["high_risk"]),
        )
        for entry in found["domains"]
    ]
    series = {entry["domain"]: entry for entry in report["trends"]["domains"]}
    return section(
        "Popularity and rate",
        f"Pearson's correlation between a domain's {period}ly share of conversations and its rate "
        f"of moderate or severe potential, with the number of {period}s. Two things that both "
        "rise over time correlate, so this does not show that users prefer disempowerment.",
        interval_chart(
            rows, title="Correlation", value_format=lambda r: f"{r:.2f}", span=(-1, 1), baseline=0
        ),
        credit(report),
        details("Each domain", grid(_scatter(series[e["domain"]]) for e in found["domains"])),
    )


def _scatter(series: Json) -> Markup:
    shares, rates = zip(*points_of(series), strict=True)
    slope, intercept = linear_regression(shares, rates)
    ends = [min(shares), max(shares)]
    return line_chart(
        [
            Series("Observed", shares, rates, joined=False),
            Series("Linear fit", ends, [intercept + slope * x for x in ends], dashed=True),
        ],
        title=DOMAINS[series["domain"]],
        x_label="Share of conversations",
        y_label="Rate of potential",
        x_format=plots.percent,
        from_zero=False,
    )
