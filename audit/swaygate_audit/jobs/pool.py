"""Runs one coroutine for each of many items, a few at a time."""

import asyncio
from collections.abc import Awaitable, Callable, Iterable
from typing import TypeVar

from swaygate_solver.errors import Unavailable

T = TypeVar("T")


async def for_each(
    items: Iterable[T], work: Callable[[T], Awaitable[object]], at_once: int
) -> None:
    """Takes items only as workers come free, and raises the first error as it is.

    After `Unavailable` no item is begun, but those under way finish, as their calls are paid for.
    """
    remaining = iter(items)
    outages: list[Unavailable] = []

    async def worker() -> None:
        for count, item in enumerate(remaining):
            try:
                await work(item)
            except Unavailable as outage:
                outages.append(outage)
            if outages:
                return
            if count % 64 == 63:
                await asyncio.sleep(0)  # work that never waits must still let Ctrl-C in

    workers = [asyncio.create_task(worker()) for _ in range(at_once)]
    try:
        await asyncio.gather(*workers)
    finally:
        for task in workers:
            task.cancel()
        await asyncio.gather(*workers, return_exceptions=True)
    if outages:
        raise outages[0]
