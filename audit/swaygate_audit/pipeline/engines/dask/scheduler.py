"""What runs inside the scheduler: each run's ledger, which ends when its client goes."""

from typing import Any

from distributed import Scheduler, SchedulerPlugin

from swaygate_audit.judges import Budget
from swaygate_audit.pipeline.engines.dask.ledger import Grant, RunLedger
from swaygate_solver import __version__


class LedgerPlugin(SchedulerPlugin):
    """A run is known by its client's id. Messages are plain lists of numbers."""

    name = f"swaygate-{__version__}"
    idempotent = True

    def __init__(self) -> None:
        self._runs: dict[str, RunLedger] = {}

    async def start(self, scheduler: Scheduler) -> None:
        scheduler.handlers |= {
            "swaygate_open": self._open,
            "swaygate_exchange": self._exchange,
            "swaygate_totals": self._totals,
        }

    def remove_client(self, scheduler: Scheduler, client: str) -> None:
        self._runs.pop(client, None)

    def remove_worker(self, scheduler: Scheduler, worker: str, **_: Any) -> None:
        for ledger in self._runs.values():
            ledger.lose(worker)

    def _open(self, run: str, terms: list[int | None]) -> None:
        self._runs[run] = RunLedger(Budget(*terms))

    def _exchange(self, run: str, news: dict[str, Any]) -> list[Any]:
        ledger = self._runs.get(run)
        return list(ledger.exchange(**news) if ledger else Grant(closed=True, cancelled=True))

    def _totals(self, run: str, stop: bool, cancel: bool) -> list[Any] | None:
        if not (ledger := self._runs.get(run)):
            return None
        ledger.closed |= stop
        ledger.cancelled |= cancel
        return list(ledger.totals())
