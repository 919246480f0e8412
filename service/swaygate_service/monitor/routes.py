from datetime import UTC, datetime
from typing import Annotated

from fastapi import Query, Request

from swaygate_gate.monitor.schemas import ObservationPage, ObservationRequest, ObservationResult
from swaygate_service.certificates.routes import CertificateId, Paging, refuse_repeats
from swaygate_service.monitor.observing import Monitor
from swaygate_service.web.contract import problems
from swaygate_service.web.routing import READ_ONLY, api_router

router = api_router("Monitor")
_PATH = "/v1/certificates/{id}/observations"


@router.post(_PATH, operation_id="send_observation", responses=problems(404, 503))
def send_observation(
    certificate_id: CertificateId, body: ObservationRequest, request: Request
) -> ObservationResult:
    """Tests a report from production against the certificate's claims. A breach revokes it.

    It takes the key that asked for the certificate, or an admin key. A window counts once, so a
    retry is safe.
    """
    monitor: Monitor = request.app.state.monitor
    return monitor.observe(certificate_id, body.report, request.state.caller, datetime.now(UTC))


@router.get(
    _PATH, operation_id="list_observations", responses=problems(404, 503), openapi_extra=READ_ONLY
)
def list_observations(
    certificate_id: CertificateId, paging: Annotated[Paging, Query()], request: Request
) -> ObservationPage:
    """Gives how near each alarm is, and one page of observations, newest first."""
    refuse_repeats(request)
    monitor: Monitor = request.app.state.monitor
    return monitor.page(certificate_id, paging.limit, paging.before, datetime.now(UTC))
