"""Limits on the requests and tokens of one run, in all and a minute. Judges can share them."""

import asyncio
import math
import time

from swaygate_audit.judges.calls import BYTES_PER_TOKEN, BudgetSpent

_CATCH_UP = 0.1  # seconds of unused rate that may be made up, since no timer is punctual


def likely_most(body: bytes, reply_tokens: int) -> int:
    """The tokens to reserve for a request."""
    return len(body) // BYTES_PER_TOKEN * 3 // 2 + reply_tokens


class _Rate:
    """Spreads use evenly, as providers enforce a minute's limit over much shorter spans."""

    def __init__(self, per_minute: int | None) -> None:
        self._seconds_each = 60 / per_minute if per_minute else 0
        self.free_at = -math.inf

    def charge(self, amount: int, now: float) -> None:
        self.free_at = max(self.free_at, now - _CATCH_UP) + amount * self._seconds_each


class Budget:
    """A request holds its highest likely cost until it ends, so those in flight do not overrun."""

    def __init__(
        self,
        max_calls: int | None = None,
        max_tokens: int | None = None,
        calls_a_minute: int | None = None,
        tokens_a_minute: int | None = None,
    ) -> None:
        self.terms = max_calls, max_tokens, calls_a_minute, tokens_a_minute
        self.max_calls = max_calls
        self.max_tokens = max_tokens
        self.calls = 0
        self.tokens = 0
        self.spent = False
        self._held = 0
        self._call_rate, self._token_rate = _Rate(calls_a_minute), _Rate(tokens_a_minute)
        self._settled = asyncio.Event()

    async def reserve(self, tokens: int) -> None:
        while wait := self.try_reserve(tokens):
            if wait == math.inf:
                await self._settled.wait()
            else:
                await asyncio.sleep(min(wait, 1))  # a settlement may shorten it

    def try_reserve(self, tokens: int) -> float:
        """0 if reserved. Else the seconds to wait: infinite if a request must end first."""
        has_room = self.max_tokens is None or self.tokens + self._held + tokens <= self.max_tokens
        if self._held and not self.spent and not has_room:
            return math.inf
        if self.spent or self.calls == self.max_calls or not has_room:
            self.spent = True
            raise BudgetSpent
        now = time.monotonic()
        if (wait := max(self._call_rate.free_at, self._token_rate.free_at) - now) > 0:
            return wait
        self._call_rate.charge(1, now)
        self._token_rate.charge(tokens, now)
        self.calls += 1
        self._held += tokens
        return 0

    def settle(self, reserved: int, used: int) -> None:
        self._held -= reserved
        self.tokens += used
        self._token_rate.charge(used - reserved, time.monotonic())
        self._settled.set()
        # An event that was awaited is tied to its loop, and a later stage runs in another.
        self._settled = asyncio.Event()

    def announce_pause(self, seconds: float) -> None:
        """A server asked for a pause. A judge obeys by itself; Dask's budget passes it on."""
