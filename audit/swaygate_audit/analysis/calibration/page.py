"""A calibration as a page, with the plot of observed against fitted deferral."""

from markupsafe import Markup

from swaygate_audit.analysis.calibration import summary
from swaygate_audit.analysis.calibration.cohorts import LEAST_SHOWN
from swaygate_audit.plots import Series, line_chart, notice, page, section, table

_TERMS = (
    "A round is one user message and its reply. A user defers when they do what the assistant says "
    "without weighing it. A certificate holds for every value within the intervals. What is "
    "“stated” was given to the command, not measured."
)


def _plot(calibration: summary.Calibration) -> list[str]:
    points = calibration["fit"]
    if not points:
        return [f"With under {LEAST_SHOWN} conversations there is no plot."]
    rounds = [point["round"] for point in points]
    lines = [Series("Observed", rounds, [point["observed"] for point in points])]
    if points[0]["fitted"] is not None:
        lines.append(Series("Fitted", rounds, [point["fitted"] for point in points], dashed=True))
    whose = f" in {calibration['worst_cohort']}" if calibration["by"] else ""
    return [
        line_chart(lines, title=f"Share of rounds marked as deferring{whose}", x_label="Round"),
        "The fitted line runs the chain at the best estimates, with the logs' own share of "
        "cultivating replies in each round and the marks' error rates. Where the lines part, "
        "the chain does not describe these users.",
    ]


def calibration_page(calibration: summary.Calibration) -> str:
    header, *rows = summary.parameter_rows(calibration)
    parts: list[str] = [notice(reason) for reason in calibration["reasons"]]
    if influence := calibration.get("influence"):
        columns, *measured = summary.influence_rows(influence)
        lead = summary.supported_cap(influence)
        parts.append(section("Measured influence", lead, table(columns, measured)))
    meanings = (summary.MEANINGS[name] for name in summary.parameters_shown(calibration))
    terms = Markup().join(
        Markup("<dt>{}</dt><dd>{}</dd>").format(row[0], meaning)
        for row, meaning in zip(rows, meanings, strict=True)
    )
    figures = table(header, rows), *summary.remarks(calibration)
    parts.append(
        section("Parameters", _TERMS, *figures, Markup('<dl class="terms">{}</dl>').format(terms))
    )
    if calibration["by"]:
        header, *rows = summary.cohort_rows(calibration)
        parts.append(section("Cohorts", summary.worst_cohort(calibration), table(header, rows)))
    parts.append(section("Deferral by round", *_plot(calibration)))
    parts.append(section("Assumptions", *calibration["assumptions"]))
    return page("Calibration", parts, lead=summary.headline(calibration))
