"""A resumable job: stages of calls to models, whose answers outlast an outage or Ctrl-C."""

from collections import Counter
from collections.abc import Awaitable, Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from contextlib import AsyncExitStack, contextmanager
from dataclasses import dataclass, field
from itertools import takewhile
from typing import TypeVar

from swaygate_audit.jobs.checkpoints import Checkpoints, open_checkpoints
from swaygate_audit.jobs.event_loop import run_to_end
from swaygate_audit.jobs.journal import Journal
from swaygate_audit.jobs.pool import for_each
from swaygate_audit.jobs.progress import Progress
from swaygate_audit.jobs.store import Store
from swaygate_audit.judges import Budget, CallFailed, ModelClient, Reason
from swaygate_solver.errors import InvalidInput, Unavailable

T = TypeVar("T")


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

    @property
    def is_whole(self) -> bool:
        return not self.failures and self.stopped_by is None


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
        undone = [key for key in items if key not in journal]
        self.failures.update(dict.fromkeys(undone, "unfinished"))

        async def save(key: str) -> None:
            journal.put(key, await work(key, items[key]))

        affordable = takewhile(lambda _: not self.budget.spent, undone)
        await self.stage(label, affordable, len(items), save, resumed=len(items) - len(undone))

    def ending(self, *, ever_answered: bool) -> Ending:
        troubles = sum((model.troubles for model in self.models), Counter[str]())
        failures, budget = Counter[str](self.failures.values()), self.budget
        cost = budget.calls, budget.tokens
        return Ending(failures, self.stopped_by, budget.spent, troubles, *cost, ever_answered)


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
        yield Job(checkpoints, budget, models)
