"""Rates one shard. Every engine uses this, and running it again repeats no finished work."""

import asyncio
import threading
from collections import Counter
from collections.abc import AsyncIterator, Iterator
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass

from swaygate_audit.conversation import Conversation, Unreadable
from swaygate_audit.jobs import Journal, Progress, for_each
from swaygate_audit.judges import Budget, BudgetSpent, CallFailed, Endpoint, Judge, Limits, Request
from swaygate_audit.judges.calls import Json
from swaygate_audit.pipeline.questions import Ask
from swaygate_audit.pipeline.rater import Screen, fill_rating, is_settled
from swaygate_audit.pipeline.settings import AuditSettings
from swaygate_audit.pipeline.shards import Shard
from swaygate_audit.pipeline.users import keyed_hash
from swaygate_audit.ratings import Rating
from swaygate_gate.constructs import Stratum

_reading = threading.Lock()  # a compressed file is cheap to read only in order


@dataclass(frozen=True)
class Askers:
    """How a shard's questions get answers. Each is given the answer's key in the journal."""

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
    """Rates what earlier runs left unsettled. If stopped, it still saves a line a record."""
    earlier = shard.saved() or []
    progress.advance(sum(map(is_settled, earlier)), resumed=True)
    if earlier and all(map(is_settled, earlier)):
        return
    ratings: list[Rating] = []
    read_whole = False

    def unsettled() -> Iterator[tuple[int, Conversation]]:
        nonlocal read_whole
        for position, record in enumerate(records):
            if position < len(earlier) and is_settled(earlier[position]):
                ratings.append(earlier[position])
                continue
            ratings.append(shard.unrated(position, record, settings))
            if isinstance(record, Conversation):
                yield position, record
            else:
                progress.advance(failed=1)
        read_whole = True

    with shard.checkpoints.journal(shard.file("calls")) as journal:
        records = shard.selection.records()
        if shard.selection.picks:  # skipping unsampled records would stall the calls in flight
            records = iter(await asyncio.to_thread(_read_ahead, records))
        calls = ShardCalls(shard, settings, askers, journal)

        async def rate(item: tuple[int, Conversation]) -> None:
            position, conversation = item
            rating, screen = ratings[position], calls.screen(position, conversation)
            await fill_rating(rating, conversation, settings, calls.ask(position), screen)
            if rating.get("reason") != "unfinished":
                progress.advance(failed=rating["status"] == "failed")

        remaining = unsettled()
        try:
            await for_each(remaining, rate, askers.at_once)
        finally:
            for _ in (
                remaining
            ):  # adds the records not yet begun, and checks that the logs are unchanged
                pass
            if read_whole:
                shard.save(ratings)
    if all(map(is_settled, ratings)):
        shard.checkpoints.remove(shard.file("calls"))


def _read_ahead(records: Iterator[Conversation | Unreadable]) -> list[Conversation | Unreadable]:
    with _reading:
        return list(records)


@dataclass(frozen=True)
class ShardCalls:
    """A shard's calls, each made only if its journal lacks the answer."""

    shard: Shard
    settings: AuditSettings
    askers: Askers
    journal: Journal

    def ask(self, position: int, judge: Ask | None = None) -> Ask:
        asked = judge or self.askers.rating

        async def ask(name: str, request: Request) -> Json:
            # With the text in the key, an answer is never reused for another text.
            about = f"{self.shard.number}:{position}:{name}:{request.messages[0].content}"
            key = keyed_hash(self.settings.user_key, about)
            return await self.journal.once(key, lambda: asked(key, request))

        return ask

    def screen(self, position: int, conversation: Conversation) -> Screen | None:
        dropped, screener = self.shard.dropped, self.askers.screening
        if dropped is None and screener is None:
            return None

        async def screen() -> Stratum:
            if screener is None:
                return "screened_out" if dropped and dropped[position] else "kept"
            if f"{position}:unscreened" not in self.journal:
                try:
                    return await self.settings.questions.screen(
                        conversation.messages, self.ask(position, screener)
                    )
                except BudgetSpent:
                    raise
                except CallFailed:
                    # Never screened again: a second chance to be set aside would bias the weights.
                    self.journal.put(f"{position}:unscreened", True)
            return "kept"

        return screen
