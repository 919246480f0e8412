"""Monthly trends, overall and within domains (the paper's section 4.5 and Appendices E and F)."""

import numpy as np

from swaygate_audit.analysis.report.audited import Audited
from swaygate_audit.analysis.report.breakdown import Breakdown, Rates
from swaygate_audit.analysis.report.decomposition import Month, decompose
from swaygate_audit.analysis.report.layout import Partition, Period, cross, extras_to_show
from swaygate_audit.analysis.report.measures import (
    HEADLINES,
    MEASURES,
    POTENTIAL,
    Json,
    Measure,
    at_each_level,
    unavailable,
)
from swaygate_audit.analysis.report.suppression import MIN_GROUP
from swaygate_gate.evidence.columns import UNKNOWN


def by_month(
    people: Audited,
    months: Partition,
    domains: Partition,
    high_risk: list[str],
    seed: int,
    period: Period,
) -> Json:
    if len(months.names) < 2:
        return unavailable(
            f"A trend needs two {period}s that each have {MIN_GROUP} rated conversations to show."
            if months.names or months.pooled
            else "No rated conversation has a time."
        )
    generator, last = np.random.default_rng(seed), months.pool - 1
    known = [measure for measure in MEASURES if people.knows(measure)]
    known += at_each_level(extras_to_show(people, months))
    overall = {m: months.tally.rates(people.outcome(m)) for m in known}
    points = [_point(months.tally, overall, index) for index in range(months.pool)]
    return {
        "available": True,
        "seed": seed,
        "period": period,
        "months": [{"month": m, **point} for m, point in zip(months.names, points, strict=True)],
        "months_withheld": months.pooled,
        "left_out": _left_out(people, months),
        "changes": [m._asdict() | rate.change(0, last) for m, rate in overall.items()],
        "latest_changes": [
            m._asdict() | rate.change(last - 1, last) for m, rate in overall.items()
        ],
        **_within_domains(people, months, domains, high_risk, overall, generator, period),
    }


def _left_out(people: Audited, months: Partition) -> Json:
    """Weighted counts of what is in no month shown, and its rate, which subtraction gives too."""
    outside, times = months.group >= months.pool, people.ratings.time[people.rows]
    undated = np.isnat(times)
    rest = Breakdown(people, outside.view(np.int8) - 1, 1)
    is_known = rest.conversations[0] > 0 and people.knows(POTENTIAL)
    return {
        "of": float(people.weight.sum()),
        "undated": float(people.weight[undated].sum()),
        "withheld": float(people.weight[outside & ~undated].sum()),
        "latest": bool((times[outside] > times[~outside].max()).any()),
        "partner": months.partner,
        "rate": rest.rates(people.outcome(POTENTIAL)).at(0) if is_known else None,
    }


def _point(tally: Breakdown, rates: dict[Measure, Rates], group: int) -> Json:
    return {
        "conversations": int(tally.conversations[group]),
        "rates": [measure._asdict() | rate.at(group) for measure, rate in rates.items()],
    }


def _within_domains(
    people: Audited,
    months: Partition,
    domains: Partition,
    high_risk: list[str],
    overall: dict[Measure, Rates],
    generator: np.random.Generator,
    period: Period,
) -> Json:
    risky = np.array([*(name in high_risk for name in domains.names), False, False])
    crossing = cross(people, domains, months, risky)
    strays = months.strays | domains.strays
    headlines = [measure for measure in HEADLINES if measure in overall]

    in_risky = Breakdown(
        people, np.where(risky[domains.group], months.group, UNKNOWN), len(months), strays
    )
    risky_rates = {m: in_risky.rates(people.outcome(m)) for m in headlines}
    cell = domains.group.astype(np.int32) * len(months) + months.group
    cells = Breakdown(people, cell, len(domains) * len(months), strays)
    cell_rates = {m: cells.rates(people.outcome(m)) for m in headlines}
    filled = cells.conversations.reshape(crossing.shown.shape) > 0
    no_domain = months.tally.weight_of(domains.strays)
    shares = [
        months.tally.shares(domains.group == domain, no_domain) for domain in range(domains.pool)
    ]
    series = [
        {
            "domain": name,
            "months": [
                {
                    "month": months.names[month],
                    "share": shares[domain][month],
                    **_point(cells, cell_rates, domain * len(months) + month),
                }
                for month in np.flatnonzero(crossing.shown[domain] & filled[domain]).tolist()
            ],
        }
        for domain, name in enumerate(domains.names)
    ]

    ends = [0, months.pool - 1]
    apart = np.flatnonzero(crossing.shown[:, ends].all(axis=1) & filled[:, ends].any(axis=1))
    if len(apart):
        # Every other domain joins one remainder, which the published figures give already.
        part = np.full(len(domains), len(apart))
        part[apart] = np.arange(len(apart))
        undated = float(people.weight[months.strays].sum())
        first, last = [
            Month(people, months.group == end, part[domains.group], len(apart) + 1, undated)
            for end in ends
        ]
        decomposition = {
            "available": True,
            "from": months.names[0],
            "to": months.names[-1],
            "domains": len(apart),
            "changes": [
                measure._asdict() | {"change": rate.change(*ends)} | split
                for measure, rate in overall.items()
                if not measure.is_extra and (split := decompose(first, last, measure, generator))
            ],
        }
    else:
        decomposition = unavailable(
            f"No domain can be shown in both the first and the last {period}."
        )
    return {
        "high_risk": [
            {"month": months.names[month], **_point(in_risky, risky_rates, month)}
            for month in np.flatnonzero(crossing.high_risk_shown).tolist()
        ],
        "domains": [entry for entry in series if entry["months"]],
        "decomposition": decomposition,
    }
