"""Errors as RFC 9457 problem documents."""

from collections.abc import Mapping, Sequence
from http import HTTPStatus
from typing import Final

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException

from swaygate_gate.certificates.errors import KeyReused, NotIssuer, UnknownCertificate
from swaygate_gate.documents import schema
from swaygate_gate.documents.field_errors import InvalidFields, explained
from swaygate_gate.documents.schema import Output
from swaygate_gate.documents.strict_json import Malformed
from swaygate_solver.errors import InvalidInput, SwaygateError, Unavailable

MEDIA_TYPE: Final = "application/problem+json"
_STATUSES: Final[tuple[tuple[type[SwaygateError], int], ...]] = (
    (Malformed, 400),
    (NotIssuer, 403),
    (UnknownCertificate, 404),
    (KeyReused, 409),
    (InvalidInput, 422),
    (Unavailable, 503),
)


class FieldError(Output):
    field: str = schema.field("The field at fault.", "deployment.decay_rate")
    cause: str = schema.field("What is wrong with it.", "must be a finite number")


class Problem(Output):
    """An error, in the format of RFC 9457."""

    type: str = schema.field("Always about:blank: the status says what kind it is.", "about:blank")
    title: str = schema.field("The name of the HTTP status.", "Not Found")
    status: int = schema.field("The HTTP status.", 404)
    detail: str = schema.field("What went wrong, for people.", "no certificate has this id")
    errors: list[FieldError] = schema.field("The fields at fault, if any; at most ten.", [])


def problem(
    status: int,
    detail: str,
    errors: Sequence[InvalidInput] = (),
    headers: Mapping[str, str] | None = None,
) -> Response:
    document = Problem(
        type="about:blank",
        title=HTTPStatus(status).phrase,
        status=status,
        detail=detail,
        errors=[FieldError(field=e.field, cause=e.cause) for e in errors if e.field],
    )
    headers = {**(headers or {}), **({"Retry-After": "2"} if status == 503 else {})}
    return Response(document.model_dump_json(), status, headers, MEDIA_TYPE)


async def _handle(request: Request, error: Exception) -> Response:
    if isinstance(error, HTTPException):
        if error.status_code == 405:  # Starlette names only the first route that has this path
            path = getattr(request.scope.get("route"), "path", None)
            if methods := request.app.openapi()["paths"].get(path):
                error.headers = {"Allow": ", ".join(methods).upper()}
        return problem(error.status_code, error.detail, headers=error.headers)
    if isinstance(error, RequestValidationError):
        error = explained(error.errors(), skip=1)
    status = next(status for kind, status in _STATUSES if isinstance(error, kind))
    if isinstance(error, InvalidFields):
        return problem(status, str(error), error.errors)
    return problem(status, str(error), [error] if isinstance(error, InvalidInput) else [])


def answer_errors_with_problems(app: FastAPI) -> None:
    for kind in (HTTPException, RequestValidationError, *(kind for kind, _ in _STATUSES)):
        app.add_exception_handler(kind, _handle)
