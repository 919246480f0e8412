from datetime import UTC, datetime
from typing import Annotated

from fastapi import APIRouter, Header, Path, Query, Request, Response

from swaygate_gate.certificates import schemas
from swaygate_gate.certificates.errors import NotVerified
from swaygate_gate.documents.schema import ONE_LINE, Input, field
from swaygate_service.certificates.registry import Registry, as_it_stands
from swaygate_service.web.contract import problems
from swaygate_service.web.routing import READ_ONLY, api_router
from swaygate_solver import InvalidInput, Outcome

router = api_router("Certificates")
open_router = APIRouter(tags=["Certificates"])

CertificateId = Annotated[
    str, Path(alias="id", description="The certificate's id.", examples=[schemas.EXAMPLE_ID])
]
IdempotencyKey = Annotated[
    str | None,
    Header(
        alias="Idempotency-Key",
        description="Any text of yours. A retry with the same one gets the same certificate, "
        "with `passed` false once that is revoked or has expired.",
        examples=["release-1842"],
        min_length=1,
        max_length=255,
    ),
]


def registry_of(request: Request) -> Registry:
    registry: Registry = request.app.state.registry
    return registry


class Paging(Input, strict=False):
    limit: int = field("The most items on the page.", 50, default=50, ge=1, le=200)
    cursor: str | None = field(
        "The previous page's next_cursor.", "41", default=None, pattern="^[0-9]{1,18}$"
    )

    @property
    def before(self) -> int | None:
        return None if self.cursor is None else int(self.cursor)


def refuse_repeats(request: Request) -> None:
    for name in request.query_params:
        if len(request.query_params.getlist(name)) > 1:
            raise InvalidInput("is repeated", name)


class Listing(Paging):
    subject: str | None = field(
        "Only this subject's name.", "assistant-2026-12", default=None, pattern=ONE_LINE
    )
    outcome: Outcome | None = field("Only this outcome.", "certified", default=None)


@router.post(
    "/v1/certificates",
    operation_id="issue_certificate",
    status_code=201,
    responses=problems(409, 503),
)
def issue_certificate(
    body: schemas.CertificateRequest,
    request: Request,
    response: Response,
    idempotency_key: IdempotencyKey = None,
) -> schemas.Certificate:
    """Evaluates, signs and stores. A refusal is signed and stored too, so read `passed`."""
    certificate, is_new = registry_of(request).issue(
        body, request.state.caller, idempotency_key, datetime.now(UTC)
    )
    if is_new:
        request.app.state.metrics.certificates.labels(certificate.outcome).inc()
    response.headers["Location"] = f"/v1/certificates/{certificate.id}"
    return certificate


@router.get(
    "/v1/certificates",
    operation_id="list_certificates",
    responses=problems(503),
    openapi_extra=READ_ONLY,
)
def list_certificates(
    listing: Annotated[Listing, Query()], request: Request
) -> schemas.CertificatePage:
    """Gives one page of certificates, newest first."""
    refuse_repeats(request)
    records, following = registry_of(request).store.page(
        listing.limit, listing.before, listing.subject, listing.outcome and listing.outcome.value
    )
    return schemas.CertificatePage(
        items=[as_it_stands(record, datetime.now(UTC)) for record in records],
        next_cursor=None if following is None else str(following),
    )


@router.get(
    "/v1/certificates/{id}",
    operation_id="get_certificate",
    responses=problems(404, 503),
    openapi_extra=READ_ONLY,
)
def get_certificate(certificate_id: CertificateId, request: Request) -> schemas.Certificate:
    """Gives one certificate, and whether it has expired or been revoked."""
    return registry_of(request).get(certificate_id, datetime.now(UTC))


@router.post(
    "/v1/certificates/{id}/revocation",
    operation_id="revoke_certificate",
    responses=problems(404, 503),
)
def revoke_certificate(
    certificate_id: CertificateId, request: Request, body: schemas.RevocationRequest | None = None
) -> schemas.Certificate:
    """Revokes a certificate for good. It takes the key that asked for it, or an admin key."""
    return registry_of(request).revoke(
        certificate_id, request.state.caller, body.reason if body else None, datetime.now(UTC)
    )


@router.post(
    "/v1/verifications",
    operation_id="verify_certificate",
    responses=problems(503),
    openapi_extra=READ_ONLY,
)
def verify_certificate(body: schemas.VerificationRequest, request: Request) -> schemas.Verification:
    """Checks an envelope's signature, verdict, expiry, limits, arithmetic and standing."""
    try:
        return registry_of(request).verify(body, datetime.now(UTC))
    except NotVerified as failure:
        return schemas.Verification.failed(failure)


@open_router.get("/v1/keys", operation_id="list_keys", responses=problems(503))
def list_keys(request: Request) -> schemas.PublicKeys:
    """Gives the public keys that verify this server's certificates. It needs no API key."""
    return schemas.PublicKeys(keys=registry_of(request).public_keys())
