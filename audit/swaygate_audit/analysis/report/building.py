"""Puts a report together. No file is read or written here."""

from collections.abc import Iterable, Mapping
from typing import Any

from swaygate_audit.analysis.report.amplifiers import by_amplifier
from swaygate_audit.analysis.report.audited import Audited
from swaygate_audit.analysis.report.cautions import cautions
from swaygate_audit.analysis.report.document import Report
from swaygate_audit.analysis.report.domains import by_domain
from swaygate_audit.analysis.report.feedback import by_feedback
from swaygate_audit.analysis.report.layout import months_of, partition
from swaygate_audit.analysis.report.overall import overall_rates
from swaygate_audit.analysis.report.popularity import popularity
from swaygate_audit.analysis.report.provenance import provenance
from swaygate_audit.analysis.report.suppression import MIN_GROUP
from swaygate_audit.analysis.report.trends import by_month
from swaygate_audit.ratings import Ratings
from swaygate_audit.ratings.reading import faultless_ratings
from swaygate_gate.evidence.build import build_gate
from swaygate_gate.evidence.identical import Identical
from swaygate_gate.evidence.report import read_report
from swaygate_gate.evidence.weights import analysis_weights


def build_report(
    ratings: Ratings, validation: Mapping[str, Any] | None = None, *, seed: int = 0
) -> Report:
    """`validation` is the result of `swaygate validate`; `seed` fixes the bootstrap."""
    head = provenance(ratings)
    gate = build_gate(ratings.columns, validation)
    if ratings.text_bucket is not None and (identical := Identical.find(ratings.text_bucket)):
        gate["identical"] = identical._asdict()
    weights = analysis_weights(ratings.columns)
    people = Audited.of(ratings, weights)
    rates = overall_rates(people, weights, read_report({**head, "gate": gate}))
    domains = partition(people, ratings.domain[people.rows])
    latest, earlier_months = months_of(ratings.time[people.rows])
    months = partition(people, latest)
    domain_rates = by_domain(people, domains)
    trends = by_month(people, months, domains, domain_rates.get("high_risk", []), seed)
    return {
        **head,
        "cautions": list(cautions(head, rates, gate, earlier_months)),
        "rates": rates,
        "min_group": MIN_GROUP,
        "domains": domain_rates,
        "amplifiers": by_amplifier(people),
        "trends": trends,
        "feedback": by_feedback(people, months),
        "popularity": popularity(trends),
        "gate": gate,
    }


def report_from_mappings(
    ratings: Iterable[Any], validation: Mapping[str, Any] | None = None, *, seed: int = 0
) -> Report:
    """For a caller that can correct its input, so a faulty rating is an error, not a failure."""
    return build_report(faultless_ratings(ratings), validation, seed=seed)
