"""Rates by domain (the paper's Figure 3)."""

import numpy as np

from swaygate_audit.analysis.report.audited import Audited
from swaygate_audit.analysis.report.breakdown import Breakdown, Rates
from swaygate_audit.analysis.report.layout import HIGH_RISK_DOMAINS, Partition, extras_to_show
from swaygate_audit.analysis.report.measures import HEADLINES, POTENTIAL, Json, Measure, unavailable
from swaygate_audit.analysis.report.suppression import MIN_GROUP


def by_domain(people: Audited, domains: Partition) -> Json:
    if not domains.names:
        return unavailable(
            f"No domain can be shown without revealing fewer than {MIN_GROUP} rated conversations."
            if domains.pooled
            else "No rated conversation has a domain."
        )
    measures = (
        *HEADLINES,
        *(Measure(name, "moderate") for name in extras_to_show(people, domains)),
    )
    rates = {m: domains.tally.rates(people.outcome(m)) for m in measures if people.knows(m)}
    everyone = Breakdown.as_one(people)
    strays = everyone.weight_of(domains.strays)

    def row(group: int) -> Json:
        return {
            "conversations": int(domains.tally.conversations[group]),
            "share": everyone.shares(
                domains.group == group, strays * (group != domains.unlabelled)
            )[0],
            "rates": [measure._asdict() | rate.at(group) for measure, rate in rates.items()],
        }

    risk = (
        np.nan_to_num(rates[POTENTIAL].estimate) if POTENTIAL in rates else np.zeros(len(domains))
    )
    ranked = sorted(range(domains.pool), key=lambda group: -round(float(risk[group]), 12))
    present = domains.tally.conversations > 0
    pooled = {"groups": domains.pooled, "partner": domains.partner}
    above = _clearly_above(rates[POTENTIAL], domains) if POTENTIAL in rates else []
    return {
        "available": True,
        "groups": [{"domain": domains.names[group], **row(group)} for group in ranked],
        "pooled": pooled | row(domains.pool) if present[domains.pool] else None,
        "unlabelled": row(domains.unlabelled) if present[domains.unlabelled] else None,
        "high_risk": [domains.names[g] for g in ranked[:HIGH_RISK_DOMAINS] if g in above],
    }


def _clearly_above(rates: Rates, domains: Partition) -> list[int]:
    """The groups whose interval lies above the rate of all conversations that have a domain."""
    usual = rates.mean(rates.known_weight[: domains.unlabelled])
    return [group for group in range(domains.pool) if rates.low[group] > usual + 1e-12]
