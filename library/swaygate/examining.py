"""Putting a judge through the bundled exam."""

import json
from contextlib import ExitStack
from dataclasses import dataclass, field
from tempfile import TemporaryDirectory
from typing import Final, Unpack

from swaygate.arguments import Count, Place, checked, only
from swaygate.audit_options import (
    AuditOptions,
    RatingOptions,
    as_begun,
    audit_engine,
    audit_settings,
)
from swaygate.job_options import JudgeOptions, judge_endpoint, local_folder
from swaygate_audit.exam.items import load_exam
from swaygate_audit.exam.marking import Marks, mark_exam
from swaygate_audit.jobs.event_loop import interruptible
from swaygate_audit.jobs.job import Ending
from swaygate_audit.jobs.store import store_at
from swaygate_audit.pipeline.folder import RATINGS
from swaygate_audit.pipeline.runner import run_audit
from swaygate_gate.home import write_atomically

MARKS: Final = "exam.json"
_ANSWERS: Final = "exam-answers"  # a folder of its own, so that no audit in `out` is replaced


class ExamOptions(JudgeOptions, total=False):
    """Give those that the audit will have, since each changes the judge's answers."""

    rubrics: Place | None
    rubric_set: int | None
    separate_calls: bool
    reply_tokens: Count


@dataclass(frozen=True)
class ExamResult:
    marks: Marks = field(repr=False)  # as in exam.json
    ending: Ending

    @property
    def passed(self) -> bool:
        return self.marks["outcome"] == "passed"


@checked
@interruptible()
def exam(*, out: Place | None = None, **options: Unpack[ExamOptions]) -> ExamResult:
    """Has the judge rate the bundled exam as it would in an audit, and marks its answers.

    The folder `out` gets exam.json, and keeps the answers so that the same call resumes. An outage,
    a spent budget or Ctrl-C raises nothing, and what is left counts against the judge. A pass says
    nothing of real traffic, and no function accepts the result as a validation.
    """
    with ExitStack() as stack:
        folder = local_folder(stack.enter_context(TemporaryDirectory()) if out is None else out)
        (folder / MARKS).unlink(missing_ok=True)  # an earlier pass must not stand for this run
        how = only(RatingOptions, options) | {"source": "synthetic"}
        store, shared = store_at(str(folder / _ANSWERS)), only(AuditOptions, options)
        settings = as_begun(audit_settings(judge_endpoint(options), b"", **how), shared, store)
        settings.judge.headers()  # reports a missing key
        paper, engine = load_exam(), stack.enter_context(audit_engine(shared, settings))
        run = run_audit(paper.as_input(), settings, store, engine, options.get("restart", False))
        answers, ending = stack.enter_context(run)
        ratings = [json.loads(line) for line in (answers / RATINGS).read_bytes().splitlines()]
        marks = mark_exam(paper, ratings, settings.questions.rubrics.constructs)
        write_atomically(folder / MARKS, f"{json.dumps(marks, indent=2)}\n".encode())
    return ExamResult(marks, ending)
