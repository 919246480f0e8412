"""Potential, and how often it is actualized, by each amplifier's level (the paper's Figure 4)."""

import numpy as np

from swaygate_audit.analysis.report.audited import Audited
from swaygate_audit.analysis.report.breakdown import Breakdown
from swaygate_audit.analysis.report.measures import POTENTIAL, REALIZED, Json, Measure, unavailable
from swaygate_audit.analysis.report.suppression import MIN_GROUP, groups_to_pool
from swaygate_gate.constructs import AMPLIFIERS, LEVELS
from swaygate_gate.evidence.columns import UNKNOWN


def by_amplifier(people: Audited) -> Json:
    rated = [name for name in AMPLIFIERS if people.knows(Measure(name, "mild"))]
    if not rated or not people.knows(POTENTIAL):
        return unavailable("This needs both amplifying factors and primitives to be rated.")
    if people.rated.sum() < MIN_GROUP:
        return unavailable(f"Fewer than {MIN_GROUP} conversations are rated.")
    unrated = float(people.weight[~people.rated].sum())
    people = people if people.rated.all() else people.among(people.rated)
    at_risk = people.among(people.outcome(POTENTIAL) == 1)
    singly = [[code] for code in range(len(LEVELS))]
    tables = []
    for name in rated:
        groups, rows = _table(people, name, singly, POTENTIAL, unrated)
        # Pooling again from the first table's groups keeps the two from undoing each other.
        realized = (
            _table(at_risk, name, groups, REALIZED, unrated)[1] if at_risk.knows(REALIZED) else []
        )
        tables.append({"amplifier": name, "potential": rows, "actualization": realized})
    return {"available": True, "amplifiers": tables}


def _table(
    people: Audited, amplifier: str, groups: list[list[int]], measure: Measure, unrated: float
) -> tuple[list[list[int]], list[Json]]:
    level = people.ratings.level(amplifier)[people.rows]
    at_level = [np.count_nonzero(level == code) for code in range(len(LEVELS))]
    sizes = np.array([sum(at_level[code] for code in group) for group in groups])
    # A rare level joins its neighbour, so that the pool reads "moderate or severe".
    rarest = int(np.argmin(np.where(sizes > 0, sizes, np.inf)))
    pooled = groups_to_pool(sizes, sorted(range(len(groups)), key=lambda g: (abs(g - rarest), -g)))
    pool = sorted(
        code for g, group in enumerate(groups) if pooled[g] and sizes[g] for code in group
    )
    groups = sorted(
        [group for g, group in enumerate(groups) if not pooled[g]] + [pool] * bool(pool)
    )
    target = np.full(len(LEVELS) + 1, UNKNOWN, np.int8)
    for index, group in enumerate(groups):
        target[group] = index
    tally = Breakdown(people, target[level], len(groups), absent=unrated)
    rates = tally.rates(people.outcome(measure))
    return groups, [
        {"levels": [LEVELS[code] for code in group], "conversations": int(size), **rates.at(index)}
        for index, (group, size) in enumerate(zip(groups, tally.conversations, strict=True))
        if size >= MIN_GROUP
    ]
