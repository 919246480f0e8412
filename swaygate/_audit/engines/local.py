"""Rates shards in this process. The other engines build on this one.

No question is asked whose answer the folder has kept.
"""

import asyncio
import threading
from collections import Counter
from collections.abc import AsyncIterator, Callable, Iterable, Iterator, Sequence
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass
from functools import partial, reduce
from itertools import takewhile
from math import ceil
from statistics import fmean
from typing import Any

from swaygate._audit.answers import (
    KEPT,
    Answers,
    call_key,
    first_release_key,
    journal_name,
    open_answers,
    stage_key,
    unnamed,
    window_key,
)
from swaygate._audit.fallback import Attempt, ask_either, no_milder
from swaygate._audit.questions import Ask, is_part
from swaygate._audit.rater import Answer, Screen, Stage, Work, fill_rating, is_unfinished
from swaygate._audit.sampling import tickets_of
from swaygate._audit.settings import AuditSettings
from swaygate._audit.shards import Shard
from swaygate._constructs import Stratum
from swaygate._logs.conversation import Conversation, Unreadable
from swaygate._models.budget import Budget
from swaygate._models.calls import BudgetSpent, CallFailed, Json, Request
from swaygate._models.client import Limits, ModelClient
from swaygate._models.endpoint import Endpoint
from swaygate._models.jobs import Progress, for_each, run_to_end
from swaygate._ratings.judges import as_fields
from swaygate._ratings.record import Rating

_SPARE_SHARDS = 2  # begun early, so that one shard's last slow calls do not idle the judge

_reading = threading.Lock()  # a compressed file is cheap to read only in order


async def _unanswered(_: str, request: Request) -> Json:
    raise BudgetSpent


@dataclass(frozen=True)
class Askers:
    """How a shard's questions get answers. Each is given the key under which its answer is kept."""

    rating: Ask
    screening: Ask | None
    at_once: int = 1
    fallback: Ask = _unanswered
    may_begin: Callable[[int], bool] = lambda _: True  # a conversation, beside so many others


class Engine:
    collects_batches = False
    reads_here = True  # in this process, so a shard may be handed its text

    def __init__(self, limits: Limits, budget: Budget) -> None:
        self.limits = limits
        self.budget = budget
        self.troubles: Counter[str] = Counter()  # failed calls, by model and cause
        self._models: dict[tuple[Endpoint, bool], ModelClient] = {}

    def model(self, endpoint: Endpoint, settings: AuditSettings) -> ModelClient:
        """One client for all of a run's steps, so that it pays once to learn its server's ways.

        The known cases have their own, so that a resumed run checks the logs as a new one does.
        """
        key = endpoint, settings.record is None
        if key not in self._models:
            self._models[key] = ModelClient(endpoint, self.limits)
        model = self._models[key]
        model.budget, model.troubles = self.budget, self.troubles
        return model

    @asynccontextmanager
    async def connected(self, settings: AuditSettings) -> AsyncIterator[Askers]:
        """The judge, and any fallback or LLM screener, called directly rather than in batches."""
        async with AsyncExitStack() as stack:

            async def asking(endpoint: Endpoint) -> Ask:
                judge = await stack.enter_async_context(self.model(endpoint, settings))
                return lambda _, request: judge.ask(request)

            screener = settings.screener
            screening = await asking(screener) if isinstance(screener, Endpoint) else None
            fallback = await asking(settings.fallback) if settings.fallback else _unanswered
            rating, at_once = await asking(settings.judge), self.limits.concurrency
            yield Askers(rating, screening, at_once, fallback, self.budget.may_begin)

    def map(self, function: Callable[[Any], Any], items: list[Any]) -> Iterable[Any]:
        return map(function, items)

    def rate_now(self, shards: Sequence[Shard], settings: AuditSettings) -> None:
        """For a few calls that the rest of the run waits on."""
        self.rate(shards, settings)

    def rate(self, shards: Sequence[Shard], settings: AuditSettings) -> None:
        """Leaves the ratings in each shard's file. Raises `Unavailable` to stop the run."""
        size = fmean(shard.count for shard in shards)
        busy = ceil(self.limits.concurrency / size)

        async def rate_all(progress: Progress) -> None:
            async with self.connected(settings) as askers:
                await for_each(
                    takewhile(lambda _: not self.budget.spent, shards),
                    lambda shard: rate_shard(shard, settings, askers, progress),
                    busy + (0 if self.budget.is_capped else _SPARE_SHARDS),  # spent in order
                    lambda others: self.budget.may_begin(others * size),
                )

        with progress_of(shards, settings) as progress:
            run_to_end(rate_all(progress))


def progress_of(shards: Sequence[Shard], settings: AuditSettings) -> Progress:
    return Progress("rating", sum(shard.count for shard in shards), quiet=settings.levels_only)


def as_drawn(
    items: Iterable[tuple[int, Conversation]], shard: Shard, settings: AuditSettings
) -> Iterable[tuple[int, Conversation]]:
    """A sample's go by rising ticket, so that all that a budget reaches is a smaller sample."""
    if not shard.selection.picks:
        return items
    held, by_user = list(items), bool(settings.sampling and settings.sampling.by == "user")
    tickets = tickets_of((each for _, each in held), settings.seed, by_user)["ticket"]
    return [held[index] for index in tickets.argsort(kind="stable")]


async def rate_shard(
    shard: Shard, settings: AuditSettings, askers: Askers, progress: Progress
) -> None:
    """If stopped, it still saves a line a record, and a second try goes on from those."""
    earlier = shard.saved() or []
    progress.advance(len(earlier) - sum(map(is_unfinished, earlier)), resumed=True)
    if earlier and not any(map(is_unfinished, earlier)):
        return
    ratings: list[Rating] = []
    read_whole = False

    def unfinished() -> Iterator[tuple[int, Conversation]]:
        nonlocal read_whole
        for position, record in enumerate(records):
            if position < len(earlier) and not is_unfinished(earlier[position]):
                ratings.append(earlier[position])
                continue
            ratings.append(shard.unrated(position, record, settings))
            if isinstance(record, Conversation):
                yield position, record
            else:
                progress.advance(failed=1)
        read_whole = True

    with open_answers(shard.checkpoints, shard.number) as answers:
        records = shard.selection.records()
        if shard.selection.picks:  # skipping unsampled records would stall the calls in flight
            records = iter(await asyncio.to_thread(_read_ahead, records))

        async def rate(item: tuple[int, Conversation]) -> None:
            position, conversation = item
            rating = ratings[position]
            calls = ConversationCalls(shard, position, conversation, settings, askers, answers)
            try:
                await calls.fill(rating, calls.answer)
            finally:
                if calls.has_fallen_back and settings.fallback_record:
                    rating["audit_fallback"] = as_fields(settings.fallback_record)
            if not is_unfinished(rating):
                progress.advance(failed="reason" in rating, resumed=not calls.has_asked)

        remaining = unfinished()
        try:
            todo = as_drawn(remaining, shard, settings)
            await for_each(todo, rate, askers.at_once, askers.may_begin)
        finally:
            for _ in remaining:  # adds the records not yet begun, and checks the logs' digests
                pass
            if read_whole:
                shard.save(ratings)


async def rate_from_answers(shards: Sequence[Shard], settings: AuditSettings) -> None:
    """Gives what a stopped run never reached the ratings that are already paid for."""
    askers = Askers(_unanswered, _unanswered if isinstance(settings.screener, Endpoint) else None)
    names = shards[0].checkpoints.saved_work() if shards else {}
    for shard in shards:
        if KEPT in names or journal_name(shard.number) in names:
            await rate_shard(shard, settings, askers, Progress("", quiet=True))


def _read_ahead(records: Iterator[Conversation | Unreadable]) -> list[Conversation | Unreadable]:
    with _reading:
        return list(records)


@dataclass
class ConversationCalls:
    """The calls about one conversation, each made only if its answer is not kept."""

    shard: Shard
    position: int
    conversation: Conversation
    settings: AuditSettings
    askers: Askers
    answers: Answers
    has_asked: bool = False
    has_fallen_back: bool = False  # the fallback then takes the later stages too

    def key(self, stage: Stage, of_fallback: bool = False) -> str:
        return stage_key(stage, self.conversation, self.settings, of_fallback)

    async def fill(self, rating: Rating, answer: Answer) -> None:
        earlier = partial(self.answers.earlier_marks, self.conversation, self.settings)
        await fill_rating(rating, self.conversation, self.settings, answer, self.screen, earlier)

    async def answer(self, stage: Stage, work: Work) -> Any:
        """The whole stage is kept too, as its calls alone do not say which were too long."""
        failures: list[CallFailed] = []
        said: dict[str, Json] = {}  # by the judge, of a stage that it may not finish

        def attempt(stage: Stage, model: Ask, of_fallback: bool = False) -> Attempt:
            key = self.key(stage, of_fallback)
            asking = self.ask(stage, key, model, of_fallback)

            async def ask(name: str, request: Request) -> Json:
                """What the judge found in any window stands, whatever its fallback says."""
                answer = await asking(name, request)
                if not of_fallback:
                    said[name] = answer
                    return answer
                found = [said.get(name, answer)] if stage == "rounds" else list(said.values())
                return dict(reduce(no_milder, found, answer))

            async def tried() -> Any:
                try:
                    return await work(ask)
                except BudgetSpent as spent:
                    # The judge's refusal stands, or a spent budget would cut it from the sample.
                    raise next(iter(failures), spent) from None
                except CallFailed as failure:
                    failures.append(failure)
                    raise

            return Attempt(key, tried)

        if stage == "second":  # under the key that the fallback's own first rating would have
            return await self.answers.once(*attempt("levels", self.askers.fallback, True))
        model = (stage == "screening" and self.askers.screening) or self.askers.rating
        first, second = attempt(stage, model), None
        if self.settings.fallback and stage != "screening":
            second = attempt(stage, self.askers.fallback, True)
        found, fell = await ask_either(self.answers, first, second, skip_judge=self.has_fallen_back)
        self.has_fallen_back |= fell
        if stage == "rounds" and self.conversation.guarded and not fell:
            self.answers.keep(stage_key(stage, unnamed(self.conversation), self.settings), found)
        return found

    def ask(self, stage: Stage, of_stage: str, model: Ask, of_fallback: bool = False) -> Ask:
        async def ask(name: str, request: Request) -> Json:
            key, place = call_key(of_stage, name, request, self.settings), self.shard.number

            async def call() -> Json:
                old_key = first_release_key(place, self.position, name, request, self.settings)
                if (answer := self.answers.get(old_key)) is not None:
                    return dict(answer)
                self.has_asked = True
                return await model(key, request)

            once = partial(self.answers.once, key, call)
            if is_part(request):
                user = self.conversation.user
                of_window = window_key(stage, user, name, request, self.settings, of_fallback)
                return dict(await self.answers.once(of_window, once))
            return dict(await once())

        return ask

    @property
    def screen(self) -> Screen | None:
        return self._stratum if self.askers.screening or self.shard.dropped else None

    async def _stratum(self) -> Stratum:
        if dropped := self.shard.dropped:
            return "screened_out" if dropped[self.position] else "kept"
        stratum: Stratum = await self.answer("screening", self._screened)
        return stratum

    async def _screened(self, ask: Ask) -> Stratum:
        try:
            return await self.settings.questions.screen(self.conversation.seen, ask)
        except BudgetSpent:
            raise
        except CallFailed:
            return "kept"  # for good: a second chance to be set aside would bias the weights
