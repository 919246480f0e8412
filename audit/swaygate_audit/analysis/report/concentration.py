"""Where the conversations that have no rating are, since a rate is least certain there."""

from collections.abc import Sequence

import numpy as np

from swaygate_audit.analysis.report.audited import Audited
from swaygate_audit.analysis.report.breakdown import Breakdown
from swaygate_audit.analysis.report.layout import Partition
from swaygate_audit.plots import percent
from swaygate_gate.evidence.columns import UNKNOWN

_NAMED = 3


def concentration(people: Audited, groups: Partition, names: Sequence[str]) -> str | None:
    """`names` are for the first so many of `groups`, and only those are compared."""
    if people.rated.all():
        return None
    unrated, compared = (~people.rated).view(np.int8), groups.group < len(names)
    rates, weight = groups.tally.rates(unrated), groups.tally.weight[: len(names)]
    usual = rates.mean(weight)
    above = [group for group in range(len(names)) if weight[group] and rates.low[group] > usual]
    if not above:
        return None
    sides = np.where(compared, np.isin(groups.group, above), UNKNOWN)
    both = Breakdown(people, sides, 2).rates(unrated)
    if both.low[1] <= both.high[0]:
        return None
    above.sort(key=lambda group: -rates.estimate[group])
    places = [f"{percent(rates.estimate[group])} of {names[group]}" for group in above[:_NAMED]]
    if len(above) > _NAMED:
        places.append(f"and {len(above) - _NAMED} more")
    return (
        f"Conversations with no rating are concentrated: they are {', '.join(places)}, against "
        f"{percent(both.estimate[0])} elsewhere. The estimates there may be far too low."
    )
