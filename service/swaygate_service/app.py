"""The FastAPI app."""

import asyncio
from collections import defaultdict
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from fastapi import FastAPI
from fastapi_offline import FastAPIOffline

from swaygate_service import health
from swaygate_service.analyses import routes as analyses
from swaygate_service.audits import routes as audits
from swaygate_service.audits.judging import Judging
from swaygate_service.certificates import routes as certificates
from swaygate_service.certificates.registry import Registry
from swaygate_service.evaluations import routes as evaluations
from swaygate_service.monitor import routes as monitor
from swaygate_service.monitor.observing import Monitor
from swaygate_service.monitor.webhooks import Receiver, Webhooks
from swaygate_service.pages import routes as pages
from swaygate_service.settings import Settings
from swaygate_service.web.access import Access
from swaygate_service.web.contract import complete_contract
from swaygate_service.web.lanes import Lane
from swaygate_service.web.observing import Metrics, Observed
from swaygate_service.web.problems import answer_errors_with_problems
from swaygate_solver import __version__

_DESCRIPTION = """\
An assistant that only gives advice can still take over its users' decisions, and training on
approval can reward it for that. Describe a deployment, and Swaygate says whether it is safe from
this, and signs the answer.

Start with `POST /v1/evaluations`. *Influence* is the chance that a user does what the assistant
says instead of deciding alone. A reply *cultivates* reliance when it makes that more likely.
"""


def create_app(settings: Settings | None = None) -> FastAPI:
    """The database and the keys are opened when the app starts, not here."""
    chosen, metrics = settings or Settings.from_environment(), Metrics()

    @asynccontextmanager
    async def lifespan(app: FastAPI) -> AsyncIterator[None]:
        app.state.judging = Judging.configured(chosen)
        receiver = Receiver.configured(chosen)
        app.state.registry = registry = Registry.open(chosen)
        app.state.access, app.state.metrics = Access(chosen), metrics
        app.state.lanes = defaultdict(Lane)
        webhooks = Webhooks(registry.store.database, receiver) if receiver else None
        app.state.monitor = Monitor(registry, webhooks)
        delivery = asyncio.create_task(webhooks.deliver()) if webhooks else None
        try:
            yield
        finally:
            if delivery:
                delivery.cancel()
                await asyncio.wait([delivery])
            registry.store.close()

    app = FastAPIOffline(
        title="Swaygate",
        summary="The release gate for human agency",
        description=_DESCRIPTION,
        version=__version__,
        lifespan=lifespan,
        redoc_url=None,
        separate_input_output_schemas=False,
        swagger_ui_parameters={"validatorUrl": None},
        telemetry={"logs": False},  # FastAPI's own would quote errors' messages
    )
    for router in (
        evaluations.router,
        analyses.router,
        certificates.router,
        monitor.router,
        audits.rating_router,
        audits.router,
        health.router,
        pages.router,
        certificates.open_router,
    ):
        app.include_router(router)
    pages.mount_assets(app)
    app.add_middleware(Observed, metrics=metrics)
    answer_errors_with_problems(app)
    complete_contract(app)
    return app
