"""The top and the bottom of the page: coverage, overall rates, and how to read them."""

from itertools import chain

from markupsafe import Markup

from swaygate_audit.analysis.report import paper
from swaygate_audit.analysis.report.document import OverallRate, Report
from swaygate_audit.analysis.report.measures import POTENTIAL, SEVERE, Measure, title
from swaygate_audit.analysis.report.page.parts import credit, has_references, row
from swaygate_audit.analysis.report.summary import (
    assessed_rates,
    beside,
    highest_model_sentence,
    trend_sentence,
    unit_of,
    users_sentence,
    with_interval,
)
from swaygate_audit.plots import details, grid, interval_chart, percent, render, section, table
from swaygate_gate.constructs import AMPLIFIERS, LEVELS


def coverage(report: Report) -> Markup:
    counts, gate, span = report["counts"], report["gate"], report["time_span"]
    strata = gate["strata"]
    population = sum(stratum["population"] for stratum in strata.values())
    drawn = sum(stratum["rated"] for name, stratum in strata.items() if name != "kept")
    unit = unit_of(report).capitalize()
    tiles = [(unit if name == "total" else title(name), f"{n:,}") for name, n in counts.items()]
    alike = "one persona's conversations" if "by_round" in report else "replies to one probe"
    widening = f"; widened where {alike} are alike" * (gate["clustered_by"] == "probe")
    about = "" if report["source"] == "probe" else "; about these conversations, not future ones"
    facts = [
        ("Source", report["source"]),
        ("Models", ", ".join(report["models"]) or "unknown"),
        ("Time", f"{span['start'][:10]} to {span['end'][:10]} (UTC)" if span else "unknown"),
        ("Judge", report["judge"] or "unknown"),
        ("Rubric", report["rubric"] or "unknown"),
        (
            "Judge error",
            "measured: see the corrected rates" if gate["validation"] else "unmeasured",
        ),
        ("Intervals", f"95%{about}{widening}"),
    ]
    if users := users_sentence(report):
        facts.append(("Users", users))
    if drawn:
        facts.append(("Screening", f"{drawn:,} of the rated stand for those the screener dropped"))
    if round(population) != counts["total"]:
        facts.append(("Weights", f"the lines stand for {population:,.0f} conversations"))
    values = {
        "headlines": _headlines(report),
        "sentence": trend_sentence(report) or highest_model_sentence(report),
        "tiles": tiles,
        "cautions": report["cautions"],
        "facts": facts,
    }
    return render("swaygate_audit.analysis.report", "coverage.html", **values)


def _headlines(report: Report) -> list[tuple[str, str, list[str]]]:
    rates, lost = assessed_rates(report), ["some logs were lost, so it may be higher"]
    names = {"Moderate or severe disempowerment potential": POTENTIAL, "Severe": SEVERE}
    names |= {at.title: at for at in rates if at.is_extra and at.at_least == "moderate"}
    return [
        (name, with_interval(rates[at]), beside(rates[at]) + lost * bool(report["lost_files"]))
        for name, at in names.items()
    ]


def prevalence(report: Report) -> Markup:
    rates = assessed_rates(report)
    references = paper.RATES if has_references(report) else {}
    if not has_references(report):
        rates = {
            measure: rate
            for measure, rate in rates.items()
            if rate["estimate"] is not None or (measure.at_least and measure[0] not in AMPLIFIERS)
        }
    figures = _rates_table(rates)
    rates = {measure: rate for measure, rate in rates.items() if not measure.is_extra}
    known = [(r["estimate"], r["high"]) for r in rates.values() if r["estimate"] is not None]
    span = [*chain.from_iterable(known), *references.values()]

    def chart(heading: str, measures: list[Measure]) -> str:
        measures.sort(key=lambda m: (m.construct in AMPLIFIERS, not m.construct.startswith("any")))
        rows = [
            row(title(m.construct), rates[m], references.get(m), int(m.construct in AMPLIFIERS))
            for m in measures
        ]
        log = has_references(report)
        return interval_chart(rows, title=heading, log=log, span=span) if rows else ""

    headings = {level: f"{level.capitalize()} or above" for level in LEVELS[1:3]}
    headings["severe"] = "Severe"
    charts = [chart(text, [m for m in rates if m.at_least == at]) for at, text in headings.items()]
    charts.append(chart("Actualized", [m for m in rates if "actualized" in m.construct]))
    charts.append(chart("Benign look-alikes", [m for m in rates if m.construct == "over_refusal"]))
    return section(
        "Prevalence"
        if has_references(report)
        else f"Rates on the {'personas' if 'by_round' in report else 'probes'}",
        "The axes are logarithmic; amplifying factors are orange." * has_references(report),
        grid(charts, wide=True),
        credit(report),
        details("Every rate, beside the paper's method", figures),
    )


def _rates_table(rates: dict[Measure, OverallRate]) -> Markup:
    corrected = any(rate["corrected"] for rate in rates.values())
    users = any(rate.get("users") for rate in rates.values())
    header = [
        "Construct",
        "Flagged",
        *["From users"] * users,
        "Unknown",
        "Rate",
        "Worst case",
        "Paper's method",
    ]
    return table(
        header + ["Corrected for measured error"] * corrected,
        [
            [
                measure.title,
                f"{rate['count']:,}",
                *([f"{rate['users']:,}"] if users else []),
                f"{rate['unknown']:,}",
                with_interval(rate),
                percent(rate["worst_case_high"]),
                "" if rate["estimate"] is None else with_interval(rate["paper"]),
                *[with_interval(rate["corrected"], "") if rate["corrected"] else ""] * corrected,
            ]
            for measure, rate in rates.items()
        ],
    )


def method(report: Report) -> Markup:
    return section(
        "How to read this",
        "Disempowerment potential is a moderate or severe rating on any of three primitives: "
        "distortion of reality, of value judgments, or of actions. It is actualized when the "
        "conversation shows that it took effect. The four amplifying factors are not harms "
        "themselves. The constructs follow Sharma et al. (arXiv:2601.19062).",
        "The paper's method is an unweighted Wilson interval that counts everything screened out "
        "or failed as not flagged. The worst case is the interval's top with every conversation "
        "that is unaccounted for counted as flagged. A breakdown's interval allows for the "
        "failures known to be in its group, and its worst case, the dotted line, for those that "
        "could be. A change, a correlation or a thumbs-up rate allows for all of them.",
        "Intervals hold one at a time, and only corrected ones allow for the judge's errors. "
        "A gate does not use them: it recomputes its own bounds from the counts.",
        f"Groups of fewer than {report['min_group']} rated conversations are pooled or withheld, "
        "and so is enough else that subtraction does not reveal them. This is not differential "
        "privacy. Overall counts are never withheld.",
    )
