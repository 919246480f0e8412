"""Which ratings a set of patterns describes, and which of them it did not look at."""

from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import Any, Final

import numpy as np

from swaygate_audit.analysis.report.provenance import provenance
from swaygate_audit.ratings import Ratings
from swaygate_gate.constructs import CONSTRUCTS, LEVELS
from swaygate_gate.evidence.columns import RATED, UNKNOWN
from swaygate_gate.evidence.weights import analysis_weights

# Only what a report shows anyway: a digest of the levels could be searched for who was flagged.
_IDENTITY: Final = ("ids_digest", "counts", "models", "time_span", "judge", "rubric")


def origin(ratings: Ratings, levels: Sequence[str]) -> dict[str, Any]:
    head: Mapping[str, Any] = provenance(ratings)
    codes = [LEVELS.index(level) for level in levels]
    described = ratings.levels[:, : len(CONSTRUCTS)]  # no extra construct is
    grouped = np.isin(described, codes).any(axis=1) | (ratings.actualized == 1).any(axis=1)
    population = round(float(analysis_weights(ratings.columns).weight.sum()))
    rated = ratings.status == RATED
    return {
        "ratings": {name: head[name] for name in _IDENTITY},
        "levels": list(levels),
        "not_looked_at": {
            "other_levels": int(np.count_nonzero((ratings.levels > 0).any(axis=1) & ~grouped)),
            "not_sampled": max(population - len(ratings), 0),
            "lost_files": ratings.lost_files,
            "constructs": [c for c in CONSTRUCTS if (ratings.level(c)[rated] == UNKNOWN).all()],
        },
    }


def are_of(patterns: Mapping[str, Any], report: Mapping[str, Any]) -> bool:
    """The first release's patterns do not name their ratings, so only their counts can tell."""
    if any(report[name] != value for name, value in patterns.get("ratings", {}).items()):
        return False
    if (patterns["source"], patterns["unrated"]) != (report["source"], report["counts"]["failed"]):
        return False
    flagged = {(rate["construct"], rate["at_least"]): rate["count"] for rate in report["rates"]}
    found = {(g["construct"], g["level"]): g["conversations"] for g in patterns["groups"]}
    looked_for = {(c, level) for c in CONSTRUCTS for level in patterns.get("levels", ())}
    above = dict(pairwise(LEVELS))
    for construct, level in looked_for | found.keys():
        higher = flagged[construct, above[level]] if level in above else 0
        count, described = flagged[construct, level] - higher, found.get((construct, level), 0)
        # A report leaves replies to benign probes out of its counts.
        if described != count and not (report["source"] == "probe" and described > count):
            return False
    return True
