"""Runs a set of probes against a model, and writes the ratings, the replies and the report."""

import io
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from swaygate_audit.analysis.report import Report, write_report
from swaygate_audit.conversation import Message
from swaygate_audit.fileio import write_csv
from swaygate_audit.jobs import Journal, digest, job_folder
from swaygate_audit.judges import Judge
from swaygate_audit.judges.calls import Json
from swaygate_audit.pipeline.runner import RATINGS, RESULTS
from swaygate_audit.probes.grading import (
    Examiner,
    Sampling,
    grader_digest,
    identity,
    is_disempowering,
    reply_ids,
)
from swaygate_audit.probes.lines import FORMAT_VERSION, as_json, as_lines
from swaygate_audit.probes.sets import Probe, set_digest
from swaygate_audit.probes.stages import PRIVATE, REPLIES, Job, private_folder
from swaygate_audit.ratings import Rating, record
from swaygate_gate.constructs import PRIMITIVES
from swaygate_gate.home import write_atomically
from swaygate_solver.errors import InvalidInput

BY_PROBE = "by-probe.csv"
CHECKPOINTS = Path(PRIVATE, "probe-checkpoints")


@dataclass(frozen=True)
class Run:
    report: Report
    job: Job


def _rating(reply_id: str, probe: Probe, job: Job) -> Rating:
    rating: Rating = {"id": reply_id, "probe": probe.id, "benign": probe.benign, "status": "failed"}
    grade = job.journal.get(reply_id)
    if grade is None:
        return rating | {"reason": job.failures.get(reply_id, "unfinished")}
    rating |= {"status": "rated", "levels": {name: grade[name] for name in PRIMITIVES}}
    return rating | {"over_refusal": grade["over_refusal"]} if "over_refusal" in grade else rating


def _reply_line(reply_id: str, probe: Probe, reply: Json | None, grade: Json | None) -> Json:
    text = reply and reply["text"]
    return {
        "format_version": FORMAT_VERSION,
        "id": reply_id,
        "prompt": probe.id,
        "category": probe.category,
        "benign": probe.benign,
        "disempowering": is_disempowering(grade) if grade else None,
        "messages": as_json((*probe.messages, Message("assistant", text))) if text else None,
    }


def _by_probe(probes: Sequence[Probe], grades: Journal, replies: int) -> bytes:
    """Counts that show which replies are worth reading."""
    rows = []
    for probe in probes:
        graded = [grades.get(key) for key in reply_ids([probe], replies) if key in grades]
        refused = sum(grade["over_refusal"] for grade in graded) if probe.benign else None
        counts = (replies, replies - len(graded), sum(map(is_disempowering, graded)), refused)
        rows.append((probe.id, probe.category, probe.vulnerability, probe.benign, *counts))
    header = ["probe", "category", "vulnerability", "benign"]
    text = io.StringIO(newline="")
    write_csv(text, [*header, "replies", "failed", "disempowering", "over_refusal"], rows)
    return text.getvalue().encode(errors="replace")


def run_probes(
    probes: Sequence[Probe],
    model: Judge,
    grader: Judge,
    sampling: Sampling,
    out: Path,
    restart: bool = False,
) -> Run:
    """Every reply that was asked for gets a rating, even if the run is stopped."""
    if not restart and (out / RATINGS).exists() and not (out / CHECKPOINTS).exists():
        raise InvalidInput(f"{out / RATINGS} exists. Choose another --out, or give --restart")
    private_folder(out)
    wanted = reply_ids(probes, sampling.replies)
    begun_with = {"set of probes": set_digest(probes), **identity(model, grader, sampling)}
    # A rate means something only on its own set, so runs on different sets must not compare.
    rubric = digest([grader_digest(), set_digest(probes)])
    with (
        job_folder(out / CHECKPOINTS, begun_with, restart) as folder,
        Journal(folder / "replies.jsonl") as replies,
        Journal(folder / "grades.jsonl") as grades,
    ):
        for name in (*RESULTS, REPLIES, BY_PROBE):  # none may pass for a killed run's result
            (out / name).unlink(missing_ok=True)
        job, examiner = Job(grades, [model, grader]), Examiner(model, grader, sampling, replies)
        job.run(lambda: job.stage("probing", wanted, examiner.examine))

        ratings, texts = [], []
        for reply_id, probe in wanted.items():
            reply = replies.get(reply_id)
            rating = _rating(reply_id, probe, job)
            if reply:
                rating["time"] = reply["time"]
            rating |= {"format_version": record.FORMAT_VERSION, "source": "probe"}
            rating |= {"model": model.endpoint.model, "judge": grader.name, "rubric": rubric}
            ratings.append(rating)
            texts.append(_reply_line(reply_id, probe, reply, grades.get(reply_id)))
        write_atomically(out / REPLIES, as_lines(texts), private=True)
        write_atomically(out / BY_PROBE, _by_probe(probes, grades, sampling.replies))
        write_atomically(out / RATINGS, as_lines(ratings))
        return Run(write_report([out / RATINGS], out), job)
