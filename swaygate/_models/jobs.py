"""A resumable job: stages of calls to models, whose answers outlast an outage or Ctrl-C."""

import asyncio
import json
import shutil
import signal
import sys
import threading
from collections import Counter
from collections.abc import (
    Awaitable,
    Callable,
    Coroutine,
    Hashable,
    Iterable,
    Iterator,
    Mapping,
    Sequence,
)
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import AsyncExitStack, ExitStack, contextmanager, suppress
from dataclasses import dataclass, field, replace
from itertools import takewhile
from typing import Any, Self, TypeVar

from tqdm import tqdm

from swaygate._constructs import Reason
from swaygate._models.budget import Budget
from swaygate._models.calls import CallFailed, Usage
from swaygate._models.checkpoints import Checkpoints, Journal, Store, open_checkpoints
from swaygate._models.client import ModelClient
from swaygate_solver.errors import InvalidInput, Unavailable

T = TypeVar("T")

BLOCKED = "blocked"  # a refusal by the provider of the model under test, which no judge can mend

_SERVED = "served.json"  # its version, why its answers are spoilt, and the names that answered
_WITH_TOTAL = "{desc}: {n_fmt} of {total_fmt}{postfix}, {rate_fmt}, {remaining} left"
_WITHOUT_TOTAL = "{desc}: {n_fmt}{postfix}, {rate_fmt}"


def _loop_is_running() -> bool:
    with suppress(RuntimeError):
        return asyncio.get_running_loop().is_running()
    return False


@contextmanager
def interruptible() -> Iterator[None]:
    """Makes Ctrl-C raise. A loop's own handler leaves it to that loop, which we are blocking."""
    in_main_thread = threading.current_thread() is threading.main_thread()
    with ExitStack() as stack:
        if in_main_thread and _loop_is_running() and callable(signal.getsignal(signal.SIGINT)):
            handler = signal.signal(signal.SIGINT, signal.default_int_handler)
            stack.callback(signal.signal, signal.SIGINT, handler)
        yield


def run_to_end(coroutine: Coroutine[Any, Any, T]) -> T:
    """Its result, even where an event loop is running already, as in a notebook.

    Ctrl-C cancels it, lets it clean up, and then raises `KeyboardInterrupt`.
    """
    if not _loop_is_running():
        return asyncio.run(coroutine)
    loop = asyncio.new_event_loop()
    task = loop.create_task(coroutine)

    def run_loop() -> None:
        with asyncio.Runner(loop_factory=lambda: loop) as runner:
            runner.run(asyncio.wait([task]))

    with interruptible(), ThreadPoolExecutor(1) as thread:
        try:
            running = thread.submit(run_loop)
            while not running.done():
                wait([running], timeout=0.1)  # on Windows, Ctrl-C cannot break an endless wait
        finally:
            with suppress(RuntimeError):  # the loop is closed if the task has ended
                loop.call_soon_threadsafe(task.cancel)
    return task.result()


async def for_each(
    items: Iterable[T],
    work: Callable[[T], Awaitable[object]],
    at_once: int,
    may_begin: Callable[[int], bool] = lambda _: True,
) -> None:
    """Takes items only as workers come free, and raises the first error as it is.

    After `Unavailable` no item is begun, but those under way finish, as their calls are paid for.
    A worker leaves once `may_begin` is false of the number of workers before it.
    """
    remaining = iter(items)
    outages: list[Unavailable] = []

    async def worker(number: int) -> None:
        for count, item in enumerate(remaining if may_begin(number) else ()):
            try:
                await work(item)
            except Unavailable as outage:
                outages.append(outage)
            if outages or not may_begin(number):
                return
            if count % 64 == 63:
                await asyncio.sleep(0)  # work that never waits must still let Ctrl-C in

    workers = [asyncio.create_task(worker(number)) for number in range(at_once)]
    try:
        await asyncio.gather(*workers)
    finally:
        for task in workers:
            task.cancel()
        await asyncio.gather(*workers, return_exceptions=True)
    if outages:
        raise outages[0]


class _LogLines:
    """Gives each drawing of a bar its own line, as a log cannot be redrawn."""

    def write(self, text: str) -> None:
        if text.strip():
            print(text.strip(), file=sys.stderr, flush=True)


class Progress:
    """A bar on a terminal. A log gets a line every ten seconds, and one at the end."""

    def __init__(self, label: str, total: int | None = None, *, quiet: bool = False) -> None:
        self.counts = 0, 0, 0  # done, failed and resumed
        is_terminal = sys.stderr.isatty()
        layout = _WITHOUT_TOTAL if total is None else _WITH_TOTAL
        interval = 0.2 if is_terminal else 10
        self._bar = tqdm(
            desc=label,
            total=total,
            disable=quiet,
            file=sys.stderr if is_terminal else _LogLines(),
            bar_format=f"{layout} {{bar}}" if is_terminal and total else layout,
            # tqdm alone draws nothing on a terminal that states no size, as some in CI do.
            ncols=shutil.get_terminal_size().columns - 1 if is_terminal else None,
            nrows=20,
            delay=interval,
            mininterval=interval,
            miniters=0,
            smoothing=0,
        )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._bar.delay = 0  # or work that ends within the delay would get no last line
        self._bar.close()

    def advance(self, count: int = 1, *, failed: int = 0, resumed: bool = False) -> None:
        """Work that an earlier run did is `resumed`: it counts as done, but not toward the rate."""
        done, failures, earlier = self.counts
        self.update(done + count, failures + failed, earlier + count if resumed else earlier)

    def update(self, done: int, failed: int, resumed: int) -> None:
        self.counts = done, failed, resumed
        self._bar.initial = resumed
        self._bar.postfix = f"{failed} failed" if failed else None
        self._bar.update(done - self._bar.n)


@dataclass(frozen=True)
class Ending:
    """How one run of a job ended."""

    failures: Counter[str]  # by reason
    stopped_by: Unavailable | KeyboardInterrupt | None
    budget_spent: bool
    troubles: Counter[str]  # failed calls, by model and cause: "… answered HTTP 500"
    calls: int
    tokens: int
    ever_answered: bool  # in this run, or in one that it resumed
    usage: Usage = field(default_factory=Usage)

    @property
    def is_whole(self) -> bool:
        return not (self.failures or self.budget_spent) and self.stopped_by is None

    def with_blocked(self, count: int) -> "Ending":
        """Tells so many of the refusals from a judge's."""
        return replace(self, failures=self.failures + Counter({BLOCKED: count, "refusal": -count}))

    def after(self, earlier: "Ending") -> "Ending":
        """This job's ending, with the costs and troubles of the job that it followed."""
        return replace(
            self,
            troubles=earlier.troubles + self.troubles,
            calls=earlier.calls + self.calls,
            tokens=earlier.tokens + self.tokens,
            usage=earlier.usage + self.usage,
        )


@dataclass
class Job:
    checkpoints: Checkpoints
    budget: Budget
    models: Sequence[ModelClient]  # those that `run` connects; they share the budget
    failures: dict[Hashable, Reason] = field(default_factory=dict, repr=False)  # by item
    stopped_by: Unavailable | KeyboardInterrupt | None = None

    @contextmanager
    def stoppable(self) -> Iterator[None]:
        """An outage or Ctrl-C ends only this block, so that what was done can be written."""
        try:
            yield
        except (Unavailable, KeyboardInterrupt) as stop:
            self.stopped_by = stop

    def run(self, stages: Callable[[], Awaitable[None]]) -> None:
        async def connected() -> None:
            async with AsyncExitStack() as stack:
                for model in self.models:
                    await stack.enter_async_context(model)
                await stages()

        with self.stoppable():
            run_to_end(connected())

    async def stage(
        self,
        label: str,
        items: Iterable[T],
        total: int,
        work: Callable[[T], Awaitable[object]],
        key: Callable[[T], Hashable] = lambda item: item,
        resumed: int = 0,
    ) -> None:
        """Does `work` on each item. One whose call fails goes in `failures`, under its `key`."""

        async def attempt(item: T) -> None:
            calls = self.budget.calls
            try:
                await work(item)
            except CallFailed as failure:
                self.failures[key(item)] = failure.reason
                if failure.reason != "unfinished":
                    progress.advance(failed=1)
            else:
                self.failures.pop(key(item), None)
                progress.advance(resumed=calls == self.budget.calls)

        with Progress(label, total, quiet=not total) as progress:
            progress.advance(resumed, resumed=True)
            await for_each(items, attempt, sum(model.limits.concurrency for model in self.models))

    async def saved_stage(
        self,
        label: str,
        items: Mapping[str, T],
        work: Callable[[str, T], Awaitable[object]],
        journal: Journal,
    ) -> None:
        """Saves each result. However it ends, each key is then in `journal` or in `failures`."""
        undone = [key for key in items if journal.get(key) is None]
        self.failures.update(dict.fromkeys(undone, "unfinished"))

        async def save(key: str) -> None:
            journal.put(key, await work(key, items[key]))

        affordable = takewhile(lambda _: not self.budget.spent, undone)
        await self.stage(label, affordable, len(items), save, resumed=len(items) - len(undone))

    def ending(self, *, ever_answered: bool) -> Ending:
        return Ending(
            failures=Counter(self.failures.values()),
            stopped_by=self.stopped_by,
            budget_spent=self.budget.spent,
            troubles=sum((model.troubles for model in self.models), Counter[str]()),
            calls=self.budget.calls,
            tokens=self.budget.tokens,
            ever_answered=ever_answered,
            usage=self.budget.usage,
        )


@contextmanager
def open_job(
    out: Store,
    folder: str,
    identity: Mapping[str, object],
    budget: Budget,
    models: Sequence[ModelClient],
    restart: bool = False,
    results: Sequence[str] = (),
    private: bool = False,
) -> Iterator[Job]:
    """Resumes the job whose checkpoints are in `folder` within `out`, or begins it.

    `results` are the files that it will write, the main one first. Old ones are removed, so that
    none passes for the result of a killed run. `open_checkpoints` explains the other arguments.
    """
    if not restart and results and out.exists(results[0]) and not out.child(folder).sizes():
        raise InvalidInput(
            f"{out.child(results[0])} exists. Choose another `out`, or give `restart`"
        )
    with open_checkpoints(out.child(folder), identity, restart, private) as checkpoints:
        for name in results:
            out.remove(name)
        with _keeping_served(checkpoints, models, out, results):
            yield Job(checkpoints, budget, models)


@contextmanager
def _keeping_served(
    checkpoints: Checkpoints, models: Sequence[ModelClient], out: Store, results: Sequence[str]
) -> Iterator[None]:
    """Or a run that resumes would take a gateway's fallback for an alias.

    Only for a job that tests a release, where a few of another's answers can hide a rise.
    """
    tested = [model.served for model in models if model.endpoint.is_under_test]
    if tested and (kept := checkpoints.read(_SERVED)):
        _, cause, names = json.loads(kept)
        if cause:
            raise InvalidInput(cause)
        for served, name in zip(tested, names, strict=False):
            served.first = name
    try:
        yield
    finally:
        spoilt = next(filter(None, (model.served.spoilt for model in models if tested)), "")
        for name in results if spoilt else ():
            out.remove(name)
        names = [served.first for served in tested]
        if any(names) or spoilt:
            checkpoints.write(_SERVED, json.dumps([1, spoilt, names]).encode())
