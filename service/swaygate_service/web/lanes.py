"""Each kind of request has its own threads and memory, so that none waits behind another kind."""

from collections.abc import Callable
from typing import Final, TypeVar

from anyio import CapacityLimiter, Semaphore, to_thread
from fastapi import HTTPException

Result = TypeVar("Result")
THREADS: Final = 2
PARSED_BODIES: Final = 4
WAITING_BYTES: Final = 128 * 1024 * 1024


class Lane:
    def __init__(self, most_bytes: int | None = None) -> None:
        self._most_bytes = most_bytes
        self._threads = CapacityLimiter(THREADS)
        self._held_bytes = 0
        # A parsed body takes many times its size, so large ones wait their turn as bytes.
        self.parsed_bodies = Semaphore(PARSED_BODIES)

    async def run(self, work: Callable[[], Result]) -> Result:
        """Runs long arithmetic off the event loop, so that other requests are still answered."""
        return await to_thread.run_sync(work, limiter=self._threads)

    def hold(self, size: int) -> None:
        if self._held_bytes + size > (self._most_bytes or WAITING_BYTES):
            raise HTTPException(503, "too many large requests of this kind are waiting")
        self._held_bytes += size

    def release(self, size: int) -> None:
        self._held_bytes -= size
