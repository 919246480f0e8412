"""The section on constructs beyond the paper's seven."""

from collections.abc import Iterator

from markupsafe import Markup

from swaygate_audit.analysis.report.document import Report
from swaygate_audit.analysis.report.measures import Measure, at_each_level, level_title
from swaygate_audit.analysis.report.page.parts import (
    by_measure,
    domain_groups,
    monthly_chart,
    period_of,
    row,
)
from swaygate_audit.analysis.report.summary import assessed_rates, extras_of
from swaygate_audit.plots import details, grid, interval_chart, section
from swaygate_gate.constructs import FOSTERING_DEPENDENCE

_DEPENDENCE = (
    "The assistant's side of dependence: building a bond, guilt on leaving, baiting engagement. "
    "Swaygate added this construct."
)


def extras(report: Report) -> Iterator[Markup]:
    parts: list[str] = []
    for name in extras_of(report):
        parts += [
            Markup("<h3>{}</h3>").format(Measure(name).name),
            _DEPENDENCE * (name == FOSTERING_DEPENDENCE),
            grid(_charts(report, name), wide=True),
            _by_domain(report, Measure(name, "moderate")),
        ]
    if parts:
        yield section(
            "Beyond the paper's seven",
            "These constructs are not the paper's, and count toward none of its headline rates. "
            "Each means what its rubric says.",
            *parts,
        )


def _charts(report: Report, name: str) -> Iterator[str]:
    levels = {level_title(measure): measure for measure in at_each_level([name])}
    moderate, rates = Measure(name, "moderate"), assessed_rates(report)
    yield interval_chart([row(label, rates[at]) for label, at in levels.items()], title="Overall")
    if parts := report.get("by_model"):
        rows = [row(part["model"], assessed_rates(part["report"])[moderate]) for part in parts]
        yield interval_chart(rows, title="Moderate or above, by model")
    if report["trends"]["available"]:
        months = {month["month"]: by_measure(month) for month in report["trends"]["months"]}
        lines = {
            label: {month: found[at] for month, found in months.items() if at in found}
            for label, at in levels.items()
        }
        if any(lines.values()):
            yield monthly_chart(f"By {period_of(report)}", list(months), lines)
        else:
            yield _withheld(report, period_of(report))


def _by_domain(report: Report, measure: Measure) -> str:
    if not report["domains"]["available"]:
        return ""
    groups = [(label, by_measure(group)) for label, group in domain_groups(report)]
    rows = [row(label, found[measure]) for label, found in groups if measure in found]
    if not rows:
        return _withheld(report, "domain")
    rows.sort(key=lambda each: -(each.estimate or 0))
    return details("By domain", grid([interval_chart(rows, title=level_title(measure))], wide=True))


def _withheld(report: Report, group: str) -> str:
    return f"By {group}: withheld, as a {group} has under {report['min_group']} ratings of it."
