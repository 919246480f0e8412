"""Runs the stages in a private folder, and writes what may be shown."""

import asyncio
import json
import shutil
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Final

from swaygate_audit.analysis.patterns.calls import Calls
from swaygate_audit.analysis.patterns.document import build_document
from swaygate_audit.analysis.patterns.embedding import Embeds, RemoteEmbedder
from swaygate_audit.analysis.patterns.page import PATTERNS_FILE, patterns_page
from swaygate_audit.analysis.patterns.selection import Logs, Selection
from swaygate_audit.analysis.patterns.settings import Settings
from swaygate_audit.analysis.patterns.stages import Stages
from swaygate_audit.jobs import Journal, job_folder
from swaygate_audit.judges import Budget, Judge, Limits, Reason
from swaygate_audit.judges.calls import Json
from swaygate_audit.pipeline import embedding
from swaygate_gate.home import write_atomically
from swaygate_solver.errors import InvalidInput, Unavailable

PRIVATE: Final = "patterns-private"
PAGE_FILE: Final = "patterns.html"


@dataclass(frozen=True)
class Outcome:
    document: Json
    is_written: bool
    failures: Counter[Reason]
    stopped_by: Unavailable | KeyboardInterrupt | None
    last_trouble: str | None
    ever_answered: bool


def run_patterns(
    logs: Logs,
    selection: Selection,
    settings: Settings,
    out: Path,
    limits: Limits,
    budget: Budget,
    restart: bool = False,
) -> Outcome:
    settings = _for_these_users(settings, selection)
    identity = {"input": logs.plan.fingerprint, "judge": settings.judge.name}
    stopped_by = None
    with _private_journal(out / PRIVATE, identity, restart) as journal:
        calls = Calls(Judge(settings.judge, limits, budget), journal)
        stages = Stages(logs, selection, settings, calls)
        try:
            if any(work.is_large_enough for work in stages.work):
                asyncio.run(_run(stages, calls.judge, settings))
        except (Unavailable, KeyboardInterrupt) as stop:
            stopped_by = stop
        document = build_document(stages.work, selection, settings, logs.plan.unreadable)
        # An outage must not replace an earlier result with an empty one.
        is_written = not ((stopped_by or budget.spent) and (out / PATTERNS_FILE).exists())
        if is_written:
            write_atomically(out / PATTERNS_FILE, json.dumps(document, indent=1).encode() + b"\n")
            write_atomically(out / PAGE_FILE, patterns_page(document).encode())
    if not (settings.keep_private or stopped_by or calls.failures):
        shutil.rmtree(out / PRIVATE)
    trouble = calls.judge.last_trouble
    return Outcome(document, is_written, calls.failures, stopped_by, trouble, len(journal) > 0)


def _for_these_users(settings: Settings, selection: Selection) -> Settings:
    if selection.with_id or not selection.without_id or not settings.minimums.users:
        return settings
    if not settings.allow_missing_users:
        raise InvalidInput(
            "the conversations have no user ids, so the user minimum cannot be enforced and a "
            "pattern could describe one person. Add ids, or go on with --allow-missing-users"
        )
    return replace(settings, minimums=replace(settings.minimums, users=0))


async def _run(stages: Stages, judge: Judge, settings: Settings) -> None:
    with ExitStack() as stack:
        embedder: Embeds  # made first, so that a missing model is told before anything is spent
        if settings.embedder:
            embedder = stack.enter_context(closing(RemoteEmbedder(settings.embedder, judge.limits)))
        else:
            embedder = embedding.Embedder()
        async with judge:
            await stages.run(embedder)


@contextmanager
def _private_journal(private: Path, identity: Json, restart: bool) -> Iterator[Journal]:
    work, ignore = private / "checkpoints", private / ".gitignore"
    private.mkdir(mode=0o700, parents=True, exist_ok=True)
    if private.is_symlink() or not {*private.iterdir()} <= {work, ignore, private / ".DS_Store"}:
        raise InvalidInput(f"{private} holds files that are not Swaygate's: choose another --out")
    private.chmod(0o700)
    ignore.write_text("*\n")
    with job_folder(work, identity, restart), Journal(work / "answers.jsonl") as journal:
        for path in private.rglob("*"):
            path.chmod(0o700 if path.is_dir() else 0o600)
        yield journal
