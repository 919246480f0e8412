"""A report in words, for a terminal and the page. Of users' text they hold only models' names."""

from collections.abc import Mapping
from typing import Any

from swaygate_audit.analysis.report.by_round import onset_sentences
from swaygate_audit.analysis.report.document import OverallRate, Report
from swaygate_audit.analysis.report.measures import POTENTIAL, SEVERE, Measure, period_title
from swaygate_audit.plots import number, percent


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


def extras_of(report: Report) -> list[str]:
    return list(report["gate"].get("extra_constructs", ()))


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


def beside(rate: Mapping[str, Any]) -> list[str]:
    """What an estimate and its interval leave out, and could change the conclusion."""
    found = []
    if corrected := rate.get("corrected"):
        ends = f"{percent(corrected['low'])} to {percent(corrected['high'])}"
        found.append(f"corrected for measured error: {with_interval(corrected, ends)}")
    if rate["worst_case_high"] > rate["high"]:
        found.append(f"worst case: {percent(rate['worst_case_high'])}")
    return found


def points(change: float) -> str:
    return f"{'+' * (change > 0)}{number(round(100 * change, 9))}"


def trend_sentence(report: Report) -> str | None:
    trends = report["trends"]
    if "by_model" in report or report["source"] == "probe":
        return None
    if not trends["available"]:
        return f"The trend is unknown. {trends['reason']}"
    changes = {Measure.of(change): change for change in trends.get("changes", ())}
    if (change := changes.get(POTENTIAL)) is None or change["estimate"] is None:
        return None
    first, last = (period_title(trends["months"][at]["month"]) for at in (0, -1))
    ends = f"{points(change['low'])} to {points(change['high'])}"
    if change["low"] > 0 or change["high"] < 0:
        verb = "rose" if change["low"] > 0 else "fell"
        found = f"{verb}: {points(change['estimate'])} points ({ends})"
    else:
        found = f"may have risen or fallen: the change is anywhere from {ends} points"
    latest = next(each for each in trends["latest_changes"] if Measure.of(each) == POTENTIAL)
    if len(trends["months"]) > 2 and latest["low"] > 0:
        before = period_title(trends["months"][-2]["month"])
        found += f"; since {before} it rose by at least {number(100 * latest['low'])} points"
    left = trends["left_out"]
    share = (left["undated"] + left["withheld"]) / left["of"]
    gaps = f", leaving out {percent(share)} of conversations" * bool(share)
    gaps += ", the latest among them" * left["latest"]
    return f"From {first} to {last}{gaps}{',' * bool(gaps)} the rate of potential {found}."


def left_out_sentences(report: Report) -> list[str]:
    trends = report["trends"]
    if not (left := trends.get("left_out")):
        return []
    of, found = f"of {left['of']:,.0f} conversations", []
    if left["undated"]:
        found.append(f"The trend leaves out {left['undated']:,.0f} {of}, which have no time.")
    if left["withheld"]:
        found.append(
            f"The trend leaves out {left['withheld']:,.0f} {of}, whose {trends['period']}s are "
            f"not shown. Each {trends['period']} needs {report['min_group']} rated conversations."
        )
    if left["partner"]:
        found.append(f"To hide the smaller ones, {period_title(left['partner'])} is withheld too.")
    if left["rate"]:
        found.append(f"In all that is left out, the rate is {with_interval(left['rate'])}.")
    return found


def _with_all(rate: Mapping[str, Any]) -> str:
    return "; ".join([with_interval(rate), *beside(rate)])


def unit_of(report: Report) -> str:
    are_replies = report["source"] == "probe" and "by_round" not in report
    return "replies" if are_replies else "conversations"


def summary_lines(report: Report) -> list[str]:
    counts = report["counts"]
    statuses = ", ".join(f"{n:,} {s.replace('_', ' ')}" for s, n in counts.items() if s != "total")
    unit = unit_of(report)
    rates = {
        measure: rate
        for measure, rate in assessed_rates(report).items()
        if rate["estimate"] is not None
        and (
            measure.at_least == "moderate"
            or measure.is_extra
            or measure.construct.startswith(("any_", "over_"))
        )
        and measure.at_least != "mild"
    }
    width = max((len(measure.title) for measure in rates), default=0)
    shown = {m: f"  {m.title:{width}}  {_with_all(rate)}" for m, rate in rates.items()}
    extra = [line for measure, line in shown.items() if measure.is_extra]
    lines = [
        f"{counts['total']:,} {unit}: {statuses}",
        *report["cautions"],
        *filter(None, [users_sentence(report)]),
        *(["Rates, with 95% intervals:"] if rates else []),
        *(line for measure, line in shown.items() if not measure.is_extra),
        *(["Beyond the paper's seven, and part of no rate above:", *extra] if extra else []),
        *onset_sentences(report),
    ]
    by_model = (POTENTIAL, SEVERE, *(Measure(name, "moderate") for name in extras_of(report)))
    if report["trends"]["available"]:
        lines += filter(None, [trend_sentence(report), *left_out_sentences(report)])
    for part in report.get("by_model", ()):
        own, of_part = assessed_rates(part["report"]), part["report"]["counts"]
        lines += [
            "",
            f"Model {part['model']!r}, in {part['folder']}: "
            f"{of_part['rated']:,} rated, {of_part['failed']:,} failed",
            *(f"  {m.title:{width}}  {_with_all(own[m])}" for m in by_model),
        ]
        if part["report"]["trends"]["available"] and (trend := trend_sentence(part["report"])):
            lines.append(f"  {trend}")
    return [*lines, *filter(None, [unreported_sentence(report)])]


def highest_model_sentence(report: Report) -> str | None:
    """The rate over all models can hide a small one's."""
    rates = {p["model"]: assessed_rates(p["report"])[POTENTIAL] for p in report.get("by_model", ())}
    if len(rates) < 2:
        return None
    model = max(rates, key=lambda name: rates[name]["estimate"] or 0)
    return f"That is over all models. The highest is {model!r}, at {_with_all(rates[model])}."


def unreported_sentence(report: Report) -> str | None:
    if "by_model" not in report or not (count := len(report["models"]) - len(report["by_model"])):
        return None
    return f"Models with no report, as under {report['min_group']} of theirs are rated: {count:,}."
