"""What runs on a worker."""

import asyncio
import traceback
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache
from typing import TYPE_CHECKING, Any

from distributed import get_worker

from swaygate_audit.jobs import Progress
from swaygate_audit.jobs.event_loop import run_to_end
from swaygate_audit.judges import Limits
from swaygate_audit.pipeline.engines.dask.ledger import Grant
from swaygate_audit.pipeline.engines.dask.shared_budget import SharedBudget
from swaygate_audit.pipeline.settings import AuditSettings
from swaygate_audit.pipeline.shard_rating import AuditClients, rate_shard
from swaygate_audit.pipeline.shards import Shard
from swaygate_solver import __version__
from swaygate_solver.errors import InvalidInput, SwaygateError, Unavailable

if TYPE_CHECKING:
    from swaygate_audit.pipeline.local_screening import Scores
    from swaygate_audit.pipeline.screening import Screener

SCHEDULER_LOST = "the connection to the scheduler was lost"
TIMEOUT = 60  # seconds, for the scheduler's answer


@dataclass(frozen=True)
class Task:
    """Dask logs a task's arguments and sends its errors to the scheduler. Both could quote a
    conversation or a key, so this hides the first, and returns errors in our own words."""

    function: Callable[[Any], Any] = field(repr=False)
    item: Any = field(repr=False)
    version: str = __version__

    def __call__(self) -> Any:
        if self.version != __version__:
            return InvalidInput(f"a worker has Swaygate {__version__}, not {self.version}")
        try:
            return self.function(self.item)
        except InvalidInput as error:
            return InvalidInput(f"on a worker: {error}")
        except SwaygateError as error:
            return Unavailable(str(error))
        except ModuleNotFoundError as error:
            return Unavailable(f'a worker lacks {error.name}: install the "cluster" extra there')
        except Exception as error:
            if isinstance(error, OSError) and error.strerror:
                return Unavailable(f"on a worker: {error.filename or 'storage'}: {error.strerror}")
            frame = traceback.extract_tb(error.__traceback__)[-1]
            place = f"{type(error).__name__} in {frame.name}, line {frame.lineno}"
            return Unavailable(f"internal error on a worker: {place}")


def score(shard: Shard) -> "Scores":
    from swaygate_audit.pipeline.local_screening import score_shard

    return score_shard(shard, _screener, Progress("", quiet=True))


@cache
def _screener() -> "Screener":
    from swaygate_audit.pipeline.screening import Screener

    return Screener.load()


def rate(run: str, settings: AuditSettings, limits: Limits, shard: Shard) -> dict[str, int]:
    """The failed calls, by model and cause."""
    worker, progress = get_worker(), Progress("", quiet=True)

    async def send(news: dict[str, Any]) -> Grant:
        answer = worker.scheduler.swaygate_exchange(run=run, news=news)
        return Grant(*await asyncio.wait_for(answer, TIMEOUT))

    async def exchange(news: dict[str, Any]) -> Grant:
        news |= {"worker": worker.address, "shard": shard.number, "counts": progress.counts}
        try:
            loop = worker.loop.asyncio_loop  # type: ignore[attr-defined]
            return await asyncio.wrap_future(asyncio.run_coroutine_threadsafe(send(news), loop))
        except (OSError, RuntimeError):
            raise Unavailable(SCHEDULER_LOST) from None

    budget = SharedBudget(exchange)
    clients = AuditClients(settings, limits, budget)

    async def work() -> None:
        async with clients.connected() as askers:
            await rate_shard(shard, settings, askers, progress)

    async def supervised() -> None:
        task = asyncio.create_task(work())
        await budget.serve(task)
        if not task.cancelled():
            task.result()

    run_to_end(supervised())
    return dict(clients.troubles)
