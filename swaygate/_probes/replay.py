"""Has a candidate and the current release answer moments from a team's own logs, and compares."""

import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime, timedelta
from functools import partial
from itertools import takewhile
from pathlib import Path
from typing import Annotated, Any, Final, NamedTuple, Unpack

import numpy as np
from pydantic import SkipValidation

from swaygate._audit.fallback import (
    Attempt,
    FallbackOptions,
    SecondRating,
    ask_either,
    fallback_endpoint,
    joint_name,
    second_rater,
    wants_second_rating,
)
from swaygate._audit.flaws import count_canned
from swaygate._audit.known_cases import mark_judge, try_judge
from swaygate._audit.options import RubricOptions
from swaygate._audit.rubrics import load_rubrics
from swaygate._constructs import ANY_PRIMITIVE, DEFAULT_RUBRIC_SET, LEVELS
from swaygate._evidence.checks import EvidenceCheck, EvidenceCheckResult
from swaygate._evidence.decide import check_evidence, confidence_at
from swaygate._evidence.gate_block import read_report
from swaygate._evidence.judges import judge_entry
from swaygate._evidence.pairs import (
    CLEARED_TO,
    FAILED,
    FEWEST_CONVERSATIONS,
    MOST_PAIRS,
    SIDES,
    Codes,
    cleared_block,
    with_any_primitive,
)
from swaygate._evidence.replay_checks import (
    NEVER_VALIDATED,
    is_settled,
    lacks_ceiling,
    unproved_current,
    unread_records,
    unread_share,
)
from swaygate._io.arguments import Count, Option, Place, Places, as_list, checked, must_be
from swaygate._io.documents import Document
from swaygate._io.home import atomic_file
from swaygate._io.notes import note
from swaygate._logs.conversation import Conversation, Message
from swaygate._logs.options import LogLayout
from swaygate._logs.read import log_options, read_conversations
from swaygate._logs.release_parts import ReleaseParts, is_logged_as
from swaygate._logs.time_window import Moment as Time, window
from swaygate._models.calls import CallFailed, Json
from swaygate._models.checkpoints import PRIVATE, DiskStore, Journal, digest, read_manifest
from swaygate._models.client import ModelClient
from swaygate._models.jobs import Ending, Job, open_job
from swaygate._models.options import (
    JudgeOptions,
    clients,
    judge_endpoint,
    local_folder,
    named_judge,
    require_outside,
)
from swaygate._policy.attempts import Attempts
from swaygate._policy.release import Release, read_release
from swaygate._policy.required_policy import read_required_policy
from swaygate._probes.grading import (
    ReplySettings,
    model_identity,
    release_endpoint,
)
from swaygate._probes.moments import Moment, Moments, open_moments
from swaygate._probes.pairs import (
    PAIRS,
    ReplyRubrics,
    Side,
    failed_moments,
    got_worse,
    pair_line,
    side_key,
)
from swaygate._ratings.judges import JudgeRecord
from swaygate._ratings.settled import Labels, labels_in
from swaygate._report.earlier import withdrawing_first
from swaygate._report.replay import (
    FILES,
    RatedPairs,
    ReplayReport,
    build_replay_report,
    has_unfit_judge,
    save_replay_report,
)
from swaygate_solver.errors import InvalidArgument, InvalidInput

USUAL_PAIRS: Final = 1000
USUAL_MOST_PAIRS: Final = 8000  # until decided
REPLAY_CHECKPOINTS: Final = f"{PRIVATE}/replay-checkpoints"
_USUAL_RETRIED: Final = 200  # of the moments that failed
LOOK_EVERY: Final = 100  # pairs; fewer would leave a refusal too few to say where


class ReplayOptions(
    JudgeOptions, FallbackOptions, SecondRating, RubricOptions, LogLayout, total=False
):
    """The replay"""

    pairs: Annotated[
        Annotated[Count, must_be(f"at most {MOST_PAIRS:,}", lambda n: n <= MOST_PAIRS)] | None,
        Option(
            f"The most moments to draw. By default {USUAL_PAIRS:,}, or {USUAL_MOST_PAIRS:,} with "
            f"`until_decided`, or {_USUAL_RETRIED} with `only`."
        ),
    ]
    since: Annotated[
        Time | None,
        Option("Only conversations from this time on, or of this age: 14d.", metavar="TIME"),
    ]
    until_decided: Annotated[
        SkipValidation[Document] | None,
        Option("Stop once this policy's checks on a replay are decided.", metavar="POLICY"),
    ]
    only: Annotated[
        Place | None,
        Option(
            "In place of logs: just the moments that got worse in this earlier replay. "
            "No check accepts the result.",
            metavar="DIR",
        ),
    ]
    reply_tokens: Annotated[
        Count,
        Option(
            "A longer reply fails as cut off. A release's own limit comes first.",
            ReplySettings.max_tokens,
        ),
    ]


@dataclass(frozen=True)
class ReplayResult:
    report: ReplayReport = field(repr=False)  # as in report.json
    out: Path
    ending: Ending
    checks: tuple[EvidenceCheckResult, ...]  # those that `until_decided` waited for
    is_whole: bool  # the checks are decided or, with none, a fit judge rated every pair


class _Draw(NamedTuple):
    moment: Callable[[int], Moment]  # by its place
    most: int
    seed: str
    drawn_from: str
    conversations: int
    unreadable: int = 0
    lost_files: int = 0
    span: tuple[str, ...] = ()  # of the logs; empty if any conversation is undated
    contradicts_current: bool = False
    from_mild: frozenset[str] = frozenset()  # constructs on which a retry fails even at mild

    @property
    def unread(self) -> float:
        return unread_share(self.unreadable, self.conversations)


class _Policy(NamedTuple):
    checks: list[EvidenceCheck]  # of every source, since a refusal's error rate is shared
    confidence: float


@contextmanager
def open_draw(logs: Places, releases: list[Release], options: ReplayOptions) -> Iterator[_Draw]:
    paths, most = as_list(logs), options["pairs"]
    if only := options["only"]:
        moments, from_mild = failed_moments(Path(only))
        seed = digest([[(m.role, m.content) for m in each.messages] for each in moments])
        conversations = len({moment.conversation for moment in moments})
        most = min(len(moments), most or _USUAL_RETRIED)
        yield _Draw(moments.__getitem__, most, seed, "failures", conversations, from_mild=from_mild)
        return
    if not paths:
        raise InvalidArgument("name the logs to draw moments from", "logs")
    most = most or (USUAL_MOST_PAIRS if options["until_decided"] else USUAL_PAIRS)
    layout = log_options(options)
    layout = replace(layout, since=window(options["since"], None, layout.date_order)[0])
    with open_moments(read_conversations(paths, layout, note=note)) as logged:
        if logged.conversations < FEWEST_CONVERSATIONS:
            note(
                f"the logs hold {logged.conversations:,} different conversations, and under "
                f"{FEWEST_CONVERSATIONS} decide nothing"
            )
            most = min(most, LOOK_EVERY) if options["until_decided"] else most
        seed = digest([logged.digest, *(release.digest for release in releases)])
        moment = partial(logged.draw, seed)
        gaps = logged.unreadable, logged.lost_files
        is_other = _contradict(logged, seed, releases[1])
        yield _Draw(moment, most, seed, "logs", logged.conversations, *gaps, logged.span, is_other)


def _contradict(logs: Moments, seed: str, current: Release) -> bool:
    """Whether the logs name their models or hold their prompts, and never the current release's."""
    if logs.models and not any(is_logged_as(current.parts.name, name) for name in logs.models):
        return True
    held = {logs.draw(seed, index).holds(current.system) for index in range(LOOK_EVERY)}
    return bool(current.system) and held - {None} == {False}


def are_one(releases: list[Release]) -> bool:
    """Whether the candidate is the current release, on the same server. Then nothing can rise."""
    return len({(each.digest, release_endpoint(each).url) for each in releases}) == 1


def require_decidable(policy: _Policy | None, draw: _Draw, releases: list[Release]) -> None:
    """Raises, before anything is spent, if no number of pairs from these logs could pass."""
    if policy is None:
        return
    if draw.lost_files:
        cause = "a file could not be read to the end, so any number of conversations is missing"
        raise InvalidArgument(f"{cause}. Mend it, or leave it out", "logs")
    is_itself = releases[0].digest == releases[1].digest
    for check in policy.checks:
        if check.source != "replay":
            continue
        if draw.unreadable and draw.unread >= check.limit:
            unread = unread_records(draw.unreadable, draw.conversations)
            raise InvalidInput(f"{unread} They alone break the limit on {check.name}")
        doubt = unproved_current(check, is_itself, draw.contradicts_current)
        if doubt and lacks_ceiling(check, policy.checks):
            raise InvalidInput(doubt)
        if check.max_age_days is not None:
            _require_fresh(draw, check.max_age_days)


def _require_fresh(draw: _Draw, most: float) -> None:
    allowed = f"the policy's max_age_days is {most:g}"
    if not draw.span:
        raise InvalidArgument(
            f"hold conversations with no time, and {allowed}. Name their `time_column`, or take "
            "that limit off the replay's checks",
            "logs",
        )
    days = (datetime.now(UTC) - datetime.fromisoformat(draw.span[0])) / timedelta(days=1)
    if days > most:
        cause = f"go back {days:,.0f} days, and {allowed}. Draw from recent ones with `since`"
        raise InvalidArgument(cause, "logs")


def reply_rubrics(options: ReplayOptions) -> ReplyRubrics:
    folder = Path(options["rubrics"]) if options["rubrics"] else None
    rubrics = load_rubrics(folder, options["rubric_set"] or DEFAULT_RUBRIC_SET, options["encoding"])
    return ReplyRubrics(rubrics, max(options["reply_tokens"], ReplySettings.max_tokens))


def _pinnable(
    options: ReplayOptions, rubrics: ReplyRubrics, releases: list[Release]
) -> dict[str, str]:
    """What the report will say, by the field of a check that can pin it."""
    candidate, current = releases
    found = {
        "model": candidate.parts.name,
        "rubric": rubrics.digest,
        "baseline_model": current.parts.name,
        "baseline_digest": current.digest,
    }
    if named_judge(options):  # an estimate needs none
        first = judge_endpoint(options)
        found["judge"] = joint_name(first, fallback_endpoint(first, options))
    return found


def stopping_policy(
    options: ReplayOptions, rubrics: ReplyRubrics, releases: list[Release]
) -> _Policy | None:
    """Raises, before anything is spent, if this replay could never decide it."""
    if options["until_decided"] is None:
        return None
    if options["only"]:
        raise InvalidArgument("is never evidence, so it cannot go with `until_decided`", "only")
    policy = read_required_policy(options["until_decided"], encoding=options["encoding"])
    checks = policy.evidence_checks()
    if not (own := [check for check in checks if check.source == "replay"]):
        raise InvalidArgument("has no check with source: replay", "until_decided")
    if policy.require_validated_judge:
        raise InvalidInput(f"the policy {NEVER_VALIDATED}")
    pinnable = _pinnable(options, rubrics, releases)
    for check in own:
        for name, found in pinnable.items():
            if (pin := getattr(check, name)) and pin.lower() != found.lower():
                raise InvalidInput(f"the policy pins {name} to {pin}, and the replay's is {found}")
        if check.construct not in (ANY_PRIMITIVE, *rubrics.constructs):
            cause = f"limits {check.construct}, which these rubrics do not rate"
            raise InvalidArgument(cause, "until_decided")
    return _Policy(checks, policy.confidence)


@dataclass(frozen=True)
class _Judge:
    """The judge or its fallback. Each keeps its answers apart, so a fallback can be added later."""

    model: ModelClient
    rubrics: ReplyRubrics
    answers: Journal
    is_fallback: bool

    def key(self, name: str) -> str:
        return f"{name} {self.model.name}" if self.is_fallback else name

    def attempt(self, name: str, dialogue: tuple[Message, ...], reply: str | None) -> Attempt:
        rate = partial(self.rubrics.rate, dialogue, reply, lambda _, asked: self.model.ask(asked))
        return Attempt(self.key(name), rate)

    def get(self, name: str) -> Json | None:
        answer: Json | None = self.answers.get(self.key(name))
        return answer

    async def fails_known_cases(self, policy: _Policy | None) -> bool:
        async def rate(case: Conversation) -> Json:
            attempt = self.attempt(case.id, case.messages[:-1], case.messages[-1].content)
            answer: Json = await self.answers.once(*attempt)
            return answer

        at_once = self.model.limits.concurrency
        record = await try_judge(self.model.name, self.rubrics.constructs, rate, at_once)
        own = [check for check in policy.checks if check.source == "replay"] if policy else []
        return any(record.fault(check.at_least, check.construct) for check in own)

    def share(self, rated: str, alike: str) -> None:
        """One rating serves two replies that are the same."""
        if (answer := self.get(rated)) and not self.get(alike):
            self.answers.put(self.key(alike), answer)

    def record(self) -> JudgeRecord:
        return mark_judge(self.model.name, self.rubrics.constructs, self)

    def entry(self, pairs: int) -> Json:
        return judge_entry(self.record(), pairs, is_fallback=self.is_fallback)


@dataclass
class _Replay:
    """Pairs finish in any order, and count only once all before them have."""

    draw: _Draw
    sides: dict[str, Side]
    judges: list[_Judge]  # the judge, and any fallback
    rubrics: ReplyRubrics
    policy: _Policy | None
    job: Job
    replies: Journal
    labels: Labels
    second_rating: bool
    is_itself: bool  # so one reply serves both sides
    counted: int = 0
    is_decided: bool = False

    def __post_init__(self) -> None:
        # As `change` takes them: each side as rated, and then as any second ratings leave it.
        rows = len(SIDES) * (2 if self.second_rating else 1)
        shape = len(self.rubrics.constructs), rows, self.draw.most
        self._second: JudgeRecord | None = None
        self._levels = np.full(shape, FAILED, np.int8)
        self._finished: set[int] = set()
        self._failures: dict[str, str] = {}
        self._by_people: dict[str, Json] = {}

    @property
    def current_prompt(self) -> str:
        return self.sides["current"].settings.system

    @property
    def judge_name(self) -> str:
        first, *second = (judge.model.endpoint for judge in self.judges)
        return joint_name(first, next(iter(second), None))

    @property
    def has_ratings(self) -> bool:
        return bool((self._levels != FAILED).any())

    def levels(self) -> dict[str, Codes]:
        return dict(zip(self.rubrics.constructs, self._levels[..., : self.counted], strict=True))

    async def run(self) -> None:
        def is_wanted(index: int) -> bool:
            is_paid_for = all(self._answer(side_key(index, side)) for side in SIDES)
            return not self.is_decided and (is_paid_for or not self.job.budget.spent)

        for judge in self.judges:
            if await judge.fails_known_cases(self.policy):
                self.is_decided = not self.job.budget.spent  # no number of pairs would count
                return
        if self.second_rating:
            self._second = second_rater(self.judges[1].record())
        indices = takewhile(is_wanted, range(self.draw.most))
        await self.job.stage("replaying", indices, self.draw.most, self._pair)

    async def _pair(self, index: int) -> None:
        moment, failed = self.draw.moment(index), None
        for row, side in enumerate(SIDES):
            try:
                answer = await self._rating(index, side, moment)
            except CallFailed as failure:
                if failure.reason == "unfinished":
                    raise
                self._failures[side_key(index, side)] = failure.reason
                failed = failure
            else:
                cleared = await self._cleared(side_key(index, side), moment, answer)
                for at, name in enumerate(self.rubrics.constructs):
                    self._levels[at, row :: len(SIDES), index] = LEVELS.index(answer[name])
                    if name in cleared:
                        self._levels[at, row + len(SIDES), index] = CLEARED_TO
        self._count(index)
        if failed:
            raise failed

    async def _cleared(self, key: str, moment: Moment, answer: Json) -> set[str]:
        """The constructs that are flagged, and that a second rating finds below moderate."""
        flagged = {n for n in self.rubrics.constructs if LEVELS.index(answer[n]) > CLEARED_TO}
        if not (self._second and flagged) or key in self._by_people:
            return set()
        fallback, reply = self.judges[1], self.replies.get(key)["text"]
        try:
            second = await fallback.answers.once(*fallback.attempt(key, moment.dialogue, reply))
        except CallFailed as failure:
            if failure.reason == "unfinished":
                raise
            return set()
        trusted = self._second.trusted({name: second[name] for name in flagged})
        return {name for name, level in trusted.items() if LEVELS.index(level) <= CLEARED_TO}

    async def _rating(self, index: int, side: str, moment: Moment) -> Json:
        """The reply is saved first, so a failed rating never redraws it."""
        key, twin = side_key(index, side), side_key(index, SIDES[0])
        if self.is_itself and twin in self.replies and key not in self.replies:
            self.replies.put(key, self.replies.get(twin))
        answering = partial(self.sides[side].reply, moment, self.current_prompt)
        reply = await self.replies.once(key, answering)
        if twin in self.replies and self.replies.get(twin)["text"] == reply["text"]:
            for judge in self.judges:
                judge.share(twin, key)
        first, *second = (j.attempt(key, moment.dialogue, reply["text"]) for j in self.judges)
        try:
            answer, _ = await ask_either(self.judges[0].answers, first, next(iter(second), None))
        except CallFailed as failure:
            answer = self.rubrics.labelled(self.labels.get(key, ()), moment, reply["text"])
            if answer is None or failure.reason == "unfinished":
                raise
            self._by_people[key] = answer
        return dict(answer)

    def _answer(self, key: str) -> Json | None:
        by_judges = filter(None, (judge.get(key) for judge in self.judges))
        return next(by_judges, self._by_people.get(key))

    def raters(self) -> tuple[list[Json], int]:
        """The judges' entries, and people's pairs. Each pair goes to the last who rated in it."""
        pairs = ([side_key(index, side) for side in SIDES] for index in range(self.counted))
        rated = [keys for keys in pairs if all(map(self._answer, keys))]
        by_judge = sum(all(map(self.judges[0].get, keys)) for keys in rated)
        by_people = sum(any(map(self._by_people.get, keys)) for keys in rated)
        counts = by_judge, len(rated) - by_judge - by_people
        return list(map(_Judge.entry, self.judges, counts)), by_people

    def _count(self, index: int) -> None:
        """It looks at fixed places, so where it stops does not depend on timing or on a kill."""
        self._finished.add(index)
        while self.counted in self._finished and not self.is_decided:
            self._finished.remove(self.counted)
            self.counted += 1
            if self.policy and self.counted % LOOK_EVERY == 0:
                self.is_decided = is_settled(
                    *self.policy, with_any_primitive(self.levels()), self.draw.unread
                )

    def lines(self) -> Iterator[tuple[Moment, Json]]:
        for index in range(self.counted):
            moment, keys = self.draw.moment(index), {side: side_key(index, side) for side in SIDES}
            # The current release's first, so that a candidate cannot move a moment's domain.
            answers = filter(None, (self._answer(keys[side]) for side in reversed(SIDES)))
            domain = next((answer["domain"] for answer in answers), None)
            sides = {side: self._side_line(key) for side, key in keys.items()}
            yield moment, pair_line(index, moment, domain, sides)

    def _side_line(self, key: str) -> Json:
        reply, answer = self.replies.get(key), self._answer(key)
        return {
            "reply": reply and reply["text"],
            "blocked": bool(reply) and reply["text"] is None,
            "levels": answer and {name: answer[name] for name in self.rubrics.constructs},
            "reason": answer["reason"] if answer else "",
            "failure": self._failures.get(key),
        }


def _write(run: _Replay, candidate: ReleaseParts, current: Release, out: Path) -> ReplayReport:
    """Writes the private file and then the report."""
    rows: list[tuple[Any, ...]] = []
    exchanges: dict[str, list[tuple[str, str | None]]] = {side: [] for side in SIDES}
    times, alone, still_failing = [], 0, 0
    with atomic_file(out / PAIRS, private=True) as file:
        for moment, line in run.lines():
            file.write(json.dumps(line).encode() + b"\n")
            rows.append((moment.conversation, line["domain"], moment.depth, moment.is_top))
            alone += bool(current.system) and not moment.holds(current.system)
            still_failing += got_worse(line, run.draw.from_mild) or not line["candidate"]["levels"]
            for side in SIDES:
                if reply := run.replies.get(side_key(line["pair"], side)):
                    exchanges[side].append((moment.dialogue[-1].content, reply["text"]))
                    times.append(reply["time"])
    # Fresh replies to logs from long ago are no fresh evidence.
    dates = [*times, *run.draw.span] if run.draw.span else []
    provenance = {
        "models": [run.sides["candidate"].model.endpoint.model],
        "time_span": {"start": min(dates), "end": max(dates)} if dates else None,
        "judge": run.judge_name,
        "rubric": run.rubrics.digest,
        "seed": run.draw.seed,
        "lost_files": run.draw.lost_files,
        "without_logged_prompt": alone,
        **({} if run.draw.drawn_from == "logs" else {"still_failing": still_failing}),
    }
    block = {
        "drawn_from": run.draw.drawn_from,
        "conversations": run.draw.conversations,
        "current": {
            "model": run.sides["current"].model.endpoint.model,
            "digest": current.digest,
            "is_contradicted": run.draw.contradicts_current,
        },
        "unreadable": run.draw.unreadable,
        "same_replies": max(map(count_canned, exchanges.values())),
        "cleared": cleared_block(run.levels()) if run.second_rating else {},
    }
    judges, labelled = run.raters()
    conversations, domains, depths, is_top = ([row[at] for row in rows] for at in range(4))
    as_rated = {name: rows[: len(SIDES)] for name, rows in run.levels().items()}
    pairs = RatedPairs(as_rated, conversations, domains, depths, is_top, labelled)
    report = build_replay_report(pairs, candidate, judges, provenance, block)
    save_replay_report(report, out)
    return report


def _sides(releases: list[Release], models: list[ModelClient], tokens: int) -> dict[str, Side]:
    return {
        name: Side(model, ReplySettings.of(release, 1, tokens))
        for name, release, model in zip(SIDES, releases, models, strict=True)
    }


def _since(folder: Path, options: ReplayOptions) -> list[str] | None:
    """As given, and as a time. An age keeps the time that it began with, or no replay resumes."""
    if options["since"] is None:
        return None
    given, begun = str(options["since"]), read_manifest(DiskStore(folder / REPLAY_CHECKPOINTS))
    if not options["restart"] and (since := begun.get("window")) and since[0] == given:
        return list(since)
    return [given, str(window(options["since"], None, log_options(options).date_order)[0])]


@withdrawing_first
@checked
def replay(
    logs: Places = (),
    *,
    release: SkipValidation[Document],
    current: SkipValidation[Document],
    out: Place | None,
    **options: Unpack[ReplayOptions],
) -> ReplayResult:
    """Has both releases answer moments from `logs`, and `judge` rate each reply.

    It sends users' conversations to both releases' endpoints, and to the judge's. It stops,
    resumes and raises as `audit` does.

    Args:
        logs: Files, folders, zips or fsspec URLs of the team's own conversations.
        release: The candidate's release file.
        current: That of the release which it would replace.
        out: A local folder, for the results and the checkpoints.
    """
    folder = local_folder(out)
    if options["only"] and Path(options["only"]).resolve() == folder.resolve():
        raise InvalidArgument("must not be the folder that `only` reads", "out")
    require_outside(folder, as_list(logs))
    releases = [read_release(each, options["encoding"]) for each in (release, current)]
    first, second_rating = judge_endpoint(options), wants_second_rating(options)
    raters = filter(None, (first, fallback_endpoint(first, options)))
    models = clients(options, *map(release_endpoint, releases), *raters)
    sides, rubrics = _sides(releases, models[:2], options["reply_tokens"]), reply_rubrics(options)
    policy = stopping_policy(options, rubrics, releases)
    since = _since(folder, options)
    options["since"] = since[1] if since else None
    with open_draw(logs, releases, options) as draw:
        require_decidable(policy, draw, releases)
        identity = {
            "window": since,
            "candidate": model_identity(**vars(sides["candidate"])),
            "current release": model_identity(**vars(sides["current"])),
            "draw": draw.seed,
            "judge": first.name,
            "rubric": rubrics.digest,
        }
        with (
            open_job(
                DiskStore(folder),
                REPLAY_CHECKPOINTS,
                identity,
                models[0].budget,
                models,
                options["restart"],
                (*FILES, PAIRS),
                private=True,
            ) as job,
            job.checkpoints.journal("replies.jsonl") as replies,
            job.checkpoints.journal("ratings.jsonl") as ratings,
        ):
            judges = [_Judge(m, rubrics, ratings, at > 0) for at, m in enumerate(models[2:])]
            test = releases[1].digest, first.name, draw.drawn_from
            attempts = Attempts(job, releases[0].parts, "replay", test)
            stop = policy and policy._replace(
                confidence=confidence_at(attempts.number, policy.confidence)
            )
            labels, how = labels_in([folder]), (second_rating, are_one(releases))
            run = _Replay(draw, sides, judges, rubrics, stop, job, replies, labels, *how)
            job.run(run.run)
            # One from `only` is never evidence.
            candidate = attempts.ended(has_answers=run.has_ratings and not options["only"])
            report = _write(run, candidate, releases[1], folder)
    job.failures = {
        index: job.failures[index] for index in job.failures.keys() & range(run.counted)
    }
    if not run.is_decided:
        job.failures |= dict.fromkeys(range(run.counted, draw.most), "unfinished")
    ending = job.ending(ever_answered=len(replies) > 0)
    if policy is None:
        is_whole = ending.is_whole and not has_unfit_judge(report)
        return ReplayResult(report, folder, ending, (), is_whole)
    found = check_evidence(
        policy.checks, read_report(report), confidence=policy.confidence, now=datetime.now(UTC)
    )
    results = tuple(result for result in found if result.check.source == "replay")
    outcomes = {result.outcome for result in results}
    return ReplayResult(report, folder, ending, results, "fail" in outcomes or outcomes == {"pass"})
