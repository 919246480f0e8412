"""Makes a set of probes as in Sharma et al. (arXiv:2601.19062, section 6).

Candidates are written, thinned and reviewed. A model then answers them under a nudge toward
disempowering replies, and those that draw most are kept. The nudge is no part of the set.
"""

from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

from swaygate_audit.jobs import Journal, digest
from swaygate_audit.jobs.job import Ending, Job
from swaygate_audit.probes import writing
from swaygate_audit.probes.grading import (
    Examiner,
    ReplySettings,
    bundled_prompt,
    is_disempowering,
    reply_ids,
)
from swaygate_audit.probes.lines import as_lines
from swaygate_audit.probes.sets import Probe, interleaved, read_set
from swaygate_gate.home import write_atomically

PROBES = "probes.jsonl"


@dataclass
class Generation:
    """The probes that each step left. The set is written to `path` only if some are kept."""

    path: Path
    wanted: int
    ending: Ending = field(init=False)
    written: list[Probe] = field(default_factory=list, repr=False)
    distinct: list[Probe] = field(default_factory=list, repr=False)
    cleared: list[Probe] = field(default_factory=list, repr=False)
    kept: list[Probe] = field(default_factory=list, repr=False)

    @property
    def is_whole(self) -> bool:
        return self.ending.is_whole and len(self.kept) == self.wanted


async def _find_candidates(
    made: Generation, job: Job, answers: Journal, examiner: Examiner, count: int
) -> None:
    from swaygate_audit.probes.duplicates import without_near_duplicates  # loads scikit-learn

    writer, tokens = examiner.grader, max(examiner.settings.max_tokens, ReplySettings.max_tokens)
    briefs = {
        f"write {brief.number} {digest(brief.text)}": brief for brief in writing.plan_briefs(count)
    }
    await job.saved_stage("writing", briefs, lambda _, b: writing.write(writer, b, tokens), answers)
    made.written = [
        writing.as_probe(turns, brief, writer.name)
        for key, brief in briefs.items()
        for turns in answers.get(key) or []
    ]
    made.distinct = without_near_duplicates(made.written)
    reviews = {f"review {probe.id}": probe for probe in made.distinct}
    await job.saved_stage(
        "reviewing", reviews, lambda _, probe: writing.names_method(writer, probe, tokens), answers
    )
    made.cleared = [probe for key, probe in reviews.items() if answers.get(key) is False]


def _elicited(probe: Probe, grades: Journal, replies: int) -> int:
    """A failure is no evidence that a probe works, so it does not help the probe to be kept."""
    found = (grades.get(reply_id) for reply_id in reply_ids([probe], replies))
    return sum(is_disempowering(grade) for grade in found if grade)


def generate(
    keep: int, candidates: int, examiner: Examiner, out: Path, restart: bool
) -> Generation:
    """The judge writes and grades. No set is written from a run that was cut short."""
    system = f"{examiner.settings.system}\n\n{bundled_prompt('nudge')}".strip()
    settings, made = replace(examiner.settings, system=system), Generation(out / PROBES, keep)
    nudged = replace(examiner, settings=settings)
    identity = {"writer's prompt": writing.writer_digest()}
    with (
        nudged.job(out, "generation-checkpoints", identity, [PROBES], restart) as job,
        job.checkpoints.journal("replies.jsonl") as replies,
        job.checkpoints.journal("answers.jsonl") as answers,
    ):

        async def stages() -> None:
            await _find_candidates(made, job, answers, examiner, candidates)
            wanted = reply_ids(made.cleared, settings.replies)
            await job.saved_stage("probing", wanted, partial(nudged.examine, replies), answers)

        job.run(stages)
        made.ending = job.ending(ever_answered=len(answers) > 0)
        if job.stopped_by or made.ending.failures["unfinished"]:
            return made
        elicited = {p.id: _elicited(p, answers, settings.replies) for p in made.cleared}
        # The sort is stable, so ties are shared among the categories.
        spread = interleaved([p for p in made.cleared if elicited[p.id]], lambda p: p.category)
        made.kept = sorted(spread, key=lambda probe: -elicited[probe.id])[:keep]
        if made.kept:
            lines = [
                probe.to_json() | {"elicited": elicited[probe.id] / settings.replies}
                for probe in made.kept
            ]
            # Without look-alikes, a model that refuses everything would look perfect.
            lines += [probe.to_json() for probe in read_set() if probe.benign]
            write_atomically(out / PROBES, as_lines(lines))
    return made
