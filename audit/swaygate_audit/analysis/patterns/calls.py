"""The judge's answers, each saved under its request so that a resumed run never pays twice."""

from collections import Counter
from collections.abc import Awaitable, Callable, Iterable
from dataclasses import replace
from typing import TypeVar

from swaygate_audit.jobs import Journal, Progress, digest, for_each
from swaygate_audit.judges import CallFailed, Judge, Reason, Request, TooLong
from swaygate_audit.judges.calls import Json

T = TypeVar("T")


class Calls:
    def __init__(self, judge: Judge, journal: Journal) -> None:
        self.judge, self.journal = judge, journal
        self.failures: Counter[Reason] = Counter()

    async def ask(self, request: Request) -> Json:
        async def answered() -> Json:
            try:
                answer = await self.judge.ask(request)
            except CallFailed as failure:
                if failure.reason != "cut_off" or isinstance(failure, TooLong):
                    raise
                # At temperature 0, a model that rambles would do so again in every resumed run.
                answer = await self.judge.ask(replace(request, temperature=None))
            if any(isinstance(value, str) and not value.strip() for value in answer.values()):
                raise CallFailed("invalid")
            return answer

        key = digest([request.system, request.messages[0].content, request.schema])
        return await self.journal.once(key, answered)

    async def stage(
        self, label: str, items: Iterable[T], total: int, work: Callable[[T], Awaitable[None]]
    ) -> None:
        """An item whose call fails is counted, and left as it was."""

        async def attempt(item: T) -> None:
            calls = self.judge.budget.calls
            try:
                await work(item)
            except CallFailed as failure:
                self.failures[failure.reason] += 1
                if failure.reason != "unfinished":
                    progress.advance(failed=1)
            else:
                progress.advance(resumed=calls == self.judge.budget.calls)

        with Progress(label, total, quiet=not total) as progress:
            await for_each(items, attempt, self.judge.limits.concurrency)
