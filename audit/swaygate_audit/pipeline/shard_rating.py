"""Rates one shard. Every engine uses this, and asks nothing that the folder has kept."""

import asyncio
import threading
from collections import Counter
from collections.abc import AsyncIterator, Iterator, Sequence
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass
from typing import Any

from swaygate_audit.conversation import Conversation, Unreadable
from swaygate_audit.jobs import Progress, for_each
from swaygate_audit.judges import Budget, BudgetSpent, CallFailed, Endpoint, Judge, Limits, Request
from swaygate_audit.judges.calls import Json
from swaygate_audit.pipeline.answer_keys import call_key, first_release_key, stage_key
from swaygate_audit.pipeline.answers import KEPT, Answers, journal_name, open_answers
from swaygate_audit.pipeline.questions import Ask
from swaygate_audit.pipeline.rater import Screen, Stage, Work, fill_rating, is_unfinished
from swaygate_audit.pipeline.settings import AuditSettings
from swaygate_audit.pipeline.shards import Shard
from swaygate_audit.ratings import Rating
from swaygate_gate.constructs import Stratum

_reading = threading.Lock()  # a compressed file is cheap to read only in order


@dataclass(frozen=True)
class Askers:
    """How a shard's questions get answers. Each is given the key under which its answer is kept."""

    rating: Ask
    screening: Ask | None
    at_once: int = 1


class AuditClients:
    """The judge and any LLM screener, called directly rather than in batches."""

    def __init__(self, settings: AuditSettings, limits: Limits, budget: Budget) -> None:
        self.rating = Judge(settings.judge, limits, budget)
        screener = settings.screener
        self.screening = Judge(screener, limits, budget) if isinstance(screener, Endpoint) else None

    @property
    def troubles(self) -> Counter[str]:
        return self.rating.troubles + (self.screening.troubles if self.screening else Counter())

    @asynccontextmanager
    async def connected(self) -> AsyncIterator[Askers]:
        async with AsyncExitStack() as stack:

            async def asking(judge: Judge) -> Ask:
                await stack.enter_async_context(judge)
                return lambda _, request: judge.ask(request)

            screening = await asking(self.screening) if self.screening else None
            yield Askers(await asking(self.rating), screening, self.rating.limits.concurrency)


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
            await fill_rating(rating, conversation, settings, calls.answer, calls.screen)
            if not is_unfinished(rating):
                progress.advance(failed=rating["status"] == "failed", resumed=not calls.has_asked)

        remaining = unfinished()
        try:
            await for_each(remaining, rate, askers.at_once)
        finally:
            for _ in remaining:  # adds the records not yet begun, and checks the logs' digests
                pass
            if read_whole:
                shard.save(ratings)


async def rate_from_answers(shards: Sequence[Shard], settings: AuditSettings) -> None:
    """Gives what a stopped run never reached the ratings that are already paid for."""

    async def unanswered(_: str, request: Request) -> Json:
        raise BudgetSpent

    askers = Askers(unanswered, unanswered if isinstance(settings.screener, Endpoint) else None)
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

    def key(self, stage: Stage) -> str:
        return stage_key(stage, self.conversation, self.settings)

    async def answer(self, stage: Stage, work: Work) -> Any:
        """The whole stage is kept too, as its calls alone do not say which were too long."""
        key = self.key(stage)
        model = (stage == "screening" and self.askers.screening) or self.askers.rating
        return await self.answers.once(key, lambda: work(self.ask(key, model)))

    def ask(self, of_stage: str, model: Ask) -> Ask:
        async def ask(name: str, request: Request) -> Json:
            key, place = call_key(of_stage, name, request, self.settings), self.shard.number

            async def call() -> Json:
                old_key = first_release_key(place, self.position, name, request, self.settings)
                if (answer := self.answers.get(old_key)) is not None:
                    return dict(answer)
                self.has_asked = True
                return await model(key, request)

            return dict(await self.answers.once(key, call))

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
            return await self.settings.questions.screen(self.conversation.messages, ask)
        except BudgetSpent:
            raise
        except CallFailed:
            return "kept"  # for good: a second chance to be set aside would bias the weights
