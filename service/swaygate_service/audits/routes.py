from collections.abc import Mapping
from typing import Any

from fastapi import HTTPException, Request, Response

from swaygate_service.audits import schemas
from swaygate_service.audits.judging import Judging
from swaygate_service.web.contract import problems
from swaygate_service.web.routing import api_router, computed, json_response

router = api_router("Audits")


@router.post(
    "/v1/ratings", operation_id="rate", response_model=schemas.Ratings, responses=problems(404, 503)
)
async def rate(body: schemas.RatingsRequest, request: Request) -> Response:
    """Rates a few conversations with the server's judge. It is a 404 until one is set."""
    judging: Judging | None = request.app.state.judging
    if judging is None:
        raise HTTPException(404, "rating is off until this server's operator sets SWAYGATE_JUDGE")
    conversations = [
        each.for_audit(f"conversations[{index}]") for index, each in enumerate(body.conversations)
    ]
    return json_response({"ratings": await judging.rate(conversations)})


def _report(body: schemas.ReportRequest) -> Mapping[str, Any]:
    from swaygate_audit.analysis.report import report_from_mappings  # slow, and rarely needed

    return report_from_mappings(body.ratings, body.validation)


@router.post("/v1/reports", operation_id="make_report", response_model=schemas.Report)
async def make_report(body: schemas.ReportRequest, request: Request) -> Response:
    """Turns ratings into a report, which an evaluation takes as evidence. Nothing is stored."""
    return await computed(request, lambda: _report(body))
