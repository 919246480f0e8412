"""The section that sets models side by side."""

from markupsafe import Markup

from swaygate_audit.analysis.report.document import Report
from swaygate_audit.analysis.report.measures import POTENTIAL, SEVERE
from swaygate_audit.analysis.report.models import folder_of
from swaygate_audit.analysis.report.page.parts import row
from swaygate_audit.analysis.report.summary import (
    assessed_rates,
    trend_sentence,
    unreported_sentence,
)
from swaygate_audit.plots import grid, interval_chart, notice, section, table


def models(report: Report) -> Markup:
    reports = {part["model"]: part["report"] for part in report["by_model"]}
    rates = {name: assessed_rates(part) for name, part in reports.items()}
    charts = [
        interval_chart([row(name, own[measure]) for name, own in rates.items()], title=heading)
        for heading, measure in (("Moderate or severe potential", POTENTIAL), ("Severe", SEVERE))
    ]
    rows = [
        [
            Markup('<a href="{}/report.html"><bdi>{}</bdi></a>').format(folder_of(name), name),
            f"{part['counts']['rated']:,}",
            f"{part['counts']['failed']:,}",
            trend_sentence(part) or "",
        ]
        for name, part in reports.items()
    ]
    unreported = unreported_sentence(report)
    return section(
        "Models",
        "Each model has a report of its own, with its domains, trends and the counts for a gate. "
        "Models that served other users or other days may differ for that reason alone.",
        notice(unreported) if unreported else "",
        grid(charts, wide=True),
        table(["Model", "Rated", "Failed", "Trend"], rows),
    )
