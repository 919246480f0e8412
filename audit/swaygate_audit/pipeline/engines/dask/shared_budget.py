"""A worker's side of the ledger: no request is sent until the ledger has granted it."""

import asyncio
from collections import deque
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Any

from swaygate_audit.judges import Budget, BudgetSpent
from swaygate_audit.pipeline.engines.dask.ledger import Grant

HEARTBEAT = 0.5  # seconds; the longest that a worker goes without news of its run

Exchange = Callable[[dict[str, Any]], Awaitable[Grant]]


class SharedBudget(Budget):
    """One message at a time carries all that has happened since the last."""

    def __init__(self, exchange: Exchange) -> None:
        super().__init__()
        self._exchange = exchange
        self._waiting: deque[tuple[int, asyncio.Future[bool]]] = deque()
        self._reserved = self._used = 0
        self._pause = 0.0
        self._news = asyncio.Event()

    async def reserve(self, tokens: int) -> None:
        if not self.spent:
            granted = asyncio.get_running_loop().create_future()
            self._waiting.append((tokens, granted))
            self._news.set()
            if await granted:
                return
        raise BudgetSpent

    def settle(self, reserved: int, used: int) -> None:
        self._reserved += reserved
        self._used += used
        self._news.set()

    def announce_pause(self, seconds: float) -> None:
        self._pause = max(self._pause, seconds)

    async def serve(self, work: asyncio.Task[None]) -> None:
        """Until `work` ends. It is cancelled if its run is, or if the ledger is out of reach."""
        work.add_done_callback(lambda _: self._news.set())
        try:
            while not work.done():
                grant = await self._report()
                if grant.cancelled:
                    break
                await asyncio.sleep(min(grant.wait, HEARTBEAT))
                if not self._waiting:
                    with suppress(TimeoutError):
                        await asyncio.wait_for(self._news.wait(), HEARTBEAT)
        finally:
            work.cancel()
            await asyncio.gather(work, return_exceptions=True)
        self._waiting.clear()
        await self._report()

    async def _report(self) -> Grant:
        self._news.clear()
        wanted = [tokens for tokens, _ in self._waiting]
        news = {"settled": [self._reserved, self._used], "wanted": wanted, "pause": self._pause}
        self._reserved, self._used, self._pause = 0, 0, 0.0
        grant = await self._exchange(news)
        self.spent |= grant.closed
        for number in range(len(self._waiting) if grant.closed else grant.granted):
            tokens, granted = self._waiting.popleft()
            if not granted.cancelled():
                granted.set_result(number < grant.granted)
            elif number < grant.granted:
                self.settle(tokens, 0)
        return grant
