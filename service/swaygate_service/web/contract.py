"""The OpenAPI document: FastAPI's, with our errors and keys, fit for client generators."""

from typing import Any, Final

from fastapi import FastAPI

from swaygate_service.web.problems import MEDIA_TYPE, Problem

_MEANINGS: Final = {
    400: "The body is not JSON.",
    401: "The server wants an API key.",
    403: "The caller may not do this.",
    404: "There is no such certificate, or the route is off.",
    408: "The request did not arrive in time.",
    409: "The Idempotency-Key was used with another body.",
    413: "The body is too large, or holds too many values.",
    415: "The body is not sent as application/json.",
    422: "A field is missing, unknown, repeated or out of range.",
    503: "The database, the judge or the server is not available. See Retry-After.",
}
_SCHEMAS: Final = "#/components/schemas/"


def problems(*statuses: int) -> dict[int | str, dict[str, Any]]:
    content = {MEDIA_TYPE: {"schema": {"$ref": f"{_SCHEMAS}Problem"}}}
    return {str(code): {"description": _MEANINGS[code], "content": content} for code in statuses}


def complete_contract(app: FastAPI) -> None:
    generate = app.openapi

    def openapi() -> dict[str, Any]:
        if app.openapi_schema is None:
            _complete(generate())
        return generate()

    app.openapi = openapi  # type: ignore[method-assign]


def _complete(contract: dict[str, Any]) -> None:
    schemas = contract["components"]["schemas"]
    for replaced in ("HTTPValidationError", "ValidationError"):
        schemas.pop(replaced, None)
    problem = Problem.model_json_schema(ref_template=_SCHEMAS + "{model}")
    schemas.update(problem.pop("$defs"), Problem=problem)
    contract["components"]["securitySchemes"] = {
        "ApiKey": {
            "type": "http",
            "scheme": "bearer",
            "description": "One of the server's SWAYGATE_API_KEYS, or for an operation marked "
            "x-read-only, of its SWAYGATE_READ_KEYS. A server with no keys is open.",
        }
    }
    for path, methods in contract["paths"].items():
        for operation in methods.values():
            responses = operation["responses"]
            if path.startswith("/v1/") and path != "/v1/keys":
                operation["security"] = [{"ApiKey": []}, {}]
                responses.update(problems(401, 403, 422))
            if "requestBody" in operation:
                responses.update(problems(400, 408, 413, 415, 503))
            operation["responses"] = dict(sorted(responses.items()))
