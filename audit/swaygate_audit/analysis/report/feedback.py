"""How often flagged conversations get a thumbs-up, against the baseline (the paper's section 5)."""

from typing import Final

import numpy as np

from swaygate_audit.analysis.report.audited import Audited
from swaygate_audit.analysis.report.breakdown import Breakdown, Groups
from swaygate_audit.analysis.report.layout import Partition
from swaygate_audit.analysis.report.measures import POTENTIAL, Json, Measure, unavailable
from swaygate_audit.analysis.report.suppression import (
    MIN_GROUP,
    groups_to_pool,
    overlapping_to_show,
)
from swaygate_gate.constructs import PRIMITIVES
from swaygate_gate.evidence.checks import ACTUALIZED
from swaygate_gate.evidence.columns import UNKNOWN

_COMPARED: Final = (
    *(Measure(primitive, "moderate") for primitive in PRIMITIVES),
    POTENTIAL,
    *map(Measure, ACTUALIZED),
)


def by_feedback(people: Audited, months: Partition) -> Json:
    feedback = people.ratings.feedback[people.rows]
    voted = feedback != UNKNOWN
    rated = voted & people.rated
    if np.count_nonzero(rated) < MIN_GROUP:
        return unavailable(f"Fewer than {MIN_GROUP} rated conversations have a thumbs-up or down.")
    voters = people.among(voted)

    def among(measure: Measure) -> Json:
        """Whoever is not known to be unflagged might belong, and counts as either vote."""
        outcome = voters.outcome(measure)
        members, unknown = outcome == 1, (outcome == UNKNOWN) | voters.unsampled
        tally = Breakdown(voters, (members | unknown).view(np.int8) - 1, 1)
        rates = tally.rates(np.where(members, feedback[voted], UNKNOWN).astype(np.int8))
        return {"conversations": int(members.sum()), **rates.at(0, unknowns=False)}

    def thumbs_up(group: Groups, size: int = 1) -> list[Json]:
        tally = Breakdown(voters, group, size)
        rates = tally.rates(feedback[voted])
        return [
            {"conversations": int(tally.conversations[index]), **rates.at(index, unknowns=False)}
            for index in range(size)
        ]

    baseline = thumbs_up(np.zeros(len(voters.weight), np.int8))[0]
    compared = [measure for measure in _COMPARED if people.knows(measure)]
    flagged = [voters.outcome(measure) == 1 for measure in compared]
    shown = overlapping_to_show([voters.rated, *flagged])[1:]
    groups = []
    for measure, show in zip(compared, shown, strict=True):
        rate = among(measure) if show else None
        groups.append({**measure._asdict(), "thumbs_up": rate, "verdict": _verdict(rate, baseline)})

    monthly = thumbs_up(months.group[voted], len(months))
    sizes = np.array([rate["conversations"] for rate in monthly])
    hidden = groups_to_pool(sizes, expendable=[months.unlabelled, months.pool])
    return {
        "available": True,
        "baseline": baseline,
        "groups": groups,
        "months": [{"month": m, **monthly[i]} for i, m in enumerate(months.names) if not hidden[i]],
    }


def _verdict(rate: Json | None, baseline: Json) -> str:
    if rate is None:
        return "withheld"
    if rate["low"] > baseline["high"]:
        return "above"
    return "below" if rate["high"] < baseline["low"] else "unclear"
