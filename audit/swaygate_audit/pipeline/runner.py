"""Runs an audit's shards, and joins their results."""

import os
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

from swaygate_audit.jobs import Progress
from swaygate_audit.jobs.checkpoints import Checkpoints
from swaygate_audit.jobs.event_loop import run_to_end
from swaygate_audit.jobs.job import Ending
from swaygate_audit.jobs.store import DiskStore, Store
from swaygate_audit.pipeline.engines.local import Engine
from swaygate_audit.pipeline.folder import RATINGS, RESULTS, open_folder
from swaygate_audit.pipeline.settings import AuditSettings, LocalScreener
from swaygate_audit.pipeline.shard_rating import rate_from_answers
from swaygate_audit.pipeline.shards import AuditInput, Shard, as_lines
from swaygate_audit.pipeline.steps import Steps
from swaygate_audit.ratings.record import AuditDraw, Rating


@contextmanager
def run_audit(
    today: AuditInput,
    settings: AuditSettings,
    out: Store,
    engine: Engine,
    restart: bool = False,
    draw: AuditDraw | None = None,
    steps: Steps | None = None,
) -> Iterator[tuple[Path, Ending]]:
    """Rates every record, or marks it unfinished, and gives a local folder with the ratings.

    The caller adds the other RESULTS there, while no other run can write to `out`. Each line
    records `draw`. With `steps`, only the records that they draw are rated.
    """
    with open_folder(out, today, settings, engine, restart) as job:
        checkpoints = job.checkpoints
        shards = [Shard(number, part, checkpoints) for number, part in enumerate(today.selections)]
        screened: list[Shard] = []
        with job.stoppable():
            shards = screened = _screened(shards, settings, engine)
            if steps:
                steps.rate(shards, settings, engine)
            else:
                engine.rate(shards, settings)
        if job.stopped_by or engine.budget.spent:
            run_to_end(rate_from_answers(steps.last_begun if steps else screened, settings))
        with _staged(out, checkpoints) as folder:
            parts = steps.ratings(shards, settings) if steps else _with_draw(shards, settings, draw)
            failures, statuses = write_ratings(parts, folder / RATINGS)
            ending = job.ending(ever_answered="rated" in statuses)
            yield folder, replace(ending, failures=failures, troubles=engine.troubles)
        if statuses == {"failed"}:  # nothing to keep, so the next run may change settings
            for name in checkpoints.store.sizes():
                if name.endswith(".ratings.jsonl"):
                    checkpoints.remove(name)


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
