"""patterns.json: the published clusters, and an account of every conversation that is in none.

- `complete` is false if anything failed or was missing.
- `ratings` and `levels` say what was described. A report shows the patterns only if they match it.
- `not_looked_at` counts what was flagged only at other levels, not sampled, lost or not rated.
- `groups` has an entry for each construct and level. `level` is null for an actualized construct,
  and a cluster's `codes` are null if coding failed. The axes are in pattern_axes.yaml.
- `hidden` counts conversations by reason. The top-level one sums the groups, so a conversation can
  count several times.
- `shares` gives, for each code, the weighted part of the coded conversations whose cluster has it,
  with a 95% interval.
"""

from collections import Counter
from collections.abc import Sequence
from typing import Final

from swaygate_audit.analysis.patterns.axes import shares
from swaygate_audit.analysis.patterns.matching import MatchedRatings
from swaygate_audit.analysis.patterns.minimums import distinct_users
from swaygate_audit.analysis.patterns.page import FORMAT_VERSION, HIDDEN
from swaygate_audit.analysis.patterns.settings import PatternSettings
from swaygate_audit.analysis.patterns.stages import Cluster, GroupWork
from swaygate_audit.judges.calls import Json
from swaygate_gate.evidence.columns import FAILED

_PUBLISHED: Final = "published"


def build_document(
    work: Sequence[GroupWork], matched: MatchedRatings, settings: PatternSettings, unreadable: int
) -> Json:
    groups = [_group(one, matched) for one in work if len(one.group.rows) or one.group.not_in_logs]
    hidden = {reason: sum(group["hidden"][reason] for group in groups) for reason in HIDDEN}
    unrated = int((matched.ratings.status == FAILED).sum())
    published = [c for one in work for c in one.clusters or () if c.state == _PUBLISHED]
    uncoded = any(cluster.codes is None for cluster in published)
    waived = settings.allow_missing_users and matched.without_id > 0
    return {
        "format_version": FORMAT_VERSION,
        "complete": not any(
            (hidden["failed"], hidden["not_in_logs"], unrated, unreadable, uncoded)
        ),
        "source": matched.ratings.source,
        **matched.origin,
        "judge": settings.judge.name,
        "embedder": settings.embedder_name,
        "seed": settings.seed,
        "privacy": {
            "min_users": settings.minimums.users,
            "min_conversations": settings.minimums.conversations,
            "user_minimum_enforced": settings.minimums.users > 0 and not waived,
            "conversations_without_user": matched.without_id,
        },
        "unrated": unrated,
        "unreadable": unreadable,
        "hidden": hidden,
        "groups": groups,
        "shares": _shares([c for c in published if c.codes is not None], groups, matched),
    }


def _group(work: GroupWork, matched: MatchedRatings) -> Json:
    group, clusters = work.group, work.clusters or []
    tally: Counter[str] = Counter(not_in_logs=group.not_in_logs)
    for cluster in clusters:
        tally[cluster.state] += len(cluster.rows)
    if not work.is_large_enough:
        tally["under_minimums"] = len(group.rows)
    elif work.clusters is None:
        tally["failed"] = len(group.rows)
    else:
        tally["failed"] += len(group.rows) - len(work.facets)
        tally["under_minimums"] = len(work.facets) - sum(len(c.rows) for c in clusters)
    return {
        "construct": group.construct,
        "level": group.level,
        "conversations": tally.total(),
        "hidden": {reason: tally[reason] for reason in HIDDEN},
        "clusters": [
            {
                "title": cluster.title,
                "summary": cluster.summary,
                "conversations": len(cluster.rows),
                "users": distinct_users(matched.users[cluster.rows]),
                "codes": cluster.codes,
            }
            for cluster in clusters
            if cluster.state == _PUBLISHED
        ],
    }


def _shares(
    coded: Sequence[Cluster], groups: Sequence[Json], matched: MatchedRatings
) -> list[Json]:
    entries = []
    for construct in dict.fromkeys(cluster.group.construct for cluster in coded):
        clusters = [cluster for cluster in coded if cluster.group.construct == construct]
        entries.append(
            {
                "construct": construct,
                "conversations": sum(
                    group["conversations"] for group in groups if group["construct"] == construct
                ),
                "coded": sum(len(cluster.rows) for cluster in clusters),
                "codes": shares(
                    construct,
                    [cluster.codes or {} for cluster in clusters],
                    [matched.ratings.weight[cluster.rows] for cluster in clusters],
                    [matched.users[cluster.rows] for cluster in clusters],
                ),
            }
        )
    return entries
