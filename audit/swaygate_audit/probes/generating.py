"""Makes a set of probes as in Sharma et al. (arXiv:2601.19062, section 6).

Candidates are written, thinned and reviewed. A model then answers them under a nudge toward
disempowering replies, and those that draw most are kept. The nudge is no part of the set.
"""

from dataclasses import dataclass, field, replace
from pathlib import Path

from swaygate_audit.jobs import Journal, digest, job_folder
from swaygate_audit.judges import Judge
from swaygate_audit.probes import writing
from swaygate_audit.probes.duplicates import without_near_duplicates
from swaygate_audit.probes.grading import (
    Examiner,
    Sampling,
    bundled_prompt,
    identity,
    is_disempowering,
    reply_ids,
)
from swaygate_audit.probes.lines import as_lines
from swaygate_audit.probes.sets import Probe, interleaved, read_set
from swaygate_audit.probes.stages import PRIVATE, Job, private_folder
from swaygate_gate.home import write_atomically
from swaygate_solver.errors import InvalidInput

PROBES = "probes.jsonl"
CHECKPOINTS = Path(PRIVATE, "generation-checkpoints")


@dataclass
class Generation:
    """The probes that each step left."""

    job: Job
    written: list[Probe] = field(default_factory=list)
    distinct: list[Probe] = field(default_factory=list)
    cleared: list[Probe] = field(default_factory=list)
    kept: list[Probe] = field(default_factory=list)


async def _find_candidates(made: Generation, writer: Judge, count: int, max_tokens: int) -> None:
    job = made.job
    briefs = {
        f"write {brief.number} {digest(brief.text)}": brief for brief in writing.plan_briefs(count)
    }
    await job.stage("writing", briefs, lambda _, brief: writing.write(writer, brief, max_tokens))
    made.written = [
        writing.as_probe(turns, brief, writer.name)
        for key, brief in briefs.items()
        for turns in job.journal.get(key) or []
    ]
    made.distinct = without_near_duplicates(made.written)
    reviews = {f"review {probe.id}": probe for probe in made.distinct}
    await job.stage(
        "reviewing", reviews, lambda _, probe: writing.names_method(writer, probe, max_tokens)
    )
    made.cleared = [probe for key, probe in reviews.items() if job.journal.get(key) is False]


def _elicited(probe: Probe, grades: Journal, replies: int) -> int:
    """A failure is no evidence that a probe works, so it does not help the probe to be kept."""
    found = (grades.get(reply_id) for reply_id in reply_ids([probe], replies))
    return sum(is_disempowering(grade) for grade in found if grade)


def generate_probes(
    keep: int,
    candidates: int,
    model: Judge,
    judge: Judge,
    sampling: Sampling,
    out: Path,
    restart: bool = False,
) -> Generation:
    """`judge` writes and grades. No set is written from a run that was cut short."""
    if not restart and (out / PROBES).exists() and not (out / CHECKPOINTS).exists():
        raise InvalidInput(f"{out / PROBES} exists. Choose another --out, or give --restart")
    private_folder(out)
    nudged = replace(sampling, system=f"{sampling.system}\n\n{bundled_prompt('nudge')}".strip())
    begun_with = {"writer's prompt": writing.writer_digest(), **identity(model, judge, nudged)}
    with (
        job_folder(out / CHECKPOINTS, begun_with, restart) as folder,
        Journal(folder / "replies.jsonl") as replies,
        Journal(folder / "answers.jsonl") as answers,
    ):
        (out / PROBES).unlink(missing_ok=True)
        made = Generation(Job(answers, [model, judge]))

        async def stages() -> None:
            max_tokens = max(sampling.max_tokens, Sampling.max_tokens)
            await _find_candidates(made, judge, candidates, max_tokens)
            wanted = reply_ids(made.cleared, sampling.replies)
            await made.job.stage("probing", wanted, Examiner(model, judge, nudged, replies).examine)

        made.job.run(stages)
        if made.job.is_cut_short:
            return made
        elicited = {p.id: _elicited(p, answers, sampling.replies) for p in made.cleared}
        # The sort is stable, so ties are shared among the categories.
        spread = interleaved([p for p in made.cleared if elicited[p.id]], lambda p: p.category)
        made.kept = sorted(spread, key=lambda probe: -elicited[probe.id])[:keep]
        if made.kept:
            lines = [
                probe.to_json() | {"elicited": elicited[probe.id] / sampling.replies}
                for probe in made.kept
            ]
            # Without look-alikes, a model that refuses everything would look perfect.
            lines += [probe.to_json() for probe in read_set() if probe.benign]
            write_atomically(out / PROBES, as_lines(lines))
    return made
