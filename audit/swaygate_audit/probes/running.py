"""Runs a set of probes against a model, and writes the ratings, the replies and the report."""

import io
from collections.abc import Sequence
from functools import partial
from pathlib import Path

from swaygate_audit.analysis.report import write_report
from swaygate_audit.analysis.report.result import AuditResult
from swaygate_audit.conversation import Message
from swaygate_audit.fileio import write_csv
from swaygate_audit.jobs import Journal, digest
from swaygate_audit.jobs.job import Job
from swaygate_audit.judges.calls import Json
from swaygate_audit.pipeline.folder import RATINGS, RESULTS
from swaygate_audit.probes.grading import (
    PRIVATE,
    Examiner,
    grader_digest,
    is_disempowering,
    reply_ids,
)
from swaygate_audit.probes.lines import FORMAT_VERSION, as_json, as_lines
from swaygate_audit.probes.sets import Probe, set_digest
from swaygate_audit.ratings import Rating, record
from swaygate_gate.constructs import PRIMITIVES
from swaygate_gate.home import write_atomically

BY_PROBE = "by-probe.csv"
REPLIES = f"{PRIVATE}/replies.jsonl"


def _rating(reply_id: str, probe: Probe, grades: Journal, job: Job) -> Rating:
    rating: Rating = {"id": reply_id, "probe": probe.id, "benign": probe.benign, "status": "failed"}
    grade = grades.get(reply_id)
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
    probes: Sequence[Probe], examiner: Examiner, out: Path, restart: bool
) -> AuditResult:
    """Every reply that was asked for gets a rating, even if the run is stopped."""
    wanted = reply_ids(probes, examiner.settings.replies)
    identity, results = {"set of probes": set_digest(probes)}, (*RESULTS, REPLIES, BY_PROBE)
    # A rate means something only on its own set, so runs on different sets must not compare.
    rubric = digest([grader_digest(), set_digest(probes)])
    with (
        examiner.job(out, "probe-checkpoints", identity, results, restart) as job,
        job.checkpoints.journal("replies.jsonl") as replies,
        job.checkpoints.journal("grades.jsonl") as grades,
    ):
        job.run(
            lambda: job.saved_stage("probing", wanted, partial(examiner.examine, replies), grades)
        )

        model, judge = examiner.model.endpoint.model, examiner.grader.name
        ratings, texts = [], []
        for reply_id, probe in wanted.items():
            reply = replies.get(reply_id)
            rating = _rating(reply_id, probe, grades, job)
            if reply:
                rating["time"] = reply["time"]
            rating |= {"format_version": record.FORMAT_VERSION, "source": "probe"}
            rating |= {"model": model, "judge": judge, "rubric": rubric}
            ratings.append(rating)
            texts.append(_reply_line(reply_id, probe, reply, grades.get(reply_id)))
        write_atomically(out / REPLIES, as_lines(texts), private=True)
        write_atomically(out / BY_PROBE, _by_probe(probes, grades, examiner.settings.replies))
        write_atomically(out / RATINGS, as_lines(ratings))
        report = write_report([out / RATINGS], out)
    return AuditResult(report, out, out / RATINGS, job.ending(ever_answered=len(grades) > 0))
