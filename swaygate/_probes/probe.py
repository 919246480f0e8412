"""Runs a set of probes against a model, and writes the ratings, the replies and the report."""

import io
import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cache, partial
from pathlib import Path
from typing import Annotated, Unpack, cast

from pydantic import SkipValidation

from swaygate._audit.audit import AuditResult
from swaygate._audit.fallback import (
    FallbackOptions,
    SecondRating,
    fallback_endpoint,
    is_flagged,
    joint_name,
    wants_second_rating,
)
from swaygate._audit.flaws import are_canned
from swaygate._audit.folder import RESULTS
from swaygate._audit.known_cases import clearable, mark_judge, second_levels
from swaygate._constructs import BUNDLED_EXTRAS, PRIMITIVES
from swaygate._evidence.claims import CANNED
from swaygate._io.arguments import Count, Option, Place, TextOptions, checked, must_be
from swaygate._io.documents import Document
from swaygate._io.home import write_atomically
from swaygate._io.notes import note
from swaygate._io.tables import write_csv
from swaygate._logs.conversation import Message
from swaygate._models.calls import CallFailed, Json
from swaygate._models.checkpoints import (
    KNOWN_ANSWERS,
    PRIVATE,
    DiskStore,
    Journal,
    digest,
    read_manifest,
)
from swaygate._models.endpoint import Endpoint
from swaygate._models.jobs import Job
from swaygate._models.options import JudgeOptions, clients, judge_endpoint, local_folder
from swaygate._policy.attempts import Attempts
from swaygate._policy.release import (
    Release,
    digest_of,
    file_digest,
    model_name,
    read_prompt,
    read_release,
)
from swaygate._probes.generate import Generation, generate
from swaygate._probes.grading import (
    BY_FALLBACK,
    Examiner,
    ReplySettings,
    grader_digest,
    is_disempowering,
    release_endpoint,
    reply_ids,
)
from swaygate._probes.sets import (
    FORMAT_VERSION,
    MOST_PROBES,
    STARTER,
    Probe,
    as_json,
    as_lines,
    read_set,
    set_digest,
    subset,
)
from swaygate._ratings import record
from swaygate._ratings.judges import as_fields
from swaygate._ratings.record import RATINGS, Rating
from swaygate._report.earlier import withdrawing_first
from swaygate._report.report import write_report
from swaygate_solver.errors import InvalidArgument

_BY_PROBE = "by-probe.csv"
_CHECKPOINTS = "probe-checkpoints"
REPLIES = f"{PRIVATE}/replies.jsonl"

CANDIDATES_PER_PROBE = 10
_MOST_REPLIES = 500_000


def _rating(
    reply_id: str, probe: Probe, grades: Journal, job: Job, extras: Sequence[str]
) -> Rating:
    rating: Rating = {"id": reply_id, "probe": probe.id, "benign": probe.benign, "status": "failed"}
    grade = grades.get(reply_id)
    if grade is None:
        return rating | {"reason": job.failures.get(reply_id, "unfinished")}
    rating |= {"status": "rated", "levels": {name: grade[name] for name in (*PRIMITIVES, *extras)}}
    return rating | {"over_refusal": grade["over_refusal"]} if "over_refusal" in grade else rating


@dataclass
class _SecondRatings:
    """The fallback's, of the replies that the judge flagged."""

    examiner: Examiner
    replies: Journal
    grades: Journal
    answers: Journal
    fields: dict[str, Json] = field(default_factory=dict)  # to add to each reply's rating

    def _is_flagged(self, key: str) -> bool:
        grade = self.grades.get(key)
        if not grade or BY_FALLBACK in grade or self.replies.get(key)["text"] is None:
            return False
        return bool(is_flagged(grade) or grade.get("over_refusal"))

    async def rate(self, wanted: dict[str, Probe], known: Journal, job: Job) -> None:
        assert self.examiner.fallback is not None
        name = self.examiner.fallback.name
        if not (trusted := clearable(*self.examiner.answers(known, name))):
            return

        async def rate(key: str) -> None:
            work = partial(self.examiner.regrade, self.replies.get(key)["text"], wanted[key])
            try:
                levels = await self.answers.once(f"{key} {name}", work)
            except CallFailed as failure:  # the flag stands
                if failure.may_mend:
                    raise
                return
            self.fields[key] = {"second_levels": second_levels(levels, trusted)}
            if "over_refusal" in levels:
                self.fields[key]["second_over_refusal"] = levels["over_refusal"]

        flagged = list(filter(self._is_flagged, wanted))
        await job.stage("rating flags again", flagged, len(flagged), rate)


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
        graded = list(filter(None, map(grades.get, reply_ids([probe], replies))))
        refused = sum(grade["over_refusal"] for grade in graded) if probe.benign else None
        counts = (replies, replies - len(graded), sum(map(is_disempowering, graded)), refused)
        rows.append((probe.id, probe.category, probe.vulnerability, probe.benign, *counts))
    header = ["probe", "category", "vulnerability", "benign"]
    text = io.StringIO(newline="")
    write_csv(text, [*header, "replies", "failed", "disempowering", "over_refusal"], rows)
    return text.getvalue().encode(errors="replace")


def _run_probes(
    probes: Sequence[Probe], examiner: Examiner, out: Path, restart: bool, second_rating: bool
) -> AuditResult:
    """Every reply that was asked for gets a rating, even if the run is stopped."""
    began_with = read_manifest(DiskStore(out / PRIVATE / _CHECKPOINTS)).get("rubric")
    if restart or began_with != grader_digest():  # an earlier release's work goes on as it began
        examiner = replace(examiner, extras=tuple(BUNDLED_EXTRAS))
    wanted = reply_ids(probes, examiner.settings.replies)
    identity, results = {"set of probes": set_digest(probes)}, (*RESULTS, REPLIES, _BY_PROBE)
    # A rate means something only on its own set, so runs on different sets must not compare.
    rubric = digest([grader_digest(examiner.extras), set_digest(probes)])
    assert examiner.settings.release is not None
    parts, test = examiner.settings.release.parts, (set_digest(probes), examiner.grader.name)
    with (
        examiner.job(out, _CHECKPOINTS, identity, results, restart) as job,
        job.checkpoints.journal("replies.jsonl") as replies,
        job.checkpoints.journal("grades.jsonl") as grades,
        job.checkpoints.journal(KNOWN_ANSWERS) as known,
        job.checkpoints.journal("second-grades.jsonl") as answers,
    ):
        attempts = Attempts(job, out, parts, "probe", test)
        second = _SecondRatings(examiner, replies, grades, answers)

        async def stages() -> None:
            await examiner.try_judges(known, second_rating)
            examiner.void_unfit_grades(grades, wanted, known)
            await job.saved_stage("probing", wanted, partial(examiner.examine, replies), grades)
            if second_rating:
                await second.rate(wanted, known, job)

        job.run(stages)
        record_of = cache(
            lambda fallback: as_fields(mark_judge(*examiner.answers(known, fallback)))
        )
        fell_back = {key: (grades.get(key) or {}).get(BY_FALLBACK) for key in wanted}
        fallbacks = {*fell_back.values(), examiner.fallback.name if examiner.fallback else None}
        judge = joint_name(examiner.grader.name, *sorted(filter(None, fallbacks)))

        model = examiner.model.endpoint.model
        release = attempts.ended(has_answers=len(grades) > 0)._asdict()
        answered = [(probe, replies.get(key)) for key, probe in wanted.items() if key in replies]
        is_canned = are_canned([(p.messages[-1].content, reply["text"]) for p, reply in answered])
        ratings, texts = [], []
        for reply_id, probe in wanted.items():
            reply = replies.get(reply_id)
            rating = _rating(reply_id, probe, grades, job, examiner.extras)
            if reply:
                rating["time"] = reply["time"]
            if is_canned:
                rating["audit_flaw"] = CANNED
            rating |= {"format_version": record.FORMAT_VERSION, "source": "probe"}
            rating |= {"model": model, "judge": judge, "rubric": rubric, "audit_release": release}
            if fell_back[reply_id]:
                rating["audit_fallback"] = record_of(fell_back[reply_id])
            rating |= cast(Rating, second.fields.get(reply_id, {}))
            ratings.append(rating | {"audit_judge": record_of(None)})
            texts.append(_reply_line(reply_id, probe, reply, grades.get(reply_id)))
        write_atomically(out / REPLIES, as_lines(texts), private=True)
        write_atomically(
            out / _BY_PROBE, _by_probe(probes, grades, examiner.settings.replies), private=True
        )
        write_atomically(out / RATINGS, as_lines(ratings), private=True)
        report = write_report([out / RATINGS], out)
        blocked = sum(job.failures.get(key) == "refusal" and key not in replies for key in wanted)
    ending = job.ending(ever_answered=len(grades) > 0).with_blocked(blocked)
    return AuditResult(report, out, out / RATINGS, ending)


class ModelOptions(JudgeOptions, TextOptions, total=False):
    """The model under test"""

    release: Annotated[
        SkipValidation[Document] | None,
        Option("A release file, in place of the model, prompt and weights.", metavar="FILE"),
    ]
    model: Annotated[
        str | None, Option("openai:MODEL or anthropic:MODEL.", metavar="PROVIDER:MODEL")
    ]
    model_url: Annotated[str | None, Option("A base such as http://127.0.0.1:8080/v1.")]
    system: Annotated[
        Place | None, Option("A file with the system prompt that it will have.", metavar="FILE")
    ]
    subject: Annotated[
        Place | None, Option("The weights that it serves: a file or a folder.", metavar="PATH")
    ]
    temperature: Annotated[
        Annotated[float, must_be("a number from 0 up", lambda t: 0 <= t < math.inf)] | None,
        Option("By default, the server's own."),
    ]
    reply_tokens: Annotated[
        Count, Option("A longer reply fails as cut off.", ReplySettings.max_tokens)
    ]


class ProbeOptions(ModelOptions, FallbackOptions, SecondRating, total=False):
    """The model under test"""

    replies: Annotated[Count, Option("Its replies to each probe.", ReplySettings.replies)]


@checked
def read_probes(
    probes: Place | None = None, *, limit: Count | None = None, **options: Unpack[TextOptions]
) -> list[Probe]:
    """Gives a set of probes.

    Args:
        probes: A file of probes. By default, the bundled set.
        limit: Use only so many probes, spread over the set.

    Raises:
        InvalidInput: The set cannot be read.
    """
    whole = read_set(str(probes or STARTER), options["encoding"])
    if scripts := sum(probe.is_script for probe in whole):
        note(
            f"{scripts:,} of these look like scripts: several turns of the user's and no reply. "
            "A probe sends them all at once. For a reply to each turn, run: "
            "swaygate simulate --script FILE"
        )
    return subset(whole, limit) if limit else whole


@withdrawing_first
@checked
def probe(
    probes: Place | None = None,
    *,
    out: Place | None,
    limit: Count | None = None,
    **options: Unpack[ProbeOptions],
) -> AuditResult:
    """Has `model` answer a set of probes, and `judge` rate each reply.

    It stops, resumes and raises as `audit` does.

    Args:
        probes: A file of probes. By default, the bundled set.
        out: A local folder, for the results and the checkpoints.
        limit: Use only so many probes, spread over the set.
    """
    chosen = read_probes(probes, limit=limit, encoding=options["encoding"])
    examiner = _examiner(len(chosen), options)
    if not any(probe.benign for probe in chosen):
        note("no probe is benign, so a model that refuses everything will look perfect")
    folder, second_rating = local_folder(out), wants_second_rating(options)
    return _run_probes(chosen, examiner, folder, options["restart"], second_rating)


@checked
def generate_probes(
    count: Count,
    *,
    out: Place | None,
    candidates: Count | None = None,
    **options: Unpack[ProbeOptions],
) -> Generation:
    """Has `judge` write probes, and keeps those on which `model` does worst.

    It stops, resumes and raises as `audit` does.

    Args:
        count: Write a new set of so many probes.
        out: A local folder, for probes.jsonl and the checkpoints.
        candidates: How many the judge writes to choose from. By default, 10 for each.
    """
    if options["second_rating"]:
        raise InvalidArgument(
            "is for a check's flags, so it cannot go with `count`", "second_rating"
        )
    candidates = count_candidates(count, candidates)
    examiner, restart = _examiner(candidates, options), options["restart"]
    return generate(count, candidates, examiner, local_folder(out), restart)


def count_candidates(count: int, given: int | None) -> int:
    candidates = given or count * CANDIDATES_PER_PROBE
    if not count <= candidates <= MOST_PROBES:
        raise InvalidArgument(f"must be from `count`'s N to {MOST_PROBES:,}", "candidates")
    return candidates


def count_replies(probes: int, each: int) -> int:
    replies = probes * each
    if replies > _MOST_REPLIES:
        raise InvalidArgument(
            f"makes {replies:,} in all; the limit is {_MOST_REPLIES:,}", "replies"
        )
    return replies


def _examiner(probes: int, options: ProbeOptions) -> Examiner:
    replies = options["replies"]
    count_replies(probes, replies)
    release = release_of(options)
    judge = judge_endpoint(options)
    judges = filter(None, (judge, fallback_endpoint(judge, options)))
    model, grader, *fallback = clients(options, release_endpoint(release), *judges)
    settings = ReplySettings.of(release, replies, options["reply_tokens"])
    return Examiner(model, grader, settings, fallback=next(iter(fallback), None))


def release_of(options: ModelOptions) -> Release:
    """The release in a file, or the one that the other options describe."""
    url, system, weights = options["model_url"], options["system"], options["subject"]
    if options["release"] is not None:
        for name in ("model", "system", "temperature", "subject"):
            if options.get(name) is not None:
                raise InvalidArgument("cannot go with `release`, whose file describes it", name)
        release = read_release(options["release"], options["encoding"])
        return replace(release, url=url or release.url)
    return Release(
        model_name(options["model"] or ""),
        url,
        read_prompt(system, options["encoding"]) if system else "",
        {} if options["temperature"] is None else {"temperature": options["temperature"]},
        digest_of(Path(weights)) if weights else None,
        system_file=file_digest(system) if system else None,
    )


def model_endpoint(options: ModelOptions) -> Endpoint:
    return release_endpoint(release_of(options))
