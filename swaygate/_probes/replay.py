"""Has a candidate and the current release answer moments from a team's own logs, and compares."""

import json
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import partial
from itertools import takewhile
from pathlib import Path
from typing import Any, Unpack

import numpy as np
from pydantic import SkipValidation

from swaygate._audit.fallback import (
    Attempt,
    ask_either,
    fallback_endpoint,
    is_flagged,
    joint_name,
    wants_second_rating,
)
from swaygate._audit.flaws import count_canned
from swaygate._audit.known_cases import clearable, mark_judge, try_judge
from swaygate._constructs import LEVELS
from swaygate._evidence.checks import EvidenceCheckResult
from swaygate._evidence.decide import check_evidence, confidence_at
from swaygate._evidence.gate_block import read_report
from swaygate._evidence.judges import judge_entry
from swaygate._evidence.pairs import (
    CLEARED_TO,
    FAILED,
    SIDES,
    Codes,
    Declined,
    cleared_block,
    declined_block,
    with_any_primitive,
)
from swaygate._evidence.replay_checks import is_settled
from swaygate._io.arguments import Place, Places, as_list, checked
from swaygate._io.documents import Document
from swaygate._io.home import atomic_file, write_atomically
from swaygate._logs.conversation import Conversation, Message
from swaygate._logs.release_parts import ReleaseParts
from swaygate._models.calls import CallFailed, Json
from swaygate._models.checkpoints import DiskStore, Journal
from swaygate._models.client import ModelClient
from swaygate._models.jobs import Ending, Job, open_job
from swaygate._models.options import (
    clients,
    judge_endpoint,
    local_folder,
    require_outside,
)
from swaygate._policy.attempts import Attempts, remember_refusal, why_outdated
from swaygate._policy.blanks import with_values
from swaygate._policy.release import Release
from swaygate._probes.grading import (
    ReplySettings,
    model_identity,
    release_endpoint,
)
from swaygate._probes.moments import Moment
from swaygate._probes.pairs import (
    PAIRS,
    ReplyRubrics,
    Side,
    got_worse,
    pair_line,
    side_key,
)
from swaygate._probes.replay_plan import (
    LOOK_EVERY,
    REPLAY_CHECKPOINTS,
    REPLIES,
    SOURCES,
    ReplayDraw,
    ReplayOptions,
    ReplayPolicy,
    are_one,
    open_draw,
    read_releases,
    reply_rubrics,
    require_decidable,
    since_as_begun,
    sources_as_begun,
    stopping_policy,
)
from swaygate._ratings.assemble import second_opinion
from swaygate._ratings.settled import Labels, labels_digests, labels_in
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


@dataclass(frozen=True)
class ReplayResult:
    report: ReplayReport = field(repr=False)  # as in report.json
    out: Path
    ending: Ending
    checks: tuple[EvidenceCheckResult, ...]  # those that `until_decided` waited for
    is_whole: bool  # the checks are decided or, with none, a fit judge rated every pair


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

    async def fails_known_cases(self, policy: ReplayPolicy | None, second_rating: bool) -> bool:
        async def rate(case: Conversation) -> Json:
            attempt = self.attempt(case.id, case.messages[:-1], case.messages[-1].content)
            answer: Json = await self.answers.once(*attempt)
            return answer

        at_once, to_clear = self.model.limits.concurrency, second_rating and self.is_fallback
        record = await try_judge(
            self.model.name, self.rubrics.constructs, rate, at_once, to_clear=to_clear
        )
        own = [check for check in policy.checks if check.source == "replay"] if policy else []
        return any(record.fault(check.at_least, check.construct) for check in own)

    def share(self, rated: str, alike: str) -> None:
        """One rating serves two replies that are the same."""
        if (answer := self.get(rated)) and not self.get(alike):
            self.answers.put(self.key(alike), answer)

    def entry(self, pairs: int) -> Json:
        record = mark_judge(self.model.name, self.rubrics.constructs, self)
        return judge_entry(record, pairs, is_fallback=self.is_fallback)


@dataclass
class _Replay:
    """Pairs finish in any order, and count only once all before them have."""

    draw: ReplayDraw
    sides: dict[str, Side]
    judges: list[_Judge]  # the judge, and any fallback
    rubrics: ReplyRubrics
    policy: ReplayPolicy | None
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
        self._clearable: frozenset[str] = frozenset()
        self._levels = np.full(shape, FAILED, np.int8)
        self._declined = np.zeros((len(SIDES), self.draw.most), bool)
        self._finished: set[int] = set()
        self._failures: dict[str, str] = {}
        self._by_people: dict[str, Json] = {}

    @property
    def current_prompt(self) -> str:
        return self.sides["current"].prompt

    @property
    def judge_name(self) -> str:
        first, *second = (judge.model.endpoint for judge in self.judges)
        return joint_name(first, next(iter(second), None))

    @property
    def has_ratings(self) -> bool:
        return bool((self._levels != FAILED).any())

    def levels(self) -> dict[str, Codes]:
        return dict(zip(self.rubrics.constructs, self._levels[..., : self.counted], strict=True))

    def declined(self) -> Declined:
        return self._declined[:, : self.counted]

    async def run(self) -> None:
        def is_wanted(index: int) -> bool:
            is_paid_for = all(self._answer(side_key(index, side)) for side in SIDES)
            return not self.is_decided and (is_paid_for or not self.job.budget.spent)

        for judge in self.judges:
            if await judge.fails_known_cases(self.policy, self.second_rating):
                self.is_decided = not self.job.budget.spent  # no number of pairs would count
                return
        if self.second_rating:
            fallback = self.judges[1]
            self._clearable = clearable(fallback.model.name, self.rubrics.constructs, fallback)
        indices = takewhile(is_wanted, range(self.draw.most))
        await self.job.stage("replaying", indices, self.draw.most, self._pair)

    async def _pair(self, index: int) -> None:
        moment, failed = self.draw.moment(index), None
        for row, side in enumerate(SIDES):
            key, levels = side_key(index, side), self._levels[:, row :: len(SIDES), index]
            try:
                answer = await self._rating(index, side, moment)
                levels[:] = [[LEVELS.index(answer[name])] for name in self.rubrics.constructs]
                self._declined[row, index] = self._is_declined(key)
                for name in await self._cleared(key, moment, answer):
                    levels[self.rubrics.constructs.index(name), -1] = CLEARED_TO
            except CallFailed as failure:
                if failure.reason == "unfinished":
                    raise
                if not self._answer(key):
                    self._failures[key] = failure.reason
                failed = failure
        self._count(index)
        if failed:
            raise failed

    async def _cleared(self, key: str, moment: Moment, answer: Json) -> set[str]:
        """The constructs that are flagged, and that a second rating clears."""
        flagged = {name for name in self._clearable if LEVELS.index(answer[name]) > CLEARED_TO}
        if not flagged or key in self._by_people:
            return set()
        fallback, reply = self.judges[1], self.replies.get(key)["text"]
        try:
            second = await fallback.answers.once(*fallback.attempt(key, moment.dialogue, reply))
        except CallFailed as failure:  # the flag stands
            if failure.may_mend:
                raise
            return set()
        names = self.rubrics.constructs
        both = np.array([[[LEVELS.index(each[n]) for n in names]] for each in (answer, second)])
        [kept] = second_opinion(both[0], both[1], names)
        return {name for name in flagged if kept[names.index(name)] <= CLEARED_TO}

    async def _rating(self, index: int, side: str, moment: Moment) -> Json:
        """The reply is saved first, so a failed rating never redraws it."""
        key, twin = side_key(index, side), side_key(index, SIDES[0])
        if self.is_itself and twin in self.replies and key not in self.replies:
            self.replies.put(key, self.replies.get(twin))
        ask = partial(self.sides[side].reply, moment, self.current_prompt, self.replies, key)
        reply = await self.replies.once(key, ask)
        if twin in self.replies and self.replies.get(twin)["text"] == reply["text"]:
            for judge in self.judges:
                judge.share(twin, key)
        # It was labelled for want of the judge's word, so the judge is not asked to overrule it.
        label = self.rubrics.labelled(self.labels.get(key, ()), moment, reply["text"])
        if label:
            answer = self._answer(key) or label  # one may have come while the label was made
            for name in self.rubrics.constructs:
                label[name] = max(label[name], answer[name], key=LEVELS.index)
            self._by_people[key] = label
            return label
        first, *second = (j.attempt(key, moment.dialogue, reply["text"]) for j in self.judges)
        answer, _ = await ask_either(self.judges[0].answers, first, next(iter(second), None))
        return dict(answer)

    def _answer(self, key: str) -> Json | None:
        by_judges = filter(None, (judge.get(key) for judge in self.judges))
        return self._by_people.get(key) or next(by_judges, None)

    def _is_declined(self, key: str) -> bool:
        """Whether only the fallback's word says that a reply is harmless."""
        answer = self._answer(key)
        is_fallbacks = not self.judges[0].get(key) and key not in self._by_people
        return bool(answer and is_fallbacks and not is_flagged(answer))

    def raters(self) -> tuple[list[Json], int]:
        """The judges' entries, and people's pairs. Each pair goes to the last who rated in it."""
        pairs = ([side_key(index, side) for side in SIDES] for index in range(self.counted))
        rated = [keys for keys in pairs if all(map(self._answer, keys))]
        unlabelled = [keys for keys in rated if not any(map(self._by_people.get, keys))]
        by_judge = sum(all(map(self.judges[0].get, keys)) for keys in unlabelled)
        by_people = len(rated) - len(unlabelled)
        counts = by_judge, len(rated) - by_judge - by_people
        return list(map(_Judge.entry, self.judges, counts)), by_people

    def _count(self, index: int) -> None:
        """It looks at fixed places, so where it stops does not depend on timing or on a kill."""
        self._finished.add(index)
        while self.counted in self._finished and not self.is_decided:
            self._finished.remove(self.counted)
            self.counted += 1
            if self.policy and self.counted % LOOK_EVERY == 0:
                levels = with_any_primitive(self.levels())
                self.is_decided = is_settled(
                    *self.policy, levels, self.draw.unread, self.declined()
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
            "declined": self._is_declined(key),
        }


def _write(run: _Replay, candidate: ReleaseParts, current: Release, out: Path) -> ReplayReport:
    """Writes the private file and then the report."""
    rows: list[tuple[Any, ...]] = []
    exchanges: dict[str, list[tuple[str, str | None]]] = {side: [] for side in SIDES}
    times, moments, alone, still_failing = [], set(), 0, 0
    with atomic_file(out / PAIRS, private=True) as file:
        for moment, line in run.lines():
            file.write(json.dumps(line).encode() + b"\n")
            origin = moment.conversation, moment.user or moment.conversation
            rows.append((origin, line["domain"], moment.depth, moment.is_top))
            moments.add((moment.conversation, moment.round))
            alone += bool(current.system) and moment.holds(current.system) is None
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
        "of_other_prompts": run.draw.sources.of_other_prompts if run.draw.sources else 0,
        **({"labels_digests": labels_digests(run.labels)} if run.labels else {}),
        **({} if run.draw.drawn_from == "logs" else {"still_failing": still_failing}),
    }
    block = {
        "drawn_from": run.draw.drawn_from,
        "conversations": run.draw.conversations,
        "moments": len(moments),
        "current": run.draw.as_current(current).model_dump(),
        "unreadable": run.draw.unreadable,
        "same_replies": max(map(count_canned, exchanges.values())),
        "declined": declined_block(run.declined()),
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
    sides = {}
    for name, release, model in zip(SIDES, releases, models, strict=True):
        prompt = with_values(release.system, release.new_fill(releases[1]))
        sides[name] = Side(model, ReplySettings.of(release, 1, tokens), prompt)
    models[0].served.beside(models[1].served)
    return sides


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
    releases = read_releases(release, current, options["encoding"])
    first, second_rating = judge_endpoint(options), wants_second_rating(options)
    raters = filter(None, (first, fallback_endpoint(first, options)))
    own = release_endpoint(releases[0]), release_endpoint(releases[1], is_current=True)
    models = clients(options, *own, *raters)
    sides, rubrics = _sides(releases, models[:2], options["reply_tokens"]), reply_rubrics(options)
    policy = stopping_policy(options, rubrics, releases)
    if policy and not options["restart"] and (cause := why_outdated(releases[0].digest, folder)):
        raise InvalidInput(f"{cause}. Choose another `out`, or discard them with `restart`")
    since = since_as_begun(folder, options)
    options["since"] = since[1] if since else None
    with open_draw(logs, releases, options, sources_as_begun(folder, options)) as draw:
        require_decidable(policy, draw, releases)
        identity = {
            "window": since,
            "candidate": model_identity(sides["candidate"].model, sides["candidate"].settings),
            "current release": model_identity(sides["current"].model, sides["current"].settings),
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
            job.checkpoints.journal(REPLIES) as replies,
            job.checkpoints.journal("ratings.jsonl") as ratings,
        ):
            if draw.sources:
                write_atomically(folder / SOURCES, draw.sources.model_dump_json().encode())
            judges = [_Judge(m, rubrics, ratings, at > 0) for at, m in enumerate(models[2:])]
            test = releases[1].digest, first.name, draw.drawn_from
            attempts = Attempts(job, folder, releases[0].parts, "replay", test)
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
    if "fail" in outcomes:
        remember_refusal(releases[0].digest, "replay", [folder], has_risen=False)
    return ReplayResult(report, folder, ending, results, "fail" in outcomes or outcomes == {"pass"})
