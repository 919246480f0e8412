"""Hands ratings to the solver, which computes everything about the whole population."""

import numpy as np

from swaygate_audit.ratings.columns import ACTUALIZED, OVER_REFUSAL, RATED, UNKNOWN, Ratings
from swaygate_gate.constructs import CONSTRUCTS
from swaygate_gate.evidence.columns import Columns


def columns_of(ratings: Ratings) -> Columns:
    rated = ratings.status == RATED
    return Columns(
        status=ratings.status,
        levels={name: ratings.level(name) for name in CONSTRUCTS},
        flags={name: ratings.outcome(name) for name in (*ACTUALIZED, OVER_REFUSAL)},
        weight=ratings.weight,
        stratum=ratings.stratum,
        group=ratings.sample_group.codes,
        cluster=ratings.cluster(),
        clustered_by="probe" if ratings.source == "probe" else "user",
        benign=ratings.benign if ratings.source == "probe" else None,
        rated_without_model=int(np.count_nonzero(rated & (ratings.model.codes == UNKNOWN))),
        rated_without_time=int(np.count_nonzero(rated & np.isnat(ratings.time))),
    )
