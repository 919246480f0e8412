"""A report as one HTML file. It is drawn from the report's JSON alone, so it shows no more."""

from collections.abc import Iterable

from markupsafe import Markup

from swaygate_audit.analysis.report.document import Report
from swaygate_audit.analysis.report.page import (
    breakdowns,
    by_round,
    extras,
    models,
    overview,
    trends,
)
from swaygate_audit.plots import page

_TITLES = {
    "traffic": "Disempowerment report",
    "probe": "Probe report",
    "synthetic": "Disempowerment report (synthetic)",
    "rerated": "Labelled conversations, rated again",
}


def report_html(report: Report, extra_sections: Iterable[Markup] = ()) -> str:
    if "by_model" in report:
        details = [models.models(report), overview.prevalence(report), *extras.extras(report)]
    else:
        details = [
            overview.prevalence(report),
            *extras.extras(report),
            breakdowns.domains(report),
            breakdowns.amplifiers(report),
            trends.trends(report),
            breakdowns.feedback(report),
            trends.popularity(report),
        ]
    if "by_round" in report:
        details.insert(0, by_round.by_round(report))
    parts = [overview.coverage(report), *details, *extra_sections, overview.method(report)]
    return page("Simulation report" if "by_round" in report else _TITLES[report["source"]], parts)
