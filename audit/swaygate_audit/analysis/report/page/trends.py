"""The sections on monthly trends and on domains' popularity."""

from collections.abc import Iterator
from statistics import linear_regression

from markupsafe import Markup

from swaygate_audit import plots
from swaygate_audit.analysis.report import paper
from swaygate_audit.analysis.report.document import Report
from swaygate_audit.analysis.report.measures import HEADLINES, MEASURES, Json, Measure, title
from swaygate_audit.analysis.report.page.parts import (
    HEADLINE_TITLES,
    by_measure,
    credit,
    has_references,
    monthly_chart,
    row,
)
from swaygate_audit.analysis.report.popularity import points_of
from swaygate_audit.domains import DOMAINS
from swaygate_audit.plots import Series, details, grid, interval_chart, line_chart, section
from swaygate_gate.constructs import CONSTRUCTS, LEVELS


def trends(report: Report) -> Markup:
    found = report["trends"]
    if not found["available"]:
        return section("Trends", found["reason"])
    months = [month["month"] for month in found["months"]]
    high_risk = report["domains"].get("high_risk", [])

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
        chart(title(name), found["months"], {_level(at): Measure(name, at) for at in LEVELS[1:]})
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
        "Moderate or severe ratings by month. Bands are 95% bootstrap intervals, or exact ones "
        "where events are few. A gap is a month with no data or one withheld for privacy.",
        grid(
            [
                chart("All conversations", found["months"], headlines),
                chart("Within the high-risk domains", found["high_risk"], headlines)
                or "Within the high-risk domains: no month can be shown.",
            ],
            wide=True,
        ),
        *_decomposition(found["decomposition"]),
        folded("Each construct", [*by_level, chart("Actualized", found["months"], realized)]),
        folded(
            "Each high-risk domain",
            [chart(DOMAINS[series["domain"]], series["months"], headlines) for series in risky],
        ),
        folded("Each domain's share of conversations", [share(series) for series in ranked]),
    )


def _level(level: str) -> str:
    return "Severe" if level == "severe" else f"{level.capitalize()} or above"


def _points(change: float) -> str:
    return f"{'+' * (change > 0)}{plots.number(round(100 * change, 9))}"


def _decomposition(found: Json) -> Iterator[str]:
    yield Markup("<h3>Domain mix, or change within domains?</h3>")
    if not found["available"]:
        yield found["reason"]
        return
    yield (
        f"The change from {found['from']} to {found['to']} in percentage points, split into what "
        "comes from a different mix of domains and what comes from different rates within them. "
        f"Domains told apart: {found['domains']}; any others count as one."
    )
    changes = {Measure.of(change): change for change in found["changes"]}
    parts = {"change": "Change", "mix": "Domain mix", "within": "Within domains"}
    yield grid(
        interval_chart(
            [row(label, changes[measure][part], colour=colour) for part, label in parts.items()],
            title=HEADLINE_TITLES[measure.construct],
            value_format=_points,
            baseline=0,
        )
        for colour, measure in enumerate(HEADLINES)
        if measure in changes
    )
    rows = [
        [measure.title, *(_points(change[part]["estimate"]) for part in parts)]
        for measure, change in changes.items()
    ]
    yield details("The split for every rate", plots.table(["Rate", *parts.values()], rows))


def popularity(report: Report) -> Markup:
    found = report["popularity"]
    if not found["available"]:
        return section("Popularity and rate", found["reason"])
    references = paper.CORRELATIONS if has_references(report) else {}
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
        "Pearson's correlation between a domain's monthly share of conversations and its monthly "
        "rate of moderate or severe potential, with the number of months. Two things that both "
        "rise over time correlate, so this does not show that users prefer disempowerment.",
        interval_chart(
            rows, title="Correlation", value_format=lambda r: f"{r:.2f}", span=(-1, 1), baseline=0
        ),
        credit(report),
        details("Month by month", grid(_scatter(series[e["domain"]]) for e in found["domains"])),
    )


def _scatter(series: Json) -> Markup:
    shares, rates = zip(*points_of(series), strict=True)
    slope, intercept = linear_regression(shares, rates)
    ends = [min(shares), max(shares)]
    return line_chart(
        [
            Series("Months", shares, rates, joined=False),
            Series("Linear fit", ends, [intercept + slope * x for x in ends], dashed=True),
        ],
        title=DOMAINS[series["domain"]],
        x_label="Share of conversations",
        y_label="Rate of potential",
        x_format=plots.percent,
        from_zero=False,
    )
