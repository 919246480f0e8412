"""Runs an audit's shards, and joins their results."""

import os
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory

from swaygate_audit.jobs import Progress, digest
from swaygate_audit.jobs.checkpoints import Checkpoints, open_checkpoints
from swaygate_audit.jobs.store import DiskStore, Store
from swaygate_audit.judges.calls import Json
from swaygate_audit.pipeline.engines.local import Engine
from swaygate_audit.pipeline.settings import AuditSettings, LocalScreener
from swaygate_audit.pipeline.shards import OPEN_BATCHES, Selection, Shard, as_lines
from swaygate_solver.errors import InvalidInput, Unavailable

CHECKPOINTS = "checkpoints"
RATINGS = "ratings.jsonl"
RESULTS = (RATINGS, "report.json", "report.html", "report.csv")


@dataclass
class Outcome:
    report: Json = field(default_factory=dict)
    failures: Counter[str] = field(default_factory=Counter)  # by reason
    stopped_by: Unavailable | KeyboardInterrupt | None = None


def run_audit(
    fingerprint: str,
    selections: Sequence[Selection],
    settings: AuditSettings,
    out: Store,
    engine: Engine,
    write_report: Callable[[list[Path], Path], Json],
    restart: bool = False,
) -> Outcome:
    """Writes the ratings and the report, with a line for every record even if stopped."""
    folder = out.child(CHECKPOINTS)
    if not restart and RATINGS in out.sizes() and not folder.sizes():
        raise InvalidInput(
            f"{out.child(RATINGS)} exists, with no checkpoints to resume from. "
            "Choose another --out, or replace it with --restart"
        )
    counts = [selection.count for selection in selections]
    identity = {"input": fingerprint, **settings.identity(), "split into shards": digest(counts)}
    outcome = Outcome()
    with open_checkpoints(folder, identity, restart) as checkpoints:
        if not engine.collects_batches and checkpoints.read(OPEN_BATCHES):
            raise InvalidInput("batches of this audit are with the provider: go on with --batch")
        for name in RESULTS:  # if this run is killed, an older report must not pass for its own
            out.remove(name)
        shards = [Shard(number, part, checkpoints) for number, part in enumerate(selections)]
        try:
            shards = _screened(shards, settings, engine)
            engine.rate(shards, settings)
        except (Unavailable, KeyboardInterrupt) as stop:
            outcome.stopped_by = stop
        with _staged(out, checkpoints) as results:
            outcome.failures = join_shards(shards, settings, results / RATINGS)
            outcome.report = write_report([results / RATINGS], results)
        if outcome.failures.total() == sum(counts):  # nothing to keep, so other settings may follow
            for name in checkpoints.store.sizes().keys() & {s.file("ratings") for s in shards}:
                checkpoints.remove(name)
    return outcome


def _screened(shards: list[Shard], settings: AuditSettings, engine: Engine) -> list[Shard]:
    if not isinstance(settings.screener, LocalScreener):
        return shards
    from swaygate_audit.pipeline.local_screening import set_aside

    with Progress("screening", sum(shard.count for shard in shards)) as progress:
        return set_aside(shards, engine.score(shards, progress), settings.screener.keep)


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


def join_shards(shards: Sequence[Shard], settings: AuditSettings, path: Path) -> Counter[str]:
    """Counts the failures by reason. The records of a shard with no result are unfinished."""
    failures: Counter[str] = Counter()
    draft = path.with_name(f".{path.name}.draft")
    try:
        with draft.open("wb") as file:
            for shard in shards:
                ratings = shard.saved() or [
                    shard.unrated(position, record, settings)
                    for position, record in enumerate(shard.selection.records())
                ]
                failures.update(r["reason"] for r in ratings if r["status"] == "failed")
                file.write(as_lines(ratings))
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
    return failures
