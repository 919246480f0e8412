from typing import Literal

from fastapi import APIRouter, Request, Response
from prometheus_client import CONTENT_TYPE_LATEST

from swaygate_gate.documents.schema import Output, field
from swaygate_service.certificates.routes import registry_of
from swaygate_service.monitor import gauges
from swaygate_service.web.contract import problems
from swaygate_solver import __version__

router = APIRouter(tags=["Operations"])


class Health(Output):
    status: Literal["ok"] = field("Always ok; anything else is an error status.", "ok")
    version: str = field("The release of Swaygate.", "0.1.0")


@router.get("/healthz", operation_id="check_health")
async def liveness() -> Health:
    """Answers while the process lives, whatever the database does."""
    return Health(status="ok", version=__version__)


@router.get("/readyz", operation_id="check_readiness", responses=problems(503))
def readiness(request: Request) -> Health:
    """Answers 200 only while the database can be read."""
    registry_of(request).store.ping()
    return Health(status="ok", version=__version__)


@router.get("/metrics", include_in_schema=False)
async def metrics(request: Request) -> Response:
    # The default threads may all be waiting for the database.
    exposition = await request.app.state.lanes["metrics"].run(request.app.state.metrics.exposition)
    exposition += await gauges.exposition(registry_of(request).store.database)
    return Response(exposition, media_type=CONTENT_TYPE_LATEST)
