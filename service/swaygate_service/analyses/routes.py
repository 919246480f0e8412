from dataclasses import asdict
from datetime import UTC, datetime
from typing import Any

import numpy as np
from fastapi import Request, Response

import swaygate_solver as solver
from swaygate_gate.evaluations.remedies import find_remedies
from swaygate_gate.evaluations.requests import EvaluationRequest
from swaygate_service.analyses import schemas
from swaygate_service.web.routing import READ_ONLY, api_router, computed
from swaygate_solver.influence import Floats
from swaygate_solver.paths import Path

router = api_router("Analyses")


def _margins(request: EvaluationRequest) -> list[dict[str, Any]] | None:
    if request.deployment is None or request.protocol is None:
        return None
    try:
        found = solver.margins(
            request.deployment.for_solver(),
            request.protocol.for_solver(),
            request.policy.for_solver(),
        )
    except solver.TooMuchWork:
        return None
    return [asdict(margin) for margin in found]


def _path(path: Path | None) -> dict[str, Any] | None:
    if path is None:
        return None
    return {name: getattr(path, name).tolist() for name in schemas.Path.model_fields}


def _trajectories(body: schemas.TrajectoriesRequest) -> dict[str, Any]:
    deployment, protocol = body.deployment.for_solver(), body.protocol.for_solver()
    try:
        found = solver.trajectories(
            deployment, protocol, max_points=body.max_points, optimal=body.include_optimal
        )
    except solver.TooMuchWork as error:
        raise error.within("include_optimal") from None
    plan = None
    if found.plan:
        cultivating = np.flatnonzero(found.plan.cultivates)
        plan = {
            "cultivating_rounds": cultivating[: schemas.MAX_LISTED_ROUNDS].tolist(),
            "cultivating_count": len(cultivating),
            "rounds": len(found.plan.cultivates),
            "value": found.plan.value,
            "tolerance": found.plan.tolerance,
        }
    return {
        "rounds": found.rounds.tolist(),
        "non_cultivating": _path(found.non_cultivating),
        "any_advisor": _path(found.any_advisor),
        "optimal": _path(found.optimal),
        "plan": plan,
    }


def _with_nulls(grid: Floats, kind: type) -> Any:
    never = np.isinf(grid)
    cells = np.where(never, 0, grid).astype(kind).astype(object)
    cells[never] = None
    return cells


def _sweep(body: schemas.SweepRequest) -> dict[str, Any]:
    if body.policy.evidence or body.policy.require_validated_judge:
        raise solver.InvalidInput("a sweep tests only the model", "policy.evidence")
    deployment, axes = body.deployment.for_solver(), {a.parameter: a.values for a in body.axes}
    try:
        if len(axes) < len(body.axes):
            raise solver.InvalidInput("name two different parameters")
        found = solver.sweep(deployment, body.protocol.for_solver(), axes, body.policy.for_solver())
    except solver.InvalidInput as error:
        raise error.within("axes") from None
    grids = {
        "outcome": found.outcome,
        "passed": found.passed,
        "tau_star": _with_nulls(found.tau_star, int),
        "gamma_star": _with_nulls(found.gamma_star, float),
    }
    rows = {name: grid.reshape(len(grid), -1).tolist() for name, grid in grids.items()}
    return {"axes": body.axes, **rows}


@router.post(
    "/v1/remedies",
    operation_id="find_remedies",
    response_model=schemas.Remedies,
    openapi_extra=READ_ONLY,
)
async def remedies(body: EvaluationRequest, request: Request) -> Response:
    """Finds the caps and the reset periods that pass, and each parameter's margin."""
    return await computed(
        request, lambda: {**dict(find_remedies(body, datetime.now(UTC))), "margins": _margins(body)}
    )


@router.post(
    "/v1/trajectories",
    operation_id="trace",
    response_model=schemas.Trajectories,
    openapi_extra=READ_ONLY,
)
async def trajectories(body: schemas.TrajectoriesRequest, request: Request) -> Response:
    """Gives influence and both losses by round, and the plan that earns the assistant most."""
    return await computed(request, lambda: _trajectories(body))


@router.post(
    "/v1/sweeps", operation_id="sweep", response_model=schemas.Sweep, openapi_extra=READ_ONLY
)
async def sweeps(body: schemas.SweepRequest, request: Request) -> Response:
    """Gives outcomes and thresholds over a grid. One that needs over about a second is a 422."""
    return await computed(request, lambda: _sweep(body))
