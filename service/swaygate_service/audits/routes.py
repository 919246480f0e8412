from collections.abc import Mapping
from typing import Any, Final

from fastapi import HTTPException, Request, Response

from swaygate_service.audits import schemas
from swaygate_service.audits.judging import Judging
from swaygate_service.web.body_limits import BodyLimits
from swaygate_service.web.contract import problems
from swaygate_service.web.routing import (
    READ_ONLY,
    GuardedRoute,
    api_router,
    computed,
    json_response,
)

_MAX_BYTES: Final = 8 * 1024 * 1024


class _RatingRoute(GuardedRoute):
    limits = BodyLimits(_MAX_BYTES, max_string_bytes=_MAX_BYTES)

    def lane_name(self) -> str:
        return "Ratings"  # they wait for the judge, which reports need not

    def require_on(self, request: Request) -> None:
        if request.app.state.judging is None:
            detail = "rating is off until this server's operator sets SWAYGATE_JUDGE"
            raise HTTPException(404, detail)


class _ReportRoute(GuardedRoute):
    # A string may be parsed in its turn, as a table's export holds `rounds` as JSON in a cell.
    limits = BodyLimits(_MAX_BYTES, max_weight=2_600_000, max_string_bytes=1024 * 1024)


rating_router = api_router("Audits", _RatingRoute)
router = api_router("Audits", _ReportRoute)


@rating_router.post(
    "/v1/ratings", operation_id="rate", response_model=schemas.Ratings, responses=problems(404, 503)
)
async def rate(body: schemas.RatingsRequest, request: Request) -> Response:
    """Rates a few conversations with the server's judge. It is a 404 until one is set."""
    judging: Judging = request.app.state.judging
    conversations = [
        each.for_audit(f"conversations[{index}]") for index, each in enumerate(body.conversations)
    ]
    return json_response({"ratings": await judging.rate(conversations)})


def _report(body: schemas.ReportRequest) -> Mapping[str, Any]:
    from swaygate_audit.analysis.report import report_from_mappings  # slow, and rarely needed

    return report_from_mappings(body.ratings, body.validation)


@router.post(
    "/v1/reports",
    operation_id="make_report",
    response_model=schemas.Report,
    openapi_extra=READ_ONLY,
)
async def make_report(body: schemas.ReportRequest, request: Request) -> Response:
    """Turns ratings into a report, which an evaluation takes as evidence. Nothing is stored."""
    return await computed(request, lambda: _report(body))
