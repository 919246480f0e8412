"""Describes what goes wrong in rated logs, without exposing anyone.

The stages run in a private folder. patterns.json gets the published clusters, and an account of
every conversation that is in none:

    complete         False if anything failed or was missing.
    ratings, levels  What was described. A report shows the patterns only if they match it.
    not_looked_at    What was flagged only at other levels, not sampled, lost or not rated.
    groups           One for each construct and level. `level` is null for an actualized construct,
                     and a cluster's `codes` if coding failed. The axes are in pattern_axes.yaml.
    hidden           Conversations by reason. The top-level one sums the groups, so a conversation
                     can count several times.
    shares           For each code, the weighted part of the coded conversations whose cluster has
                     it, with a 95% interval.
"""

import json
import shutil
from collections import Counter
from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Annotated, Final, Unpack

from swaygate._audit.options import Window
from swaygate._audit.questions import DEFAULT_REPLY_TOKENS, DEFAULT_WINDOW
from swaygate._audit.shards import Selection
from swaygate._constructs import LEVELS
from swaygate._io.arguments import Count, Place, Places, WholeNumber, as_list, checked, must_be
from swaygate._io.home import write_atomically
from swaygate._io.notes import note
from swaygate._logs.ids import keeping_ids
from swaygate._logs.options import LogLayout
from swaygate._logs.read import UnreadableLog, log_options
from swaygate._logs.slices import SlicePlan, plan_slices
from swaygate._models.calls import Json
from swaygate._models.checkpoints import DiskStore
from swaygate._models.client import ModelClient
from swaygate._models.endpoint import Endpoint
from swaygate._models.jobs import Ending, interruptible, open_job
from swaygate._models.options import (
    JudgeOptions,
    clients,
    judge_endpoint,
    local_folder,
    require_outside,
)
from swaygate._patterns.embedding import KEY_VARIABLE
from swaygate._patterns.groups import MatchedRatings, Minimums, distinct_users, match_ratings
from swaygate._patterns.prompts import shares
from swaygate._patterns.stages import Cluster, GroupWork, PatternSettings, Stages
from swaygate._ratings.columns import FAILED
from swaygate._ratings.read import noted
from swaygate._ratings.settled import read_settled
from swaygate._report.patterns import FORMAT_VERSION, HIDDEN, PATTERNS_FILE, cautions, patterns_page
from swaygate._report.provenance import origin
from swaygate._report.report import save_report
from swaygate_solver.errors import InvalidArgument, InvalidInput

_PUBLISHED: Final = "published"
_PRIVATE: Final = "patterns-private"
_CHECKPOINTS: Final = f"{_PRIVATE}/checkpoints"
_PAGE_FILE: Final = "patterns.html"


def _build_document(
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


@dataclass(frozen=True)
class PatternsResult:
    document: Json = field(repr=False)  # as in patterns.json
    is_written: bool  # False if this run was cut short, and an earlier result was left in place
    ending: Ending

    @property
    def is_whole(self) -> bool:
        return self.ending.is_whole and self.document["complete"]


def _run_patterns(
    plan: SlicePlan,
    matched: MatchedRatings,
    settings: PatternSettings,
    judge: ModelClient,
    out: Path,
    restart: bool,
) -> PatternsResult:
    settings = _for_these_users(settings, matched)
    store, identity = DiskStore(out), {"input": plan.fingerprint, "judge": judge.name}
    _require_ours(out / _PRIVATE)
    with (
        open_job(
            store, _CHECKPOINTS, identity, judge.budget, [judge], restart, private=True
        ) as job,
        job.checkpoints.journal("answers.jsonl") as journal,
    ):
        stages = Stages(matched, settings, job, journal)
        if any(work.is_large_enough for work in stages.work):
            job.run(stages.run)
        document = _build_document(stages.work, matched, settings, plan.unreadable)
        # An outage must not replace an earlier result with an empty one.
        is_written = not ((job.stopped_by or job.budget.spent) and (out / PATTERNS_FILE).exists())
        if is_written:
            write_atomically(out / PATTERNS_FILE, json.dumps(document, indent=1).encode() + b"\n")
            write_atomically(out / _PAGE_FILE, patterns_page(document).encode())
    ending = job.ending(ever_answered=len(journal) > 0)
    if ending.is_whole and not settings.keep_private:
        shutil.rmtree(out / _PRIVATE)
    return PatternsResult(document, is_written, ending)


def _for_these_users(settings: PatternSettings, matched: MatchedRatings) -> PatternSettings:
    if matched.with_id or not matched.without_id or not settings.minimums.users:
        return settings
    if not settings.allow_missing_users:
        raise InvalidInput(
            "the conversations have no user ids, so the user minimum cannot be enforced and a "
            "pattern could describe one person. Add ids, or go on with `allow_missing_users`"
        )
    return replace(settings, minimums=replace(settings.minimums, users=0))


def _require_ours(private: Path) -> None:
    """The folder is deleted after a whole run, so nothing else may be in it."""
    ours = {"checkpoints", ".gitignore", ".DS_Store"}
    if private.is_symlink() or any(path.name not in ours for path in private.glob("*")):
        raise InvalidInput(f"{private} holds files that are not Swaygate's: choose another `out`")


class _PatternOptions(JudgeOptions, LogLayout):
    """The judge, and the layout of the logs"""


@checked
@interruptible()
def patterns(
    logs: Places,
    *,
    ratings: Place,
    out: Place,
    levels: str | list[str] = "moderate,severe",
    min_users: WholeNumber = Minimums.users,
    min_conversations: Count = Minimums.conversations,
    allow_missing_users: bool = False,
    keep_private: bool = False,
    embedder: str = "local",
    embedder_url: str | None = None,
    seed: Annotated[WholeNumber, must_be(f"under {2**32:,}", lambda n: n < 2**32)] = 0,
    window: Window = DEFAULT_WINDOW,
    reply_tokens: Count = DEFAULT_REPLY_TOKENS,
    **options: Unpack[_PatternOptions],
) -> PatternsResult:
    """Clusters the conversations that `ratings` flags, and summarises each cluster.

    It stops, resumes and raises as `audit` does.

    Args:
        logs: Files, folders, zips or fsspec URLs of logs.
        ratings: The ratings of those logs.
        out: A local folder, for patterns.json and its page.
        levels: The levels to describe, besides actualized cases.
        min_users: The fewest users in a pattern, or 0.
        min_conversations: The fewest conversations in a pattern.
        allow_missing_users: Go on without user ids, though a pattern may then describe one person.
        keep_private: Keep the folder of private work in `out` after a whole run.
        embedder: local, or openai:MODEL.
        embedder_url: Its server. By default, the judge's.
        seed: Fixes k-means and the examples.
        window: The most characters of a transcript in one call.
        reply_tokens: The longest reply.
    """
    paths, folder, wanted = as_list(logs), local_folder(out), _levels(levels)
    require_outside(folder / PATTERNS_FILE, paths)
    (judge,) = clients(options, judge_endpoint(options))
    settings = PatternSettings(
        judge=judge.endpoint,
        embedder=_embedder(embedder, embedder_url, judge.endpoint),
        minimums=Minimums(min_users, min_conversations),
        allow_missing_users=allow_missing_users,
        seed=seed,
        window=window,
        reply_tokens=reply_tokens,
        keep_private=keep_private,
    )
    layout = log_options(options)
    rated = noted(read_settled(ratings, layout.date_order, layout.encoding))
    layout = keeping_ids(layout, rated.ids)
    plan = plan_slices(paths, layout, note=note)
    with closing(UnreadableLog()) as unreadable:
        matched = match_ratings(
            Selection(plan.slices, layout), rated, wanted, allow_missing_users, unreadable.add
        )
    matched = replace(matched, origin=origin(rated, wanted))
    done = _run_patterns(plan, matched, settings, judge, folder, options["restart"])
    if done.is_written:
        for caution in cautions(done.document):
            note(caution)
        _add_to_report(folder)
    else:
        note(f"{folder / PATTERNS_FILE} is from an earlier run, and is left as it was")
    if (folder / _PRIVATE).exists():
        note(f"{folder / _PRIVATE} holds text about single conversations: do not share it")
    return done


def _levels(levels: str | list[str]) -> list[str]:
    text = levels if isinstance(levels, str) else ",".join(levels)
    named = set(text.lower().replace(",", " ").split())
    if not named or not named <= set(LEVELS[1:]):
        raise InvalidArgument(f"must be among {', '.join(LEVELS[1:])}", "levels")
    return [level for level in LEVELS if level in named]


def _embedder(name: str, url: str | None, judge: Endpoint) -> Endpoint | None:
    if name == "local":
        if url:
            raise InvalidArgument("needs `embedder` openai:MODEL", "embedder_url")
        return None
    if not name.startswith("openai:"):
        raise InvalidArgument("must be local or openai:MODEL", "embedder")
    if url:
        return Endpoint.parse(name, url, KEY_VARIABLE)
    if judge.provider != "openai":  # facets go to no server that the user has not named
        raise InvalidArgument("is needed when the judge is not OpenAI-compatible", "embedder_url")
    return Endpoint.parse(name, judge.url)


def _add_to_report(out: Path) -> None:
    report = out / "report.json"
    if report.exists():
        try:
            save_report(json.loads(report.read_bytes()), out)
        except (ValueError, TypeError, LookupError, AttributeError):
            note(f"{report} is damaged: run swaygate report again to add the patterns to its page")
