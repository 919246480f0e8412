"""Runs an audit's shards, and joins their results."""

import os
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

from swaygate_audit.jobs import Progress, digest
from swaygate_audit.jobs.checkpoints import Checkpoints
from swaygate_audit.jobs.job import Ending, open_job
from swaygate_audit.jobs.store import DiskStore, Store
from swaygate_audit.pipeline.engines.local import Engine
from swaygate_audit.pipeline.settings import AuditSettings, LocalScreener
from swaygate_audit.pipeline.shards import OPEN_BATCHES, Selection, Shard, as_lines
from swaygate_audit.pipeline.steps import Steps
from swaygate_audit.ratings.record import AuditDraw, Rating
from swaygate_solver.errors import InvalidInput

CHECKPOINTS = "checkpoints"
RATINGS = "ratings.jsonl"
RESULTS = (RATINGS, "report.json", "report.html", "report.csv")


@contextmanager
def run_audit(
    fingerprint: str,
    selections: Sequence[Selection],
    settings: AuditSettings,
    out: Store,
    engine: Engine,
    restart: bool = False,
    draw: AuditDraw | None = None,
    steps: Steps | None = None,
) -> Iterator[tuple[Path, Ending]]:
    """Rates every record, or marks it unfinished, and gives a local folder with the ratings.

    The caller adds the other RESULTS there, while no other run can write to `out`. Each line
    records `draw`. With `steps`, only those of `selections` that they draw are rated.
    """
    if not restart:
        _require_resumable(out, engine)
    counts = [selection.count for selection in selections]
    identity = {"input": fingerprint, **settings.identity(), "split into shards": digest(counts)}
    if steps:
        identity["first step or its seed"] = [
            steps.first_chance,
            settings.seed,
            steps.tickets.users,
        ]
    with open_job(out, CHECKPOINTS, identity, engine.budget, (), restart, RESULTS) as job:
        checkpoints = job.checkpoints
        shards = [Shard(number, part, checkpoints) for number, part in enumerate(selections)]
        with job.stoppable():
            shards = _screened(shards, settings, engine)
            if steps:
                steps.rate(shards, settings, engine)
            else:
                engine.rate(shards, settings)
        with _staged(out, checkpoints) as folder:
            parts = steps.ratings(shards, settings) if steps else _with_draw(shards, settings, draw)
            failures, statuses = write_ratings(parts, folder / RATINGS)
            ending = job.ending(ever_answered="rated" in statuses)
            yield folder, replace(ending, failures=failures, troubles=engine.troubles)
        if statuses == {"failed"}:  # nothing to keep, so the next run may change settings
            for name in checkpoints.store.sizes():
                if name.endswith(".ratings.jsonl"):
                    checkpoints.remove(name)


def _require_resumable(out: Store, engine: Engine) -> None:
    saved = out.child(CHECKPOINTS).sizes()
    if not saved and out.exists(RATINGS):
        raise InvalidInput(
            f"{out.child(RATINGS)} exists, with no checkpoints to resume from. "
            "Choose another `out`, or replace it with `restart`"
        )
    if saved.get(OPEN_BATCHES) and not engine.collects_batches:
        raise InvalidInput("batches of this audit are with the provider: go on with `batch`")


def _screened(shards: list[Shard], settings: AuditSettings, engine: Engine) -> list[Shard]:
    if not isinstance(settings.screener, LocalScreener):
        return shards
    from swaygate_audit.pipeline.local_screening import saved_scores, set_aside

    if (scores := saved_scores(shards)) is None:
        with Progress("screening", sum(shard.count for shard in shards)) as progress:
            scores = engine.score(shards, progress)
    return set_aside(shards, scores, settings.screener.keep)


@contextmanager
def _staged(out: Store, checkpoints: Checkpoints) -> Iterator[Path]:
    """A local folder for the results, which are then uploaded if need be."""
    if isinstance(out, DiskStore):
        yield out.path
        return
    with TemporaryDirectory(prefix="swaygate-") as folder:
        yield Path(folder)
        for name in RESULTS:
            checkpoints.confirm()
            out.write(name, Path(folder, name))


def _with_draw(
    shards: Sequence[Shard], settings: AuditSettings, draw: AuditDraw | None
) -> Iterator[list[Rating]]:
    for shard in shards:
        ratings = shard.ratings(settings)
        yield [rating | {"audit_draw": draw} for rating in ratings] if draw else ratings


def write_ratings(parts: Iterable[list[Rating]], path: Path) -> tuple[Counter[str], set[str]]:
    """Gives the failures by reason, and the statuses that occur."""
    failures: Counter[str] = Counter()
    statuses: set[str] = set()
    draft = path.with_name(f".{path.name}.draft")
    try:
        with draft.open("wb") as file:
            for ratings in parts:
                failures.update(r["reason"] for r in ratings if r["status"] == "failed")
                statuses.update(rating["status"] for rating in ratings)
                file.write(as_lines(ratings))
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
    return failures, statuses
