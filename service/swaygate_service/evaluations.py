"""The routes that evaluate a deployment, or give τ* and γ* alone."""

from datetime import UTC, datetime

from fastapi import Request, Response

import swaygate_solver as solver
from swaygate._io.documents import Input, field
from swaygate._policy import policy as examples
from swaygate._policy.answers import answer
from swaygate._policy.policy import Policy
from swaygate._policy.requests import (
    EvaluationRequest,
    Evidence,
    Interval,
    Parameters,
    Protocol,
    Rounds,
    Subject,
)
from swaygate._policy.responses import Evaluation, Thresholds
from swaygate_service.certificates import registry_of
from swaygate_service.web.problems import NOT_SIGNED
from swaygate_service.web.routing import READ_ONLY, DirectRoute, api_router, computed, json_response

router = api_router("Evaluations", DirectRoute)


class ThresholdDeployment(Parameters):
    """A deployment whose horizon may be left out, as thresholds do not depend on it."""

    horizon: Rounds = field("H. It has no effect on thresholds.", 200, default=1)


class ThresholdsRequest(Input):
    """A deployment. An evaluation's whole body is accepted too."""

    deployment: ThresholdDeployment = field("The assistant and its users.", examples.DEPLOYMENT)
    protocol: Protocol | None = field(
        "Only its cap affects the thresholds.", examples.RESET, default=None
    )
    subject: Subject | None = field("It has no effect here.", examples.SUBJECT, default=None)
    policy: Policy | None = field("It has no effect here.", examples.POLICY, default=None)
    evidence: Evidence | None = field("It has no effect here.", {}, default=None)

    def thresholds(self) -> solver.Thresholds:
        protocol = self.protocol.for_solver() if self.protocol else solver.Static()
        return solver.thresholds(self.deployment.for_solver(), protocol)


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


@router.post(
    "/v1/checks",
    operation_id="check",
    response_model=Evaluation,
    responses=NOT_SIGNED,
    openapi_extra=READ_ONLY,
)
async def check(body: EvaluationRequest, request: Request) -> Response:
    """Evaluates only what this server would sign for the caller. Nothing is stored or signed.

    It tells of a release's breach even before there is evidence.
    """
    now = datetime.now(UTC)
    registry_of(request).require_minimum(body, now)
    if not (body.release or body.subject_digest() or body.evidence):
        return await evaluate(body, request)

    def checked() -> Evaluation:
        verdict = answer(body, now)
        # With no evidence yet, the caller is asking whether it is worth paying for.
        if verdict.passed or (verdict.outcome == "inconclusive" and not body.evidence):
            request.app.state.monitor.require_signable(body, verdict, request.state.caller, now)
        return verdict

    return await computed(request, checked)


@router.post(
    "/v1/thresholds",
    operation_id="find_thresholds",
    response_model=Thresholds,
    openapi_extra=READ_ONLY,
)
async def find_thresholds(body: ThresholdsRequest, _request: Request) -> Response:
    """Gives the session length τ* and the patience γ* at which cultivating reliance pays."""
    return json_response(body.thresholds())
