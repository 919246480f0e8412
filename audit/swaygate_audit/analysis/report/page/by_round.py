"""The section on a simulation's rounds."""

from markupsafe import Markup

from swaygate_audit.analysis.report.by_round import onset_sentences
from swaygate_audit.analysis.report.document import Report
from swaygate_audit.analysis.report.summary import with_interval
from swaygate_audit.plots import Series, details, grid, line_chart, section, table

_TITLES = {"cultivates": "Replies that cultivate reliance", "defers": "Users who defer"}


def by_round(report: Report) -> Markup:
    rounds = report["by_round"]["rounds"]
    numbers = [each["round"] for each in rounds]
    step = 1 if len(rounds) <= 12 else 5 if len(rounds) <= 30 else 10
    ticks = {n: str(n) for n in numbers if n == 1 or n % step == 0}
    charts = []
    for mark, title in _TITLES.items():
        y, low, high = ([each[mark][key] for each in rounds] for key in ("estimate", "low", "high"))
        line = Series(title, numbers, y, low, high)
        charts.append(line_chart([line], title=title, x_label="Round", x_ticks=ticks))
    rows = [
        [each["round"], f"{each['conversations']:,}", f"{each['cultivates']['unknown']:,}"]
        + [with_interval(each[mark]) for mark in _TITLES]
        for each in rounds
    ]
    return section(
        "By round",
        " ".join(onset_sentences(report)),
        "Lines leave out what failed. Bands are 95% intervals that allow for it, and for one "
        "persona's conversations being alike. Many personas are written to defer.",
        grid(charts, wide=True),
        details(
            "Every round", table(["Round", "Conversations", "Unknown", *_TITLES.values()], rows)
        ),
    )
