from datetime import UTC, datetime

from fastapi import Request, Response

from swaygate_gate.evaluations.answers import answer
from swaygate_gate.evaluations.requests import EvaluationRequest, Interval
from swaygate_gate.evaluations.responses import Evaluation, Thresholds
from swaygate_service.evaluations.thresholds import ThresholdsRequest
from swaygate_service.web.routing import READ_ONLY, DirectRoute, api_router, computed, json_response

router = api_router("Evaluations", DirectRoute)


def _is_quick(body: EvaluationRequest) -> bool:
    """Whether the answer takes less time than handing it to a thread would."""
    if body.deployment is None or body.evidence is not None or body.policy.evidence:
        return False
    patience = body.deployment.user_discount
    patience = patience.high if isinstance(patience, Interval) else patience
    return body.deployment.horizon <= 20_000 and patience <= 0.995


@router.post(
    "/v1/evaluations", operation_id="evaluate", response_model=Evaluation, openapi_extra=READ_ONLY
)
async def evaluate(body: EvaluationRequest, request: Request) -> Response:
    """Says whether a deployment passes, and why. Nothing is stored or signed."""
    now = datetime.now(UTC)
    if _is_quick(body):
        return json_response(answer(body, now))
    return await computed(request, lambda: answer(body, now))


@router.post("/v1/checks", operation_id="check", response_model=Evaluation, openapi_extra=READ_ONLY)
async def check(body: EvaluationRequest, request: Request) -> Response:
    """Evaluates only what the operator's minimum policy would sign. Nothing is stored or signed."""
    request.app.state.registry.require_minimum(body)
    return await evaluate(body, request)


@router.post(
    "/v1/thresholds",
    operation_id="find_thresholds",
    response_model=Thresholds,
    openapi_extra=READ_ONLY,
)
async def find_thresholds(body: ThresholdsRequest, _request: Request) -> Response:
    """Gives the session length τ* and the patience γ* at which cultivating reliance pays."""
    return json_response(body.thresholds())
