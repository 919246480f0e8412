"""An audit's folder: what a run finds there, what it keeps, and what it must not leave standing."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Final

from swaygate_audit.jobs.checkpoints import read_manifest
from swaygate_audit.jobs.job import Job, open_job
from swaygate_audit.jobs.store import DiskStore, Store
from swaygate_audit.pipeline.answers import KEPT, merge_journals
from swaygate_audit.pipeline.engines.local import Engine
from swaygate_audit.pipeline.explanations import EXPLANATIONS
from swaygate_audit.pipeline.first_release import carried_answers
from swaygate_audit.pipeline.settings import AuditSettings
from swaygate_audit.pipeline.shards import OPEN_BATCHES, AuditInput
from swaygate_solver.errors import InvalidInput

CHECKPOINTS: Final = "checkpoints"
RATINGS: Final = "ratings.jsonl"
REPORTS: Final = ("report.json", "report.html", "report.csv")
RESULTS: Final = (RATINGS, *REPORTS)


def rubric_of(out: Store) -> str | None:
    """The digest of the rubrics that the audit in `out` began with, if there is one."""
    return read_manifest(out.child(CHECKPOINTS)).get("rubric")


def withdraw_report(out: Store) -> None:
    """Removes the report of an earlier audit. A file that only has its name is left alone."""
    if rubric_of(out) or (out.exists(RATINGS) and b'"ids_digest"' in (out.read(REPORTS[0]) or b"")):
        for name in REPORTS:
            out.remove(name)


@contextmanager
def open_folder(
    out: Store, today: AuditInput, settings: AuditSettings, engine: Engine, restart: bool
) -> Iterator[Job]:
    """Gives a job with no results, whose checkpoints hold every answer that was paid for."""
    if not restart:
        _require_resumable(out, engine)
    found = read_manifest(out.child(CHECKPOINTS))
    identity = today.identity() | settings.identity()
    # The logs may change, and with them whether approval comes from rewards.
    free = [*today.identity(), *["rounds setting"] * bool(settings.rounds)]
    as_found = identity | {name: found[name] for name in free if found.get(name)}
    with open_job(out, CHECKPOINTS, as_found, engine.budget, (), restart) as job:
        checkpoints = job.checkpoints
        # Only a run that wrote its ratings has named every answer that its logs need.
        prune = out.exists(RATINGS) and today.fingerprint != found.get("input")
        with carried_answers(checkpoints, found, today, settings) as carried:
            for name in reversed(RESULTS):
                out.remove(name)
            if isinstance(out, DiskStore):
                out.remove(EXPLANATIONS)
            merge_journals(checkpoints, prune=prune, more=carried)
        for name in checkpoints.saved_work().keys() - {KEPT, OPEN_BATCHES}:
            if not (name.endswith(".scores.jsonl") and today.is_as_in(found)):
                checkpoints.remove(name)
        checkpoints.write_manifest(identity)
        yield job


def _require_resumable(out: Store, engine: Engine) -> None:
    saved = out.child(CHECKPOINTS).sizes()
    if not saved and out.exists(RATINGS):
        raise InvalidInput(
            f"{out.child(RATINGS)} exists, with no checkpoints to resume from. "
            "Choose another `out`, or replace it with `restart`"
        )
    if saved.get(OPEN_BATCHES) and not engine.collects_batches:
        raise InvalidInput("batches of this audit are with the provider: go on with `batch`")
