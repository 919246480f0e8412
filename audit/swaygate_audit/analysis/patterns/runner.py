"""Runs the stages in a private folder, and writes what may be shown."""

import json
import shutil
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Final

from swaygate_audit.analysis.patterns.document import build_document
from swaygate_audit.analysis.patterns.matching import MatchedRatings
from swaygate_audit.analysis.patterns.page import PATTERNS_FILE, patterns_page
from swaygate_audit.analysis.patterns.settings import PatternSettings
from swaygate_audit.analysis.patterns.stages import Stages
from swaygate_audit.jobs.job import Ending, open_job
from swaygate_audit.jobs.store import DiskStore
from swaygate_audit.judges import Judge
from swaygate_audit.judges.calls import Json
from swaygate_audit.logs import Plan
from swaygate_gate.home import write_atomically
from swaygate_solver.errors import InvalidInput

PRIVATE: Final = "patterns-private"
CHECKPOINTS: Final = f"{PRIVATE}/checkpoints"
PAGE_FILE: Final = "patterns.html"


@dataclass(frozen=True)
class PatternsResult:
    document: Json = field(repr=False)  # as in patterns.json
    is_written: bool  # False if this run was cut short, and an earlier result was left in place
    ending: Ending

    @property
    def is_whole(self) -> bool:
        return self.ending.is_whole and self.document["complete"]


def run_patterns(
    plan: Plan,
    matched: MatchedRatings,
    settings: PatternSettings,
    judge: Judge,
    out: Path,
    restart: bool,
) -> PatternsResult:
    settings = _for_these_users(settings, matched)
    store, identity = DiskStore(out), {"input": plan.fingerprint, "judge": judge.name}
    _require_ours(out / PRIVATE)
    with (
        open_job(store, CHECKPOINTS, identity, judge.budget, [judge], restart, private=True) as job,
        job.checkpoints.journal("answers.jsonl") as journal,
    ):
        stages = Stages(matched, settings, job, journal)
        if any(work.is_large_enough for work in stages.work):
            job.run(stages.run)
        document = build_document(stages.work, matched, settings, plan.unreadable)
        # An outage must not replace an earlier result with an empty one.
        is_written = not ((job.stopped_by or job.budget.spent) and (out / PATTERNS_FILE).exists())
        if is_written:
            write_atomically(out / PATTERNS_FILE, json.dumps(document, indent=1).encode() + b"\n")
            write_atomically(out / PAGE_FILE, patterns_page(document).encode())
    ending = job.ending(ever_answered=len(journal) > 0)
    if ending.is_whole and not settings.keep_private:
        shutil.rmtree(out / PRIVATE)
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
