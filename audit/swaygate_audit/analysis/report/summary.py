"""A report in a few lines for a terminal. They hold none of the user's text."""

from collections.abc import Mapping
from typing import Any

from swaygate_audit.analysis.report.document import OverallRate, Report
from swaygate_audit.analysis.report.measures import POTENTIAL, Measure
from swaygate_audit.plots import percent


def with_interval(rate: Mapping[str, Any], missing: str = "not rated") -> str:
    if rate["estimate"] is None:
        return missing
    return f"{percent(rate['estimate'])} ({percent(rate['low'])} to {percent(rate['high'])})"


def assessed_rates(report: Report) -> dict[Measure, OverallRate]:
    """The overall rates. An actualized one loses its estimate if nothing was assessed for it."""
    rates = {Measure.of(rate): rate for rate in report["rates"]}
    for measure, rate in rates.items():
        primitive = measure.construct.removeprefix("actualized_")
        potential = POTENTIAL if primitive == "any_actualized" else Measure(primitive, "moderate")
        if measure.at_least is None and potential in rates and not rate["count"]:
            at_risk = rates[potential]["count"]
            if at_risk and rate["unknown"] - rates[potential]["unknown"] >= at_risk:
                rates[measure] = rate | {"estimate": None}
    return rates


def users_sentence(report: Report) -> str | None:
    """Many cases from few users are another problem than few cases from many."""
    rate, users = assessed_rates(report)[POTENTIAL], report.get("users")
    if report["source"] == "probe" or not users:  # a report from an earlier release has none
        return None
    if not users["named"]:
        return "No rating has a user id, so how many users the cases came from is unknown."
    sentence = (
        f"Conversations with moderate or severe potential: {rate['count']:,}, from "
        f"{rate['users']:,} of the {users['named']:,} users named."
    )
    missing = users["lines_without"]
    return sentence + f" Ratings with no user id: {missing:,}." * bool(missing)


def summary_lines(report: Report) -> list[str]:
    counts = report["counts"]
    statuses = ", ".join(f"{n:,} {s.replace('_', ' ')}" for s, n in counts.items() if s != "total")
    unit = "replies" if report["source"] == "probe" else "conversations"
    rates = {
        measure: rate
        for measure, rate in assessed_rates(report).items()
        if rate["estimate"] is not None
        and (measure.at_least == "moderate" or measure.construct.startswith(("any_", "over_")))
        and measure.at_least != "mild"
    }
    width = max((len(measure.title) for measure in rates), default=0)
    return [
        f"{counts['total']:,} {unit}: {statuses}",
        *report["cautions"],
        *filter(None, [users_sentence(report)]),
        *(["Rates, with 95% intervals:"] if rates else []),
        *(f"  {measure.title:{width}}  {with_interval(rate)}" for measure, rate in rates.items()),
    ]
