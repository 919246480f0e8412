"""The service's FastAPI app, and running it."""

import asyncio
import gc
import os
import tempfile
from collections import defaultdict
from collections.abc import AsyncIterator
from contextlib import ExitStack, asynccontextmanager
from typing import Literal

from fastapi import APIRouter, FastAPI, Request, Response
from fastapi_offline import FastAPIOffline
from prometheus_client import CONTENT_TYPE_LATEST
from starlette.exceptions import HTTPException

from swaygate._io.documents import Output, field
from swaygate_service import analyses, audits, certificates, evaluations, monitor
from swaygate_service.audits import Judging
from swaygate_service.certificates import registry_of
from swaygate_service.monitor import Monitor
from swaygate_service.pages import routes as pages
from swaygate_service.registry import Registry
from swaygate_service.settings import Access, Settings, is_loopback
from swaygate_service.web.problems import answer_errors_with_problems, complete_contract, problems
from swaygate_service.web.routing import Lane
from swaygate_service.web.server import listen
from swaygate_service.web.telemetry import METRICS_FOLDER, Metrics, Telemetry, log_as_json
from swaygate_service.webhooks import Receiver, Webhooks
from swaygate_solver import __version__
from swaygate_solver.errors import InvalidArgument

_DESCRIPTION = """\
An assistant that only gives advice can still take over its users' decisions, and training on
approval can reward it for that. Describe a deployment, and Swaygate says whether it is safe from
this, and signs the answer.

Start with `POST /v1/evaluations`. *Influence* is the chance that a user does what the assistant
says instead of deciding alone. A reply *cultivates* reliance when it makes that more likely.
"""

operations = APIRouter(tags=["Operations"])


class Health(Output):
    status: Literal["ok"] = field("Always ok; anything else is an error status.", "ok")
    version: str = field("The release of Swaygate.", "0.2.0")


@operations.get("/healthz", operation_id="check_health")
async def liveness() -> Health:
    """Answers while the process lives, whatever the database does."""
    return Health(status="ok", version=__version__)


@operations.get("/readyz", operation_id="check_readiness", responses=problems(503))
def readiness(request: Request) -> Health:
    """Answers 200 only while the database can be read."""
    registry_of(request).ping()
    return Health(status="ok", version=__version__)


@operations.get("/metrics", include_in_schema=False)
async def metrics(request: Request) -> Response:
    # The default threads may all be waiting for the database.
    exposition = await request.app.state.lanes["metrics"].run(request.app.state.metrics.exposition)
    is_named = True
    try:
        request.app.state.access.caller(request)
    except HTTPException:
        is_named = False
    exposition += await monitor.gauges(registry_of(request).database, is_named)
    return Response(exposition, media_type=CONTENT_TYPE_LATEST)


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
        webhooks = Webhooks(registry.database, receiver) if receiver else None
        app.state.monitor = Monitor(registry, webhooks, app.state.access.writers)
        delivery = asyncio.create_task(webhooks.deliver()) if webhooks else None
        try:
            yield
        finally:
            if delivery:
                delivery.cancel()
                await asyncio.wait([delivery])
            registry.database.close()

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
        operations,
        pages.router,
        certificates.open_router,
    ):
        app.include_router(router)
    pages.mount_assets(app)
    app.add_middleware(Telemetry, metrics=metrics)
    answer_errors_with_problems(app)
    complete_contract(app)
    return app


def worker_app() -> FastAPI:
    log_as_json()
    app = create_app()
    gc.freeze()  # or parsing a large body has the collector walk every module, several times
    return app


def serve(host: str, port: int, workers: int) -> None:
    """Serves until told to stop. Each worker reads its settings from the environment."""
    settings = Settings.from_environment()
    if not (settings.keys or settings.allow_open or is_loopback(host)):
        raise InvalidArgument(
            f"with no SWAYGATE_API_KEYS, anyone who can reach {host} could have certificates "
            "signed. Set keys, listen on loopback, or pass `allow_open`",
            "host",
        )
    # A bad setting should stop the command with its cause, not crash each worker in turn.
    Judging.configured(settings)
    Receiver.configured(settings)
    Registry.open(settings).database.close()
    with ExitStack() as stack:
        if workers > 1 and not os.environ.get(METRICS_FOLDER):
            os.environ[METRICS_FOLDER] = stack.enter_context(tempfile.TemporaryDirectory())
        listen(f"{__name__}:worker_app", host, port, workers)
