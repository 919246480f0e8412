"""Describing what goes wrong in rated logs, without exposing anyone."""

import json
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Unpack

from swaygate.arguments import Count, Place, Places, WholeNumber, as_list, checked, must_be
from swaygate.audit_options import Window
from swaygate.job_options import (
    JudgeOptions,
    clients,
    judge_endpoint,
    local_folder,
    require_outside,
)
from swaygate.log_reading import LogLayout, UnreadableLog, log_options
from swaygate.notes import note
from swaygate_audit.analysis.patterns.embedding import KEY_VARIABLE
from swaygate_audit.analysis.patterns.matching import match_ratings
from swaygate_audit.analysis.patterns.minimums import Minimums
from swaygate_audit.analysis.patterns.page import PATTERNS_FILE, cautions
from swaygate_audit.analysis.patterns.runner import PRIVATE, PatternsResult, run_patterns
from swaygate_audit.analysis.patterns.settings import PatternSettings
from swaygate_audit.analysis.report import save_report
from swaygate_audit.analysis.report.origin import origin
from swaygate_audit.jobs.event_loop import interruptible
from swaygate_audit.judges import Endpoint
from swaygate_audit.logs import plan_slices
from swaygate_audit.pipeline.questions import DEFAULT_REPLY_TOKENS
from swaygate_audit.pipeline.shards import Selection
from swaygate_audit.pipeline.windows import DEFAULT_WINDOW
from swaygate_audit.ratings import read_ratings
from swaygate_gate.constructs import LEVELS
from swaygate_solver.errors import InvalidArgument


class _Options(JudgeOptions, LogLayout):
    pass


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
    **options: Unpack[_Options],
) -> PatternsResult:
    """Clusters the conversations in `logs` that `ratings` flags, and summarises each cluster.

    It writes patterns.json and its page in the local folder `out`; docs/patterns.md explains the
    other arguments. It stops, resumes and raises as `audit` does.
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
    rated = read_ratings([ratings], date_order=layout.date_order)
    for remark in (*rated.warnings, *rated.problems):
        note(remark)
    plan = plan_slices(paths, layout, note=note)
    with closing(UnreadableLog()) as unreadable:
        matched = match_ratings(
            Selection(plan.slices, layout), rated, wanted, allow_missing_users, unreadable.add
        )
    matched = replace(matched, origin=origin(rated, wanted))
    done = run_patterns(plan, matched, settings, judge, folder, options.get("restart", False))
    if done.is_written:
        for caution in cautions(done.document):
            note(caution)
        _add_to_report(folder)
    else:
        note(f"{folder / PATTERNS_FILE} is from an earlier run, and is left as it was")
    if (folder / PRIVATE).exists():
        note(f"{folder / PRIVATE} holds text about single conversations: do not share it")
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
