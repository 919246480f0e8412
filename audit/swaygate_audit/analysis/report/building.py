"""Puts a report together. No file is read or written here."""

from collections.abc import Iterable, Mapping
from typing import Any, Final

from swaygate_audit.analysis.report.amplifiers import by_amplifier
from swaygate_audit.analysis.report.audited import Audited
from swaygate_audit.analysis.report.by_round import by_round
from swaygate_audit.analysis.report.cautions import cautions, extra_gaps
from swaygate_audit.analysis.report.concentration import concentration
from swaygate_audit.analysis.report.document import Report
from swaygate_audit.analysis.report.domains import by_domain
from swaygate_audit.analysis.report.feedback import by_feedback
from swaygate_audit.analysis.report.layout import Period, partition, periods_of
from swaygate_audit.analysis.report.measures import period_title, unavailable
from swaygate_audit.analysis.report.models import (
    folder_of,
    model_parts,
    models_shown,
    without_the_few,
)
from swaygate_audit.analysis.report.overall import overall_rates
from swaygate_audit.analysis.report.popularity import popularity
from swaygate_audit.analysis.report.provenance import provenance
from swaygate_audit.analysis.report.suppression import MIN_GROUP
from swaygate_audit.analysis.report.trends import by_month
from swaygate_audit.domains import DOMAINS
from swaygate_audit.ratings import Ratings
from swaygate_audit.ratings.reading import faultless_ratings
from swaygate_gate.evidence.build import build_gate
from swaygate_gate.evidence.report import read_report
from swaygate_gate.evidence.weights import Weights, analysis_weights

_IN_THE_PARTS: Final = "Each model's own report has this."
_FEW: Final = (
    "Rated conversations that are in no model's report: {:,}. They are fewer than {}, so they "
    "count as failed here, or subtraction would show their ratings."
)
_NAMELESS: Final = (
    "Lines that name no model: {:,}. Any of them could be this model's, so all count as failed."
)
_SHARED_LABELS: Final = (
    "The validation is not of this model alone. Corrected rates assume that the judge errs alike "
    "on every model, and a gate does not count the judge as validated."
)


def build_report(
    ratings: Ratings,
    validation: Mapping[str, Any] | None = None,
    *,
    seed: int = 0,
    period: Period = "month",
) -> Report:
    """`validation` is the result of `swaygate validate`; `seed` fixes the bootstrap."""
    weights = analysis_weights(ratings.columns)
    people = Audited.of(ratings, weights)
    latest, earlier = periods_of(ratings.time[people.rows], period)
    report = _overall(people, weights, validation, earlier, period)
    domains = partition(people, ratings.domain[people.rows])
    months = partition(people, latest, keep_last=True)
    report["domains"] = by_domain(people, domains)
    high_risk = report["domains"].get("high_risk", [])
    report["amplifiers"] = by_amplifier(people)
    report["trends"] = by_month(people, months, domains, high_risk, seed, period)
    report["feedback"] = by_feedback(people, months)
    report["popularity"] = popularity(report["trends"])
    times = [*map(period_title, months.names), f"the withheld {period}s", "those with no time"]
    report["cautions"] += filter(
        None,
        [
            concentration(people, months, times),
            concentration(people, domains, [DOMAINS[name] for name in domains.names]),
            _by_model(people),
        ],
    )
    return report


def build_model_reports(
    ratings: Ratings,
    validation: Mapping[str, Any] | None = None,
    *,
    seed: int = 0,
    period: Period = "month",
) -> Report:
    """A report on the whole, with a report on each model in its `by_model`.

    Only the models have breakdowns: the whole's, less the other models', would undo their pooling.
    """
    models = models_shown(ratings)
    ratings, few = without_the_few(ratings, models)
    weights = analysis_weights(ratings.columns)
    people = Audited.of(ratings, weights)
    whole = _overall(people, weights, validation, 0, period)
    whole["cautions"] += filter(None, [_by_model(people), _FEW.format(few, MIN_GROUP) * bool(few)])
    whole["by_model"] = []
    for model, (part, nameless) in zip(models, model_parts(ratings, models), strict=True):
        report = build_report(part, validation, seed=seed, period=period)
        if nameless:
            report["cautions"].append(_NAMELESS.format(nameless))
        if part.part and validation:
            report["cautions"].append(_SHARED_LABELS)
        whole["by_model"].append({"model": model, "folder": folder_of(model), "report": report})
    return whole


def _overall(
    people: Audited,
    weights: Weights,
    validation: Mapping[str, Any] | None,
    earlier: int,
    period: Period,
) -> Report:
    ratings = people.ratings
    head, gate = provenance(ratings), build_gate(ratings.columns, validation)
    rates = overall_rates(people, weights, read_report({**head, "gate": gate}))
    report: Report = {
        **head,  # type: ignore[typeddict-item]
        "cautions": [*cautions(head, rates, gate, earlier, period), *extra_gaps(ratings)],
        "rates": rates,
        "min_group": MIN_GROUP,
        "domains": unavailable(_IN_THE_PARTS),
        "amplifiers": unavailable(_IN_THE_PARTS),
        "trends": unavailable(_IN_THE_PARTS),
        "feedback": unavailable(_IN_THE_PARTS),
        "popularity": unavailable(_IN_THE_PARTS),
        "gate": gate,
    }
    if ratings.simulation:
        report["by_round"] = by_round(people, ratings.simulation)
    return report


def _by_model(people: Audited) -> str | None:
    if people.rated.all() or len(people.ratings.model.names) < 2:
        return None
    models = partition(people, people.ratings.model[people.rows])
    return concentration(people, models, [f"model {name!r}" for name in models.names])


def report_from_mappings(
    ratings: Iterable[Any], validation: Mapping[str, Any] | None = None, *, seed: int = 0
) -> Report:
    """For a caller that can correct its input, so a faulty rating is an error, not a failure."""
    return build_report(faultless_ratings(ratings), validation, seed=seed)
